"""What holds for every kind of region."""

import copy
import json
import pickle
import random
import subprocess
import sys

import pytest

from ls_misc.questions.base import UnusableAnswerError
from ls_misc.questions.regions.shapes import shape_for, shape_of
from tests.questions.shapes.helpers import faults, fused
from tests.questions.shapes.samples import SAMPLES

every_sample = pytest.mark.parametrize("sample", SAMPLES.values(), ids=list(SAMPLES))
JUNK = [
    *(None, True, 0, -1, 1, 3, 2.5, -0.0, 99.99999, 100.00000000000001, 101, 250, -300, 10**9),
    *(1e19, -1e19, 10**400, 1e308, 1e-320, float("nan"), float("inf")),
    *(
        "",
        " ",
        "0",
        "1",
        "²",
        "٣",
        "nan",
        "\ud800",
        "\0",
        "/p[1]",
        "9999-12-31 23:59:59",
        "9" * 5000,
    ),
    *([], [[]], [None], [1, 2], [[1, 2]] * 3, ["a"], {}, {"start": 1}, [{"start": 5, "end": None}]),
]


def source_of(sample):
    return sample.content() if sample.shape.needs_source else None


def slots(node):
    """Every container in some JSON, with each of its first few keys."""
    keys = list(node) if isinstance(node, dict) else range(min(len(node), 12))
    for key in keys:
        yield node, key
        if isinstance(node[key], dict | list):
            yield from slots(node[key])


def damaged(original, rng):
    holder = copy.deepcopy(original)
    for _ in range(rng.randint(1, 2)):
        node, key = rng.choice(list(slots(holder)) or [({}, "")])
        if key in node and isinstance(node, dict) and rng.random() < 0.2:
            del node[key]
        else:
            node[key] = copy.deepcopy(rng.choice(JUNK))
    return holder


@every_sample
def test_identical_marks_come_back_unchanged(sample):
    shape, item = sample.shape, sample.result()[0]
    places = [shape.read(item, source_of(sample)) for _ in range(3)]
    assert fused(shape, places) == places[0].fields == sample.fields(0)
    assert sorted(places[0].fields["value"]) == sorted(shape.keys)


@every_sample
def test_a_place_is_a_value(sample):
    first, again, other = (sample.shape.read(sample.result(n)[0], None) for n in (0, 0, 1))
    copied = pickle.loads(pickle.dumps(first))
    assert len({first, again, copied, other}) == 2
    assert repr(first) == repr(again) == repr(copied) != repr(other)
    assert sample.shape.show(first) != sample.shape.show(other)


@every_sample
def test_the_consensus_is_valid_and_near_the_marks(sample):
    shape, source = sample.shape, source_of(sample)
    places = [shape.read(sample.result(n)[0], source) for n in (0, 1)]
    fields = json.loads(json.dumps(fused(shape, places)))
    assert faults(sample, fields) == []
    geometry = shape.geometry
    first, second, mean = (geometry.pack([p.shape]) for p in (*places, shape.read(fields, source)))
    apart = geometry.similarity(first, second)
    assert min(geometry.similarity(mean, first), geometry.similarity(mean, second)) >= apart


@every_sample
def test_an_item_alone_tells_its_shape(sample):
    item = sample.result()[0]
    alone = shape_of(item)
    assert type(alone) is type(sample.shape)
    assert alone.read(item, None).shape == sample.shape.read(item, None).shape


@every_sample
@pytest.mark.parametrize("seed", range(2))
def test_a_damaged_item_is_refused_or_comes_out_valid(sample, seed):
    rng, shape, sound_source = random.Random(seed), sample.shape, source_of(sample)
    fields, refused, trials = sample.fields(0), 0, 40 if shape.noun == "mask" else 150
    for _ in range(trials):
        item = damaged(fields, rng)
        source = rng.choice([sound_source, None, damaged([sound_source], rng)[0]])
        shape_of({**item, "type": rng.choice(["labels", "taxonomy", *JUNK])})
        try:
            place = shape.read(item, source)
        except UnusableAnswerError:
            refused += 1
            continue
        assert shape.read(place.fields, source) == place, item
        assert shape.show(place)
        for written in (place.fields, fused(shape, [place, shape.read(fields, None)])):
            assert faults(sample, json.loads(json.dumps(written, allow_nan=False))) == [], item
    assert 0 < refused < trials


@pytest.mark.parametrize(
    ("control", "object_kind"),
    [
        *(("labels", "image"), ("bitmasklabels", "video"), ("vectorlabels", "image")),
        *(("videorectangle", "image"), ("labels", "video"), ("choices", "text")),
        *(("taxonomy", "image"), ("rectanglelabels", "text"), ("labels", "table")),
    ],
)
def test_what_draws_nothing_to_merge_has_no_shape(control, object_kind):
    assert shape_for(control, object_kind, {}) is None


@pytest.mark.parametrize(
    "item",
    [
        SAMPLES["rectangle-bare"].result()[1],
        {"type": "taxonomy", "value": {"taxonomy": [["Cat"]]}},
        {"type": "choices", "value": {"start": 1, "end": 2, "choices": ["Cat"]}},
        {"type": "vectorlabels", "value": {"vertices": [], "vectorlabels": ["Cat"]}},
        {"type": "relation", "from_id": "a", "to_id": "b"},
    ],
)
def test_an_item_that_draws_nothing_has_no_shape(item):
    assert shape_of(item) is None


def test_large_libraries_wait_for_a_shape_that_needs_them():
    script = (
        "import sys; from ls_misc.questions.regions.shapes import shape_for;"
        "shape_for('rectangle', 'image', {}).geometry;"
        "sys.exit(bool({'shapely', 'label_studio_sdk'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@every_sample
def test_label_studio_keeps_the_consensus(live, sample):
    project = live.project(sample.config)
    (task,) = live.add_tasks(project, [{"data": sample.data}])
    places = [sample.shape.read(sample.result(n)[0], source_of(sample)) for n in (0, 1)]
    result = sample.items(fused(sample.shape, places))
    prediction = {"task": task, "model_version": "ls-misc", "score": 0.5, "result": result}
    live.api("POST", f"projects/{project}/import/predictions", [prediction])
    assert [kept["result"] for kept in live.predictions(project)] == [result]
