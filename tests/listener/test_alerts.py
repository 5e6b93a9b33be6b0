"""What is sent, to whom and how often."""

import json
import logging
import threading
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import responses
from apprise.plugins.custom_json import NotifyJSON

from benchmarks.annotators.guessing import Team
from ls_misc.errors import InputError
from ls_misc.listener.alerts import ledger
from ls_misc.listener.alerts.alerter import LONGEST_RETRY, Alerter
from ls_misc.listener.alerts.receivers import Alert, Receiver
from ls_misc.listener.alerts.text import defuse
from ls_misc.listener.figures import AnnotatorFigures, Figures, QuestionFigures
from ls_misc.listener.status import ProjectStatus
from ls_misc.report.figures import Finding
from ls_misc.settings import Job, Server, Watch
from ls_misc.state.folder import StateFolder
from tests.listener.process import Listener, eventually
from tests.listener.receivers import TOKEN, receiving
from tests.live import run

LOW = Finding("act", "Agreement is low", "It is 0.61.", question="pet", kind="low-agreement")
PEOPLE = [AnnotatorFigures(str(n), f"Annotator {n}", 100, 0.9) for n in range(9)]
FIGURES = Figures(
    project=3,
    created_at="2026-01-01",
    title="Pets",
    measured_at=0,
    tasks=100,
    finished=100,
    annotations=300,
    labels=100,
    expected_errors=2.5,
    doubtful=4,
    questions=[QuestionFigures("pet", "alpha", 0.61, PEOPLE)],
    findings=[],
)
HOSTILE = (
    "<!channel> @here x@everyone.com <@U1> *bold* _it_ `code` [a](http://a.example) www.a.example "
    "#general &lt; :tada: =?utf-8?q?x?= \ud83d\u202e\r\nBcc: more"
)


def flagged(kind, *people):
    return Finding("act", f"{len(people)} are {kind}", "Ask.", None, "pet", None, kind, people)


class Project:
    """An alerter on one project, with a clock that moves when told."""

    def __init__(self, folder, *urls):
        self.watch = Watch(
            server=Server("http://127.0.0.1:1", "unused"), job=Job(project=3), state_dir=folder
        )
        self.status, self.figures, self.now = ProjectStatus(project=3, state="ok"), None, 0.0
        self.restart(*urls)

    def restart(self, *urls):
        self.alerter = Alerter(urls, lambda: [(self.watch, self.status, self.figures)])

    def finds(self, *findings, after=1, **fields):
        self.figures = replace(self.figures or FIGURES, findings=findings, **fields)
        self.wait(after)

    def goes(self, state, seconds):
        self.status = replace(self.status, state=state, detail="The server is down.")
        self.wait(0)
        self.wait(seconds)

    def wait(self, seconds):
        self.now += seconds
        self.alerter.look(self.now)
        eventually(lambda: "alerts" not in [thread.name for thread in threading.enumerate()])


@pytest.fixture
def hook():
    with receiving() as server:
        yield server


@pytest.fixture
def project(tmp_path, hook):
    return Project(tmp_path, hook.url)


def messages(hook):
    return [body["message"] for body in hook.taken]


def test_an_old_project_gets_one_digest_and_a_restart_nothing(project, hook, tmp_path):
    found = [replace(LOW, question=f"q{n}") for n in range(14)]
    project.finds(*found, replace(LOW, level="note"))
    project.restart(hook.url, hook.url)
    project.finds(*[replace(one, title="Other words", advice="0.59") for one in found])
    (sent,) = hook.taken
    assert (sent["title"], sent["type"]) == ("Project 3 “Pets” needs attention", "warning")
    assert sent["message"].startswith("• q0: Agreement is low. It is 0.61.\n• q1")
    assert sent["message"].endswith("\nThe report has 4 more.")
    assert [TOKEN in path.read_text() for path in tmp_path.glob("alerts-*")] == [False]
    project.finds(found[0], created_at="A new project with the number")
    assert len(hook.taken) == 2


def test_without_a_url_it_is_logged_once_and_a_later_url_catches_up(tmp_path, hook, caplog):
    project = Project(tmp_path)
    project.finds(LOW, title="Two\nlines")
    project.restart(hook.url)
    project.finds(LOW)
    warnings = [r.getMessage() for r in caplog.records if r.levelno >= logging.WARNING]
    assert warnings == ["Project 3 “Two lines”: pet: Agreement is low. It is 0.61."]
    assert len(hook.taken) == 1


def test_a_finding_is_news_again_only_after_time_and_work_without_it(project, hook):
    project.finds(LOW, annotations=6)
    assert not hook.taken
    for seconds, work in [(0, 30), (10**6, 5), (60, 5000), (ledger.GONE_SECONDS, 5000)]:
        project.finds()
        project.restart(hook.url)
        project.finds(LOW, after=seconds, annotations=project.figures.annotations + work)
        assert len(hook.taken) == 1 + (seconds == ledger.GONE_SECONDS)


