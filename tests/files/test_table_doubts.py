"""Other tools' files, and tables in which a column's role is in doubt. No vote is lost in them."""

import csv
import io
import json

import pyarrow as pa
import pytest
from click.testing import CliRunner
from pyarrow import parquet

from ls_misc.cli import main
from ls_misc.errors import InputError, TooLargeError
from ls_misc.files.limits import MAX_RECORD_CHARACTERS, MAX_TITLE_ROWS, MB
from ls_misc.files.tables import workbook
from tests.files import samples
from tests.files.samples import LONG, VOTES, WIDE, votes_in, warnings_of
from tests.files.test_table_shapes import (
    advice,
    annotators,
    refusal,
    side_by_side,
    simulated,
    table,
)

PETS = simulated(["cat", "dog", "fox"], n_tasks=24)
FLAGS = simulated([0, 1], n_tasks=24, seed=1)
CELLS = [(task, who) for task in range(24) for who in range(3)]
PET_VOTES = {(str(task), f"u{who}", PETS[task][who]) for task, who in CELLS}


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def quoted(header, rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(
        [*([header.split(",")] if header else []), *rows]
    )
    return text.getvalue()


def cast(polls):
    return {vote[1:] for vote in votes_in(polls)}


def span(task, who):
    return {"start": task, "end": 30 + FLAGS[task][who], "label": "Pet"}


OWN_WORDS = {
    "initials": lambda task: PETS[task][2][0],
    "codes": lambda task: "cdf".index(PETS[task][2][0]),
    "a few votes for another class": lambda task: "wolf" if task < 2 else "",
    "mostly unsure": lambda task: "unsure" if task > 2 else PETS[task][2],
}


@pytest.mark.parametrize("header", ["id,ana,ben,chen", "id,rater1,rater2,chen"])
@pytest.mark.parametrize("words", OWN_WORDS)
def test_an_annotator_with_words_of_their_own_is_not_left_out(read, header, words):
    content = side_by_side(header, [[*PETS[t][:2], OWN_WORDS[words](t)] for t in range(24)])
    without, everyone = advice(refusal(read, content))
    assert annotators(read(content, **everyone)) - annotators(read(content, **without)) == {"chen"}


def test_task_data_beside_the_annotators_needs_no_option(read):
    data = [[f"Post {task}", ["web", "app"][task % 2], "v2"] for task in range(24)]
    polls = read(side_by_side("id,body,source,release,ana,ben,chen", data, PETS))
    assert annotators(polls) == {"ana", "ben", "chen"}


@pytest.mark.parametrize("classes", [["cat", "dog", "fox"], [1, 2, 3, 4, 5]])
def test_columns_that_are_unrelated_to_the_votes_need_no_option(read, classes):
    votes = simulated(classes, n_tasks=80, accuracy=0.85)
    data = [[["PT", "SE", "NG"][task % 3], 2001 + task % 7, 20 + task] for task in range(80)]
    polls = read(side_by_side("id,shop,season,likes,ana,ben,chen", data, votes))
    assert annotators(polls) == {"ana", "ben", "chen"}


@pytest.mark.parametrize("recode", [lambda star, task: "vwxyz"[star - 1], lambda s, t: 100 * s + t])
def test_a_long_column_that_follows_the_votes_is_not_left_out(read, recode):
    votes = simulated([1, 2, 3, 4, 5], n_tasks=80, accuracy=0.85)
    rows = [[a, b, recode(c, task)] for task, (a, b, c) in enumerate(votes)]
    assert "'chen' has other labels" in refusal(read, side_by_side("id,ana,ben,chen", rows))


def test_numbered_places_for_votes_are_not_taken_for_people(read):
    rows = [[f"u{t % 5}", PETS[t][0], f"u{(t + 2) % 5}", PETS[t][1]] for t in range(24)]
    message = refusal(read, side_by_side("task,worker_1,label_1,worker_2,label_2", rows))
    assert "seem to say who voted" in message
    assert advice(message) == []


def test_without_ids_each_row_is_a_task(read):
    texts = ["Hi", "Hi (2)", *(f"Post {task}" for task in range(21)), "Hi"]
    content = table("text,r1,r2,r3", ([text, *row] for text, row in zip(texts, PETS, strict=True)))
    for options in ({}, {"annotator_columns": ["r*"]}):
        polls = read(content, **options)
        assert (polls.ledger.tasks, polls.ledger.votes) == (24, 72)
        assert ("Hi (3)", "r1", PETS[-1][0]) in cast(polls)
        assert "each row is a task" in warnings_of(polls)


def test_the_column_of_tasks_may_be_their_content_too(tmp_path):
    path = tmp_path / "votes.csv"
    path.write_text(table("text,r1,r2,r3", ([f"Post {t}", *row] for t, row in enumerate(PETS))))
    result = CliRunner().invoke(main, ["aggregate", str(path)])
    assert (result.exit_code, result.stdout.count("\nPost ")) == (0, 24)


def test_a_repeated_id_is_a_correction_only_by_an_option(read):
    content = side_by_side("id,ana,ben,chen", PETS) + "1,fox,fox,fox\n"
    (options,) = advice(refusal(read, content))
    assert {vote[2] for vote in cast(read(content, **options)) if vote[0] == "1"} == {"fox"}


def test_an_id_for_each_row_is_not_taken_for_the_task(read):
    rows = [(n, task, f"u{who}", PETS[task][who]) for n, (task, who) in enumerate(CELLS)]
    content = table("id,post,rater,label", rows)
    shared, own = advice(refusal(read, content))
    assert cast(read(content, **shared)) == PET_VOTES
    assert read(content, **own).ledger.tasks == 72
    assert read(content.replace("id,", "task,")).ledger.tasks == 72


def test_groups_of_class_columns_are_read_one_at_a_time(read):
    rows = [
        [
            n,
            task,
            f"u{who}",
            *(int(PETS[task][who] == pet) for pet in ("cat", "dog", "fox")),
            FLAGS[task][who],
            task % 2,
        ]
        for n, (task, who) in enumerate(CELLS)
    ]
    content = table("row,item,rater,pet:cat,pet:dog,pet:fox,is:old,is:wet", rows)
    pets, states = advice(refusal(read, content))
    assert cast(read(content, **pets)) == {(t, who, f"pet:{pet}") for t, who, pet in PET_VOTES}
    answers = {vote[2] for vote in cast(read(content, **states))}
    assert answers == {(), ("is:old",), ("is:wet",), ("is:old", "is:wet")}
    assert "'row' holds more than 0 and 1" in refusal(read, content, label_column="*o*")


def test_one_odd_cell_among_class_columns_is_passed_over_or_named(read):
    rows = [[t, f"Post {t}", who, FLAGS[t][who], int(PETS[t][who] == "cat")] for t, who in CELLS]
    content = table("id,text,rater,old,cat", rows)
    assert cast(read(content.replace("Post 1,", "Post  1,", 1))) == cast(read(content))
    assert "row 74: 'old' holds 'n/a'" in refusal(read, content + "0,Post 0,3,n/a,1\n")


def test_a_total_below_texts_is_no_task(read):
    content = table("text,r1,r2,r3", ([f"Post {task}", *row] for task, row in enumerate(FLAGS)))
    assert "row 26, 'Total', sums up" in refusal(read, content + "Total,11,12,9\n")
    assert read(content + "Total,1,1,0\n").ledger.tasks == 25


def test_the_error_of_a_formula_is_no_label(read):
    content = side_by_side("id,ana,ben,chen", PETS) + "25,cat,#REF!,cat\n"
    (options,) = advice(refusal(read, content))
    assert read(content, **options).ledger.votes == 74


def test_class_columns_need_different_headings(read):
    assert "Rename one" in refusal(read, "task,rater,c1,c1\n1,a,0,1\n", label_column="c*")


def ticked_sheet(who):
    others = simulated([0, 1], n_tasks=40, seed=7), simulated([0, 1], n_tasks=40, seed=8)
    return side_by_side("item,c1,c2", *([[row[who]] for row in votes] for votes in others))


@pytest.mark.parametrize("options", [{"annotator_per_file": True}, {"label_column": "c*"}])
def test_a_sheet_for_each_person_may_have_a_column_for_each_class(read, options):
    polls = read(ticked_sheet(0), ticked_sheet(1), **options)
    assert (polls.ledger.annotators, polls.ledger.votes) == (2, 80)
    assert {vote[2] for vote in cast(polls)} == {(), ("c1",), ("c2",), ("c1", "c2")}


def test_sheets_with_the_same_columns_are_refused_with_one_short_option(read):
    with pytest.raises(InputError, match="is a person, pass --annotator-per-file\n"):
        read(ticked_sheet(0), ticked_sheet(1))


def test_an_annotator_whose_numbers_have_a_point_needs_no_option(read):
    content = side_by_side("id,ana,ben,chen", [[a, b, float(c)] for a, b, c in FLAGS])
    assert {vote[2] for vote in cast(read(content)) if vote[1] == "chen"} == {"0", "1"}


def test_numbered_classes_are_not_taken_for_annotators(read):
    rows = [[task % 2, task // 2 % 2, task // 4 % 2] for task in range(40)]
    assert "no better than chance" in refusal(read, side_by_side("item,c1,c2,c3", rows))


@pytest.mark.parametrize("is_split", [False, True], ids=["one file", "a file each"])
@pytest.mark.parametrize("n_skipped", [0, 2])
def test_a_status_is_not_taken_for_the_votes(read, is_split, n_skipped):
    records = [
        {
            "id": task,
            "user": f"u{who}",
            "picked": [PETS[task][who]],
            "answer": "skip" if task - who in range(n_skipped) else "done",
        }
        for task, who in CELLS
    ]
    files = [lines(records[who::3]) for who in range(3)] if is_split else [lines(records)]
    with pytest.raises(InputError, match=r"in 'answer' (is the same|look like a status)") as error:
        read(*files)
    (options,) = advice(str(error.value))
    skipped = {(str(one["id"]), one["user"]) for one in records if one["answer"] == "skip"}
    polls = read(*files, **options)
    assert cast(polls) == {(t, who, (pet,)) for t, who, pet in PET_VOTES if (t, who) not in skipped}
    assert polls.ledger.left_out["skipped"] == len(skipped)
    assert "done" in {vote[2] for vote in cast(read(*files, label_column="answer"))}


def test_a_status_with_skips_is_not_taken_for_the_votes_beside_plain_labels(read):
    rows = [(t, who, PETS[t][who], "skipped" if t == who else "submitted") for t, who in CELLS]
    (options,) = advice(refusal(read, table("id,user,pet,response", rows)))
    assert options == {"label_column": "pet"}


def test_a_status_on_each_persons_sheet_is_not_taken_for_what_they_typed(read):
    sheet = table("id,typed,answer", ((task, f"Words {task}", "accept") for task in range(9)))
    with pytest.raises(InputError, match="pass --label-column typed"):
        read(sheet, sheet)


def test_a_rejected_choice_is_no_vote(read):
    rows = [(t, who, PETS[t][who], "reject" if t == who else "accept") for t, who in CELLS]
    ledger = read(table("id,user,accept,answer", rows), label_column="accept").ledger
    assert (ledger.votes, ledger.left_out) == (69, {"rejected work": 3})


def test_the_label_that_each_task_shows_is_not_taken_for_the_votes(read):
    rows = [(task, who, PETS[task][0], FLAGS[task][who]) for task, who in CELLS]
    content = table("task,worker,label,answer", rows)
    assert advice(refusal(read, content, label_column="label")) == [{"label_column": "answer"}]
    assert read(content.replace("answer", "rating"), label_column="label").ledger.votes == 72


def test_the_label_that_was_judged_is_not_taken_for_the_votes(read):
    rows = [(task, who, "Spam", FLAGS[task][who]) for task, who in CELLS]
    content = table("task,worker,label,answer", rows)
    (options,) = advice(refusal(read, content, label_column="label"))
    assert {vote[2] for vote in cast(read(content, **options))} == {"0", "1"}


def test_a_rare_class_beside_other_columns_is_read(read):
    rows = [(t, who, "bad" if t == who else "ok", FLAGS[t][who]) for t, who in CELLS]
    assert read(table("task,worker,answer,sure", rows)).ledger.votes == 72


def test_a_rare_class_beside_lists_is_read(read):
    records = (
        {"id": t, "user": who, "answer": "bad" if t == who else "ok", "tags": PETS[t][: who + 1]}
        for t, who in CELLS
    )
    assert read(lines(records)).ledger.votes == 72


@pytest.mark.parametrize("heading", ["confidence", "seconds", "created_at", "comment"])
@pytest.mark.parametrize("labels", [["ok"], ["ok", "bad"]])
def test_votes_that_all_agree_are_read_beside_bookkeeping(read, heading, labels):
    rows = [(t, who, labels[t % len(labels)], FLAGS[t][who]) for t, who in CELLS]
    assert read(table(f"task,worker,label,{heading}", rows)).ledger.votes == 72


def test_a_day_that_annotators_share_is_no_task(read):
    rows = [(t, f"u{t % 3}", PETS[t][0], f"May {t // 3}") for t in range(24)]
    assert read(table("id,worker,label,date", rows)).ledger.tasks == 24


def test_the_times_of_a_correction_place_no_region(read):
    content = "task,worker,label,start,end\n1,a,cat,9:00,9:01\n1,a,dog,9:30,9:31\n"
    assert cast(read(content)) == {("1", "a", "dog")}


@pytest.mark.parametrize(("n_files", "options"), [(1, {}), (2, {}), (2, {"annotator_per_file": 1})])
def test_regions_in_cells_are_refused_at_once(read, n_files, options):
    rows = [(f"{t // 2}.jpg", t % 2, json.dumps({"cx": t, "cy": 3, "r": 1})) for t in range(8)]
    with pytest.raises(InputError, match="'shape' are nested"):
        read(*[quoted("filename,region,shape", rows)] * n_files, **options)


def test_only_a_column_that_may_hold_votes_is_offered(read):
    rows = [(900 + n, t, f"u{who}", 0.5 + who, PETS[t][who]) for n, (t, who) in enumerate(CELLS)]
    content = table("_id,_unit_id,_worker_id,_trust,pet", rows)
    (options,) = advice(refusal(read, content))
    assert cast(read(content, **options)) == PET_VOTES


NESTED = {
    "images and their boxes": json.dumps(
        {"images": [{"id": 1}], "annotations": [{"id": 1, "image_id": 1, "bbox": [0, 0, 2, 2]}]}
    ),
    "one image's shapes": json.dumps({"imagePath": "a.jpg", "shapes": [{"points": [[1, 2]]}]}),
    "a page of another API": json.dumps({"data": [{"task": 1, "worker": 1, "label": "cat"}]}),
    "annotations without results": lines(
        {"id": task, "text": "Hi", "annotations": [{"label": 1, "user": 2}]} for task in range(3)
    ),
    "responses by question": lines(
        {"id": task, "meta": {}, "hints": {}, "responses": {"pet": [{"value": PETS[task][0]}]}}
        for task in range(9)
    ),
    "spans beside a status": lines(
        {"id": task, "user": who, "spans": [span(task, who)], "answer": "accept"}
        for task, who in CELLS
    ),
    "answers as JSON in a cell": quoted(
        "item,user,work", [(t, who, json.dumps([{"value": PETS[t][who]}])) for t, who in CELLS]
    ),
}


@pytest.mark.parametrize("shape", NESTED)
def test_nested_answers_are_refused_as_no_export_and_no_table(read, shape):
    message = refusal(read, NESTED[shape])
    assert "cannot hold regions" in message
    assert "no Label Studio export" in message
    assert advice(message) == []


@pytest.mark.parametrize("label", [[[0, 3, "Pet"]], [{"from": 0, "to": 3}], {"pet": "cat"}])
def test_a_nested_label_is_no_class(read, label):
    sheet = lines([{"id": 1, "label": label}, {"id": 2, "label": []}])
    for other in (sheet, json.dumps(samples.TASKS)):
        with pytest.raises(InputError, match="cannot hold regions"):
            read(other, sheet)


def test_a_field_named_data_does_not_make_an_export(read):
    records = [{"id": t, "data": "Hi", "user": f"u{w}", "label": PETS[t][w]} for t, w in CELLS]
    assert cast(read(lines(records))) == PET_VOTES
    assert cast(read(lines({**one, "data": {"text": "Hi"}} for one in records))) == PET_VOTES


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('<?xml version="1.0"?>\n<annotations><image id="1"/></annotations>', "is XML or HTML"),
        (
            table("file,user,class,xmin,xmax", [(1, "a", "cat", 0, 9), (1, "a", "dog", 20, 29)]),
            "a row for each region",
        ),
        (table("Time,Is 1 a cat?,Is 2 a cat?,Is 3 a cat?", [["May", *"yny"]]), "like a survey"),
        (table("ID,Is it a cat?,Is it old?", [[1, *"yy"], [2, *"nn"]]), "tasks or questions"),
        ("img1.jpg,cat,dog,fox\nimg2.jpg,cat,cat,fox\nimg3.jpg,dog,dog,dog\n", "no header"),
        ("T1\tPet 0 3\tcat\nT2\tPet 9 12\tdog\n", "no header"),
        (
            quoted("", [(t, "u1", 2, 'f(a, b):\n  open(file, "w", id)') for t in range(9)], "\t"),
            "no task column among '0', 'u1', '2'",
        ),
    ],
)
def test_a_file_that_is_no_table_of_votes_is_refused_for_its_cause(read, content, cause):
    assert cause in refusal(read, content)


@pytest.mark.parametrize("save", [str, lambda text: samples.workbook(Votes=text)])
@pytest.mark.parametrize("title", ["A note\n", "\n", "key,value,unit\n"])
@pytest.mark.parametrize("content", [LONG, WIDE])
def test_a_header_below_the_limit_names_the_limit(read, save, title, content):
    message = refusal(read, save(title * MAX_TITLE_ROWS + content))
    assert f"first {MAX_TITLE_ROWS} rows" in message


def test_a_header_at_the_limit_is_found(read):
    assert votes_in(read("A note\n" * (MAX_TITLE_ROWS - 1) + LONG)) == VOTES


@pytest.mark.parametrize("line", [b"x" * MB, b"x" * (MB - 1) + b"\n"], ids=["one line", "lines"])
def test_a_cell_past_the_limit_is_refused(read, line):
    cell = line * (MAX_RECORD_CHARACTERS // MB + 1)
    with pytest.raises(TooLargeError, match="larger than the limit of 128 MiB"):
        read(b'task,annotator,label,text\n1,a,cat,"' + cell + b'"\n')


def test_a_parquet_cell_past_the_limit_is_refused(read):
    columns = {"task": [1], "user": [1], "label": [1], "text": ["x" * (MAX_RECORD_CHARACTERS + MB)]}
    stream = io.BytesIO()
    parquet.write_table(pa.table(columns), stream, compression="zstd")
    with pytest.raises(TooLargeError, match="larger than the limit of 128 MiB"):
        read(stream.getvalue())


def test_a_workbooks_cell_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_RECORD_CHARACTERS", 20)  # openpyxl writes no long cell.
    with pytest.raises(TooLargeError, match="row 7 has a cell"):
        read(samples.workbook(Votes=f"{LONG}3,a,{'x' * 21}\n"))
