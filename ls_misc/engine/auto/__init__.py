"""``--method auto``: MiSC that chooses for itself from the votes alone."""

from ls_misc.engine.auto.method import Auto

__all__ = ["Auto"]
