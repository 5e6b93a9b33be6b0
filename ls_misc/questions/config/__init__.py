"""Find the questions: in a labeling config, or from the annotations alone."""
