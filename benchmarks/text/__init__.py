"""Transcripts, translations and rankings."""
