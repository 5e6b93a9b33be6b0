"""``Choices`` with ``choice="multiple"``."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ls_misc.engine.data import TIE_TOLERANCE
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Poll
from ls_misc.questions.kinds.option_question import OptionSetQuestion
from ls_misc.questions.options import Label, show_label
from ls_misc.questions.ticks import tick_table, weigh_ticks

Labels = tuple[Label, ...]


@dataclass(frozen=True, kw_only=True)
class MultipleChoice(OptionSetQuestion[Labels]):
    """Any of the options. An answer is a sorted tuple, and the empty one is a vote for none.

    Each option is a yes-or-no question, and is in the consensus if yes is the more probable. The
    confidence is the probability that all of these decisions are right.
    """

    result_type = value_key = "choices"
    is_multiple = True

    def read_value(self, raw: object) -> Labels:
        return self._read_labels(raw)

    def certainty(self, answer: Sequence[Label]) -> Mapping[str, float]:
        return dict.fromkeys(map(show_label, answer), 1.0)

    def decide(self, poll: Poll[Labels], fitter: Fitter) -> Outcome[Labels]:
        ticks = weigh_ticks(self.name, poll, fitter, tick_table(poll, self.labels))
        n_items = len(poll.items.names)
        chosen = ticks.probabilities > 0.5 + TIE_TOLERANCE
        even = np.abs(ticks.probabilities - 0.5) <= TIE_TOLERANCE
        confidence = ticks.rest.copy()
        certainty = np.maximum(ticks.probabilities, 1 - ticks.probabilities)
        np.multiply.at(confidence, ticks.items, certainty)
        answers: list[Labels] = [()] * n_items
        for item, option in np.column_stack([ticks.items, ticks.options])[chosen].tolist():
            answers[item] += (ticks.labels[option],)
        return Outcome(
            poll,
            answers,
            confidence,
            tied=np.bincount(ticks.items[even], minlength=n_items) > 0,
            probabilities=ticks.by_option().shown(show_label),
            fits=ticks.fits,
        )
