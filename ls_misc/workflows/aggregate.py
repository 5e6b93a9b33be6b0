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
    min_votes: int,
) -> OutputSummary:
    """Read the votes in ``paths``, decide every question, and write the answers to ``output``."""
    output.check([*paths, *filter(None, [options.label_config, rules.gold])])
    with analyse_files(paths, method, rules, options) as run:
        return write_output(output, run, min_votes)
