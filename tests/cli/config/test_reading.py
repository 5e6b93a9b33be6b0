"""Which file is read, which of its options a run takes, and what it refuses."""

import json
import subprocess
import sys

import click
import pytest

import ls_misc
from ls_misc.cli import main
from ls_misc.cli.config.command import Configured
from ls_misc.cli.config.keys import keys_of
from tests.fake_studio import fake_studio
from tests.live import OVERLAP_OF_2, run

TOKEN = "0123456789abcdef-made-up"
VOTES = "task,annotator,label\n1,a,cat\n1,b,cat\n1,c,dog\n2,a,dog\n"


@pytest.fixture
def created(fake, files):
    """How many predictions a sync would make: 4 with a --min-votes of 1, and 1 with 4."""
    fake.pets(*("cat " * n for n in (1, 2, 3, 4)), **OVERLAP_OF_2)

    def created(*options):
        dry = ("sync", "--project", 1, "--method", "mv", "--dry-run")
        return fake.json(*dry, *options)["created"]

    return created


@pytest.fixture
def new_command(files, monkeypatch):
    """A command that the file has never heard of. It returns the values that it was given."""

    @click.command("new")
    @click.option("--rename", "renamed", multiple=True, metavar="OLD=NEW")
    @click.option("--order", metavar="A,B")
    @click.option("--depth", type=click.IntRange(1, 9), envvar="DEPTH", default=1)
    @click.option("--into", type=click.Path())
    @click.option("--loud", is_flag=True)
    def command(**values):
        click.echo(json.dumps(values))

    monkeypatch.setitem(main.commands, "new", Configured(command))
    return lambda *options, env=None: json.loads(run("new", *options, env=env).stdout)


def test_a_named_file_comes_before_the_working_folders_and_that_before_the_users(
    created, files, tmp_path, monkeypatch
):
    assert created() == 3
    files.users.write_text("[project.1]\nmin-votes = 1")
    assert created() == 4
    files.here.write_text("[project.1]\nmin-votes = 3")
    assert created() == 2
    (named := tmp_path / "named.toml").write_text("[project.1]\nmin-votes = 4")
    monkeypatch.setenv("LS_MISC_CONFIG", str(named))
    assert (created(), created("--config", files.users), created("--config", "none")) == (1, 4, 3)


@pytest.mark.parametrize("n_sections", [1, 2, 3, 4])
def test_the_narrowest_section_wins(created, files, n_sections):
    heads = ["", "[sync]", "[project.1]", "[project.1.sync]"][:n_sections]
    text = "".join(f"{head}\nmin-votes = {n}\n" for n, head in enumerate(heads, 1))
    files.here.write_text(f"{text}[project.2]\nmin-votes = 9\n[project.1.export]\nmin-votes = 9")
    assert created() == 5 - n_sections


def test_flags_win_then_variables_then_the_file(new_command, files):
    files.here.write_text("depth = 2")
    env = {"DEPTH": "3"}
    runs = [new_command("--depth", 4, env=env), new_command(env=env), new_command()]
    assert [values["depth"] for values in runs] == [4, 3, 2]
    said = run("new", env=env).stderr
    assert said == f"Options from {files.here}: none. DEPTH wins over its depth.\n"
    assert run("new").stderr == f"Options from {files.here}: depth.\n"


@pytest.mark.parametrize(
    ("text", "name", "value"),
    [
        ('rename = ["a=b", "c=d"]', "renamed", ["a=b", "c=d"]),
        ('rename = "a=b"', "renamed", ["a=b"]),
        ('rename = {a = "b"}', "renamed", ["a=b"]),
        ('order = [1, "so, so"]', "order", '1,"so, so"'),
        ('order = "a,b"', "order", "a,b"),
        ("order = []", "order", None),
        ("[new]\nloud = true", "loud", True),
    ],
)
def test_a_new_option_is_a_key_with_no_more_work(new_command, files, text, name, value):
    files.here.write_text(text)
    assert new_command()[name] == value


