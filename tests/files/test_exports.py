import json
import tracemalloc

import pytest

from ls_misc.errors import InputError, TooLargeError
from ls_misc.files import VoteFiles
from ls_misc.files.exports import json_stream
from ls_misc.files.limits import MAX_RECORD_CHARACTERS, MB
from ls_misc.files.source import Source
from ls_misc.settings import FileOptions, Rules
from tests.files.samples import (
    PET_VOTES,
    ROWS,
    TASKS,
    as_csv,
    flat_row,
    votes_in,
    warnings_of,
    workbook,
)
from tests.live import PETS
from tests.questions.helpers import choices, view

EXPORT = json.dumps(TASKS)
TAGS = PETS.replace('toName="text"', 'toName="text" choice="multiple"').replace("bird", "café, x")
FLOAT_ROWS = [{**row, "annotator": float(row["annotator"])} for row in ROWS]
FORMS = {
    "JSON": EXPORT,
    "indented, with a BOM": json.dumps(TASKS, indent=2).encode("utf-8-sig"),
    "UTF-16": EXPORT.encode("utf-16"),
    "JSON Lines": "\n".join(map(json.dumps, TASKS)),
    "a page of the API": json.dumps({"total": 2, "tasks": TASKS}),
    "two lists in a row": json.dumps(TASKS[:1]) + json.dumps(TASKS[1:]),
    "JSON-MIN": json.dumps(ROWS),
    "CSV": as_csv(ROWS),
    "TSV": as_csv(ROWS).replace(",", "\t"),
    "CSV sorted by annotator": as_csv(sorted(ROWS, key=lambda row: row["annotator"])),
    "CSV saved by pandas": as_csv(FLOAT_ROWS),
    "JSON-MIN saved by pandas": json.dumps(FLOAT_ROWS),
    "CSV with retyped headings": as_csv(ROWS).replace("annotation_id", "Annotation ID"),
    "CSV saved as xlsx": workbook(Export=as_csv(ROWS)),
}


