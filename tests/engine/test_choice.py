import json
from dataclasses import dataclass

import numpy as np
import pytest

from benchmarks.common.datasets import Dataset
from benchmarks.paper import mixed, paper_table
from ls_misc.engine.aggregators.majority_vote import MajorityVote
from ls_misc.engine.choice import ChoosingMiSC
from ls_misc.engine.completers.dense_lrtc import DenseFit
from ls_misc.engine.completers.tucker import Tucker
from ls_misc.engine.methods import COMPLETERS, build_method
from ls_misc.errors import InputError
from tests.engine.label_matrix import from_label_matrix
from tests.simulate import simulate


def busy_core(size, core, others):
    """A few annotators who label every task, among others who label a tenth each."""
    accuracy = [core] * size + [others] * (63 - size)
    crowd = simulate(600, 63, 4, votes_per_task=63, accuracy=accuracy)
    votes = crowd.votes
    keep = (votes.annotators < size) | (np.random.default_rng(0).random(len(votes)) < 0.1)
    return Dataset("simulated", votes.select(keep), crowd.truth)


RELIABLE_CORE, CARELESS_CORE = busy_core(3, 0.9, 0.35), busy_core(9, 0.3, 0.8)


def test_completion_is_used_where_it_helps_and_its_flags_repeat_it():
    crowd = RELIABLE_CORE
    found = build_method("tucker+mv").aggregate(crowd.votes)
    assert crowd.error(found) < crowd.error(MajorityVote().aggregate(crowd.votes)) / 2

    chosen = found.explanation.details["chosen"]
    again = build_method("tucker+mv", **chosen).aggregate(crowd.votes)
    np.testing.assert_array_equal(found.probabilities, again.probabilities)
    assert again.explanation is None
    assert found.n_iter == chosen["rounds"]
    assert f"--ranks {','.join(map(str, chosen['ranks']))}," in found.explanation.summary


def test_completion_is_left_out_where_it_would_harm():
    crowd = CARELESS_CORE
    alone = build_method("ds-mf").aggregate(crowd.votes)
    fixed = paper_table.at_default_ranks("tucker+ds-mf").aggregate(crowd.votes)
    assert crowd.error(fixed) > crowd.error(alone) + 5

    found = build_method("tucker+ds-mf").aggregate(crowd.votes)
    np.testing.assert_array_equal(found.probabilities, alone.probabilities)
    assert (found.n_iter, found.explanation.details["chosen"]) == (0, None)
    assert found.explanation.summary.startswith("no completion, since it did not clearly help")


@dataclass
class SpoilsTheAnnotators:
    """Finds the true consensus slice, and fills in the first class for everybody else."""

    truth: np.ndarray

    def check(self, votes):
        pass

    def variants(self, votes):
        return {(): self}

    def complete(self, tensor, start=None):
        entries = np.zeros(tensor.shape)
        entries[:-1, :, 0] = entries[-1, np.arange(len(self.truth)), self.truth] = 1
        return DenseFit(entries, 1, True)


def test_a_good_slice_does_not_excuse_harm_in_the_last_step():
    method = ChoosingMiSC(MajorityVote(), SpoilsTheAnnotators(RELIABLE_CORE.truth), rounds=1)
    details = method.aggregate(RELIABLE_CORE.votes).explanation.details
    (trial,) = details["tried"]
    assert trial["slice_gain"]["nats"] > 2 * trial["slice_gain"]["standard_error"]
    assert trial["final_gain"]["nats"] < 0
    assert details["chosen"] is None


@pytest.mark.parametrize(
    ("completer", "ranks", "rounds"),
    [
        ("tucker", {(2, 8, 4), (4, 16, 4), (8, 32, 4), (16, 64, 4)}, {1, 2, 5}),
        ("tenals", {(4,), (5,)}, {1, 2, 5}),
        ("lrtc", {(8,)}, {1}),
    ],
)
def test_the_details_are_json_and_list_every_setting_tried(completer, ranks, rounds):
    details = build_method(f"{completer}+mv").aggregate(RELIABLE_CORE.votes).explanation.details
    assert json.loads(json.dumps(details)) == details
    assert details["hidden_votes"] == len(RELIABLE_CORE.votes)
    assert {tuple(trial["ranks"]) for trial in details["tried"]} == ranks
    assert {trial["rounds"] for trial in details["tried"]} == rounds


def test_given_rounds_are_the_only_ones_tried():
    found = build_method("tucker+mv", rounds=3).aggregate(RELIABLE_CORE.votes)
    assert found.n_iter == 3
    assert {trial["rounds"] for trial in found.explanation.details["tried"]} == {3}


def test_a_given_initial_rank_is_kept_and_checked():
    variants = Tucker(initial_rank=20).variants(RELIABLE_CORE.votes)
    assert {variant.initial_rank for variant in variants.values()} == {20}
    with pytest.raises(InputError, match="--initial-rank 99 is too high"):
        build_method("tucker+mv", initial_rank=99).aggregate(RELIABLE_CORE.votes)


@pytest.mark.parametrize("completer", COMPLETERS)
def test_lone_votes_leave_nothing_to_test_on(completer):
    found = build_method(f"{completer}+mv").aggregate(from_label_matrix(np.diag([1, 2, 1, 2])))
    assert found.labels.tolist() == [0, 1, 0, 1]
    assert "too few annotators or shared tasks" in found.explanation.summary


def test_tucker_still_cuts_the_error_on_web(datasets):
    web = paper_table.load_ordered(datasets / "web")
    assert web.error(build_method("tucker+ds-em").aggregate(web.votes)) < 7


@pytest.mark.parametrize(
    ("name", "method"),
    [("rte", "tucker+mmce-o"), ("web", "tenals+mv"), ("bluebirds", "tenals+ds-em")],
)
def test_the_worst_cases_of_default_ranks_do_no_harm(datasets, name, method):
    dataset = paper_table.load_ordered(datasets / name)
    alone = dataset.error(build_method(method.split("+")[1]).aggregate(dataset.votes))
    assert dataset.error(build_method(method).aggregate(dataset.votes)) <= alone + 0.5


def test_the_benchmark_shows_a_gain_and_marks_no_completion():
    assert float(list(mixed.changes(RELIABLE_CORE, ["tucker"], ["mv"]))[1][2]) < 0
    assert list(mixed.changes(CARELESS_CORE, ["tucker"], ["ds-mf"]))[1][2] == "-"