def test_a_flag_replaces_a_list_and_unset_passes_over_a_key(new_command, files):
    files.here.write_text('rename = ["a=b"]\ndepth = 5\n[new]\nloud = true')
    assert new_command("--rename", "c=d")["renamed"] == ["c=d"]
    values = new_command("--unset", "rename", "--unset", "loud")
    assert (values["renamed"], values["loud"], values["depth"]) == ([], False, 5)
    assert "Did you mean rename?" in run("new", "--unset", "renames", ok=False).stderr


def test_a_relative_path_starts_from_the_file(new_command, files):
    files.users.write_text('into = "out/here"')
    assert new_command()["into"] == str(files.users.parent / "out" / "here")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(new_command, files, encoding):
    files.here.write_bytes('# Caf\xe9\r\norder = "caf\xe9"\r\n'.encode(encoding))
    assert new_command()["order"] == "caf\xe9"


def test_every_flag_of_every_command_is_a_key_but_secrets_and_the_choice_of_section():
    for command in main.commands.values():
        flags = {flag[2:] for param in command.params for flag in param.opts if flag[:2] == "--"}
        assert {"config", "unset"} <= flags - set(keys_of(command))
        others = flags - set(keys_of(command)) - {"api-key", "notify-url"}
        assert others <= {"config", "unset", "project", "save"}


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("[project.3]\nmin_votes = 1", "min_votes in [project.3]: There is no such option. Did "),
        ("reviewers = []", "reviewers at the top: There is no such option. Did you mean reviewer?"),
        ("[project.3]\nzzz = 1", "flags that --help lists"),
        ("[porject.3]", "no such section. Did you mean project?"),
        ("[project.3.exprot]", "no such section. Did you mean export?"),
        ("[project.3.aggregate]", "aggregate in [project.3]: There is no such section."),
        ("[projects.3]", "such as [project.3]"),
        ("[3]", "such as [project.3]"),
        ("[project.pets]", "such as [project.3]"),
        ("[[project]]", "such as [project.3]"),
        ("project = 3", "such as [project.3]"),
        ("[project.3]\nmin-votes = 0", "min-votes in [project.3]: 0 is not in the range"),
        ("min-votes = 1.5", "'1.5' is not a valid integer"),
        ("min-votes = true", "Give a number, or text"),
        ("min-votes = [1]", "Give a number, or text"),
        ("reviewer = [[1]]", "Give a number, or text"),
        ('ground-truth = "always"', "'auto', 'trust', 'ignore'"),
        ('ranks = ["many"]', "such as 8,40,5"),
        ('[sync]\nfull = "yes"', "true or false"),
        ("[project.3]\ndry-run = true", "in [project.3.sync]"),
        ('output = "a.csv"', "in [report] or in [export]"),
        ("[sync]\npoll = 5", "Put it in [setup] or in [listen]"),
        ('state-dir = "C:\\temp"', "single quotes"),
        ('\nstate-dir = "C:\\Users"', "at line 2"),
        ("[project.3]\npoll = 1\npoll = 2", "each key and each [section] once"),
        ("[project.3]\n[project.3]", "not valid TOML"),
        ("# caf\xe9", "Save it as UTF-8"),
        pytest.param("#" * 2**20 + "\n", "above 1 MiB", id="large"),
        ('[export]\noutput = "../a.csv"', "may only write inside it"),
    ],
)
def test_a_slip_anywhere_in_the_file_is_named_with_its_fix(files, text, advice):
    files.here.write_bytes(text.encode("latin-1"))
    error = run("clear", "--project", 1, ok=False).stderr
    assert str(files.here) in error
    assert advice in error


@pytest.mark.parametrize(
    "text",
    [
        'api-key = "{}"',
        '[project.1]\nLABEL_STUDIO_API_KEY = "{}"',
        '[listen]\nwebhook-secret = "{}"',
        "token = {}",
        "{}",
        'url = "{}"',
        'url = "http://me:{}@127.0.0.1:1"',
    ],
)
def test_a_secret_is_refused_and_not_repeated(files, text):
    files.users.write_text(text.format(TOKEN))
    error = run("sync", "--project", 1, ok=False).output
    assert str(files.users) in error
    assert TOKEN[:8] not in error


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ('method = "magic"', "method in [project.1]"),
        ("max-votes = 5", "max-votes in [project.1]"),
        ('question = ["breed"]', "question in [project.1]"),
        ('reviewer = ["nobody@example.com"]', "reviewer in [project.1]"),
        ('map-label = ["cat"]', "map-label in [project.1]"),
        # Each error also mentions the first option's flag or value, which is not at fault.
        ('class-order = ["dog"]\nmap-label = ["cat=dog", "cat=bird"]', "map-label in [project.1]"),
        ('with-model = ["auto"]\nmethod = "magic"', "method in [project.1]"),
    ],
)
def test_a_later_error_says_where_the_option_stands(fake, files, text, place):
    files.here.write_text(f"[project.1]\nmin-votes = 1\n{text}")
    error = fake.run("sync", "--project", fake.project(), ok=False).stderr
    assert error.endswith(f"{files.here} sets {place}.\n")


