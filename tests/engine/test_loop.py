from dataclasses import dataclass, field

import numpy as np
import pytest

from ls_misc.engine.aggregators.dawid_skene import DawidSkene
from ls_misc.engine.aggregators.majority_vote import MajorityVote
from ls_misc.engine.completers.dense_lrtc import DenseFit
from ls_misc.engine.completers.lrtc import LRTC
from ls_misc.engine.completers.tucker import Tucker
from ls_misc.engine.data import Votes
from ls_misc.engine.loop import PANEL_LABELS, MiSC, fill, refine
from ls_misc.engine.tensor import VoteTensor, consensus_slice, to_tensor
from ls_misc.errors import InputError
from tests.engine.label_matrix import from_label_matrix, to_label_matrix
from tests.simulate import simulate


@dataclass
class RecordingVote:
    seen: list = field(default_factory=list)

    def aggregate(self, votes):
        self.seen.append(votes)
        return MajorityVote().aggregate(votes)


@dataclass
class Scaling:
    """A completer from outside the package, which multiplies the tensor by a number."""

    factor: float

    def complete(self, tensor, start=None):
        return DenseFit(self.factor * tensor.to_dense(), 1, True)


def test_the_loop_equals_the_papers_steps_on_a_dense_tensor():
    votes = simulate(80, 12, 3, votes_per_task=5).votes
    consensus = consensus_slice(votes, DawidSkene().aggregate(votes))
    for _ in range(5):
        unfolded = np.concatenate([to_tensor(votes), consensus[None]]).reshape(13, -1)
        factor = np.linalg.svd(unfolded, full_matrices=False)[0][:, :3]
        completed = (factor @ factor.T @ unfolded).reshape(13, 80, 3)
        consensus = completed[-1]
    ranked = np.sort(completed, axis=2)
    labels = np.where(ranked[..., -1] - ranked[..., -2] > 1e-9, completed.argmax(axis=2) + 1, 0)
    expected = DawidSkene().aggregate(from_label_matrix(labels))

    found = MiSC(DawidSkene(), Tucker((3, 9, 3))).aggregate(votes)
    np.testing.assert_allclose(found.probabilities, expected.probabilities)
    assert (found.n_iter, found.converged) == (5, True)


def test_step_5_counts_the_consensus_and_leaves_ties_out():
    aggregator = RecordingVote()
    MiSC(aggregator, Scaling(0.5)).aggregate(from_label_matrix([[1, 1, 0], [1, 2, 2]]))
    assert to_label_matrix(aggregator.seen[-1]).tolist() == [[1, 1, 0], [1, 2, 2], [1, 0, 2]]


def test_a_completion_that_says_nothing_leaves_the_first_consensus():
    votes = simulate().votes
    found = MiSC(MajorityVote(), Scaling(0)).aggregate(votes)
    np.testing.assert_array_equal(
        found.probabilities, MajorityVote().aggregate(votes).probabilities
    )


def test_step_5_never_fills_in_an_unused_class():
    votes = from_label_matrix([[1, 2], [1, 2]], n_classes=3)
    assert not MiSC(MajorityVote(), Scaling(-1)).aggregate(votes).probabilities[:, 2].any()


def test_a_task_outside_the_low_rank_model_keeps_its_first_consensus():
    class ForgetsTheLastTask:
        def complete(self, tensor, start=None):
            return DenseFit(tensor.to_dense() * [[1], [0]], 1, True)

    found = MiSC(MajorityVote(), ForgetsTheLastTask()).aggregate(
        from_label_matrix([[1, 2], [1, 2]])
    )
    assert found.probabilities.tolist() == [[1, 0], [0, 1]]


def test_the_loop_stops_when_the_slice_stands_still():
    assert MiSC(MajorityVote(), LRTC(), rounds=9).aggregate(simulate().votes).n_iter == 1


@pytest.mark.parametrize(
    "method",
    [
        MiSC(DawidSkene(max_iter=1), Tucker()),
        MiSC(MajorityVote(), Tucker((3, 4, 3), max_iter=1), 1),
    ],
)
def test_a_part_that_stops_at_its_cap_shows_in_the_result(method):
    assert method.aggregate(simulate().votes).converged is False


def test_an_impossible_rank_is_refused_before_any_work():
    aggregator = RecordingVote()
    with pytest.raises(InputError, match="too high"):
        MiSC(aggregator, Tucker((99, 2, 2))).aggregate(simulate().votes)
    assert not aggregator.seen


class TestPanel:
    crowd = simulate(10_000, 200, 3, votes_per_task=5)

    def solve(self, votes):
        return MiSC(DawidSkene(), Tucker()).aggregate(votes)

    def test_bounds_the_filled_labels(self):
        aggregator = RecordingVote()
        MiSC(aggregator, Tucker()).aggregate(self.crowd.votes)
        assert aggregator.seen[-1].shape == (PANEL_LABELS // 10_000, 10_000, 3)

    def test_gives_nearly_the_labels_of_the_full_matrix(self):
        votes = self.crowd.votes
        tensor = VoteTensor(votes, consensus_slice(votes, DawidSkene().aggregate(votes)))
        completion, _ = refine(tensor, Tucker(), MiSC.rounds)
        full = DawidSkene().aggregate(fill(votes, completion, np.arange(201)))
        assert np.mean(self.solve(votes).labels == full.labels) > 0.97

    def test_does_not_depend_on_the_annotators_numbers(self):
        votes = self.crowd.votes
        renamed = Votes(199 - votes.annotators, votes.tasks, votes.labels)
        np.testing.assert_allclose(
            self.solve(renamed).probabilities, self.solve(votes).probabilities, atol=1e-9
        )