@pytest.mark.parametrize("config", [None, PETS], ids=["inferred", "configured"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_an_export_gives_the_same_votes(read, form, config):
    polls = read(FORMS[form], config=config)
    assert votes_in(polls) == PET_VOTES
    is_flat = any(word in form for word in ("SV", "MIN"))
    assert ("loses ground-truth flags" in warnings_of(polls)) == is_flat
    assert "more than once" not in warnings_of(polls)


def test_overlapping_exports_count_each_annotation_once(read):
    polls = read(EXPORT, as_csv(ROWS))
    assert votes_in(polls) == PET_VOTES
    assert polls.ledger.left_out == {"repeated annotation": 4}


@pytest.mark.parametrize("step", [1, -1])
def test_a_csv_copy_of_an_annotation_does_not_undo_its_ground_truth(read, step):
    export = EXPORT.replace('"id": 11,', '"id": 11, "ground_truth": true,')
    assert read(*[export, as_csv(ROWS)][::step]).by_question["pet"].is_ground_truth.sum() == 1


@pytest.mark.parametrize("form", ["JSON-MIN", "CSV"])
@pytest.mark.parametrize("name", ["agreement", "history"])
def test_a_question_may_be_named_like_a_column_that_enterprise_adds(read, form, name):
    polls = read(FORMS[form].replace('"pet"', f'"{name}"'))
    assert votes_in(polls) == {(name, *vote[1:]) for vote in PET_VOTES}


def test_the_columns_that_enterprise_adds_are_no_questions(read):
    rows = [{**row, "agreement": 50.0, "history": [{"id": n}]} for n, row in enumerate(ROWS)]
    assert votes_in(read(json.dumps(rows))) == votes_in(read(as_csv(rows))) == PET_VOTES


def test_a_column_may_mix_bare_labels_and_json(read):
    cells = ["café, x", {"choices": ["cat", "café, x"]}, ["dog", "cat"], ""]
    export = as_csv([flat_row(1, n, pet=cell) for n, cell in enumerate(cells, 1)])
    assert r"caf\u00e9" in export
    answers = {vote[2]: vote[3] for vote in votes_in(read(export, config=TAGS))}
    assert answers == {1: ("café, x",), 2: ("café, x", "cat"), 3: ("cat", "dog"), 4: ()}

    with pytest.raises(InputError, match=r"row 4: the list in column 'pet'.*--label-config"):
        read(export)
    assert votes_in(read(export, rules=Rules(questions=["pet"]))) == votes_in(
        read(export, config=TAGS)
    )


def test_an_option_with_a_stray_space_is_still_found(read):
    polls = read(as_csv(ROWS), config=PETS.replace('"cat"', '"cat "'))
    assert ("pet", 1, 1, "cat ") in votes_in(polls)


def test_an_option_of_the_task_with_a_stray_space_is_still_found(read):
    rows = [{**row, "options": [{"value": "cat\n"}, {"value": "dog"}]} for row in ROWS]
    polls = read(as_csv(rows), config=view(choices("pet", value="$options")))
    assert ("pet", 1, 1, "cat\n") in votes_in(polls)


def test_json_min_loses_options_that_are_named_like_their_question(read):
    config = view(choices("pet", "cat", "dog"), choices("ads", value="$ads", choice="multiple"))
    polls = read(json.dumps([{**row, "ads": "first"} for row in ROWS]), config=config)
    assert votes_in(polls) == PET_VOTES
    assert polls.ledger.not_aggregated == {"ads": "options overwritten: needs a JSON export"}
    assert not polls.ledger.left_out


def test_a_choice_taken_for_free_text_asks_for_the_config(read):
    rows = [flat_row(task, n, reply=f"Reply {task} {n}") for task in range(1, 7) for n in (1, 2)]
    with pytest.raises(InputError, match=r"only reply \(free text\).*--label-config"):
        read(as_csv(rows))


def test_a_data_field_named_id_stands_in_for_the_task_id(read):
    polls = read(as_csv([{**row, "id": f"00{row['id']}"} for row in ROWS]))
    assert {vote[1] for vote in votes_in(polls)} == {"001", "002"}
    assert "data field named id" in warnings_of(polls)


@pytest.mark.parametrize(("shared", "config", "row"), [(7, PETS, 4), ("x", None, 5)])
def test_tasks_that_share_a_data_id_are_refused(read, shared, config, row):
    with pytest.raises(InputError, match=f"row {row}.*field named id.*as JSON"):
        read(as_csv([{**record, "id": shared} for record in ROWS]), config=config)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (as_csv(ROWS) + '31,1,3,1.5,"cat",Pet,three\n', "row 6: the header has 6 cells"),
        (as_csv([*ROWS, flat_row(3, 1, pet='{"choices": ["cat')]), "row 6 .* cut short"),
        (as_csv(ROWS) + "Total,,,6.0,,\n", "row 6 has no task id"),
        (as_csv(ROWS[2:]), "no column differs.*--label-config"),
        (EXPORT[:-30], r"\(record 2\).*ends too soon"),
        (json.dumps(TASKS, indent=1).replace('"id": 2,', '"id" 2,'), r"line \d\d \(record 2\)"),
        ("[]", "no votes"),
        ('[{"task": 1, "label": "cat"}]', "no annotator column among 'task', 'label'"),
        ("[[1]]", "expecting an object"),
        ('[{"id": 1, "data": {}}]', "record 1: Task 1 came without its list of annotations"),
        pytest.param('[{"id":' + "[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_damaged_export_is_refused_with_the_place(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_unanimous_question_is_found_by_its_place_or_its_name(read):
    unanimous = {vote for vote in PET_VOTES if vote[1] == 2}
    assert votes_in(read(json.dumps(ROWS[2:]))) == unanimous
    assert votes_in(read(as_csv(ROWS[2:]), rules=Rules(questions=["pet"]))) == unanimous


def test_free_text_and_vectors_do_not_stop_the_rest(read):
    rows = [
        flat_row(task, n, pet=pet, why=f"Reason {task} {n}", box=[{"vertices": [n]}])
        for task in range(1, 7)
        for n, pet in enumerate(["cat", "dog"], 1)
    ]
    polls = read(as_csv(rows))
    assert list(polls.by_question) == ["pet"]
    assert polls.ledger.not_aggregated == {"box": "not a choice", "why": "free text"}


def test_a_deleted_user_is_not_an_annotator_named_none(read):
    polls = read(as_csv([*ROWS, {**flat_row(1, 3, pet="cat"), "annotator": "None"}]))
    assert votes_in(polls) == PET_VOTES
    assert polls.ledger.left_out == {"no annotator": 1}


def test_the_config_of_another_project_is_refused(read):
    with pytest.raises(InputError, match="no column for any control"):
        read(as_csv(ROWS), config=PETS.replace('"pet"', '"animal"'))


def test_a_config_expands_no_entities(read):
    with pytest.raises(InputError, match="entities"):
        read(EXPORT, config='<!DOCTYPE View [<!ENTITY a "cat">]>' + PETS.replace("cat", "&a;"))


def test_emails_name_and_exclude_annotators(tmp_path):
    path, user = tmp_path / "snapshot.json", {"id": 2, "email": "annotator-2@example.com"}
    path.write_text(EXPORT.replace('"completed_by": 2', f'"completed_by": {json.dumps(user)}'))
    with VoteFiles([path], FileOptions()) as files:
        polls = files.votes(Rules(exclude_annotators=["Annotator-2@example.com"]))
        assert files.emails == {2: "annotator-2@example.com"}
    assert votes_in(polls) == {vote for vote in PET_VOTES if vote[2] == 1}


@pytest.mark.parametrize("form", ["JSON", "JSON-MIN", "CSV"])
def test_task_data_is_fetched_by_id(tmp_path, form):
    (tmp_path / "export").write_text(FORMS[form])
    with VoteFiles([tmp_path / "export"], FileOptions()) as files:
        files.votes(Rules())
        assert files.task_data([2, 99]) == {2: {"text": "Pet 2"}}


def test_json_is_read_alike_wherever_a_block_ends(tmp_path):
    values = [10**30, -1.5e-7, True, False, None, float("-inf"), "😀 \ud83d", 'a"]}', {"b": [[]]}]
    text = json.dumps([{"v": values}, {}])
    source = Source("", tmp_path / "in", "json", "utf-8")
    for cut in range(len(text)):
        source.path.write_text(" " * (MB - cut) + text)
        assert list(json_stream.json_objects(source)) == [{"v": values}, {}]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "odd",
    [10**30, float("inf"), "\ud83d", "😀", "{{{", "}}}", '"},{"', "x" * 100_000],
    ids=range(8),
)
def test_a_long_list_is_read_as_the_standard_decoder_reads_it(tmp_path, odd, indent):
    objects = [{"id": n, "in": [{"v": odd if n % 900 == 1 else n / 7}]} for n in range(4000)]
    source = Source("", tmp_path / "in", "json", "utf-8")
    source.path.write_text(json.dumps(objects, indent=indent) * 2)
    assert list(json_stream.json_objects(source)) == objects * 2


@pytest.mark.parametrize("broken", ['{"id": 1,}', "7", '{"id": 1} {"id": 2}'])
def test_a_fault_far_into_a_list_is_given_its_line(tmp_path, broken):
    lines = ['{"id": 0, "data": {}}'] * 9000
    lines[6999] = broken
    source = Source("in", tmp_path / "in", "json", "utf-8")
    source.path.write_text("[" + ",\n".join(lines) + "]")
    with pytest.raises(InputError, match=r"line 7,000 \(record 7,00[01]\)"):
        list(json_stream.json_objects(source))


def export_with_a_last_task(result):
    tasks = [{**TASKS[0], "id": n, "annotations": []} for n in range(1, 502)]
    for task in tasks:
        for user in (1, 2):
            items = result if task is tasks[-1] else [ticked("pet", "cat")]
            task["annotations"].append({"completed_by": user, "result": items})
    return json.dumps(tasks)


def ticked(control, *labels):
    return {"from_name": control, "to_name": "t", "type": "choices", "value": {"choices": labels}}


def test_what_only_the_last_task_has_is_inferred(read):
    late = [ticked("pet", "cat", "emu"), ticked("size", "big")]
    polls = read(export_with_a_last_task(late))
    assert polls.by_question["pet"].votes()[-1] == ("cat", "emu")
    assert polls.by_question["size"].votes() == ["big", "big"]
    assert not polls.ledger.left_out
    named = read(export_with_a_last_task(late), rules=Rules(questions=["size"]))
    assert list(named.by_question) == ["size"]


@pytest.mark.parametrize(("limit", "n_passes"), [(MB, 1), (100, 2)])
def test_an_export_gives_its_config_votes_and_data_in_one_pass(
    tmp_path, monkeypatch, limit, n_passes
):
    whole_passes = []

    def counted(source):
        yield from json_stream.json_objects(source)
        whole_passes.append(source)

    monkeypatch.setattr("ls_misc.files.exports.json_export.json_objects", counted)
    monkeypatch.setattr("ls_misc.files.exports.json_export.MAX_KEPT_DATA_BYTES", limit)
    monkeypatch.setattr("ls_misc.files.pooling.exports._SAMPLE_TASKS", 10)
    (tmp_path / "export").write_text(export_with_a_last_task([ticked("pet", "cat")]))
    with VoteFiles([tmp_path / "export"], FileOptions(), needs_data=True) as files:
        assert files.votes(Rules()).ledger.votes == 1002
        assert dict(files.all_task_data()) == dict.fromkeys(range(1, 502), TASKS[0]["data"])
    assert len(whole_passes) == n_passes


def test_a_task_past_the_size_limit_is_refused(read):
    with pytest.raises(TooLargeError, match="record 1 is larger than the limit"):
        read(b'[{"data": "' + b"x" * (MAX_RECORD_CHARACTERS + MB) + b'"}]')


def test_task_data_is_not_held_while_an_export_is_read(read):
    tasks = [{**TASKS[0], "id": task, "data": {"text": "x" * 100_000}} for task in range(400)]
    export = json.dumps(tasks).encode()
    read(EXPORT)  # What is loaded on first use does not count.
    tracemalloc.start()
    try:
        assert read(export).ledger.votes == 800
        assert tracemalloc.get_traced_memory()[1] < len(export) / 3
    finally:
        tracemalloc.stop()
