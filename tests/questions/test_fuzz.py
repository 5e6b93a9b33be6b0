"""Damaged configs and annotations give a result or a clear error, and never a traceback."""

import contextlib
import copy
import json
import random
import re

import pytest

from ls_misc.errors import InputError
from ls_misc.questions.config.infer import infer_config
from ls_misc.questions.config.parse import parse_config
from ls_misc.questions.form import Form
from ls_misc.records.parse import parse_task
from tests.questions.every_kind import CONFIG, DATA, RESULTS
from tests.questions.helpers import aggregate, annotation, task

SEEDS = range(2)
JUNK = [
    *(None, True, 0, -1, 1, 2.5, 10**30, 10**400, 1e308, 1e-320, float("nan"), float("inf")),
    *(
        "",
        "P",
        "²",
        "\ud800",
        "[",
        "choices",
        "rating",
        "taxonomy",
        "tone",
        "0001-01-01T00:00+23:00",
    ),
    *([], [[]], [None], [["P"]], ["P", ["N"]], [{}], {}, {"id": []}, {"value": {}}, {"start": 1}),
]
WORDS = [
    *("", "true", "multiple", "0", "-1", "1e308", "1e-320", "nan", "$", "$options", "$pages[0].x"),
    *(
        "tone",
        "why",
        "pages",
        "thing",
        "a,b",
        ",",
        "{{idx}}",
        "choice-selected",
        "choice-unselected",
    ),
]
ATTRIBUTES = [
    *(
        "name",
        "toName",
        "value",
        "alias",
        "choice",
        "allowNested",
        "perItem",
        "valueList",
        "apiUrl",
    ),
    *(
        "visibleWhen",
        "whenTagName",
        "whenChoiceValue",
        "min",
        "max",
        "step",
        "maxRating",
        "maxUsages",
    ),
]


def places(node):
    """Every container in a JSON value, with each of its keys."""
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def damaged_task(rng):
    annotations = [annotation(n, r, ground_truth=n == 2) for n, r in enumerate(RESULTS, 1)]
    ours = {"id": 1, "model_version": "ls-misc", "result": RESULTS[0], "score": 1}
    raw = {"id": 1, "data": DATA, "annotations": annotations, "predictions": [ours]}
    raw = json.loads(json.dumps(raw))
    for node, key in rng.sample(list(places(raw)), rng.randint(1, 25)):
        node[key] = copy.deepcopy(rng.choice(JUNK))
    return raw


def damaged_config(rng):
    xml = CONFIG
    for _ in range(rng.randint(1, 12)):
        start, end = rng.choice([tag.span() for tag in re.finditer(r"<\w+[^>]*?(?=/?>)", xml)])
        name = rng.choice(ATTRIBUTES)
        tag = re.sub(f' {name}="[^"]*"', "", xml[start:end]) + f' {name}="{rng.choice(WORDS)}"'
        xml = xml[:start] + tag + xml[end:]
    return xml[: rng.randrange(len(xml))] if rng.random() < 0.1 else xml


def check(config, tasks):
    decision = aggregate(config, *tasks)
    assert all(0 <= row.confidence <= 1 for row in decision.rows())
    proposals = decision.proposals()
    json.dumps(list(proposals.values()), allow_nan=False)
    return proposals


@pytest.mark.parametrize("seed", SEEDS)
def test_damaged_annotations_never_put_a_wrong_answer_in_a_prediction(seed):
    rng, config, checked = random.Random(seed), parse_config(CONFIG), 0
    for _ in range(40):
        with contextlib.suppress(InputError):
            one = parse_task(damaged_task(rng))
            questions = {q.name: q.on_task(one.data) for q in config.questions}
            form = Form(questions, {q.name: range(99) for q in config.questions if q.per_item})
            for proposal in check(config, [one]).values():
                assert form.read(proposal.result)[1] == []
                checked += 1
            check(infer_config([one]), [one])
    assert checked > 20


@pytest.mark.parametrize("seed", SEEDS)
def test_damaged_configs(seed):
    rng, tasks, checked = random.Random(seed), [task(1, *RESULTS, data=DATA)], 0
    for _ in range(40):
        with contextlib.suppress(InputError):
            checked += len(check(damaged_config(rng), tasks))
    assert checked > 20
