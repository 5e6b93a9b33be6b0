"""The command, as a process of its own."""

import json
import os
import re
import signal
import socket
from pathlib import Path

import pytest

from ls_misc.state.folder import StateFolder
from tests.listener.process import Listener, eventually
from tests.live import run

NEVER = 3600


def test_a_real_webhook_from_registration_to_removal(live, tmp_path):
    project, tasks = live.pets("cat cat dog", "bird bird", "dog dog")
    theirs = {"project": project, "url": "http://127.0.0.1:10/theirs", "is_active": False}
    theirs = live.api("POST", "webhooks/", theirs)
    labels = dict(zip(tasks, ["cat", "bird", "dog"], strict=True))
    with Listener(tmp_path, live.env, secret="") as listener:
        options = ("--project", project, "--method", "mv", "--poll", NEVER)
        options += ("--link-url", "https://studio.example.com/")
        listener.start(*options, "--public-url", listener.url)
        listener.secret = StateFolder().secret_path.read_text().strip()
        eventually(lambda: listener.status(project)["runs"])
        assert live.labels(project) == labels

        live.annotate(tasks[0], 1, "dog")
        eventually(lambda: live.labels(project)[tasks[0]] == "dog")
        selected = {"selectedItems": {"all": False, "included": tasks[1:2]}}
        live.api("POST", "dm/actions/", selected, id="delete_tasks_annotations", project=project)
        eventually(lambda: tasks[1] not in live.labels(project))
        page = listener.request("GET", "/report")
        assert page.headers["Content-Type"].startswith("text/html")
        assert "annotator-1@example.com" in page.text
        assert f"https://studio.example.com/projects/{project}/data?task={tasks[0]}" in page.text

        listener.process.terminate()
        assert listener.process.wait(60) == 0
        live.annotate(tasks[2], 1, "bird")
        live.annotate(tasks[2], 2, "bird")
        listener.start(*options, "--public-url", listener.url)
        eventually(lambda: live.labels(project)[tasks[2]] == "bird")
        assert listener.status(project)["webhook"] == "active"

    log = listener.log
    assert [log.count(text) for text in ("the webhook of", "Reading project", "Stopped")] == [1] * 3
    assert str(StateFolder().secret_path) in log
    assert not [text for text in (listener.secret, live.token, "Traceback") if text in log]

    assert "Would remove" in live.run("unlisten", "--project", project, "--dry-run").stdout
    assert len(live.api("GET", "webhooks/", project=project)) == 2
    removed = live.json("unlisten", "--project", project)["removed"]
    assert removed == {str(project): [f"{listener.url}/webhook?project={project}"]}
    assert live.api("GET", "webhooks/", project=project) == [theirs]
    assert "no webhook of ours" in live.run("unlisten", "--project", project).stdout


def test_the_log_as_json(fake, tmp_path):
    project, _ = fake.pets("cat cat")
    with Listener(tmp_path, fake.env) as listener:
        listener.start("--project", project, "--json")
        eventually(lambda: listener.status(project)["runs"])
        assert listener.request("GET", "/report").status_code == 200
        listener.process.terminate()
        listener.process.wait(60)
    assert "waitress" not in listener.log
    entries = [json.loads(line) for line in listener.log.splitlines()]
    assert {tuple(entry) for entry in entries} == {("time", "level", "message")}
    assert any(entry["message"].startswith(f"[project {project}]") for entry in entries)


def running(process):
    """The members of a process's group that have not ended, with their command lines."""
    members = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if os.getpgid(int(folder.name)) == process.pid:
                members[int(folder.name)] = (folder / "cmdline").read_text()
        except OSError:
            continue
    return {pid: command for pid, command in members.items() if command}


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="needs /proc")
@pytest.mark.parametrize("victim", ["listener", "worker"])
def test_neither_process_outlives_the_other(fake, tmp_path, victim):
    (first, _), (second, _) = fake.pets("cat cat"), fake.pets("dog dog")
    env = {**fake.env, "LS_MISC_PROJECTS": f"{first}, {second}", "LS_MISC_POLL": "5"}
    with Listener(tmp_path, env) as listener:
        listener.start()
        eventually(lambda: fake.labels(first) and fake.labels(second))
        process = listener.process
        (worker,) = (pid for pid, command in running(process).items() if "spawn_main" in command)
        os.kill(worker if victim == "worker" else process.pid, signal.SIGKILL)
        assert process.wait(60) != 0
        eventually(lambda: not running(process))
    assert ("start the listener again" in listener.log) == (victim == "worker")


@pytest.mark.parametrize(
    ("options", "env", "advice"),
    [
        (("--method", "magic"), {}, "ds-em"),
        (("--public-url", "localhost:9090"), {}, "--public-url must be"),
        (("--project", 2, "--merge-project", 3, "--match-on", "text"), {}, "only one --project"),
        (("--link-url", "studio.example.com"), {}, "https://"),
        (("--poll", "nan"), {}, "number of seconds"),
        (("--host", "not a host\0"), {}, "Cannot listen"),
        (("--state-dir", "~no-such-user"), {"LS_MISC_WEBHOOK_SECRET": "given"}, "a full path"),
        ((), {"LABEL_STUDIO_URL": ""}, "No Label Studio address"),
        ((), {"LS_MISC_WEBHOOK_SECRET": "caf\xe9"}, "printable ASCII"),
    ],
)
def test_settings_that_cannot_work_end_the_start(fake, options, env, advice):
    arguments = ("listen", "--project", fake.project(), "--port", 0, *options)
    assert advice in run(*arguments, env=fake.env | env, ok=False).stderr


def test_a_wrong_token_ends_the_start(fake):
    fake.backend.before = lambda request: ({"detail": "Invalid token."}, 401)
    assert "refused the token" in fake.run("listen", "--project", 1, "--port", 0, ok=False).stderr


def test_a_port_that_is_taken(fake):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        error = fake.run("listen", "--project", 1, "--port", taken.getsockname()[1], ok=False)
    assert re.search(r"Cannot listen on 127\.0\.0\.1 port \d+: .* --port", error.stderr)
