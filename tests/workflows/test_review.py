"""The review tab, on a real server and in a real browser."""

import re
from pathlib import Path

import pytest

from tests.live import choice

# Majority vote is 1, 0.67, 0.33 and 0.75 sure of these.
VOTES = ("cat cat cat", "cat cat dog", "cat dog bird", "dog dog dog bird")
MANUAL = Path(__file__).parents[2] / "docs" / "review.md"


def sync(live, project):
    live.run("sync", "--project", project, "--method", "mv")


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