def test_each_person_is_news_once(project, hook):
    project.finds(flagged("guessing", 1), flagged("guessing", 2))
    project.finds(flagged("guessing", 1, 2, 7))
    project.finds(flagged("guessing", 1), flagged("guessing", 7), flagged("declining", 2))
    assert messages(hook)[1:] == ["• pet: 3 are guessing, now also Annotator 7. Ask."]


def test_a_project_that_keeps_failing_and_its_recovery(project, hook):
    for state, seconds in [("failing", 50), ("ok", 100), ("failing", 50), ("waiting", 100)]:
        project.goes(state, seconds)
    assert not hook.taken
    for state, seconds in [("failing", 61), ("ok", 5), ("failing", 1000)]:
        project.goes(state, seconds)
    project.restart(hook.url)
    for state, seconds in [("starting", 100), ("failing", 100), ("ok", 31), ("ok", 1000)]:
        project.goes(state, seconds)
    assert [(body["title"], body["type"]) for body in hook.taken] == [
        ("Project 3 needs attention", "warning"),
        ("Project 3 works again", "success"),
    ]
    assert "The server is down." in messages(hook)[0]


def test_only_the_receiver_that_missed_it_is_tried_again(tmp_path, hook, caplog):
    caplog.set_level(logging.DEBUG)
    with receiving() as down:
        down.status = 500
        project = Project(tmp_path, down.url, hook.url)
        for seconds in (0, 1, LONGEST_RETRY):
            project.finds(LOW, after=seconds)
        assert (len(down.paths), down.taken) == (2, [])
        down.status = 200
        project.restart(down.url, hook.url)
        project.finds(LOW)
        assert len(down.taken) == 1
        assert down.taken == hook.taken
    assert caplog.text.count("Cannot send an alert to notify URL number 1 (JSON)") == 1
    assert TOKEN not in caplog.text


@pytest.mark.parametrize("record", ["", "[]", '{"format": 99}', '{"format": 1}'])
def test_an_unreadable_record_costs_one_digest(project, hook, tmp_path, caplog, record):
    StateFolder(tmp_path).alerts_of(project.watch.server.url, 3).write_text(record)
    project.finds(LOW)
    project.restart(hook.url)
    project.finds(LOW)
    assert (len(hook.taken), caplog.text.count("Cannot read")) == (1, 1)


@pytest.mark.parametrize(
    "rest", ["/a%2Fb/?sig=x%2By%3D&format=1", "?a=1&a=2", ";v=1?a=1;b=2", "?sig=x+y%20z&%7e&flag"]
)
def test_a_plain_webhook_is_posted_to_as_it_is(hook, rest):
    Receiver(hook.url + rest, 1).send(Alert("A", ["B", "C"]))
    assert hook.paths == [f"/hook/{TOKEN}{rest}"]
    body = {"version": "1.0", "title": "A", "message": "B\nC", "attachments": [], "type": "warning"}
    assert hook.taken == [body]


@pytest.mark.parametrize("scheme", ["http", "json"])
def test_a_redirect_to_a_login_page_is_no_delivery(tmp_path, hook, caplog, scheme):
    hook.status = 302
    project = Project(tmp_path, hook.url.replace("http", scheme))
    project.finds(LOW)
    assert "Cannot send an alert" in caplog.text
    hook.status = 200
    project.wait(LONGEST_RETRY)
    assert messages(hook) == ["• pet: Agreement is low. It is 0.61."]


@pytest.mark.parametrize(("limit", "value"), [("body_maxlen", 160), ("body_max_line_count", 2)])
def test_a_service_with_short_messages_gets_every_finding(
    tmp_path, hook, monkeypatch, limit, value
):
    monkeypatch.setattr(NotifyJSON, limit, value)
    project = Project(tmp_path, hook.url.replace("http", "json"))
    project.finds(*[replace(LOW, question=f"q{n}") for n in range(9)])
    assert " ".join(messages(hook)).count("0.61") == 9


@pytest.mark.parametrize("kinds", list(permutations(["rushes", "guessing", "random"], 2)))
@pytest.mark.parametrize("later_question", ["pet", "mood"])
def test_a_hurried_guesser_gives_one_alert(project, hook, kinds, later_question):
    questions = [QuestionFigures(name, "alpha", 0.9, PEOPLE) for name in ("pet", "mood")]
    project.finds(flagged(kinds[0], 1), questions=questions)
    later = replace(flagged(kinds[1], 1), question=later_question)
    for work in (400, 5000):
        project.restart(hook.url)
        project.finds(later, after=ledger.GONE_SECONDS, annotations=work)
    assert len(hook.taken) == 1
    project.finds(later, flagged(kinds[1], 2))
    assert len(hook.taken) == 2


def test_the_servers_own_address_stays_a_link(project, hook):
    detail = "Could not reach http://127.0.0.1:1: refused. See http://127.0.0.1:1/projects/3."
    project.status = replace(project.status, state="failing", detail=detail)
    project.wait(0)
    project.wait(ledger.FAILING_SECONDS)
    assert messages(hook)[0].endswith(detail)


