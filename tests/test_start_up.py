"""A command imports only what its job uses."""

import json
import subprocess
import sys

import pytest

from tests.files.samples import TASKS
from tests.live import PETS

LIST_MODULES = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
NOT_FOR_CHOICES = {"httpx", "pandas", "pyarrow", "scipy.optimize", "sklearn"}
NOT_FOR_LABELS = {
    "jinja2",
    "ls_misc.files.gold",
    "ls_misc.files.tables.wide",
    "ls_misc.questions.regions.shapes.rectangle",
    "ls_misc.report",
    "scipy.special",
    "shapely",
}


@pytest.mark.parametrize(
    ("command", "output", "unused"),
    [("aggregate", "labels.csv", NOT_FOR_LABELS), ("report", "report.html", set())],
)
def test_an_export_of_choices_needs_few_modules(tmp_path, command, output, unused):
    export, config = tmp_path / "export.json", tmp_path / "config.xml"
    export.write_text(json.dumps(TASKS))
    config.write_text(PETS)
    script = f"{LIST_MODULES}; from ls_misc.cli import main; main()"
    options = ["--label-config", config, "--method", "ds-em", "--output", tmp_path / output]
    printed = subprocess.check_output([sys.executable, "-c", script, command, export, *options])
    loaded = set(printed.decode().split())
    assert "ls_misc.decide.pipeline" in loaded
    assert not loaded & (NOT_FOR_CHOICES | unused)
