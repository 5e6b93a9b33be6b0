"""Setting a project up on a real server."""

import json
import threading

import pytest
from werkzeug import Response
from werkzeug.serving import make_server

from ls_misc.studio.client import Studio
from ls_misc.studio.webhooks import SECRET_HEADER, ensure_webhook
from tests.live import PETS, choice, run
from tests.workflows.label_stream import overlaps

TEXT = '<Text name="text" value="$text"/>'
NOTES = '<TextArea name="notes" toName="text"/>'
RATING = '<Rating name="stars" toName="text"/>'


def setup(live, project, *options, ok=True):
    return live.json("setup", "--project", project, *options, ok=ok)


def check(result, name):
    (found,) = (entry for entry in result["checks"] if entry["name"] == name)
    return f"{found['status']}: {found['message']}"


@pytest.fixture
def listener():
    """The address of something that answers on /health alone."""

    def app(environ, start_response):
        status = 200 if environ["PATH_INFO"] == "/health" else 404
        return Response(status=status)(environ, start_response)

    server = make_server("127.0.0.1", 0, app)
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()
    server.server_close()


def test_no_overlap_is_a_warning_only_where_no_content_can_check_the_votes(live):
    pictures = live.project(PETS.replace("<Text ", "<Image "))
    assert check(setup(live, pictures), "overlap").startswith("warning")
    assert check(setup(live, live.project()), "overlap").startswith("ok")


def test_overlap_is_shown_then_set_once_and_reopens_tasks(live, faults):
    project, tasks = live.pets("cat", "dog dog dog")
    assert "--overlap 3" in check(setup(live, project), "overlap")
    planned = setup(live, project, "--overlap", 3, "--dry-run")
    assert planned["changes"] == [
        "overlap, from 1 to 3",
        "1 finished task back in the label stream",
        "pre-labelling off, so that annotators do not see the consensus on open tasks",
    ]
    assert faults.writes == []
    assert overlaps(live, project) == [1, 1]

    done = setup(live, project, "--overlap", 3)
    assert done == {**planned, "dry_run": False}
    assert {entry["status"] for entry in done["checks"]} == {"ok"}
    assert live.api("GET", f"projects/{project}/next/")["id"] == tasks[0]

    live.api("PATCH", f"tasks/{tasks[1]}/", {"overlap": 5})
    assert setup(live, project, "--overlap", 3)["changes"] == []
    assert faults.writes == [("PATCH", f"/api/projects/{project}/")] * 2
    assert overlaps(live, project) == [3, 5]


def test_overlap_reaches_every_task_though_some_have_their_own(live):
    project, tasks = live.pets("cat", "dog")
    live.api("PATCH", f"tasks/{tasks[0]}/", {"overlap": 5})
    changes = setup(live, project, "--overlap", 3)["changes"]
    assert "1 task with a raised overlap, down to 3" in changes
    assert overlaps(live, project) == [3, 3]

    live.api("POST", "tasks/", {"project": project, "data": {"text": "Gets an overlap of 1"}})
    assert "lower on 1 task" in check(setup(live, project), "overlap")
    setup(live, project, "--overlap", 3)
    assert overlaps(live, project) == [3, 3, 3]


def test_a_cohort_and_another_model_are_kept(live):
    project, tasks = live.pets("", "", overlap_cohort_percentage=50)
    body = {"task": tasks[0], "result": choice("cat"), "model_version": "other"}
    live.api("POST", "predictions/", body)
    live.api("PATCH", f"projects/{project}/", {"model_version": "other"})
    assert "ok: 50 % of tasks go to 2" in check(setup(live, project, "--overlap", 2), "overlap")
    assert sorted(overlaps(live, project)) == [1, 2]
    assert setup(live, project, "--overlap", 2)["changes"] == []
    settings = live.api("GET", f"projects/{project}/")
    assert (settings["model_version"], settings["show_collab_predictions"]) == ("other", True)


def test_questions_and_team_size_are_checked(live):
    roads = '<Image name="map" value="$map"/><Vector name="road" toName="map"/>'
    result = setup(live, live.project(f"<View>{TEXT}{roads}{NOTES}</View>"), ok=False)
    assert check(result, "questions").startswith("problem: The labeling config has no question")

    mixed = live.project(f"<View>{TEXT}{RATING}{NOTES}</View>", maximum_annotations=1000)
    result = setup(live, mixed)
    assert (
        check(result, "questions") == "ok: Will aggregate stars. Will leave out notes (TextArea)."
    )
    assert "Invite more" in check(result, "overlap")


def test_a_prefilled_consensus_is_a_problem(live):
    project, _ = live.pets("cat cat")
    live.run("sync", "--project", project, "--method", "mv")
    live.api("PATCH", f"projects/{project}/", {"model_version": "ls-misc"})
    assert check(setup(live, project, ok=False), "pre-fill").startswith("problem")


def test_a_wrong_token_names_the_fix(live):
    result = run("setup", "--project", 1, "--url", live.url, "--api-key", "wrong", ok=False)
    assert "Account & Settings" in result.stderr


def test_the_webhook_check_says_what_it_knows_and_leaves_nothing(live, listener):
    project = live.project()

    def webhooks(*options, ok=True):
        return check(setup(live, project, *options, ok=ok), "webhooks")

    assert "Delivery is not tested" in webhooks("--public-url", listener)
    assert "nothing answers" in webhooks("--public-url", f"{listener}/elsewhere")
    assert "has a dot in it" in webhooks("--public-url", "http://not_a_host:9090", ok=False)
    assert live.api("GET", "webhooks/", project=project) == []

    with Studio(live.server) as studio:
        ensure_webhook(studio, project, listener, "a-secret")
    assert webhooks().startswith(f"ok: Label Studio accepts {listener}/webhook")
    (hook,) = live.api("GET", "webhooks/", project=project)
    live.api("PATCH", f"webhooks/{hook['id']}/", {"is_active": False})
    assert "turned off" in webhooks()
    live.api("PATCH", f"webhooks/{hook['id']}/", {"headers": {SECRET_HEADER: "a-secret"}})
    assert "every member can read" in webhooks()


def test_a_guarded_address_is_explained(live, faults, listener):
    refusal = json.dumps({"detail": "URL resolves to a reserved network address"})
    faults.inject("POST", "/webhooks/", [(403, {}, refusal)])
    result = setup(live, live.project(), "--public-url", listener, ok=False)
    assert "polling" in check(result, "webhooks")
