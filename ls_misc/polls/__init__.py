"""Votes and results under their own names: the bridge between ids and the engine's indices."""
