"""Predict each task's votes from its content, by ridge regression on the other tasks.

A model that has seen a task repeats its votes, errors included. So each task is predicted by a
model that was fitted without the task's fold.
"""

import numpy as np
import scipy

from ls_misc.engine.content.features import Features
from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.memory import blocks

_PENALTY = 1.5
# More folds leave more to learn from, but take longer. Tasks times targets decide.
_MANY_FOLDS, _FEW_FOLDS, _FEW_TARGETS = 20, 5, 25_000
_TOLERANCE = 0.02
_COLUMNS_AT_ONCE = 32


def out_of_fold_scores(
    features: Features, keys: IntArray, targets: FloatArray, is_known: BoolArray
) -> FloatArray:
    """Return how far above its mean each target is predicted to be, on each row.

    Parameters
    ----------
    keys : array, shape (n_rows,)
        A hash of each row's content, which sets its fold whatever the order of the rows.
    targets : array, shape (n_rows, n_targets)
        Read only where ``is_known``. The other rows are predicted too.
    """
    n_folds = _MANY_FOLDS if is_known.sum() * targets.shape[1] <= _FEW_TARGETS else _FEW_FOLDS
    row_folds = keys % n_folds
    scores = np.zeros(targets.shape, np.float32)
    # A column is one regression: of one target, without one fold.
    folds, columns = np.divmod(np.arange(n_folds * targets.shape[1]), targets.shape[1])
    for block in blocks(len(folds), 1, size=_COLUMNS_AT_ONCE):
        held_out = row_folds[:, None] == folds[block]
        predicted = _ridge(features, targets[:, columns[block]], is_known[:, None] & ~held_out)
        rows, regressions = np.nonzero(held_out)
        scores[rows, columns[block][regressions]] = predicted[rows, regressions]
    return scores


def _ridge(features: Features, targets: FloatArray, is_training: BoolArray) -> FloatArray:
    """Fit each column on its own training rows, and predict every row, less the intercept.

    The dual problems of all the columns are solved as one, so that they share each pass over the
    features. scikit-learn's ``Ridge`` would make its own passes for each.
    """
    mask = is_training.astype(np.float32)
    sizes = mask.sum(axis=0).clip(1)

    def centred(columns: FloatArray) -> FloatArray:
        result: FloatArray = mask * (columns - (mask * columns).sum(axis=0) / sizes)
        return result

    def multiply(flat: FloatArray) -> FloatArray:
        duals = flat.reshape(mask.shape)
        return (centred(features.kernel_times(duals)) + _PENALTY * duals).ravel()

    system = scipy.sparse.linalg.LinearOperator((mask.size,) * 2, multiply, dtype=np.float32)
    wanted = centred(targets.astype(np.float32)).ravel()
    duals, _ = scipy.sparse.linalg.cg(system, wanted, rtol=_TOLERANCE)
    predicted = features.kernel_times(duals.reshape(mask.shape))
    predicted -= (mask * predicted).sum(axis=0) / sizes
    return predicted
