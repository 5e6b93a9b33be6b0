"""The form of our predictions is stored on users' servers, so these values never change."""

import pytest

from ls_misc.records import signature
from ls_misc.records.parse import parse_annotation, parse_own_predictions
from ls_misc.records.places import PLACE_KEYS
from ls_misc.records.tasks import MODEL_VERSION
from tests.questions.shapes.samples import bitmask, track

ITEMS = [
    {
        "from_name": "pet",
        "to_name": "text",
        "type": "choices",
        "value": {"choices": ["cat", "café"]},
    },
    {
        "from_name": "size",
        "to_name": "text",
        "type": "number",
        "value": {"number": 3.0},
        "item_index": 1,
    },
]
STORED = [{"id": f"lsmisc-5f5ff670fccd-{index}", **item} for index, item in enumerate(ITEMS)]


def test_a_prediction_is_written_as_it_was_released():
    assert MODEL_VERSION == "ls-misc"
    assert signature.sign(ITEMS) == STORED


def test_a_released_prediction_is_still_known_as_ours():
    stored = {"id": 1, "task": 2, "model_version": "ls-misc", "result": STORED, "score": 0.5}
    (prediction,) = parse_own_predictions([stored])
    assert prediction.digest == "5f5ff670fccd"
    assert parse_annotation({"result": STORED[::-1]}).unedited
    assert not parse_annotation({"result": STORED[:1]}).unedited


# A mask counts by its pixels. A segment's channel is in no stored digest, so it cannot be added.
@pytest.mark.parametrize("key", sorted({*PLACE_KEYS} - {"rle", "channel"}))
def test_moving_a_region_of_any_shape_changes_its_digest(key):
    def digest(number):
        nested = track(number)["value"] | bitmask(number)["value"]
        value = {"x": 1, "height": 1, key: nested.get(key, [number])}
        return signature.digest([{"id": "a", "from_name": "tool", "type": "any", "value": value}])

    assert digest(1) != digest(2)
