"""Tables in the shapes that people publish. Each is read rightly, or refused with good advice."""

import json
import random
import re
import shlex
from io import BytesIO
from statistics import mean, mode

import click
import pyarrow as pa
import pytest
from pyarrow import parquet

from ls_misc.cli.file_options import file_options
from ls_misc.errors import InputError
from ls_misc.settings import Rules
from tests.files import samples
from tests.files.samples import LONG, VOTES, WIDE, votes_in, warnings_of
from tests.live import PETS

PETS_ANY = PETS.replace('toName="text"', 'toName="text" choice="multiple"')


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows), ""])


def simulated(classes, n_annotators=3, n_tasks=40, accuracy=0.7, seed=0):
    """A row of votes for each task."""
    rng = random.Random(seed)
    truths = [rng.choice(classes) for _ in range(n_tasks)]
    return [
        [truth if rng.random() < accuracy else rng.choice(classes) for _ in range(n_annotators)]
        for truth in truths
    ]


def side_by_side(header, *blocks):
    rows = enumerate(zip(*blocks, strict=True), 1)
    return table(header, ([task, *(cell for part in row for cell in part)] for task, row in rows))


def annotators(polls):
    return {vote[2] for vote in votes_in(polls)}


def refusal(read, content, **options):
    with pytest.raises(InputError) as error:
        read(content, **options)
    return str(error.value)


def advice(message):
    """The options of each piece of advice, as a shell and the command line would take them."""
    command = click.command()(file_options(lambda file_options: file_options))
    pieces = re.findall(
        r"(?:pass|with| or) (--[a-z-]+ (?!and |or |if ).+?)(?= or --|$)", message, re.M
    )
    parsed = (command.main(shlex.split(piece), standalone_mode=False) for piece in pieces)
    return [{key: value for key, value in vars(options).items() if value} for options in parsed]


def as_parquet(**columns):
    stream = BytesIO()
    parquet.write_table(pa.table(columns), stream, row_group_size=2)
    return stream.getvalue()


STARS, YES_NO = simulated([1, 2, 3, 4, 5]), simulated([0, 1], accuracy=0.5)
ANIMALS = simulated(["cat", "dog"], accuracy=0.4)


@pytest.mark.parametrize("people", ["r1,r2,r3", "ana,ben,chen", "coder A,coder B,coder C"])
@pytest.mark.parametrize(
    ("votes", "summary"), [(ANIMALS, mode), (YES_NO, sum), (STARS, max), (STARS, mean)]
)
def test_a_column_that_may_be_computed_is_refused_with_both_options(read, people, votes, summary):
    content = side_by_side(f"id,{people},fazit", votes, [[summary(row)] for row in votes])
    found = [annotators(read(content, **options)) for options in advice(refusal(read, content))]
    assert found == [{*people.split(",")}, {*people.split(","), "fazit"}]


def test_a_flawless_annotator_is_never_left_out(read):
    rows = [["abc"[task % 3]] * 4 for task in range(40)]
    for task, row in enumerate(rows):
        row[1 + task % 3] = "bca"[task % 3] if task % 2 else row[0]
    content = side_by_side("id,pia,quin,rob,sol", rows)
    _, everyone = advice(refusal(read, content))
    assert read(content, **everyone).ledger.votes == 160
    assert read(side_by_side("id,r1,r2,r3,r4", rows)).ledger.votes == 160


def test_an_annotator_who_types_capitals_is_not_left_out(read):
    content = side_by_side("id,ana,ben,chen", [[a, b, c.upper()] for a, b, c in simulated("abcde")])
    assert annotators(read(content)) == {"ana", "ben", "chen"}


def test_only_its_heading_leaves_out_a_computed_column(read):
    content = "id,r1,r2,r3,{}\n1,a,a,b,a\n2,b,b,b,b\n"
    assert annotators(read(content.format("verdict"))) == {"r1", "r2", "r3"}
    assert annotators(read(content.format("dee"))) == {"r1", "r2", "r3", "dee"}
    assert "could be computed" in refusal(read, content.format("team vote"))


@pytest.mark.parametrize("header", ["id,r1,r2,r3,r4", "id,ana,ben,chen,dee", "id,r1,r2,r3,dee"])
@pytest.mark.parametrize("seed", range(3))
def test_fellow_annotators_all_vote(read, header, seed):
    polls = read(side_by_side(header, simulated([1, 2, 3], 4, 60, 0.6, seed)))
    assert (polls.ledger.votes, polls.ledger.warnings) == (240, [])


