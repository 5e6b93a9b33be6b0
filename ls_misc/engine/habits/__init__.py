"""Find habits: rubber-stamping pre-labels, copying a colleague, and guessing in a rush.

Each module finds one habit, and only on clear evidence, because a finding is an accusation.
"""
