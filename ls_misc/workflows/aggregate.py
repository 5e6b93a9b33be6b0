"""From files of votes to a file of labels, with no server."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ls_misc.decide.decision import decide
from ls_misc.files import VoteFiles
from ls_misc.output.formats.importable import check_controls
from ls_misc.polls.fitter import Fitter
from ls_misc.settings import FileOptions, Method, Rules
from ls_misc.wording import plural
from ls_misc.workflows.output import FOR_IMPORT, Output, OutputSummary, Source, write_output

logger = logging.getLogger(__name__)


def aggregate_files(
    paths: Sequence[str | Path],
    output: Output,
    *,
    options: FileOptions,
    method: Method,
    rules: Rules,
    min_votes: int | None = None,
) -> OutputSummary:
    """Read, decide and write."""
    output = output.checked([*paths, *filter(None, [options.label_config, rules.gold])])
    fitter = Fitter(method.build())
    with VoteFiles(paths, options) as files:
        polls = files.votes(rules, ordinal=method.needs_order)
        if output.format in FOR_IMPORT:
            check_controls(polls.questions)
        logger.info("Aggregating %s", plural(polls.ledger.votes, "vote"))
        source = Source(
            decision=decide(polls, fitter),
            method=method.name,
            tasks=files.all_task_data(),
            markup=files.markup,
            is_data_set=False,
            project_ids=partial(files.project_ids, ledger=polls.ledger),
        )
        return write_output(output, source, min_votes)
