import numpy as np
import pytest

from ls_misc.engine.data import Consensus
from ls_misc.engine.tensor import VoteTensor, consensus_slice, to_tensor
from tests.engine.label_matrix import from_label_matrix, to_label_matrix
from tests.simulate import simulate

MATRIX = [[1, 0, 4], [1, 3, 0]]


def test_the_papers_label_matrix_becomes_its_tensor():
    votes = from_label_matrix(MATRIX)
    assert to_tensor(votes).tolist() == [
        [[1, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 1]],
        [[1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0]],
    ]
    assert to_label_matrix(votes).tolist() == MATRIX


def test_the_papers_consensus_becomes_the_last_slice():
    votes = from_label_matrix(MATRIX)
    consensus = Consensus(np.full((3, 4), 0.1) + 0.6 * np.eye(4)[[0, 2, 1]])
    tensor = VoteTensor(votes, consensus_slice(votes, consensus)).to_dense()
    assert tensor.shape == (3, 3, 4)
    assert tensor[-1].tolist() == [[1, 0, 0, 0], [0, 0, 1, 0], [0, 1, 0, 0]]


def test_a_tie_shares_the_slice_and_an_unvoted_task_has_none():
    votes = from_label_matrix([[1, 0], [2, 0]])
    assert consensus_slice(votes, Consensus(np.full((2, 2), 0.5))).tolist() == [[0.5, 0.5], [0, 0]]


def test_sparse_products_equal_the_dense_ones():
    rng = np.random.default_rng(0)
    tensor = VoteTensor(simulate(20, 5, 3).votes, rng.normal(size=(20, 3)))
    dense, weights, slices = tensor.to_dense(), rng.random((6, 2)), rng.random((20, 3, 2))
    mixed = np.einsum("atk,ar->tkr", dense, weights)
    np.testing.assert_allclose(tensor.mix(weights), mixed)
    np.testing.assert_allclose(tensor.mix(weights, slice(4, 9)), mixed[4:9])
    np.testing.assert_allclose(tensor.match(slices), np.einsum("atk,tkr->ar", dense, slices))
    np.testing.assert_allclose(tensor.unfolded.toarray(), np.hstack(list(dense)))
    np.testing.assert_array_equal(tensor.block(np.array([5, 1]), slice(4, 9)), dense[[5, 1], 4:9])
    assert tensor.squared_norm == pytest.approx(np.sum(dense**2))
