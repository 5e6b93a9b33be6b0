"""Figures on agreement and on annotators, for one question's outcome.

``kinds`` picks the subclass of ``base.Quality`` that suits the question. That takes its statistics
from ``engine.quality``, and returns plain data (``figures``) in which ``names`` has named every
person, task and class. ``report`` puts the questions together.
"""
