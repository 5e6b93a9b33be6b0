"""Tell which stored predictions differ from their proposals only by regions that barely moved.

Every vote shifts the annotators' weights, and with them every fused shape, slightly. Without this
check, the whole project would be rewritten each time.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ls_misc.decide.decision import Decision
from ls_misc.engine.data import NO_GOLD
from ls_misc.polls.outcome import Outcome
from ls_misc.questions.base import UnusableAnswerError
from ls_misc.questions.regions.question import Regions, drawn_among
from ls_misc.records import Json, signature
from ls_misc.records.items import answer_key, is_relation
from ls_misc.records.tasks import Prediction, Proposal, group_by_task


def steadied(
    proposals: Mapping[int, Proposal], stored: Iterable[Prediction], decision: Decision
) -> Mapping[int, Proposal]:
    """Return the proposals, with ``near`` set where the stored prediction need not be rewritten."""
    questions = drawn_among(question for question, _ in decision)
    drawn = {question.name: (question, decision.outcomes[question.name]) for question in questions}
    if not drawn:
        return proposals
    # What a reviewer drew is written exactly.
    polls = [outcome.poll for _, outcome in drawn.values()]
    exact = {p.items.names[at].task for p in polls for at in (p.gold != NO_GOLD).nonzero()[0]}
    near: dict[int, str] = {}
    moves: dict[str, list[tuple[int, Json, Json]]] = defaultdict(list)
    for task, (kept, *_) in group_by_task(stored).items():
        if kept.result and task in proposals and task not in exact:
            old, new = json.loads(kept.result), proposals[task].result
            if list(map(_without_geometry, old)) == list(map(_without_geometry, new)):
                near[task] = kept.digest
                for before, after in zip(old, new, strict=True):
                    if after.get("from_name") in drawn and before.get("value") != after["value"]:
                        moves[after["from_name"]].append((task, before, after))
    for name, found in moves.items():
        for task in _moved_far(*drawn[name], found):
            near.pop(task, None)
    return {**proposals, **{t: proposals[t]._replace(near=digest) for t, digest in near.items()}}


def _without_geometry(item: Json) -> object:
    """Return all that a result item says apart from where its region lies."""
    if is_relation(item):
        ends = [signature.position_in(item.get(key)) for key in ("from_id", "to_id")]
        return ends, item.get("direction"), item.get("labels")
    answer = item.get("value", {}).get(answer_key(item.get("type")))
    return (
        signature.position_in(item.get("id")),
        item.get("from_name"),
        item.get("item_index"),
        answer,
    )


def _moved_far(
    question: Regions, outcome: Outcome, moves: Sequence[tuple[int, Json, Json]]
) -> set[int]:
    """Return the tasks where a region moved noticeably. A move is (task, old item, new item)."""
    shape, geometry = question.shape, question.geometry(outcome)
    pairs: dict[int, Any] = {}
    for at, (_, *items) in enumerate(moves):
        with suppress(UnusableAnswerError):
            before, after = shape.common_frame([shape.read(item, None) for item in items])
            if before.layer == after.layer:
                pairs[at] = before.shape, after.shape
    packed = (geometry.pack([pair[side] for pair in pairs.values()]) for side in (0, 1))
    similar = zip(pairs, geometry.similarity(*packed).tolist(), strict=True)
    still = {at for at, similarity in similar if similarity >= shape.unmoved}
    return {task for at, (task, _, _) in enumerate(moves) if at not in still}
