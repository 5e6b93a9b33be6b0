from dataclasses import replace

import numpy as np
import pytest

from benchmarks.common.simulate_regions import Person, simulate
from ls_misc.engine.regions.geometry.boxes import Boxes, Ellipses
from ls_misc.engine.regions.geometry.intervals import Intervals
from ls_misc.engine.regions.geometry.points import Points
from ls_misc.engine.regions.geometry.spans import Spans
from ls_misc.engine.regions.merging import merge
from tests.engine.regions.scenes import kept, marks_of, shuffled, with_views

TEAM = [Person(), Person(0.7, 0.3, 0.15), Person(0.8, bias=0.05), Person(0.6)]


@pytest.fixture(params=[Spans(), Intervals(), Points(), Boxes(), Ellipses()], ids=repr)
def geometry(request):
    return request.param


@pytest.fixture
def marks(geometry):
    marks = simulate(geometry, TEAM, n_scenes=60, overlap=3).marks
    return replace(marks, labels=np.random.default_rng(0).binomial(1, 0.2, len(marks.views)))


def spans(*views):
    return kept(merge(Spans(), marks_of(Spans(), list(views))))


def test_the_commonest_boundaries_win():
    assert spans([(0, 8)], [(0, 13)], [(0, 13)], [(4, 13)]) == [(0, 13)]


def test_a_span_that_everybody_bounds_differently_is_kept():
    assert spans([(0, 20)], [(0, 24)], [(4, 24)], [(0, 30)], [(8, 24)]) == [(0, 24)]


def test_nested_and_crossing_spans_survive_where_people_agree():
    drawn = [(0, 13), (8, 13), (10, 20)]
    assert spans(drawn, drawn, drawn[:1]) == drawn


def test_two_readings_of_one_place_compete():
    assert spans(*[[(0, 40)]] * 3, *[[(0, 5)]] * 3, [(0, 40)]) == [(0, 40)]
    assert len(spans([(0, 40)], [(0, 5)])) == 1


def test_a_span_split_in_two_does_not_leave_a_half_behind():
    assert spans(*[[(0, 13)]] * 3, *[[(0, 8), (9, 13)]] * 2) == [(0, 13)]


def test_boxes_in_front_of_each_other_do_not_compete():
    large, small = (50, 50, 90, 90, 0), (50, 50, 9, 9, 0)
    scene = [[large]] * 3 + [[small]] * 3
    assert kept(merge(Boxes(), marks_of(Boxes(), scene))) == [small, large]


def test_words_that_others_confirm_lift_a_lone_span():
    lone, agreed = [[(0, 5)], [], []], [[(0, 5)]] * 3
    marks = marks_of(Spans(), lone, lone, *[agreed, lone] * 9, words=[0, 1, *[0, 0, 0, 1] * 9])
    confirmed, doubted = merge(Spans(), marks).probability[:2]
    assert confirmed > 2 * doubted


def test_a_project_with_no_marks(geometry):
    merged = merge(geometry, marks_of(geometry, [[], [], []], [[]]), {})
    assert merged.shapes.shape == geometry.pack([]).shape
    assert 0.2 > merged.n_real[1] > merged.n_real[0] > 0


def test_a_full_scene_is_no_less_sure():
    scenes = [[[(10 * i, 10 * i + 5) for i in range(n)]] * 3 for n in (1, 300)]
    few, many = merge(Spans(), marks_of(Spans(), *scenes)).n_real / (1, 300)
    assert abs(many - 1) <= abs(few - 1) + 0.01 < 0.05


def test_gold_is_returned_as_it_is(geometry, marks):
    is_ground_truth = (np.arange(len(marks.scenes)) % 3 == 1) & (marks.scenes < 30)
    merged = merge(geometry, replace(marks, is_ground_truth=is_ground_truth))
    for view in np.flatnonzero(is_ground_truth):
        drawn = sorted(map(tuple, marks.shapes[marks.views == view].tolist()))
        assert kept(merged, marks.scenes[view]) == drawn
    is_exact = merged.n_real == np.bincount(merged.scenes, merged.kept, len(merged.n_real))
    assert is_exact[:30].all()
    assert not is_exact[30:].any()
    assert ((merged.probability[merged.kept] == 1) == (merged.scenes[merged.kept] < 30)).all()


@pytest.mark.parametrize("copies", [1, 2, 3])
def test_a_lone_view_or_identical_ones_come_back_unchanged(geometry, marks, copies):
    views = [marks.shapes[marks.views == view].tolist() for view in range(len(marks.scenes))]
    others = [views[start : start + 3] for start in range(0, len(views), 3)]
    merged = merge(geometry, marks_of(geometry, *([view] * copies for view in views[:20]), *others))
    for scene, view in enumerate(views[:20]):
        assert kept(merged, scene) == sorted(map(tuple, view))
    assert merged.probability.max() < 1


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_annotators_and_marks_does_not_matter(geometry, marks, seed):
    first = merge(geometry, marks)
    second = merge(geometry, shuffled(marks, np.random.default_rng(seed)))
    assert np.array_equal(first.kept, second.kept)
    for name in ("shapes", "probability", "n_real"):
        np.testing.assert_allclose(getattr(first, name), getattr(second, name), atol=1e-7)


def test_a_memo_changes_nothing(geometry, marks):
    memo = {}
    merge(geometry, with_views(marks, np.flatnonzero(np.arange(180) % 7)), memo)
    remembered, fresh = merge(geometry, marks, memo), merge(geometry, marks)
    np.testing.assert_equal(vars(remembered), vars(fresh))


def test_one_more_vote_barely_moves_other_scenes(geometry, marks):
    before, after = merge(geometry, with_views(marks, np.arange(179))), merge(geometry, marks)
    n = (before.scenes < 59).sum()
    same = before.kept[:n] == after.kept[:n]
    assert same.mean() > 0.98
    assert np.quantile(np.abs(before.shapes[:n] - after.shapes[:n])[same], 0.99) < 0.2
    assert np.abs(before.probability[:n] - after.probability[:n]).mean() < 0.01


def test_anchors_belong_to_their_objects(geometry, marks):
    merged = merge(geometry, marks)
    assert np.array_equal(merged.objects[merged.anchors], np.arange(len(merged.kept)))
    as_drawn = ~merged.kept | isinstance(geometry, Spans)
    assert np.array_equal(merged.shapes[as_drawn], marks.shapes[merged.anchors[as_drawn]])
