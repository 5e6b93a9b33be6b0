"""The published figures, on the public vote sets, and the benchmarks that report them."""

import numpy as np
import pytest

from benchmarks.paper import paper_noise, paper_table
from ls_misc.engine.methods import build_method
from tests.simulate import simulate


@pytest.mark.parametrize("name", paper_table.PUBLISHED["pure"])
def test_pure_methods_are_within_half_a_point_of_the_paper(datasets, name):
    dataset = paper_table.load_ordered(datasets / name)
    ours = [
        dataset.error(build_method(method).aggregate(dataset.votes))
        for method in paper_table.AGGREGATORS
    ]
    np.testing.assert_allclose(ours, paper_table.PUBLISHED["pure"][name], atol=0.5)


@pytest.mark.parametrize(("method", "limit"), [("tucker+ds-em", 7.0), ("tucker+mmce-o", 6.2)])
def test_tucker_cuts_the_error_on_web(datasets, method, limit):
    web = paper_table.load_ordered(datasets / "web")
    assert web.error(build_method(method, ranks=(8, 40, 5)).aggregate(web.votes)) <= limit


def test_degrading_thins_and_flips_the_stated_shares():
    crowd = simulate(3000, accuracy=1.0)
    votes = paper_noise.degrade(crowd.votes, kept=0.5, flipped=0.2, seed=0)
    assert len(votes) / len(crowd.votes) == pytest.approx(0.5, abs=0.02)
    assert np.mean(votes.labels != crowd.truth[votes.tasks]) == pytest.approx(0.2, abs=0.02)
