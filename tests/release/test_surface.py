"""Every name of the release still works. Names may be added, and never removed."""

import json
from pathlib import Path

from tests.release import surface

RELEASED = json.loads(Path(__file__).with_name("surface.json").read_text())


def lost(part, found):
    return sorted(set(RELEASED[part]) - set(found))


def test_python_names_and_signatures():
    # A min_votes of 2 is still accepted, but the default depends on each task's overlap.
    assert lost("python", surface.of_python()) == ["sync(min_votes=2)"]


def test_flags_and_variables():
    assert lost("flags", surface.of_flags()) == []


def test_keys_and_columns_of_the_commands_that_read_files(tmp_path):
    assert lost("files", surface.of_file_commands(tmp_path)) == []


def test_keys_columns_routes_and_metrics_of_the_commands_that_need_a_server(live, tmp_path):
    assert lost("server", surface.of_server_commands(live, tmp_path)) == []
