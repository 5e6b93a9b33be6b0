"""A bias or a mix-up of classes is named where there is one, and only there."""

import numpy as np
import pytest

from ls_misc.report import build_report, render_html
from ls_misc.run import Run
from tests.questions.helpers import aggregate, choices, item, task, ticks, view
from tests.simulate import simulate

GRADES = ("Poor", "Fair", "Good", "Fine", "Great")
STARS = '<Rating name="q" toName="text" maxRating="5"/>'
NUMBER = '<Number name="q" toName="text"/>'


def report_of(control, rows, answer, **rules):
    tasks = (task(n, *map(answer, row)) for n, row in enumerate(rows.tolist(), 1))
    return build_report(Run(decision=aggregate(view(control), *tasks, **rules)))


def ratings(*biases):
    rng = np.random.default_rng(0)
    exact = rng.uniform(2, 4, (600, 1)) + rng.normal(biases, 0.2, (600, len(biases)))
    return exact.round().clip(1, 5).astype(int)


def stars(value):
    return [item("q", "rating", value)]


def flags_in(report):
    return {one.id: [flag.text for flag in one.flags] for one in report.people if one.flags}


@pytest.mark.parametrize(
    ("biases", "expected"),
    [
        ((0, 0, 0), {}),
        ((0, 0, 0.5), {3: ["rates 0.5 higher than the others"]}),
        ((0, -1, 0, 0), {2: ["rates 1 lower than the others"]}),
        ((0, 0.5), {2: ["rates 0.5 higher than the other annotator"]}),
    ],
)
def test_a_bias_is_named_in_place_of_a_low_accuracy(biases, expected):
    report = report_of(STARS, ratings(*biases), stars)
    assert flags_in(report) == expected
    named = [finding.title for finding in report.attention if finding.kind == "biased"]
    assert len(named) == len(expected)
    assert all(title.split(" rates ")[1] in render_html(report) for title in named)


def test_a_scale_of_words_counts_a_bias_in_steps():
    report = report_of(
        choices("q", *GRADES),
        ratings(0, 0, 0.5),
        lambda value: ticks(q=GRADES[value - 1]),
        class_order=GRADES,
    )
    assert flags_in(report) == {3: ["rates 0.5 steps nearer to “Great” than the others"]}


def test_a_slip_of_the_keys_neither_makes_nor_hides_a_bias():
    rng = np.random.default_rng(0)
    numbers = rng.uniform(100, 900, (200, 1)) + rng.normal((0, 0, 20), 2, (200, 3))
    numbers[7, 0] *= 100
    report = report_of(NUMBER, numbers.round(), lambda value: [item("q", "number", value)])
    assert flags_in(report) == {3: ["answers 20 higher than the others"]}
    found = {one.id: one.bias for one in report.questions[0].annotators}
    assert found == pytest.approx({1: 0, 2: 0, 3: 20}, abs=1)


def test_guessing_on_high_ratings_is_no_bias():
    rows = ratings(1.5, 1.5, 1.5, 0)
    rows[:, 3] = np.random.default_rng(1).integers(1, 6, len(rows))
    assert flags_in(report_of(STARS, rows, stars)) == {4: ["does little better than guessing"]}


@pytest.mark.parametrize("is_confused", [False, True])
def test_a_mix_up_must_be_more_than_common_classes_explain(is_confused):
    team = simulate(600, 3, 4, accuracy=0.75, class_shares=[0.45, 0.45, 0.05, 0.05])
    rows = team.votes.labels.reshape(-1, 3).copy()
    if is_confused:
        swapped = (rows % 2 == 0) & (np.random.default_rng(1).random(rows.shape) < 0.15)
        rows[swapped] = 2 - rows[swapped]
    report = report_of(choices("q", *"abcd"), rows, lambda label: ticks(q="abcd"[label]))
    found = [finding.title for finding in report.attention if finding.kind == "confused"]
    assert found == (["“a” and “c” are often mixed up"] if is_confused else [])


def test_classes_that_are_only_numbered_have_no_bias():
    rows = simulate(600, 3, 4, accuracy=0.8).votes.labels.reshape(-1, 3) + 1
    rows[::2, 2] = np.where(rows[::2, 2] == 1, 4, rows[::2, 2])
    report = report_of(choices("q", *"1234"), rows, lambda label: ticks(q=str(label)))
    assert [one.bias for one in report.questions[0].annotators] == [None] * 3
