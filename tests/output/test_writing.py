import csv
import io
import os
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ls_misc.output.atomic import atomic_write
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
