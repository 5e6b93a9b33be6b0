"""Weigh the evidence on one fit, and keep the result for as long as nothing changes."""

import hashlib
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from ls_misc.engine.data import BoolArray, Consensus, Explanation, FloatArray, IntArray, WarmStart
from ls_misc.engine.evidence import Weights, add_evidence, learn_weights
from ls_misc.engine.project_wide import is_recording, is_reusing, project_wide, project_wide_call
from ls_misc.engine.sources import ContentScores, ModelAnswers, Source
from ls_misc.engine.uncertainty import HARD_SHARES
from ls_misc.polls.columns import natural_key
from ls_misc.polls.fitter import Fit, Fitter, Problem, StoredFit, align

# Go before the problem's name in the names of stored fits. State files hold these values.
_WEIGHTS, _RESULT = "weights\n", "evidence\n"


class WeighedFit(NamedTuple):
    """A fit's probabilities with the evidence, and what each source counted as, in votes."""

    probabilities: FloatArray
    model_weights: FloatArray
    models_in_votes: float
    content_in_votes: float


def weigh(
    fit: Fit,
    predicted: IntArray,
    scores: FloatArray | None,
    version: str,
    independent: BoolArray,
    fitter: Fitter,
) -> WeighedFit:
    """Add the models' answers, of which there may be none, and the content's ``scores``.

    Without models, the content keeps its weight for as long as its scores keep their ``version``.
    """
    votes, before, name = fit.problem.votes, fit.probabilities, fit.problem.name
    if scores is None:
        scores = np.full(before.shape, np.nan)
    digest = hashlib.sha256(fit.problem.digest.encode())
    for array in (before, predicted, scores, independent):
        digest.update(array.tobytes())
    result, learnt = fitter.stored(_RESULT + name), fitter.stored(_WEIGHTS + name)
    if is_recording() or not (result and learnt and result.votes == digest.hexdigest()):
        sources: Sequence[Source] = [ModelAnswers(predicted, before), ContentScores(scores, votes)]
        holds_for = "" if len(predicted) else version

        def current(stored: StoredFit | None) -> tuple[Weights, StoredFit]:
            if stored and holds_for and stored.settings == holds_for:
                return _weights_for(fit.problem, stored), stored
            weights = learn_weights(votes, before, sources, independent)
            return weights, _as_stored(weights, fit.problem, holds_for, fitter)

        weights, learnt = project_wide_call("weights", current, learnt)
        items = project_wide("items", fit.problem.tasks)
        if weights.trust and is_reusing():
            rows = np.array([_position(items, item) for item in fit.problem.tasks])
            weights = weights._replace(beliefs=_beliefs_at(weights.beliefs, rows))
        after, in_votes = add_evidence(votes, before, sources, weights, _hard_share(fit))
        # Where the evidence has no weight, the probabilities are the fit's and need no copy.
        worth = Explanation("", {"in_votes": list(in_votes)})
        kept = Consensus(after if any(in_votes) else after[:0], explanation=worth)
        result = StoredFit("", digest.hexdigest(), kept)
    fitter.store(_RESULT + name, result)
    fitter.store(_WEIGHTS + name, learnt)
    by_models, by_content = _details(result)["in_votes"]
    return WeighedFit(
        result.consensus.probabilities if by_models or by_content else before,
        ModelAnswers.by_model(np.array(_details(learnt)["by_source"][0], float)),
        by_models,
        by_content,
    )


def _hard_share(fit: Fit) -> float:
    """How much the method allows for hard tasks. Only ``auto`` does."""
    uncertainty = fit.consensus.uncertainty
    return float(uncertainty.belief @ HARD_SHARES) if uncertainty else 0.0


def _details(stored: StoredFit) -> Mapping[str, Any]:
    return stored.consensus.explanation.details if stored.consensus.explanation else {}


def _as_stored(weights: Weights, problem: Problem, holds_for: str, fitter: Fitter) -> StoredFit:
    """The weights, with their beliefs by the names of the tasks if a later run can use those."""
    details = {
        "by_source": [own.tolist() for own in weights.by_source],
        "trust": weights.trust,
        "log_prior": weights.log_prior.tolist(),
    }
    keys = problem.tasks if weights.trust and holds_for and fitter.earlier is not None else ()
    beliefs, explanation = weights.beliefs[: len(keys)], Explanation("", details)
    # A stored fit has names only beside a warm start.
    consensus = Consensus(beliefs, explanation=explanation, warm_start=WarmStart())
    return StoredFit(holds_for, "", consensus, tasks=list(map(repr, keys)), keys=keys)


def _weights_for(problem: Problem, stored: StoredFit) -> Weights:
    """The stored weights, with their beliefs in the order of the problem's tasks."""
    details = _details(stored)
    by_source = [np.array(own, float) for own in details["by_source"]]
    if not details["trust"]:
        return Weights(by_source)
    _, rows = align(stored, problem.tasks)
    beliefs = _beliefs_at(stored.consensus.probabilities, rows)
    return Weights(by_source, details["trust"], beliefs, np.array(details["log_prior"]))


def _position(items: Sequence[Any], item: Any) -> int:
    """Where an item is among a poll's, or -1. To index them all would cost more than deciding."""
    start = bisect_left(items, natural_key(item.task), key=lambda one: natural_key(one.task))
    on_task = takewhile(lambda at: items[at].task == item.task, range(start, len(items)))
    return next((at for at in on_task if items[at] == item), -1)


def _beliefs_at(beliefs: FloatArray, rows: IntArray) -> FloatArray:
    """These rows of the beliefs, with NaN for the row -1 of a task that came later."""
    return np.where(rows[:, None] < 0, np.nan, beliefs[rows])
