"""The agreement figures, against three independent libraries."""

import math
from itertools import combinations

import krippendorff
import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats import inter_rater

from ls_misc.engine.data import Votes
from ls_misc.engine.quality.alpha import krippendorff_alpha
from ls_misc.engine.quality.kappa import cohen_kappas, team_agreement
from tests.simulate import simulate


def ragged(seed, n_classes=5):
    """Tasks with no vote, one vote and up to five, and a class that nobody uses."""
    votes = simulate(80, 7, n_classes, votes_per_task=5, ordered=True, seed=seed).votes
    keep = np.random.default_rng(seed).random(len(votes)) < 0.55
    return votes.select(keep & (votes.labels != 1))


def matrix(votes):
    table = np.full((votes.n_annotators, votes.n_tasks), np.nan)
    table[votes.annotators, votes.tasks] = votes.labels
    return table


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("scale", ["nominal", "ordinal", "interval"])
def test_alpha_matches_the_krippendorff_library(scale, seed):
    votes = ragged(seed)
    expected = krippendorff.alpha(matrix(votes), level_of_measurement=scale)
    alpha = krippendorff_alpha([votes], scale)
    assert alpha.value == pytest.approx(expected)
    assert -1 <= alpha.low < alpha.value < alpha.high <= 1


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_interval_alpha_uses_the_values_in_any_unit(unit):
    votes, values = ragged(0), np.array([-3.5, 0, 0.25, 10, 400])
    table = matrix(votes)
    table[votes.annotators, votes.tasks] = values[votes.labels]
    expected = krippendorff.alpha(table, level_of_measurement="interval")
    assert krippendorff_alpha([votes], "interval", values * unit).value == pytest.approx(expected)


def test_a_huge_lone_number_does_not_drown_the_others():
    votes = Votes([0, 1, 0, 1, 0], [0, 0, 1, 1, 2], [0, 0, 1, 1, 2])
    assert krippendorff_alpha([votes], "interval", np.array([0, 1e-200, 1e50])).value == 1


def test_pooled_alpha_is_alpha_with_the_number_of_differing_ticks_as_distance():
    sets = simulate(60, 4, 8, seed=1).votes
    ticks = [Votes(sets.annotators, sets.tasks, sets.labels >> bit & 1) for bit in range(3)]

    def differing_ticks(first, second, **unused):
        return np.bitwise_count(first.astype(int) ^ second.astype(int)).astype(float)

    expected = krippendorff.alpha(matrix(sets), level_of_measurement=differing_ticks)
    assert krippendorff_alpha(ticks).value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("scale", "accuracy"), [("nominal", 0.7), ("nominal", 0.98), ("ordinal", 0.7)]
)
def test_alphas_interval_holds_the_true_value_about_95_times_in_100(scale, accuracy):
    def alpha(n_tasks, seed):
        crowd = simulate(n_tasks, 5, 4, accuracy=accuracy, ordered=scale == "ordinal", seed=seed)
        return krippendorff_alpha([crowd.votes], scale)

    truth = alpha(100_000, 0).value
    held = [(found := alpha(60, seed)).low <= truth <= found.high for seed in range(300)]
    assert 0.92 <= np.mean(held) <= 0.985


def test_a_few_unanimous_tasks_do_not_prove_perfect_agreement():
    alpha = krippendorff_alpha([simulate(8, 3, 2, accuracy=1).votes])
    assert alpha.value == alpha.high == 1
    assert alpha.low < 0.8


@pytest.mark.parametrize("seed", range(4))
def test_fleiss_matches_statsmodels(seed):
    votes = simulate(70, 9, 4, votes_per_task=4, seed=seed).votes
    assert team_agreement([votes]).fleiss_kappa == pytest.approx(
        inter_rater.fleiss_kappa(votes.counts)
    )


def test_gwets_ac1_stays_high_where_one_class_is_rare():
    """Two annotators agree on 18 tasks of 20, and class 1 has 2 votes of 40."""
    votes = Votes([0] * 20 + [1] * 20, [*range(20)] * 2, [1] + [0] * 38 + [1])
    chance = 2 * 0.05 * 0.95
    expected = 0.9, 1 - 0.1 / chance, (0.9 - chance) / (1 - chance)
    assert team_agreement([votes]) == pytest.approx(expected)


def test_fleiss_weighs_tasks_equally_and_skips_lone_votes():
    # Tasks: aa, aab, b. Disagreement is (0 + 2/3) / 2, and a's share is (1 + 2/3) / 2.
    votes = Votes([0, 1, 0, 1, 2, 0], [0, 0, 1, 1, 1, 2], [0, 0, 0, 0, 1, 1])
    assert team_agreement([votes]).fleiss_kappa == pytest.approx(1 - (1 / 3) / (2 * 5 / 6 * 1 / 6))


@pytest.mark.parametrize("seed", range(3))
def test_cohen_matches_scikit_learn(seed):
    votes, chosen = ragged(seed), np.array([1, 2, 4, 6])
    kappas, shared = cohen_kappas([votes], chosen)
    table = matrix(votes)[chosen]
    for a, b in combinations(range(len(chosen)), 2):
        both = table[[a, b]][:, np.isfinite(table[a] + table[b])]
        assert kappas[a, b] == kappas[b, a] == pytest.approx(cohen_kappa_score(*both))
        assert shared[a, b] == both.shape[1]


@pytest.mark.parametrize(
    "votes",
    [
        Votes([0, 1, 0], [0, 1, 2], [0, 1, 1]),
        Votes([0, 1, 0, 1, 0], [0, 0, 1, 1, 2], [1, 1, 1, 1, 0]),
    ],
    ids=["no shared task", "one answer on all shared tasks"],
)
def test_undefined_is_nan(votes):
    assert np.isnan(krippendorff_alpha([votes])).all()
    assert math.isnan(team_agreement([votes]).fleiss_kappa)
    assert math.isnan(cohen_kappas([votes], np.arange(2))[0][0, 1])


def test_one_task_has_an_alpha_but_no_interval():
    alpha = krippendorff_alpha([Votes([0, 1], [0, 0], [0, 1])])
    assert alpha.value == 0
    assert math.isnan(alpha.low)
