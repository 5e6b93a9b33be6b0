"""Weigh the evidence on one fit, and keep the result for as long as nothing changes."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ls_misc.engine.data import BoolArray, Consensus, Explanation, FloatArray, IntArray
from ls_misc.engine.evidence import Weights, add_evidence, learn_weights
from ls_misc.engine.sources import ContentScores, ModelAnswers, Source
from ls_misc.engine.uncertainty import HARD_SHARES
from ls_misc.polls.fitter import Fit, Fitter, StoredFit

# Goes before the problem's name in the names of stored fits. State files hold this value.
_STORED = "evidence\n"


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
    votes, before, name = fit.problem.votes, fit.probabilities, _STORED + fit.problem.name
    if scores is None:
        scores = np.full(before.shape, np.nan)
    digest = hashlib.sha256(fit.problem.digest.encode())
    for array in (before, predicted, scores, independent):
        digest.update(array.tobytes())
    stored = fitter.stored(name)
    if not stored or stored.votes != digest.hexdigest():
        sources: Sequence[Source] = [ModelAnswers(predicted, before), ContentScores(scores, votes)]
        holds_for = "" if len(predicted) else version
        if stored and holds_for and stored.settings == holds_for:
            weights = _weights_in(stored)
        else:
            weights = learn_weights(votes, before, sources, independent)
        after, in_votes = add_evidence(votes, before, sources, weights, _hard_share(fit))
        details = {
            "by_source": [own.tolist() for own in weights.by_source],
            "trust": weights.trust,
            "in_votes": list(in_votes),
        }
        # Where the evidence has no weight, the probabilities are the fit's and need no copy.
        kept = Consensus(
            after if any(in_votes) else after[:0], explanation=Explanation("", details)
        )
        stored = StoredFit(holds_for, digest.hexdigest(), kept)
    fitter.store(name, stored)
    by_models, by_content = _details(stored)["in_votes"]
    return WeighedFit(
        stored.consensus.probabilities if by_models or by_content else before,
        ModelAnswers.by_model(_weights_in(stored).by_source[0]),
        by_models,
        by_content,
    )


def _hard_share(fit: Fit) -> float:
    """How much the method allows for hard tasks. Only ``auto`` does."""
    uncertainty = fit.consensus.uncertainty
    return float(uncertainty.belief @ HARD_SHARES) if uncertainty else 0.0


def _details(stored: StoredFit) -> Mapping[str, Any]:
    return stored.consensus.explanation.details if stored.consensus.explanation else {}


def _weights_in(stored: StoredFit) -> Weights:
    details = _details(stored)
    return Weights([np.array(own, float) for own in details["by_source"]], details["trust"])
