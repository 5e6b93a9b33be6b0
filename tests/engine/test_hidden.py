import numpy as np
import pytest

from ls_misc.engine.data import NO_GOLD, Consensus, Votes
from ls_misc.engine.hidden import CROWD_VOTES, ENOUGH_HIDDEN, Gain, hidden_votes, log_chances
from tests.engine.label_matrix import from_label_matrix
from tests.simulate import simulate


def test_each_vote_is_hidden_once_and_no_task_loses_two_of_five():
    votes = simulate(300, 9, 3, votes_per_task=5).votes
    folds = np.array(list(hidden_votes(votes)))
    assert (folds.sum(axis=0) == 1).all()
    assert (folds.reshape(5, 300, 5).sum(axis=2) == 1).all()


def test_a_team_that_always_agrees_has_every_member_hidden_in_every_fold():
    votes = simulate(500, 3, 2, accuracy=1.0).votes
    for hide in hidden_votes(votes):
        assert np.bincount(votes.annotators[hide], minlength=3).min() > 70


def test_lone_votes_and_those_on_gold_tasks_stay():
    gold = [NO_GOLD, 0, NO_GOLD]
    votes = Votes([0, 0, 1, 0, 1], [0, 1, 1, 2, 2], [0, 0, 1, 1, 1], gold=gold)
    assert np.sum(list(hidden_votes(votes)), axis=0).tolist() == [0, 0, 0, 1, 1]


def test_a_large_project_needs_one_fold():
    (hide,) = hidden_votes(simulate(ENOUGH_HIDDEN, 9, votes_per_task=5).votes)
    assert hide.sum() == ENOUGH_HIDDEN


@pytest.mark.parametrize("n_annotators", [4, 30])
def test_renaming_hides_the_same_votes(n_annotators):
    votes = simulate(200, n_annotators, 3, votes_per_task=4).votes
    annotators, tasks, classes = map(np.random.default_rng(0).permutation, votes.shape)
    renamed = Votes(annotators[votes.annotators], tasks[votes.tasks], classes[votes.labels])
    for hide, again in zip(hidden_votes(votes), hidden_votes(renamed), strict=True):
        shown, shown_again = votes.select(~hide), renamed.select(~again)
        # Tasks with the very same votes may change places, so compare who still agrees with whom.
        agreements = shown_again.agreements.toarray()[np.ix_(annotators, annotators)]
        np.testing.assert_array_equal(agreements, shown.agreements.toarray())


def test_a_hidden_vote_has_its_annotators_rate_pulled_toward_the_crowds():
    shown = from_label_matrix([[1, 1, 0], [1, 2, 1]])
    hidden = from_label_matrix([[0, 0, 2], [0, 0, 0]])
    chances = log_chances(shown, hidden, Consensus(np.array([[0.9, 0.1]] * 3)))
    crowd = (1 + 1) / (5 + 2)
    np.testing.assert_allclose(chances, [0, 0, np.log(CROWD_VOTES * crowd / (2 + CROWD_VOTES))])


def test_a_tie_scores_as_the_mean_of_its_classes():
    crowd = simulate(2000, 4, 2, votes_per_task=4, accuracy=0.9)
    hide = (crowd.votes.tasks == 0) & (crowd.votes.annotators == 0)
    shown, hidden = crowd.votes.select(~hide), crowd.votes.select(hide)

    def score(first_task):
        probabilities = np.vstack([first_task, np.eye(2)[crowd.truth[1:]]])
        return log_chances(shown, hidden, Consensus(probabilities))[0]

    assert score([0.5, 0.5]) == pytest.approx((score([1, 0]) + score([0, 1])) / 2, abs=0.01)


def test_a_gain_is_clear_when_many_tasks_share_it():
    assert Gain.of(np.full(9, 0.1)).is_clear
    assert Gain.of(np.full(9, -0.1)).is_clear_loss
    assert not Gain.of(np.array([50.0, 0, 0])).is_clear
    assert not Gain.of(np.full(9, 1e-12)).is_clear
