"""A word is planted in every input that could hold a name. An anonymous report has none of them."""

import base64
import csv
import io
import json
import re
from pathlib import Path

import pytest
from PIL import Image

import ls_misc
from ls_misc.demo.sample import tickets
from tests.live import run
from tests.questions.drawn import labels, link, said_of
from tests.questions.helpers import annotation, branch, choices, item
from tests.questions.shapes.samples import SAMPLES

# Every planted word starts like this, so that one which was cut short is found too.
PLANTED = re.compile(r"(?i).{0,60}(zq|data:image|(?<![\d.])9070\d(?!\d)).{0,20}")
PEOPLE = {90701: "zqann", 90702: "zqbob", 90703: "zqcyd", 90704: "zqdee"}
PETS = ["cat", "dog", "bird"]
N_TASKS = 24
CONFIG = f"""<View>
  <Text name="text" value="$text"/><Text name="other" value="$other"/>
  <Image name="image" value="$image"/><List name="list" value="$list"/>
  {choices("pet", *PETS)}
  {choices("pets", *PETS, choice="multiple")}
  {choices("offered", value="$options")}
  {choices("ticked", "cat", "dog", value="$options", choice="multiple")}
  {choices("either", "$other", "cat")}
  {choices("tree", branch("Pet", *PETS), tag="Taxonomy")}
  {choices("added", "cat", "dog", tag="Taxonomy", legacy="true", userLabels="true")}
  <Rating name="stars" toName="text"/><Number name="count" toName="text"/>
  <Pairwise name="better" toName="text,other"/><DateTime name="day" toName="text"/>
  <TextArea name="transcript" toName="text" required="true"/>
  <TextArea name="notes" toName="text"/>
  <Ranker name="order" toName="list"/>
  <Labels name="entity" toName="text">{labels("Person", "Place")}</Labels>
  {choices("mood", "glad", "sad", perRegion="true")}
  <TextArea name="spelling" toName="text" perRegion="true" required="true"/>
</View>"""


def picture():
    Image.new("RGB", (8, 8)).save(encoded := io.BytesIO(), "png")
    return f"data:image/png;base64,{base64.b64encode(encoded.getvalue()).decode()}"


def data(task):
    return {
        "text": f"Zqfirst Zqlast met Zqfriend on day {task}",
        "other": f"zqother{task % 2}",
        "image": picture(),
        "list": [{"id": f"zqentry{n}", "title": f"zqtitle{n}"} for n in range(3)],
        "options": [{"value": f"zqoption{n}"} for n in range(3)],
        "left": f"zqleft{task % 3}",
        "right": f"zqleft{(task + 1) % 3}",
        "zqfield": "zqsupervisor@example.com",
    }


def result(task, slip):
    """Every question's answer. It is another for each ``slip``, so that all are disputed."""
    n = (task + slip) % 3
    ends = [(0, 14 - 4 * slip, "Person"), (19, 27, "Place" if n else "Person")]
    first, second = spans = [
        item("entity", "labels", [label]) | {"id": f"zqregion{start}"} for start, _, label in ends
    ]
    for span, (start, end, _) in zip(spans, ends, strict=True):
        span["value"] |= {"start": start, "end": end, "text": data(task)["text"][start:end]}
    spelling = said_of(second, "spelling", "textarea", None)
    spelling["value"] = {"start": 19, "end": 27, "text": [f"zqspelt{slip}"]}
    entries = [f"zqentry{(n + k) % 3}" for k in range(3)]
    return [
        item("pet", "choices", [PETS[n]]),
        item("pets", "choices", [PETS[n], PETS[n - 1]]),
        item("offered", "choices", [f"zqoption{n}"]),
        item("ticked", "choices", ["cat", f"zqoption{n}"]),
        item("either", "choices", [data(task)["other"] if n else "cat"]),
        item("tree", "taxonomy", [["Pet", PETS[n]]]),
        item("added", "taxonomy", [[f"zqadded{task}" if slip else "cat"]]),
        item("stars", "rating", n + 1),
        item("count", "number", n),
        item("better", "pairwise", "left" if n else "right"),
        item("day", "datetime", f"zqday{n}"),
        item("transcript", "textarea", None) | {"value": {"text": [f"zqsaid{n} zqword"]}},
        item("notes", "textarea", None) | {"value": {"text": ["ask zqboss"]}},
        item("order", "ranker", {"order": entries}) | {"to_name": "list"},
        *spans,
        said_of(second, "mood", "choices", ["sad" if slip else "glad"]),
        spelling,
        link(first, second, f"zqlink{task}{slip}"),
    ]


