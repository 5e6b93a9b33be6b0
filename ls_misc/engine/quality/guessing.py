"""Notice soon that somebody has turned to guessing, however long their good record.

The test is Page's CUSUM (1954): the likelihood that a person's latest votes miss as guesses would,
against that of their own earlier rate, from whichever vote makes the ratio highest.

Tasks that are hard for everybody pass that test too. So the ratio must also hold against every
degree of hardness, given how the others have agreed with one another meanwhile.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.fusion.comparison import Comparison
from ls_misc.engine.quality.witnesses import (
    FEWEST_MISSES,
    MOST_MISSES,
    Ballots,
    Distance,
    Witnesses,
    log_likelihood,
)

# Log likelihood ratios: against the person's record, against any one rate throughout, against
# harder tasks, and for a change in how often each answer is given.
_SURE, _CHANGED, _NOT_THE_TASKS, _NEW_HABIT = 8.0, 6.0, 3.0, 5.0
# Where a guess is telling there is time to be surer: as sure as this many guesses would make us.
_GUESSES_AWAITED, _SUREST = 20, 14.0
_SHORTEST_RECORD, _SHORTEST_STRETCH = 15, 8
# A record starts as the team's, with the weight of this many votes.
_TEAM_WEIGHT = 20
# Where one answer is this common, keeping to it shows only on the tasks that call for another.
_COMMON = 0.65
# How far harder tasks take everybody from their usual misses to those of a guess.
_HARDNESS = np.linspace(0, 1, 21)
# With fewer comparisons than this for each vote, the others show nothing about the tasks.
_FEWEST_CHECKS = 0.2


class Turn(NamedTuple):
    """The last ``votes`` of an annotator, cast ``since`` then, and how often they match.

    Attributes
    ----------
    is_rare_only
        Whether the figures leave out the tasks on which the others gave the commonest answer.
    rivals
        Empty if the annotator is to blame. Otherwise those with whom they have stopped agreeing,
        where nothing shows which side has changed.
    """

    annotator: int
    since: float
    votes: int
    before: float
    after: float
    is_rare_only: bool
    rivals: tuple[int, ...]


def turns(ballots: Ballots, compared: Comparison, distance: Distance) -> list[Turn]:
    """Who seems to be guessing now."""
    if not len(compared.left):
        return []
    trial = _Trial(ballots, Witnesses(ballots, compared, distance))
    found = {turn.annotator: turn for turn in trial.turns()}
    blamed = {code for code, turn in found.items() if not turn.rivals}
    return [turn for turn in found.values() if blamed.isdisjoint(turn.rivals)]


class _Stretch(NamedTuple):
    """Somebody's latest votes. The arrays have two rows: for backed witnesses, and lone ones."""

    rows: IntArray
    misses: FloatArray
    n: FloatArray
    usual: FloatArray
    guess: float

    def evidence(self, rate: FloatArray, misses: FloatArray | None = None) -> FloatArray:
        """The log likelihood ratio of guessing to ``rate``, for each column."""
        seen = self.misses if misses is None else misses, self.n
        found: FloatArray = (log_likelihood(*seen, self.guess) - log_likelihood(*seen, rate)).sum(0)
        return found

    def summed(self) -> "_Stretch":
        misses, n = (values.sum(axis=1, keepdims=True) for values in (self.misses, self.n))
        return self._replace(misses=misses, n=n)


