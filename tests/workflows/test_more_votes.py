"""Asking for more votes on a real server, as its annotators see it."""

import numpy as np
import pytest

from benchmarks.accuracy.more_votes import Curves, replay
from benchmarks.common.datasets import arrival_order
from ls_misc.engine.data import Votes
from ls_misc.errors import InputError
from ls_misc.settings import Job, Method, Rules, StoppingRule
from ls_misc.studio.client import Studio
from ls_misc.workflows.analyse import analyse_project
from ls_misc.workflows.sync.more_votes import plan_more_votes, reopen
from tests.live import run
from tests.workflows.label_stream import Member, overlaps

TARGET = StoppingRule(0.7)


@pytest.fixture
def studio(live):
    with Studio(live.server) as studio:
        yield studio


@pytest.fixture(scope="module")
def team(live):
    return [Member(live, f"invited-{number}@example.com") for number in (1, 2, 3, 4)]


def request_more_votes(studio, analysis, target, *, dry_run=False):
    due, counts = plan_more_votes(analysis, target, analysis.decision, dry_run=dry_run)
    reopen(studio, analysis.project, due, counts)
    return counts


def ask(studio, project, target=TARGET, *, dry_run=False, **job):
    analysis = analyse_project(studio, Job(project=project, method=Method("mv"), **job))
    return request_more_votes(studio, analysis, target, dry_run=dry_run)


def project_of(live, *annotations, **settings):
    """A project with an overlap of 2, and a task for each list of annotations."""
    project = live.project(maximum_annotations=2, **settings)
    tasks = [
        {"data": {"text": f"Pet {index}"}, "meta": {"batch": 7}, "annotations": votes}
        for index, votes in enumerate(annotations)
    ]
    return project, live.add_tasks(project, tasks)


def test_a_task_in_doubt_goes_to_one_new_annotator_at_a_time(live, studio, team, faults):
    a, b, c, d = team
    project, (task, _) = project_of(
        live, [a.vote("cat"), b.vote("dog")], [c.vote("cat"), d.vote("cat")]
    )
    assert ask(studio, project, dry_run=True).raised == {task: 3}
    assert faults.writes == []
    assert c.next_task(project) is None

    assert ask(studio, project).raised == {task: 3}
    assert [user.next_task(project) for user in (a, b, c, d)] == [None, None, task, None]
    assert ask(studio, project).waiting == 1
    assert faults.writes == [("PATCH", f"/api/tasks/{task}/")]

    c.submit(task, "cat")
    assert d.next_task(project) is None
    assert ask(studio, project, StoppingRule(0.7, max_votes=3)).at_max_votes == 1
    assert ask(studio, project).raised == {task: 4}
    assert [user.next_task(project) for user in (c, d)] == [None, task]

    d.submit(task, "cat")
    assert ask(studio, project).raised == {}
    assert ask(studio, project, StoppingRule(0.9)).seen_by_all == 1
    stored = live.api("GET", f"tasks/{task}/")
    assert (stored["data"], stored["meta"]) == ({"text": "Pet 0"}, {"batch": 7})
    assert (stored["overlap"], stored["is_labeled"]) == (4, True)


@pytest.mark.parametrize("queue", ["REQUEUE_FOR_OTHERS", "REQUEUE_FOR_ME", "IGNORE_SKIPPED"])
def test_skips_and_repeats_do_not_keep_a_task_locked(live, studio, team, queue):
    a, b, c, d = team
    crowded = [a.vote("cat"), a.vote("cat"), b.vote("dog"), c.vote("cat", was_cancelled=True)]
    project, (task, _) = project_of(live, crowded, [c.vote("cat"), d.vote("cat")], skip_queue=queue)
    assert ask(studio, project).raised == {task: 4 if queue == "REQUEUE_FOR_OTHERS" else 5}
    assert d.next_task(project) == task


