"""Read the votes in files, and decide every question. Nothing here imports the server's client."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from ls_misc.decide.pipeline import decide
from ls_misc.files import VoteFiles
from ls_misc.polls.fitter import Fitter
from ls_misc.run import Run
from ls_misc.settings import STANDARD_STREAM, FileOptions, Job, Method, Rules
from ls_misc.wording import listing, plural

logger = logging.getLogger(__name__)


@contextmanager
def analyse_files(
    paths: Sequence[str | Path],
    method: Method,
    rules: Rules,
    options: FileOptions,
    min_votes: int = Job.min_votes,
) -> Iterator[Run]:
    """Decide the votes in files. The run can read its task data until the block ends."""
    fitter = Fitter(method.build())
    with VoteFiles(paths, options) as files:
        polls = files.votes(rules, ordinal=method.needs_order)
        logger.info("Aggregating %s", plural(polls.ledger.votes, "vote"))
        yield Run(
            decision=decide(polls, fitter),
            title=listing(("Votes" if p == STANDARD_STREAM else Path(p).name for p in paths), 3),
            label_config=files.markup,
            names=files.emails,
            min_votes=min_votes,
            task_data=files.all_task_data,
            project_ids=partial(files.project_ids, ledger=polls.ledger),
        )
