import csv
import io
import os
import stat
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ls_misc.output.atomic import atomic_folder, atomic_write
from ls_misc.output.serialise import csv_cell, csv_line


@pytest.mark.parametrize(
    "text", ["=1+1", "+A1", "-1+1", "@SUM(A1)", " =A1", "\t=A1", "\r=A1", "-ve", "\uff1dA1"]
)
def test_a_formula_is_written_as_text(text):
    assert next(csv.reader(io.StringIO(csv_line([text]), newline=""))) == ["'" + text]


@pytest.mark.parametrize("text", ["-1", "+1", "-0.5", "-1e-3", "-5%", "-", "++", "+/-", "a=b"])
def test_an_ordinary_label_is_left_alone(text):
    assert csv_cell(text) == text


@given(st.lists(st.text('a ,;"\r\n\té').map("x".__add__), min_size=1))
def test_cells_survive_a_round_trip(cells):
    assert list(csv.reader(io.StringIO(csv_line(cells), newline=""))) == [cells]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("old")

    def lines():
        yield "new" * 10_000
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), atomic_write(path) as stream:
        stream.writelines(lines())
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_a_write_keeps_a_link_and_the_permissions(tmp_path):
    path, link = tmp_path / "labels.csv", tmp_path / "latest.csv"
    path.touch(0o600)
    link.symlink_to(path)
    with atomic_write(link) as stream:
        stream.write("new")
    assert link.is_symlink()
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o600)


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with atomic_write(pipe) as stream:
        stream.write("new")
    assert (os.read(reader, 10), pipe.is_fifo()) == (b"new", True)
    os.close(reader)


WRITER = """
import sys
from ls_misc.output import atomic
with getattr(atomic, sys.argv[1])(sys.argv[2]) as opened:
    if sys.argv[1] == "atomic_folder":
        (opened / "part").write_text("half")
    print(flush=True)
    input()
"""


@pytest.mark.parametrize("opener", [atomic_write, atomic_folder])
@pytest.mark.parametrize("is_killed", [True, False])
def test_a_write_removes_what_a_killed_run_left_and_no_more(tmp_path, opener, is_killed):
    (tmp_path / ".ls-misc-notes.tmp").touch()
    command = [sys.executable, "-c", WRITER, opener.__name__, tmp_path / "first"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        if is_killed:
            run.kill()
            run.wait()
        with opener(tmp_path / "second"):
            pass
        run.communicate(None if is_killed else b"\n")
    finished = set() if is_killed else {"first"}
    assert {path.name for path in tmp_path.iterdir()} == {".ls-misc-notes.tmp", "second", *finished}
