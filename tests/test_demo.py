"""The demo, on the server that the other tests use. The ``live`` fixture starts it the same way."""

import json
import os
import socket
import subprocess
from contextlib import nullcontext
from pathlib import Path
from uuid import uuid4

import pytest

from ls_misc.demo import drawings, server
from ls_misc.demo.live import Team
from ls_misc.demo.project import simulated_users
from ls_misc.listener import serve
from ls_misc.listener.watchers import Watchers
from ls_misc.studio.client import Studio
from tests.listener.process import eventually
from tests.live import run
from tests.questions.drawn import box
from tests.questions.helpers import annotation, ticks


@pytest.fixture
def demo(live, monkeypatch, tmp_path):
    running = server.LocalServer(live.url, live.password, live.token, process=None)
    monkeypatch.setattr(server, "local_server", lambda folder, port: nullcontext(running))
    monkeypatch.setattr("signal.signal", lambda number, handler: None)
    return lambda *options: run("demo", "--no-wait", "--data-dir", tmp_path, *options)


def test_the_demo_beats_majority_vote_and_ends_with_a_report(live, demo):
    result = demo("--json")
    summary = json.loads(result.stdout)
    assert summary["error"] < summary["majority_error"]
    assert len(live.labels(summary["sync"]["project"])) == summary["sync"]["tasks"]
    assert "Simulated 6" in Path(summary["report"]).read_text(encoding="utf-8")
    script = f'. "{summary["environment_file"]}" && ls-misc review --project "$0" --dry-run'
    command = ["/bin/sh", "-c", script, str(summary["sync"]["project"])]
    assert b"In doubt" in subprocess.check_output(command, env={"PATH": os.defpath})
    assert live.token not in result.output
    tickets = summary["tickets"]
    assert tickets["project"] < summary["sync"]["project"]
    assert tickets["found"] >= 0.8 * max(tickets["wrong"], tickets["to_review"] / 2) > 0
    tab = live.json("review", "--project", tickets["project"], "--dry-run")
    assert len(tab["tasks"]) == tickets["to_review"]
    assert [one["name"] for one in summary["regions"]] == ["spans", "boxes"]
    for one in summary["regions"]:
        assert one["error"] < one["annotator_error"]
        assert len(live.predictions(one["project"])) == drawings.N_TASKS
        assert "Simulated 3" in Path(one["report"]).read_text(encoding="utf-8")


@pytest.mark.parametrize("simulation", drawings.SIMULATIONS.values(), ids=drawings.SIMULATIONS)
def test_the_error_counts_missed_and_invented_regions(simulation):
    scene, _ = next(simulation.tasks())
    (label, place), *rest = scene.truth
    assert simulation.error([(scene, scene.truth)]) == 0
    assert simulation.error([(scene, [])]) == 100
    for wrong in (("Other", place), (label, scene.empty_places[0])):
        assert simulation.error([(scene, [wrong, *rest])]) == pytest.approx(100 / len(scene.truth))


def test_a_votes_file_loads_its_choices_but_not_its_regions(demo, tmp_path):
    def saved(result):
        task = {"id": 1, "data": {}, "annotations": [annotation(n, result) for n in (1, 2)]}
        (tmp_path / "export.json").write_text(json.dumps([task]))
        return "--votes", tmp_path / "export.json"

    assert "cannot load the regions of thing" in run("demo", *saved([box(5, 5)]), ok=False).stderr
    result = demo(*saved([box(5, 5), *ticks(pet="cat")]))
    assert "cannot load the regions of thing" in result.stderr
    assert "2 votes by 2 annotators" in result.stdout


def test_a_votes_file_keeps_its_labels(live, demo, tmp_path):
    labels = ["<b>&", "$5", "007"]
    rows = [f"t{task},{name},{label}" for task, label in enumerate(labels) for name in "ab"]
    (tmp_path / "votes.csv").write_text("\n".join(["task,who,label", *rows]))
    options = ("--method", "mv", "--annotator-column", "who")
    output = demo("--votes", tmp_path / "votes.csv", *options).stdout
    assert "Log in at" in output
    project = int(output.split("/projects/")[1].split("/")[0])
    assert list(live.labels(project).values()) == labels


def test_it_ends_on_the_overview_with_a_team_at_work(live, demo, tmp_path, monkeypatch):
    def listen(settings, changed):
        with Watchers(settings) as watchers:
            eventually(watchers.figures)
            shown.append((settings, watchers.overview(None, None, None)))

    shown, votes = [], tmp_path / "votes.csv"
    monkeypatch.setattr(serve, "listen", listen)
    votes.write_text("task,annotator,label\n1,a,cat\n1,b,cat\n2,a,dog\n2,b,dog\n")
    output = run("demo", "--data-dir", tmp_path, "--votes", votes).stdout
    ((settings, page),) = shown
    assert output.endswith(f"same name and password: http://127.0.0.1:{settings.port}/\n")
    assert settings.secret == live.password
    assert [text for text in ("Votes from votes.csv", "?tab=") if text not in page] == []

    with Studio(live.server) as studio:
        team = Team(studio)
        path = f"projects/{team.project}/"
        before = live.api("GET", path)["total_annotations_number"]
        with team:
            eventually(lambda: live.api("GET", path)["total_annotations_number"] > before)
    assert not team.is_alive()


def test_teams_that_share_some_people_get_one_user_for_each(live):
    first, second, third, fourth = (uuid4().hex for _ in range(4))
    with Studio(live.server) as studio:
        teams = [simulated_users(studio, team) for team in ([first], [first, second], [third])]
        teams.append(simulated_users(studio, [fourth]))
    assert teams[0][first] == teams[1][first]
    assert len({user for team in teams for user in team.values()}) == 4


def test_a_busy_port_is_refused(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        options = ("--port", busy.getsockname()[1], "--data-dir", tmp_path)
        assert "--port" in run("demo", *options, ok=False).stderr


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "label_studio.sqlite3").write_text("a real installation")
    assert "--data-dir" in run("demo", "--data-dir", tmp_path, ok=False).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["label_studio.sqlite3"]


def test_the_server_inherits_no_database_settings(monkeypatch, tmp_path):
    monkeypatch.setenv("POSTGRE_HOST", "production")
    assert "production" not in server._environment(tmp_path, "password", "token").values()
