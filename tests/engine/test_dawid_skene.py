import numpy as np
import pytest
from scipy import special

from ls_misc.engine.aggregators.dawid_skene import DawidSkene, MeanFieldDawidSkene
from ls_misc.engine.confusion import confusion_counts, log_confusion, log_likelihood
from ls_misc.engine.data import WarmStart
from ls_misc.engine.posterior import iterate, softmax
from tests.engine.label_matrix import from_label_matrix
from tests.simulate import simulate

# The vote gives (1, 0), (1/2, 1/2), (0, 1), (1, 0). For the true classes 1 and 2, the first
# annotator then voted 1 in 5/2 of 5/2 and 1/2 of 3/2 cases. The second voted 2 in 1/2 of 5/2 and
# 3/2 of 3/2.
WORKED = from_label_matrix([[1, 1, 2, 1], [1, 2, 2, 1]])


def test_one_round_worked_by_hand():
    # The disputed task: 1 * 1/5 against 1/3 * 1.
    consensus = DawidSkene(max_iter=1).aggregate(WORKED)
    expected = [[1, 0], [3 / 8, 5 / 8], [0, 1], [1, 0]]
    np.testing.assert_allclose(consensus.probabilities, expected, atol=1e-8)
    assert (consensus.n_iter, consensus.converged) == (1, False)


def test_one_round_with_a_learned_prior_worked_by_hand():
    # Class sizes 5/2 and 3/2, plus one each: 7/2 * 1/5 against 5/2 * 1/3.
    consensus = DawidSkene(max_iter=1, class_prior="learned").aggregate(WORKED)
    np.testing.assert_allclose(consensus.probabilities[1], [21 / 46, 25 / 46])


def test_one_mean_field_round_worked_by_hand():
    # The same counts, plus 2 for a right vote and 1 for a wrong one.
    psi = special.digamma
    logs = [psi(4.5) + psi(1.5) - 2 * psi(5.5), psi(1.5) + psi(3.5) - 2 * psi(4.5)]
    consensus = MeanFieldDawidSkene(max_iter=1).aggregate(WORKED)
    np.testing.assert_allclose(consensus.probabilities[1], special.softmax(logs))


def test_the_likelihood_rises_in_every_round():
    votes = simulate().votes

    def likelihood_after(rounds):
        probabilities = DawidSkene(max_iter=rounds, tol=0).aggregate(votes).probabilities
        log_rates = log_confusion(confusion_counts(votes, probabilities) + 1e-10)
        return special.logsumexp(log_likelihood(votes, log_rates), axis=1).sum()

    assert (np.diff([likelihood_after(rounds) for rounds in range(10)]) > 0).all()


@pytest.mark.parametrize("method", [DawidSkene(), MeanFieldDawidSkene()])
def test_a_warm_start_reaches_the_same_labels_sooner(method):
    votes = simulate(500, votes_per_task=4).votes
    earlier = method.aggregate(votes.select(votes.tasks < 497))
    unseen = np.where(np.arange(500) < 497, np.arange(500), -1)
    warm = method.resume(votes, earlier.warm_start.reindex(unseen, np.arange(6)))
    cold = method.aggregate(votes)
    assert warm.converged
    assert warm.n_iter < cold.n_iter
    assert np.mean(warm.labels == cold.labels) > 0.99


def test_an_unusable_warm_start_means_a_cold_fit():
    warm = DawidSkene().resume(WORKED, WarmStart(by_task={"probabilities": np.ones((4, 7))}))
    np.testing.assert_array_equal(warm.probabilities, DawidSkene().aggregate(WORKED).probabilities)


@pytest.mark.parametrize(("n_tasks", "converged"), [(100, False), (100_000, True)])
def test_one_drifting_task_holds_up_only_a_small_project(n_tasks, converged):
    def drift(probabilities):
        moved = probabilities.copy()
        moved[-1] += [0.01, -0.01]
        return moved

    start = np.full((n_tasks, 2), 0.5)
    assert iterate(drift, start, max_iter=3, tol=1e-3).converged is converged


@pytest.mark.parametrize("spread", [1, 1000])
@pytest.mark.parametrize("n_classes", [3, 50])
def test_softmax_equals_scipys_at_any_scale(spread, n_classes):
    rng = np.random.default_rng(0)
    scores, log_prior = spread * rng.normal(size=(12_000, n_classes)), rng.normal(size=n_classes)
    expected = special.softmax(scores + log_prior, axis=1)
    np.testing.assert_allclose(softmax(scores, log_prior), expected, atol=1e-12)
