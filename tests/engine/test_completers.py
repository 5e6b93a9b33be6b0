"""The contract that every completer keeps, and each one against an independent reference."""

import numpy as np
import pytest
import tensorly
from tensorly import decomposition

from ls_misc.engine import spectral
from ls_misc.engine.aggregators.majority_vote import MajorityVote
from ls_misc.engine.completers.dense_lrtc import DenseLRTC
from ls_misc.engine.completers.lrtc import LRTC
from ls_misc.engine.completers.tenals import TenALS
from ls_misc.engine.completers.tucker import Tucker, hooi
from ls_misc.engine.data import Votes
from ls_misc.engine.memory import BLOCK_FLOATS
from ls_misc.engine.tensor import VoteTensor, consensus_slice, to_tensor
from ls_misc.errors import InputError
from tests.engine.label_matrix import from_label_matrix, to_label_matrix
from tests.simulate import simulate

COMPLETERS = {
    "tucker": Tucker(),
    "tucker by sweeps": Tucker((3, 5, 3)),
    "tucker on fewer classes": Tucker((3, 4, 2)),
    "lrtc": LRTC(),
    "dense lrtc": DenseLRTC(),
    "tenals": TenALS(),
}
every_completer = pytest.mark.parametrize("completer", COMPLETERS.values(), ids=COMPLETERS)


def with_vote(votes):
    return VoteTensor(votes, consensus_slice(votes, MajorityVote().aggregate(votes)))


def completed(completer, tensor):
    return completer.complete(tensor).block(np.arange(tensor.shape[0]), slice(None))


@pytest.fixture(scope="module")
def tensor():
    return with_vote(simulate(70, 12, 3, votes_per_task=5).votes)


@every_completer
def test_blocks_are_parts_of_one_tensor(completer, tensor):
    fit = completer.complete(tensor)
    whole = fit.block(np.arange(13), slice(None))
    assert whole.shape == tensor.shape
    assert fit.converged is True
    for annotators in ([12], [7, 2]):
        part = fit.block(np.array(annotators), slice(5, 20))
        np.testing.assert_allclose(part, whole[annotators, 5:20], atol=1e-12)


@pytest.mark.parametrize("completer", [Tucker((3, 9, 3)), LRTC(), TenALS(max_iter=3)], ids=repr)
def test_copies_of_a_task_are_completed_alike_in_every_block(completer, tensor):
    n_copies = BLOCK_FLOATS // (70 * 9) + 1
    matrix = np.tile(to_label_matrix(tensor.votes), n_copies)
    fit = completer.complete(with_vote(from_label_matrix(matrix)))
    first, last = (fit.block(np.arange(13), tasks) for tasks in (slice(70), slice(-70, None)))
    np.testing.assert_allclose(last, first, atol=1e-8)


@every_completer
def test_renaming_only_renames_the_completion(completer, tensor):
    votes = tensor.votes
    annotators, tasks, classes = map(np.random.default_rng(0).permutation, votes.shape)
    renamed = Votes(annotators[votes.annotators], tasks[votes.tasks], classes[votes.labels])
    restored = completed(completer, with_vote(renamed))[np.ix_([*annotators, 12], tasks, classes)]
    np.testing.assert_allclose(restored, completed(completer, tensor), atol=1e-6)


@every_completer
def test_the_input_is_left_as_it_was(completer, tensor):
    before = tensor.to_dense()
    completer.complete(tensor, completer.complete(tensor))
    np.testing.assert_array_equal(tensor.to_dense(), before)


def planted(hidden_share):
    """Two schools of 20 annotators, each with its own labels: annotator rank 2, CP rank 6."""
    rng = np.random.default_rng(0)
    matrix = np.repeat(rng.integers(1, 4, (2, 200)), 20, axis=0)
    hidden = rng.random(matrix.shape) < hidden_share
    whole = to_tensor(from_label_matrix(matrix))
    return VoteTensor(from_label_matrix(np.where(hidden, 0, matrix)), whole[0]), whole, hidden


@pytest.mark.parametrize(
    "completer",
    [Tucker((2, 6, 3)), Tucker((2, 5, 3)), LRTC(), DenseLRTC(weights=(1, 1, 0)), TenALS((6,))],
    ids=repr,
)
def test_recovers_the_hidden_labels_of_a_planted_tensor(completer):
    tensor, whole, hidden = planted(0.4)
    labels = completed(completer, tensor)[:-1].argmax(axis=2)
    np.testing.assert_array_equal(labels[hidden], whole.argmax(axis=2)[hidden])


