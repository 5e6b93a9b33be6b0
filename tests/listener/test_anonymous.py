"""Under --anonymise, no route and no alert names a person or quotes the project."""

import re
from dataclasses import replace

from ls_misc.listener.alerts import ledger
from ls_misc.listener.app import create_app
from ls_misc.listener.watchers import Watchers
from ls_misc.settings import Job, Listening, Watch
from tests.listener.process import SECRET, Listener, eventually
from tests.listener.receivers import receiving
from tests.listener.running import BROWSER, Running

TITLE = "Quentin's team"
# The fourth annotator swaps cats and dogs.
VOTES = ["cat cat cat dog", "dog dog dog cat", "bird bird bird bird"] * 20
PRIVATE = re.compile(r"Quentin|annotator-\d|Annotator \d|Pet \d|annotator=\"\d|--exclude-since \d")
SWAPPER = re.compile(r"(Annotator [A-Z]+) swaps")


def every_reply(listener):
    """What each route gives a browser and a script."""
    app = create_app(lambda: Listening(watches=[], secret=SECRET), listener.watchers)
    paths = [rule.rule for rule in app.url_map.iter_rules()]
    return "\n".join(listener.get(path, accept).text for path in paths for accept in (BROWSER, {}))


def test_one_stand_in_on_every_page_in_alerts_and_after_a_restart(fake, tmp_path):
    def stand_in_at(path):
        return eventually(lambda: SWAPPER.search(listener.request("GET", path).text))[1]

    project, _ = fake.pets(*VOTES, title=TITLE)
    with receiving() as hook, Listener(tmp_path, fake.env) as listener:
        options = ("--project", project, "--anonymise", "--notify-url", hook.url)
        listener.start(*options)
        (alert,) = eventually(lambda: hook.taken)
        stand_in = SWAPPER.search(alert["message"])[1]
        assert stand_in_at("/") == stand_in_at("/report") == stand_in
        assert f'annotator="{stand_in}"' in listener.request("GET", "/metrics").text
        assert listener.log.count(f"{stand_in} is annotator-4@example.com") == 1
        assert not PRIVATE.search(str(alert))
        listener.kill()
        listener.start(*options)
        assert stand_in_at("/") == stand_in


def test_no_route_or_alert_tells_who_also_while_the_project_fails(fake, monkeypatch, caplog):
    monkeypatch.setattr(ledger, "FAILING_SECONDS", 0)
    project, _ = fake.pets(*VOTES, title=TITLE)
    watch = Watch(server=fake.server, job=Job(project=project), poll=0.1, anonymise=True)
    with receiving() as hook:
        settings = Listening(watches=[watch], secret=SECRET, notify_urls=[hook.url])
        with Watchers(settings) as watchers:
            listener = Running(settings, watchers)
            assert "export?" not in listener.shown(" swaps ")
            assert not PRIVATE.search(every_reply(listener))
            assert listener.get("/export").status_code == 403

            fake.backend.before = lambda request: ({"detail": "Ask Quentin"}, 400)
            listener.shown(">Failing<")
            eventually(lambda: "keeps failing" in str(hook.taken))
            assert not PRIVATE.search(every_reply(listener) + str(hook.taken))
    assert "Ask Quentin" in caplog.text


def test_turning_it_on_hides_names_at_once_and_repeats_no_alert(fake):
    project, _ = fake.pets(*VOTES, title=TITLE)
    watch = Watch(server=fake.server, job=Job(project=project))
    with receiving() as hook:
        settings = Listening(watches=[watch], secret=SECRET, notify_urls=[hook.url])
        with Watchers(settings) as watchers:
            listener = Running(settings, watchers)
            listener.shown("annotator-4@example.com", "/report")
            eventually(lambda: hook.taken)
            watchers.follow([replace(watch, anonymise=True)])
            pages = [listener.get(path).text for path in ("/", "/report", "/metrics")]
            assert not PRIVATE.search("".join(pages))
            listener.shown(" swaps ")

        # A new receiver's digest shows that the alerts have been worked out again.
        with receiving() as new:
            urls = [hook.url, new.url]
            anonymous = [replace(watch, anonymise=True)]
            with Watchers(replace(settings, watches=anonymous, notify_urls=urls)):
                eventually(lambda: new.taken)
        assert len(hook.taken) == 1
