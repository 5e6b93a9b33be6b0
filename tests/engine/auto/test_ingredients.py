"""BWA, EBCC and shrunk Dawid-Skene, beyond the contract that every aggregator keeps."""

import numpy as np
import pytest

from benchmarks.common.datasets import load_all
from benchmarks.common.scores import read_peers
from ls_misc.engine.aggregators.bwa import BWA
from ls_misc.engine.aggregators.dawid_skene import DawidSkene
from ls_misc.engine.aggregators.ebcc import EBCC
from ls_misc.engine.aggregators.shrunk_dawid_skene import ShrunkDawidSkene
from tests.engine.auto.crowds import clique
from tests.engine.label_matrix import from_label_matrix
from tests.simulate import simulate


def test_one_round_of_bwa_by_hand():
    # For class 1 the truths start at 1 and 1/2, with mean 3/4. The prior error is 2 x 1/8, each
    # annotator's squared error is 1/4, and so each weighs (1 + 2) / (1/4 + 1/4) = 6.
    consensus = BWA(strength=1, max_iter=1).aggregate(from_label_matrix([[1, 1], [1, 2]]))
    np.testing.assert_allclose(consensus.probabilities[:, 0], [12.75 / 13, 6.75 / 13])


def test_ebcc_does_not_count_one_opinion_three_times():
    crowd = clique(2000, shared_accuracy=0.75, others=[0.85] * 5)
    independent = crowd.error(DawidSkene().aggregate(crowd.votes))
    assert crowd.error(EBCC().aggregate(crowd.votes)) < independent / 2


def test_shrinking_helps_where_annotators_have_few_votes():
    crowd = simulate(500, 300, 4, votes_per_task=4)
    plain = crowd.error(DawidSkene().aggregate(crowd.votes))
    assert crowd.error(ShrunkDawidSkene().aggregate(crowd.votes)) < 0.85 * plain


@pytest.mark.parametrize(("title", "method"), [("BWA", BWA()), ("EBCC", EBCC())])
def test_matches_its_authors_code_on_the_public_sets(datasets, title, method):
    sets = load_all(datasets)
    ours = [each.error(method.aggregate(each.votes)) for each in sets]
    assert np.abs(ours - read_peers(datasets / "peers.csv", sets)[title]).mean() < 0.3
