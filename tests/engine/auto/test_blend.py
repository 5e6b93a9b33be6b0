"""Auto gives the weight to the candidate that suits the votes."""

import numpy as np

from benchmarks.common.datasets import load_all
from benchmarks.common.methods import at_default_ranks
from benchmarks.common.scores import calibration_error
from ls_misc.engine.auto import Auto
from ls_misc.engine.auto.completion import loop_weights
from ls_misc.engine.completers.tucker import Tucker
from ls_misc.engine.loop import completed_consensus, refine
from ls_misc.engine.methods import build_method
from ls_misc.engine.tensor import VoteTensor
from tests.engine.auto.crowds import clique, core_and_crowd, dense, noisy, weights
from tests.simulate import simulate


def error(crowd, name):
    return crowd.error(build_method(name).aggregate(crowd.votes))


def test_tucker_leads_where_the_busiest_are_the_best():
    crowd = core_and_crowd(core_accuracy=0.85, crowd_accuracy=0.65, misleading=1 / 3)
    consensus = Auto().aggregate(crowd.votes)
    assert weights(consensus)["tucker"] > 0.5
    assert "tucker" not in consensus.explanation.summary
    assert "busiest" in consensus.explanation.summary
    assert crowd.error(consensus) < 0.7 * error(crowd, "mv")


def test_tucker_is_dropped_where_the_busiest_guess():
    crowd = core_and_crowd(core_accuracy=0.3, crowd_accuracy=0.8, misleading=0)
    consensus = Auto().aggregate(crowd.votes)
    assert weights(consensus)["tucker"] < 0.01
    fixed = at_default_ranks("tucker+ds-em").aggregate(crowd.votes)
    assert crowd.error(consensus) < crowd.error(fixed) - 5


def test_the_ranks_on_trial_compress_the_annotators():
    details = Auto().aggregate(simulate(200, 8, 3).votes).explanation.details
    assert [each["ranks"] for each in details["tucker"]] == [[1, 3, 3], [2, 6, 3], [4, 12, 3]]


def test_the_loops_weights_give_the_slice_that_misc_completes():
    votes = simulate(100, 9, 3).votes
    tensor = VoteTensor(votes, votes.counts / 3)
    completion, _ = refine(tensor, Tucker(ranks=(3, 9, 3)), 5)
    from_votes = (votes.stacked @ loop_weights(tensor, 3, 5)).reshape(100, 3)
    # What is left is what remains of the first consensus, the same share of it on every task.
    left = completed_consensus(votes, completion) - from_votes
    share = left.sum() / tensor.consensus.sum()
    np.testing.assert_allclose(left, share * tensor.consensus, atol=1e-9)
    assert share < 0.5


def test_subtypes_take_over_when_annotators_err_together():
    found = weights(Auto().aggregate(clique(shared_accuracy=0.75, others=[0.85] * 4).votes))
    assert found["ebcc"] + found["ds-subtypes"] > 0.9 * (1 - found["vote"]) > 0.6


def test_sparse_independent_annotators_get_the_model_with_few_parameters():
    crowd = simulate(500, 100, 10, votes_per_task=4)
    consensus = Auto().aggregate(crowd.votes)
    found = weights(consensus)
    assert found["weighted-vote"] + found["tucker"] + found["vote"] > 0.9
    assert crowd.error(consensus) < min(error(crowd, "mv"), error(crowd, "ds-em"))


def test_an_annotator_who_swaps_the_classes_is_read_backwards():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=1000)
    crowd = dense([noisy(rng, truth, right) for right in (0.7, 0.7, 0.7, 0.7, 0.03)], truth)
    assert error(crowd, "auto") < 10 < 20 < error(crowd, "mv")


def test_the_public_sets(datasets):
    sets = load_all(datasets)
    results = {each.name: Auto().aggregate(each.votes) for each in sets}
    errors = {each.name: each.error(results[each.name]) for each in sets}
    assert np.mean(list(errors.values())) < 17.0
    assert errors["web"] < 5.5
    assert max(errors[each.name] - error(each, "mv") for each in sets) < 0.7
    assert np.mean([calibration_error(each, results[each.name]) for each in sets]) < 0.08
