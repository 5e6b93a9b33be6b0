import numpy as np
import pytest
from scipy import optimize, special

from ls_misc.engine.aggregators.minimax_entropy import (
    MinimaxEntropy,
    OrdinalMinimaxEntropy,
    threshold_basis,
)
from ls_misc.errors import InputError
from tests.simulate import simulate


def one_round_from_the_definition(votes, basis):
    n_annotators, n_tasks, n_classes = votes.shape
    shares = votes.counts / votes.per_task[:, None]
    split = n_annotators * len(basis)

    def log_rates(x):
        annotators = (x[:split].reshape(n_annotators, -1) @ basis).reshape(-1, n_classes, n_classes)
        tasks = x[split:].reshape(-1, n_classes, n_classes)
        logs = special.log_softmax(annotators[votes.annotators] + tasks[votes.tasks], axis=2)
        return logs[np.arange(len(votes)), :, votes.labels]

    def loss(x):
        squares = np.sum(x[:split] ** 2) + n_tasks / np.unique(votes.annotators).size * np.sum(
            x[split:] ** 2
        )
        return 0.25 * n_classes**2 * squares / 2 - np.sum(shares[votes.tasks] * log_rates(x))

    best = optimize.minimize(loss, np.zeros(split + n_tasks * n_classes**2), method="L-BFGS-B").x
    scores = np.zeros(shares.shape)
    np.add.at(scores, votes.tasks, log_rates(best))
    return special.softmax(scores, axis=1)


@pytest.mark.parametrize("n_annotators", [4, 13], ids=["dense", "sparse"])
@pytest.mark.parametrize(
    ("kind", "basis"), [(MinimaxEntropy, np.eye(9)), (OrdinalMinimaxEntropy, threshold_basis(3))]
)
def test_one_round_equals_the_definition(kind, basis, n_annotators):
    votes = simulate(12, n_annotators, 3, ordered=True).votes
    expected = one_round_from_the_definition(votes, basis)
    np.testing.assert_allclose(kind(max_iter=1).aggregate(votes).probabilities, expected, atol=1e-3)


def test_a_threshold_cuts_the_matrix_into_four_blocks():
    first_threshold = threshold_basis(3)[:4].reshape(4, 3, 3)
    assert np.tensordot([1, 2, 3, 4], first_threshold, 1).tolist() == [
        [4, 3, 3],
        [2, 1, 1],
        [2, 1, 1],
    ]


def test_the_ordinal_form_needs_an_order():
    with pytest.raises(InputError, match="--class-order"):
        OrdinalMinimaxEntropy().aggregate(simulate(n_classes=3).votes)


def test_with_two_classes_both_forms_are_one():
    votes = simulate(50, n_classes=2).votes
    ordinal, categorical = (
        OrdinalMinimaxEntropy().aggregate(votes),
        MinimaxEntropy().aggregate(votes),
    )
    np.testing.assert_array_equal(ordinal.probabilities, categorical.probabilities)
