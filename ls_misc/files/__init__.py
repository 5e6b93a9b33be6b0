"""Votes from files.

``read`` opens the ``inputs``, and ``recognise`` tells an export from a table. ``exports`` give
tasks, for ``collect.tasks``, and ``tables`` give rows, for ``collect.rows``. ``pooling`` matches
the tasks and the people of several files.

For the votes alone, call ``read_votes(paths, rules, options)``. To get more from the same files,
even if one is a pipe, keep them open::

    with VoteFiles(paths, options) as files:
        polls = files.votes(rules)
        data = files.task_data([17, 42])  # Reads the exports again, and holds only these tasks.
        emails = files.emails  # Annotator id -> email, where an export has both.
"""

from ls_misc.files.read import VoteFiles, read_votes

__all__ = ["VoteFiles", "read_votes"]
