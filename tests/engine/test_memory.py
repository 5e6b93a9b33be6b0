import tracemalloc
from contextlib import contextmanager

import numpy as np
import pytest

from ls_misc.engine import memory
from ls_misc.engine.data import Votes
from ls_misc.engine.methods import COMPLETERS, build_method
from ls_misc.errors import TooLargeError
from tests.simulate import simulate

MIB = 2**20


@contextmanager
def allocating_less_than(limit):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < limit
    finally:
        tracemalloc.stop()


def one_vote(shape):
    return Votes([0], [0], [0], shape=shape, ordered=True)


@pytest.mark.parametrize(
    ("method", "shape", "advice"),
    [
        (build_method("mmce-c"), (500, 200_000, 100), "ds-em"),
        (build_method("mmce-o"), (500, 200_000, 100), "ds-em"),
        (build_method("ds-em"), (30_000, 1000, 200), "mv"),
        (build_method("tucker+mv", ranks=(8, 40, 100)), (30_000, 1000, 100), "mv"),
        (build_method("tenals+mv", ranks=(900,)), (500, 1000, 5), "ds-em"),
        (build_method("lrtc-dense+mv"), (500, 200_000, 5), "ds-em"),
    ],
)
def test_a_method_that_would_not_fit_names_one_that_does(method, shape, advice, monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 4096 * MIB)
    votes = one_vote(shape)
    refusal = pytest.raises(TooLargeError, match=f"GiB .* Use --method {advice}, which fits")
    with allocating_less_than(MIB), refusal:
        method.aggregate(votes)


def test_free_text_as_labels_fits_no_method():
    with pytest.raises(TooLargeError, match="not free text"):
        build_method("mv").aggregate(one_vote((5, 10**6, 10**6)))


def test_a_container_limit_is_heeded(tmp_path):
    limited, unlimited = tmp_path / "limited", tmp_path / "unlimited"
    limited.write_text(f"{64 * MIB}\n")
    unlimited.write_text("max\n")
    assert memory.memory_limit([unlimited, tmp_path / "absent", limited]) == 32 * MIB


@pytest.mark.parametrize("completer", sorted(COMPLETERS.keys() - {"lrtc-dense"}))
def test_nothing_of_size_tasks_by_annotators_is_held(completer):
    crowd = simulate(20_000, 10_000, 2, accuracy=0.9)
    with allocating_less_than(crowd.votes.n_tasks * crowd.votes.n_annotators // 2):
        consensus = build_method(f"{completer}+mv", rounds=1).aggregate(crowd.votes)
    assert np.mean(consensus.labels == crowd.truth) > 0.9
