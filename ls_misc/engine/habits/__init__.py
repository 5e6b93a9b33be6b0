"""Which votes are not a person's own judgement: stamped pre-labels, copies and rushed guesses.

Each module finds one habit, and only on clear evidence, because a finding is an accusation.
"""
