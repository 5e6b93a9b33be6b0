"""Estimates and flags, on simulated annotators whose faults are known."""

import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint

from benchmarks.common.datasets import load
from ls_misc.engine.aggregators.majority_vote import MajorityVote
from ls_misc.engine.data import NO_GOLD, Votes
from ls_misc.engine.quality import flags
from ls_misc.engine.quality.accuracy import VoteScores, accuracy, drift
from ls_misc.engine.quality.intervals import mean_by, share
from ls_misc.engine.quality.leave_one_out import judge
from ls_misc.engine.quality.numeric import gaps, median_by
from ls_misc.settings import Method
from tests.simulate import simulate


def judgements_of(votes):
    return judge(votes, Method("ds-shrunk").build().aggregate(votes).probabilities)


def relabelled(votes, labels, gold=None):
    return Votes(votes.annotators, votes.tasks, labels, shape=votes.shape, gold=gold)


def true_accuracy(crowd):
    votes = crowd.votes
    scored = crowd.truth[votes.tasks] != NO_GOLD
    right = votes.labels == crowd.truth[votes.tasks]
    return mean_by(votes.annotators[scored], right[scored], votes.n_annotators)


def agreement_with_majority(votes):
    leaders = MajorityVote().aggregate(votes).leaders
    credit = (leaders / leaders.sum(axis=1, keepdims=True))[votes.tasks, votes.labels]
    return mean_by(votes.annotators, credit, votes.n_annotators)


def test_wilson_interval_matches_statsmodels():
    hits, n = np.array([0, 3, 40]), np.array([5, 10, 40])
    found = share(hits, n)
    np.testing.assert_allclose(found[1:3], proportion_confint(hits, n, method="wilson"), atol=1e-6)


@pytest.mark.parametrize("row", [0, 17, 50])
def test_a_vote_has_no_say_in_its_own_verdict(row):
    votes = simulate(25, 4, 3, seed=3).votes
    seen = []
    for answer in range(3):
        changed = relabelled(votes, np.where(np.arange(len(votes)) == row, answer, votes.labels))
        judgements = judge(changed, MajorityVote().aggregate(changed).probabilities)
        seen.append((judgements.verdicts[row], judgements.certainty[row]))
    np.testing.assert_allclose(seen, [seen[0]] * 3)


def test_a_guesser_gets_no_credit_for_breaking_ties():
    crowd = simulate(3000, 3, 2, accuracy=[0.75, 0.75, 0.5])
    votes = crowd.votes
    assert agreement_with_majority(votes).value[2] > 0.66
    assert accuracy(VoteScores.of(judgements_of(votes))).value[2] == pytest.approx(0.5, abs=0.03)


def test_lone_votes_change_nothing():
    votes = simulate(100, 4, 3).votes
    extra = np.arange(100, 400)
    columns = zip(
        (votes.annotators, votes.tasks, votes.labels), (0 * extra, extra, extra % 3), strict=True
    )
    padded = Votes(*map(np.concatenate, columns))
    before, after = (
        accuracy(VoteScores.of(judge(v, MajorityVote().aggregate(v).probabilities)))
        for v in (votes, padded)
    )
    np.testing.assert_allclose(after, before)


def test_intervals_hold_the_accuracy_of_independent_annotators():
    held, extra_error = [], []
    for seed in range(20):
        crowd = simulate(300, 6, 3, votes_per_task=4, seed=seed)
        found, truth = (
            accuracy(VoteScores.of(judgements_of(crowd.votes))),
            true_accuracy(crowd).value,
        )
        held += list((found.low <= truth) & (truth <= found.high))
        extra_error += list(
            abs(found.value - truth) - abs(agreement_with_majority(crowd.votes).value - truth)
        )
    assert np.mean(held) >= 0.95
    assert np.mean(extra_error) < 0


def test_ground_truth_outranks_the_other_votes():
    crowd = simulate(100, 3, 2, accuracy=[1, 0, 0])
    votes = relabelled(crowd.votes, crowd.votes.labels, gold=crowd.truth)
    np.testing.assert_allclose(accuracy(VoteScores.of(judgements_of(votes))).value, [1, 0, 0])


def test_ground_truth_on_disputed_tasks_alone_does_not_drag_a_team_down():
    crowd = simulate(1000, 3, 3, accuracy=[0.86, 0.9, 0.95])
    reviewed = (crowd.votes.counts.max(axis=1) < 3) & (np.arange(1000) < 400)
    votes = relabelled(crowd.votes, crowd.votes.labels, np.where(reviewed, crowd.truth, NO_GOLD))
    found = accuracy(VoteScores.of(judgements_of(votes)))
    np.testing.assert_allclose(found.value, true_accuracy(crowd).value, atol=0.02)


def test_ground_truth_on_a_sample_shows_mistakes_that_everybody_shares():
    crowd = simulate(1000, 3, 2, accuracy=0.95)
    truth = np.where(np.arange(1000) % 4 == 0, 1 - crowd.truth, crowd.truth)
    votes = relabelled(crowd.votes, crowd.votes.labels, np.where(np.arange(1000) < 200, truth, -1))
    np.testing.assert_allclose(
        accuracy(VoteScores.of(judgements_of(votes))).value, 0.725, atol=0.05
    )


