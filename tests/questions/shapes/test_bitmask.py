"""A bitmask is a brush's mask, stored as a PNG."""

import io

import numpy as np
import pytest
from PIL import Image

from ls_misc.questions.base import UnusableAnswerError
from ls_misc.records.signature import digest
from tests.questions.shapes.helpers import fused
from tests.questions.shapes.samples import SAMPLES, bitmask_fields, data_url, disc, on_image

SAMPLE, BITMASK, BRUSH = SAMPLES["bitmask"], SAMPLES["bitmask"].shape, SAMPLES["brush"].shape


def blank(size, kind="png"):
    Image.new("1", size).save(file := io.BytesIO(), kind)
    return data_url(f"image/{kind}", file.getvalue())


def test_the_consensus_has_the_pixels_that_a_brush_gives():
    masks = []
    for sample in (SAMPLE, SAMPLES["brush"]):
        places = [sample.shape.read(sample.fields(n), None) for n in (0, 1, 3)]
        masks.append(sample.shape.read(fused(sample.shape, places[:2]), None).shape)
    assert masks[0] == masks[1]
    assert masks[0].area > disc(0).sum()


def test_soft_edges_are_cut_and_the_png_tells_a_missing_size():
    place = BITMASK.read({"value": bitmask_fields(np.where(disc(0), 250, 90))["value"]}, None)
    assert (place.shape, place.size) == (
        BRUSH.read(SAMPLES["brush"].fields(0), None).shape,
        (400, 200),
    )


def test_a_digest_goes_by_the_pixels():
    first, softer, other = (
        digest(SAMPLE.items(bitmask_fields(opacity)))
        for opacity in (255 * disc(0), 200 * disc(0), 255 * disc(1))
    )
    assert first == softer != other


@pytest.mark.parametrize(
    ("address", "reason"),
    [
        (None, "empty region"),
        (bitmask_fields(0 * disc(0))["value"]["imageDataURL"], "empty region"),
        (blank((400, 200), "gif"), "no PNG"),
        (SAMPLE.fields(0)["value"]["imageDataURL"][:402], "no PNG"),
        (blank((40, 20)), "does not fit"),
        (blank((8_000, 8_000)), "more than 50,000,000 pixels"),
    ],
    ids=["null", "erased", "gif", "cut short", "small", "huge"],
)
def test_what_is_no_mask_of_the_image_is_refused(address, reason):
    with pytest.raises(UnusableAnswerError, match=reason):
        BITMASK.read(on_image(imageDataURL=address), None)
