"""Consensus labels, agreement and annotator quality for Label Studio."""

__version__ = "0.1.0"
