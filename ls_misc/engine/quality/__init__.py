"""How well annotators agree, and how good each of them is. An undefined figure is NaN."""
