"""Write feedback for one annotator, and make it from files of votes."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ls_misc.collect.scope import is_named
from ls_misc.decide.summary import Summary
from ls_misc.errors import InputError
from ls_misc.polls.columns import natural_key
from ls_misc.polls.poll import GOLD
from ls_misc.records.tasks import AnnotatorId, TaskId
from ls_misc.report.feedback import Feedback, build_feedback
from ls_misc.report.render import render_feedback
from ls_misc.run import ProjectRun, Run
from ls_misc.settings import STANDARD_STREAM, FileOptions, Method, Rules
from ls_misc.wording import listing, plural
from ls_misc.workflows.analyse_files import analyse_files
from ls_misc.workflows.pictures import PictureLoader
from ls_misc.workflows.report import write_page

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class FeedbackSummary:
    """How many of the person's answers could be ``checked``, and what the page holds."""

    annotator: str
    checked: int
    differing: int
    suspects: int
    output: str

    def lines(self) -> Iterable[str]:
        if self.checked:
            yield f"Differing: {self.differing:,} of {plural(self.checked, 'settled answer')}"
        else:
            yield (
                "Nothing to compare: none of their answers on finished tasks is settled by ground "
                "truth or by two colleagues. Have a reviewer settle some of their tasks."
            )
        if self.suspects:
            yield f"Disputed by the tasks' content: {plural(self.suspects, 'answer')}"
        where = "standard output" if self.output == STANDARD_STREAM else self.output
        yield f"Wrote the feedback for {self.annotator} to {where}"


def default_output(who: str) -> str:
    name = re.sub(r"[^\w@.-]+", "-", who.strip())
    return f"feedback-{name[:60]}.html"


def write_feedback(
    feedback: Feedback, output: str | Path, pictures: PictureLoader | None = None
) -> FeedbackSummary:
    write_page(feedback, render_feedback, output, pictures)
    return FeedbackSummary(
        annotator=feedback.annotator,
        checked=sum(record.checked for record in feedback.records),
        differing=sum(record.checked - record.match for record in feedback.records),
        suspects=sum(kind.count for kind in feedback.suspects.rows),
        output=str(output),
    )


def feedback_on_files(
    paths: Sequence[str | Path],
    method: Method,
    rules: Rules,
    options: FileOptions,
    min_votes: int | None,
    who: str,
) -> Feedback:
    with analyse_files(paths, method, rules, options, min_votes, with_times=True) as run:
        return feedback_on_run(run, who)


def feedback_on_run(run: Run, who: str) -> Feedback:
    """Make feedback without the server, which alone knows the honeypots."""
    if isinstance(run, ProjectRun):
        raise InputError("Feedback on a project needs its server. Call ls_misc.read again.")
    log_warnings(run)
    annotator = find_annotator(run, who, run.names)
    return build_feedback(replace(run, withheld=_likely_honeypots(run)), annotator, run.data_of)


def _likely_honeypots(run: Run) -> Set[TaskId]:
    """Return all gold tasks if any went to everybody, or to more people than the usual task."""
    gold, is_spread = run.decision.polls.gold_tasks, False
    for question, outcome in run.decision:
        poll = outcome.cast
        n_people = np.bincount(poll.items.codes, ~poll.is_ground_truth)
        is_gold = poll.on_tasks(gold)
        if is_gold.any() and not question.drawn_by:
            usual = 0 if is_gold.all() else np.median(n_people[~is_gold])
            team = len(np.unique(poll.annotators.codes[~poll.is_ground_truth]))
            is_spread |= bool(n_people[is_gold].max() > min(usual, team - 1))
    if not is_spread:
        logger.info("Files record no honeypots or open tasks. If there are any, use --project.")
        return frozenset()
    logger.info(
        "Left out the gold tasks, which may be honeypots, since they went to more people than the "
        "other tasks or to everybody. Files cannot tell, but --project can."
    )
    return gold


def log_warnings(run: Run) -> None:
    """Log the run's warnings, which may name colleagues and so stay off the page."""
    for warning in Summary.of(run.decision).warnings:
        logger.warning("Warning: %s", warning)


def find_annotator(
    run: Run, who: str, emails: Mapping[AnnotatorId, str], others: Iterable[AnnotatorId] = ()
) -> AnnotatorId:
    """Return the voter, or the one of the ``others``, whom ``who`` names by id, name or email."""
    polls = run.decision.polls
    voted = (*polls.by_question.values(), *polls.superseded.values())
    known = {*others, *(name for poll in voted for name in poll.annotators.names)} - {GOLD}
    found = [one for one in known if str(one) == who] or [
        one for one in known if is_named(one, who) or is_named(emails.get(one), who)
    ]
    if len(found) == 1:
        return found[0]
    names = (
        f"{one} ({emails[one]})" if one in emails else one
        for one in sorted(found or known, key=natural_key)
    )
    problem = "fits several annotators" if found else "matches nobody whose votes count"
    raise InputError(
        f"--annotator {who} {problem}. Choose from: {listing(names, 50) or 'nobody'}.",
        hint="" if found else "If --exclude-annotator names the person, leave that option out.",
        option="--annotator",
    )
