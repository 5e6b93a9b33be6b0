"""What holds for every command."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from ls_misc.cli import main
from ls_misc.cli.output import printable
from ls_misc.engine.methods import AGGREGATORS, COMPLETERS
from tests.live import run

ROOT = Path(__file__).parent.parent.parent
PAGES = [ROOT / name for name in ("README.md", "CONTRIBUTING.md", "CHANGELOG.md")]
PAGES += sorted((ROOT / "docs").glob("*.md"))
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
every_command = pytest.mark.parametrize("name", sorted(main.commands))


def flags(command):
    options = [param for param in command.params if isinstance(param, click.Option)]
    return {flag for option in options for flag in option.opts + option.secondary_opts}


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "ls_misc", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "click" in imports
    assert not re.findall(r"\b(label_studio_sdk|scipy|numpy|httpx|flask)\b", imports)


@every_command
def test_help_has_an_example_and_the_command_speaks_json(name):
    assert re.search(rf"Examples?:.*ls-misc {name}", run(name, "--help").output, re.DOTALL)
    assert "--json" in flags(main.commands[name])


@every_command
def test_help_lists_every_option_once(name):
    listed = re.findall(r"^  (?:-\w, )?(--[a-z-]+)", run(name, "--help").output, re.MULTILINE)
    expected = (flags(main.commands[name]) | {"--help"}) - {"-o", "--no-honeypots"}
    assert sorted(listed) == sorted(expected)


def test_help_has_the_everyday_options_first_and_the_table_readers_last():
    text = run("report", "--help").output.partition("Options:")[2]
    order = ["--project", "--anonymise", "--reviewer", "--url", "--initial-rank", "--encoding"]
    assert sorted(order, key=lambda flag: text.index(f"\n  {flag} ")) == order


@every_command
def test_the_manual_names_the_command_and_all_its_flags(name):
    assert f"ls-misc {name}" in MANUAL
    named = set(re.findall(r"--[a-z-]+", MANUAL))
    assert {flag for flag in flags(main.commands[name]) if flag.startswith("--")} <= named


@every_command
def test_examples_use_only_flags_that_exist(name):
    text = MANUAL + main.commands[name].help
    for example in re.findall(rf"ls-misc {name} ([^`|#\n]*)", text):
        used = {word for word in shlex.split(example.rstrip("\\")) if word.startswith("--")}
        assert used <= flags(main.commands[name]) | {"--help"}, example


def anchors(page):
    """The anchors that GitHub makes of a page's headings."""
    prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("doc", PAGES, ids=lambda doc: doc.name)
def test_links_lead_somewhere_and_the_readme_lists_the_page(doc):
    for link in re.findall(r"\]\((?!https?:)([^)]+)", doc.read_text(encoding="utf-8")):
        path, _, anchor = link.partition("#")
        target = doc.parent / path if path else doc
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
    assert doc == PAGES[0] or doc.relative_to(ROOT).as_posix() in PAGES[0].read_text(
        encoding="utf-8"
    )


@pytest.mark.parametrize("given", ["My project", "http://localhost:8080/projects/3", "-1"])
def test_a_project_is_given_by_its_number(given):
    assert "follows /projects/" in run("sync", "--project", given, ok=False).stderr


def test_help_names_every_method():
    (option,) = (param for param in main.commands["sync"].params if "--method" in param.opts)
    assert {*AGGREGATORS, *COMPLETERS} <= set(re.findall(r"[\w-]+", option.help))


def test_a_label_cannot_drive_the_terminal():
    assert printable("caf\xe9\x1b[2J\n") == "caf\xe9\\x1b[2J\n"
