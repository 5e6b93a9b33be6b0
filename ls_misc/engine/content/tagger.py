"""Learn from marked spans which tokens people mark, and with which label.

Logistic regressions say whether a token is in a span and, if it is, whether it is the span's first
token, whether it is the last, and what its label is. A model that has seen a text repeats its
marks, errors included. So a text is always tagged by the models that were fitted without its fold.
"""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from hashlib import blake2b
from typing import Any

import numpy as np
import scipy

from ls_misc.engine.content.features import key_of, without_gaps
from ls_misc.engine.content.tokens import (
    N_HASHES,
    TextSpans,
    Tokens,
    count_tokens,
    mean_between,
    tokenise,
)
from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.regions.runs import batches, ranges

# For each digest of a tagger and a text, the rows of the text's tokens.
Memo = dict[bytes, bytes]

# With fewer distinct texts that have a span, no model is fitted.
FEWEST_TEXTS = 30
# Each label costs a regression, so callers give the rarest ones the code ``UNKNOWN``.
MOST_LABELS, UNKNOWN = 20, -1
_N_FOLDS = 5
_INVERSE_PENALTY = 0.3
_PASSES = 8
# Smaller weights are dropped, which keeps a stored model small.
_LEAST_WEIGHT = 0.02
# The models learn from a sample of about this many tokens, and from the start of a long text.
_TRAINING_TOKENS, _TOKENS_OF_A_TEXT = 150_000, 1000
_CHARACTERS_AT_ONCE = 100_000
# A token's score is weighed with the mean scores of the tokens within each of these distances.
_REACHES = (3, 50)
# The share of the uncertainty about which tokens are marked that the models must remove, after
# taking off this many standard errors.
_LEAST_GAIN, _STANDARD_ERRORS = 0.02, 2.0
# Tokens are in the same position if they are equally far from each end, counting up to this.
_NEAR_AN_END, _PRIOR_TOKENS = 8, 20.0
_SHARPEST = 3.0
# The regressions, in order. One for each label follows.
_INSIDE, _FIRST, _LAST, _LABELS = range(4)


@dataclass(frozen=True, eq=False)
class Tags:
    """What people are likely to make of each token.

    Attributes
    ----------
    inside : array, shape (n_tokens,)
        The chance that it is in a span.
    first, last : array, shape (n_tokens,)
        The chance that a span starts with it, and that one ends with it.
    labels : array, shape (n_tokens, n_labels)
        The chance of each label, if it is in a span.
    """

    tokens: Tokens
    inside: FloatArray
    first: FloatArray
    last: FloatArray
    labels: FloatArray

    def span_chances(self, spans: TextSpans) -> FloatArray:
        """Return the chance of exactly each span, taken as that of its least likely part."""
        first, stop = self.tokens.within(spans)
        owners, rows = ranges(first, stop - first)
        parts = np.where(rows == first[owners], self.first[rows], self.inside[rows])
        parts = np.where(rows == stop[owners] - 1, np.minimum(parts, self.last[rows]), parts)
        chances = np.where(stop > first, 1.0, 0.0)
        np.minimum.at(chances, owners, parts)
        return chances

    def label_chances(self, spans: TextSpans) -> FloatArray:
        """Return the chance of each label on each span. All are 0 on a span without a token."""
        return mean_between(self.labels, *self.tokens.within(spans))


