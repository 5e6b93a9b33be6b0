"""Reviewers, reviews and accepted predictions stay known, whatever becomes of our predictions."""

import pytest

from ls_misc.studio.client import Studio
from ls_misc.studio.project_record import read_record
from tests.fake_studio import fake  # noqa: F401
from tests.questions.helpers import choices, ticks, view
from tests.workflows.label_stream import Member
from tests.workflows.test_review import start_from, submit
from tests.workflows.test_reviewer import (
    ADMIN_REVIEWS,
    COLOURS,
    REVIEWER,
    exported,
    new_machine,  # noqa: F401
    project_of,
    sync,
    writes,
)
from tests.workflows.test_withholding import prelabel

PET_AND_COLOURS = view(choices("pet", "cat", "dog"), COLOURS)
SIZES_AND_COLOURS = view(choices("sizes", "big", "small", choice="multiple"), COLOURS)
REVIEWED, OVERRULED = ("dog", "ground-truth"), ("cat", "consensus")

pytestmark = pytest.mark.usefixtures("new_machine")


@pytest.fixture
def forget_state(request):
    return request.getfixturevalue("new_machine")


def record_of(live, project):
    with Studio(live.server) as studio:
        return read_record(studio, project)


def accept(live, project, task, annotator, result=None):
    """Submit our prediction as the editor does, which drops the item of an empty one."""
    (prediction,) = live.predictions(project)
    if result is None:
        result = [item for item in prediction["result"] if "value" in item]
    live.annotate(task, annotator, result, parent_prediction=prediction["id"], lead_time=2)


def test_a_review_outlives_a_honeypot_and_returns_to_its_prediction(live, forget_state, tmp_path):
    project, (task, _) = live.pets("cat cat cat dog", "cat cat")
    sync(live, project, *REVIEWER)
    gold = tmp_path / "gold.csv"
    gold.write_text(f"task,pet\n{task},dog\n")
    live.run("setup", "--project", project, "--gold", gold, "--honeypots")
    assert task not in live.labels(project)
    assert len(record_of(live, project).reviews) == 1
    sync(live, project)
    live.run("setup", "--project", project, "--no-honeypots")
    forget_state()
    assert exported(live, project)[0] == REVIEWED
    sync(live, project)
    assert (live.labels(project)[task], record_of(live, project).reviews) == ("dog", {})


def test_a_reopened_task_keeps_its_review_and_shows_the_other_models_prelabel(live, page):
    member = Member(live, "invited-3@example.com")
    project, tasks = live.pets(*["cat cat - dog"] * 3)
    prelabel(live, project, tasks, "bird")
    sync(live, project, *REVIEWER)
    live.run("setup", "--project", project, "--overlap", 5)
    assert (live.labels(project), len(record_of(live, project).reviews)) == ({}, 3)
    member.log_in(page)
    page.goto(f"/projects/{project}/data")
    page.get_by_text("Label All Tasks").click()
    form, submit_button = page.locator(".lsf-main-view"), page.locator("button[name=submit]")
    first = form.get_by_text("Pet ").inner_text()
    second = form.get_by_text("Pet ").filter(has_not_text=first)
    for button, shown in (
        (submit_button, second),
        (page.get_by_test_id("prev-task"), form.get_by_text(first)),
        (page.get_by_test_id("next-task"), second),
    ):
        button.click()
        shown.wait_for()
        page.wait_for_load_state("networkidle")
    assert [box.get_attribute("name") for box in form.locator("input:checked").all()] == ["bird"]
    assert exported(live, project) == [REVIEWED] * 3


def test_a_review_that_only_its_note_tells_outlives_clear(fake, forget_state):  # noqa: F811
    project, _ = fake.pets("cat cat cat dog")
    sync(fake, project, *REVIEWER)
    fake.backend.rows["labels"].clear()
    assert fake.json("clear", "--project", project)["kept"] == 1
    forget_state()
    assert (fake.predictions(project), exported(fake, project)) == ([], [REVIEWED])
    fake.run("clear", "--project", project, "--forget-reviews")
    assert exported(fake, project) == [OVERRULED]


def test_no_prediction_is_removed_unless_its_note_was_saved(fake):  # noqa: F811
    project, (task,) = fake.pets("cat cat cat dog")
    sync(fake, project, *REVIEWER)
    fake.backend.before = lambda sent: sent.method == "PATCH" and ({"detail": "No"}, 400)
    fake.run("clear", "--project", project, ok=False)
    assert fake.labels(project) == {task: "dog"}


@pytest.mark.parametrize("command", ["setup", "sync"])
def test_a_reviewer_is_known_on_any_machine_before_the_next_sync(live, forget_state, command):
    project, (task,) = live.pets("cat cat cat")
    live.annotator(4)
    live.run(command, "--project", project, *REVIEWER, "--dry-run")
    assert not record_of(live, project).reviewers
    told = live.run(command, "--project", project, *REVIEWER)
    assert "matches nobody" not in told.output
    live.run("clear", "--project", project)
    live.annotate(task, 4, "dog")
    forget_state()
    assert exported(live, project) == [REVIEWED]
    # The editor loads the labels that are linked to its project.
    assert live.api("GET", "label_links/", project=project)["results"] == []


def test_reviewers_add_up_until_they_are_forgotten(fake):  # noqa: F811
    project, tasks = fake.pets("cat cat", "cat cat")
    first, second = fake.annotator(4), fake.annotator(5)
    for reviewer in (first, second):
        assert sync(fake, project, "--reviewer", reviewer)["warnings"] == []
    fake.annotate(tasks[0], 4, "dog")
    fake.annotate(tasks[1], 5, "dog")
    assert exported(fake, project) == [REVIEWED, REVIEWED]
    assert exported(fake, project, "--forget-reviews") == [OVERRULED, OVERRULED]
    sync(fake, project, "--forget-reviews", "--reviewer", second)
    assert exported(fake, project) == [OVERRULED, REVIEWED]