def test_a_named_file_must_exist_and_be_readable(files):
    assert "There is no file" in run("aggregate", "--config", "lost.toml", ok=False).stderr
    assert "Cannot read" in run("aggregate", "--config", ".", ok=False).stderr


def test_help_neither_reads_the_file_nor_loads_its_parser(files):
    files.here.write_text("broken")
    command = [sys.executable, "-X", "importtime", "-m", "ls_misc", "sync", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--config" in done.stdout
    assert "tomlkit" not in done.stderr


def test_the_token_goes_only_to_an_address_that_the_user_gave(fake, files):
    project, _ = fake.pets("cat cat")
    sync, env = ("sync", "--project", project), {"LABEL_STUDIO_API_KEY": TOKEN}
    files.here.write_text(f'url = "{fake.url}"')
    for command in (sync, ("listen", "--project", project), ("setup", "--project", 1, "--save")):
        assert "The token is not sent" in run(*command, env=env, ok=False).stderr
    assert fake.backend.sent == []
    run(*sync, "--config", files.here.name, env=env)
    files.here.rename(files.users)
    assert "1 unchanged" in run(*sync, env=env).stdout


def test_one_servers_options_are_not_anothers(fake, created, files):
    files.here.write_text(f'[project.1]\nurl = "{fake.url}/projects/1/data"\nmin-votes = 1')
    assert created() == 4
    with fake_studio() as other:
        other.pets("cat", "dog dog", **OVERLAP_OF_2)
        assert f"this run is on {other.url}" in other.run("sync", "--project", 1, ok=False).stderr
        assert other.backend.sent == []
        assert other.json("sync", "--project", 1, "--unset", "url")["created"] == 2
        files.users.write_text(f'project.1.url = "{fake.url}"\nproject.2.url = "{other.url}"')
        files.here.unlink()
        assert other.json("sync", "--project", 1)["removed"] == 1
        assert "this run is on" in other.run("setup", "--project", 1, "--save", ok=False).stderr
        error = run("unlisten", "--project", 1, "--project", 2, ok=False).stderr
        assert "on different servers" in error


def test_each_command_takes_the_options_that_it_knows(fake, files):
    project, _ = fake.pets("cat cat dog")
    other, _ = fake.pets("- - - bird")
    files.here.with_name("votes.csv").write_text(VOTES)
    files.here.write_text(
        'method = "mv"\nmin-votes = 1\nencoding = "utf-8"\npoll = 5\n'
        f'merge-project = [{other}]\nmatch-on = "text"\n'
        f'[project.{project}]\nreviewer = "annotator-3@example.com"\n'
        f'[project.{project}.export]\noutput = "labels.csv"'
    )
    assert fake.json("export", "--project", project)["votes"] == 4
    assert "dog,1.0,4,ground-truth" in files.here.with_name("labels.csv").read_text()
    fake.run("report", "--project", project)
    assert "sets match-on" in run("report", "votes.csv", ok=False).stderr
    run("report", "votes.csv", "--unset", "match-on")
    assert "2,label,dog" in run("aggregate", "votes.csv", "--unset", "match-on").stdout
    assert "do not apply" in fake.run("report", "--project", 1, "--sheet", "a", ok=False).stderr


def test_the_python_api_reads_no_file(fake, files):
    project, _ = fake.pets("cat", "dog dog")
    files.here.write_text("min-votes = 2")
    assert ls_misc.sync(project, "mv", url=fake.url, api_key=fake.token).created == 2
