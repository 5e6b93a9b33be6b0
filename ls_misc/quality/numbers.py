"""The figures on numbers: how far apart they are, and not whether they are equal."""

from typing import Any

import numpy as np

from ls_misc.engine.quality.accuracy import MIN_JUDGED
from ls_misc.engine.quality.alpha import krippendorff_alpha
from ls_misc.engine.quality.numeric import gaps
from ls_misc.quality.base import Quality
from ls_misc.quality.figures import Agreement, Estimate, figure


class NumberQuality(Quality):
    measure = "gap"

    def agreement(self) -> Agreement:
        numbers = np.array(self.poll.answers.names, float)
        alpha = krippendorff_alpha([self.answers], self.scale, numbers)
        return Agreement(*self._unanimity(), Estimate.of(*alpha))

    def _records(self) -> list[dict[str, Any]]:
        ordinary = ~self.poll.is_ground_truth
        if not ordinary.any():
            return [{"judged": 0} for _ in self.people]
        found = gaps(self.answers.select(ordinary), np.array(self.poll.answers.names, float))
        offsets, distances = np.where(found.n >= MIN_JUDGED, found[:2], np.nan).tolist()
        return [
            {"judged": judged, "offset": figure(offset), "distance": figure(distance)}
            for judged, offset, distance in zip(found.n.tolist(), offsets, distances, strict=True)
        ]
