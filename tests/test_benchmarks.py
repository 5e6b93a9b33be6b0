"""The benchmarks load against today's source, and their entry point lists and runs them."""

import importlib
import re

import pytest

from benchmarks import ROOT, SUBJECTS, benchmarks_of, summary
from benchmarks.__main__ import print_listing, run
from benchmarks.models.verdict import simulated

# The benchmarks extra, which a developer need not install.
OPTIONAL = {"crowdkit", "ensemble_boxes", "matplotlib", "psutil"}
BENCHMARKS = [(name, path) for each in SUBJECTS for name, path in benchmarks_of(each).items()]


@pytest.mark.parametrize("path", [path for _, path in BENCHMARKS], ids=lambda path: path.stem)
def test_a_benchmark_imports(path):
    try:
        module = importlib.import_module(f"benchmarks.{path.parent.name}.{path.stem}")
    except ModuleNotFoundError as error:
        if error.name not in OPTIONAL:
            raise
        pytest.skip(f"{error.name} is not installed")
    assert callable(module.main)


def test_the_listing_has_every_script_once_with_its_summary(capsys):
    print_listing()
    listed = re.findall(r"^  (\S+) +(\S.*\.)$", capsys.readouterr().out, re.MULTILINE)
    scripts = [path for path in ROOT.rglob("[!_]*.py") if path.parent.name != "common"]
    assert sorted(listed) == sorted((p.stem.replace("_", "-"), summary(p)) for p in scripts)
    assert len(dict(listed)) == len(listed)


def test_a_benchmark_runs_by_name_with_its_arguments(capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", [])
    run("scaling", ["--methods", "mv", "--size", "100", "5", "2"])
    assert "| `mv` | 100 | 5 | 2 |" in capsys.readouterr().out


def test_the_verdict_benchmark_says_no_to_a_far_worse_model():
    said = simulated(n_people=3, n_tasks=1000, shares=[1 / 3] * 3, runs=1)
    assert (said["70%"], said["95%"]) == ("0 / 100", "100 / 0")


def test_an_unknown_name_points_to_the_listing():
    with pytest.raises(SystemExit, match="no benchmark called nothing"):
        run("nothing", [])