@pytest.mark.parametrize(
    ("completer", "hidden_share"),
    [
        (Tucker((2, 5, 3)), 0.0),
        (LRTC((2,), shrinkage=0.001, tol=1e-9), 0.4),
        (TenALS((6,), ridge=0.001, tol=1e-9), 0.4),
    ],
    ids=repr,
)
def test_recovers_the_entries_of_a_planted_tensor(completer, hidden_share):
    tensor, whole, _ = planted(hidden_share)
    np.testing.assert_allclose(completed(completer, tensor)[:-1], whole, atol=0.01)


@pytest.mark.parametrize("ranks", [(3, 9, 3), (3, 5, 3), (2, 3, 3), (3, 4, 2)])
def test_tucker_equals_tensorlys_dense_result(tensor, ranks):
    dense = decomposition.tucker(tensor.to_dense(), ranks, n_iter_max=300, tol=0)
    ours = completed(Tucker(ranks, max_iter=300, tol=0), tensor)
    np.testing.assert_allclose(ours, tensorly.tucker_to_tensor(dense), atol=1e-4)


def test_tucker_fits_better_with_every_sweep(tensor):
    start = np.linalg.qr(np.random.default_rng(0).normal(size=(13, 3)))[0]
    fits = (hooi(tensor, (3, 5, 2), start, max_iter=sweeps, tol=0) for sweeps in range(1, 7))
    errors = [
        np.linalg.norm(fit.block(np.arange(13), slice(None)) - tensor.to_dense()) for fit in fits
    ]
    assert (np.diff(errors) < 0).all()


@pytest.mark.parametrize("votes_per_task", [3, 30], ids=["few pairs", "many pairs"])
def test_lanczos_finds_the_exact_annotator_factor(votes_per_task):
    tensor = with_vote(simulate(100, 700, 2, votes_per_task=votes_per_task).votes)
    exact = np.linalg.svd(tensor.to_dense().reshape(701, -1), full_matrices=False)[0][:, :4]
    found = spectral.leading_annotators(tensor, 4)
    np.testing.assert_allclose(found @ found.T, exact @ exact.T, atol=1e-6)


@pytest.mark.parametrize("n_annotators", [20, 700])
def test_directions_that_tie_at_the_cut_are_left_out(n_annotators):
    lone_votes = Votes(*(np.arange(n_annotators),) * 2, np.arange(n_annotators) % 2)
    assert spectral.leading_annotators(with_vote(lone_votes), 8).shape == (n_annotators + 1, 1)


def test_low_rank_lrtc_equals_singular_value_thresholding(tensor):
    exact = {"max_iter": 3000, "tol": 1e-14}
    dense = completed(DenseLRTC(weights=(1, 0, 0), **exact), tensor)
    np.testing.assert_allclose(completed(LRTC((13,), **exact), tensor), dense, atol=1e-3)


@pytest.mark.parametrize("completer", [LRTC(), DenseLRTC()], ids=repr)
def test_lrtc_keeps_the_observed_entries(completer, tensor):
    dense = tensor.to_dense()
    observed = dense.any(axis=2)
    np.testing.assert_array_equal(completed(completer, tensor)[observed], dense[observed])


def test_tenals_ends_at_a_minimum_of_the_masked_loss(tensor):
    factors = TenALS(max_iter=500, tol=1e-12).complete(tensor).factors
    dense = tensor.to_dense()
    residual = (tensorly.cp_to_tensor((None, factors)) - dense) * dense.any(axis=2, keepdims=True)
    for mode, factor in enumerate(factors):
        gradient = tensorly.tenalg.unfolding_dot_khatri_rao(residual, (None, factors), mode)
        np.testing.assert_allclose(gradient, -TenALS.ridge * factor, atol=1e-3)


@pytest.mark.parametrize(
    ("completer", "fix"),
    [
        (Tucker((14, 5, 3)), "at most 13,70,3"),
        (Tucker((3, 71, 3)), "at most 13,70,3"),
        (Tucker((3, 5, 4)), "at most 13,70,3"),
        (Tucker(initial_rank=14), "--initial-rank 14 .* at most 13"),
        (LRTC((14,)), "at most 13"),
        (TenALS((40,)), "at most 39"),
    ],
)
def test_an_impossible_rank_names_the_highest_that_fits(completer, fix, tensor):
    with pytest.raises(InputError, match=fix):
        completer.complete(tensor)
