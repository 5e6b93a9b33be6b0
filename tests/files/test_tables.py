import csv
import logging
import subprocess
import sys
import tracemalloc
import unicodedata
import zipfile
from datetime import datetime
from io import BytesIO, StringIO

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ls_misc.errors import InputError, TooLargeError
from ls_misc.files import read_votes
from ls_misc.files.limits import MAX_FILE_BYTES, MAX_UNPACKED_WORKBOOK_BYTES, MB
from ls_misc.questions.spelling import plain
from ls_misc.settings import FileOptions, Rules
from tests.files import samples
from tests.files.samples import LONG, VOTES, WIDE, votes_in, warnings_of
from tests.live import PETS

SAVED_AS = {
    "as it is": str,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "Excel's sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-be"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "header case": lambda text: text.replace("task", " Task ID ").replace("label", "LABEL"),
    "stray spaces": lambda text: text.replace(",", " ,\xa0"),
    "quoted": lambda text: '"' + text.replace(",", '", "').replace("\n", '"\n"')[:-1],
    "empty rows": lambda text: text.replace("\n", "\n\n  \n,,\n"),
    "title": lambda text: "Votes, by task, 3 March\nExported by: admin\n\n" + text,
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "one accent split": lambda text: text.replace("é", unicodedata.normalize("NFD", "é"), 1),
    "header repeated": lambda text: text + text.partition("\n")[0] + "\n",
    "xlsx": lambda text: samples.workbook(Notes="Ask the lead", Votes="Round 1\n\n" + text),
}


def labelled(labels, n_plain=0):
    """A table in which these labels come after ``n_plain`` votes in ASCII."""
    votes = enumerate(["cat"] * n_plain + labels.split("|"))
    return "task,annotator,label\n" + "".join(f"{task},a,{label}\n" for task, label in votes)


@pytest.mark.parametrize("table", [LONG, WIDE], ids=["long", "wide"])
@pytest.mark.parametrize("way", SAVED_AS)
def test_a_table_gives_the_same_votes_however_it_was_saved(read, table, way):
    polls = read(SAVED_AS[way](table))
    assert votes_in(polls) == VOTES
    assert not polls.ledger.left_out
    assert bool(polls.ledger.warnings) == (way == "Windows-1252")


@pytest.mark.parametrize(
    "header", ["item,worker,answer", "question,worker,answer", "item_id,Rater Name,response"]
)
def test_the_usual_column_names_are_recognised(read, header):
    assert votes_in(read(LONG.replace("task,annotator,label", header))) == VOTES


def test_other_columns_are_ignored_in_any_order(read):
    table = "id,label,note,annotator,task\n7,cat,,a,1\n8,dog,unsure,b,1\n"
    assert votes_in(read(table)) == {("label", "1", "a", "cat"), ("label", "1", "b", "dog")}


