"""A change of guideline: which votes count, what comes up for review, and what the report finds."""

import csv
import json
import random
from dataclasses import replace
from datetime import date, datetime, timezone

import pytest

import ls_misc
from benchmarks.annotators.guideline import CHOICES, SPANS, date_of, decided, search, task_of
from ls_misc.decide.doubts import doubts, limit_for
from ls_misc.decide.summary import Summary
from tests.live import choice, run
from tests.questions import every_kind
from tests.questions.helpers import PETS, annotation, choices, item, moment, ticks, view

CHANGE, LATER = moment(100), 200
TEAM = replace(SPANS, tasks=240, overlap=3, accuracy=0.97)
HALFWAY = date_of(120)


def export(*tasks):
    """Tasks numbered from 1, each given as its annotations."""
    return [{"id": n, "data": {"text": "a"}, "annotations": own} for n, own in enumerate(tasks, 1)]


def old(*answers):
    return [annotation(who, answer) for who, answer in enumerate(answers, 1)]


def rows(decision):
    return [(row.label, row.status) for row in decision.rows()]


def report(tmp_path, tasks, config, *options):
    votes, markup, figures = (tmp_path / name for name in ("v.json", "c.xml", "report.json"))
    votes.write_text(json.dumps(tasks))
    markup.write_text(config)
    run("report", votes, "--label-config", markup, "--output", figures, *options)
    return json.loads(figures.read_text())


def of_kind(figures, kind):
    return [finding for finding in figures["attention"] if finding["kind"] == kind]


def test_only_later_votes_count_where_there_are_any():
    tasks = export(
        old("cat", "cat", "cat"),
        [*old("cat", "cat", "cat"), annotation(4, "dog", at=LATER)],
        [*old("cat", "cat"), annotation(3, "dog", edited=LATER)],
        [*old("cat", "cat"), annotation(3, [], at=LATER, was_cancelled=True)],
        [*old("cat", "cat"), annotation(3, [], at=LATER)],
    )
    decision = decided(tasks, PETS, guideline_changed=CHANGE)
    stale, redone = ("cat", "outdated"), ("dog", "single-vote")
    assert rows(decision) == [stale, redone, redone, stale, stale]
    assert len(decision.proposals()) == 5
    assert {1, 4, 5} <= {doubt.task for doubt in doubts(decision, limit_for(decision))}
    assert Summary.of(decision).left_out["superseded since the guideline changed"] == 5


def test_earlier_ground_truth_is_outdated_too():
    def flagged():
        return annotation(3, "bird", edited=50, ground_truth=True)

    tasks = export(
        [*old("cat", "cat"), flagged()],
        [*old("cat", "cat"), flagged(), annotation(4, "dog", at=LATER)],
        [flagged(), annotation(3, "dog", at=LATER)],
    )
    decision = decided(tasks, PETS, guideline_changed=CHANGE, ground_truth="trust")
    assert rows(decision) == [("bird", "outdated"), ("dog", "single-vote"), ("dog", "single-vote")]
    assert decision.scores()[1] < limit_for(decision)


def test_a_later_review_leaves_what_it_passes_over_and_gold_blames_nobody(tmp_path):
    config = view(choices("pet", "cat", "dog"), choices("size", "big", "small"))
    both = ticks(pet="cat", size="big")
    tasks = export([*old(both, both), annotation(9, ticks(pet="dog"), at=LATER)], old(both, both))
    (tmp_path / "gold.csv").write_text("task,pet\n2,dog\n")
    rules = {"guideline_changed": CHANGE, "reviewers": ["9"], "gold": tmp_path / "gold.csv"}
    decision = decided(tasks, config, **rules)
    assert rows(decision) == [("dog", "ground-truth")] * 2 + [("big", "outdated")] * 2
    assert decision.outcomes["pet"].poll.is_ground_truth.all()


def test_only_a_superseded_vote_for_a_dropped_label_is_no_loss():
    redone = [*old("fish", "fish"), annotation(3, "dog", at=LATER)]
    summary = Summary.of(decided(export(redone, old("cat", "cat")), PETS, guideline_changed=CHANGE))
    assert (summary.lost_votes, summary.warnings) == ([], [])

    lost_since = [*old("cat"), annotation(2, "fish", at=LATER), annotation(3, "dog", at=LATER)]
    decision = decided(
        export(redone, lost_since, old("fish", "cat")), PETS, guideline_changed=CHANGE
    )
    assert rows(decision) == [("dog", "single-vote"), ("dog", "lost-votes"), ("cat", "lost-votes")]
    assert decision.polls.shares() == {2: 0.5, 3: 0.5}
    assert [loss.tasks for loss in Summary.of(decision).lost_votes] == [2]


