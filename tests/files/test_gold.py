"""Known answers from a table or an export, beside files of votes."""

import json

import openpyxl
import pytest

import ls_misc
from tests.live import run
from tests.questions import drawn, every_kind
from tests.questions.helpers import annotation, choices, ticks, view

VOTES = "task,annotator,label\n" + "".join(
    f"{task},{who},{label}\n"
    for task in range(1, 5)
    for who, label in (("ana", "cat"), ("bo", "cat"), ("cy", "dog"))
)


@pytest.fixture(autouse=True)
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_text(text)
        return name

    write("votes.csv", VOTES)
    return write


def exported(*tasks, first_id=1, data=None):
    """Each task is a list of results, by annotators 1, 2 and so on."""
    return [
        {
            "id": first_id + at,
            "data": data or {"text": f"Pet {at + 1}"},
            "annotations": [annotation(who, one) for who, one in enumerate(results, 1)],
        }
        for at, results in enumerate(tasks)
    ]


def rows(*arguments):
    result = run("aggregate", *arguments, "--format", "json")
    found = json.loads(result.stdout)
    return [(r["label"], r["votes"], r["status"]) for r in found], result.stderr


def refusal(*arguments):
    return run("aggregate", *arguments, ok=False).stderr


@pytest.mark.parametrize(
    "table",
    [
        "task,label\n2,dog\n",
        "Known answers\n\nTask ID;Answer;Checked by\n2; dog ;lead\n2;dog;\n3;NA;\n4;;\n",
        "id,question,answer\n2,label,dog\n",
        "id,question,answer\n2,Which pet is it?,dog\n",
        "task,annotator,label,gold\n2,ana,cat,dog\n2,bo,cat,dog\n3,bo,cat,\n",
        "photo\tspecies\n2\tdog\n",
        '{"task": 2, "label": "dog"}\n',
    ],
)
def test_a_table_wins_its_tasks_and_is_no_vote(write, table):
    found, said = rows("votes.csv", "--gold", write("gold.txt", table), "--method", "mv")
    cat = ("cat", 3, "consensus")
    assert found == [cat, ("dog", 3, "ground-truth"), cat, cat]
    assert "12 votes by 3 annotators\nKnown answers: 1 on label" in said
    assert "Warning" not in said


def test_a_question_column_decides_though_a_question_is_named_label(write):
    write("votes.csv", "task,annotator,question,label\n1,a,label,x\n1,a,size,y\n2,b,size,x\n")
    found, _ = rows("votes.csv", "--gold", write("gold.csv", "task,question,label\n1,size,x\n"))
    assert found[:2] == [("x", 1, "single-vote"), ("x", 1, "ground-truth")]


def test_spans_come_with_their_answers_and_links(write):
    ada, paris = drawn.span("Ada", "Person"), drawn.span("Paris", "Place")
    vote = [ada, paris, drawn.said_of(ada, "mood", "choices", ["sad"]), drawn.link(paris, ada)]
    true = [ada, paris, drawn.said_of(ada, "mood", "choices", ["glad"]), drawn.link(ada, paris)]
    data, mood = {"text": drawn.TEXT}, choices("mood", "sad", "glad", perRegion="true")
    write("votes.json", exported([vote, vote], [], data=data))
    write("gold.json", exported([true], [true], data=data))
    config = write("config.xml", drawn.on_text(mood))
    found, _ = rows("votes.json", "--gold", "gold.json", "--label-config", config)
    assert {status for _, _, status in found} == {"ground-truth"}
    assert [row[:2] for row in found if row[0] in ("sad", "glad")] == [("glad", 2), ("glad", 0)]
    run("report", "votes.json", "--gold", "gold.json", "--label-config", config)


def test_a_workbook_may_hold_the_votes_and_the_gold():
    book = openpyxl.Workbook()
    for line in VOTES.splitlines():
        book.active.append(line.split(","))
    sheet = book.create_sheet("Gold")
    sheet.append(["task", "label"])
    sheet.append([1, "dog"])
    book.save("both.xlsx")
    assert rows("both.xlsx", "--gold", "both.xlsx")[0][0] == ("dog", 3, "ground-truth")


