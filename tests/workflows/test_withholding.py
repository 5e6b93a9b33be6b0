"""While pre-labelling is on, a task that the label stream can hand out has no answer of ours."""

import json

import pytest

from ls_misc.settings import Job, Method
from ls_misc.studio.client import Studio
from ls_misc.workflows.sync.live import LiveSyncer
from tests.live import choice
from tests.workflows.label_stream import Member, overlaps


class Killed(BaseException):
    """Ends a command at once, as a signal would."""


def sync(live, project, *options, ok=True):
    return live.json("sync", "--project", project, "--method", "mv", *options, ok=ok)


def setup(live, project, *options, ok=True):
    return live.json("setup", "--project", project, *options, ok=ok)


def prelabel(live, project, tasks, label="bird"):
    """Let another model pre-label the tasks."""
    for task in tasks:
        body = {"task": task, "result": choice(label), "model_version": "other"}
        live.api("POST", "predictions/", body)
    live.api("PATCH", f"projects/{project}/", {"model_version": "other"})


def set_prelabelling(live, project, is_on):
    live.api("PATCH", f"projects/{project}/", {"show_collab_predictions": is_on})


def unfinished(live, project):
    """The tasks that Label Studio itself takes for unfinished."""
    listed = live.api("GET", "tasks/", project=project, include="id,is_labeled")["tasks"]
    return {task["id"] for task in listed if not task["is_labeled"]}


def gold_option(folder, task):
    (folder / "gold.csv").write_text(f"task,pet\n{task},bird\n")
    return "--gold", folder / "gold.csv"


def test_a_task_waits_until_it_is_finished_and_again_once_a_vote_is_deleted(live):
    project, (task, _) = live.pets("cat cat", "dog", maximum_annotations=3)
    said = live.run("sync", "--project", project, "--method", "mv").stdout
    assert "1 task still in the label stream" in said
    assert "1 task below --min-votes" in said
    assert live.labels(project) == {}

    vote = live.annotate(task, 3, "dog")
    assert sync(live, project)["waiting"] == 0
    assert live.labels(project) == {task: "cat"}

    live.api("DELETE", f"annotations/{vote['id']}/")
    done = sync(live, project)
    assert (done["waiting"], done["removed"], done["too_few_votes"]) == (1, 1, 1)
    assert live.labels(project) == {}


@pytest.mark.parametrize(
    ("queue", "n_open"), [("REQUEUE_FOR_OTHERS", 2), ("REQUEUE_FOR_ME", 2), ("IGNORE_SKIPPED", 1)]
)
def test_skips_and_repeats_count_as_label_studio_counts_them(live, queue, n_open):
    project, tasks = live.pets(*["cat cat"] * 3, maximum_annotations=3, skip_queue=queue)
    live.annotate(tasks[0], 3, [], was_cancelled=True)
    live.annotate(tasks[1], 2, "cat")
    live.annotate(tasks[2], 3, "cat")
    assert sync(live, project)["waiting"] == n_open
    assert {*tasks} - live.labels(project).keys() == unfinished(live, project)


def test_pooled_votes_and_duplicates_do_not_finish_a_task(live):
    project, (first, lone) = live.pets("cat", "dog", maximum_annotations=2)
    votes = [live.annotation(number, "cat") for number in (2, 3)]
    (twin,) = live.add_tasks(project, [{"data": {"text": "Pet 0"}, "annotations": votes}])
    other, _ = live.pets("- - - cat", "- dog dog")
    assert sync(live, project, "--match-on", "text", "--merge-project", other)["waiting"] == 2
    assert live.labels(project) == {twin: "cat"}
    assert unfinished(live, project) == {first, lone}


def test_an_import_that_reopens_tasks_under_an_overlap_share_is_noticed(live):
    project, tasks = live.pets(*["cat"] * 4, maximum_annotations=2, overlap_cohort_percentage=50)
    assert sync(live, project, "--min-votes", 1)["waiting"] == 2
    live.add_tasks(project, [{"data": {"text": f"New {index}"}} for index in range(4)])
    assert {*tasks} <= unfinished(live, project)
    assert sync(live, project, "--min-votes", 1)["waiting"] == 4
    assert live.labels(project) == {}


def test_a_listener_follows_the_switch_for_prelabelling(live):
    project, (early, done) = live.pets("cat cat", "dog dog dog", maximum_annotations=3)
    with Studio(live.server) as studio:
        syncer = LiveSyncer(studio, Job(project=project, method=Method("mv")))
        for is_on in (True, False, True):
            set_prelabelling(live, project, is_on)
            assert syncer.run_if_changed(bool).waiting == is_on
            assert live.labels(project).keys() == ({done} if is_on else {early, done})
            assert syncer.run_if_changed(bool) is None


