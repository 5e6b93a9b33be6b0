"""A mixed strategy that chooses its ranks and rounds from the votes, or completes nothing.

The choice is by cross-validation over the folds of ``hidden``. A setting's gain is how much better
its labels predict the hidden votes than the aggregator's own labels do. Only labels are scored,
since the loop's probabilities are too sure.

1. Score every setting by its completed consensus slice, which costs no aggregation.
2. Keep the rounds of the best. Nearby ranks score too much alike to trust the highest score, so
   keep the completer's most usual ranks that are not clearly behind the best. If their slice
   scores below the aggregator alone, complete nothing.
3. Take that setting through the loop's last step, where most harm is done, and score it again.
4. Use it if step 1 or 3 found a clear gain, unless step 3 found a clear loss.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Protocol

import numpy as np

from ls_misc.engine.data import Aggregator, BoolArray, Consensus, Explanation, FloatArray, Votes
from ls_misc.engine.hidden import Gain, hidden_votes, log_chances
from ls_misc.engine.loop import (
    MiSC,
    check_rounds,
    completed_consensus,
    completions,
    conclude,
    refine,
)
from ls_misc.engine.tensor import Checkable, Completer, Completion, VoteTensor, consensus_slice
from ls_misc.wording import plural

TRIED_ROUNDS = (1, 2, 5)


class Tunable(Completer, Checkable, Protocol):
    """A completer that knows which ranks are worth trying."""

    def variants(self, votes: Votes) -> Mapping[tuple[int, ...], Completer]:
        """Copies of this completer by their ranks, the most usual first."""


@dataclass(frozen=True)
class ChoosingMiSC:
    """``MiSC`` where hidden votes show that it helps, and ``aggregator`` alone elsewhere.

    The result's ``n_iter`` is the rounds of completion, so 0 where there was none.
    """

    aggregator: Aggregator
    completer: Tunable
    rounds: int | None = None

    def __post_init__(self) -> None:
        if self.rounds is not None:
            check_rounds(self.rounds)

    def aggregate(self, votes: Votes) -> Consensus:
        self.completer.check(votes)
        loop, explanation = self._choose(votes)
        if loop is not None:
            return replace(loop.aggregate(votes), explanation=explanation)
        alone = self.aggregator.aggregate(votes)
        return Consensus(alone.probabilities, 0, alone.converged, explanation)

    def _choose(self, votes: Votes) -> tuple[MiSC | None, Explanation]:
        """The loop to run, or None to complete nothing, and the explanation."""
        variants = self.completer.variants(votes)
        folds = [Fold(self.aggregator, votes, hide) for hide in hidden_votes(votes) if variants]
        if not folds:
            return None, _explain(folds, [], None)
        rounds = TRIED_ROUNDS if self.rounds is None else (self.rounds,)
        trials = list(_score_settings(folds, variants, rounds))
        chosen = _pick(folds, trials)
        loop = MiSC(self.aggregator, chosen.completer, chosen.rounds) if chosen else None
        return loop, _explain(folds, trials, chosen)


class Fold:
    """One fold: the hidden votes, the shown votes, and the aggregator's own result on the shown."""

    def __init__(self, aggregator: Aggregator, votes: Votes, hide: BoolArray) -> None:
        self.aggregator = aggregator
        self.shown, self.hidden = votes.select(~hide), votes.select(hide)
        self.first = aggregator.aggregate(self.shown)
        self.tensor = VoteTensor(self.shown, consensus_slice(self.shown, self.first))
        self.baseline = log_chances(self.shown, self.hidden, self.first)

    def slice_gains(self, completion: Completion) -> FloatArray:
        """The gain on each task of the completed consensus slice's labels."""
        return self._gains(Consensus(completed_consensus(self.shown, completion)))

    def final_gains(self, completion: Completion) -> FloatArray:
        """The gain on each task of the labels after the loop's last step."""
        return self._gains(conclude(self.aggregator, self.tensor, self.first, completion))

    def _gains(self, consensus: Consensus) -> FloatArray:
        return log_chances(self.shown, self.hidden, consensus) - self.baseline


