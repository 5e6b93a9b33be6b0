"""What the overview and the report say, through failures, restarts and a reset server."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from ls_misc.listener import schedule
from ls_misc.listener.overview import Charts
from ls_misc.state.folder import StateFolder
from ls_misc.state.history import History
from tests.listener.process import eventually
from tests.report.test_pictures import PETS, TIE, photo
from tests.state.test_history import DAY, LAST

VOTES = "cat cat dog", "dog dog dog", "bird bird"


def history(project):
    (path,) = StateFolder().histories_of(project)
    return History(path)


def test_a_deleted_project_keeps_its_last_figures_also_after_a_restart(fake, listen):
    project, _ = fake.pets(*VOTES, title="Pets")
    listener = listen(project)
    eventually(listener.watchers.figures)
    fake.api("DELETE", f"projects/{project}/")
    page = listener.get("/report")  # Before any check has noticed.
    assert (page.status_code, "last good figures" in page.text) == (200, True)
    listener.shown("This project has been deleted", "/report")
    assert "8 annotations" in listener.shown(">Deleted<")
    listener.watchers.follow([])

    listener = listen(project)
    page = listener.shown(">Deleted<", "/report")
    assert [text for text in ("Pets", "8 annotations", "last changed") if text not in page] == []
    reply = listener.get("/report", headers={})
    assert (reply.status_code, f"no project {project}" in reply.json["error"]) == (503, True)


def test_the_report_of_a_failing_project_waits_for_no_server(fake, listen):
    project, _ = fake.pets(*VOTES)
    listener = listen(project)
    eventually(listener.watchers.figures)
    assert "Pet 0" in listener.get("/report").text
    fake.backend.before = lambda request: ("", 503)
    listener.send()
    assert "The project needs attention" in listener.shown(">Failing<")
    fake.backend.sent.clear()
    page = listener.get("/report", headers={}).text
    assert re.search(r"is failing\. .* measured [\w ]+ ago\. .*503", page)
    assert "Pet 0" in page
    assert "/api/users/" not in [path for _, path, _ in fake.backend.sent]
    fake.backend.before = lambda request: None
    listener.shown(">Up to date<")
    assert "is failing" not in listener.get("/report").text


def test_figures_that_cannot_be_measured_are_not_passed_off_as_current(fake, listen):
    project, _ = fake.pets(*VOTES)
    fake.backend.before = lambda request: request.path == "/api/users/" and ("No", 400)
    listener = listen(project)
    assert "Nothing is urgent" not in listener.shown("changes are not in the figures")
    fake.backend.before = lambda request: None
    eventually(lambda: "not in the figures" not in listener.get("/").text)
    assert "8 annotations" in listener.get("/").text


def test_old_figures_are_never_called_up_to_date(fake, listen, monkeypatch):
    def hold_up(request):
        if request.path in held:
            assert held[request.path].wait(60)

    project, _ = fake.pets(*VOTES)
    listener = listen(project, poll=0.05)
    assert "8 annotations" in listener.shown(">Up to date<")
    monkeypatch.setattr(schedule, "USUAL_DELAY", 0.5)
    # The sync writes a prediction, and the measuring reads the users' names.
    held = {"/api/predictions/": threading.Event(), "/api/users/": threading.Event()}
    fake.backend.before = hold_up
    votes = [fake.annotation(annotator, "dog") for annotator in (1, 2)]
    fake.add_tasks(project, [{"data": {"text": "New"}, "annotations": votes}])
    assert "8 annotations" in listener.shown(">Catching up<")
    held["/api/predictions/"].set()
    assert "8 annotations" in listener.shown(">Updating the figures<")
    held["/api/users/"].set()
    assert "10 annotations" in listener.shown(">Up to date<")


def test_readers_share_one_report_and_a_slow_one_holds_up_no_other(fake, listen):
    def hold_up(request):
        if request.path == "/api/tasks/" and request.args["project"] == str(slow):
            asked.append(request.path)
            assert through.wait(60)

    (slow, _), (quick, _) = fake.pets(*VOTES), fake.pets(*VOTES)
    listener, asked, through = listen(slow, quick), [], threading.Event()
    eventually(lambda: len(listener.watchers.figures()) == 2)
    fake.backend.before = hold_up
    with ThreadPoolExecutor(12) as pool:
        replies = [pool.submit(listener.get, f"/report?project={slow}") for _ in range(12)]
        eventually(lambda: asked)
        assert listener.get(f"/report?project={quick}").status_code == 200
        through.set()
    assert ([reply.result().status_code for reply in replies], len(asked)) == ([200] * 12, 1)


def test_the_history_outlasts_the_cache_but_not_a_reset_server(fake, listen):
    project, tasks = fake.pets(*VOTES, title="Pets")
    listener = listen(project)
    eventually(listener.watchers.figures)
    listener.watchers.__exit__()
    fake.run("sync", "--project", project, "--full")
    fake.run("clear", "--project", project)
    StateFolder().file_for(fake.url, project).write_text("damaged")
    fake.annotate(tasks[2], 3, "bird")
    listener = listen(project)
    eventually(listener.watchers.figures)
    assert [point.annotations for point in history(project).points] == [8, 9]

    fake.backend.reset()
    assert fake.project("<View", title="Another") == project
    listener.send()
    assert "annotations" not in listener.shown("Another").partition("<main>")[2]
    assert (listener.watchers.figures(), listener.get("/report", {}).status_code) == ([], 503)


def test_a_chart_holds_each_value_until_the_next_and_spans_the_days_asked_for():
    shares = {0: 0, 5: 10, 9: 40}
    points = [replace(LAST, time=day * DAY, finished=done) for day, done in shares.items()]
    assert Charts(points, 10 * DAY, None).progress() == (["M0 100H75V75H135V0H150"], 0, 1)
    assert Charts(points, 10 * DAY, 2).progress().paths == ["M0 75H75V0H150"]
    points[1] = replace(points[1], alpha={})
    assert Charts(points, 10 * DAY, None).agreement() == (
        ["M0 65H75M135 65H150", "M0 47H150"],
        0.2 * 3,
        1,
    )


@pytest.mark.parametrize("no_images", [False, True])
def test_a_picture_is_fetched_for_the_first_report_only(fake, listen, no_images):
    project = fake.project(PETS)
    votes = [fake.annotation(n, result) for n, result in enumerate(TIE, 1)]
    task = {"data": {"image": "/data/upload/1/cat.jpg"}, "annotations": votes}
    fake.add_tasks(project, [task])
    fake.backend.before = lambda request: photo() if "upload" in request.path else None
    listener = listen(project, no_images=no_images)
    listener.shown("2 annotations")
    assert ("data:image/jpeg" in listener.get("/report").text) != no_images
    (added,) = fake.add_tasks(project, [task])
    listener.send()
    assert ("data:image/jpeg" in listener.shown(f"Task {added}<", "/report")) != no_images
    assert sum("upload" in path for _, path, _ in fake.backend.sent) == (not no_images)


def test_an_anonymous_report_names_nobody_even_when_its_project_fails(fake, listen):
    project, _ = fake.pets(*VOTES)
    listener = listen(project, anonymise=True)
    eventually(listener.watchers.figures)
    page = listener.get("/report").text
    assert re.search("Annotator [A-Z]{3}", page)
    fake.api("DELETE", f"projects/{project}/")
    listener.watchers.notify(project)
    assert not re.search(r"annotator-\d|Annotator \d", page + listener.shown("deleted", "/report"))
