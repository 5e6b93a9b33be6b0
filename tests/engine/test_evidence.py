"""Models' answers correct the people's consensus by as much as they have earned."""

from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.common.simulate import simulate
from ls_misc.engine.data import Consensus, Votes
from ls_misc.engine.evidence import add_evidence, learn_weights
from ls_misc.engine.methods import build_method
from ls_misc.engine.sources import NO_ANSWER, ContentScores, ModelAnswers

PAIRS = simulate(1500, 5, 3, votes_per_task=2, accuracy=0.8)
VOTES, TRUTH = PAIRS.votes, PAIRS.truth
ALONE = build_method().aggregate(VOTES).probabilities


def model(accuracy, seed=1, of=TRUTH):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(len(of)) < accuracy, of, (of + rng.integers(1, 3, len(of))) % 3)


def combined(*predicted, votes=VOTES, alone=ALONE, **options):
    given = votes, alone, [ModelAnswers(np.array(predicted), alone)]
    weights = learn_weights(*given, **options)
    probabilities, (in_votes,) = add_evidence(*given, weights)
    return SimpleNamespace(
        probabilities=probabilities, in_votes=in_votes, weights=weights.by_source[0]
    )


def error(probabilities):
    return PAIRS.error(Consensus(probabilities))


@pytest.mark.parametrize("method", ["auto", "mv", "ds-em", "bwa"])
def test_a_model_as_good_as_a_person_breaks_ties_under_any_method(method):
    alone = build_method(method).aggregate(VOTES).probabilities
    weighed = combined(model(0.8), alone=alone)
    assert error(weighed.probabilities) < 0.65 * error(alone)
    assert 0.5 < weighed.in_votes < 1.3
    np.testing.assert_allclose(weighed.probabilities.sum(axis=1), 1)


def test_confidence_stays_near_the_share_of_right_labels():
    # The method itself allows for hard tasks, which this simulated team does not have.
    found, alone = Consensus(combined(model(0.8)).probabilities), Consensus(ALONE)
    gap, own_gap = (1 - PAIRS.error(one) / 100 - one.confidence.mean() for one in (found, alone))
    assert -0.04 < gap < own_gap + 0.04


def test_six_copies_of_a_model_are_one_piece_of_evidence():
    one, six = combined(model(0.7)), combined(*[model(0.7)] * 6)
    np.testing.assert_allclose(six.probabilities, one.probabilities, atol=0.03)


def test_models_that_agree_only_with_each_other_change_nothing():
    guess = model(1 / 3)
    for predicted in (
        [model(0.95, seed, of=guess) for seed in range(6)],
        [0 * TRUTH],
        [0 * TRUTH + 3],
    ):
        weighed = combined(*predicted)
        assert (weighed.in_votes, weighed.weights.any()) == (0, False)
        np.testing.assert_array_equal(weighed.probabilities, ALONE)


def test_a_model_that_is_always_a_class_off_is_read_as_it_means():
    assert error(combined((model(0.8) + 1) % 3).probabilities) < 0.65 * error(ALONE)


def test_the_best_of_models_only_cast_doubt_on_two_people_who_agree():
    found = Consensus(combined(*(model(0.99, seed) for seed in range(6))).probabilities)
    agreed, theirs = VOTES.counts.max(axis=1) == 2, VOTES.counts.argmax(axis=1)
    assert (found.labels == theirs)[agreed].all()
    assert found.confidence[agreed & (theirs != TRUTH)].max() < 0.8


def test_a_lone_vote_gains_from_a_model_that_agrees_and_loses_to_one_that_does_not():
    votes = VOTES.select((VOTES.tasks < 500) | (np.arange(len(VOTES)) % 2 == 0))
    alone, predicted = build_method().aggregate(votes).probabilities, model(0.8)
    predicted[1400:] = NO_ANSWER
    gain = combined(predicted, votes=votes, alone=alone).probabilities - alone
    tasks, labels = np.arange(500, 1400), votes.labels[1000:1900]
    np.testing.assert_array_equal(gain[tasks, labels] > 0, predicted[tasks] == labels)
    assert not gain[1400:].any()


def test_only_independent_votes_count_in_a_models_favour():
    first = np.arange(len(VOTES)) % 2 == 0
    predicted = model(1 / 3)
    votes = Votes(
        VOTES.annotators, VOTES.tasks, np.where(first, predicted[VOTES.tasks], VOTES.labels)
    )
    alone = build_method().aggregate(votes).probabilities
    assert combined(predicted, votes=votes, alone=alone).in_votes > 0
    assert combined(predicted, votes=votes, alone=alone, independent=~first).in_votes == 0


def test_a_tiny_project_is_left_to_its_people():
    votes = Votes([0, 1] * 4, np.arange(8) // 2, [0, 0, 1, 1, 0, 1, 1, 1])
    alone = build_method().aggregate(votes).probabilities
    assert combined([0, 1, 0, 1], votes=votes, alone=alone).in_votes == 0


def test_later_tasks_do_not_make_a_careful_annotator_look_worse():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=330)
    labels = np.where(rng.random(330) < 0.03, (truth + 1) % 3, truth)
    scores = np.eye(3)[truth] + rng.normal(0, 0.3, (330, 3))

    def first(n_tasks):
        votes = Votes(np.zeros(n_tasks, int), np.arange(n_tasks), labels[:n_tasks])
        return votes, 0.5 * votes.counts + 0.5 / 3, [ContentScores(scores[:n_tasks], votes)]

    weights = learn_weights(*first(300))
    before = add_evidence(*first(300), weights).probabilities
    weights = weights._replace(beliefs=np.r_[weights.beliefs, np.full((30, 3), np.nan)])
    after = add_evidence(*first(330), weights).probabilities
    np.testing.assert_allclose(after[:300], before, atol=0.02)
