"""The review tab, on a real server and in a real browser."""

import json
import re
from pathlib import Path

import pytest

from ls_misc.settings import Job, Method
from ls_misc.studio.client import Studio
from ls_misc.workflows.review import STEPS
from ls_misc.workflows.sync.live import LiveSyncer
from tests.live import choice
from tests.questions.helpers import answers, choices, ticks, view
from tests.workflows.test_reviewer import ADMIN_REVIEWS, COLOURS, SPAN, SPANS, project_of

# Majority vote is 1, 0.67, 0.33 and 0.75 sure of these.
VOTES = ("cat cat cat", "cat cat dog", "cat dog bird", "dog dog dog bird")
MANUAL = Path(__file__).parents[2] / "docs" / "review.md"


def sync(live, project, *options):
    live.run("sync", "--project", project, "--method", "mv", *options)


def review(live, project, *options):
    return live.json("review", "--project", project, *options)


def listed(live, result):
    tab = result["url"].split("tab=")[1]
    return [task["id"] for task in live.api("GET", "tasks/", view=tab, include="id")["tasks"]]


def selection(live, project):
    settings = live.api("GET", f"projects/{project}/")
    return settings["model_version"], settings["show_collab_predictions"]


def test_the_tab_is_planned_made_once_and_kept_in_step(live, faults):
    project, tasks = live.pets(*VOTES)
    assert "ls-misc sync" in live.run("review", "--project", project, ok=False).stderr
    sync(live, project)
    faults.sent.clear()
    planned = review(live, project, "--dry-run")
    assert (planned["tab"], planned["url"], faults.writes) == ("created", None, [])

    made = review(live, project)
    assert made["changes"] == planned["changes"]
    assert listed(live, made) == [d["task"] for d in made["tasks"]] == [tasks[i] for i in (2, 1, 3)]
    assert selection(live, project) == ("ls-misc", False)
    default, ours = live.api("GET", "dm/views/", project=project)
    assert default["data"]["title"] == "Default"

    resized = {**ours["data"], "columnsWidth": {"tasks:id": 99}}
    live.api("PATCH", f"dm/views/{ours['id']}/", {"project": project, "data": resized})
    faults.sent.clear()
    assert review(live, project)["changes"] == []
    assert faults.writes == []

    assert listed(live, review(live, project, "--max-confidence", 0.5)) == [tasks[2]]
    assert live.api("GET", f"dm/views/{ours['id']}/")["data"]["columnsWidth"] == {"tasks:id": 99}

    # Saving Settings > Annotation sends this, which clears the selected version.
    live.api("PATCH", f"projects/{project}/", {"show_collab_predictions": False})
    assert listed(live, made) == []
    assert len(listed(live, review(live, project))) == 3


def test_a_tab_that_saved_settings_have_emptied_is_reported_until_it_is_mended(live):
    def warnings():
        return live.json("sync", "--project", project, "--method", "mv")["warnings"]

    project, _ = live.pets(*VOTES)
    sync(live, project)
    tab = review(live, project, "--max-confidence", 0.7)
    live.api("PATCH", f"projects/{project}/", {"show_collab_predictions": False})
    (warning,) = warnings()
    assert listed(live, tab) == []
    checks = live.json("setup", "--project", project)["checks"]
    assert {"name": "review", "status": "warning", "message": warning} in checks

    live.run(*re.search("`ls-misc (.*)`", warning)[1].split())
    assert (len(listed(live, tab)), warnings()) == (2, [])


