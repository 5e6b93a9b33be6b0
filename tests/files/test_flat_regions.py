"""Regions in JSON-MIN, CSV and TSV exports, and in plain tables."""

import csv
import io
import json

import pytest
from label_studio_sdk.converter import Converter

from ls_misc.decide.pipeline import decide
from ls_misc.engine.methods import build_method
from ls_misc.errors import InputError
from ls_misc.polls.fitter import Fitter
from ls_misc.settings import Rules
from tests.files.test_real_exports import download
from tests.live import run
from tests.questions.drawn import BOXES, TEXT, box, link, on_image, on_text, said_of, span
from tests.questions.helpers import annotation, choices, ticks
from tests.questions.shapes.samples import SAMPLES

FLAT = ("JSON_MIN", "CSV", "TSV")
ASKED = on_text(
    '<Rating name="stars" toName="text" perRegion="true"/>',
    '<Number name="age" toName="text" perRegion="true"/>',
    choices("kind", "real", "made up", tag="Taxonomy", perRegion="true"),
    choices("mood", "glad", "sad", perRegion="true"),
    '<TextArea name="note" toName="text" perRegion="true"/>',
    choices("pet", "cat", "dog"),
    '<Relations><Relation value="met"/></Relations>',
)


def rows_of(polls):
    return sorted(decide(polls, Fitter(build_method("mv"))).rows(), key=repr)


def project_with(live, config, data, *tasks):
    project = live.project(config)
    annotations = ([live.annotation(*vote) for vote in enumerate(votes, 1)] for votes in tasks)
    live.add_tasks(project, [{"data": data, "annotations": given} for given in annotations])
    return project


def as_csv(*rows):
    """An export with a row for each dictionary of cells, all on one task."""
    records = [
        {"id": 1, "annotator": n, "annotation_id": n}
        | {name: cell if isinstance(cell, str) else json.dumps(cell) for name, cell in row.items()}
        for n, row in enumerate(rows, 1)
    ]
    writer = csv.DictWriter(
        text := io.StringIO(), sorted(set().union(*records)), quoting=csv.QUOTE_ALL
    )
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def values(*items):
    return [item["value"] for item in items]


@pytest.mark.parametrize("name", SAMPLES)
def test_every_shape_is_read_as_from_a_json_export(read, tmp_path, name):
    """The server writes these exports with the same converter."""
    sample = SAMPLES[name]
    marked = [sample.result(0), sample.result(1, "Dog"), sample.result(0), []]
    tasks = [
        {"id": n, "data": sample.data, "annotations": [annotation(*v) for v in enumerate(votes, 1)]}
        for n, votes in enumerate([marked, [[], [], []], []], 1)
    ]
    (source := tmp_path / "tasks.json").write_text(json.dumps(tasks))
    exports = {}
    for form in FLAT:
        Converter(sample.config, tmp_path).convert(source, tmp_path / form, form, is_dir=False)
        exports[form] = next((tmp_path / form).iterdir()).read_bytes()
    for config in (sample.config, None):
        expected = rows_of(read(source.read_bytes(), config=config))
        assert {("Cat", 4, 3), ("", 3, None)} <= {(r.label, r.votes, r.marks) for r in expected}
        for form in FLAT:
            assert rows_of(read(exports[form], config=config)) == expected, (form, bool(config))


def test_answers_find_their_regions_and_what_is_lost_is_named(live, read, tmp_path):
    def vote(stars, pet):
        ada, paris = span("Ada", "Person"), span(" Paris", "Place")
        answers = [
            said_of(paris, "stars", "rating", stars),
            said_of(ada, "stars", "rating", 1),
            said_of(ada, "age", "number", 36),
            said_of(paris, "kind", "taxonomy", [["real"]]),
            *(
                said_of(region, "mood", "choices", ["sad" if stars < 5 else "glad"])
                for region in (ada, paris)
            ),
        ]
        return [ada, paris, *answers, link(ada, paris, "met"), *ticks(pet=pet)]

    votes = vote(5, "cat"), [*vote(4, "dog"), span("met", "Place")], vote(5, "cat")
    project = project_with(live, ASKED, {"text": TEXT}, votes)
    exports = {form: download(live, project, form) for form in ("JSON", *FLAT)}
    for config in (ASKED, None):
        whole = rows_of(read(exports["JSON"], config=config))
        expected = [row for row in whole if row.question not in ("mood", "relations")]
        assert len(whole) - len(expected) == 3
        assert ("stars", "entity-2", "5") in [(r.question, r.region, r.label) for r in expected]
        for form in FLAT:
            polls = read(exports[form], config=config)
            assert rows_of(polls) == expected
            assert polls.ledger.not_aggregated.keys() - {"note"} == {"mood", "relations"}
    (tmp_path / "export.csv").write_bytes(exports["CSV"])
    run("report", tmp_path / "export.csv", "--output", tmp_path / "report.html")
    assert "entity" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_shapes_on_several_images_are_never_merged_as_if_on_one(live, read):
    config = on_image(BOXES, image='valueList="$pages"')
    votes = [box(10, 10, item_index=0)], [box(10, 11, item_index=1)]
    export = download(live, project_with(live, config, {"pages": ["/a", "/b"]}, votes), "CSV")
    with pytest.raises(InputError, match="per item: needs a JSON export"):
        read(export, config=config)
    with pytest.raises(InputError, match="several images"):
        read(export)


