"""With --anonymise, no name or email is anywhere in the page or the JSON."""

import json
import re
import warnings

import pytest

import ls_misc
from benchmarks.simulate_prelabels import Person, simulate_team
from tests.decide.prelabelled import raw_tasks
from tests.live import run
from tests.questions.drawn import TEXT, on_text, span
from tests.questions.helpers import annotation, choices, ticks

LOGINS = {701: "quartz", 702: "basalt", 703: "gneiss", 704: "marble", 705: "pumice"}
TRACES = re.compile(
    "(?i)" + "|".join([*LOGINS.values(), r"(-\d+|[a-z])@example", r"(?<![\d.])70[1-5](?!\d)"])
)
STAND_IN = r"Annotator [A-Z]{4}"
CONFIG = on_text(choices("pet", "cat", "dog", "bird"))


def result(task, who):
    """The fourth swaps two classes and misses a span."""
    pets = ["dog", "cat", "bird"] if who == 704 else ["cat", "dog", "bird"]
    spans = [span("Ada", "Person"), span("Paris", "Place")]
    return ticks(pet=pets[task % 3]) + spans[: 1 if who == 704 else 2]


def export(people=LOGINS):
    def vote(task, who):
        user = {"id": who, "email": f"{LOGINS[who]}@example.com"}
        began = {"parent_prediction": task} if who == 705 else {}
        return annotation(user, result(task, who), at=9000 * task, lead_time=706 - who, **began)

    return [
        {
            "id": task,
            "data": {
                "text": f"{TEXT} Ask Basalt at basalt@example.com",
                "by": LOGINS[701 + task % 2],
            },
            "annotations": [vote(task, who) for who in people if task > 3 or who == 704],
            "predictions": [
                {"id": task, "model_version": "m", "score": 1, "result": result(task, 0)}
            ],
        }
        for task in range(1, 61)
    ]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "from-marble.json").write_text(json.dumps(export()))
    (tmp_path / "config.xml").write_text(CONFIG)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def traces_in(path):
    text = re.sub(r"sha256-\S+", "", path.read_text(encoding="utf-8"))
    return {text[max(found.start() - 60, 0) : found.end()] for found in TRACES.finditer(text)}


@pytest.mark.parametrize("output", ["report.html", "report.json"])
def test_nobody_is_named(folder, output):
    command = ["report", "from-marble.json", "--label-config", "config.xml", "--by", "by"]
    command += ["--method", "ds-shrunk", "--reviewer", "pumice", "--output", output]
    run(*command)
    assert traces_in(folder / output)
    said = run(*command, "--anonymise").stderr
    assert not traces_in(folder / output)
    (stand_in,) = re.findall(f"({STAND_IN}) is marble@example.com", said)
    assert f"{stand_in} swaps" in (folder / output).read_text(encoding="utf-8")
    assert "--reviewer pumice matches nobody" in said


def test_nor_is_whoever_stamps_copies_or_rushes(folder):
    team = [Person(0.8), Person(), Person(stamp=1), Person(guess=0.6), Person()]
    tasks = raw_tasks(simulate_team(team, 0.7, n_tasks=120))
    for task in tasks:
        first, *_, copy = task["annotations"]
        copy |= {"result": first["result"], "parent_annotation": first["id"]}
        for who, one in zip(LOGINS, task["annotations"], strict=True):
            one["completed_by"] = {"id": who, "email": f"{LOGINS[who]}@example.com"}
    (folder / "habits.json").write_text(json.dumps(tasks))
    for output in ("report.json", "report.html"):
        run("report", "habits.json", "--anonymise", "--output", output)
        assert not traces_in(folder / output)
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert re.search(f"{STAND_IN} gives the same answer as {STAND_IN}", page)
    assert re.search(f"{STAND_IN} rubber-stamps", page)
    assert page.index("Votes set aside:") < page.index("How far along</h2>")


def test_a_file_for_each_person(folder):
    for who, login in LOGINS.items():
        tasks = export([who])
        tasks[5]["data"]["text"] += f" {who - 700}"  # The same id for other data.
        for one in (one for task in tasks for one in task["annotations"]):
            one["completed_by"] = 1
        (folder / f"{login}.json").write_text(json.dumps(tasks))
    files = [f"{login}.json" for login in LOGINS.values()]
    said = run("report", *files, "--method", "mv", "--anonymise", "--output", "out.json").output
    assert not traces_in(folder / "out.json")
    assert len(set(re.findall(STAND_IN, said))) == 5
    assert said.count("as it may name people") == 1


def test_stand_ins_stay_as_people_come(tmp_path):
    def key(*people):
        votes = [(task, who, "cat") for task in range(3) for who in people]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            found = ls_misc.aggregate(votes, "mv")
        who_is_who = found.write_report(tmp_path / "report.json", anonymise=True)
        assert not traces_in(tmp_path / "report.json")
        assert set(found.annotator_frame()["annotator"]) == set(people)
        return who_is_who

    alone = key("quartz")
    assert list(alone.values()) == ["quartz"]
    assert alone.items() < key("basalt", 703, "quartz").items()


def test_a_project_and_its_progress(live, tmp_path):
    user = live.annotator(77)
    live.api("PATCH", f"users/{user}/", {"first_name": "Pumice", "last_name": "Granite"})
    project, tasks = live.pets("cat cat", "dog", "-", title="Pumice's pets", maximum_annotations=3)
    live.annotate(tasks[0], 77, "dog")
    live.api("PATCH", f"tasks/{tasks[1]}/", {"overlap": 1})
    output = tmp_path / "report.json"
    said = live.run("report", "--project", project, "--anonymise", "--output", output).stderr
    assert not traces_in(output)
    (stand_in,) = re.findall(f"({STAND_IN}) is Pumice Granite", said)
    found = json.loads(output.read_text())
    assert found["title"] == f"Project {project}"
    assert (found["progress"]["finished"], found["progress"]["remaining"]) == (2, 3)
    read = ls_misc.read(project, url=live.url, api_key=live.token)
    assert read.write_report(tmp_path / "report.html", anonymise=True)[stand_in] == "Pumice Granite"
    assert not traces_in(tmp_path / "report.html")


def test_whoever_has_regions_set_aside_is_not_said_to_lack_data(folder):
    tasks = export([701, 702, 703])[3:]
    for task in tasks:
        hasty = task["annotations"][-1]
        for one in task["annotations"]:
            one |= {"result": [span("Ada", "Person"), span("Paris", "Place")], "lead_time": 20}
        if task["id"] > 30:
            hasty |= {"result": [span("Ada", "Place")], "lead_time": 1}
    (folder / "hasty.json").write_text(json.dumps(tasks))
    assert "Discounted: rushed guesses" in run("report", "hasty.json").output
    assert "too little data" not in (folder / "report.html").read_text(encoding="utf-8")