def test_an_answer_goes_before_its_task_is_reopened_for_more_votes(live, faults):
    project, (doubtful, sure) = live.pets("cat dog", "- cat cat", maximum_annotations=2)
    sync(live, project)
    target = "--target-confidence", 0.9
    faults.inject("DELETE", "/predictions/", [(500, {}, "")] * 50)
    assert sync(live, project, *target, ok=False)["more_votes"]["raised"] == {}
    faults.heal()
    assert overlaps(live, project) == [2, 2]

    faults.inject("PATCH", "/tasks/", [Killed()])
    with pytest.raises(Killed):
        sync(live, project, *target)
    assert live.labels(project) == {sure: "cat"}

    done = sync(live, project, *target)
    assert (done["waiting"], done["created"]) == (1, 0)
    assert unfinished(live, project) == {doubtful}


def test_setup_turns_prelabelling_off_and_keeps_the_review_tab_s_scores(live):
    project, (task,) = live.pets("cat cat")
    sync(live, project)
    live.api("PATCH", f"projects/{project}/", {"model_version": "ls-misc"})
    assert any(
        "pre-labelling off" in one for one in setup(live, project, "--overlap", 3)["changes"]
    )
    settings = live.api("GET", f"projects/{project}/")
    assert (settings["model_version"], settings["show_collab_predictions"]) == ("ls-misc", False)
    assert sync(live, project)["waiting"] == 0
    assert live.labels(project) == {task: "cat"}


def test_beside_another_model_setup_removes_answers_before_it_reopens_tasks(live, faults):
    project, tasks = live.pets("cat cat", "dog dog dog")
    prelabel(live, project, tasks)
    sync(live, project)
    faults.inject("PATCH", "/projects/", [Killed()])
    with pytest.raises(Killed):
        setup(live, project, "--overlap", 3)
    assert live.labels(project) == {tasks[1]: "dog"}

    setup(live, project, "--overlap", 3)
    assert unfinished(live, project) == {tasks[0]}
    assert live.api("GET", f"projects/{project}/")["show_collab_predictions"] is True
    assert len(live.predictions(project, "other")) == 2


def test_setup_removes_a_gold_answer_from_a_task_that_it_reopens(live, tmp_path):
    project, (known, plain) = live.pets("cat cat", "dog dog")
    gold = gold_option(tmp_path, known)
    sync(live, project, *gold)
    assert live.labels(project) == {known: "bird", plain: "dog"}
    setup(live, project, "--overlap", 3, *gold)
    assert live.labels(project) == {plain: "dog"}


def test_setup_finds_answers_that_annotators_can_see(live):
    project, _ = live.pets("cat cat", maximum_annotations=3, show_collab_predictions=False)
    sync(live, project)
    set_prelabelling(live, project, True)
    said = live.run("setup", "--project", project, ok=False).stdout
    assert "can see the consensus on 1 open task" in said
    sync(live, project)
    assert "only finished tasks get" in live.run("setup", "--project", project).stdout


def test_exported_predictions_are_those_that_a_sync_writes(live, tmp_path):
    project, (honeypot, _, done) = live.pets(
        "cat cat cat", "cat cat", "dog dog dog", maximum_annotations=3
    )
    gold, path = gold_option(tmp_path, honeypot), tmp_path / "predictions.json"
    setup(live, project, *gold, "--honeypots")
    output = "--format", "predictions", "--output", path
    said = live.run("export", "--project", project, *gold, *output).stdout
    assert "2 answers on a task that annotators can still be given" in said
    sync(live, project, *gold)
    assert (
        [one["task"] for one in json.loads(path.read_text())] == [*live.labels(project)] == [done]
    )


@pytest.mark.parametrize(
    ("runs_setup", "model_says"), [(False, None), (True, None), (True, "bird")]
)
def test_the_label_stream_s_arrows_do_not_show_the_consensus(live, page, runs_setup, model_says):
    member = Member(live, "invited-3@example.com")
    project, tasks = live.pets(*["cat cat"] * 3, maximum_annotations=1 if runs_setup else 3)
    if model_says:
        prelabel(live, project, tasks, model_says)
    if runs_setup:
        sync(live, project)
        setup(live, project, "--overlap", 3)
    sync(live, project)
    assert len(live.labels(project)) == (3 if runs_setup and not model_says else 0)

    def shown_after(button, *, other_than):
        """Click the button, wait for another task, and return its text and what is ticked."""
        button.click()
        form = page.locator(".lsf-main-view")
        text = form.get_by_text("Pet ").filter(has_not_text=other_than)
        text.wait_for()
        form.locator("input[name=cat]").wait_for()
        page.wait_for_load_state("networkidle")
        ticked = [box.get_attribute("name") for box in form.locator("input:checked").all()]
        return text.inner_text(), ticked

    member.log_in(page)
    page.goto(f"/projects/{project}/data")
    expected = [model_says] if model_says else []
    first, ticked = shown_after(page.get_by_text("Label All Tasks"), other_than="no task")
    assert ticked == expected
    page.locator("input[name=dog]").check()
    second, _ = shown_after(page.locator("button[name=submit]"), other_than=first)
    assert shown_after(page.get_by_test_id("prev-task"), other_than=second) == (first, ["dog"])
    assert shown_after(page.get_by_test_id("next-task"), other_than=first) == (second, expected)
