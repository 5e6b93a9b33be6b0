"""Files that a real Label Studio writes, and files that it reads."""

import json

import pytest
import requests

from ls_misc.settings import Job, Method
from ls_misc.studio.client import Studio
from ls_misc.workflows.analyse import analyse_project
from tests.files.samples import votes_in
from tests.live import PETS, run
from tests.questions.every_kind import CONFIG, DATA, RESULTS
from tests.questions.helpers import item

PER_ITEM = {"side", "sharpness", "stamps"}
SPARSE = [
    item("tone", "choices", ["N"]),
    item("colours", "choices", ["Red"]),
    item("places", "choices", [["Europe", "Italy"]]),
    item("meal", "choices", [["Salad"]]),
    item("reply", "choices", ["Sorry"]),
]


def download(live, project, form, **options):
    path, query = "export", {"exportType": form, "download_all_tasks": "true"}
    if form == "snapshot":
        snapshot = live.api("POST", f"projects/{project}/exports/", options)
        path, query = f"exports/{snapshot['id']}/download", {}
    with requests.Session() as http:
        http.trust_env = False
        url, headers = f"{live.url}/api/projects/{project}/{path}", {}
        headers["Authorization"] = f"Token {live.token}"
        reply = http.get(url, params=query, headers=headers, timeout=300)
    reply.raise_for_status()
    return reply.content


@pytest.fixture(scope="module")
def project(live):
    """Every kind of question, with a skip, a second thought, a blank and an unlabelled task."""
    project = live.project(CONFIG)
    first = [live.annotation(n, result) for n, result in enumerate(RESULTS, 1)]
    second = [live.annotation(1, SPARSE), live.annotation(2, RESULTS[0]), live.annotation(3, [])]
    second.append(live.annotation(4, SPARSE, was_cancelled=True))
    data = {**DATA, "text": 'A "quoted",\nbroken line: café'}
    tasks = [{"data": data, "annotations": annotations} for annotations in (first, second, [])]
    live.annotate(live.add_tasks(project, tasks)[1], 2, RESULTS[2])
    return project


@pytest.fixture(scope="module")
def pulled(live, project):
    with Studio(live.server) as studio:
        return votes_in(
            analyse_project(studio, Job(project=project, method=Method("mv"))).decision.polls
        )


@pytest.mark.parametrize("form", ["JSON", "snapshot", "JSON_MIN", "CSV", "TSV"])
def test_an_export_gives_the_votes_of_a_live_pull(live, project, pulled, read, form):
    assert len({vote[0] for vote in pulled}) == 16
    lost = set() if form in ("JSON", "snapshot") else {*PER_ITEM, "relations"}
    expected = {vote for vote in pulled if vote[0] not in lost}
    export = download(live, project, form)

    polls = read(export, config=CONFIG)
    assert votes_in(polls) == expected
    assert polls.ledger.not_aggregated.keys() == {"note", *lost}
    assert (polls.ledger.tasks, polls.ledger.unlabelled_tasks) == (3, 1)

    # Only one annotator ticked a flag, and only one flag, so it passes for a single choice.
    # Without item numbers, so does a per-item question that was answered for one item.
    unknowable = {"flags", *lost}
    inferred = {vote for vote in votes_in(read(export)) if vote[0] not in unknowable}
    assert inferred == {vote for vote in expected if vote[0] not in unknowable}


def test_label_studio_imports_the_predictions_that_we_write(live, tmp_path):
    project, tasks = live.pets("cat cat dog", "dog dog", "bird")
    export, output = tmp_path / "export.json", tmp_path / "out.json"
    export.write_bytes(download(live, project, "JSON"))

    run("aggregate", export, "--method", "mv", "--format", "predictions", "--output", output)
    body = json.loads(output.read_text())
    assert live.api("POST", f"projects/{project}/import/predictions", body) == {"created": 2}
    assert live.labels(project) == {tasks[0]: "cat", tasks[1]: "dog"}
    assert live.json("sync", "--project", project, "--method", "mv", "--dry-run")["unchanged"] == 2

    run("aggregate", export, "--method", "mv", "--format", "label-studio", "--output", output)
    copy = live.project(PETS)
    new_tasks = live.add_tasks(copy, json.loads(output.read_text()))
    assert len(new_tasks) == 3
    assert live.labels(copy) == {new_tasks[0]: "cat", new_tasks[1]: "dog"}


def test_import_takes_every_kind_of_question_but_the_one_that_we_warn_of(live, project, tmp_path):
    live.skip_if_older("does not validate imported predictions")
    export, config, output = (tmp_path / name for name in ("in.json", "config.xml", "out.json"))
    export.write_bytes(download(live, project, "JSON"))
    config.write_text(CONFIG)
    options = ["--label-config", config, "--format", "predictions", "--output", output]
    summary = run("aggregate", export, "--method", "mv", *options).stdout
    assert "drops predictions with nested choices (places, meal)" in summary

    route, body = f"projects/{project}/import/predictions", json.loads(output.read_text())
    assert live.api("POST", route, body) == {"created": 0}
    for entry in body:
        entry["result"] = [i for i in entry["result"] if i["from_name"] not in ("places", "meal")]
    assert live.api("POST", route, body) == {"created": 2}
