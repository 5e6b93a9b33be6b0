"""What the editor stores that a config does not show: spellings, repetitions and defaults."""

import pytest

from ls_misc.questions.config.infer import infer_config
from tests.live import run
from tests.questions.drawn import box, labels, on_image, said_of
from tests.questions.helpers import (
    aggregate,
    annotation,
    answers,
    branch,
    choices,
    item,
    left_out,
    pushed,
    row,
    task,
    ticks,
    view,
)

OUR_OWN = "our own prediction, unchanged"
ODD = choices("odd", '<Choice value="x">R&amp;D</Choice>', "Under $10", "other", choice="multiple")
SHARED = choices("first", "$first", branch("Fruit", "Fig"), tag="Taxonomy", sharedStore="tree")
SHARED += choices("second", tag="Taxonomy", sharedStore="tree")
LEGACY = choices("added", branch("Pets", "Cat"), tag="Taxonomy", legacy="true")
HIDDEN_NUMBER = (
    '<View visibleWhen="choice-selected" whenTagName="odd" whenChoiceValue="other">'
    '<Number name="count" toName="text" defaultValue="1"/></View>'
)
HABITS = view(ODD, SHARED, LEGACY, HIDDEN_NUMBER)
STORED = [
    item("odd", "choices", ["R&amp;D", "Under undefined"]),
    item("first", "taxonomy", [["$first"]]),
    item("second", "taxonomy", [["Fruit", "Fig"]]),
    item("added", "taxonomy", [["Pets", "Ferret"]]),
]
DEFAULT = item("count", "number", 1)
DATA = {"text": "A note", "first": "not filled in"}


def repeater(*controls, on="$lines", flag="{{idx}}"):
    return f'<Repeater on="{on}" indexFlag="{flag}">{"".join(controls)}</Repeater>'


def test_answers_are_read_and_written_as_the_editor_stores_them():
    decision = aggregate(HABITS, task(1, [*STORED, DEFAULT], [*STORED, DEFAULT], data=DATA))
    assert (pushed(decision), left_out(decision)) == (answers(STORED), {})


def test_an_import_may_hold_the_spelling_that_was_meant():
    meant = [item("odd", "choices", ["R&D", "Under $10"])]
    assert pushed(aggregate(view(ODD), task(1, meant))) == answers(STORED[:1])


def test_options_that_the_editor_spells_alike_get_no_vote_by_chance():
    config = view(choices("q", "Under $10", "Under $20"))
    votes = [[item("q", "choices", [label])] for label in ("Under undefined", "Under $10")]
    found = row(aggregate(config, task(1, *votes)))
    assert (found.label, found.status) == ("Under $10", "lost-votes")


@pytest.mark.parametrize(("number", "votes"), [(1, False), (2, True)])
def test_a_default_number_does_not_make_our_prediction_a_vote(number, votes):
    ours = aggregate(HABITS, task(1, STORED)).proposals()[1].result
    accepted = [*ours, {**item("count", "number", number), "id": "new"}]
    assert (OUR_OWN not in left_out(aggregate(HABITS, task(1, STORED, accepted)))) == votes
    edited = [*ours[1:], {**DEFAULT, "id": "new"}]
    assert OUR_OWN not in left_out(aggregate(HABITS, task(1, STORED, edited)))


def test_nor_does_it_when_our_prediction_ticks_nothing():
    ours = {"id": 7, "model_version": "ls-misc", "result": []}
    accepted = annotation(2, [DEFAULT], parent_prediction=7, lead_time=2)
    decision = aggregate(view(ODD, HIDDEN_NUMBER), task(1, [], accepted, predictions=[ours]))
    assert left_out(decision) == {OUR_OWN: 1}


def test_a_repeater_gives_the_same_with_its_config_as_without():
    stars = '<Rating name="stars_{{idx}}" toName="text"/>'
    config = view(repeater(choices("ok_{{idx}}", "yes", "no"), stars))
    long = [*ticks(ok_0="yes", ok_11="no"), item("stars_11", "rating", 4)]
    tasks = task(1, long, long, ticks(ok_11="yes")), task(2, ticks(ok_0="no"), ticks(ok_0="no"))
    given, inferred = aggregate(config, *tasks), aggregate(infer_config(tasks), *tasks)
    assert sorted(r[:6] for r in given.rows()) == sorted(r[:6] for r in inferred.rows())
    assert (pushed(given), left_out(given)) == (answers(long), {})
    assert pushed(aggregate(config, *tasks, questions=["ok_11"])) == {"ok_11": ["no"]}


def test_a_repetition_is_asked_only_of_tasks_that_have_its_entry_and_with_its_options():
    tags = choices("tag_#_@", choice="multiple", value="$lines[#].words[@].tags")
    config = view(repeater(repeater(tags, on="$lines[#].words", flag="@"), flag="#"))
    a, b = ({"words": [{"tags": [{"value": value}]}]} for value in "ab")
    both, one = ticks(tag_1_0="b"), ticks(tag_0_0="a")
    tasks = task(1, both, both, data={"lines": [a, b]}), task(2, one, one, data={"lines": [a]})
    found = {(r.task, r.question): r.label for r in aggregate(config, *tasks).rows()}
    assert found == {(1, "tag_0_0"): "", (1, "tag_1_0"): "b", (2, "tag_0_0"): "a"}


