from itertools import combinations

import numpy as np
import pytest

from benchmarks.common.simulate_regions import Person, simulate
from ls_misc.engine.regions.geometry.boxes import Boxes
from ls_misc.engine.regions.geometry.intervals import Intervals
from ls_misc.engine.regions.geometry.spans import Spans
from ls_misc.engine.regions.matching import MAX_MARKS, crowded_scenes, match
from ls_misc.engine.regions.neighbours import meeting
from ls_misc.errors import TooLargeError
from tests.engine.regions.scenes import marks_of, with_views


def objects(*scenes, **options):
    return match(Spans(), marks_of(Spans(), *scenes, **options)).tolist()


def test_near_marks_join_and_scenes_stay_apart():
    assert objects([[(0, 10), (20, 30)], [(21, 30), (50, 60)]], [[(0, 10)], []]) == [0, 1, 1, 2, 3]


def test_a_slight_overlap_is_no_match():
    assert objects([[(0, 10)], [(9, 20)]]) == [0, 1]


def test_an_object_takes_one_mark_from_a_view():
    assert objects([[(0, 10), (0, 10), (0, 9)], [(0, 10)]]) == [1, 2, 0, 1]


def test_the_label_settles_a_close_call():
    scene = [[(0, 10), (0, 12)], [(0, 10)]]
    assert objects(scene, labels=[0, 0, 0]) == [0, 1, 0]
    assert objects(scene, labels=[1, 0, 0]) == [1, 0, 0]


def test_more_views_than_bits_in_a_word():
    found = objects([[(0, 100 + seat), (0, 300)] for seat in range(150)])
    assert found == [0, 1] * 150


def one_by_one(geometry, shapes, views):
    """Average linkage as the textbook has it."""
    rows, columns = np.indices((len(shapes), len(shapes))).reshape(2, -1)
    similar = geometry.similarity(shapes[rows], shapes[columns]).reshape(len(shapes), -1)
    clusters = [[row] for row in range(len(shapes))]
    while True:
        allowed = [(a, b) for a, b in combinations(clusters, 2) if not {*views[a]} & {*views[b]}]
        score, a, b = max([(0, [], []), *((similar[a][:, b].mean(), a, b) for a, b in allowed)])
        if score < 0.25:
            return sorted(map(sorted, clusters))
        clusters = [a + b, *(other for other in clusters if other not in (a, b))]


@pytest.mark.parametrize("geometry", [Boxes(), Intervals()])
def test_joining_all_at_once_is_average_linkage(geometry):
    marks = simulate(geometry, [Person(0.8, 0.5, 0.25)] * 4, n_scenes=12).marks
    found = match(geometry, marks)
    for scene in range(12):
        own = marks.scenes[marks.views] == scene
        ours = sorted(np.flatnonzero(found[own] == o).tolist() for o in set(found[own]))
        assert ours == one_by_one(geometry, marks.shapes[own], marks.views[own])


def test_the_sweep_finds_every_pair_that_meets():
    rng = np.random.default_rng(0)
    scenes, low = np.sort(rng.integers(4, size=300)), rng.integers(30, size=(300, 2))
    # Wide shapes in some scenes and tall ones in others, so that both axes are swept.
    high = low + rng.integers(np.where(scenes[:, None] % 2, [3, 20], [20, 3]))
    meet = (low[:, None] <= high).all(axis=2) & (scenes[:, None] == scenes)
    expected = np.argwhere(np.triu(meet & meet.T, 1)).tolist()
    assert sorted(np.transpose(meeting(scenes, low, high)).tolist()) == expected


def test_only_changed_scenes_are_matched_again():
    asked = []

    class Watched(Boxes):
        def bounds(self, shapes):
            asked.append(len(shapes))
            return super().bounds(shapes)

    after, memo = simulate(Boxes(), [Person()] * 3, n_scenes=40, regions=9).marks, {}
    match(Watched(), with_views(after, np.arange(1, 120)), memo)
    asked.clear()
    assert np.array_equal(match(Watched(), after, memo), match(Boxes(), after))
    assert asked == [(after.views < 3).sum()]
    assert len(memo) == 40


def crowded(*scenes):
    return crowded_scenes(Spans(), marks_of(Spans(), *scenes))


def pile(n, n_views=2, *, equal=False):
    ends = [10**6 + (0 if equal else view) for view in range(n_views)]
    return [[(start, end) for start in range(n)] for end in ends]


def test_a_scene_with_too_many_marks_is_crowded():
    found = crowded([[(0, 1)]], [[(0, 1)] * (MAX_MARKS + 1)])
    assert found == {1: "more than 200,000 regions from all annotators"}


@pytest.mark.parametrize("n", [1_300, 20_000])
def test_a_pile_of_marks_is_crowded(n):
    found = crowded(pile(n), [[(0, 1)]], pile(n))
    assert found == dict.fromkeys([0, 2], "more than 3,000,000 pairs of regions that overlap")


def test_equal_marks_and_marks_that_lie_apart_are_no_crowd():
    assert not crowded(pile(1_300, equal=True), [[(2 * at, 2 * at + 1) for at in range(5_000)]])


def test_matching_refuses_a_pile_that_would_not_fit_in_memory():
    with pytest.raises(TooLargeError, match="on top of each other"):
        objects(pile(30_000))
