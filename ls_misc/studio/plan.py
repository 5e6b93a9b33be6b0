"""Work out the fewest writes that give each task exactly the prediction it should have."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ls_misc.records import signature
from ls_misc.records.tasks import Prediction, Proposal, group_by_task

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

    def defer_scores_after(self, count: int) -> None:
        self.deferred += [prediction for prediction, _ in self.rescore[count:]]
        del self.rescore[count:]


def is_far(stored: Any, proposed: Any) -> Any:
    """Whether a stored score needs rewriting. A listener asks this of whole arrays at once."""
    return abs(stored - proposed) > SCORE_TOLERANCE


def make_plan(proposals: Mapping[int, Proposal], existing: Iterable[Prediction]) -> Plan:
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
        if kept.digest not in (digests[id(proposal.result)], proposal.near):
            plan.relabel.append((kept, proposal))
        elif kept.score is None or is_far(kept.score, proposal.score):
            plan.rescore.append((kept, proposal))
        else:
            plan.unchanged.append(kept)
    plan.remove += [stale for predictions in by_task.values() for stale in predictions]
    return plan