@dataclass(frozen=True, eq=False)
class Tagger:
    """The models of every fold, as plain arrays that hold no text.

    Attributes
    ----------
    cells, weights : array, shape (n_weights,)
        The weights that are not 0, and their flat indices by fold, hash and regression.
    intercepts : array, shape (n_folds, n_regressions)
    smoothing : array
        The weights that turn a token's score and its neighbours' into log odds, intercept last.
    sharpness : array, shape ()
        The factor on the labels' scores.
    """

    cells: IntArray
    weights: FloatArray
    intercepts: FloatArray
    smoothing: FloatArray
    sharpness: FloatArray

    def arrays(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def fit(cls, texts: Sequence[str], spans: TextSpans, n_labels: int) -> Tagger | None:
        """Learn from the texts' spans. ``None`` if that does not predict the spans of other texts.

        The result does not depend on the order of distinct texts.
        """
        from sklearn.linear_model import LogisticRegression  # Slow to import.

        texts, spans = _sample(texts, spans)
        tokens, features = tokenise(texts, _TOKENS_OF_A_TEXT)
        targets, folds = _targets(tokens, spans, n_labels), _folds(texts)[tokens.texts]
        inside = targets[:, _INSIDE]
        if inside.all() or not inside.any():
            return None
        hashes, columns = without_gaps(features)
        weights, intercepts = _fit_folds(columns, len(hashes), targets, folds)
        fold, column, regression = kept = np.nonzero(np.abs(weights) >= _LEAST_WEIGHT)
        cells = (fold * N_HASHES + hashes[column]) * targets.shape[1] + regression
        unset = np.empty(0)
        tagger = cls(cells.astype(np.int32), weights[kept], intercepts, unset, unset)

        scores = tagger._scores(features, folds)
        nearby = _with_neighbours(tokens, scores[:, _INSIDE])
        smoother = LogisticRegression().fit(nearby, inside)
        if not _predicts(smoother.decision_function(nearby), inside, tokens):
            return None
        return replace(
            tagger,
            smoothing=np.append(smoother.coef_, smoother.intercept_),
            sharpness=_sharpness(scores[inside, _LABELS:], targets[inside, _LABELS:]),
        )

    def tag(self, texts: Sequence[str], memo: Memo | None = None) -> Tags:
        """Tag the tokens of these texts, which need not be those that it learnt from.

        The caller may keep ``memo`` between runs. Only the texts that it lacks are read, and
        afterwards it holds those of this run alone.
        """
        name = blake2b(self.weights.tobytes() + self.smoothing.tobytes()).digest()
        digests = [
            blake2b(text.encode(errors="replace"), digest_size=16, key=name).digest()
            for text in texts
        ]
        rows = {digest: memo[digest] for digest in digests if digest in memo} if memo else {}
        unread = [pair for pair in zip(digests, texts, strict=True) if pair[0] not in rows]
        for batch in batches(np.array([len(text) for _, text in unread]), _CHARACTERS_AT_ONCE):
            new, their_texts = zip(*unread[batch], strict=True)
            rows.update(zip(new, self._rows_of(their_texts), strict=True))
        if memo is not None:
            memo.clear()
            memo.update(rows)

        by_text = [rows[digest] for digest in digests]
        table = np.frombuffer(b"".join(by_text), self._row_type)
        sizes = np.fromiter(map(len, by_text), np.int64) // self._row_type.itemsize
        tokens = Tokens(np.repeat(np.arange(len(texts)), sizes), table["start"], table["end"])
        return Tags(tokens, table["inside"], table["first"], table["last"], table["labels"])

    @cached_property
    def _row_type(self) -> np.dtype[np.void]:
        offsets = [(name, np.int32) for name in ("start", "end")]
        chances = [(name, np.float32) for name in ("inside", "first", "last")]
        n_labels = self.intercepts.shape[1] - _LABELS
        return np.dtype([*offsets, *chances, ("labels", np.float32, (n_labels,))])

    def _rows_of(self, texts: Sequence[str]) -> list[bytes]:
        tokens, features = tokenise(texts)
        scores = self._scores(features, _folds(texts)[tokens.texts])
        log_odds = _with_neighbours(tokens, scores[:, _INSIDE]) @ self.smoothing[:-1]
        table = np.empty(len(tokens), self._row_type)
        table["start"], table["end"] = tokens.starts, tokens.ends
        table["inside"] = scipy.special.expit(log_odds + self.smoothing[-1])
        table["first"] = table["inside"] * scipy.special.expit(scores[:, _FIRST])
        table["last"] = table["inside"] * scipy.special.expit(scores[:, _LAST])
        table["labels"] = scipy.special.softmax(self.sharpness * scores[:, _LABELS:], axis=1)
        edges = tokens.texts.searchsorted(np.arange(1, len(texts)))
        return [rows.tobytes() for rows in np.split(table, edges)]

    def _scores(self, features: IntArray, folds: IntArray) -> FloatArray:
        """Each regression's log odds on each token, by the models that never saw its fold."""
        rows = _as_matrix(features + N_HASHES * folds[:, None], _N_FOLDS * N_HASHES)
        scores: FloatArray = (rows @ self._weight_matrix).toarray() + self.intercepts[folds]
        return scores

    @cached_property
    def _weight_matrix(self) -> Any:
        width = self.intercepts.shape[1]
        entries = self.weights.astype(np.float32), np.divmod(self.cells, width)
        return scipy.sparse.csr_array(entries, shape=(_N_FOLDS * N_HASHES, width))


def _folds(texts: Sequence[str]) -> IntArray:
    """Each text's fold, which it shares with its duplicates."""
    return np.fromiter(map(key_of, texts), np.int64, len(texts)) % _N_FOLDS


def _sample(texts: Sequence[str], spans: TextSpans) -> tuple[list[str], TextSpans]:
    """Take texts in the order of their hashes until they have enough tokens, with their spans."""
    order = np.argsort(list(map(key_of, texts)), kind="stable")
    sample: list[str] = []
    n_tokens = 0
    for number in order.tolist():
        sample.append(texts[number])
        n_tokens += min(count_tokens(texts[number]), _TOKENS_OF_A_TEXT)
        if n_tokens >= _TRAINING_TOKENS:
            break
    return sample, spans._replace(texts=np.argsort(order)[spans.texts])


def _targets(tokens: Tokens, spans: TextSpans, n_labels: int) -> BoolArray:
    """What each regression should say of each token. A token of nested spans has both labels."""
    first, stop = tokens.within(spans)
    owners, rows = ranges(first, stop - first)
    targets = np.zeros((len(tokens), _LABELS + n_labels), bool)
    targets[rows, _INSIDE] = True
    targets[first[owners], _FIRST] = targets[stop[owners] - 1, _LAST] = True
    is_known = spans.labels[owners] != UNKNOWN
    targets[rows[is_known], _LABELS + spans.labels[owners][is_known]] = True
    return targets


def _fit_folds(
    features: IntArray, width: int, targets: BoolArray, folds: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Return the weights by fold, feature and regression, and the intercepts by fold."""
    weights = np.zeros((_N_FOLDS, width, targets.shape[1]), np.float16)
    intercepts = np.zeros((_N_FOLDS, targets.shape[1]))
    for fold in range(_N_FOLDS):
        others = folds != fold
        for column, target in enumerate(targets.T):
            rows = others if column == _INSIDE else others & targets[:, _INSIDE]
            matrix = _as_matrix(features[rows], width)
            weights[fold, :, column], intercepts[fold, column] = _fit(matrix, target[rows])
    return weights, intercepts


def _fit(matrix: Any, target: BoolArray) -> tuple[FloatArray, float]:
    """Return the weights and the intercept of one regression."""
    # Slow to import.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    if target.all() or not target.any():
        return np.zeros(matrix.shape[1]), np.log((target.sum() + 0.5) / ((~target).sum() + 0.5))
    model = LogisticRegression(
        C=_INVERSE_PENALTY, solver="liblinear", dual=True, max_iter=_PASSES, random_state=0
    )
    with warnings.catch_warnings():  # More passes would change the scores very little.
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(matrix, target)
    return model.coef_[0], model.intercept_[0]


def _as_matrix(features: IntArray, width: int) -> Any:
    starts = np.arange(0, features.size + 1, features.shape[1], dtype=np.int32)
    entries = np.ones(features.size), features.ravel().astype(np.int32), starts
    return scipy.sparse.csr_array(entries, shape=(len(features), width))


def _with_neighbours(tokens: Tokens, scores: FloatArray) -> FloatArray:
    return np.column_stack([scores, *(tokens.mean_around(scores, reach) for reach in _REACHES)])


def _sharpness(scores: FloatArray, labels: BoolArray) -> FloatArray:
    """The factor on the labels' scores with which their softmax best predicts the labels."""

    def loss(factor: float) -> float:
        return -float(scipy.special.log_softmax(factor * scores, axis=1)[labels].sum())

    return np.array(scipy.optimize.minimize_scalar(loss, bounds=(0, _SHARPEST)).x)


def _predicts(log_odds: FloatArray, inside: BoolArray, tokens: Tokens) -> bool:
    """Whether the log odds tell the marked tokens clearly better than their positions alone do."""
    rows = np.arange(len(tokens))
    before = rows - tokens.texts.searchsorted(tokens.texts)
    after = tokens.texts.searchsorted(tokens.texts, side="right") - rows - 1
    positions = np.minimum(before, _NEAR_AN_END) * (_NEAR_AN_END + 1)
    positions += np.minimum(after, _NEAR_AN_END)
    n_others = np.bincount(positions)[positions] - 1
    n_marked = np.bincount(positions, inside)[positions] - inside
    shares = (n_marked + _PRIOR_TOKENS * inside.mean()) / (n_others + _PRIOR_TOKENS)

    usual = np.log(np.where(inside, shares, 1 - shares))
    own = scipy.special.log_expit(np.where(inside, log_odds, -log_odds))
    gains = np.bincount(tokens.texts, own - usual)
    margin = _STANDARD_ERRORS * gains.std() * np.sqrt(len(gains))
    return bool(gains.sum() - margin >= _LEAST_GAIN * -usual.sum())