def test_columns_can_be_named(read):
    table = LONG.replace("task,annotator,label", "Photo,Person,Verdict")
    names = {"task_column": "photo", "annotator_column": "Person", "label_column": "Verdict"}
    assert votes_in(read(table, **names)) == VOTES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("task,annotator,label\n", "no votes"),
        ("1,a,cat\n1,b,dog\n", "row 1: there is no task column"),
        ("task,annotator\n1,a\n", "no label column.*--label-column"),
        ("task,worker,label,answer\n1,a,x,y\n", "could hold the label: 'label', 'answer'"),
        ("task,person,verdict\n1,a,x\n1,b,x\n", "row 3 repeats task '1'.*--annotator-column"),
        (LONG + "3,a,red, white\n", "row 7: the header has 3 cells and this row has 4"),
        (LONG + "3,a", "row 7: the header has 3 cells and this row has 2"),
        ("Title\n\n" + LONG + ",b,cat\n", "row 9 has a label but no task"),
        (WIDE + ",cat,,\n", "row 4 has a label but no task"),
        (LONG.replace("1,b,cat", '1,b,"cat'), "line 3 cannot be split"),
        (LONG.replace("1,b,cat", '1,b,"cat') + '3,b,"dog"\n', "line 3 cannot be split"),
        (",photo,a,b\n,1,cat,cat\n", "row 2 has a label but no task.*--task-column"),
        pytest.param(
            samples.workbook(Votes=LONG + "3,a,cat,,unsure\n"),
            "row 7: the header has 3 cells.*Give the column a heading",
            id="a note beside a sheet's table",
        ),
        ("task,a,a\n1,x,y\n", "several columns named 'a'"),
        (
            LONG.encode("utf-16") + b"3",
            "line 7: the text is not valid utf-16.*--encoding",
        ),
        (b"\xd0\xcf\x11\xe0" + bytes(20), r"\.xls workbook"),
        (b"PK\x03\x04" + bytes(20), "not an xlsx workbook"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause_and_the_row(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("n_plain", [0, 20_000])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("labels", ["é", "sí|no", "ação", "hyvä|ääni", "€5|£3", "“good”", "ÉTÉ"])
def test_western_text_is_read_however_little_there_is(read, labels, encoding, n_plain):
    (question,) = read(labelled(labels, n_plain).encode(encoding)).questions
    assert set(question.options) - {"cat"} == set(labels.split("|"))


@pytest.mark.parametrize("n_plain", [0, 20_000])
@pytest.mark.parametrize(
    ("content", "word"),
    [("café".encode("cp1252"), "café"), ("да".encode("cp1251"), "äà")],
)
def test_text_that_is_read_as_windows_1252_is_shown(read, content, word, n_plain):
    polls = read(labelled("dog", n_plain).encode() + b"0,b," + content)
    assert f"the word {word!r}. If that is misspelt, give --encoding" in warnings_of(polls)


@pytest.mark.parametrize("shift", ["", "a", "aa"])
def test_a_long_line_of_utf8_is_read_wherever_its_characters_fall(read, shift):
    table = f"task,annotator,label,note\n1,a,猫,{shift}{'猫猫猫猫猫猫 ' * 50_000}\n"
    assert votes_in(read(table)) == {("label", "1", "a", "猫")}


def test_another_encoding_can_be_named(read):
    content = "task,annotator,label\n1,a,кошка\n".encode("cp1251")
    assert votes_in(read(content, encoding="cp1251")) == {("label", "1", "a", "кошка")}
    with pytest.raises(InputError, match="'base64' is not a text encoding"):
        read(content, encoding="base64")
    with pytest.raises(InputError, match="line 2: the text is not valid utf-8"):
        read(content, encoding="utf8")
    with pytest.raises(InputError, match="line 1: the text is not valid utf-16"):
        read(content, encoding="utf-16")


def test_rows_that_do_not_vote_are_counted(read):
    rows = "1,a,dog\n3,a,\n2,,cat\n2,Spam,dog\n"
    polls = read(LONG + rows, rules=Rules(exclude_annotators=["spam", "nobody"]))
    assert votes_in(polls) == VOTES - {("label", "1", "a", "cat")} | {("label", "1", "a", "dog")}
    ledger = polls.ledger
    assert (ledger.tasks, ledger.unlabelled_tasks, ledger.annotations, ledger.votes) == (3, 1, 9, 5)
    assert ledger.left_out == {
        "no label": 1,
        "no annotator": 1,
        "excluded annotator": 1,
        "replaced by the annotator's later row": 1,
    }
    assert "nobody matches nobody" in warnings_of(polls)


def test_tables_are_pooled_and_the_later_file_stands(read):
    polls = read(WIDE, "item;worker;answer\n2;b;café\n3;d;dog\n")
    changed = {("label", "2", "b", "café"), ("label", "3", "d", "dog")}
    assert votes_in(polls) == VOTES - {("label", "2", "b", "cat")} | changed


def test_names_that_look_alike_stay_apart_with_a_warning(read):
    polls = read(LONG + "1,A,cat\n")
    assert ("label", "1", "A", "cat") in votes_in(polls)
    assert "annotators: 'A' and 'a'" in warnings_of(polls)


def test_lost_leading_zeros_are_pointed_out(read):
    polls = read("task,annotator,label\n007,a,01\n7,b,1\n008,a,1\n008,b,1\n")
    assert [text.partition(". If")[0] for text in polls.ledger.warnings] == [
        "These count as different labels: '01' and '1'",
        "These count as different tasks: '007' and '7'",
    ]


def test_an_id_in_full_width_digits_is_pointed_out(read):
    assert "different tasks: '1' and" in warnings_of(read(LONG + "\N{FULLWIDTH DIGIT ONE},c,cat\n"))


def test_row_numbers_taken_for_tasks_are_pointed_out(read):
    table = "id,image_id,annotator,label\n1,7,a,cat\n2,7,b,cat\n"
    assert "No task has two votes" in warnings_of(read(table))
    assert not warnings_of(read(table, task_column="image_id"))


def test_a_question_column_makes_a_poll_for_each_question(read):
    table = "task,question,annotator,label\n1,size,a,3\n1,pet,a,cat\n2,size,a,10\n"
    polls = read(table)
    assert [(q.name, q.scale) for q in polls.questions] == [
        ("pet", "nominal"),
        ("size", "ordinal"),
    ]
    assert votes_in(read(table, rules=Rules(questions=["pet"]))) == {("pet", "1", "a", "cat")}
    assert len(votes_in(polls)) == 3


def test_a_question_column_that_holds_the_text_is_pointed_out(read):
    table = "task,question,annotator,label\n1,Is it red?,a,yes\n2,Is it big?,b,no\n"
    assert "Each task has a question of its own" in warnings_of(read(table))


def test_numbers_that_are_only_names_form_no_scale(read):
    table = "task,annotator,label\n1,a,1\n1,b,4\n1,c,7\n"
    assert read(table).questions[0].scale == "ordinal"
    assert read(table, rules=Rules(class_order=["none"])).questions[0].scale == "nominal"


def test_a_class_order_may_have_a_step_that_nobody_chose(read):
    (question,) = read(LONG, rules=Rules(class_order=["cat", "dog", "café"])).questions
    assert (question.scale, list(question.options)) == ("ordinal", ["cat", "dog", "café"])


def test_a_labeling_config_gives_a_table_its_question(read):
    polls = read(LONG, config=PETS)
    assert {vote[::3] for vote in votes_in(polls)} == {("pet", "cat")}
    assert polls.ledger.left_out == {"label not in the labeling config": 2}
    assert "does not offer 'café'" in warnings_of(polls)


def test_with_a_config_a_table_holds_any_kind_of_answer(read):
    config = """<View><Number name="kg" toName="t"/>
      <Choices name="tags" toName="t" choice="multiple">
        <Choice value="x"/><Choice value="y"/>
      </Choices>
      <Taxonomy name="kind" toName="t"><Choice value="A"><Choice value="B"/></Choice></Taxonomy>
    </View>"""
    table = "task,question,a\n1,kg,2.50\n1,tags,y; x\n1,kind,A / B\n1,other,z\n"
    polls = read(table, config=config)
    answers = {vote[0]: vote[3] for vote in votes_in(polls)}
    assert answers == {"kg": 2.5, "tags": ("x", "y"), "kind": (("A", "B"),)}
    assert list(polls.ledger.not_aggregated) == ["other"]
    with pytest.raises(InputError, match="name one with --question: kg, tags, kind"):
        read(LONG, config=config)


def test_an_empty_label_is_a_vote_for_none_on_a_multiple_choice(read):
    config = PETS.replace('toName="text"', 'toName="text" choice="multiple"')
    long = "task,annotator,label\n1,a,cat\n1,b,\n2,,\n"
    assert votes_in(read(long, config=config)) == {
        ("pet", "1", "a", ("cat",)),
        ("pet", "1", "b", ()),
    }
    assert read(long, config=PETS).ledger.votes == 1
    assert read("task,a,b\n1,cat,\n", config=config).ledger.votes == 1


def test_a_path_is_split_though_its_tree_comes_from_a_url(read):
    config = '<View><Taxonomy name="kind" toName="t" apiUrl="/tree.json"/></View>'
    polls = read("task,annotator,label\n1,a,A / B; C\n", config=config)
    assert votes_in(polls) == {("kind", "1", "a", (("A", "B"), ("C",)))}


def test_a_wide_table_may_have_other_columns(read):
    table = ",review,a,b,c,gold\n1,So soft,cat,cat,,cat\n2,Strong,café,cat,café,café\n"
    polls = read(table)
    assert votes_in(polls) == VOTES
    assert "left out: 'review', 'gold'" in warnings_of(polls)
    assert ("label", "2", "review", "Strong") in votes_in(read(table, layout="wide"))


@pytest.mark.parametrize("heading", ["label", "true_label", "Correct answer", "prediction"])
def test_a_reference_label_in_a_wide_table_does_not_vote(read, heading, caplog):
    table = f"task,a,b,c,{heading}\n1,cat,cat,,cat\n2,café,cat,café,café\n"
    with caplog.at_level(logging.INFO, "ls_misc"):
        polls = read(table, layout="wide")
    assert votes_in(polls) == VOTES
    assert f"left out: {heading!r}" in warnings_of(polls)
    assert "the annotators are a, b, c" in caplog.text


def test_an_annotator_who_agrees_with_nobody_still_votes(read):
    polls = read("task,u1,u2,u3\n1,cat,cat,bird\n2,dog,dog,fish\n")
    assert (polls.ledger.votes, polls.ledger.warnings) == (6, [])


def test_na_in_a_wide_table_is_a_label_with_a_warning(read):
    polls = read(WIDE.replace("cat,\n", "cat,NA\n"))
    assert votes_in(polls) == VOTES | {("label", "1", "c", "NA")}
    assert "NA counts as a label" in warnings_of(polls)


def test_workbook_cells_are_read_as_they_are_shown(read):
    cells = [1, 2.0, -0.5, True, "007", datetime(2026, 3, 1), "cat_x000D_"]
    rows = [["task", "annotator", "label"], *([1, n, cell] for n, cell in enumerate(cells))]
    labels = {vote[3] for vote in votes_in(read(samples.workbook(Votes=rows)))}
    assert labels == {"1", "2", "-0.5", "TRUE", "007", "2026-03-01", "cat"}


def test_an_empty_sheet_is_passed_over_though_the_layout_is_stated(read):
    assert votes_in(read(samples.workbook(Empty="", Votes=WIDE), layout="wide")) == VOTES


def test_several_sheets_of_votes_need_a_choice(read):
    book = samples.workbook(First="task,a,b\n1,x,x\n", Second=LONG)
    with pytest.raises(InputError, match=r"First, Second\. Choose one with --sheet"):
        read(book)
    with pytest.raises(InputError, match="no sheet 'Third', only First, Second"):
        read(book, sheet="Third")
    assert votes_in(read(book, sheet="second")) == VOTES


def test_far_empty_cells_of_a_sheet_are_passed_over(read):
    book, stream = openpyxl.load_workbook(BytesIO(samples.workbook(Votes=LONG))), BytesIO()
    for far in ("XFD1", "XFD100000"):
        book["Votes"][far].number_format = "0.00"
    book.save(stream)
    read(samples.workbook(Votes=LONG))  # So that imports are not counted.
    tracemalloc.start()
    try:
        assert votes_in(read(stream.getvalue())) == VOTES
        assert tracemalloc.get_traced_memory()[1] < 2 * MB
    finally:
        tracemalloc.stop()


def test_a_sheets_rows_keep_their_numbers_across_a_gap(read):
    with pytest.raises(InputError, match="row 10 has a label but no task"):
        read(samples.workbook(Votes=LONG + "\n\n\n,b,cat\n"))


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    with (tmp_path / "sparse").open("wb") as stream:
        stream.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(TooLargeError, match="larger than the limit"):
        read_votes([tmp_path / "sparse"], Rules(), FileOptions())
    (tmp_path / "sparse").unlink()


def test_a_workbook_that_unpacks_past_the_limit_is_refused(read):
    stream = BytesIO(samples.workbook(Votes=LONG))
    with zipfile.ZipFile(stream, "a") as archive:
        archive.writestr("xl/media/padding", b"")
        archive.getinfo("xl/media/padding").file_size = MAX_UNPACKED_WORKBOOK_BYTES
    with pytest.raises(TooLargeError, match="unpacks to more than"):
        read(stream.getvalue())


@pytest.mark.parametrize(("row", "what"), [("{0},q,a,{0}", "labels"), ("{0},{0},a,x", "values")])
def test_too_many_classes_or_questions_are_refused(read, row, what):
    table = "\n".join(["task,question,annotator,label", *map(row.format, range(1001))])
    with pytest.raises(TooLargeError, match=f"1,001 different {what}"):
        read(table)


CELLS = st.text('ab0 é猫;,"\r\n', max_size=8).map("<{}>".format)


def are_different_labels(cells):
    return len(set(map(plain, cells.values()))) == len(set(cells.values()))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None)
@given(
    st.dictionaries(CELLS, CELLS, min_size=1).filter(are_different_labels),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["", "  \n"]),
)
def test_every_cell_is_read_as_it_was_written(read, labels, quoting, ragged_end):
    text = StringIO()
    rows = [(task, "a", label) for task, label in labels.items()]
    csv.writer(text, quoting=quoting).writerows([("task", "annotator", "label"), *rows])
    assert {vote[1:] for vote in votes_in(read(text.getvalue() + ragged_end))} == set(rows)


def test_a_large_table_may_have_line_breaks_in_its_cells(read):
    note = "a line, and\n" * 1000
    rows = "".join(f'{task},"{note}",a,"{task % 7}"\n' for task in range(800))
    expected = {("label", str(task), "a", str(task % 7)) for task in range(800)}
    assert votes_in(read("task,note,annotator,label\n" + rows)) == expected


def test_arrow_is_imported_only_for_a_table_and_pandas_never(tmp_path):
    (tmp_path / "votes.csv").write_text(LONG, encoding="utf-8")
    script = """if True:
        import sys
        from ls_misc.files import read_votes
        from ls_misc.settings import FileOptions, Rules
        print("pyarrow" in sys.modules)
        read_votes(sys.argv[1:], Rules(), FileOptions())
        print("pyarrow" in sys.modules, "pandas" in sys.modules)"""
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "votes.csv"])
    assert printed.split() == [b"False", b"True", b"False"]
