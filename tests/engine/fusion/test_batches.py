"""Tasks are fused many at a time, and none may be touched by its neighbours."""

import random

import numpy as np
import pytest

from ls_misc.engine.fusion import method
from ls_misc.engine.fusion.dates import Dates
from ls_misc.engine.fusion.rankings import Rankings
from ls_misc.engine.fusion.text import Texts
from ls_misc.engine.fusion.words import Words

PIECES = ["the ", "The ", "cat ", "cot, ", "sign ", "board.\n", "signboard ", "(", "日"]
DATES = Dates.at({str(day): day for day in range(5)})


def text(draw, truth):
    return Words("".join(PIECES[at] for at in truth if draw.random() < 0.8))


def ranking(draw, truth):
    buckets = {}
    for entry in dict.fromkeys(sorted(truth, key=lambda at: draw.gauss(at, 2))):
        if draw.random() < 0.8:
            buckets.setdefault(draw.choice("aaab"), []).append(str(entry))
    return buckets


@pytest.mark.parametrize(
    ("space", "vote"),
    [
        (Texts(are_copies=True), text),
        (Texts(are_copies=False), text),
        (Rankings(has_buckets=True), ranking),
        (DATES, lambda draw, truth: str(draw.randrange(6))),
    ],
)
def test_tasks_fused_together_get_what_each_gets_alone(space, vote, monkeypatch):
    draw = random.Random(4)
    truths = [draw.choices(range(len(PIECES)), k=draw.randrange(7)) for _ in range(80)]
    cells = [(task, who) for task in range(80) for who in range(draw.randint(1, 4))]
    answers = [vote(draw, truths[task]) for task, _ in cells]
    tasks, annotators = np.array(cells).T

    def fused():
        found = method.merge(space, annotators, tasks, answers)
        return [(getattr(f.answer, "text", f.answer), f.confidence, f.tied) for f in found]

    together = fused()
    monkeypatch.setattr(
        method, "batches", lambda costs, _: (slice(i, i + 1) for i in range(len(costs)))
    )
    assert fused() == together
