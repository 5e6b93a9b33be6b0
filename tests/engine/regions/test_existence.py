import numpy as np
import pytest

from benchmarks.common.simulate_regions import Person, simulate
from ls_misc.engine.regions.existence import judge
from ls_misc.engine.regions.geometry.boxes import Boxes
from ls_misc.engine.regions.geometry.spans import Spans
from ls_misc.engine.regions.marks import Views
from ls_misc.engine.regions.merging import merge


def verdict(*patterns, gold=(), **options):
    """A scene for each pattern, in which "x" marks its one object, "-" misses it, " " is away."""
    cells = np.array([list(pattern) for pattern in patterns])
    scenes, annotators = np.nonzero(cells != " ")
    is_ground_truth = np.isin(annotators, gold)
    views = np.flatnonzero(cells[scenes, annotators] == "x")
    seen = Views(scenes=scenes, annotators=annotators, is_ground_truth=is_ground_truth)
    return judge(seen, views, np.unique(scenes[views], return_inverse=True)[1], **options)


def rotations(pattern, times=1):
    return [pattern[turn:] + pattern[:turn] for turn in range(len(pattern))] * times


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("xx", True), ("xx-", True), ("x--", False), ("xxx--", True), ("x----", False), ("x", True)],
)
def test_a_first_task_follows_the_majority(pattern, expected):
    assert verdict(pattern).kept.tolist() == [expected]


def test_two_of_five_are_worth_more_where_people_often_miss():
    careful = verdict("xx---", *["xxxxx"] * 200, *rotations("x----", 40))
    hasty = verdict("xx---", *rotations("xx---", 20), *rotations("xxx--", 20))
    assert careful.probability[0] < 0.6
    assert hasty.probability[0] > 0.8


def test_a_spammers_lone_mark_is_worth_less():
    found = verdict("x---", "---x", *["xxx-", "xx--", "x-x-", "-xx-"] * 20, *["---x"] * 100)
    assert found.probability[0] > 0.5
    assert found.probability[1] < 0.05


def test_the_silence_of_someone_who_marks_nothing_says_little():
    found = verdict("x --", "x-  ", *["xx--"] * 60, *["x---", "-x--"] * 2)
    doubt = 1 - found.probability
    assert doubt[0] < doubt[1] / 3


def test_gold_teaches_which_of_two_is_right():
    lessons = ["x-x", "xxx", "-x-"] * 20
    assert verdict("x- ", "-x ", *lessons, gold=[2]).kept[:2].tolist() == [True, False]


def test_lone_views_teach_nothing():
    shared = ["x-", "xx", "xx", "-x", "xx"]
    diluted = verdict(*shared, *["x "] * 500).probability[:5]
    assert diluted == pytest.approx(verdict(*shared).probability, abs=0.02)


def test_an_object_fares_as_others_of_its_kind():
    kinds = np.array([0, 1, -1, *[0] * 30, *[1] * 30])
    found = verdict(*["x--"] * 3, *["xxx"] * 30, *rotations("x--", 10), kinds=[kinds])
    assert found.probability[0] > found.probability[2] > found.probability[1]


def test_nothing_here_is_surer_with_more_views():
    found = verdict("-  ", "-- ", "---", "x--", *["xxx"] * 20, *rotations("xx-", 2))
    alone, two, three, disputed = np.exp(-found.n_real[:4])
    assert alone < two < three
    assert disputed < 0.9 < two


@pytest.mark.parametrize(
    ("geometry", "people", "options", "least"),
    [
        (Boxes(), [Person()] * 2, {}, 0.93),
        (Boxes(), [Person()] * 4, {"n_scenes": 15}, 0.97),
        (Boxes(), [Person(0.8)] * 2 + [Person(0.1, 2, 0.2)], {}, 0.9),
        (Boxes(), [Person(0.9, 0.02)] + [Person(0.25, 0.02)] * 3, {}, 0.92),
        (Boxes(), [Person(0.35, 0.03)] * 5, {}, 0.84),
        (Boxes(), [Person(0.85)] * 5, {"decoys": 1}, 0.85),
        (Spans(), [Person()] * 3, {}, 0.86),
        (Spans(), [Person(0.6, 0.02, 0.02)] * 2, {}, 0.8),
    ],
    ids=["pair", "small", "spammer", "lazy", "hasty", "decoys", "spans", "hasty pair"],
)
def test_simulated_teams_beat_their_best_member(geometry, people, options, least):
    crowd = simulate(geometry, people, **options)
    merged = merge(geometry, crowd.marks)
    f1 = crowd.f1(merged.scenes[merged.kept], merged.shapes[merged.kept])
    assert f1 > max(least, *map(crowd.f1_of, range(len(people))))


def test_probabilities_are_calibrated():
    crowd = simulate(Boxes(), [Person(0.75, 0.1)] * 3)
    merged = merge(Boxes(), crowd.marks)
    hits = crowd.hits(merged.scenes, merged.shapes)
    bins = (merged.probability * 10).astype(int)
    assert np.abs(np.bincount(bins, merged.probability - hits)).sum() / len(hits) < 0.08


def test_a_hasty_team_leaves_more_unmarked():
    crowds = [simulate(Boxes(), [Person(recall, 0.02)] * 3) for recall in (0.95, 0.4)]
    careful, hasty = (merge(Boxes(), x.marks).missed.sum() / len(x.true_scenes) for x in crowds)
    assert careful < 0.02
    assert hasty == pytest.approx(0.6**3, abs=0.1)
