"""Work out the fewest writes that give each task exactly the prediction it should have."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ls_misc.records import signature
from ls_misc.records.tasks import Prediction, Proposal, group_by_task
from ls_misc.settings import DOUBTFUL

# Every new vote moves every score a little, and each rewrite is a request to a live server.
SCORE_TOLERANCE = 0.05


@dataclass
class Plan:
    """Changes to our predictions, as plain data. ``deferred`` scores wait for a later run."""

    relabel: list[tuple[Prediction, Proposal]] = field(default_factory=list)
    create: dict[int, Proposal] = field(default_factory=dict)
    remove: list[Prediction] = field(default_factory=list)
    rescore: list[tuple[Prediction, Proposal]] = field(default_factory=list)
    unchanged: list[Prediction] = field(default_factory=list)
    deferred: list[Prediction] = field(default_factory=list)

    @property
    def tasks_written(self) -> set[int]:
        updated = (prediction for prediction, _ in self.relabel + self.rescore)
        return {*self.create, *(prediction.task for prediction in (*updated, *self.remove))}

    @property
    def stored(self) -> list[Prediction]:
        """The predictions that the plan has looked at."""
        updated = (prediction for prediction, _ in self.relabel + self.rescore)
        return [*self.remove, *self.unchanged, *self.deferred, *updated]

    def defer_scores_after(self, count: int) -> None:
        """Keep the first ``count`` changes of score, and leave the others for a later run."""
        self.deferred += [prediction for prediction, _ in self.rescore[count:]]
        del self.rescore[count:]

    def leave_alone(self, tasks: Collection[int]) -> None:
        """Neither relabel nor remove the predictions of these tasks."""
        stored = [*(prediction for prediction, _ in self.relabel), *self.remove]
        self.unchanged += [prediction for prediction in stored if prediction.task in tasks]
        self.relabel = [update for update in self.relabel if update[0].task not in tasks]
        self.remove = [prediction for prediction in self.remove if prediction.task not in tasks]


def is_far(stored: Any, proposed: Any, limit: float) -> Any:
    """Whether a stored score needs rewriting. A listener asks this of whole arrays at once.

    The review tab lists the scores below ``limit``, so no step across that is too small.
    """
    return (abs(stored - proposed) > SCORE_TOLERANCE) | ((stored < limit) != (proposed < limit))


def withdrawal(predictions: Iterable[Prediction]) -> Plan:
    """Plan to take our answers off their tasks. ``push`` keeps the review notes that they hold."""
    return Plan(remove=list(predictions))


def make_plan(
    proposals: Mapping[int, Proposal], existing: Iterable[Prediction], limit: float = DOUBTFUL
) -> Plan:
    """Compare the proposals with our stored predictions. ``limit`` is the review tab's."""
    plan = Plan()
    by_task = group_by_task(existing)
    # Proposals with the same answers share one result.
    results = {id(proposal.result): proposal.result for proposal in proposals.values()}
    digests = {key: signature.digest(result) for key, result in results.items()}
    for task, proposal in proposals.items():
        if task not in by_task:
            plan.create[task] = proposal
            continue
        # The oldest is kept, so that two runs that meet the same duplicates keep the same one.
        kept, *duplicates = by_task.pop(task)
        plan.remove += duplicates
        says_the_same = kept.digest in (digests[id(proposal.result)], proposal.near)
        same_notes = (kept.review_note, kept.omitted) == (proposal.review_note, proposal.omitted)
        if not (says_the_same and same_notes):
            plan.relabel.append((kept, proposal))
        elif kept.score is None or is_far(kept.score, proposal.score, limit):
            plan.rescore.append((kept, proposal))
        else:
            plan.unchanged.append(kept)
    plan.remove += [stale for predictions in by_task.values() for stale in predictions]
    return plan
