"""``setup --save``, which needs a real server for its checks."""

import pytest
import tomlkit

from tests.live import run

REVIEWER = "annotator-3@example.com"


@pytest.fixture(scope="module")
def pets(live):
    return live.pets("cat cat dog", "bird")


@pytest.fixture
def save(live, pets, files):
    def save(*options, ok=True):
        return live.run("setup", "--project", pets[0], "--save", *options, ok=ok)

    return save


def test_what_is_saved_serves_a_shell_that_has_only_the_token(live, pets, files, save):
    (project, tasks), options = pets, ("--min-votes", 1, "--reviewer", REVIEWER)
    files.users.parent.rmdir()
    assert "Would change: min-votes = 1" in save(*options, "--dry-run").stdout
    assert not files.users.exists()
    save(*options, "--state-dir", "state", "--api-key", live.token)
    section = {"url": live.url, "min-votes": 1, "reviewer": [REVIEWER]}
    section["state-dir"] = str(files.here.with_name("state"))
    assert tomlkit.parse(files.users.read_text()) == {"project": {str(project): section}}
    assert "Nothing was changed" in save(*options).stdout

    run("sync", "--project", project, env={"LABEL_STUDIO_API_KEY": live.token})
    assert live.labels(project) == {tasks[0]: "dog", tasks[1]: "bird"}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_comments_and_other_sections_stay(live, pets, files, save, newline):
    text = (
        f"# Ours\nurl = '{live.url}'\n\n[project.{pets[0]}]  # Pets\nmin-votes = 3  # Agreed\n"
        "poll = 5\n\n# The listener\n[listen]\nport = 1\n\n[project.99999]\nmin-votes = 3\n"
    ).replace("\n", newline)
    files.here.write_bytes(text.encode())
    save("--min-votes", 4, "--unset", "poll", "--method", "mv")
    expected = text.replace("3  # Agreed", "4  # Agreed").replace("poll = 5", 'method = "mv"')
    assert files.here.read_bytes().decode() == expected


@pytest.mark.parametrize(
    "text",
    [
        "project.ID.poll = 5",
        "project = {ID = {poll = 5}}",
        "project.99999.poll = 5\nmethod = 'mv'",
        "project = {99999 = {poll = 5}}",
        "[project.ID.export]\noutput = 'a.csv'",
        "[project.ID]\npoll = 5\n[listen]\nport = 1\n[project.ID.export]\noutput = 'a.csv'",
        "[project.99998]\n[listen]\nport = 1\n[project.99999]",
    ],
)
def test_any_way_to_write_a_section_can_be_added_to(live, pets, files, save, text):
    files.here.write_text(text := text.replace("ID", str(pets[0])))
    save("--min-votes", 4)
    expected = tomlkit.parse(text).unwrap()
    expected["project"].setdefault(str(pets[0]), {}).update({"url": live.url, "min-votes": 4})
    assert tomlkit.parse(files.here.read_text()).unwrap() == expected


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (("--question", "breed"), "breed"),
        (("--reviewer", "nobody@example.com"), "No user has the email nobody@example.com"),
        (("--method", "magic"), "There is no method"),
        (("--max-votes", 5), "--target-confidence"),
        (("--merge-project", 99999, "--match-on", "text"), "no project 99999"),
        (("--unset", "exclude-annotator"), "write exclude-annotator = []"),
        (("--config", "none"), "needs a file"),
    ],
)
def test_options_that_cannot_work_are_not_saved(files, save, options, advice):
    files.here.write_text("exclude-annotator = [1]")
    assert advice in save(*options, ok=False).output
    assert files.here.read_text() == "exclude-annotator = [1]"


def test_a_named_file_is_made(files, save):
    save("--config", "team/options.toml")
    assert "url = " in (files.here.parent / "team" / "options.toml").read_text()


def test_an_option_without_save_is_not_silently_dropped(files):
    assert "Add --save" in run("setup", "--project", 1, "--min-votes", 3, ok=False).stderr
