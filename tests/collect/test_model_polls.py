"""Other models' predictions are read beside the people's votes, and never among them."""

import numpy as np

from ls_misc.collect.tabulation import Tabulation
from ls_misc.collect.tasks import collect
from ls_misc.questions.config.parse import parse_config
from ls_misc.settings import Rules
from tests.questions.helpers import PETS, annotation, choices, moment, task, ticks, view


def prediction(version, result, at=0, **fields):
    result = ticks(pet=result) if isinstance(result, str) else result
    return {"model_version": version, "result": result, "created_at": moment(at), **fields}


def polls_of(*tasks, config=PETS, kept=None):
    return collect(tasks, parse_config(config), Rules(), kept=kept)


def said(poll):
    columns = (poll.items, poll.annotators, poll.answers)
    rows = zip(*([column.names[code] for code in column.codes] for column in columns), strict=True)
    return {(item.task, version): answer for item, version, answer in rows}


def test_the_latest_prediction_of_each_other_version_is_its_answer():
    predictions = [
        prediction("a", "dog", at=5, score=0.75),
        prediction("a", "bird", at=1, score=0.5),
        prediction(None, "cat"),
        prediction("b", "fish"),
        prediction("ls-misc", "cat"),
    ]
    polls = polls_of(task(1, "cat", "cat", predictions=predictions))
    assert said(polls.models["pet"]) == {(1, ""): "cat", (1, "a"): "dog"}
    np.testing.assert_equal(polls.models["pet"].score, [np.nan, 0.75])
    assert polls.model_faults == {"": 0, "a": 0, "b": 1}
    assert said(polls.by_question["pet"]) == {(1, 1): "cat", (1, 2): "cat"}
    assert (polls.ledger.annotations, polls.ledger.left_out, polls.ledger.warnings) == (2, {}, [])


def test_silence_is_an_answer_only_from_a_model_that_takes_the_question():
    config = view(choices("pet", "cat"), choices("colours", "red", choice="multiple"))
    first = [prediction("pets", "cat"), prediction("colours", ticks(colours="red"))]
    second = [prediction("pets", "cat"), prediction("colours", [])]
    tasks = task(1, "cat", predictions=first), task(2, "cat", predictions=second)
    models = polls_of(*tasks, config=config).models
    assert said(models["colours"]) == {(1, "colours"): ("red",), (2, "colours"): ()}
    assert said(models["pet"]) == {(1, "pets"): "cat", (2, "pets"): "cat"}


def test_an_export_has_the_selected_model_inside_its_annotations():
    copy = prediction("a", "dog", id=7)
    annotations = [annotation(user, "cat", prediction=copy) for user in (1, 2)]
    exported = task(1, *annotations, annotation(3, "cat", prediction={}), predictions=[7, 8])
    assert [(p.id, p.version) for p in exported.model_predictions] == [(7, "a")]


def test_a_kept_table_follows_the_predictions():
    tasks = [task(n, "cat", "cat", predictions=[prediction("a", "dog")]) for n in range(1, 7)]
    kept = Tabulation()
    polls_of(*tasks, kept=kept)
    tasks[0] = task(1, "cat", "cat")
    tasks[1] = task(2, "cat", "cat", predictions=[prediction("b", "bird")])
    expected = {(2, "b"): "bird", **{(n, "a"): "dog" for n in range(3, 7)}}
    assert said(polls_of(*tasks, kept=kept).models["pet"]) == expected
