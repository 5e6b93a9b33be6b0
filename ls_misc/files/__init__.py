"""Votes from files, and results to files."""

from ls_misc.files.options import FileOptions
from ls_misc.files.read import read_votes

__all__ = ["FileOptions", "read_votes"]
