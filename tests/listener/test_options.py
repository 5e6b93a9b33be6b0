"""The listener follows ``ls-misc.toml``."""

from unittest.mock import Mock

import pytest

from ls_misc.errors import InputError
from ls_misc.listener import serve
from tests.listener.process import Listener, eventually
from tests.live import OVERLAP_OF_2

TOP = 'method = "mv"\npoll = 3600\n'


def test_projects_options_webhooks_and_routes_follow_the_file(fake, tmp_path):
    (first, _), (second, _) = (fake.pets("cat", "dog dog", **OVERLAP_OF_2) for _ in range(2))
    path = tmp_path / "options.toml"
    path.write_text(f"{TOP}[project.{first}]\nmin-votes = 1")

    def status():
        return listener.request("GET", "/status").json()

    def hooked():
        return [hook["project"] for hook in fake.api("GET", "webhooks/")]

    def heard(project):
        event = {"action": "ANNOTATION_CREATED", "project": project}
        return listener.request("POST", "/webhook", json=event).json()["status"]

    with Listener(tmp_path, {**fake.env, "LS_MISC_CONFIG": str(path)}) as listener:
        listener.start()
        eventually(lambda: len(fake.labels(first)) == 2)
        assert (heard(second), hooked()) == ("ignored", [])

        top = f'{TOP}public-url = "{listener.url}"\n'
        path.write_text(f"{top}[project.{first}]\nmin-votes = 1\n[project.{second}]")
        eventually(lambda: fake.labels(second) and sorted(hooked()) == [first, second])
        assert [len(fake.labels(first)), len(fake.labels(second))] == [2, 1]
        assert heard(second) == "accepted"

        path.write_text(f"{top}[project.{first}]\nmin-vote = 2")
        assert "Did you mean min-votes?" in eventually(lambda: status()["options_error"])
        assert "ls_misc_options_refused 1.0" in listener.request("GET", "/metrics").text
        assert [len(status()["projects"]), len(fake.labels(first))] == [2, 2]

        path.write_text(f"{top}[project.{first}]\nmin-votes = 2")
        eventually(lambda: hooked() == [first] and listener.status(first)["removed"])
        assert (status()["options_error"], len(status()["projects"])) == (None, 1)
        assert (heard(second), len(fake.labels(second))) == ("ignored", 1)
        assert listener.request("GET", f"/report?project={second}").status_code == 404
        assert listener.request("GET", "/report").ok
        assert listener.status(first)["created"] == 2

        path.write_text(f"{TOP}[project.{second}]\nmin-votes = 1")
        eventually(lambda: len(fake.labels(second)) == 2 and not hooked())
        listener.process.terminate()
        assert listener.process.wait(60) == 0
    assert "--min-votes was 1 and is now 2. This run will remove 1 prediction." in listener.log
    assert listener.log.count("Keeping the last good options") == 1
    assert "Traceback" not in listener.log


@pytest.fixture
def in_place_of_serving(fake, files, monkeypatch):
    """A decorator that runs ``listen``, which calls the function where it would serve."""

    def with_options(*options):
        def run(function):
            monkeypatch.setattr(serve, "listen", serving := Mock(side_effect=function))
            fake.run("listen", *options)
            serving.assert_called_once()

        return run

    return with_options


def min_votes(watches):
    return {watch.job.project: watch.job.min_votes for watch in watches}


def test_a_file_that_is_empty_or_away_for_a_moment_is_no_edit(files, in_place_of_serving):
    files.here.write_text(text := "project.3.min-votes = 1")

    @in_place_of_serving("--project", 3)
    def _(settings, changed):
        for halfway in (lambda: files.here.write_text(""), files.here.unlink):
            halfway()
            assert changed() is None
            files.here.write_text(text)
            assert [changed(), changed()] == [None, None]


def test_a_file_may_appear_and_flags_still_choose_and_win(files, in_place_of_serving):
    @in_place_of_serving("--project", 3, "--poll", 7)
    def _(settings, changed):
        assert min_votes(settings.watches) == {3: None}
        files.users.write_text("[project.3]\nmin-votes = 1\npoll = 9\n[project.4]")
        watches = changed() or changed()
        assert (min_votes(watches), watches[0].poll, changed()) == ({3: 1}, 7, None)


def test_each_project_may_merge_others_and_the_last_may_be_removed(files, in_place_of_serving):
    files.here.write_text("[project.3]\nmerge-project = 5\nmatch-on = 'text'\n[project.4]")

    @in_place_of_serving()
    def _(settings, changed):
        assert [watch.job.projects_read for watch in settings.watches] == [[3, 5], [4]]
        files.here.write_text("")
        assert [changed(), changed()] == [None, []]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (None, "is gone"),
        ("[project.3", "not valid TOML"),
        ("project.3.method = 'magic'", r"sets method in \[project.3\]"),
        ("project.3.timeout = nan", "number of seconds"),
        ("project.3.public-url = 'nowhere'", "--public-url must be"),
        ("project.3.port = 1", "only a restart"),
        ("[project.3]\nurl = 'http://127.0.0.1:1'\npoll = 1", "this run is on"),
    ],
)
def test_a_bad_edit_is_refused_once_and_can_be_mended(files, in_place_of_serving, text, advice):
    files.here.write_text("[project.3]")

    @in_place_of_serving()
    def _(settings, changed):
        files.here.write_text(text) if text else files.here.unlink()
        changed()
        with pytest.raises(InputError, match=advice):
            changed()
        assert changed() is None
        files.here.write_text("[project.3]")
        assert (changed() or changed()) == settings.watches


def test_with_no_project_anywhere_it_says_how_to_give_one(fake, files):
    assert "--save" in fake.run("listen", ok=False).stderr
