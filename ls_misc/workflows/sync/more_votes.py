"""Send the tasks that are still in doubt back to the label stream, for one more vote each."""

import logging
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from ls_misc.decide.decision import Decision
from ls_misc.errors import NotFoundError
from ls_misc.records.tasks import AnnotatorId, Task, TaskId
from ls_misc.run import ProjectRun
from ls_misc.settings import StoppingRule
from ls_misc.studio.client import Project, Studio
from ls_misc.studio.overlap import places_taken, set_task_overlap
from ls_misc.wording import plural

logger = logging.getLogger(__name__)

# Tasks are read again in batches this small, so that each write follows its read within seconds.
_BATCH = 25
# A lone vote agrees with itself, so many methods are certain of it.
FEWEST_VOTES = 2


@dataclass
class MoreVotes:
    """What became of the tasks in doubt. In a dry run, what would have.

    Attributes
    ----------
    raised
        The new overlap of each task that went back to the label stream.
    waiting
        How many are in the label stream already.
    at_max_votes, seen_by_all
        How many can get no more votes, for either reason.
    """

    target_confidence: float
    max_votes: int
    dry_run: bool
    raised: dict[int, int] = field(default_factory=dict)
    waiting: int = 0
    at_max_votes: int = 0
    seen_by_all: int = 0

    def lines(self) -> Iterable[str]:
        yield (
            f"More votes{' (dry run, nothing written)' if self.dry_run else ''}: "
            f"{plural(len(self.raised), 'task')} below {self.target_confidence:g} sent back to "
            f"the label stream, {self.waiting:,} already there"
        )
        if self.at_max_votes or self.seen_by_all:
            yield (
                f"Left in doubt: {plural(self.at_max_votes, 'task')} at --max-votes, "
                f"{self.seen_by_all:,} seen by every annotator. `ls-misc review` lists them."
            )


def plan_more_votes(
    analysis: ProjectRun, target: StoppingRule, whole: Decision, *, dry_run: bool = False
) -> tuple[list[Task], MoreVotes]:
    """Return the finished tasks to reopen, the least certain first, and counts of the others.

    The decision on the ``whole`` project tells who its annotators are.
    """
    counts = MoreVotes(target.confidence, target.max_votes, dry_run)
    doubts = _doubts(analysis, target)
    team = _team(whole)
    due = []
    for task in sorted((t for t in analysis.tasks if t.id in doubts), key=lambda t: doubts[t.id]):
        if places_taken(task, count_skips=analysis.project.skips_take_places) < task.overlap:
            counts.waiting += 1
        elif len({a.annotator for a in task.annotations if not a.cancelled}) >= target.max_votes:
            counts.at_max_votes += 1
        elif team <= {annotation.annotator for annotation in task.annotations}:
            counts.seen_by_all += 1
        else:
            due.append(task)
    return due, counts


def reopen(studio: Studio, project: Project, tasks: list[Task], counts: MoreVotes) -> None:
    """Raise each task's overlap so that it gets one more vote, and add the task to ``counts``."""
    if tasks and not counts.dry_run:
        logger.info("Asking for another vote on %s", plural(len(tasks), "task"))
    for task in _without_new_votes(studio, project.id, tasks):
        taken = places_taken(task, count_skips=project.skips_take_places)
        if taken < task.overlap:
            counts.waiting += 1
            continue
        with suppress(NotFoundError):  # A task that was deleted needs no vote.
            if not counts.dry_run:
                set_task_overlap(studio, int(task.id), taken + 1)
            counts.raised[int(task.id)] = taken + 1


def _doubts(analysis: ProjectRun, target: StoppingRule) -> dict[TaskId, float]:
    """Return the tasks with an answer in doubt and no ground truth, each with its score."""
    decision = analysis.decision
    needed = decision.polls.votes_needed
    scores, settled = decision.needing(1).scores(), set[TaskId]()
    doubts = {task for task, score in scores.items() if score < target.confidence}
    # Where only a share of the tasks has overlap, the others are meant to have one vote.
    is_partial = analysis.project.overlap_share < 100
    single = {task.id for task in analysis.tasks if task.overlap == 1} if is_partial else set()
    single |= needed.finished_with_one
    for question, outcome in decision:
        poll, items = outcome.poll, outcome.poll.items.names
        settled.update(
            items[index].task for index in poll.items.codes[poll.is_ground_truth].tolist()
        )
        if not question.drawn_by:
            short = outcome.visible & ~outcome.backed(max(needed.usual, FEWEST_VOTES))
            if decision.without_evidence and needed.min_votes == 1:
                # A lone vote that the models confirm needs no second one.
                short &= outcome.confidence <= decision.without_evidence[question.name].confidence
            doubts |= {items[at].task for at in np.flatnonzero(short).tolist()}.difference(single)
    # A task whose votes name an unknown label needs --map-label, and no further vote.
    return {task: scores[task] for task in doubts - settled - decision.polls.shares().keys()}


def _team(decision: Decision) -> Set[AnnotatorId | None]:
    """Return the users who have cast an ordinary vote. Others may be managers or reviewers."""
    polls = (outcome.poll for _, outcome in decision)
    return {
        poll.annotators.names[code]
        for poll in polls
        for code in np.unique(poll.annotators.codes[~poll.is_ground_truth]).tolist()
    }


def _without_new_votes(studio: Studio, project: int, tasks: list[Task]) -> Iterator[Task]:
    """Read the tasks again, and yield those that nobody has annotated since the analysis.

    An analysis may be minutes old, and may hold annotations pooled from other projects.
    """
    for start in range(0, len(tasks), _BATCH):
        known = {int(t.id): {a.id for a in t.annotations} for t in tasks[start : start + _BATCH]}
        for task in studio.tasks(project, ids=known):
            if {annotation.id for annotation in task.annotations} <= known[int(task.id)]:
                yield task