def test_a_tables_later_vote_for_a_dropped_label_is_a_loss(tmp_path):
    table, config = tmp_path / "votes.csv", tmp_path / "config.xml"
    config.write_text(PETS)
    table.write_text(
        "task,annotator,label,date\n1,ana,fish,2026-02-01\n1,bo,dog,2026-03-02\n"
        "2,ana,fish,2026-03-02\n2,bo,dog,2026-03-02\n"
    )
    result = run("aggregate", table, "--label-config", config, "--guideline-changed", "2026-03-01")
    statuses = [row["status"] for row in csv.DictReader(result.stdout.splitlines())]
    assert statuses == ["single-vote", "lost-votes"]


@pytest.mark.parametrize(
    ("day", "warning"), [("2001-01-01", "changes nothing"), ("2999-01-01", "in the future")]
)
def test_a_date_outside_the_votes_gets_a_warning(day, warning):
    decision = decided(export(old("cat", "cat")), PETS, guideline_changed=day)
    (text,) = Summary.of(decision).warnings
    assert warning in text


def test_a_file_says_how_many_of_its_tasks_are_outdated(tmp_path):
    votes = tmp_path / "votes.json"
    redone = [annotation(who, "dog", at=LATER) for who in (1, 2, 3)]
    votes.write_text(json.dumps(export(old("cat", "cat", "cat"), redone)))
    command = "aggregate", votes, "--guideline-changed", CHANGE, "--output", tmp_path / "out.csv"
    assert "On 1 task, the file has answers from before" in run(*command).output
    assert json.loads(run(*command, "--min-confidence", 0.8, "--json").stdout)["outdated"] == 0


def test_every_kind_of_question():
    def votes(at):
        return [annotation(who, result, at=at) for who, result in enumerate(every_kind.RESULTS, 1)]

    tasks = export(votes(0), [*votes(0)[1:], votes(LATER)[0]])
    tasks = [{**task, "data": every_kind.DATA} for task in tasks]
    decision = decided(tasks, every_kind.CONFIG, guideline_changed=CHANGE)
    statuses = {(row.task, row.status) for row in decision.rows() if row.status != "hidden"}
    assert statuses == {(1, "outdated"), (2, "single-vote")}


