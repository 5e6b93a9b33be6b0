import numpy as np
import pytest

from ls_misc.engine.regions.geometry.moments import Moments
from ls_misc.engine.regions.marks import Marks
from ls_misc.engine.regions.merging import merge


def consensus(*drawn):
    """Of one scene, given each annotator's intervals."""
    views = np.repeat(np.arange(len(drawn)), [len(own) for own in drawn])
    marks = Marks(
        scenes=np.zeros(len(drawn), int),
        annotators=np.arange(len(drawn)),
        is_ground_truth=np.zeros(len(drawn), bool),
        views=views,
        labels=np.zeros(len(views), int),
        shapes=Moments().pack([interval for own in drawn for interval in own]),
    )
    merged = merge(Moments(), marks)
    return np.array(sorted(merged.shapes[merged.kept].tolist())), len(merged.kept)


def instants(*times):
    return [(time, time) for time in times]


@pytest.mark.parametrize("unit", [1e-3, 1, 60_000])
def test_clicks_near_one_event_match_in_any_unit(unit):
    clicks = unit * np.array([[99, 200, 302], [100, 202, 300], [101, 199, 299]])
    kept, n_objects = consensus(*(instants(*own) for own in clicks))
    assert n_objects == 3
    assert kept / unit == pytest.approx(np.array(instants(100, 200, 300)))


def test_where_all_click_the_same_samples_the_next_event_is_no_match():
    _, n_objects = consensus(instants(10, 20, 30), instants(10, 20, 40), instants(10, 20))
    assert n_objects == 4


def test_ranges_are_merged_as_ever_and_take_in_no_instant():
    kept, n_objects = consensus([(10, 20), (15, 15)], [(10, 20), (16, 16)], [(10, 20), (17, 17)])
    assert (kept.tolist(), n_objects) == ([[10, 20], [16, 16]], 2)
    assert consensus([(1, 2)], [(1, 2)])[0].tolist() == [[1, 2]]
