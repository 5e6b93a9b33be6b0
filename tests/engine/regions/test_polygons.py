import numpy as np
import pytest
import shapely

from ls_misc.engine.regions.geometry.polygons import Polygons
from ls_misc.engine.regions.marks import Groups

POLYGONS = Polygons()


def circle(radius, n, x=0):
    angles = 2 * np.pi * np.arange(n) / n
    return np.column_stack([x + radius * np.cos(angles), radius * np.sin(angles)])


def fuse(*rings, weights=None):
    """The consensus of one object, whose first mark is the most central."""
    n = len(rings)
    groups = Groups(
        objects=np.zeros(n, int),
        shapes=POLYGONS.pack(rings),
        annotators=np.arange(n),
        is_ground_truth=np.zeros(n, bool),
        weights=np.array(weights or [1.0] * n),
        anchors=np.zeros(1, int),
    )
    return POLYGONS.fuse(groups)[0]


def iou(first, second):
    return POLYGONS.similarity(POLYGONS.pack([first]), POLYGONS.pack([second]))[0]


def radius(polygon):
    return np.sqrt(polygon.area / np.pi)


def test_similarity_is_iou():
    assert iou(shapely.box(0, 0, 2, 2), shapely.box(1, 0, 3, 2)) == pytest.approx(1 / 3)
    assert iou(shapely.box(0, 0, 2, 2), [(0, 0), (1, 1), (2, 2)]) == 0


def test_no_shapes():
    none = POLYGONS.pack([])
    assert POLYGONS.bounds(none)[0].shape == (0, 2)
    assert len(POLYGONS.keys(none)) == len(POLYGONS.similarity(none, none)) == 0


def test_keys_are_equal_for_equal_polygons_only():
    first, again, other = POLYGONS.keys(POLYGONS.pack([circle(r, 9) for r in (5, 5, 5.001)]))
    assert first == again != other


def test_a_star_drawn_in_one_stroke_is_filled():
    (star,) = POLYGONS.pack([circle(10, 5)[[0, 2, 4, 1, 3]]])
    assert star.is_valid
    assert star.contains(shapely.Point(0, 0))


def test_two_outlines_meet_halfway_or_nearer_the_better_annotator():
    small, large = circle(20, 40), circle(24, 50)
    assert radius(fuse(small, large)) == pytest.approx(22, abs=0.15)
    assert radius(fuse(small, large, weights=[1, 3])) == pytest.approx(23, abs=0.3)


def test_a_stray_bulge_pulls_less_than_its_share():
    stray = shapely.Polygon(circle(20, 40)) | shapely.box(0, -15, 80, 15)
    assert iou(fuse(circle(20, 40), circle(20.5, 41), stray), circle(20, 40)) > 0.85


def test_the_same_corners_are_averaged_from_any_start_and_in_either_direction():
    first, second = [(0, 0), (40, 0), (40, 20), (0, 20)], [(42, 22), (38, 2), (2, -2), (0, 22)]
    corners = shapely.get_coordinates(fuse(first, second))[:-1]
    assert corners == pytest.approx(np.array([(1, -1), (39, 1), (41, 21), (0, 21)]), abs=0.1)


def test_thin_outlines_side_by_side_do_not_collapse():
    first, second = shapely.box(0, 0, 100, 4), shapely.box(0, 3, 100, 7).segmentize(50)
    assert fuse(first, second).area == pytest.approx(400, rel=0.1)


def test_simulated_outlines_fuse_into_a_better_one_that_can_be_edited():
    rng, gains = np.random.default_rng(0), []
    for _ in range(30):
        truth = circle(30, 200) * [1.5, 1]
        marks = [
            truth[np.sort(rng.choice(200, n, replace=False))] + rng.normal(0, 2, (n, 2))
            for n in rng.integers(20, 40, 3)
        ]
        mean = fuse(*marks)
        assert mean.is_valid
        assert not mean.interiors
        assert (
            shapely.get_num_coordinates(mean)
            <= shapely.get_num_coordinates(POLYGONS.pack(marks)).max()
        )
        gains.append(iou(mean, truth) - np.mean([iou(mark, truth) for mark in marks]))
    assert np.mean(gains) > 0.02


def test_similarity_is_that_of_an_overlay_also_where_sides_and_corners_coincide():
    rings = np.random.default_rng(0).integers(0, 6, (600, 6, 2))
    first, second = POLYGONS.pack(rings).reshape(2, -1)
    expected = shapely.area(first & second) / shapely.area(first | second)
    assert POLYGONS.similarity(first, second) == pytest.approx(expected, abs=1e-9)
    assert set(POLYGONS.similarity(first, first)) <= {0, 1}


@pytest.mark.parametrize("n_marks", [3, 5, 9])
def test_a_part_belongs_to_the_object_if_most_people_drew_it(n_marks):
    arm, stray = shapely.box(0, -4, 60, 4), shapely.box(-60, -4, 0, 4)
    bodies = [shapely.Polygon(circle(20, 40 + n)) for n in range(n_marks)]
    fused = fuse(bodies[0] | stray, *(body | arm for body in bodies[1:]))
    assert iou(fused, bodies[0] | arm) > 0.95


def test_marks_without_a_majority_or_an_area_give_the_most_central():
    apart = [circle(5, 8 + n, x=20 * n) for n in range(3)]
    assert iou(fuse(*apart), apart[0]) > 0.8
    assert iou(fuse(apart[0], [(0, 0), (1, 1), (2, 2)]), apart[0]) == 1


@pytest.mark.parametrize("n_marks", [2, 3, 4, 5])
def test_outlines_that_touch_along_sides_and_at_corners_fuse_into_valid_ones(n_marks):
    rng = np.random.default_rng(n_marks)
    for _ in range(60):
        fused = fuse(*(rng.integers(0, 5, (n, 2)) for n in rng.integers(4, 7, n_marks)))
        assert fused.is_valid
        assert not fused.interiors
