"""Texts, rankings and dates in flat exports and in tables."""

import json

import pytest
from label_studio_sdk.converter import Converter

from ls_misc.decide.pipeline import decide
from ls_misc.engine.methods import build_method
from ls_misc.polls.fitter import Fitter
from tests.files.samples import as_csv
from tests.questions.helpers import annotation, ticks
from tests.questions.written import CONFIG, DATA, LABELS, RESULTS, labels_of, wrote

WHOLE_TASK = {name: label for name, label in LABELS.items() if name not in ("entity", "who")}


def labels(polls):
    return labels_of(decide(polls, Fitter(build_method("mv"))))


def exported(folder, form, data, *tasks):
    listed = [
        {"id": n, "data": data, "annotations": [annotation(*v) for v in enumerate(votes, 1)]}
        for n, votes in enumerate(tasks, 1)
    ]
    (source := folder / "tasks.json").write_text(json.dumps(listed))
    Converter(CONFIG, folder).convert(source, folder / form, form, is_dir=False)
    return next((folder / form).iterdir()).read_bytes()


@pytest.mark.parametrize("form", ["JSON_MIN", "CSV"])
@pytest.mark.parametrize("config", [CONFIG, None], ids=["config", "no config"])
def test_flat_exports_give_the_same_answers_and_task_data_is_no_question(
    read, tmp_path, form, config
):
    data = {**DATA, "turns": {"text": ["Hi", "Bye"]}, "log": [{"datetime": "2020-01-01"}]}
    other = [[*ticks(pet=pet), *RESULTS[0][2:-1]] for pet in ("cat", "dog")]
    votes = [result[1:-1] for result in RESULTS]
    found = labels(read(exported(tmp_path, form, data, votes, other), config=config))
    assert found == WHOLE_TASK


@pytest.mark.parametrize("form", ["JSON_MIN", "CSV"])
def test_single_submissions_are_told_from_choices_without_the_config(read, tmp_path, form):
    said = "This is line {} of the long poem"
    slips = (("line", "lime"), ("long", "song"), ("This", "That"))
    tasks = [[[wrote("said", said.format(n).replace(*s))] for s in slips] for n in range(4)]
    polls = read(exported(tmp_path, form, DATA, *tasks))
    assert labels(polls) == {"said": said.format(0)}


def test_text_on_regions_is_named_as_lost(read, tmp_path):
    polls = read(exported(tmp_path, "CSV", DATA, RESULTS), config=CONFIG)
    assert polls.ledger.not_aggregated["who"] == "per region: needs a JSON export"


def test_a_table_holds_answers_as_we_show_them(read):
    rows = [
        {"task": 1, "annotator": who, "question": question, "label": label}
        for who in (1, 2)
        for question, label in WHOLE_TASK.items()
    ]
    rows.append({"task": 1, "annotator": 3, "question": "day", "label": "5 March"})
    polls = read(as_csv(rows), config=CONFIG)
    assert {
        r.question: r.label for r in decide(polls, Fitter(build_method("mv"))).rows()
    } == WHOLE_TASK
    assert polls.ledger.left_out == {"date that is not in the labeling config's format": 1}