def test_the_columns_that_vote_can_be_named(read):
    content = side_by_side("id,r1,r2,r3,result", ANIMALS, [[mode(row)] for row in ANIMALS])
    assert annotators(read(content, annotator_columns=["R*"])) == {"r1", "r2", "r3", "result"}
    assert annotators(read(content, annotator_columns=["r1", "R 3"])) == {"r1", "r3"}
    assert "names 'r4'" in refusal(read, content, annotator_columns=["r1", "r4"])
    assert "no column 'aspect'" in refusal(read, content, question_column="aspect")


@pytest.mark.parametrize(
    ("header", "extra"),
    [
        ("id,r1,r2,r3,batch", [[1 + task // 14] for task in range(40)]),
        ("id,r1,r2,r3,model_a,model_b", [["big", "small"], ["small", "big"]] * 20),
        ("id,r1,r2,r3,remark", [["ask the lead"]] + [[""]] * 39),
        ("id,rater1,rater2,rater3,label", [[row[0]] for row in STARS]),
        ("id,r1,r2,r3,Adjudicated label", [[row[0]] for row in STARS]),
        ("id,r1,r2,r3,sentence1,sentence2", [[f"A {n}", f"B {n}"] for n in range(40)]),
    ],
)
def test_other_columns_beside_the_annotators_do_not_vote(read, header, extra):
    content, people = side_by_side(header, STARS, extra), set(header.split(",")[1:4])
    try:
        polls = read(content)
    except InputError as error:
        options, *_ = advice(str(error))
        polls = read(content, **options)
    assert annotators(polls) == people


@pytest.mark.parametrize("layout", [None, "wide"])
@pytest.mark.parametrize(
    ("first", "second", "votes"),
    [
        ("kind_1,kind_2,kind_3", "old_1,old_2,old_3", simulated([0, 1], seed=5)),
        ("ana.kind,ben.kind,chen.kind", "ana.old,ben.old,chen.old", simulated([0, 1], seed=5)),
        ("Ann 1's kind,Ann 2's kind,Ann 3's kind", "Ann 1's pet,Ann 2's pet,Ann 3's pet", ANIMALS),
        ("kindA,kindB,kindC", "oldA,oldB,oldC", simulated([0, 1], seed=5)),
        ("r1,r2,r3", "r1_sure,r2_sure,r3_sure", simulated([0, 1], seed=5)),
        ("r1_q1,r2_q1,r3_q1", "r1_q2,r2_q2,r3_q2", simulated([0, 1], seed=5)),
        ("ana,ben,chen", "dee,eli,fay", ANIMALS),
    ],
)
def test_several_questions_side_by_side_are_read_one_at_a_time(read, first, second, votes, layout):
    content = side_by_side(f"id,{first},{second}", simulated([0, 1]), votes)
    options = advice(refusal(read, content, layout=layout))
    found = sorted(sorted(annotators(read(content, **one))) for one in options)
    assert found == sorted([first.split(","), second.split(",")])


def test_annotators_who_nearly_always_give_one_label_all_vote(read):
    rows = [["ok", "ok"]] * 99 + [["ok", "bad"]]
    assert read(side_by_side("id,ana,ben", rows)).ledger.votes == 200


def test_a_majority_among_the_annotators_is_pointed_out(read):
    content = LONG + "1,Majority vote,cat\n"
    assert "--exclude-annotator 'Majority vote'" in warnings_of(read(content))
    assert not warnings_of(read(content, rules=Rules(exclude_annotators=["Majority vote"])))


def test_two_teams_on_one_question_all_vote(read):
    header = "id,expert_1,expert_2,crowd_1,crowd_2"
    assert read(side_by_side(header, simulated("abc", 4, 300))).ledger.votes == 1200


NO_ONES_VOTES = {
    "counts": side_by_side("id,no,yes", [[r.count(0), r.count(1)] for r in YES_NO]),
    "counts with gaps": side_by_side(
        "id,no,yes", [[r.count(0) or "", r.count(1) or ""] for r in YES_NO]
    ),
    "counts of unequal totals": side_by_side(
        "id,n1,n2,n3",
        [[row[: 5 + n % 3].count(c) for c in "abc"] for n, row in enumerate(simulated("abc", 7))],
    ),
    "counts with their total": side_by_side(
        "id,n,no,yes", [[3, r.count(0), r.count(1)] for r in YES_NO]
    ),
    "shares": side_by_side("id,no,yes", [[f"{1 - mean(r):.2f}", f"{mean(r):.2f}"] for r in YES_NO]),
    "one class for each row": side_by_side("id,a,b,c", [[1, 0, 0], [0, 1, 0], [0, 0, 1]] * 3),
    "votes in one cell": side_by_side(
        "id,media,antes,notas",
        [[f"{mean(r):.2f}", f"{mean(r) - 1:.2f}", ";".join(map(str, r))] for r in STARS],
    ),
    "votes in a list": json.dumps([{"id": n, "labels": row} for n, row in enumerate(ANIMALS)]),
    "votes by name": json.dumps(
        [{"id": n, "labels": dict(zip("abc", row, strict=True))} for n, row in enumerate(ANIMALS)]
    ),
    "a label for each question": side_by_side(
        "id,pet,stars", [row[:1] for row in ANIMALS], [row[:1] for row in STARS]
    ),
    "votes apart by spaces": side_by_side("id,text,votes", [["Hi", "1 0 1"], ["Bye", "0 0 1"]]),
    "annotators in one cell": 'id,annotator,label\n1,"a,b","0,1"\n2,"a,c","1,1"\n',
    "one person's criteria": side_by_side("id,style,truth,tone", simulated("12345", 3, 90, 0)),
    "ticked classes": side_by_side("id,red,blue", [["x", ""], ["x", "x"], ["", "x"]] * 2),
    "a last row of means": side_by_side("id,r1,r2,r3", STARS) + "Mean,3.1,2.9,3\n",
    "a survey": side_by_side("id,Q1,Q2,Q3", STARS),
    "a row for each person": side_by_side("participant_id,red,green,blue", STARS),
    "no ids": table("rater1,rater2,rater3", STARS),
    "tags of words": "task,annotator,label\n1,a,\"['O', 'O', 'PER']\"\n",
    "rankings": json.dumps([{"task": 1, "user": o, "label": list(o)} for o in ("xyz", "zxy")]),
}


@pytest.mark.parametrize("shape", NO_ONES_VOTES)
def test_a_table_that_no_option_reads_is_refused_and_none_is_offered(read, shape):
    assert advice(refusal(read, NO_ONES_VOTES[shape])) == []


@pytest.mark.parametrize("shape", ["counts", "no ids", "a survey"])
def test_a_stated_layout_does_not_make_annotators_of_other_columns(read, shape):
    assert refusal(read, NO_ONES_VOTES[shape], layout="wide")


@pytest.mark.parametrize("header", ["tweet,a,b,c", "id_frase,a,b,c", "frase,coder1,coder2,coder3"])
def test_the_first_column_of_a_plainly_wide_table_holds_the_tasks(read, header):
    names = dict(zip("abc", header.split(",")[1:], strict=True))
    expected = {(question, task, names[who], label) for question, task, who, label in VOTES}
    assert votes_in(read(WIDE.replace("task,a,b,c", header))) == expected


def test_a_sheet_of_notes_is_not_taken_for_a_second_table(read):
    assert votes_in(read(samples.workbook(Notes="text,by,on\nHi,x,y\n", Votes=WIDE))) == VOTES


def marks(aspects):
    return [
        (task, who, aspect, score)
        for task in (1, 2)
        for who in "ab"
        for aspect, score in zip(aspects, (4, 2), strict=True)
    ]


def as_votes(rows):
    return {(str(aspect), str(task), who, str(score)) for task, who, aspect, score in rows}


def test_a_column_that_explains_the_repeats_holds_the_questions(read):
    rows = marks(["style", "truth"])
    wide = "id,aspect,a,b\n1,style,4,4\n1,truth,2,2\n2,style,4,4\n2,truth,2,2\n"
    for content in (*(table(f"item,rater,aspect,{x}", rows) for x in ("label", "score")), wide):
        polls = read(content + ",,,\n\n")
        assert votes_in(polls) == as_votes(rows)
        (options,) = advice(warnings_of(polls))
        stated = read(content, **options)
        assert (votes_in(stated), stated.ledger.warnings) == (as_votes(rows), [])


def test_numbered_repeats_may_be_questions_or_corrections(read):
    content = table("task,annotator,the turn,label", marks([1, 2]))
    questions, corrections = advice(refusal(read, content))
    assert votes_in(read(content, **questions)) == as_votes(marks([1, 2]))
    assert {vote[3] for vote in votes_in(read(content, **corrections))} == {"2"}


def test_repeats_show_that_the_task_is_in_another_column(read):
    rows = [(n // 4, f"s{n}", who, row[0]) for n, row in enumerate(ANIMALS) for who in "ab"]
    content = table("doc_id,segment,annotator,label", rows)
    options = advice(refusal(read, content))[0]
    assert votes_in(read(content, **options)) == {("label", *row[1:]) for row in rows}


def test_a_row_for_each_tick_is_not_a_correction(read):
    rows = [(n, "a", label) for n in range(30) for label in ["red", "blue"][: 1 + (n % 4 == 0)]]
    assert "put them in one cell" in refusal(read, table("task,annotator,label", rows))


def test_a_table_given_twice_has_no_corrections_to_doubt(read):
    assert votes_in(read(LONG + LONG.partition("\n")[2])) == VOTES


def test_a_file_for_each_question_is_not_a_file_of_corrections(read):
    pets, stars = (side_by_side("id,ann1,ann2,ann3", votes) for votes in (ANIMALS, STARS))
    with pytest.raises(InputError, match="120 of 120 votes again"):
        read(pets, stars)
    assert read(pets, pets.replace("cat", "dog", 9)).ledger.votes == 120


def test_unusual_headings_of_a_long_table_get_their_options(read):
    content = LONG.replace("annotator,label", "who's it,verdict")
    (options,) = advice(refusal(read, content))
    assert votes_in(read(content, **options)) == VOTES


def test_the_right_answer_is_not_taken_for_the_votes(read):
    rows = [(n, *vote, mode(row)) for n, row in enumerate(ANIMALS) for vote in enumerate(row)]
    content = table("task,worker,response,label", rows)
    (options,) = advice(refusal(read, content))
    assert votes_in(read(content, **options)) == {("label", *map(str, row[:3])) for row in rows}


def test_a_column_for_each_class_is_a_multiple_choice(read):
    header = "id,text,rater_id,red,blue"
    content = f"{header}\n1,Hi,a,1,1\n1,Hi,b,0,0\n1,Hi,c,,\n2,Bye,a,0,1\n"
    expected = {("1", "a", ("blue", "red")), ("1", "b", ()), ("2", "a", ("blue",))}
    assert {vote[1:] for vote in votes_in(read(content))} == expected


def test_a_score_beside_an_unknown_label_column_is_not_taken_for_the_label(read):
    assert "no label column" in refusal(read, "id,rater,pet,score\n1,a,cat,9\n1,b,dog,7\n")


def test_flags_beside_an_unknown_label_column_are_no_multiple_choice(read):
    content = "id,rater,pet,hard,late\n1,a,cat,1,0\n1,b,dog,0,1\n"
    options = advice(refusal(read, content))[0]
    assert {vote[3] for vote in votes_in(read(content, **options))} == {"cat", "dog"}


@pytest.mark.parametrize(
    "header",
    [
        "HITId,WorkerId,Answer.pet.label,AssignmentStatus,Reject",
        "INPUT:image,ASSIGNMENT:worker_id,OUTPUT:pet,ASSIGNMENT:status,Reject",
    ],
)
def test_rejected_work_in_a_crowd_platforms_batch_does_not_vote(read, header):
    rows = [[*line.split(","), "Approved", ""] for line in LONG.splitlines()[1:]]
    rows += [[1, "x", "dog", "REJECTED", ""], [2, "x", "dog", "Submitted", "Careless"]]
    polls = read(table(header, rows))
    assert (votes_in(polls), polls.ledger.left_out) == (VOTES, {"rejected work": 2})


def test_a_batch_with_several_answers_offers_each(read):
    content = "HITId,WorkerId,Answer.pet,Answer.its age\nH,W,cat,3\n"
    found = [votes_in(read(content, **one)) for one in advice(refusal(read, content))]
    assert found == [{("label", "H", "W", "cat")}, {("label", "H", "W", "3")}]


@pytest.mark.parametrize("mark", ["NA", "-", "?", "#N/A", "--"])
def test_a_mark_for_no_vote_is_a_label_until_it_is_named(read, mark):
    for content in (WIDE.replace("cat,\n", f"cat,{mark}\n"), f"{LONG}1,c,{mark}\n"):
        polls = read(content)
        assert votes_in(polls) == VOTES | {("label", "1", "c", mark)}
        (options,) = advice(warnings_of(polls))
        polls = read(content, **options)
        assert (votes_in(polls), polls.ledger.warnings) == (VOTES, [])


@pytest.mark.parametrize("options", [{"config": PETS_ANY}, {"label_separator": ";"}])
def test_a_mark_for_no_vote_is_not_a_vote_for_none(read, options):
    polls = read("task,annotator,label\n1,a,cat\n1,b,\n1,c,NA\n", no_votes=["NA"], **options)
    assert {vote[2:] for vote in votes_in(polls)} == {("a", ("cat",)), ("b", ())}


@pytest.mark.parametrize("separator", [";", "|", ", "])
def test_several_labels_in_a_cell_are_pointed_out(read, separator):
    content = 'task,annotator,label\n1,a,"x/y"\n1,b,"y/x"\n1,c,z\n'.replace("/", separator)
    (options,) = advice(warnings_of(read(content)))
    polls = read(content, **options)
    assert sorted(vote[3] for vote in votes_in(polls)) == [("x", "y"), ("x", "y"), ("z",)]


def test_a_comma_in_a_label_is_no_list(read):
    assert not warnings_of(read('task,annotator,label\n1,a,"Yes, all"\n1,b,"Yes, some"\n'))


def records(text):
    header, *rows = (line.split(",") for line in text.splitlines())
    return [{key: cell for key, cell in zip(header, row, strict=True) if cell} for row in rows]


TYPED = {
    "JSON": json.dumps,
    "JSON Lines": lambda rows: "".join(json.dumps(row) + "\n" for row in rows),
    "Parquet": lambda rows: as_parquet(**{k: [row.get(k) for row in rows] for k in rows[-1]}),
}


@pytest.mark.parametrize("save", TYPED.values(), ids=TYPED)
class TestRecords:
    @pytest.mark.parametrize("text", [LONG, WIDE])
    def test_they_are_a_table(self, read, save, text):
        polls = read(save(records(text)))
        assert (votes_in(polls), polls.ledger.warnings) == (VOTES, [])

    @pytest.mark.parametrize(
        ("labels", "expected"),
        [
            ([4.0, 2.5, float("nan"), None], ["4", "2.5"]),
            ([True, False, None], ["true", "false"]),
            ([["b", "a; c"], [], None, ["b"]], [("a; c", "b"), (), None, ("b",)]),
            ([[3, 1], [1]], [("1", "3"), ("1",)]),
        ],
    )
    def test_their_values_have_types(self, read, save, labels, expected):
        rows = [{"task": 7, "worker": n, "label": label} for n, label in enumerate(labels)]
        votes = {("label", "7", str(n), x) for n, x in enumerate(expected) if x is not None}
        assert votes_in(read(save(rows))) == votes

    def test_their_lists_follow_a_labeling_config(self, read, save):
        labels = [["dog", "cat"], [], None, ["cat", "fox"]]
        rows = [{"task": 7, "worker": n, "label": label} for n, label in enumerate(labels)]
        polls = read(save(rows), config=PETS_ANY)
        assert {vote[2:] for vote in votes_in(polls)} == {
            ("0", ("cat", "dog")),
            ("1", ()),
            ("3", ("cat",)),
        }

    def test_the_choices_in_their_lists_are_tidied_like_cells(self, read, save):
        labels = [[" red", "cafe\u0301"], ["café", "Red"]]
        polls = read(save([{"task": 7, "user": n, "label": x} for n, x in enumerate(labels)]))
        assert polls.questions[0].options == ["Red", "café"]
        assert "'red' as 'Red'" in warnings_of(polls)

    def test_a_fault_names_its_record(self, read, save):
        rows = records(LONG.replace("1,b", ",b"))
        assert "record 2 has a label but no task" in refusal(read, save(rows))


def test_parquet_may_have_categories_and_other_columns(read):
    labels = pa.array(["cat", None, "dog"]).dictionary_encode()
    content = as_parquet(task=[1, 1, 1], photo=[b"\xff"] * 3, worker=list("abc"), label=labels)
    assert {vote[2:] for vote in votes_in(read(content))} == {("a", "cat"), ("c", "dog")}
    assert "not a Parquet file that can be read" in refusal(read, content[:-20])
    assert "no votes" in refusal(read, as_parquet(task=[], worker=[], label=[]))