def test_only_finished_tasks_that_someone_could_help_are_raised(live, studio, faults):
    project, tasks = live.pets(
        "cat dog", "cat", "cat dog", "- - cat cat", "", maximum_annotations=2
    )
    live.annotate(tasks[2], 5, "bird", ground_truth=True)
    left_out = Rules(exclude_annotators=[str(live.annotator(n)) for n in (3, 4)])
    assert ask(studio, project, rules=left_out).raised == {}
    done = ask(studio, project)
    assert (done.raised, done.waiting) == ({tasks[0]: 3}, 1)

    analysis = analyse_project(studio, Job(project=project, method=Method("mv")))
    faults.sent.clear()
    assert request_more_votes(studio, analysis, TARGET).waiting == 2
    assert faults.sent == []


def test_a_lone_vote_is_never_enough(live, studio):
    project, _ = live.pets("cat", "dog dog")
    ask(studio, project, min_votes=1)
    assert overlaps(live, project) == [2, 1]


def test_tasks_that_changed_since_the_analysis_are_left_alone(live, studio):
    project, tasks = live.pets(*["cat dog"] * 4, "- - cat cat", maximum_annotations=2)
    analysis = analyse_project(studio, Job(project=project, method=Method("mv")))
    live.annotate(tasks[0], 3, "cat")
    live.api("PATCH", f"tasks/{tasks[1]}/", {"overlap": 6})
    live.api("DELETE", f"tasks/{tasks[2]}/")
    assert request_more_votes(studio, analysis, TARGET).raised == {tasks[3]: 3}
    assert overlaps(live, project) == [2, 6, 3, 2]


def test_pooled_votes_take_no_place_in_the_project(live, studio):
    project, tasks = live.pets("cat", "cat - cat")
    other, _ = live.pets("- dog")
    assert ask(studio, project, merge_projects=[other], match_on="text").raised == {tasks[0]: 2}


def test_a_raised_task_is_on_screen_and_not_prefilled(live, team, page):
    a, b, c, _ = team
    project, _ = project_of(live, [a.vote("cat"), c.vote("cat")], [a.vote("cat"), b.vote("dog")])
    synced = live.run("sync", "--project", project, "--method", "mv", "--target-confidence", 0.9)
    assert "1 task below 0.9 sent back" in synced.stdout
    live.run("review", "--project", project)

    c.log_in(page)
    page.goto(f"/projects/{project}/data")
    page.get_by_text("Label All Tasks").click()
    page.locator("input[name=cat]").wait_for()
    page.locator(".lsf-main-view").get_by_text("Pet 1").wait_for()
    assert page.locator(".lsf-main-view input:checked").count() == 0


@pytest.mark.parametrize("values", [(0, 7), (1, 7), (90, 7), (float("nan"), 7), (0.9, 1)])
def test_a_target_out_of_range_is_refused(values):
    with pytest.raises(InputError, match=r"--target-confidence|--max-votes"):
        StoppingRule(*values)


def test_a_limit_without_a_target_is_refused():
    assert "--target-confidence" in run("sync", "--project", 1, "--max-votes", 5, ok=False).stderr


def test_the_replay_spends_votes_only_on_doubt():
    labels = np.array([[0, 0, 0, 0, 0, 0], [0, 1, 0, 0, 1, 1], [0, 1, 0, 1, 0, 1]])
    tasks, annotators = np.indices(labels.shape).reshape(2, -1)
    votes = Votes(annotators, tasks, labels.ravel())
    spent, _ = replay(votes, votes.annotators, Method("mv").build(), 2, StoppingRule(0.7, 5))
    assert spent.tolist() == [2, 4, 5]
    assert (np.sort(arrival_order(votes, 0).reshape(3, 6)) == np.arange(6)).all()


def test_the_saving_is_read_where_the_curves_meet():
    fixed = np.array([[n, 20] for n in range(2, 8)])
    targeted = np.array([[2, 30], [3, 22], [4, 18], [5, 17], [6, 16], [7, 15], [8, 14]])
    assert Curves(fixed, targeted).match() == pytest.approx((0.725, 3.5))
    assert np.isnan(Curves(fixed, targeted + 10).match()).all()
