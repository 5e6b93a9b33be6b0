"""The Alternative Annotator Test, against its definition and on simulated votes."""

import numpy as np
import pytest
from scipy import stats

from ls_misc.engine.quality.alternative_annotator import EPSILON, alt_test, discoveries, remaining


def answers(rng, truth, accuracy):
    return np.where(rng.random(len(truth)) < accuracy, truth, (truth + 1) % 2)


def run(votes, model):
    """``votes`` has a row for each task and a column for each annotator."""
    tasks, annotators = np.indices(votes.shape).reshape(2, -1)
    pairs, said = remaining(tasks, np.ones(votes.size, bool)).tocoo(), votes.ravel()
    rivals = said[pairs.row], model[tasks[pairs.row]], np.bincount(said).argmax()
    gaps = [np.bincount(pairs.row, pairs.data * (one != said[pairs.col])) for one in rivals]
    return alt_test(annotators, tasks, np.array(gaps))


def team(seed, n_tasks, people, model, rare=0.5):
    rng = np.random.default_rng(seed)
    truth = (rng.random(n_tasks) < rare).astype(int)
    return np.column_stack([answers(rng, truth, p) for p in people]), answers(rng, truth, model)


@pytest.mark.parametrize("seed", range(6))
def test_it_is_the_papers_test_where_classes_are_balanced(seed):
    votes, model = team(seed, 150, [0.97, 0.93, 0.9, 0.85], 0.87)
    p_values, advantages = [], []
    for left_out in range(4):
        rest = np.delete(votes, left_out, axis=1)
        own, its = ((rest == one[:, None]).mean(axis=1) for one in (votes[:, left_out], model))
        lead = (own >= its).astype(int) - (its >= own)
        p_values.append(stats.ttest_1samp(lead, EPSILON, alternative="less").pvalue)
        advantages.append((its >= own).mean())
    found = run(votes, model)
    assert found.epsilon == EPSILON
    assert found.won == (stats.false_discovery_control(p_values, method="by") <= 0.05).sum()
    assert found.advantage == pytest.approx(np.mean(advantages))


def test_discoveries_are_those_of_scipy():
    for p_values in np.random.default_rng(0).random((200, 6)) ** 4:
        adjusted = stats.false_discovery_control(p_values, method="by")
        assert discoveries(p_values) == (adjusted <= 0.05).sum()


def test_a_clearly_worse_model_fails_and_an_equal_one_passes():
    def passes(accuracy):
        return sum(run(*team(seed, 200, [0.9] * 3, accuracy)).won >= 2 for seed in range(40))

    assert passes(0.72) == 0
    assert passes(0.9) >= 36


def test_a_model_that_never_gives_the_rare_class_fails():
    votes, _ = team(0, 2000, [0.99] * 3, 1, rare=0.05)
    found = run(votes, np.zeros(2000, int))
    assert (found.won, found.lost, found.is_trivial) == (0, 3, False)
    assert found.epsilon < 0.02


def test_annotators_need_thirty_tasks_however_many_items_those_have():
    gaps = np.zeros((3, 290))
    assert alt_test(np.zeros(290, int), np.arange(290) // 10, gaps) is None
    assert alt_test(np.zeros(290, int), np.arange(290) // 9, gaps).annotators == 1


def test_the_remaining_votes_are_the_other_counted_ones_on_the_item():
    others = remaining(np.array([0, 0, 0, 0, 1, 2, 2]), np.array([1, 1, 0, 1, 1, 1, 0], bool))
    assert (others @ np.array([1, 2, 100, 4, 100, 100, 100])).tolist() == [3, 2.5, 0, 1.5, 0, 0, 0]
    crowd = remaining(np.zeros(500, int), np.ones(500, bool))
    assert crowd.nnz < 10_000
    assert not crowd.diagonal().any()
