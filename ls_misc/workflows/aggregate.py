"""Turn files of votes into a file of labels, with no server."""

from collections.abc import Sequence
from pathlib import Path

from ls_misc.output.options import Output
from ls_misc.settings import FileOptions, Method, Rules
from ls_misc.workflows.analyse_files import analyse_files
from ls_misc.workflows.output import OutputSummary, write_output


def aggregate_files(
    paths: Sequence[str | Path],
    output: Output,
    *,
    options: FileOptions,
    method: Method,
    rules: Rules,
    min_votes: int | None = None,
) -> OutputSummary:
    """Read the votes in ``paths``, decide every question, and write the answers to ``output``.

    A table with a row for each answer or vote lists them all, unless a limit is given.
    """
    output.check([*paths, *filter(None, [options.label_config, rules.gold])])
    lists_all = min_votes is None and output.has_row_per_answer_or_vote
    needed = 1 if lists_all else min_votes
    with analyse_files(
        paths,
        method,
        rules,
        options,
        needed,
        with_times=output.per_vote,
        needs_data=not output.has_row_per_answer_or_vote,
    ) as run:
        return write_output(output, run, unlimited=lists_all and not output.min_confidence)
