"""What auto promises on any votes, however few or odd."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ls_misc.engine.aggregators.majority_vote import MajorityVote
from ls_misc.engine.auto import Auto
from ls_misc.engine.auto.sample import training_sample
from ls_misc.engine.data import NO_GOLD, Votes
from tests.engine.auto.crowds import weights
from tests.engine.label_matrix import from_label_matrix
from tests.engine.test_aggregators import assert_valid
from tests.simulate import simulate


def label_matrices(most_annotators, most_tasks):
    shapes = st.tuples(st.integers(1, most_annotators), st.integers(1, most_tasks))
    return arrays(int, shapes, elements=st.integers(0, 3), fill=st.nothing()).filter(np.any)


@settings(max_examples=100)
@given(label_matrices(12, 8), st.data())
def test_any_votes_and_gold_give_probabilities_and_plain_json(matrix, data):
    given = from_label_matrix(matrix)
    classes = st.integers(NO_GOLD, given.n_classes - 1)
    gold = data.draw(st.none() | arrays(int, given.n_tasks, elements=classes))
    votes = Votes(given.annotators, given.tasks, given.labels, shape=given.shape, gold=gold)
    consensus = Auto().aggregate(votes)
    assert_valid(consensus, votes)
    json.dumps([consensus.explanation.details, consensus.warm_start.notes], allow_nan=False)
    assert sum(weights(consensus).values()) == pytest.approx(1, abs=1e-3)


@settings(max_examples=150)
@given(label_matrices(6, 10) | label_matrices(2, 200) | label_matrices(3, 30))
def test_thin_evidence_never_overturns_a_unanimous_task(matrix):
    votes = from_label_matrix(matrix)
    unanimous = (votes.counts > 0).sum(axis=1) == 1
    labels = Auto().aggregate(votes).labels
    np.testing.assert_array_equal(labels[unanimous], votes.counts.argmax(axis=1)[unanimous])


def test_two_annotators_who_agree_on_a_rare_class_are_believed():
    votes = simulate(2000, 2, 2, votes_per_task=2, accuracy=0.75, class_shares=[0.97, 0.03]).votes
    assert (Auto().aggregate(votes).labels[votes.counts[:, 1] == 2] == 1).all()


@pytest.mark.parametrize(("n_tasks", "n_annotators"), [(10, 6), (500, 2), (500, 1)])
def test_a_tiny_project_falls_back_toward_the_vote_and_says_so(n_tasks, n_annotators):
    votes = simulate(n_tasks, n_annotators, votes_per_task=n_annotators).votes
    consensus = Auto().aggregate(votes)
    assert weights(consensus)["vote"] > 0.5
    assert "close to the majority" in consensus.explanation.summary


@pytest.mark.parametrize("repeats", [1, 7, 500])
@pytest.mark.parametrize(
    "matrix",
    [
        [[1], [2]],
        [[1, 2], [2, 1]],
        [[1, 2, 1, 2], [1, 2, 2, 1]],
        [[1, 2, 1], [1, 2, 2]],
        [[1], [2], [3]],
        [[1, 2, 1], [1, 2, 1], [1, 2, 2], [1, 2, 2]],
    ],
    ids=str,
)
def test_a_symmetric_disagreement_is_a_tie(matrix, repeats):
    votes = from_label_matrix(np.tile(matrix, repeats))
    np.testing.assert_array_equal(
        Auto().aggregate(votes).tied, MajorityVote().aggregate(votes).tied
    )


def test_one_class_is_certain():
    consensus = Auto().aggregate(from_label_matrix(np.ones((4, 30), dtype=int)))
    np.testing.assert_allclose(consensus.probabilities, 1)


def test_a_lone_vote_is_less_sure_than_agreement():
    alone, together = (
        Auto().aggregate(from_label_matrix(np.tile([1, 2], (n, 20)))).confidence for n in (1, 3)
    )
    assert alone.max() < 0.8 < 0.95 < together.min()


def test_a_task_without_votes_is_undecided():
    given = simulate(80, 5, 3, votes_per_task=4).votes
    votes = Votes(given.annotators + 1, given.tasks + 1, given.labels, shape=(7, 82, 4))
    np.testing.assert_allclose(Auto().aggregate(votes).probabilities[[0, -1]], 0.25)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from([3, 6, 20, 90]), st.integers(2, 5))
def test_renaming_only_renames_the_result(seed, n_annotators, n_classes):
    votes = simulate(150, n_annotators, n_classes, seed=seed).votes
    annotators, tasks, classes = map(np.random.default_rng(seed).permutation, votes.shape)
    columns = annotators[votes.annotators], tasks[votes.tasks], classes[votes.labels]
    renamed = Auto().aggregate(Votes(*columns, shape=votes.shape)).probabilities
    expected = Auto().aggregate(votes).probabilities
    np.testing.assert_allclose(renamed[tasks][:, classes], expected, atol=1e-6)


def test_hundreds_of_votes_on_a_task_do_not_underflow():
    crowd = simulate(12, 700, 3, votes_per_task=700, accuracy=0.7)
    consensus = Auto().aggregate(crowd.votes)
    assert_valid(consensus, crowd.votes)
    assert crowd.error(consensus) == 0


def test_many_classes_and_annotators_need_no_table_for_each():
    crowd = simulate(4000, 30_000, 120, votes_per_task=5, accuracy=0.7)
    consensus = Auto().aggregate(crowd.votes)
    assert set(weights(consensus)) == {"vote", "weighted-vote"}
    assert crowd.error(consensus) < crowd.error(MajorityVote().aggregate(crowd.votes)) + 0.5


def test_a_large_project_is_learned_from_a_sample_and_resumed_alike():
    crowd = simulate(40_000, 4, 2, votes_per_task=3, accuracy=[0.95, 0.9, 0.7, 0.5])
    assert len(training_sample(crowd.votes)) < len(crowd.votes)
    cold = Auto().aggregate(crowd.votes)
    assert crowd.error(cold) < crowd.error(MajorityVote().aggregate(crowd.votes)) - 3
    warm = Auto().resume(crowd.votes, cold.warm_start)
    np.testing.assert_array_equal(warm.probabilities, cold.probabilities)


def test_one_more_vote_changes_few_other_labels():
    votes = simulate(1000, 8, 3).votes
    whole = Auto().aggregate(votes).labels
    for vote in range(0, len(votes), 500):
        changed = Auto().aggregate(votes.select(np.arange(len(votes)) != vote)).labels != whole
        assert np.delete(changed, votes.tasks[vote]).mean() < 0.005


@pytest.mark.parametrize("integer", [np.int64, np.uint8])
def test_a_shape_of_numpy_integers_gives_the_same_fit(integer):
    plain = from_label_matrix(np.tile([[1, 2, 1], [1, 2, 2], [1, 1, 1]], 50))
    shape = tuple(map(integer, plain.shape))
    votes = Votes(plain.annotators, plain.tasks, plain.labels, shape=shape)
    found, expected = Auto().aggregate(votes), Auto().aggregate(plain)
    assert np.array_equal(found.probabilities, expected.probabilities)
