"""``Rating``: a number of stars."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ls_misc.engine.data import Scale
from ls_misc.polls.classes import MAX_CLASSES, decide_classes
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Poll
from ls_misc.questions.base import NumericScale, UnusableAnswerError, ValueQuestion
from ls_misc.questions.kinds.number import read_number, show_number
from ls_misc.questions.similarity import Similarity


@dataclass(frozen=True, kw_only=True)
class Rating(ValueQuestion[int]):
    """Ordered classes from 1 to ``highest``. Some may be ``renamed``, and count as others."""

    result_type = value_key = "rating"

    highest: float = 5
    renamed: Mapping[float, float] = field(default_factory=dict)

    @property
    def scale(self) -> Scale:
        return "ordinal"

    def offers(self, stars: float) -> bool:
        return stars.is_integer() and 1 <= stars <= self.highest

    def read_value(self, raw: object) -> int | None:
        stars = read_number(raw)
        if not stars:  # The editor stores 0 when a rating is cleared.
            return None
        stars = self.renamed.get(stars, stars)
        if not self.offers(stars):
            raise UnusableAnswerError.not_offered([show_number(stars)])
        return int(stars)

    def value(self, answer: int) -> int:
        return answer

    def classes(self, poll: Poll[int]) -> Sequence[int]:
        voted = poll.answers.names
        # Without a labeling config, there is no highest rating but the highest vote.
        highest = int(self.highest) if self.highest <= MAX_CLASSES else max(voted)
        return range(1, highest + 1) if highest <= MAX_CLASSES else voted

    def numeric_scale(self, outcome: Outcome) -> NumericScale:
        values = {str(stars): float(str(stars)) for stars in outcome.poll.answers.names}
        # An export does not say how many stars there were.
        highest = Rating.highest if math.isinf(self.highest) else self.highest
        return NumericScale(1.0, max(highest, *values.values()), values)

    def decide(self, poll: Poll[int], fitter: Fitter) -> Outcome[int]:
        poll = poll.with_known_answers()
        # A poll keeps whole numbers in rising order.
        return decide_classes(self.name, poll, fitter, order=poll.answers.names)

    def compare(self, outcome: Outcome, given: Sequence[int], true: Sequence[int]) -> Similarity:
        return super().compare(outcome, given, true).on_scale(given, true)