@pytest.mark.parametrize("hedge", [0, 0.25])
def test_careful_teams_are_within_three_points_however_the_method_hedges(hedge):
    errors = []
    for size, overlap, n_classes in [(3, 2, 2), (3, 3, 4), (4, 2, 3), (5, 3, 10)]:
        skill = np.linspace(0.86, 0.95, size)
        crowd = simulate(600, size, n_classes, votes_per_task=overlap, accuracy=skill)
        sure = Method("ds-shrunk").build().aggregate(crowd.votes).probabilities
        found = accuracy(VoteScores.of(judge(crowd.votes, sure * (1 - hedge) + hedge / n_classes)))
        errors += list(abs(found.value - true_accuracy(crowd).value))
    assert np.mean(errors) < 0.03


def test_of_two_annotators_neither_is_blamed():
    judgements = judgements_of(simulate(500, 2, 3, votes_per_task=2, accuracy=[1, 0.33]).votes)
    assert (accuracy(VoteScores.of(judgements)).high == 1).all()
    assert not flags.random([judgements]).any()


def test_an_annotators_block_changes_nothing():
    """So many votes and classes take several blocks, and renumbering moves people between them."""
    votes = simulate(12_000, 30, 50, votes_per_task=4).votes
    renamed = Votes(29 - votes.annotators, votes.tasks, votes.labels)
    consensus = MajorityVote().aggregate(votes).probabilities
    first, second = (
        accuracy(VoteScores.of(judge(each, consensus))).value for each in (votes, renamed)
    )
    np.testing.assert_allclose(first, second[::-1])


@pytest.mark.parametrize("name", ["bluebirds", "polarity", "dog-team", "trec-team"])
def test_estimates_beat_agreement_with_the_majority_on_real_votes(datasets, name):
    crowd = load(datasets / name)
    votes, truth = crowd.votes, true_accuracy(crowd)
    theirs = agreement_with_majority(votes)
    ours = accuracy(VoteScores.of(judgements_of(votes)))
    our_error, their_error = (
        abs(e.value - truth.value)[truth.n >= 30].mean() for e in (ours, theirs)
    )
    assert our_error < their_error


def test_each_fault_gets_its_own_flag():
    votes = simulate(600, 8, 4, votes_per_task=5, accuracy=[0.85] * 7 + [0.25]).votes
    labels = np.where(votes.annotators == 5, 2, votes.labels)
    labels = np.where(votes.annotators == 6, np.array([0, 3, 2, 1])[labels], labels)
    judgements = [judgements_of(relabelled(votes, labels))]
    assert np.flatnonzero(flags.constant(judgements)).tolist() == [5]
    assert [swap[:4] for swap in flags.swaps(judgements)] == [(6, 0, 1, 3), (6, 0, 3, 1)]
    assert np.flatnonzero(flags.random(judgements)).tolist() == [5, 7]


@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.97, 0.03], [0.2] * 5])
@pytest.mark.parametrize("n_annotators", [4, 300])
def test_honest_annotators_are_not_flagged(shares, n_annotators):
    crowd = simulate(2000, n_annotators, len(shares), accuracy=0.92, class_shares=shares)
    judgements = judgements_of(crowd.votes)
    assert not flags.constant([judgements]).any()
    assert not flags.random([judgements]).any()
    assert not flags.swaps([judgements])
    assert not drift(VoteScores.of(judgements), crowd.votes.tasks.astype(float)).drifting.any()


def test_drift_follows_time_and_needs_it():
    votes = simulate(600, 5, 3, votes_per_task=4, accuracy=0.9).votes
    tired = (votes.annotators == 1) & (votes.tasks < 300)
    scores = VoteScores.of(
        judgements_of(relabelled(votes, np.where(tired, votes.tasks % 3, votes.labels)))
    )
    found = drift(scores, -votes.tasks.astype(float))
    assert found.drifting.tolist() == [False, True, False, False, False]
    assert found.change[1] == pytest.approx(1 / 3 - 0.9, abs=0.1)
    for time in (np.nan, 1e9):
        assert np.isnan(drift(scores, np.full(len(votes), time)).change).all()


def test_gaps_compare_with_the_other_votes_or_with_ground_truth():
    votes = Votes([0, 1, 2, 0, 1], [0, 0, 0, 1, 2], [0, 1, 2, 0, 0], gold=[NO_GOLD, 2, NO_GOLD])
    found = gaps(votes, np.array([10.0, 12.0, 20.0]))
    assert found.offset.tolist() == [(-6 - 10) / 2, -3, 9]
    assert found.n.tolist() == [2, 1, 1]


def test_medians_skip_what_is_unknown():
    found = median_by(np.array([0, 0, 0, 2, 2, 1]), np.array([9, 1, 2, 4, 3, np.nan]), 4)
    np.testing.assert_array_equal(found, [2, np.nan, 3.5, np.nan])
