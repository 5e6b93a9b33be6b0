"""How many labels are wrong: as their confidences imply, and as an audit has measured."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from ls_misc.engine.data import BoolArray
from ls_misc.polls.outcome import Outcome
from ls_misc.questions.base import Question
from ls_misc.questions.kinds.regions import Regions
from ls_misc.questions.kinds.relations import Relations
from ls_misc.wording import about, plural

# The others give a share of the votes, or are as sure as if annotators never erred together.
CALIBRATED_METHOD = "auto"
# An empty drawing that has no chance of being right would imply endless missing regions.
_LEAST_SCORE = 0.01


@dataclass(frozen=True)
class ExpectedWrong:
    """Sums of the chances that answers and regions are wrong.

    A region in the wrong place or with the wrong label also leaves a true one missing.
    """

    answers: int = 0
    wrong_answers: float = 0.0
    regions: int = 0
    wrong_regions: float = 0.0
    missing_regions: float = 0.0

    @classmethod
    def of(
        cls,
        decided: Iterable[tuple[Question, Outcome]],
        method: str,
        among: Mapping[str, BoolArray] | None = None,
    ) -> ExpectedWrong | None:
        """Of all the answers, or ``among`` some items of some questions. ``None`` if unknown."""
        if method != CALIBRATED_METHOD:
            return None
        answers, regions = np.zeros(2), np.zeros(3)
        for question, outcome in decided:
            wanted = outcome.visible & (True if among is None else among.get(question.name, False))
            if isinstance(question, Relations):  # A pair that is not linked gets no answer.
                wanted &= np.fromiter(map(bool, outcome.answers), bool)
            scores = outcome.confidence[wanted]
            if isinstance(question, Regions):
                regions += _in_drawings(compress(outcome.answers, wanted), scores.tolist())
            else:
                answers += len(scores), (1 - scores).sum()
        n_answers, wrong, n_regions, *faults = np.r_[answers, regions].round(2).tolist()
        return cls(int(n_answers), wrong, int(n_regions), *faults)

    def __str__(self) -> str:
        parts = []
        if self.answers:
            parts.append(_some_of(self.wrong_answers, self.answers, "answer"))
        if self.regions or self.missing_regions:
            wrong = _some_of(self.wrong_regions, self.regions, "region")
            parts.append(f"{wrong}, with {about(self.missing_regions)} missing")
        return "; ".join(parts) or "none"


def _in_drawings(drawings: Iterable[Any], scores: Iterable[float]) -> tuple[int, float, float]:
    """How many regions they have, and how many are expected to be wrong and to be missing."""
    n_regions, wrong, missing = 0, 0.0, 0.0
    for drawing, score in zip(drawings, scores, strict=True):
        right, known = sum(region.confidence for region in drawing), max(score, _LEAST_SCORE)
        # The score is the expected F1, or the chance that there is nothing to find.
        true = 2 * right / known - len(drawing) if drawing else -math.log(known)
        n_regions += len(drawing)
        wrong += len(drawing) - right
        missing += max(true - right, 0.0)
    return n_regions, wrong, missing


def _some_of(expected: float, total: int, noun: str) -> str:
    return f"{about(expected)} of {plural(total, noun)}"