def tasks(people):
    """The last person always slips, as does a model. Some tasks have only that person's vote."""
    *_, careless = people.values()
    found = [
        {
            "id": task,
            "data": data(task),
            "annotations": [
                annotation(user, result(task, int(user == careless)), at=900 * task)
                for user in people.values()
                if task > 3 or user == careless
            ],
            "predictions": [
                {"model_version": version, "score": 1, "result": result(task, slip)}
                for slip, version in enumerate(["zqmodel", "zqmodel@example.com"])
            ],
        }
        for task in range(1, N_TASKS + 1)
    ]
    found[-1]["annotations"][0]["result"][0] = item("pet", "choices", ["zqrenamed"])
    return found


def export(people=PEOPLE):
    return tasks({key: {"id": key, "email": f"{name}@example.com"} for key, name in people.items()})


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "zqconfig.xml").write_text(CONFIG)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def text_of(path):
    """A report, without the hashes of its style and its script."""
    return re.sub(r"sha256-\S+", "", Path(path).read_text(encoding="utf-8"))


def planted_in(path):
    lines = (line for line in text_of(path).splitlines() if re.search("(?i)zq|data:im|9070", line))
    return {found[0] for line in lines for found in PLANTED.finditer(line)}


def anonymous(*arguments, run=run):
    """Check the page and the JSON, and return the JSON and what the terminal said."""
    command = ["report", *arguments, "--method", "ds-shrunk", "--anonymise", "--output"]
    for output in ("report.html", "report.json"):
        said = run(*command, output).output
        assert planted_in(output) == set()
    return json.loads(text_of("report.json")), said


def classes(report, name):
    (question,) = (one for one in report["questions"] if one["name"] == name)
    return {row["label"] for row in question["distribution"]["rows"]}


