"""Labels and ids that are typed in several ways. All votes are simulated."""

import json
from collections import Counter

import pandas as pd
import pytest

import ls_misc
from ls_misc.questions.spelling import plain
from ls_misc.settings import Rules
from tests.files.samples import votes_in, warnings_of
from tests.live import PETS, choice


def table(*labels, who="a"):
    rows = (f"{task},{who},{label}" for task, label in enumerate(labels, 1))
    return "\n".join(["task,annotator,label", *rows])


def export(*labels, user=1):
    return json.dumps(
        [
            {
                "id": task,
                "data": {"text": f"text {task}"},
                "annotations": [
                    {"id": 100 * user + task, "completed_by": user, "result": choice(label)}
                ],
            }
            for task, label in enumerate(labels, 1)
        ]
    )


def labels_in(polls):
    return Counter(vote[3] for vote in votes_in(polls))


@pytest.mark.parametrize(
    "group",
    [
        ("Not  Sure ", "not sure.", "\N{FULLWIDTH LATIN SMALL LETTER N}ot sure"),
        ("0", "0.0", "-0.0", "00"),
        ("10", "10.00", "1.0E+01"),
        (".5", "0.50", "5.000e-01"),
    ],
)
def test_spellings_have_one_plain_form(group):
    assert len(set(map(plain, group))) == 1


def test_other_labels_have_another():
    labels = ["1", "10", "100", "-1", "0.1", "1.01", "1e1", "+", "-", ".", "", "0", "C", "C++"]
    assert len(set(map(plain, labels))) == len(labels)


@pytest.mark.parametrize("form", [table, export])
class TestTablesAndExports:
    def test_the_commonest_spelling_stands_and_the_rest_are_counted(self, read, form):
        polls = read(form("owl", "Owl", "Owl", "OWL", "0", "0.0", "0"))
        assert labels_in(polls) == {"Owl": 4, "0": 3}
        assert "Respelled 3 of the" in warnings_of(polls)
        assert "'OWL' as 'Owl' (1)" in warnings_of(polls)
        assert "count as different" not in warnings_of(polls)

    def test_the_spelling_of_the_config_stands(self, read, form):
        polls = read(form("Cat", "Cat", "cat", "emu"), config=PETS)
        assert labels_in(polls) == {"cat": 3}
        assert "'Cat' as 'cat' (2)" in warnings_of(polls)

    def test_spellings_that_the_config_lists_stay_apart(self, read, form):
        config = PETS.replace('value="dog"', 'value="Cat"')
        assert labels_in(read(form("Cat", "cat", "CAT"), config=config)) == {"Cat": 1, "cat": 1}

    def test_the_parts_of_an_outline_stay_apart(self, read, form):
        parts = ["3.1", "3.2", "3.7", "3.10", "3.20"]
        assert labels_in(read(form(*parts))) == Counter(parts)
        assert labels_in(read(form("3.1", "3.2", "3.10", "3.20"))) == {"3.1": 2, "3.2": 2}

    def test_the_only_labels_stay_apart(self, read, form):
        assert labels_in(read(form("01", "1", "1"))) == {"01": 1, "1": 2}

    @pytest.mark.parametrize(
        ("pair", "expected"),
        [("Owl=owl", {"owl": 4, "emu": 1}), ("owl=emu", {"emu": 5})],
    )
    def test_a_mapping_takes_every_spelling_along(self, read, form, pair, expected):
        polls = read(form("Owl", "Owl", "owl", "OWL", "emu"), rules=Rules(map_labels=[pair]))
        assert labels_in(polls) == expected


def test_spellings_are_counted_across_files(read):
    tables = table("Owl", "emu"), table("owl", "owl", who="b")
    assert labels_in(read(*tables)) == {"owl": 3, "emu": 1}
    exports = export("Owl", "emu"), export("owl", "owl", user=2)
    assert labels_in(read(*exports)) == {"owl": 3, "emu": 1}


def test_a_table_takes_the_spelling_of_the_export_beside_it(read):
    rows = "task,annotator,label\n1.0,a,Owl\n2.0,a,Emu\n1.0,b,emu\n2.0,b,emu\n"
    polls = read(export("owl", "cat"), rows)
    assert labels_in(polls) == {"owl": 2, "cat": 1, "emu": 3}
    assert {vote[1] for vote in votes_in(polls)} == {1, 2}


def test_ticks_are_respelled(read):
    polls = read(table("red;Blue", "blue", "Red;red;blue"), label_separator=";")
    assert labels_in(polls) == {("blue", "red"): 2, ("blue",): 1}
    config = PETS.replace('toName="text"', 'toName="text" choice="multiple"')
    assert labels_in(read(table("Cat; DOG"), config=config)) == {("cat", "dog"): 1}


def test_the_class_order_gives_the_spelling(read):
    polls = read(table("0.0", "2.0"), rules=Rules(class_order=["0", "1", "2"]))
    assert labels_in(polls) == {"0": 1, "2": 1}


def test_a_model_takes_the_peoples_spelling(read):
    files = table("owl", "emu"), table("OWL", "OWL", "OWL", who="gpt")
    polls = read(*files, rules=Rules(with_models=["gpt"]))
    assert list(polls.models["label"].answers.names) == ["owl"]
    assert "Respelled 3 of the models' labels" in warnings_of(polls)


@pytest.mark.parametrize(("voted", "known"), [("", ".0"), (".0", "")])
def test_gold_is_respelled(read, tmp_path, voted, known):
    gold = tmp_path / "gold.csv"
    gold.write_text(f"task,label\n2{known},OWL\n")
    votes = f"task,annotator,label\n1{voted},a,owl\n2{voted},a,emu\n"
    polls = read(votes, rules=Rules(gold=gold))
    assert polls.gold_tasks == {f"2{voted}"}
    assert "'OWL' as 'owl' (1)" in warnings_of(polls)


def test_ids_with_and_without_a_point_are_one(read):
    polls = read(
        "task,annotator,label\n1,7,x\n2,8,y\n", "task,annotator,label\n1.0,8.0,x\n3.0,9.0,y\n"
    )
    assert {vote[1:3] for vote in votes_in(polls)} == {
        ("1", "7"),
        ("2", "8"),
        ("1", "8"),
        ("3", "9"),
    }


def test_numbers_of_sections_stay_apart(read):
    polls = read("task,annotator,label\n1,a,x\n1.0,a,y\n1.1,a,x\n1.10,a,y\n")
    assert polls.ledger.tasks == 4


def test_a_frame_is_respelled():
    rows = [("1", "a", "Owl"), ("1.0", "b", "owl"), ("1", "c", 0), ("2", "a", "owl"), ("3", "a", 0)]
    frame = pd.DataFrame(rows, columns=["task", "annotator", "label"])
    with pytest.warns(UserWarning, match="Respelled"):
        result = ls_misc.aggregate(frame, "mv", gold={"2.0": "0.0"})
    assert result.labels == {"1": "owl", "2": 0, "3": 0}
