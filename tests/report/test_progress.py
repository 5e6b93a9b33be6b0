"""How far along the work is, who did how much, and what the consensus consists of."""

import json

import pytest

from ls_misc.collect.ledger import Ledger
from ls_misc.collect.polls import Polls
from ls_misc.records.parse import parse_time
from ls_misc.records.tasks import Annotation, Task
from ls_misc.report import render_html
from ls_misc.report.progress import DAY, Work
from tests.live import run
from tests.questions.drawn import BOXES, box, on_image
from tests.report.reports import choices, pets, report_on
from tests.report.test_regions import report

NOW = parse_time("2026-03-31T12:00:00Z")


def done(annotator, days_ago=1, **fields):
    return Annotation(0, annotator, (), created_at=NOW - days_ago * DAY, **fields)


def progress(*tasks, duplicates=None, **options):
    """A task for each overlap and the annotations that follow it."""
    records = [Task(n, rest, {}, overlap=overlap) for n, (overlap, *rest) in enumerate(tasks)]
    polls = Polls([], {}, Ledger(), duplicates=duplicates or {})
    return Work.in_project(records, polls, **options).progress(NOW)


def test_each_task_is_held_to_its_own_overlap():
    tasks = [
        (1, done(1)),
        (1, done(1), done(2), done(3)),
        (3, done(1), done(1), done(2)),
        (2, done(1), done(2, cancelled=True)),
        (3,),
    ]
    found = progress(*tasks)
    assert (found.tasks, found.started, found.finished) == (5, 4, 2)
    assert (found.annotations, found.remaining, found.coverage) == (7, 5, [1, 2, 1, 1])
    assert progress(*tasks, skips_finish=True).finished == 3
    assert progress(*tasks, duplicates={1: [4]}).remaining == 2


def test_the_finish_goes_by_the_recent_pace():
    slow = [(1, done(1, days)) for days in range(20, 60)]
    recent = [(1, done(1, quarter / 4)) for quarter in range(56)]
    found = progress(*slow, *recent, *[(2,)] * 20)
    assert (found.per_day, found.last_active, found.finish) == (4, "2026-03-31", "2026-04-10")
    stalled = progress(*slow, (2,))
    assert (stalled.per_day, stalled.last_active, stalled.finish) == (0, "2026-03-11", None)


def test_an_import_is_no_pace():
    imported = [(1, done(1, 2))] * 500
    assert progress(*imported, (1,)).per_day is None
    assert progress(*imported, (1, done(1, 0)), (1,)).per_day <= 1


def test_a_person_has_one_row_and_an_annotation_counts_once(tmp_path):
    rows = ["task,annotator,question,label"]
    for task in range(40):
        for who in ("u1", "u2", "u3", "u4")[: 4 if task < 30 else 1]:
            pet = "cat" if task % 2 or who == "u4" else "dog"
            rows += [f"{task},{who},pet,{pet}", f"{task},{who},size,{'SML'[task % 3]}"]
    (tmp_path / "votes.csv").write_text("\n".join(rows))
    run("report", tmp_path / "votes.csv", "--output", tmp_path / "report.json")
    found = json.loads((tmp_path / "report.json").read_text())
    assert (found["summary"]["votes"], found["progress"]["annotations"]) == (260, 130)
    assert (found["progress"]["finished"], found["progress"]["coverage"]) == (
        None,
        [0, 10, 0, 0, 30],
    )
    people = [(p["name"], p["annotations"], len(p["flags"])) for p in found["people"]]
    assert people == [("u4", 30, 1), ("u1", 40, 0), ("u2", 30, 0), ("u3", 30, 0)]
    assert found["people"][0]["accuracy"] == pytest.approx(0.75, abs=0.05)


def test_throughput_is_by_the_days_worked():
    # A task every ten minutes from 01:56 UTC, so these take up two days.
    first, second = pets(*["cat cat"] * 100, *["dog -"] * 100).people
    assert (first.per_day, first.median_seconds, first.last_active) == (100, 1, "2001-09-10")
    assert (second.per_day, second.median_seconds, second.last_active) == (100, 2, "2001-09-09")


def shares(found):
    return [(row.label, row.count, row.share) for row in found.questions[0].distribution.rows]


def test_the_classes_of_the_consensus():
    found = pets("dog dog cat", "dog dog dog", "dog dog dog", "cat cat cat")
    assert shares(found) == [("dog", 3, 0.75), ("cat", 1, 0.25), ("bird", 0, 0)]
    ticks = [dict.fromkeys((1, 2), answer) for answer in (["a", "b"], ["a"], ["a"], [])]
    found = report_on(choices("ab", attributes='choice="multiple"'), "choices", ticks)
    assert shares(found) == [("a", 3, 0.75), ("b", 1, 0.25), ("", 1, 0.25)]
    drawn = [box(5, 5), box(50, 5), box(5, 50), box(50, 50, "dog")]
    assert shares(report(on_image(BOXES), [drawn] * 2)) == [("cat", 3, 0.75), ("dog", 1, 0.25)]


def test_what_was_left_out_is_said_before_any_figure():
    control = choices(["cat", "dog"]) + '<TextArea name="remark" toName="text"/>'
    rows = [{1: [pet], 2: [pet]} for pet in ["cat", "dog"] * 10]
    for more, said in [([], "Not aggregated:"), ([{1: ["cat"], 2: ["ant"]}], "Lost votes:")]:
        page = render_html(report_on(control, "choices", rows + more))
        assert page.index(said) < page.index("How far along</h2>")
        assert "Nothing needs attention" not in page
