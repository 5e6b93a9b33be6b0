"""The main jobs, done by a wheel that is installed outside the checkout.

``.ci/installed`` makes such environments, with the lowest declared versions and with the newest.
Together the jobs use every dependency.
"""

import json
import os
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from benchmarks.common.simulate_texts import simulate_texts, votes_on
from tests.listener.process import Listener, eventually
from tests.listener.receivers import receiving
from tests.live import run
from tests.questions.helpers import annotation
from tests.questions.shapes.samples import SAMPLES
from tests.release import projects

ROOT = Path(__file__).parent.parent
ENVIRONMENTS = os.environ.get("LS_MISC_TEST_ENVIRONMENTS", "").split()
# One process does many commands, because each start takes a second or two.
RUN_ALL = """
import json, sys
from ls_misc.cli import main
for arguments in json.load(sys.stdin):
    main(arguments, standalone_mode=False)
"""

pytestmark = pytest.mark.skipif(not ENVIRONMENTS, reason="run .ci/installed")


@pytest.fixture(params=ENVIRONMENTS or [""], ids=lambda folder: Path(folder).name)
def python(request, tmp_path, monkeypatch):
    """The environment's interpreter, which cannot see the checkout."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    python = Path(request.param, "bin", "python")
    found = output_of(python, "-c", "import ls_misc; print(ls_misc.__file__)")
    assert found.startswith(request.param)
    return python


def output_of(*command, env=(), given=None):
    words, env = list(map(str, command)), os.environ | dict(env)
    return subprocess.check_output(words, input=given, env=env, text=True)


def run_all(python, commands, env=()):
    given = json.dumps([list(map(str, command)) for command in commands])
    return output_of(python, "-c", RUN_ALL, env=env, given=given)


def test_every_format_of_table_gives_the_labels_that_the_checkout_gives(python):
    texts, truth = simulate_texts(300)
    votes = pd.DataFrame(votes_on(truth, [0.9, 0.8, 0.7], 2), columns=["task", "worker", "label"])
    votes["label"] += "fé"
    votes["text"] = votes["task"].map(texts)
    votes.to_csv("votes.csv", index=False, sep=";", encoding="cp1252")
    votes.to_excel("votes.xlsx", index=False)
    votes.to_parquet("votes.parquet")
    endings = ("csv", "xlsx", "parquet")
    jobs = [("aggregate", f"votes.{ending}", "-o", f"{ending}.parquet") for ending in endings]
    printed = run_all(python, [*jobs, ("report", "votes.csv")])
    assert "Content for label" in printed
    assert "<style" in Path("report.html").read_text(encoding="utf-8")

    run("aggregate", "votes.csv", "-o", "checkout.parquet")
    expected = pd.read_parquet("checkout.parquet")
    for ending in endings:
        found = pd.read_parquet(f"{ending}.parquet")
        assert list(found["label"]) == list(expected["label"])
        assert list(found["label_confidence"]) == pytest.approx(
            list(expected["label_confidence"]), abs=0.01
        )


def test_every_shape_is_merged_and_reported(python):
    jobs = []
    for name, sample in SAMPLES.items():
        drawn = [sample.result(0), sample.result(1), sample.result(2, "Dog")]
        annotations = list(map(annotation, (1, 2, 3), drawn))
        tasks = [{"id": n, "data": sample.data, "annotations": annotations} for n in (1, 2)]
        Path(f"{name}.json").write_text(json.dumps(tasks))
        Path(f"{name}.xml").write_text(sample.config)
        given = (f"{name}.json", "--label-config", f"{name}.xml")
        jobs += [
            ("aggregate", *given, "-o", f"{name}.csv"),
            ("report", *given, "-o", f"{name}.html"),
        ]
    run_all(python, jobs)
    for name in SAMPLES:
        assert list(pd.read_csv(f"{name}.csv")["label"]) == ["Cat", "Cat"], name
        assert "Dog" in Path(f"{name}.html").read_text(encoding="utf-8"), name


def test_the_examples_that_need_no_server_run(python, tmp_path):
    examples = ROOT / "examples"
    assert "photo-1: cat" in output_of(python, examples / "aggregate_votes.py")
    assert "%" in output_of(python, examples / "tensorly_completer.py")
    assert "[random]" in output_of(python, examples / "notebook.py", tmp_path)


def test_a_project_goes_from_setup_to_training_data(python, live):
    project = projects.regions(live)
    job = ("--project", project)
    printed = run_all(
        python,
        [
            ("setup", *job, "--overlap", 4),
            ("sync", *job),
            ("sync", *job, "--json"),
            ("review", *job),
            ("report", *job),
            ("export", *job, "-o", "all.parquet"),
            ("export", *job, "-o", "spans.conll", "--question", "entity"),
            ("export", *job, "-o", "boxes.json", "--format", "coco", "--question", "box"),
        ],
        live.env,
    )
    assert len(live.predictions(project)) == projects.N_TASKS
    assert f'"unchanged": {projects.N_TASKS}' in printed
    assert pd.read_parquet("all.parquet")["said"].mode()[0] == projects.SENTENCE
    assert "B-Place" in Path("spans.conll").read_text(encoding="utf-8")
    assert len(json.loads(Path("boxes.json").read_text())["annotations"]) == projects.N_TASKS


def test_the_listener_follows_a_project_and_sends_an_alert(python, live, tmp_path):
    project, tasks = live.pets(*["cat cat bird", "dog dog bird"] * 15, "cat")
    with receiving() as hook, Listener(tmp_path, live.env, python=python) as listener:
        listener.start("--project", project, "--poll", 1, "--notify-url", hook.url)
        eventually(lambda: live.labels(project).get(tasks[-1]) == "cat")
        live.annotate(tasks[-1], 2, "dog")
        live.annotate(tasks[-1], 4, "dog")
        eventually(lambda: live.labels(project).get(tasks[-1]) == "dog")
        eventually(lambda: "ls_misc_agreement{" in listener.request("GET", "/metrics").text)
        eventually(lambda: any("annotator-3" in alert["message"] for alert in hook.taken))
        assert listener.request("GET", "/").ok
