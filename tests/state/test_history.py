"""The history cannot be rebuilt, so nothing may cost it its points."""

import json
import stat
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest

from ls_misc.state.folder import StateFolder
from ls_misc.state.history import MAX_POINTS, History, Point, thinned

FORMAT_1 = Path(__file__).with_name("history-format-1.json").read_text()
SERVER, DAY = "http://localhost:8080", 86_400
LAST = Point(
    time=1767312000.5,
    tasks=40,
    finished=12,
    annotations=51,
    labels=70,
    expected_errors=2.25,
    doubtful=3,
    alpha={"pet": 0.74},
    f1={"box": 0.81},
)
NEXT = replace(LAST, time=LAST.time + 60, annotations=52)


@pytest.fixture
def path(tmp_path):
    return StateFolder(tmp_path).history_of(3, "2026-01-01T00:00:00Z")


def test_format_1_opens_and_is_what_is_written(path):
    path.write_text(FORMAT_1)
    history = History(path)
    assert (history.title, history.points[1:]) == ("Pets", [LAST])
    history.add(SERVER, "Animals", replace(LAST, time=NEXT.time))  # Only the title is new.
    assert json.loads(path.read_text()) == json.loads(FORMAT_1) | {"title": "Animals"}
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(path.parent.iterdir()) == [path]


def test_a_point_keeps_its_range_beside_older_points_that_have_none(path):
    path.write_text(FORMAT_1)
    ranged = replace(NEXT, expected_errors_low=0.5, expected_errors_high=6.0)
    History(path).add(SERVER, "Pets", ranged)
    assert History(path).points[1:] == [LAST, ranged]


def test_a_clock_that_was_set_back_keeps_the_newest_point_last(path):
    History(path).add(SERVER, "Pets", LAST)
    History(path).add(SERVER, "Pets", replace(NEXT, time=LAST.time - DAY))
    assert [point.annotations for point in History(path).points] == [51, 52]


def test_a_year_is_bounded_and_every_part_of_it_stays_visible():
    hours = [hour * 3600.0 for hour in range(0, 365 * 24, 8)]
    burst = [hours[-1] + second for second in range(1, 1000)]
    points = []
    for time in hours + burst:
        points = thinned([*points, replace(LAST, time=time)])
    times = [point.time for point in points]
    assert (len(times), times[0], times[-1]) == (MAX_POINTS, 0, burst[-1])
    assert max(later - earlier for earlier, later in pairwise(times)) < 4 * DAY
    assert sum(time > times[-1] - 7 * DAY for time in times) >= 21


@pytest.mark.parametrize(
    "text",
    [
        *(
            "",
            "[]",
            "[" * 100_000,
            FORMAT_1[:200],
            FORMAT_1.replace('"format": 1', '"format": "a"'),
        ),
        *(FORMAT_1.replace("0.74", bad) for bad in ("NaN", "1e999", '"high"')),
        FORMAT_1.replace('"tasks": 40', '"tasks": null'),
    ],
    ids=range(9),
)
def test_a_damaged_file_is_set_aside_whole(path, text, caplog):
    path.write_text(text)
    history = History(path)
    assert (history.points, path.read_text()) == ((), text)
    history.add(SERVER, "Pets", NEXT)
    assert History(path).points == [NEXT]
    assert path.with_suffix(".damaged").read_text() == text
    assert ".damaged" in caplog.text


def test_a_newer_file_is_left_alone(path, caplog):
    path.write_text(newer := '{"format": 2}')
    history = History(path)
    for point in (LAST, NEXT):
        history.add(SERVER, "Pets", point)
    assert (history.points, path.read_text()) == ([LAST, NEXT], newer)
    assert caplog.text.count("newer ls-misc") == 1


def test_what_could_not_be_saved_is_saved_once_it_can_be(tmp_path, caplog):
    (in_the_way := tmp_path / "state").touch()
    history = History(StateFolder(in_the_way).history_of(3, "then"))
    for point in (LAST, NEXT):
        history.add(SERVER, "Pets", point)
    assert "--state-dir" in history.problem
    assert caplog.text.count("Cannot save") == 1
    in_the_way.unlink()
    history.add(SERVER, "Pets", NEXT)
    assert (history.problem, History(history.path).points) == (None, [LAST, NEXT])


def test_without_the_server_the_latest_project_of_that_number_there_is_shown(tmp_path):
    folder = StateFolder(tmp_path)
    History(folder.history_of(3, "before a reset")).add(SERVER, "Old", LAST)
    History(folder.history_of(3, "after it")).add(SERVER, "New", NEXT)
    History(folder.history_of(3, "elsewhere")).add("http://other", "Other", replace(NEXT, time=2e9))
    assert History.last_written(folder, SERVER, 3).title == "New"
    assert History.last_written(folder, SERVER, 33) is None