def test_texts_dates_and_answers_on_regions(tmp_path):
    config = view(
        '<TextArea name="said" toName="text" required="true"/>',
        '<DateTime name="day" toName="text" only="date"/>',
        '<Image name="image" value="$image"/><RectangleLabels name="box" toName="image">',
        '<Label value="Car"/></RectangleLabels>',
        '<Rating name="size" toName="image" perRegion="true"/>',
    )

    def result(width):
        place, head = {"x": 1, "y": 1, "width": width, "height": 9}, {"id": "a", "to_name": "image"}
        return [
            {**item("said", "textarea", None), "value": {"text": [f"{width} cars"]}},
            item("day", "datetime", f"2026-01-{width}"),
            {
                **head,
                "from_name": "box",
                "type": "rectanglelabels",
                "value": {**place, "rectanglelabels": ["Car"]},
            },
            {
                **head,
                "from_name": "size",
                "type": "rating",
                "value": {**place, "rating": width // 10},
            },
        ]

    earlier = result(10), result(10)
    tasks = export(old(*earlier), [*old(*earlier), annotation(3, result(30), at=LATER)])
    found = rows(decided(tasks, config, guideline_changed=CHANGE))
    assert [status for _, status in found] == ["outdated", "single-vote"] * 4
    assert {"30 cars", "2026-01-30", "3"} < {label for label, _ in found[1::2]}
    assert (
        len(of_kind(report(tmp_path, tasks, config, "--guideline-changed", CHANGE), "outdated"))
        == 4
    )


def test_a_table_needs_times_in_order(tmp_path):
    table, rules = tmp_path / "votes.csv", ls_misc.Rules(guideline_changed=date(2026, 3, 1))
    lines = [f"{task},{who},cat,2026-02-01 10:00" for task in (1, 2) for who in ("ana", "bo", "cy")]
    redo = "1,bo,dog,2026-03-02"

    def write(*lines):
        table.write_text("\n".join(["task,annotator,label,Updated At", *lines]))

    write(*lines, redo)
    (tmp_path / "ls-misc.toml").write_text("guideline-changed = 2026-03-01\n")
    result = run("aggregate", table, "--min-votes", 3, "--config", tmp_path / "ls-misc.toml")
    found = [(row["label"], row["status"]) for row in csv.DictReader(result.stdout.splitlines())]
    assert found == [("dog", "single-vote"), ("cat", "outdated")]
    write(redo, *lines)
    with pytest.raises(ls_misc.InputError, match="oldest first"):
        ls_misc.read(table, rules=rules)
    write(*lines, "2,di,dog,03/02/2026")
    with pytest.raises(ls_misc.InputError, match="without a date on these tasks: 2"):
        ls_misc.read(table, rules=rules)
    with pytest.raises(ls_misc.InputError, match="takes a date, not 'March'"):
        ls_misc.Rules(guideline_changed="March")


def touched_tasks(project):
    earlier = project.truths(0)[: project.tasks // 2]
    return {task: new for task, (_, before, new) in enumerate(earlier, 1) if before != new}


def test_the_report_gives_the_option_and_is_true_under_it(tmp_path):
    tasks, touched = TEAM.export(0), touched_tasks(TEAM)
    (finding,) = of_kind(report(tmp_path, tasks, TEAM.config), "guideline-changed")
    assert finding["level"] == "act"
    assert "Person" in finding["advice"]
    option, since = finding["command"].split()
    assert date_of(120 - 12) < since < date_of(120 + 12)

    figures = report(tmp_path, tasks, TEAM.config, option, HALFWAY)
    assert not of_kind(figures, "guideline-changed")
    assert of_kind(figures, "outdated")
    wrong = figures["summary"]["expected_wrong"]
    assert wrong["wrong_regions_low"] < len(touched) < wrong["wrong_regions_high"]
    assert figures["doubtful"]["total"] >= 120
    assert {row["task"] for row in figures["doubtful"]["rows"][: len(touched)]} == set(touched)


def test_one_persons_redo_wins_and_nobody_is_blamed(tmp_path):
    tasks, truths = TEAM.export(0), TEAM.truths(0)
    for task, (_, _, new) in zip(tasks[:120], truths, strict=False):
        redo = {"id": 1000 * task["id"] - 1, "completed_by": 5, "created_at": date_of(300)}
        task["annotations"].append({**redo, "result": new})
    proposals = decided(tasks, TEAM.config, guideline_changed=HALFWAY).proposals()
    for task, new in touched_tasks(TEAM).items():
        assert [one["value"] for one in proposals[task].result] == [one["value"] for one in new]
    figures = report(tmp_path, tasks, TEAM.config, "--guideline-changed", HALFWAY)
    assert not [person for person in figures["people"] if person["flags"]]


def test_the_content_blames_nobody_for_the_old_rule(tmp_path):
    project = replace(CHOICES, accuracy=1.0, moved=0.8)
    figures = report(
        tmp_path, project.export(0), project.config, "--guideline-changed", date_of(300)
    )
    assert min(person["accuracy"] for person in figures["people"]) > 0.95


@pytest.mark.parametrize("options", [(), ("--guideline-changed", date_of(300)), ("--anonymise",)])
def test_whoever_keeps_to_the_old_rule_is_named(tmp_path, options):
    project = replace(SPANS, keeper=True)
    figures = report(tmp_path, project.export(1), project.config, *options)
    (finding,) = of_kind(figures, "old-rule")
    if "--anonymise" in options:
        assert "certain words" in finding["title"]
        assert "Prof" not in json.dumps(figures)
    else:
        assert finding["annotators"] == [1]


@pytest.mark.parametrize("project", [SPANS, CHOICES])
@pytest.mark.parametrize("what", [{}, {"new_batch": True}, {"new_people": True}])
def test_steady_work_other_tasks_and_other_people_are_no_change(project, what):
    project = replace(project, changes=False, **what)
    assert search(project.export(7), project.config)[0] is None


@pytest.mark.parametrize(
    ("is_new_batch", "lag", "is_sure"), [(0, 0, False), (0, 60, True), (1, 60, None)]
)
def test_without_content_only_tasks_seen_on_both_sides_tell(is_new_batch, lag, is_sure):
    draw, tasks = random.Random(0), []
    for number in range(400):
        stars, task = draw.choice([1, 2, 2, 3]), task_of(number, "", [])
        for who in range(1, 5):
            at = number + lag * (who % 2)
            value = stars + 2 * ((number if is_new_batch else at) >= 200)
            vote = annotation(who, [item("stars", "rating", value)], created_at=date_of(at))
            task["annotations"].append({**vote, "updated_at": date_of(at)})
        tasks.append(task)
    change, _ = search(tasks, view('<Rating name="stars" toName="text"/>'))
    assert (change and change.is_sure) is is_sure


def test_on_a_project_a_redo_keeps_its_prediction_and_the_rest_is_reviewed(live, tmp_path):
    project, tasks = live.pets(*["cat cat cat", "dog dog dog"] * 15)
    option = "--guideline-changed", datetime.now(timezone.utc).isoformat()
    live.annotate(tasks[0], 4, choice("bird"))
    on_project = "--project", project, "--min-votes", 3, "--reviewer", "admin@example.com", *option
    live.run("sync", *on_project)
    assert live.labels(project)[tasks[0]] == "bird"
    live.run("report", *on_project, "--output", page := tmp_path / "report.html")
    assert f"review --project {project} {' '.join(option)}" in page.read_text()
    assert page.read_text().count("that is outdated, or less than") == 2
    listed = live.json("review", *on_project, "--audit", 30)["tasks"]
    assert set(tasks[1:]) <= {doubt["task"] for doubt in listed}

    for task in tasks:
        live.api("POST", f"tasks/{task}/annotations/", {"result": choice("bird")})
    (measured,) = live.json("sync", *on_project)["audit"]["measured"]
    assert (measured["tasks"], round(measured["value"], 2)) == (30, 0.03)
