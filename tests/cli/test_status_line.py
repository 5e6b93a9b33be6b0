"""On a terminal a command names its step, and leaves no trace of that."""

import os
import subprocess
import sys

import pytest

from ls_misc import progress
from tests.live import run

# The line shows at once, and deciding lasts until the test has seen it.
WAITING_COMMAND = """
import sys
from ls_misc.cli import main, status_line
from ls_misc.polls.fitter import Fitter
status_line.QUIET_SECONDS = 0
fit = Fitter.fit
Fitter.fit = lambda *arguments: (sys.stdin.readline(), fit(*arguments))[1]
main()
"""


@pytest.fixture
def votes(tmp_path):
    path = tmp_path / "votes.csv"
    path.write_text("task,annotator,label\n1,u1,cat\n1,u2,cat\n2,u1,dog\n2,u2,dog\n")
    return path


def on_screen(written):
    """The lines that stay, where a carriage return lets later text cover earlier text."""
    lines = []
    for raw in written.replace("\r\n", "\n").split("\n"):
        line = ""
        for part in raw.split("\r"):
            line = part + line[len(part) :]
        lines.append(line.rstrip())
    return "\n".join(lines)


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_a_terminal_shows_the_step_and_ends_with_only_the_output(votes):
    screen, terminal = os.openpty()
    command = [sys.executable, "-c", WAITING_COMMAND, "aggregate", votes]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=terminal, stderr=terminal):
        os.close(terminal)
        written = b""
        while b" s] Deciding label" not in written:
            written += os.read(screen, 1000)
    written += os.read(screen, 100_000)
    os.close(screen)
    assert on_screen(written.decode()) == run("aggregate", votes).output


def test_steps_nest_and_end():
    shown = []
    with progress.shown_on(shown.append):
        progress.advance("nothing")
        with progress.step("Reading"), progress.step("Parsing"):
            progress.advance("row 5")
    with progress.step("Unseen"):
        assert shown == ["Reading", "Parsing", "Parsing: row 5", "Reading", None]