def test_the_tab_and_the_report_list_the_same_tasks(live, tmp_path):
    def reported():
        live.run("report", "--project", project, "--method", "mv", "--output", tmp_path / "r.json")
        report = json.loads((tmp_path / "r.json").read_text())
        return [row["task"] for row in report["doubtful"]["rows"]]

    # Three more votes take the first task from 0.82 to 0.86.
    project, tasks = live.pets("cat " * 9 + "dog dog", "cat dog", "cat")
    sync(live, project)
    made = review(live, project, "--max-confidence", 0.85)
    assert listed(live, made) == reported() == [tasks[1], tasks[0]]
    for annotator in (12, 13, 14):
        live.annotate(tasks[0], annotator, "cat")
    sync(live, project)
    assert listed(live, made) == reported() == [tasks[1]]

    # A listener holds 0.86 for 0.87, until the limit comes to lie between them.
    live.annotate(tasks[0], 15, "cat")
    with Studio(live.server) as studio:
        listener = LiveSyncer(studio, Job(project=project, method=Method("mv")))
        assert listener.run_if_changed(lambda: False).updated == 0
        assert "next sync" in review(live, project, "--max-confidence", 0.86)["warnings"][0]
        assert listener.run_if_changed(lambda: False).updated == 1
    assert listed(live, made) == reported() == [tasks[1]]


@pytest.mark.parametrize("version", ["other", ""])
def test_another_model_keeps_its_place_unless_asked(live, faults, monkeypatch, version):
    monkeypatch.setattr("ls_misc.workflows.review.FIXED_LIST_SIZE", 2)
    project, tasks = live.pets(*VOTES, "", maximum_annotations=3)
    body = {"task": tasks[4], "result": choice("bird"), "score": 0.1, "model_version": version}
    live.api("POST", "predictions/", body)
    live.api("PATCH", f"projects/{project}/", {"model_version": version})
    sync(live, project)

    fixed = review(live, project)
    assert listed(live, fixed) == [tasks[1], tasks[2]]
    assert "--replace-model" in fixed["warnings"][0]
    assert len(live.api("GET", f"projects/{project}/next/")["predictions"]) == 1
    faults.sent.clear()
    review(live, project)
    assert faults.writes == []
    assert listed(live, review(live, project, "--max-confidence", 0.1)) == []

    assert listed(live, review(live, project, "--replace-model")) == [tasks[i] for i in (2, 1, 3)]
    assert selection(live, project) == ("ls-misc", False)


def test_an_admin_who_chose_to_prefill_is_only_warned(live):
    project, _ = live.pets("cat dog")
    sync(live, project)
    live.api("PATCH", f"projects/{project}/", {"model_version": "ls-misc"})
    assert "pre-fills" in review(live, project)["warnings"][0]
    assert selection(live, project) == ("ls-misc", True)


@pytest.mark.parametrize("limit", ["0", "90", "nan"])
def test_a_confidence_out_of_range_is_refused(live, limit):
    result = live.run("review", "--project", 1, "--max-confidence", limit, ok=False)
    assert "between 0 and 1" in result.stderr


def test_a_reviewer_settles_a_task_with_the_manuals_bookmark(live, page):
    live.skip_if_older("lays out its editor differently")
    project, tasks = live.pets(*VOTES)
    sync(live, project)
    made = review(live, project)
    (bookmark,) = re.findall(r"^javascript:.*", MANUAL.read_text(), re.MULTILINE)

    def click_bookmark():
        page.evaluate("address => { location.href = address }", bookmark)

    page.goto(made["url"])
    page.get_by_text("Pet 2").wait_for()
    assert page.get_by_text(re.compile(r"^Pet \d")).all_inner_texts() == ["Pet 2", "Pet 1", "Pet 3"]

    page.get_by_text("Pet 2").click()
    page.locator("input[name=bird]:checked").wait_for()
    alerts = []
    page.on("dialog", lambda dialog: (alerts.append(dialog.message), dialog.accept()))
    page.get_by_text("ls-misc", exact=True).click()
    with page.expect_event("dialog"):
        click_bookmark()
    assert alerts == ["Open one annotation, and submit it first."]

    page.get_by_label("Create an annotation").click()
    page.locator("input[name=cat]:not(:checked)").wait_for()
    page.locator("input[name=dog]").click()
    page.get_by_role("button", name="Submit").click()
    page.wait_for_function("Htx.annotationStore.selected?.pk && !Htx.isSubmitting")
    with page.expect_response(lambda reply: reply.request.method == "PATCH"):
        click_bookmark()

    sync(live, project)
    assert live.labels(project)[tasks[2]] == "dog"
    assert listed(live, made) == [tasks[1], tasks[3]]


