"""Agreement between drawings, and annotators' faults, on arrays."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.common.simulate_regions import Person, simulate
from benchmarks.regions.region_report import HABITS, flagged
from ls_misc.engine.quality.drawings import Drawings
from ls_misc.engine.quality.intervals import share, share_by_task
from ls_misc.engine.regions.geometry.boxes import Boxes
from ls_misc.engine.regions.geometry.intervals import Intervals
from ls_misc.engine.regions.geometry.spans import Spans
from ls_misc.engine.regions.runs import pairs_with_next


def drawn(geometry, *tasks):
    """Each task is a list of drawings, and each drawing holds ``(start, end)`` pairs."""
    drawings = [drawing for task in tasks for drawing in task]
    owners = np.repeat(np.arange(len(drawings)), list(map(len, drawings)))
    shapes = geometry.pack([shape for drawing in drawings for shape in drawing])
    codes = np.repeat(np.arange(len(tasks)), list(map(len, tasks)))
    return Drawings(geometry, codes, owners, np.zeros_like(owners), shapes)


def alpha(drawings):
    first, second = pairs_with_next(drawings.tasks)
    hits = np.bincount(drawings.matches(first, second)[0], minlength=len(first))
    return drawings.alpha(first, second, hits)


def test_alpha_worked_by_hand():
    a, b = (0, 3), (5, 9)
    # Within the tasks the distances are 1/3, 1 and 0. The 12 across them add up to 25/3.
    found = alpha(drawn(Spans(), [[a, b], [a]], [[a], []], [[], []]))
    assert found.value == pytest.approx(1 - (4 / 9) / (25 / 36))
    assert found.low < found.value < found.high


def test_as_many_marks_are_paired_as_can_be():
    # The closest pair, (0, 10) twice, would leave the other two without a partner.
    drawings = drawn(Intervals(), [[(0, 10), (0, 6)], [(0, 10), (3, 12)]])
    assert len(drawings.matches(np.array([0]), np.array([1]))[0]) == 2


SPANS = st.sets(st.sampled_from([(0, 2), (0, 3), (4, 6), (7, 9)]))


@given(st.lists(st.lists(SPANS, min_size=2, max_size=4), min_size=2, max_size=5))
def test_alpha_is_its_definition(tasks):
    def distance(one, other):
        return len(one ^ other) / max(len(one) + len(other), 1)

    within = [np.mean([distance(*pair) for pair in combinations(task, 2)]) for task in tasks]
    observed = np.average(within, weights=list(map(len, tasks)))
    across = [distance(a, b) for one, other in combinations(tasks, 2) for a in one for b in other]
    expected = 1 - observed / np.mean(across) if any(across) else np.nan
    assert alpha(drawn(Spans(), *tasks)).value == pytest.approx(expected, nan_ok=True)


def test_marks_that_ignore_the_task_earn_nothing():
    rng = np.random.default_rng(0)
    habits = [(0, 10), (20, 30), (40, 50)]
    tasks = [[[s for s in habits if rng.random() < 0.8] for _ in range(3)] for _ in range(600)]
    found = alpha(drawn(Intervals(), *tasks))
    assert found.low < 0 < found.high < 0.1


def test_alpha_is_near_f1_where_chance_is_small():
    marks = simulate(Boxes(), [Person(recall=0.8, strays=0)] * 3, regions=12).marks
    found = alpha(Drawings(Boxes(), marks.scenes, marks.views, marks.labels, marks.shapes))
    assert found.value == pytest.approx(0.8, abs=0.03)


def test_trials_that_go_the_same_way_on_a_task_count_as_one():
    tasks = np.repeat(np.arange(200), 50)
    found = share_by_task(np.zeros_like(tasks), tasks, tasks % 4 == 0, np.ones_like(tasks), 1)
    independent = share(np.array([50]), np.array([200]))
    assert np.ravel(found[:3]) == pytest.approx(np.ravel(independent[:3]), abs=0.002)


@pytest.mark.parametrize("overlap", [2, 3])
@pytest.mark.parametrize("habit", HABITS)
def test_only_the_simulated_annotator_with_a_habit_stands_out(habit, overlap):
    found = flagged(Boxes(), 3, overlap, habit, n_tasks=400, seed=1)
    assert {who for who, _ in found} == ({0} if habit else set())
    assert not habit or (0, habit) in found


@pytest.mark.parametrize("habit", HABITS)
def test_of_two_annotators_neither_is_blamed(habit):
    assert not flagged(Boxes(), 2, 2, habit, n_tasks=400, seed=1)
