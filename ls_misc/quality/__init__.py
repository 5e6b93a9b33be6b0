"""Figures on agreement and on annotators. ``kinds.py`` picks those that suit a question."""