def start_from(page, tab_name, menu_entry):
    tab = page.locator(".lsf-annotation-button", has_text=tab_name).first
    tab.hover()
    tab.locator(".lsf-annotation-button__trigger").click()
    page.get_by_text(menu_entry).click()
    page.wait_for_function("Htx.annotationStore.selected?.pk == null")


def submit(page, button):
    def is_saved(reply):
        return reply.request.method != "GET" and re.search(
            r"/annotations(/\d+)?/?(\?|$)", reply.url
        )

    with page.expect_response(is_saved):
        page.get_by_text(button, exact=True).click()


def test_the_printed_steps_settle_a_task_from_the_consensus(live, page):
    live.skip_if_older("lays out its editor differently")
    project = live.project(view(SPANS, choices("pet", "cat", "dog", "bird"), COLOURS))
    results = [[SPAN, *ticks(pet=pet, colours="red")] for pet in ("cat", "cat", "dog")]
    votes = [live.annotation(n, result) for n, result in enumerate(results, 1)]
    live.add_tasks(project, [{"data": {"text": "Tom"}, "annotations": votes}])
    sync(live, project)
    made = review(live, project)
    printed = live.run("review", "--project", project).stdout
    assert f"0.67  {made['tasks'][0]['url']}  pet\n" in printed
    assert "\n".join(STEPS) in printed
    compare, ours, duplicate, button = re.findall(r'"(.+?)"', " ".join(STEPS))

    page.goto(made["url"])
    page.get_by_text("Tom", exact=True).click()
    page.get_by_text(compare).click()
    page.locator("input[name=cat]:checked").nth(1).wait_for()
    start_from(page, ours, duplicate)
    page.locator("input[name=red]:checked:enabled").click()
    page.locator("input[name=bird]:enabled").click()
    submit(page, button)
    sync(live, project, *ADMIN_REVIEWS)
    assert answers(live.predictions(project)[0]["result"]) == {"ner": ["Name"], "pet": ["bird"]}
    assert listed(live, made) == []


def test_the_editor_opens_a_prediction_that_only_carries_a_mark(live, page):
    live.skip_if_older("lays out its editor differently")
    project, task = project_of(live, view(COLOURS), ticks(colours="red"), [])
    sync(live, project, "--reviewer", live.annotator(2))
    errors = []
    page.on("pageerror", errors.append)
    page.goto(f"/projects/{project}/data?task={task}")
    start_from(page, "ls-misc", "Duplicate Annotation")
    page.locator("input[name=blue]:enabled").click()
    submit(page, "Submit")
    sync(live, project, *ADMIN_REVIEWS)
    assert (answers(live.predictions(project)[0]["result"]), errors) == ({"colours": ["blue"]}, [])


def test_a_reviewer_clears_a_question_in_a_colleagues_annotation_or_its_copy(live, page):
    live.skip_if_older("lays out its editor differently")
    config, vote = view(choices("pet", "cat", "dog"), COLOURS), ticks(pet="cat", colours="red")
    for button in ("Submit", "Update"):
        project, task = project_of(live, config, vote, vote)
        sync(live, project)
        page.goto(f"/projects/{project}/data?task={task}")
        if button == "Submit":
            start_from(page, "annotato", "Duplicate Annotation")
        page.locator("input[name=red]:checked:enabled").click()
        submit(page, button)
        sync(live, project, *ADMIN_REVIEWS)
        assert answers(live.predictions(project)[0]["result"]) == {"pet": ["cat"]}