def test_an_answer_on_one_of_two_regions_with_the_same_place_is_left_out(read):
    person, place = span("Paris", "Person"), span("Paris", "Place")
    stars = said_of(place, "stars", "rating", 5)
    row = {"text": TEXT, "entity": values(person, place), "stars": values(stars)}
    polls = read(as_csv(row, row), config=ASKED)
    assert [(r.question, r.label) for r in rows_of(polls) if r.question != "kind"] == [
        ("entity", "Person"),
        ("entity", "Place"),
    ]
    assert polls.ledger.left_out == {"malformed answer": 4}


def test_two_controls_on_one_place_are_one_region_with_one_answer(read):
    roles = '<Labels name="role" toName="text"><Label value="host"/></Labels>'
    config = on_text(roles, '<Rating name="stars" toName="text" perRegion="true"/>')
    ada = span("Ada", "Person")
    row = {
        "text": TEXT,
        "entity": values(ada),
        "role": values(said_of(ada, "role", "labels", ["host"])),
        "stars": values(said_of(ada, "stars", "rating", 4)),
    }
    found = rows_of(read(as_csv(row, row), config=config))
    assert {(r.region, r.label) for r in found} == {
        ("entity-1", x) for x in ("Person", "host", "4")
    }


def test_offsets_in_utf16_are_not_taken_for_an_altered_text(read):
    start = TEXT.index("Paris")
    shifted = {"start": start + 1, "end": start + 6, "text": "Paris", "labels": ["Place"]}
    row = {"text": TEXT, "entity": [shifted]}
    (found,) = rows_of(read(as_csv(row, row), config=on_text()))
    assert found.place == {"start": start, "end": start + 5, "text": "Paris"}


def test_a_question_that_a_lost_choice_shows_is_lost_too(read):
    shown = {"visibleWhen": "choice-selected", "whenTagName": "mood", "perRegion": "true"}
    config = on_text(
        choices("mood", "glad", perRegion="true"), choices("why", "sun", tag="Taxonomy", **shown)
    )
    row = {"text": TEXT, "entity": values(span("Ada", "Person"))}
    assert {"mood", "why"} < read(as_csv(row, row), config=config).ledger.not_aggregated.keys()


def test_offsets_count_the_white_space_before_a_text(read):
    ada = {"start": 2, "end": 5, "text": "Ada", "labels": ["Person"]}
    polls = read(as_csv(*[{"text": "  Ada met", "entity": [ada]}] * 2), config=on_text())
    assert [row.place for row in rows_of(polls)] == [{"start": 2, "end": 5, "text": "Ada"}]
    with pytest.raises(InputError, match=r"saved text is not at its offsets \(2\)"):
        read(as_csv(*[{"text": "Ada met", "entity": [ada]}] * 2), config=on_text())


@pytest.mark.parametrize("config", [on_text(), None])
@pytest.mark.parametrize("is_json", [False, True])
def test_no_span_of_a_flat_export_lands_on_other_characters(read, config, is_json):
    start = TEXT.index("Paris")
    shifted = {"start": start + 1, "end": start + 6, "text": "Paris", "labels": ["Place"]}
    wrong = [{"start": at, "end": at + 3, "text": "Eve", "labels": ["Person"]} for at in (0, 4)]
    task = {"id": 1, "text": TEXT}
    records = [
        {**task, "entity": [shifted, *wrong[:who]], "annotator": who, "annotation_id": who}
        for who in (1, 2)
    ]
    polls = read(json.dumps(records) if is_json else as_csv(*records), config=config)
    assert [found.place["start"] for found in rows_of(polls)] == [start]
    assert polls.ledger.left_out == {"span whose saved text is not at its offsets": 3}


