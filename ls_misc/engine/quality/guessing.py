"""Detect an annotator who has begun to guess, however long their good record.

The test is Page's CUSUM (1954) on whether each vote misses its reference (see ``references``). It
takes the log likelihood ratio of the person's latest votes missing as guesses would, against their
own earlier rate, from whichever vote makes the ratio highest. It is worked out afresh on each run,
and keeps no state.

Tasks that are hard for everybody pass that test too. So the ratio must also hold against every
degree of hardness, given how the others have agreed with one another meanwhile. Where one answer
dominates, the test is repeated on the tasks that call for another.

The thresholds were chosen on the benchmark's simulated teams.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.fusion.comparison import Comparison, Distance
from ls_misc.engine.quality.references import (
    FEWEST_MISSES,
    MOST_MISSES,
    References,
    TimedVotes,
    log_likelihood,
)

# The log likelihood ratios that must be reached:
_SURE = 8.0  # for guessing, against the person's own record
_CHANGED = 6.0  # for a change of rate, against any one rate throughout
_NOT_THE_TASKS = 3.0  # for guessing, against tasks that are harder for everybody
_NEW_ANSWERS = 5.0  # for a change in how often each answer is given
# Where one guess is strong evidence, ``_SURE`` rises to what so many guesses give, up to a cap.
_GUESSES_AWAITED, _SUREST = 20, 14.0
_SHORTEST_RECORD, _SHORTEST_STRETCH = 15, 8
# A record starts as the team's, with the weight of this many votes.
_TEAM_WEIGHT = 20
# Where one answer has this share of the votes, always giving it misses only on the other tasks.
_COMMON = 0.65
# How far harder tasks take everybody from their usual misses to those of a guess.
_HARDNESS = np.linspace(0, 1, 21)
# With fewer comparisons than this for each vote, the others show nothing about the tasks.
_FEWEST_CHECKS = 0.2


class GuessingSpell(NamedTuple):
    """An annotator's last ``votes``, cast ``since`` that time, which look like guesses.

    Attributes
    ----------
    before, after
        How often their votes matched the reference before the spell, and during it.
    is_rare_only
        Whether the figures leave out the tasks on which the others gave the commonest answer.
    disagrees_with
        Empty if the annotator is to blame. Otherwise those with whom they have stopped agreeing,
        where nothing shows which side has changed.
    """

    annotator: int
    since: float
    votes: int
    before: float
    after: float
    is_rare_only: bool
    disagrees_with: tuple[int, ...]


def find_guessing(
    votes: TimedVotes, compared: Comparison, distance: Distance
) -> list[GuessingSpell]:
    """The spell of each annotator who seems to be guessing now.

    Somebody who has only stopped agreeing with a known guesser is left out.
    """
    most_votes = np.bincount(votes.annotators).max()
    if not len(compared.left) or most_votes < _SHORTEST_RECORD + _SHORTEST_STRETCH:
        return []
    detector = _Detector(votes, References(votes, compared, distance))
    found = {spell.annotator: spell for spell in detector.spells()}
    blamed = {code for code, spell in found.items() if not spell.disagrees_with}
    return [spell for spell in found.values() if blamed.isdisjoint(spell.disagrees_with)]


class _Stretch(NamedTuple):
    """An annotator's latest votes, and the rates of misses to test them against.

    ``misses``, ``n`` and ``usual`` have two rows: for references that other votes support, and for
    lone ones. A column is a vote, or one possible start of the stretch.
    """

    rows: IntArray
    misses: FloatArray
    n: FloatArray
    usual: FloatArray
    guess_rate: float

    def evidence(self, rate: FloatArray, misses: FloatArray | None = None) -> FloatArray:
        """The log likelihood ratio of guessing to ``rate``, for each column."""
        misses = self.misses if misses is None else misses
        if_guessing = log_likelihood(misses, self.n, self.guess_rate)
        found: FloatArray = (if_guessing - log_likelihood(misses, self.n, rate)).sum(axis=0)
        return found

    def summed(self) -> "_Stretch":
        misses, n = (values.sum(axis=1, keepdims=True) for values in (self.misses, self.n))
        return self._replace(misses=misses, n=n)


@dataclass(frozen=True, eq=False)
class _Detector:
    """Runs the test on each annotator's votes, in the order in which they were cast."""

    votes: TimedVotes
    references: References

    def spells(self) -> Iterator[GuessingSpell]:
        votes, references = self.votes, self.references
        rows = np.flatnonzero(
            (references.weight > 0) & ~votes.is_ground_truth & np.isfinite(votes.cast_at)
        )
        rows = rows[np.lexsort((votes.cast_at[rows], votes.annotators[rows]))]
        counts = np.bincount(votes.answers)
        if counts.max() > _COMMON * counts.sum():
            rare = rows[votes.answers[references.reference[rows]] != counts.argmax()]
            yield from self._spells_in(rare, MOST_MISSES, is_rare_only=True)
        yield from self._spells_in(rows, references.chance, is_rare_only=False)

    def _spells_in(
        self, rows: IntArray, guess_rate: float, *, is_rare_only: bool
    ) -> Iterator[GuessingSpell]:
        if not len(rows):
            return
        who, cast_at, team_rate = self.votes.annotators, self.votes.cast_at, self._miss_rate(rows)
        for own in np.split(rows, np.flatnonzero(np.diff(who[rows])) + 1):
            stretch = self._guessing_stretch(own, team_rate, guess_rate)
            if stretch and (disagrees_with := self._blame(stretch)) is not None:
                first, n = stretch.rows[0], len(stretch.rows)
                matches = 1 - self._miss_rate(own[:-n]), 1 - self._miss_rate(stretch.rows)
                yield GuessingSpell(
                    int(who[first]), cast_at[first], n, *matches, is_rare_only, disagrees_with
                )

    def _miss_rate(self, rows: IntArray) -> float:
        return float(np.average(self.references.missed[rows], weights=self.references.weight[rows]))

    def _guessing_stretch(
        self, own: IntArray, team_rate: float, guess_rate: float
    ) -> _Stretch | None:
        """The latest of the votes ``own``, if they are clearly guesses, unlike the earlier."""
        while stretch := self._worst_stretch(own, team_rate, guess_rate):
            path = stretch.evidence(stretch.usual).cumsum()
            peaks = np.maximum.accumulate(path)
            if not (recovered := np.flatnonzero(peaks - path >= _SURE)).size:
                each = stretch.evidence(stretch.usual, guess_rate * stretch.n).mean()
                sure = np.clip(_GUESSES_AWAITED * each, _SURE, _SUREST)
                return stretch if path[_SHORTEST_STRETCH - 1 :].max() >= sure else None
            # Good work has ended that spell, which must not hide another.
            own = own[~np.isin(own, stretch.rows[: path[: recovered[0] + 1].argmax() + 1])]
        return None

    def _worst_stretch(self, own: IntArray, team_rate: float, guess_rate: float) -> _Stretch | None:
        """The run of latest votes that is likeliest to be guesses, or None if none is likely."""
        # Each is the last vote before a stretch. Votes that share one time stamp have no order.
        ends = np.arange(_SHORTEST_RECORD - 1, len(own) - _SHORTEST_STRETCH)
        if not len(ends := ends[np.diff(self.votes.cast_at[own])[ends] > 0]):
            return None
        references = self.references
        weights = references.weight[own] * [~references.is_lone[own], references.is_lone[own]]
        missed = weights * references.missed[own]
        n, misses = weights.cumsum(axis=1), missed.cumsum(axis=1)
        (n_supported, n_lone), (misses_supported, _) = n, misses
        # A lone reference errs more than a supported one, and any earlier pair shows by how much.
        lone = _shrunk(references.miss_share[own].cumsum(), np.arange(len(own)) + 1.0, team_rate)
        supported = _shrunk(
            misses_supported, n_supported, np.where(n_supported < n_lone, lone, team_rate)
        )
        usual = np.array([supported, lone])[:, ends].clip(FEWEST_MISSES, guess_rate)
        every = _Stretch(
            own, misses[:, -1:] - misses[:, ends], n[:, -1:] - n[:, ends], usual, guess_rate
        )
        # Somebody who was always weak only seems to have changed, as a record starts as the team's.
        has_changed = _change_point_ratio(misses.sum(axis=0), n.sum(axis=0), ends) >= _CHANGED
        evidence = every.evidence(usual) * has_changed
        # A spell that once reached the threshold stands until the ratio falls to half of that.
        if evidence[best := evidence.argmax()] < _SURE / 2:
            return None
        later = slice(ends[best] + 1, None)
        return _Stretch(
            own[later], missed[:, later], weights[:, later], usual[:, [best]], guess_rate
        )

    def _blame(self, stretch: _Stretch) -> tuple[int, ...] | None:
        """The spell's ``disagrees_with``, or ``None`` if harder tasks may well be the cause."""
        votes, references = self.votes, self.references
        first, total = stretch.rows[0], stretch.summed()
        is_own = votes.annotators == votes.annotators[first]
        is_late = is_own & (votes.cast_at >= votes.cast_at[first])
        latest = np.flatnonzero(is_late & (references.reference != np.arange(len(is_own))))
        (misses_before, misses), (n_before, n) = self._among_others(latest, is_own)
        if n >= _FEWEST_CHECKS * total.n.sum():
            _, usual_with_lone = stretch.usual
            usual = _shrunk(misses_before, n_before, usual_with_lone)
            usual = usual.clip(FEWEST_MISSES / 2, references.chance)
            others = log_likelihood(misses, n, _harder(usual, references.chance))
            own = total.evidence(_harder(stretch.usual, stretch.guess_rate))
            return () if (own + others.max() - others).min() >= _NOT_THE_TASKS else None

        reference_rows = references.reference[latest]
        ours, theirs = map(self._change_of_answers, (latest, reference_rows))
        is_ground_truth = votes.is_ground_truth[reference_rows]
        if is_ground_truth.mean() > 0.5 or (ours >= _NEW_ANSWERS and theirs < 0):
            return ()
        # Flagging both sides takes more evidence, which also gives a third person time to vote.
        if total.evidence(stretch.usual).item() < _SURE + _NOT_THE_TASKS:
            return None
        return tuple(np.unique(votes.annotators[reference_rows[~is_ground_truth]]).tolist())

    def _among_others(self, latest: IntArray, is_own: BoolArray) -> FloatArray:
        """The misses and comparisons between other people, shape ``(2, 2)``.

        The rows are misses and comparisons, and the columns are at other times and meanwhile.
        Meanwhile is on the same items, and on whatever else the author of a lone reference was
        doing then.
        """
        references, who, cast_at = self.references, self.votes.annotators, self.votes.cast_at
        lone = references.reference[latest[references.is_lone[latest]]]
        first, last = np.full((2, who.max() + 1), np.nan)
        np.fmin.at(first, who[lone], cast_at[lone])
        np.fmax.at(last, who[lone], cast_at[lone])
        meanwhile = np.isin(references.items, references.items[latest])
        meanwhile |= (first[who] <= cast_at) & (cast_at <= last[who])

        is_other = ~is_own & ~self.votes.is_ground_truth
        pairs = np.flatnonzero(is_other[references.one] & is_other[references.other])
        one, other = references.one[pairs], references.other[pairs]
        now = meanwhile[one] | meanwhile[other]
        # Pairs that share a vote are not independent, so each vote counts for half of one.
        weights = references.share[one] / np.bincount(one)[one] / 2
        misses = weights * references.apart[pairs]
        return np.array([np.bincount(now, misses, 2), np.bincount(now, weights, 2)])

    def _change_of_answers(self, rows: IntArray) -> float:
        """The log Bayes factor that the answers in ``rows`` are unlike their authors' others."""
        answers, who = self.votes.answers, self.votes.annotators
        counts = np.bincount(answers[rows], minlength=answers.max() + 1)
        rest = np.bincount(answers[np.isin(who, who[rows])], minlength=len(counts)) - counts + 1
        shares = rest / rest.sum()
        fresh = special.gammaln(counts + shares) - special.gammaln(shares)
        return float(fresh.sum() - special.gammaln(len(rows) + 1) - counts @ np.log(shares))


def _change_point_ratio(misses: FloatArray, n: FloatArray, ends: IntArray) -> FloatArray:
    """From running sums, the log likelihood ratio of a new rate after each end, to no change."""
    parts = (misses[ends], n[ends]), (misses[-1] - misses[ends], n[-1] - n[ends])
    overall = (misses[-1] + 0.5) / (n[-1] + 1)
    first, second = (
        log_likelihood(x, size, (x + 0.5) / (size + 1)) - log_likelihood(x, size, overall)
        for x, size in parts
    )
    return first + second


def _shrunk(misses: FloatArray, n: FloatArray, prior: FloatArray | float) -> FloatArray:
    """The rate of misses, pulled toward ``prior`` by ``_TEAM_WEIGHT`` votes."""
    return (misses + _TEAM_WEIGHT * prior) / (n + _TEAM_WEIGHT)


def _harder(usual: FloatArray, guess_rate: float) -> FloatArray:
    """The rates of misses at each degree of hardness, from ``usual`` to that of a guess."""
    return usual + _HARDNESS * (guess_rate - usual)
