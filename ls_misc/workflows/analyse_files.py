"""Read the votes in files, and decide every question. Nothing here imports the server's client."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from ls_misc.collect.guideline import after_guideline_change, votes_needed
from ls_misc.collect.polls import Polls
from ls_misc.collect.votes_needed import VotesNeeded
from ls_misc.decide.pipeline import decide
from ls_misc.files import VoteFiles
from ls_misc.polls.fitter import Fitter
from ls_misc.run import Run
from ls_misc.settings import STANDARD_STREAM, FileOptions, Method, Rules
from ls_misc.wording import listing, plural

logger = logging.getLogger(__name__)


@contextmanager
def analyse_files(
    paths: Sequence[str | Path],
    method: Method,
    rules: Rules,
    options: FileOptions,
    min_votes: int | None = None,
    *,
    with_times: bool = False,
    needs_data: bool = True,
) -> Iterator[Run]:
    """Decide the votes in files. The run can read its task data until the block ends.

    The times in tables are slow to read, so they are read only for a rule, or ``with_times``.
    ``needs_data`` says whether the caller will read the task data.
    """
    fitter = Fitter(method.build())
    mode = rules.content_under(method.name)
    with VoteFiles(paths, options, needs_data=needs_data or mode != "off") as files:
        polls = files.votes(rules, ordinal=method.needs_order)
        if rules.guideline_changed or with_times:
            polls = files.with_times(polls, rules.guideline_changed_at)
        polls = after_guideline_change(polls, rules.guideline_changed_at)
        polls = replace(polls, votes_needed=_votes_needed(polls, min_votes))
        if mode != "off":
            polls = files.with_content(polls, rules, mode)
        logger.info("Aggregating %s", plural(polls.ledger.votes, "vote"))
        yield Run(
            decision=decide(polls, fitter),
            title=listing(("Votes" if p == STANDARD_STREAM else Path(p).name for p in paths), 3),
            label_config=files.markup,
            names=files.emails,
            task_data=files.all_task_data,
            project_ids=partial(files.project_ids, ledger=polls.ledger),
        )


def _votes_needed(polls: Polls, min_votes: int | None) -> VotesNeeded:
    """Return the votes needed: by default two, or one if no task has two.

    Files do not record the overlap, so they cannot tell which tasks are finished.
    """
    if min_votes is None and not polls.split_by_overlap()[1]:
        return VotesNeeded(min_votes=1)
    return votes_needed(polls, min_votes)