@pytest.mark.parametrize("config", [on_text(), None])
def test_a_cell_that_is_cut_short_is_no_vote_for_nothing(read, config):
    cell = json.dumps(values(span("Ada", "Person")))
    with pytest.raises(InputError, match=r"row 3: column 'entity' .* cut short"):
        read(as_csv({"entity": cell}, {"entity": cell[:-9]}), config=config)


def test_task_data_that_looks_like_regions_does_not_vote(read):
    hints = values(span("Paris", "Place"))
    rows = [{"hints": hints, "entity": values(span(name, "Person"))} for name in ("Ada", "Grace")]
    assert list(read(as_csv(*rows)).by_question) == ["entity"]
    assert "hints" in read(as_csv(*rows), rules=Rules(questions=["hints"])).by_question


def test_a_plain_table_holds_no_regions(read):
    config = on_text(choices("pet", "cat", "dog"))
    polls = read("task,annotator,label\n1,a,cat\n1,b,cat\n", config=config)
    assert (list(polls.by_question), polls.ledger.not_aggregated["entity"]) == (
        ["pet"],
        "regions: need a Label Studio export",
    )
    cell = json.dumps(values(span("Ada", "Person"))).replace('"', '""')
    table = f'task,annotator,question,label\n1,a,pet,cat\n1,a,entity,"{cell}"\n'
    for given in (config, None):
        polls = read(table, config=given)
        assert list(polls.by_question) == ["pet"]
        assert "Label Studio export" in polls.ledger.not_aggregated["entity"]
    with pytest.raises(InputError, match="regions of entity cannot be read from a table"):
        read("task,annotator,label\n1,a,Person\n", config=on_text())


def test_answers_on_regions_that_are_all_malformed_are_no_votes(read):
    place = {"start": "0", "end": "3"}
    row = {"entity": [{**place, "labels": ["Person"]}], "stars": [{**place, "rating": 3}]}
    with pytest.raises(InputError, match=r"no votes.*malformed region \(2\)"):
        read(
            as_csv(row, row),
            config=on_text('<Rating name="stars" toName="text" perRegion="true"/>'),
        )


def test_an_export_without_its_config_has_its_spans_checked_too(read):
    shifted, wrong = span("Paris", "Place"), span("Ada", "Person")
    shifted["value"] |= {key: shifted["value"][key] + 1 for key in ("start", "end")}
    wrong["value"]["text"] = "Eve"
    result = [span("Grace", "Person"), shifted, wrong]
    data = {"title": "Travels", "body": TEXT}
    polls = read(json.dumps([{"id": 1, "data": data, "annotations": [annotation(1, result)]}]))
    places = [row.place for row in rows_of(polls)]
    assert sorted(TEXT[place["start"] : place["end"]] for place in places) == ["Grace", "Paris"]
    assert polls.ledger.left_out == {"span whose saved text is not at its offsets": 1}


def test_spans_in_a_text_that_is_made_up_around_a_field_are_checked(read):
    shown = f"Post 7: {TEXT}"
    paris, ada = shown.index("Paris"), shown.index("Ada")
    shifted = {"start": paris + 1, "end": paris + 6, "text": "Paris", "labels": ["Place"]}
    wrong = {"start": ada, "end": ada + 3, "text": "Eve", "labels": ["Person"]}
    row = {"text": TEXT, "n": 7, "entity": [shifted, wrong]}
    polls = read(as_csv(row, row), config=on_text().replace('"$text"', '"Post $n: $text"'))
    assert [found.place["start"] for found in rows_of(polls)] == [paris]
    assert polls.ledger.left_out == {"span whose saved text is not at its offsets": 2}


def test_the_title_of_a_linked_text_is_not_taken_for_the_text(read):
    result = [span("Ada", "Person"), span("Grace", "Person"), span("Paris", "Place")]
    data = {"title": "Ada", "text": "s3://posts/1.txt"}
    polls = read(json.dumps([{"id": 1, "data": data, "annotations": [annotation(1, result)]}]))
    assert len(rows_of(polls)) == 3