@pytest.mark.parametrize(
    ("table", "advice"),
    [
        ("task,label\n7,cat\n8,cat\n", "No task matches gold.csv, which names '7', '8'"),
        ("task,label\n1,cat\n2,cat\n1,dog\n", "row 2 and row 4 answer 'label' differently"),
        ("task,label\n1,cow\n", "row 2: question 'label' does not take 'cow' (it has cat, dog)"),
        ("task,label\n,cat\n", "row 2 has an answer but no task"),
        ("task,one,other\n1,cat,dog\n", "Head each column of answers with the name"),
        ("task,label\n", "holds no answer"),
        ("cat\ndog\n", "needs a header, such as task,label"),
        ("1,cat\n2,dog\n", "needs a header, such as task,label"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_refused(write, table, advice):
    assert advice in refusal("votes.csv", "--gold", write("gold.csv", table))


def test_no_hint_names_an_option_that_does_not_reach_the_file(tmp_path):
    (tmp_path / "gold.csv").write_bytes("task,label\n1,cat\n".encode("utf-16") + b"2")
    assert refusal("votes.csv", "--gold", "gold.csv").endswith("16. Save the file as UTF-8.\n")
    (tmp_path / "gold.csv").write_bytes(b"task,label,note\n1,cat,caf\xe9\n")
    said = rows("votes.csv", "--gold", "gold.csv")[1]
    assert "'café'. If that is misspelt, save the file as UTF-8" in said


def test_the_file_is_neither_a_folders_annotator_nor_overwritten(write, tmp_path):
    write("gold.csv", "task,label\n1,dog\n")
    assert rows(tmp_path, "--gold", "gold.csv")[0][0] == ("dog", 3, "ground-truth")
    assert "gold.csv" in refusal("votes.csv", "--gold", "gold.csv", "--output", "gold.csv")


def test_strays_and_an_overruled_reviewer_are_reported(write):
    write("gold.csv", "task,label\n1,cat\n2,dog\n9,cat\n")
    found, said = rows("votes.csv", "--gold", "gold.csv", "--reviewer", "cy")
    assert [label for label, _, _ in found] == ["cat", "dog", "dog", "dog"]
    assert "1 row that no task matches: '9'" in said
    assert "overrules the reviewer on 'label' in 1 task: 1." in said


def test_partial_overlap_or_gold_leaves_nothing_to_warn_of(write):
    lone = "task,annotator,label\n" + "".join(f"{n},a{n % 2},{n % 3}\n" for n in range(60))
    write("lone.csv", lone)
    write("partial.csv", lone + "".join(f"{n},a{1 - n % 2},{n % 3}\n" for n in range(6)))
    write("gold.csv", "task,label\n" + "".join(f"{n},{n % 3}\n" for n in range(6)))
    assert "only one vote" in run("report", "lone.csv").stdout
    for inputs in (["partial.csv"], ["lone.csv", "--gold", "gold.csv"]):
        result = json.loads(run("report", *inputs, "--json").stdout)
        assert result["warnings"] == result["attention"] == []


def test_answers_that_nobody_gives_cast_doubt_on_the_ids(write):
    write("votes.json", exported(*[["cat", "cat"], ["dog", "dog"]] * 3))
    write("gold.csv", "id,pet\n" + "".join(f"{n + 2},{('cat', 'dog')[n % 2]}\n" for n in range(5)))
    assert "Nobody gave the known answer" in rows("votes.json", "--gold", "gold.csv")[1]


def test_several_questions_and_matching_on_data(write):
    config = view(choices("pet", "cat", "dog", "bird"), choices("fur", "a", "b", choice="multiple"))
    vote = ticks(pet="cat", fur="a")
    files = write("votes.json", exported([vote] * 2, [vote] * 2, [])), "--label-config"
    files += write("config.xml", config), "--gold"
    known = ("bird", 2, "ground-truth"), ("cat", 2, "consensus"), ("dog", 0, "ground-truth")
    wide = write("wide.csv", "id,text,Pet,fur\n2,Pet 1,bird,a; b\n9,Pet 2,,[]\n1,Pet 3,dog,\n")
    found, _ = rows(*files, wide, "--match-on", "text")
    assert found == [*known, ("a; b", 2, "ground-truth"), ("", 2, "ground-truth")]
    assert "the name of its question" in refusal(*files, write("one.csv", "id,label\n1,cat\n"))

    # This export's ids stand for other tasks, and it was made without the second question.
    other = exported(["bird"], [], ["dog"])
    other[0]["id"], other[2]["id"] = 3, 1
    assert "--match-on" in refusal(*files, write("other.json", other))
    found, _ = rows(*files, "other.json", "--match-on", "text")
    assert found == [*known, *[("a", 2, "consensus")] * 2]

    flat = "id,annotator,annotation_id,text,pet\n1,1,1,Pet 1,bird\n3,1,2,Pet 3,dog\n"
    assert rows(*files, write("flat.csv", flat))[0] == found
    both = exported(["bird", "dog"])
    assert "flag it as ground truth" in refusal(*files, write("both.json", both))
    both[0]["annotations"][0]["ground_truth"] = True
    assert rows(*files, write("both.json", both))[0][0] == known[0]


def test_an_id_that_stands_for_another_task_gives_it_no_answer(write):
    votes, gold = exported(*[["cat", "cat"]] * 3, ["dog", "dog"]), exported(*[["dog"]] * 3)
    gold[2]["data"]["text"] = "Another pet"
    for task in votes + gold:
        task["data"]["language"] = "en"
    found, said = rows(write("votes.json", votes), "--gold", write("gold.json", gold))
    assert found[:3] == [*[("dog", 2, "ground-truth")] * 2, ("cat", 2, "consensus")]
    assert "1 row that no task matches: '3'. A task with the same id but other data" in said

    for task in gold:
        task["data"]["text"] += " elsewhere"
    assert "No task matches" in refusal("votes.json", "--gold", write("gold.json", gold))


@pytest.mark.parametrize("method", ["auto", "mv", "tucker+ds-em"])
def test_an_export_answers_every_kind_of_question(write, method):
    *others, odd = every_kind.RESULTS
    write("votes.json", exported(others, others, [], data=every_kind.DATA))
    write("gold.json", exported([odd], [odd], first_id=2, data=every_kind.DATA))
    options = {"label_config": write("config.xml", every_kind.CONFIG), "gold": "gold.json"}
    result = ls_misc.read("votes.json", method, **options)
    table = result.to_frame()
    assert list(table["tone"]) == ["P", "N", "N"]
    assert list(table["weight"]) == [2.5, 250, 250]
    assert list(table["stars_votes"]) == [2, 2, 0]
    assert set(result.annotator_frame()["annotator"]) == {1, 2}


def test_boxes_are_scored_against_gold_which_is_nobody_in_the_report(write, tmp_path):
    true = [drawn.box(10, 10), drawn.box(60, 60, "dog")]
    write("votes.json", exported(*[[true, true[:1]]] * 20))
    write("gold.json", exported(*[[true]] * 10))
    plain, helped = (ls_misc.read("votes.json", gold=gold) for gold in (None, "gold.json"))
    assert helped.agreement_frame().equals(plain.agreement_frame())
    people = helped.annotator_frame().set_index("annotator")
    assert people["ground_truth_f1"].round(2).to_dict() == {1: 1, 2: 0.67}
    assert list(people["f1"].round(2)) == [0.67, 0.67]
    for name in ("report.html", "report.json"):
        helped.write_report(name)
        assert "(gold)" not in (tmp_path / name).read_text()
    assert "only an export" in refusal("votes.json", "--gold", write("g.csv", "id,thing\n1,cat\n"))