@pytest.mark.parametrize("rest", [".a.example", "@a.example", "/login?next=//a.example", "x"])
def test_an_address_that_only_starts_like_the_servers_is_no_link(rest):
    server = "https://studio.example.com"
    assert "://" not in defuse(server + rest, [server])


def test_ordinary_words_stay_as_they_are():
    text = "my_q: a_b.c@example.com has 0.61 (22%), R & D. --exclude-since 7=2026-03-01T14:00+00:00"
    assert defuse(text) == text


def assert_inert(text):
    active = (
        "<",
        "@",
        "*",
        "_it",
        "`",
        "[",
        "://",
        "a.example",
        "#g",
        "&lt",
        ":tada",
        "=?",
        "\u202e",
    )
    assert [part for part in active if part in text] == []
    assert "channel" in text


@responses.activate
def test_slack_takes_its_own_address_and_users_text_stays_text():
    url = "https://hooks.slack.com/services/T000/B000/abc123"
    responses.post(url, body="ok")
    Receiver(url, 1).send(Alert(HOSTILE, [HOSTILE]))
    (attachment,) = json.loads(responses.calls[0].request.body)["attachments"]
    assert_inert(attachment["title"])
    assert_inert(attachment["text"])


def test_mail_is_plain_text_with_no_header_of_the_users():
    with receiving(mail=True) as sink:
        url = f"mailto://{sink.address}?from=ls-misc@example.com&to=admin@example.com"
        Receiver(url, 1).send(Alert(HOSTILE, [HOSTILE]))
    (mail,) = sink.taken
    assert (mail["To"], mail["Bcc"], mail.get_content_type()) == (
        "admin@example.com",
        None,
        "text/plain",
    )
    assert_inert(mail["Subject"])
    assert_inert(mail.get_content())


@pytest.mark.parametrize(
    "url",
    ["{}", "nothing://{}", "https://hooks.slack.com/services/{}", "http://[{}", "mailto://{}"],
)
def test_what_cannot_be_used(url):
    with pytest.raises(InputError, match="Cannot use notify URL number 2") as error:
        Receiver(url.format(TOKEN), 2)
    assert TOKEN not in str(error.value)


def test_a_url_that_cannot_be_used_is_refused_at_the_start_unseen(fake):
    options = ("--project", 1, "--port", 0, "--notify-url", f"nothing://{TOKEN}")
    output = run("listen", *options, env=fake.env, ok=False).output
    assert "Cannot use notify URL number 1" in output
    assert TOKEN not in output


def test_the_file_of_options_is_no_place_for_the_url(fake, tmp_path):
    (path := tmp_path / "options.toml").write_text(f'notify-url = "json://127.0.0.1:1/{TOKEN}"')
    output = run("listen", "--project", 1, "--config", path, env=fake.env, ok=False).output
    assert "LS_MISC_NOTIFY_URLS" in output
    assert TOKEN not in output


def test_a_simulated_guesser_is_told_of_once_past_a_receiver_that_hangs(live, hook, tmp_path):
    team = Team(shares=(1 / 3,) * 3, accuracy=0.97, record=80)
    votes = team.votes(np.random.default_rng(0), 25, guessing=True)
    pets = np.array(["cat", "dog", "bird"])[votes[np.lexsort(votes.T[1::-1]), 2]].reshape(-1, 3)
    project, tasks = live.pets(*map(" ".join, pets[:80]), *(f"- {b} {c}" for _, b, c in pets[80:]))

    def metrics():
        return listener.request("GET", "/metrics").text

    with receiving() as hanging, Listener(tmp_path, live.env) as listener:
        hanging.may_answer.clear()
        listener.env["LS_MISC_NOTIFY_URLS"] = f"{hanging.url} {hook.url}"
        listener.start("--project", project, "--poll", 0.5)
        eventually(lambda: f'ls_misc_agreement{{project="{project}",question="pet"}}' in metrics())
        for task, (guess, _, _) in zip(tasks[80:], pets[80:].tolist(), strict=True):
            live.annotate(task, 1, guess)
        eventually(lambda: hanging.paths and "Sent an alert" in listener.log)
        shown = metrics() + listener.request("GET", "/status").text
        listener.process.terminate()
        assert listener.process.wait(60) == 0
        assert not hanging.taken

        for cache in StateFolder().path.glob("*.sqlite3*"):
            cache.unlink()
        hanging.may_answer.set()
        listener.start("--project", project)
        eventually(lambda: "Sent an alert to notify URL number 1" in listener.log)
        listener.process.terminate()
        listener.process.wait(60)
    (message,) = messages(hook)
    assert message.startswith("• pet: annotator-1@example.com may be guessing since")
    assert listener.log.count("may be guessing") == 1
    assert TOKEN not in shown + listener.log
