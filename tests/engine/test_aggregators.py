"""The contract that every aggregator keeps, alone and with every completer."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from benchmarks.common.methods import at_default_ranks
from ls_misc.engine.data import NO_GOLD, Votes
from ls_misc.engine.methods import AGGREGATORS, COMPLETERS, build_method
from tests.engine.label_matrix import from_label_matrix
from tests.simulate import simulate

MIXED = [f"{completer}+{aggregator}" for completer in COMPLETERS for aggregator in AGGREGATORS]
PURE = ["auto", *AGGREGATORS]
MODELS = [name for name in PURE if name != "mv"]
# Each aggregator, and each completer once: the loop treats all aggregators alike.
CHOOSING = [f"choosing {completer}+ds-mf" for completer in COMPLETERS]
PARTS = [*PURE, *(f"{completer}+ds-mf" for completer in COMPLETERS), CHOOSING[0]]

every_method = pytest.mark.parametrize("name", [*PURE, *MIXED, *CHOOSING])
every_part = pytest.mark.parametrize("name", PARTS)


def build(name):
    """On small projects a choice is mostly no completion, so the loop is also tested without it."""
    return (
        build_method(name.removeprefix("choosing ")) if name in CHOOSING else at_default_ranks(name)
    )


def solve(name, votes):
    return build(name).aggregate(votes)


def assert_valid(consensus, votes):
    assert consensus.probabilities.shape == (votes.n_tasks, votes.n_classes)
    assert np.isfinite(consensus.probabilities).all()
    assert consensus.probabilities.min() >= 0
    np.testing.assert_allclose(consensus.probabilities.sum(axis=1), 1)
    assert type(consensus.converged) is bool
    assert type(consensus.n_iter) is int


@every_method
def test_recovers_the_truth_from_good_annotators(name):
    crowd = simulate(150, 10, 3, votes_per_task=7, accuracy=0.85, ordered=True)
    consensus = solve(name, crowd.votes)
    assert_valid(consensus, crowd.votes)
    assert crowd.error(consensus) < 5


@pytest.mark.parametrize("name", MODELS)
def test_beats_the_vote_when_half_the_annotators_guess(name):
    crowd = simulate(400, 6, 3, votes_per_task=6, accuracy=[0.9] * 3 + [1 / 3] * 3, ordered=True)
    assert crowd.error(solve(name, crowd.votes)) < 0.7 * crowd.error(solve("mv", crowd.votes))


@every_method
@pytest.mark.parametrize(
    "matrix",
    [[[1]], [[2]], [[1, 2, 3]], [[2], [2], [2]], [[1, 1], [1, 1]], [[1, 2, 0], [1, 2, 2]]],
    ids=["one vote", "unused class", "one annotator", "one task", "one class", "no dispute"],
)
def test_a_tiny_undisputed_project_keeps_its_labels(name, matrix):
    votes = from_label_matrix(matrix, ordered=True)
    consensus = solve(name, votes)
    assert_valid(consensus, votes)
    assert consensus.leaders[votes.tasks, votes.labels].all()


@every_method
def test_an_even_split_is_a_tie(name):
    assert solve(name, from_label_matrix([[1], [2]])).tied.all()


@every_part
def test_tasks_annotators_and_classes_may_have_no_votes(name):
    crowd = simulate(80, 5, 3, votes_per_task=4, accuracy=0.9)
    given = crowd.votes
    votes = Votes(
        given.annotators + 1, given.tasks + 1, given.labels, shape=(7, 82, 4), ordered=True
    )
    consensus = solve(name, votes)
    assert_valid(consensus, votes)
    assert np.mean(consensus.labels[1:-1] == crowd.truth) > 0.9
    assert 3 not in consensus.labels
    assert consensus.confidence[[0, -1]].max() < 0.5


@pytest.mark.parametrize("name", [name for name in PARTS if name != "mv"])
def test_gold_wins_on_its_own_task(name):
    crowd = simulate(60, 5, 3, votes_per_task=5, accuracy=0.95)
    gold = np.full(60, NO_GOLD)
    gold[:2] = (crowd.truth[:2] + 1) % 3
    given = crowd.votes
    votes = Votes(given.annotators, given.tasks, given.labels, gold=gold, ordered=True)
    np.testing.assert_allclose(solve(name, votes).probabilities[[0, 1], gold[:2]], 1)


@every_part
def test_the_order_of_the_votes_changes_nothing(name):
    votes = simulate(60, 12, 3, ordered=True).votes
    order = np.random.default_rng(0).permutation(len(votes))
    shuffled = Votes(votes.annotators[order], votes.tasks[order], votes.labels[order], ordered=True)
    method = build(name)
    first, second = method.aggregate(votes), method.aggregate(shuffled)
    np.testing.assert_array_equal(first.probabilities, second.probabilities)


@every_part
@settings(max_examples=5)
@given(seed=st.integers(0, 1000), n_annotators=st.integers(4, 20), n_classes=st.integers(2, 4))
def test_renaming_only_renames_the_result(name, seed, n_annotators, n_classes):
    votes = simulate(60, n_annotators, n_classes, votes_per_task=4, ordered=True, seed=seed).votes
    annotators, tasks, classes = map(np.random.default_rng(seed).permutation, votes.shape)
    if name == "mmce-o":
        classes = np.arange(n_classes)[::-1]
    columns = annotators[votes.annotators], tasks[votes.tasks], classes[votes.labels]
    renamed = solve(name, Votes(*columns, shape=votes.shape, ordered=True)).probabilities
    np.testing.assert_allclose(
        renamed[tasks][:, classes], solve(name, votes).probabilities, atol=1e-4
    )


@every_part
@given(
    arrays(
        int, st.tuples(st.integers(1, 12), st.integers(1, 8)), elements=st.integers(0, 3)
    ).filter(np.any)
)
def test_any_votes_give_finite_probabilities_that_sum_to_one(name, matrix):
    votes = from_label_matrix(matrix, ordered=True)
    assert_valid(solve(name, votes), votes)


@every_part
def test_hundreds_of_votes_on_a_task_do_not_underflow(name):
    crowd = simulate(12, 700, 3, votes_per_task=700, accuracy=0.7, ordered=True)
    consensus = solve(name, crowd.votes)
    assert_valid(consensus, crowd.votes)
    assert crowd.error(consensus) == 0


@pytest.mark.parametrize("name", ["ds-em", "ds-mf", "mmce-c", "mmce-o"])
def test_a_learned_prior_helps_with_a_rare_class(name):
    crowd = simulate(600, 5, 2, accuracy=0.8, class_shares=[0.9, 0.1])
    learned = build_method(name, class_prior="learned").aggregate(crowd.votes)
    assert crowd.error(learned) < 0.7 * crowd.error(solve(name, crowd.votes))