def test_an_id_that_is_no_users_gets_a_warning_and_is_not_recorded(fake):  # noqa: F811
    project, _ = fake.pets("cat cat")
    (warning,) = sync(fake, project, "--reviewer", 999)["warnings"]
    assert "--reviewer 999 matches nobody" in warning
    assert fake.backend.rows["labels"] == {}


def test_a_merged_projects_reviewer_reviews_only_there(fake):  # noqa: F811
    project, tasks = fake.pets("cat cat", "cat cat")
    other, twins = fake.pets("- - cat - cat", "- - cat - cat")
    sync(fake, other, "--reviewer", fake.annotator(4))
    fake.annotate(twins[0], 4, "dog")
    fake.annotate(tasks[1], 4, "dog")
    merged = ("--merge-project", other, "--match-on", "text")
    assert exported(fake, project, *merged) == [REVIEWED, OVERRULED]


def test_only_a_real_run_writes_the_record_and_an_idle_one_reads_it_once(fake, tmp_path):  # noqa: F811
    project, _ = fake.pets("cat cat cat dog")
    sync(fake, project, *REVIEWER, "--dry-run")
    exported(fake, project, *REVIEWER)
    fake.run("report", "--project", project, *REVIEWER, "--output", tmp_path / "report.json")
    assert fake.backend.writes == []
    sync(fake, project, *REVIEWER)
    fake.backend.sent.clear()
    assert writes(sync(fake, project)) == 0
    assert [method for method, path, _ in fake.backend.sent if "label" in path] == ["GET"]


def test_the_record_keeps_its_form_and_a_later_version_is_refused(fake):  # noqa: F811
    project, _ = fake.pets("cat cat")
    sync(fake, project, "--reviewer", reviewer := fake.annotator(4))
    (label,) = fake.backend.rows["labels"].values()
    assert label["title"] == f"ls-misc record of project {project}"
    stored = {"version": 1, "reviewers": [reviewer], "reviews": [], "from_empty": {}}
    assert label["value"] == stored
    label["value"]["version"] = 2
    assert "Upgrade ls-misc" in fake.run("sync", "--project", project, ok=False).stderr


@pytest.mark.parametrize("removed", [False, True], ids=["rewritten", "removed"])
def test_an_accepted_empty_prediction_never_becomes_a_vote(live, forget_state, removed):
    project, task = project_of(live, view(COLOURS), [], [])
    sync(live, project)
    for annotator in (3, 4):
        accept(live, project, task, annotator)
    if removed:
        live.run("clear", "--project", project)
    for annotator in (5, 6, 7):
        live.annotate(task, annotator, ticks(colours="red"))
    sync(live, project)
    forget_state()
    assert sync(live, project)["left_out"] == {"our own prediction, unchanged": 2}
    assert exported(live, project) == [("red", "consensus")]


@pytest.mark.parametrize("sizes", [ticks(sizes="big"), []], ids=["ticked", "empty"])
def test_accepting_a_prediction_leaves_the_questions_that_it_omits(live, forget_state, sizes):
    vote = [*sizes, *ticks(colours="red")]
    project, task = project_of(live, SIZES_AND_COLOURS, vote, vote, vote)
    sync(live, project, "--question", "sizes")
    assert writes(sync(live, project, "--question", "sizes", "--full")) == 0
    accept(live, project, task, 4)
    expected = [("big" if sizes else "", "ground-truth"), ("red", "consensus")]
    assert exported(live, project, *REVIEWER) == expected
    sync(live, project, *REVIEWER)
    forget_state()
    assert exported(live, project) == expected


def test_unticking_all_of_a_prediction_clears_only_what_it_covered(fake):  # noqa: F811
    vote = ticks(sizes="big", colours="red")
    project, task = project_of(fake, SIZES_AND_COLOURS, vote, vote, vote)
    sync(fake, project, "--question", "sizes")
    accept(fake, project, task, 4, [])
    sync(fake, project, *REVIEWER)
    assert exported(fake, project) == [("", "ground-truth"), ("red", "consensus")]


def test_the_editor_keeps_what_a_prediction_omits(live, page):
    live.skip_if_older("lays out its editor differently")
    vote = ticks(pet="cat", colours="red")
    project, task = project_of(live, PET_AND_COLOURS, vote, vote)
    sync(live, project, "--question", "pet", *ADMIN_REVIEWS)
    errors = []
    page.on("pageerror", errors.append)
    page.goto(f"/projects/{project}/data?task={task}")
    start_from(page, "ls-misc", "Duplicate Annotation")
    page.locator("input[name=dog]:enabled").click()
    submit(page, "Submit")
    assert (exported(live, project), errors) == ([REVIEWED, ("red", "consensus")], [])


def test_a_review_of_one_question_is_no_surer_than_the_others_have_votes(fake):  # noqa: F811
    project = fake.project(PET_AND_COLOURS, maximum_annotations=3, show_collab_predictions=False)
    votes = [fake.annotation(n, ticks(pet="cat", colours="red")) for n in (1, 2)]
    tasks = [{"data": {"text": "Tom"}, "annotations": votes[:n]} for n in (0, 1, 2)]
    for task in fake.add_tasks(project, tasks):
        fake.annotate(task, 4, ticks(pet="dog"))
    sync(fake, project, *REVIEWER)
    assert [prediction["score"] for prediction in fake.predictions(project)] == [0, 0.5, 1]
    assert writes(sync(fake, project)) == 0