def test_a_task_that_takes_a_repeater_past_the_limit_is_left_out():
    long, short = (ticks(**{f"ok_{index}": "yes" for index in range(n)}) for n in (1001, 2))
    config = view(repeater(choices("ok_{{idx}}", "yes")))
    decision = aggregate(config, task(1, long, short), task(2, short, short))
    assert list(decision.polls.too_large) == [1]
    assert {(row.task, row.question) for row in decision.rows()} == {(2, "ok_0"), (2, "ok_1")}
    assert not decision.polls.ledger.warnings


@pytest.mark.parametrize(
    "text",
    [
        "task,annotator,question,label\n1,1,ok_2,no\n1,2,ok_2,no\n",
        "annotation_id,annotator,created_at,id,lead_time,ok_2,updated_at\n1,1,,1,,no,\n2,2,,1,,no,\n",
    ],
)
def test_a_table_and_a_csv_export_may_answer_a_repeater(text, tmp_path):
    (votes := tmp_path / "votes.csv").write_text(text)
    (config := tmp_path / "config.xml").write_text(view(repeater(choices("ok_{{idx}}", "no"))))
    assert "\n1,ok_2,no," in run("aggregate", votes, "--label-config", config, "-o", "-").stdout


def test_the_editor_shows_our_prediction_and_accepting_it_is_no_vote(live, page):
    live.skip_if_older("lays out its editor differently")
    from playwright.sync_api import expect

    line = '<Text name="line_{{idx}}" value="$lines[{{idx}}].text"/>'
    line += choices("ok_{{idx}}", "yes", "no", toName="line_{{idx}}")
    line += '<Labels name="who_{{idx}}" toName="line_{{idx}}"><Label value="Name"/></Labels>'
    project = live.project(view(ODD, SHARED, LEGACY, HIDDEN_NUMBER, repeater(line)))
    name = {"start": 0, "end": 3, "text": "Bob", "labels": ["Name"]}
    repeated = [
        {**item("ok_0", "choices", ["yes"]), "to_name": "line_0"},
        {**item("ok_1", "choices", ["no"]), "to_name": "line_1"},
        {"id": "a", "from_name": "who_1", "to_name": "line_1", "type": "labels", "value": name},
    ]
    votes = [live.annotation(number, [*STORED, DEFAULT, *repeated]) for number in (1, 2)]
    data = {**DATA, "lines": [{"text": "It rains."}, {"text": "Bob left."}]}
    live.add_tasks(project, [{"data": data, "annotations": votes}])
    summary = live.json("sync", "--project", project)
    assert (summary["created"], summary["left_out"], summary["not_aggregated"]) == (1, {}, {})

    pre_filled = {"model_version": "ls-misc", "show_collab_predictions": True}
    live.api("PATCH", f"projects/{project}/", {**pre_filled, "maximum_annotations": 3})
    page.goto(f"/projects/{project}/data?labeling=1")
    page.wait_for_selector('input[name="no"]:checked', state="attached")
    ticked = page.eval_on_selector_all(".lsf-choice input:checked", "all => all.map(e => e.name)")
    assert ticked == ["R&amp;D", "Under undefined", "yes", "no"]
    expect(page.locator(".taxonomy .ant-select-selection-item")).to_have_text(["$first", "Fig"])
    expect(page.get_by_text("Ferret")).to_be_visible()
    expect(page.locator(".htx-highlight")).to_have_text("Bob")
    with page.expect_response(
        lambda reply: reply.request.method == "POST" and "/annotations" in reply.url
    ) as sent:
        page.get_by_role("button", name="submit").first.click()
    assert "count" in {entry["from_name"] for entry in sent.value.json()["result"]}
    again = live.json("sync", "--project", project)
    assert (again["left_out"], again["unchanged"]) == ({OUR_OWN: 1}, 1)


@pytest.mark.parametrize(
    ("ids", "first_shown"),
    [
        ([4294967295, "x", 4294967294, 2000000000], "2000000000 4294967294 4294967295 x"),
        ([2.5, 3.0, True, 1e-7, 1e21, -0.0], "0 3 2.5 true 1e-7 1e+21"),
        ([12345678901234567890, "07", 7], "7 12345678901234567000 07"),
    ],
)
def test_the_ids_of_a_ranking_are_spelled_and_ordered_as_in_javascript(ids, first_shown):
    config = '<View><List name="list" value="$hits"/><Ranker name="rank" toName="list"/></View>'
    untouched, moved = first_shown.split(), first_shown.split()[::-1]
    votes = [[item("rank", "ranker", {"rank": order})] for order in (untouched, untouched, moved)]
    decision = aggregate(config, task(1, *votes, data={"hits": [{"id": one} for one in ids]}))
    assert (pushed(decision), left_out(decision)) == ({"rank": {"rank": moved}}, {})


@pytest.mark.parametrize("label", ["Van, moving", "Van"])
def test_a_condition_on_a_label_is_tried_whole_and_in_parts(label):
    boxes = f'<RectangleLabels name="thing" toName="image">{labels(label)}</RectangleLabels>'
    asked = choices(
        "way", "in", "out", toName="image", perRegion="true", whenLabelValue="Van, moving"
    )
    van = box(10, 10, label)
    decision = aggregate(
        on_image(boxes, asked), task(1, [van, said_of(van, "way", "choices", ["in"])])
    )
    assert row(decision, "way").label == "in"


def test_a_condition_on_a_choice_is_not_split_without_visible_when():
    config = view(
        choices("ok", "No, sorry", "Yes"), choices("why", "late", whenChoiceValue="No, sorry")
    )
    decision = aggregate(
        config, task(1, [item("ok", "choices", ["No, sorry"]), *ticks(why="late")])
    )
    assert pushed(decision) == {"ok": ["No, sorry"], "why": ["late"]}
