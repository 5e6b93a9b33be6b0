"""Sync and the listener."""