@dataclass(frozen=True, eq=False)
class _Trial:
    ballots: Ballots
    seen: Witnesses

    def turns(self) -> Iterator[Turn]:
        ballots, seen = self.ballots, self.seen
        rows = np.flatnonzero(
            (seen.weight > 0) & ~ballots.is_ground_truth & np.isfinite(ballots.cast_at)
        )
        rows = rows[np.lexsort((ballots.cast_at[rows], ballots.annotators[rows]))]
        counts = np.bincount(ballots.answers)
        if counts.max() > _COMMON * counts.sum():
            rare = rows[ballots.answers[seen.rows[rows]] != counts.argmax()]
            yield from self._turns_in(rare, MOST_MISSES, is_rare_only=True)
        yield from self._turns_in(rows, seen.chance, is_rare_only=False)

    def _turns_in(self, rows: IntArray, guess: float, *, is_rare_only: bool) -> Iterator[Turn]:
        if not len(rows):
            return
        who, cast_at, team = self.ballots.annotators, self.ballots.cast_at, self._miss_rate(rows)
        for own in np.split(rows, np.flatnonzero(np.diff(who[rows])) + 1):
            stretch = self._guesses(own, team, guess)
            if stretch and (rivals := self._rivals(stretch)) is not None:
                first, n = stretch.rows[0], len(stretch.rows)
                matches = 1 - self._miss_rate(own[:-n]), 1 - self._miss_rate(stretch.rows)
                yield Turn(int(who[first]), cast_at[first], n, *matches, is_rare_only, rivals)

    def _miss_rate(self, rows: IntArray) -> float:
        return float(np.average(self.seen.missed[rows], weights=self.seen.weight[rows]))

    def _guesses(self, own: IntArray, team: float, guess: float) -> _Stretch | None:
        """The latest of these votes, if they are surely more like guesses than like the earlier."""
        while stretch := self._worst_stretch(own, team, guess):
            path = stretch.evidence(stretch.usual).cumsum()
            peaks = np.maximum.accumulate(path)
            if not (mended := np.flatnonzero(peaks - path >= _SURE)).size:
                each = stretch.evidence(stretch.usual, guess * stretch.n).mean()
                sure = np.clip(_GUESSES_AWAITED * each, _SURE, _SUREST)
                return stretch if path[_SHORTEST_STRETCH - 1 :].max() >= sure else None
            # Good work has ended that spell, which must not hide another.
            own = own[~np.isin(own, stretch.rows[: path[: mended[0] + 1].argmax() + 1])]
        return None

    def _worst_stretch(self, own: IntArray, team: float, guess: float) -> _Stretch | None:
        # Each is the last vote before a stretch. Votes that share one time stamp have no order.
        ends = np.arange(_SHORTEST_RECORD - 1, len(own) - _SHORTEST_STRETCH)
        if not len(ends := ends[np.diff(self.ballots.cast_at[own])[ends] > 0]):
            return None
        seen = self.seen
        weights = seen.weight[own] * [~seen.is_lone[own], seen.is_lone[own]]
        missed = weights * seen.missed[own]
        n, misses = weights.cumsum(axis=1), missed.cumsum(axis=1)
        # A lone witness errs more than a backed one, and any earlier pair shows by how much.
        lone = _shrunk(seen.astray[own].cumsum(), np.arange(len(own)) + 1.0, team)
        backed = _shrunk(misses[0], n[0], np.where(n[0] < n[1], lone, team))
        usual = np.array([backed, lone])[:, ends].clip(FEWEST_MISSES, guess)
        every = _Stretch(
            own, misses[:, -1:] - misses[:, ends], n[:, -1:] - n[:, ends], usual, guess
        )
        # Somebody who was always weak only seems to have changed, as a record starts as the team's.
        has_changed = _change(misses.sum(axis=0), n.sum(axis=0), ends) >= _CHANGED
        evidence = every.evidence(usual) * has_changed
        # What was once sure stands until half of it is undone.
        if evidence[best := evidence.argmax()] < _SURE / 2:
            return None
        later = slice(ends[best] + 1, None)
        return _Stretch(own[later], missed[:, later], weights[:, later], usual[:, [best]], guess)

    def _rivals(self, stretch: _Stretch) -> tuple[int, ...] | None:
        """As in :class:`Turn`, or ``None`` if the tasks may well be the cause."""
        ballots, seen, first, total = self.ballots, self.seen, stretch.rows[0], stretch.summed()
        is_own = ballots.annotators == ballots.annotators[first]
        is_late = is_own & (ballots.cast_at >= ballots.cast_at[first])
        latest = np.flatnonzero(is_late & (seen.rows != np.arange(len(is_own))))
        (misses_before, misses), (n_before, n) = self._among_others(latest, is_own)
        if n >= _FEWEST_CHECKS * total.n.sum():
            usual = _shrunk(misses_before, n_before, stretch.usual[1])
            usual = usual.clip(FEWEST_MISSES / 2, seen.chance)
            others = log_likelihood(misses, n, _harder(usual, seen.chance))
            own = total.evidence(_harder(stretch.usual, stretch.guess))
            return () if (own + others.max() - others).min() >= _NOT_THE_TASKS else None

        witnesses = seen.rows[latest]
        ours, theirs = map(self._change_of_habit, (latest, witnesses))
        if ballots.is_ground_truth[witnesses].mean() > 0.5 or (ours >= _NEW_HABIT and theirs < 0):
            return ()
        # To raise both sides takes more, which also gives a third person time to arrive.
        if total.evidence(stretch.usual).item() < _SURE + _NOT_THE_TASKS:
            return None
        return tuple(
            np.unique(ballots.annotators[witnesses[~ballots.is_ground_truth[witnesses]]]).tolist()
        )

    def _among_others(self, latest: IntArray, is_own: BoolArray) -> FloatArray:
        """Rows of misses and comparisons between other people: at other times, and meanwhile.

        Meanwhile is on the same items, and on whatever else a lone witness was doing then.
        """
        seen, who, cast_at = self.seen, self.ballots.annotators, self.ballots.cast_at
        lone = seen.rows[latest[seen.is_lone[latest]]]
        first, last = np.full((2, who.max() + 1), np.nan)
        np.fmin.at(first, who[lone], cast_at[lone])
        np.fmax.at(last, who[lone], cast_at[lone])
        meanwhile = np.isin(seen.items, seen.items[latest])
        meanwhile |= (first[who] <= cast_at) & (cast_at <= last[who])

        is_other = ~is_own & ~self.ballots.is_ground_truth
        pairs = np.flatnonzero(is_other[seen.one] & is_other[seen.other])
        one, now = seen.one[pairs], meanwhile[seen.one[pairs]] | meanwhile[seen.other[pairs]]
        # Pairs that share a vote are not independent, so each vote counts for half of one.
        weights = seen.share[one] / np.bincount(one)[one] / 2
        return np.array([np.bincount(now, x, 2) for x in (weights * seen.apart[pairs], weights)])

    def _change_of_habit(self, rows: IntArray) -> float:
        """The log Bayes factor for these answers having other shares than their givers' rest."""
        answers, who = self.ballots.answers, self.ballots.annotators
        counts = np.bincount(answers[rows], minlength=answers.max() + 1)
        rest = np.bincount(answers[np.isin(who, who[rows])], minlength=len(counts)) - counts + 1
        shares = rest / rest.sum()
        fresh = special.gammaln(counts + shares) - special.gammaln(shares)
        return float(fresh.sum() - special.gammaln(len(rows) + 1) - counts @ np.log(shares))


def _change(misses: FloatArray, n: FloatArray, ends: IntArray) -> FloatArray:
    """From running sums, the log likelihood ratio of a new rate after each end, to no change."""
    parts = (misses[ends], n[ends]), (misses[-1] - misses[ends], n[-1] - n[ends])
    overall = (misses[-1] + 0.5) / (n[-1] + 1)
    first, second = (
        log_likelihood(x, size, (x + 0.5) / (size + 1)) - log_likelihood(x, size, overall)
        for x, size in parts
    )
    return first + second


def _shrunk(misses: FloatArray, n: FloatArray, prior: FloatArray | float) -> FloatArray:
    return (misses + _TEAM_WEIGHT * prior) / (n + _TEAM_WEIGHT)


def _harder(usual: FloatArray, guess: float) -> FloatArray:
    return usual + _HARDNESS * (guess - usual)
