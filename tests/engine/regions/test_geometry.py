import numpy as np
import pytest

from benchmarks.common.simulate_regions import Person, simulate
from ls_misc.engine.regions.geometry.boxes import Boxes, Ellipses
from ls_misc.engine.regions.geometry.intervals import Intervals
from ls_misc.engine.regions.geometry.points import Points
from ls_misc.engine.regions.merging import merge
from tests.engine.regions.scenes import kept, marks_of

BOX = (50, 50, 40, 20, 0)


def fused(geometry, *shapes):
    (shape,) = kept(merge(geometry, marks_of(geometry, [[shape] for shape in shapes])))
    return shape


@pytest.mark.parametrize(
    ("geometry", "first", "second", "expected"),
    [
        (Intervals(), (0, 4), (2, 8), 2 / 8),
        (Intervals(), (0, 4), (4, 8), 0),
        (Intervals(), (3, 3), (3, 3), 1),
        (Boxes(), BOX, (60, 55, 40, 20, 0), 450 / 1150),
        (Boxes(), BOX, (50, 50, 10, 10, 0), 100 / 800),
        (Boxes(), BOX, (150, 150, 40, 20, 0), 0),
        (Boxes(), BOX, (50, 50, 20, 40, 270), 1),
        (Boxes(), BOX, (50, 50, 40, 20, 90), 400 / 1200),
        (Boxes(), (0, 0, 2, 2, 0), (0, 0, 2, 2, 45), 2**-0.5),
        # Clockwise on a screen, whose y points down.
        (Boxes(), (0, 0, 8**0.5, 0.1, 45), (1, 1, 8**0.5, 0.1, 45), 1 / 3),
        (Ellipses(), (0, 0, 4, 4, 0), (0, 0, 2, 2, 17), 1 / 4),
        (Ellipses(), (0, 0, 2, 2, 0), (1.5, 1.5, 2, 2, 0), 0),
        (Points(scatter=2), (0, 0), (3, 0), 2 / 3),
    ],
)
def test_similarity(geometry, first, second, expected):
    pair = geometry.pack([first, second])
    assert geometry.similarity(pair, pair[::-1]) == pytest.approx([expected] * 2)


def test_two_equal_annotators_meet_in_the_middle():
    assert fused(Intervals(), (0, 10), (2, 14)) == pytest.approx((1, 12))
    assert fused(Boxes(), BOX, (54, 50, 44, 20, 0)) == pytest.approx((52, 50, 42, 20, 0))
    assert fused(Points(), (10, 10), (12, 14)) == pytest.approx((11, 12))


def test_a_wild_mark_counts_for_little():
    usual = [[[(0, end)] for end in np.roll([9.9, 10, 10.1], turn)] for turn in range(30)]
    merged = merge(Intervals(), marks_of(Intervals(), [[(0, 9.9)], [(0, 10.1)], [(0, 20)]], *usual))
    assert kept(merged)[0] == pytest.approx((0, 10), abs=0.1)


@pytest.mark.parametrize("geometry", [Boxes(), Ellipses()])
def test_four_spellings_fuse_into_the_same_shape(geometry):
    spellings = [(50, 50, *(40, 20)[:: (-1) ** turn], 30 + 90 * turn) for turn in range(4)]
    shape = geometry.pack([fused(geometry, *spellings)])
    assert geometry.similarity(shape, geometry.pack(spellings[:1])) == pytest.approx(1)


def test_angles_meet_across_zero():
    assert fused(Boxes(), (50, 50, 40, 20, 358), (50, 50, 40, 20, 6))[4] == pytest.approx(2)


def test_upright_boxes_stay_upright_beside_tilted_ones():
    scenes = [[[BOX], [(51, 50, 40, 21, 0)], [(50, 51, 41, 20, tilt)]] for tilt in (20, 20, 0)]
    assert merge(Boxes(), marks_of(Boxes(), *scenes)).shapes[:, 4].tolist() == [0, 0, 0]


def test_an_end_that_everybody_shares_stays_put():
    habits = [[[(10, 20)], [(11, 20)], [(13, 20)]]] * 20
    merged = merge(Intervals(), marks_of(Intervals(), [[(0, 9)], [(0, 10)]], *habits))
    assert kept(merged)[0][0] == 0


def test_a_steady_hand_weighs_more():
    crowd = simulate(Intervals(), [Person(1, 0, noise) for noise in (0.01, 0.08, 0.08)], regions=1)
    merged = merge(Intervals(), crowd.marks)
    alone = np.bincount(crowd.true_scenes) == 1
    errors = (
        merged.shapes[np.isin(merged.scenes, np.flatnonzero(alone))]
        - crowd.true_shapes[alone[crowd.true_scenes]]
    )
    # A plain mean would be off by about 1.5, and the steady hand by 0.4.
    assert errors.std() < 0.8


def test_a_habit_is_taken_off():
    usual = [[[(50, 50)], [(51, 50)], [(50, 51)], [(56, 50)]]] * 50
    marks = marks_of(Points(), [[(50, 50)], [], [], [(56, 50)]], *usual)
    x, _ = merge(Points(scatter=4), marks).shapes[0]
    assert x == pytest.approx(kept(merge(Points(scatter=4), marks), scene=1)[0][0], abs=0.5)


@pytest.mark.parametrize("zoom", [1, 30])
def test_points_learn_their_scale_from_the_project(zoom):
    crowd = simulate(Points(), [Person()] * 3, n_scenes=50)
    crowd.marks.shapes[:] *= zoom
    # Each click is off by about 1.4 on each axis, so two lie about 2.4 apart.
    assert Points().fitted(crowd.marks).scatter == pytest.approx(2.4 * zoom, rel=0.25)


def test_two_far_clicks_do_not_set_the_scale():
    marks = marks_of(Points(), [[(10, 10)], [(300, 200)]])
    assert merge(Points(), marks).objects.tolist() == [0, 1]
