"""The way in from Python: the calls, the votes that they take, and the results that they give."""