def write_table(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows(rows)


@pytest.mark.parametrize("config", [["--label-config", "zqconfig.xml"], []], ids=["config", "none"])
def test_every_kind_of_question_in_an_export(folder, config):
    (folder / "zqfile.json").write_text(json.dumps(export()))
    options = ["--by", "left", "--by", "right", "--with-model", "zqmodel", "--reviewer", "zqnobody"]
    report, said = anonymous("zqfile.json", *config, *options)
    assert len(report["questions"]) >= 17
    assert all(question["disputed"]["total"] for question in report["questions"])
    assert classes(report, "pet") >= set(PETS)
    assert classes(report, "tree") >= {"Pet / cat"}
    assert classes(report, "entity") == {"Person", "Place"}
    assert report["results"]
    assert any(one["challenges"]["rows"] for one in report["models"]["questions"])
    for noun, name in [
        ("Annotator", "zqdee@example.com"),
        ("Version", "zqmodel"),
        ("Group", "zqleft0"),
    ]:
        (stand_in,) = re.findall(f"({noun} [A-Z]+) is {name}$", said, re.MULTILINE)
        assert stand_in in text_of("report.html")
    assert "zqnobody" in said


def test_options_from_the_data_of_a_csv_export():
    options = json.dumps([{"value": "zqzoë"}, {"value": "zqrenée"}])
    rows = [["id", "annotation_id", "annotator", "created_at", "lead_time", "options", "who"]]
    for task in range(1, N_TASKS):
        for n, person in enumerate(PEOPLE):
            answer = "zqzoë" if (task + n // 3) % 2 else "zqrenée"
            rows.append([task, 10 * task + n, person, "2026-01-01T00:00:00Z", 5, options, answer])
    write_table("export.csv", rows)
    report, said = anonymous("export.csv", "--question", "who")
    assert len(classes(report, "who")) == 2
    assert "--label-config" in said


def test_the_words_are_found_in_an_ordinary_report(folder):
    (folder / "zqfile.json").write_text(json.dumps(export()))
    run("report", "zqfile.json", "--label-config", "zqconfig.xml", "--method", "mv")
    found = " ".join(planted_in("report.html")).lower()
    for word in ("file", "first", "option", "entry", "said", "day", "link", "spelt", "renamed"):
        assert f"zq{word}" in found
    assert "data:image" in found


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=list(SAMPLES))
def test_every_shape(folder, sample):
    results = [sample.result(), sample.result(1), sample.result(2, "Dog")]
    votes = [annotation(user, one) for user, one in zip(PEOPLE, results, strict=False)]
    text = json.dumps([{"id": 1, "data": sample.data, "annotations": votes}])
    (folder / "shape.json").write_text(text.replace("Felix", "Zqlix").replace("Tom", "Zqm"))
    (folder / "shape.xml").write_text(sample.config)
    report, _ = anonymous("shape.json", "--label-config", "shape.xml")
    assert report["questions"][0]["disputed"]["total"] == 1


def test_a_file_for_each_person(folder):
    for key, name in PEOPLE.items():
        own = export({key: name})
        own[5]["data"]["text"] += name  # One id for different tasks.
        for one in (one for task in own for one in task["annotations"]):
            one["completed_by"] = 1
        (folder / f"{name}.json").write_text(json.dumps(own))
    files = [f"{name}.json" for name in PEOPLE.values()]
    report, said = anonymous(*files, "--question", "pet")
    assert len({person["id"] for person in report["people"]}) == len(PEOPLE)
    assert "zqann" in said


def test_a_table_keeps_its_classes_and_loses_its_free_text():
    rows = [["task", "annotator", "question", "label"]]
    for task in range(N_TASKS):
        for n, name in enumerate(PEOPLE.values()):
            pet = "ask zqboss" if task < 5 and not n else PETS[(task + (n == 3)) % 3]
            caption = "zqcommon" if task < 4 else f"zqcaption {task} {n // 3}"
            answers = {"pet": pet, "caption": caption, "stars": 5 if task + n else 1}
            rows += [[f"essay of zqpupil{task}", name, *answer] for answer in answers.items()]
    write_table("zqvotes.csv", rows)
    write_table("zqgold.csv", [["task", "pet"], ["essay of zqpupil9", "dog"], ["zqabsent", "cat"]])
    report, _ = anonymous("zqvotes.csv", "--gold", "zqgold.csv")
    assert classes(report, "pet") > set(PETS)
    assert classes(report, "stars") == {"1", "5"}
    report, _ = anonymous("zqvotes.csv", "--label-config", "zqconfig.xml")
    assert report["summary"]["lost_votes"]


def test_suspects_and_tasks_with_the_same_content():
    votes = [
        [f"zqtask{n}", f"zqname{name}", label, f"{ticket.text} Zqsender"]
        for n, ticket in enumerate(tickets())
        for name, (label, _) in ticket.votes.items()
    ]
    again = ["zqagain", "zqname1", "zqlabel", votes[0][-1]]
    write_table("zqvotes.csv", [["task", "annotator", "label", "zqcolumn"], *votes, again])
    report, _ = anonymous("zqvotes.csv", "--content-field", "zqcolumn")
    (question,) = report["questions"]
    assert question["disputed"]["rows"][0]["suggestion"]["similar"]
    assert (
        question["same_content"]["total"] == len(report["summary"]["content"][0]["conflicts"]) == 1
    )


def test_a_table_with_a_column_for_each_person():
    votes = [
        [f"zqtask{n}", *(PETS[(n + (n % 4 == k)) % 3] for k in range(4))] for n in range(N_TASKS)
    ]
    write_table("zqsheet.csv", [["task", *PEOPLE.values()], *votes])
    report, _ = anonymous("zqsheet.csv")
    assert classes(report, "label") == set(PETS)


@pytest.mark.parametrize("question", ["Is zqpupil{task} right?", "remarks of {name}"])
def test_a_question_that_may_hold_a_name_is_refused(question):
    votes = [
        [task, name, asked.format(task=task, name=name), "yes"]
        for task in range(3)
        for name in PEOPLE.values()
        for asked in ("pet", question)
    ]
    write_table("votes.csv", [["task", "annotator", "question", "label"], *votes])
    assert "Cannot anonymise question" in run("report", "votes.csv", "--anonymise", ok=False).stderr
    anonymous("votes.csv", "--question", "pet")


def test_only_the_warnings_that_name_nobody_stay():
    votes = [[f"zqtask{n}", name, "cat"] for n, name in enumerate(PEOPLE.values())]
    write_table("votes.csv", [["task", "annotator", "label"], *votes])
    report, said = anonymous("votes.csv", "--exclude-annotator", "zqnobody")
    no_overlap, withheld = report["summary"]["warnings"]
    assert no_overlap.startswith("No task has two votes")
    assert withheld.endswith("as it may name people.")
    assert (said.count("No task has two votes"), said.count("zqnobody")) == (1, 1)


def test_votes_from_python():
    votes = [(("zqtask", n), who, PETS[(n + who) % 2]) for n in range(9) for who in PEOPLE]
    found = ls_misc.aggregate(votes, "mv")
    assert set(found.write_report("report.json", anonymise=True).values()) == set(map(str, PEOPLE))
    assert planted_in("report.json") == set()


def test_a_project(live):
    people = {}
    for name in PEOPLE.values():
        email = f"{name}-{live.project()}@example.com"
        body = {"email": email, "username": email, "first_name": name, "last_name": "Zqsurname"}
        people[name] = live.api("POST", "users/", body)["id"]
    project = live.project(CONFIG, title="Zqann's team", maximum_annotations=4)
    live.add_tasks(project, [task | {"predictions": []} for task in tasks(people)])
    report, said = anonymous("--project", project, "--by", "left", run=live.run)
    assert report["title"] == f"Project {project}"
    assert (report["progress"]["finished"], report["progress"]["remaining"]) == (N_TASKS - 3, 9)
    assert sorted(one["annotations"] for one in report["people"]) == [*[N_TASKS - 3] * 3, N_TASKS]
    assert all(person["id"] == person["name"] for person in report["people"])
    read = ls_misc.read(project, "mv", url=live.url, api_key=live.token)
    for stand_in, name in read.write_report("report.html", anonymise=True).items():
        assert f"{stand_in} is {name}" in said
    assert planted_in("report.html") == set()