@dataclass(eq=False)
class Trial:
    """A setting, and what its consensus slice gains on each task."""

    ranks: tuple[int, ...]
    completer: Completer
    rounds: int
    gains: FloatArray
    completed: list[Completion]
    final_gain: Gain | None = None

    @property
    def gain(self) -> Gain:
        return Gain.of(self.gains)

    @property
    def setting(self) -> dict[str, Any]:
        return {"ranks": list(self.ranks), "rounds": self.rounds}


def _score_settings(
    folds: list[Fold], variants: Mapping[tuple[int, ...], Completer], rounds: tuple[int, ...]
) -> Iterator[Trial]:
    """Step 1: yield a trial for each of the ranks and rounds.

    Completions are large, so only those of the first, most usual ranks are kept for step 3.
    """
    for index, (ranks, completer) in enumerate(variants.items()):
        for n_rounds, completed in _completions_by_round(folds, completer, rounds):
            gains = np.sum(list(map(Fold.slice_gains, folds, completed)), axis=0)
            yield Trial(ranks, completer, n_rounds, gains, completed if index == 0 else [])


def _completions_by_round(
    folds: list[Fold], completer: Completer, rounds: tuple[int, ...]
) -> Iterator[tuple[int, list[Completion]]]:
    """Yield each of ``rounds`` with the folds' completions after so many rounds.

    All come from one run, which ends early once every fold's consensus slice has settled.
    """
    runs = [completions(fold.tensor, completer) for fold in folds]
    completed = [next(run) for run in runs]
    for n_rounds in range(1, max(rounds)):
        if n_rounds in rounds:
            yield n_rounds, completed
        previous, completed = completed, list(map(next, runs, completed))
        if all(map(operator.is_, previous, completed)):
            if n_rounds not in rounds:
                yield n_rounds, completed
            return
    yield max(rounds), completed


def _pick(folds: list[Fold], trials: list[Trial]) -> Trial | None:
    """Steps 2 to 4: the trial to use, or None to complete nothing."""
    best = max(trials, key=lambda trial: trial.gain.nats)
    usual = next(
        trial
        for trial in trials
        if trial.rounds == best.rounds and not Gain.of(trial.gains - best.gains).is_clear_loss
    )
    if usual.gain.nats < 0:
        return None
    recomputed = (refine(fold.tensor, usual.completer, usual.rounds)[0] for fold in folds)
    gains = map(Fold.final_gains, folds, usual.completed or recomputed)
    usual.final_gain = final = Gain.of(np.sum(list(gains), axis=0))
    if final.is_clear_loss:
        return None
    return usual if best.gain.is_clear or final.is_clear else None


def _explain(folds: list[Fold], trials: list[Trial], chosen: Trial | None) -> Explanation:
    """One sentence on the choice, and the ``details`` of a fit in ``--json``."""
    if chosen:
        ranks = f" with --ranks {','.join(map(str, chosen.ranks))}" if chosen.ranks else ""
        summary = (
            f"{plural(chosen.rounds, 'round')} of completion{ranks}, "
            "since that helped to predict votes that were held back."
        )
    elif trials:
        summary = (
            "no completion, since it did not clearly help to predict votes that were held back."
        )
    else:
        summary = "no completion, since there are too few annotators or shared tasks to test it."
    tried = [
        {
            **trial.setting,
            "slice_gain": asdict(trial.gain),
            "final_gain": asdict(trial.final_gain) if trial.final_gain else None,
        }
        for trial in trials
    ]
    n_hidden = sum(len(fold.hidden) for fold in folds)
    setting = chosen.setting if chosen else None
    details = {"chosen": setting, "hidden_votes": n_hidden, "tried": tried}
    return Explanation(summary, details)
