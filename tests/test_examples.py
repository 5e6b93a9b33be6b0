import os
import subprocess
import sys
from pathlib import Path

import pandas as pd

from tests.live import run

EXAMPLES = Path(__file__).parent.parent / "examples"


def output_of(script, *arguments, env=()):
    command = [sys.executable, EXAMPLES / script, *map(str, arguments)]
    return subprocess.check_output(command, env=os.environ | dict(env), text=True)


def test_aggregate_votes():
    output = output_of("aggregate_votes.py")
    assert "photo-1: cat (consensus" in output
    assert "photo-3: bird (single-vote" in output


def test_own_aggregator():
    lines = output_of("own_aggregator.py").splitlines()
    errors = {line.split(":")[0]: float(line.split()[1].rstrip("%")) for line in lines}
    assert errors["auto"] <= errors["SmoothedVote"]
    assert errors["MiSC"] < 20


def test_tensorly_completer():
    lines = output_of("tensorly_completer.py").splitlines()
    vote, completed = (float(line.split()[-2].rstrip("%")) for line in lines)
    assert completed < 0.7 * vote


def test_sync_project(live):
    project, (task,) = live.pets("dog dog cat")
    assert "Would create 1," in output_of("sync_project.py", project, env=live.env)
    assert live.labels(project) == {task: "dog"}


def test_votes_file():
    assert "photo-3,label,bird," in run("aggregate", EXAMPLES / "votes.csv").stdout


def test_notebook(tmp_path):
    lines = output_of("notebook.py", tmp_path).splitlines()
    assert [line.split()[1] for line in lines if "[random]" in line] == ["annotator-4"]
    train = pd.read_parquet(tmp_path / "train.parquet")
    assert 100 < len(train) < 200
    assert train["label_confidence"].min() >= 0.9
    assert "annotator-4" in (tmp_path / "report.html").read_text(encoding="utf-8")
