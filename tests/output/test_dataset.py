"""A row for each task, as pandas and Arrow load it."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet
import pytest

from ls_misc.cli import main
from tests.live import PETS, choice, run
from tests.questions import written as texts
from tests.questions.drawn import BOXES, box, link, on_image, said_of
from tests.release import projects
from tests.release.stored import recorded

STARS = PETS.replace("</View>", '<Rating name="stars" toName="text" maxRating="3"/></View>')


def task(number, *results, data=None):
    annotations = [
        {"id": 100 * number + who, "completed_by": who, "result": result}
        for who, result in enumerate(results, 1)
    ]
    return {"id": number, "data": data or {"text": "A pet"}, "annotations": annotations}


def rated(pet, stars):
    rating = {"from_name": "stars", "to_name": "text", "type": "rating", "value": {"rating": stars}}
    return [*choice(pet), rating]


@pytest.fixture
def written(tmp_path):
    def write(tasks, config, name, *options):
        (tmp_path / "in.json").write_text(json.dumps(tasks))
        (tmp_path / "config.xml").write_text(config, encoding="utf-8")
        reading = tmp_path / "in.json", "--label-config", tmp_path / "config.xml"
        result = run("aggregate", *reading, "--method", "mv", "-o", tmp_path / name, *options)
        return tmp_path / name, result.stdout

    return write


def rows_of(path):
    return pyarrow.parquet.read_table(path).to_pylist()


def test_every_kind_has_its_type_and_the_formats_agree(written):
    every_kind = recorded("0.1.0/every-kind")["tasks"], projects.CONFIG
    parquet, lines, sheet = (
        written(*every_kind, f"out.{ending}", "--per-task")[0]
        for ending in ("parquet", "jsonl", "csv")
    )
    table = pyarrow.parquet.read_table(parquet)
    assert pyarrow.json.read_json(lines).to_pylist() == table.to_pylist()
    assert {tuple(json.loads(line)) for line in lines.read_text().splitlines()} == {
        tuple(table.column_names)
    }
    lists = pa.list_(pa.string())
    types = {"task": pa.int64(), "tone": pa.string(), "meal": pa.string(), "colours": lists}
    types |= {"thing": lists, "stars": pa.int64(), "weight": pa.float64(), "pages": lists}
    assert {name: table.schema.field(name).type for name in types} == types

    frame, flat = pd.read_parquet(parquet), pd.read_csv(sheet)
    assert len(frame) == len(flat) == len(pd.read_json(lines, lines=True)) == 20
    assert flat["weight"].tolist() == frame["weight"].tolist()
    soft = flat[[f"stars_probabilities.{stars}" for stars in range(1, 6)]]
    assert soft.to_numpy().tolist() == table["stars_probabilities"].to_pylist()
    for row in table.to_pylist():
        assert (row["stars_classes"], row["tone_classes"]) == ([1, 2, 3, 4, 5], ["P", "N"])
        for name in ("better", "tone", "meal", "reply", "stars"):
            odds = dict(zip(row[f"{name}_classes"], row[f"{name}_probabilities"], strict=True))
            assert odds[row[name]] == max(odds.values())
            assert sum(odds.values()) == pytest.approx(1)
        ticks = zip(row["colours_classes"], row["colours_probabilities"], strict=True)
        assert set(row["colours"]) == {colour for colour, p in ticks if p > 0.5}
        assert (row["why"] is None) == (row["tone"] == "N")
        assert [side["item"] for side in row["side"]] == [0, 1]
    assert [] in table["colours"].to_pylist()


def test_a_confidence_limit_says_what_it_costs(written):
    tasks = [
        task(1, rated("cat", 1), rated("cat", 1)),
        task(2, rated("dog", 1), rated("dog", 1), rated("cat", 1)),
        task(3, rated("cat", 3), rated("cat", 3), rated("dog", 1)),
        task(4, rated("cat", 1)),
    ]
    path, printed = written(tasks, STARS, "out.parquet", "--min-confidence", 0.9)
    whole, partial = rows_of(path)
    assert whole["pet_probabilities"] == [1, 0, 0]
    assert whole["pet_classes"] == ["cat", "dog", "bird"]
    assert [partial[key] for key in ("pet", "pet_probabilities", "stars")] == [None, None, 1]
    assert partial["pet_confidence"] == 0.6667
    assert "leaves 1 task incomplete, and 1 out altogether" in printed
    assert "Thinned most: “dog” in pet loses 1 of 1 (100%); “3” in stars loses 1 of 1" in printed
    assert "“cat” in pet loses 1 of 2 (50%)" in printed

    path, printed = written(
        tasks, STARS, "out.json", "--min-confidence", 0.9, "--format", "predictions", "--json"
    )
    assert [entry["task"] for entry in json.loads(path.read_text())] == [1]
    assert [json.loads(printed)[key] for key in ("incomplete_tasks", "dropped_tasks")] == [0, 2]


@pytest.mark.parametrize(
    ("options", "tasks"),
    [
        ([], [1, 2, 3]),
        (["--min-votes", 2], [1, 2]),
        (["--min-confidence", 0.9], [1, 3]),
        (["--per-task"], [1, 2]),
        (["--per-task", "--min-votes", 1], [1, 2, 3]),
    ],
)
def test_rows_of_answers_are_limited_only_when_asked(written, options, tasks):
    votes = [["cat", "cat"], ["cat", "dog"], ["dog"]]
    export = [task(number, *map(choice, labels)) for number, labels in enumerate(votes, 1)]
    assert pd.read_csv(written(export, PETS, "out.csv", *options)[0])["task"].tolist() == tasks


def test_task_data_of_any_shape_gets_one_type(written):
    data = [
        {
            "text": "=1+1",
            "pet": 1,
            "size": 1,
            "who": {"a": 1},
            "none": {},
            "flag": True,
            "n": 2**70,
        },
        {"text": "\ud83d", "pet": "x", "size": 2.5, "who": {"b": "c"}, "flag": 0.5},
    ]
    tasks = [task(n, choice("cat"), choice("cat"), data=one) for n, one in enumerate(data, 1)]
    table = pyarrow.parquet.read_table(written(tasks, PETS, "out.parquet")[0])
    assert table.select(["text", "data.pet", "size", "who", "none", "flag", "n"]).to_pydict() == {
        "text": ["=1+1", "\\ud83d"],
        "data.pet": ["1", "x"],
        "size": [1, 2.5],
        "who": [{"a": 1, "b": None}, {"a": None, "b": "c"}],
        "none": ["{}", None],
        "flag": ["true", "0.5"],
        "n": [str(2**70), None],
    }
    assert pd.read_csv(written(tasks, PETS, "out.csv", "--per-task")[0])["text"][0] == "'=1+1"


def test_questions_never_share_a_column(tmp_path):
    names = ["a", "a_votes", "task"]
    lines = [f"1,{who},{name},{name}!" for name in names for who in "xy"]
    (tmp_path / "in.csv").write_text("\n".join(["task,annotator,question,label", *lines]))
    printed = run("aggregate", tmp_path / "in.csv", "--per-task", "--format", "json").stdout
    (row,) = json.loads(printed)
    found = [row[key] for key in ("task", "a", "a_votes", "a_votes_", "task_")]
    assert found == ["1", "a!", 2, "a_votes!", "task!"]


def test_thousands_of_classes_are_listed_row_by_row(written):
    config = PETS.replace('toName="text">', 'toName="text" value="$options">')
    menus = [[{"value": f"{n}-{k}"} for k in range(2)] for n in range(600)]
    tasks = [
        task(n, *(choice(o["value"]) for o in [*menu, menu[0]]), data={"text": "", "options": menu})
        for n, menu in enumerate(menus, 1)
    ]
    row = rows_of(written(tasks, config, "out.parquet")[0])[7]
    odds = dict(zip(row["pet_classes"], row["pet_probabilities"], strict=True))
    assert odds == pytest.approx({"7-0": 2 / 3, "7-1": 1 / 3})


def test_regions_are_lists_of_records(written):
    def linked():
        cat, dog = box(10, 10), box(60, 60, "dog")
        return [cat, dog, said_of(dog, "stars", "rating", 2), link(cat, dog, "sees")]

    config = on_image(BOXES, '<Rating name="stars" toName="image" perRegion="true" maxRating="2"/>')
    tasks = [task(1, [], [], data={"image": "1.png"}), task(2, linked(), linked())]
    empty, drawn = rows_of(written(tasks, config, "out.parquet")[0])
    assert [empty[name] for name in ("thing", "stars", "relations")] == [[], [], []]
    assert drawn["thing_classes"] == ["cat", "dog"]
    keys = "id", "labels", "x", "height", "original_width", "marks", "probabilities"
    assert [[region[key] for key in keys] for region in drawn["thing"]] == [
        ["thing-1", ["cat"], 10, 30, 400, 2, [1, 0]],
        ["thing-2", ["dog"], 60, 30, 400, 2, [0, 1]],
    ]
    ((stars,), (relation,)) = drawn["stars"], drawn["relations"]
    assert (stars["region"], stars["value"], stars["probabilities"]) == ("thing-2", 2, [0, 1])
    assert (relation["from_id"], relation["to_id"]) == ("thing-1", "thing-2")
    assert relation["value"] == [{"direction": "right", "labels": ["sees"]}]


def test_texts_dates_and_rankings_have_their_types(written):
    tasks = [task(1, *texts.RESULTS, data=texts.DATA)]
    (row,) = rows_of(written(tasks, texts.CONFIG, "out.parquet")[0])
    assert (row["said"], row["day"]) == (texts.LABELS["said"], "05.03.2021")
    assert row["order"] == ["b", "a", "7", "3"]
    assert row["sorted"] == {"good": ["b", "a"], "bad": ["7"], "_": ["3"]}
    assert [answer["value"] for answer in row["who"]] == [texts.LABELS["who"]]
    assert "said_probabilities" not in row


def test_only_a_table_has_a_row_for_each_task(tmp_path):
    (tmp_path / "in.csv").write_text("task,annotator,label\n1,a,cat\n1,b,dog\n")
    for options, advice in [
        (["--per-task", "--format", "coco"], "--per-task makes a table"),
        (["--min-confidence", 0.9], "No answer is sure enough"),
    ]:
        assert advice in run("aggregate", tmp_path / "in.csv", *options, ok=False).stderr


def test_aggregate_and_export_write_with_the_same_options():
    def spellings(command):
        params = main.commands[command].params
        names = {"output", "file_format", "per_task", "min_confidence", "min_votes"}
        return {p.name: (p.opts, getattr(p.type, "choices", ())) for p in params if p.name in names}

    assert spellings("aggregate") == spellings("export")
    assert len(spellings("export")) == 5
