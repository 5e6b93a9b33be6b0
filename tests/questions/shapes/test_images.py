import random

import numpy as np
import pytest
import shapely
from label_studio_sdk.converter.brush import decode_rle

from ls_misc.questions.base import UnusableAnswerError
from ls_misc.questions.regions.shapes.polygon import MAX_VERTICES
from ls_misc.records.rle import MAX_BYTES
from tests.questions.shapes.helpers import faults, fused
from tests.questions.shapes.samples import SAMPLES, SIZE, mask_fields, on_image

BOX, ELLIPSE, POINT, POLYGON, BRUSH = (
    SAMPLES[name].shape for name in ("rectangle", "ellipse", "keypoint", "polygon", "brush")
)


def box(x, y, width, height, rotation=0, size=SIZE):
    return on_image(size, x=x, y=y, width=width, height=height, rotation=rotation)


def ellipse(x, y, across, down, rotation=0):
    return on_image(x=x, y=y, radiusX=across, radiusY=down, rotation=rotation)


def ring(*points):
    return on_image(points=[list(point) for point in points], closed=True)


def sized(width, height):
    return {**SIZE, "original_width": width, "original_height": height}


def square(side, corner, size=(20, 40)):
    pixels = np.zeros(size, bool)
    pixels[corner : corner + side, corner : corner + side] = True
    return pixels


def test_a_box_turns_about_its_corner_in_pixels():
    # As measured in the editor, it covers x from 40 to 50 and y from 20 to 80.
    turned, upright = BOX.read(box(50, 20, 30, 20, 90), None), BOX.read(box(40, 20, 10, 60), None)
    assert turned.shape == pytest.approx((180, 100, 120, 40, 90))
    assert BOX.write(turned.shape, like=upright) == upright.fields
    assert BOX.write(upright.shape, like=turned) == turned.fields


def test_a_fused_box_is_rounded_and_a_marked_one_is_not():
    place = BOX.read(item := box(10 / 3, 10, 20, 20), None)
    assert BOX.write(np.array(place.shape), place) == item
    assert BOX.write(np.add(place.shape, [4, 0, 0, 0, 0]), place) == box(4.3333, 10, 20, 20)


@pytest.mark.parametrize(
    ("shape", "item", "cleaned"),
    [
        (BOX, box(-2, 90, 20, 12), box(-2, 90, 20, 12)),
        (BOX, box(0, 0, 100.00000000000001, 50), box(0, 0, 100, 50)),
        (BOX, box(-20, 5, 110, 50), box(0, 5, 90, 50)),
        (BOX, box(30, 30, -10, 10), box(20, 30, 10, 10)),
        (BOX, box(10, 10, 5, 5, -30), box(10, 10, 5, 5, 330)),
        (BOX, box(90, 10, 10, 150, 90), box(15, 10, 75, 20)),
        (ELLIPSE, ellipse(50, 50, 10, 80, 80), ellipse(50, 50, 40, 20, 170)),
        (ELLIPSE, ellipse(50, 50, 60, 10), ellipse(50, 50, 50, 10)),
        (POINT, on_image(x=100.3, y=-0.3), on_image(x=100, y=-0.3, width=0.5)),
    ],
)
def test_what_sticks_out_is_kept_in_a_form_that_can_be_stored(shape, item, cleaned):
    assert shape.read(item, None).fields == cleaned


@pytest.mark.parametrize("name", ["rectangle", "ellipse"])
def test_any_fused_figure_is_valid_and_those_on_the_image_are_exact(name):
    rng, sample = random.Random(0), SAMPLES[name]
    shape, like = sample.shape, sample.shape.read(sample.fields(0), None)
    for _ in range(200):
        wild = [rng.uniform(-50, 450), rng.uniform(-50, 250), *rng.sample(range(1, 600), 2)]
        assert faults(sample, shape.write((*wild, rng.uniform(-400, 400)), like)) == []
        tame = [rng.uniform(70, 330), rng.uniform(70, 130), *rng.sample(range(5, 100), 2)]
        tame.append(rng.uniform(-400, 400))
        back = shape.read(shape.write(tame, like), None).shape
        assert shape.geometry.similarity(*map(shape.geometry.pack, ([tame], [back]))) > 0.999


@pytest.mark.parametrize("name", ["rotated", "ellipse", "keypoint", "polygon"])
def test_marks_end_in_the_size_that_most_state(name):
    shape, fields = SAMPLES[name].shape, SAMPLES[name].fields(0)
    sizes = [{}, sized(1, 1), sized(800, 400), SIZE, SIZE]
    places = [shape.read({**size, "value": fields["value"]}, None) for size in sizes]
    assert set(shape.common_frame(places)) == {places[-1]}
    assert fused(shape, places) == fields


def test_no_size_is_made_up():
    places = [BOX.read(box(x, 10, 20, 20, size={}), None) for x in (10, 12)]
    assert fused(BOX, places) == box(11, 10, 20, 20, size={})


def test_a_bow_tie_keeps_both_halves_in_one_ring():
    place = POLYGON.read(ring((10, 10), (50, 50), (50, 10), (10, 50)), None)
    repaired = shapely.Polygon(place.fields["value"]["points"])
    assert repaired.is_valid
    assert repaired.area == pytest.approx(800, rel=1e-3)


def test_a_polygon_is_cut_at_the_edge_and_not_bent():
    points = POLYGON.read(ring((80, 10), (120, 10), (80, 50)), None).fields["value"]["points"]
    assert sorted(points) == [[80, 10], [80, 50], [100, 10], [100, 30]]


def test_any_scribble_becomes_one_valid_ring():
    rng = np.random.default_rng(0)
    for _ in range(100):
        place = POLYGON.read(ring(*rng.uniform(-10, 110, (rng.integers(4, 20), 2)).tolist()), None)
        assert shapely.Polygon(place.fields["value"]["points"]).is_valid
        assert faults(SAMPLES["polygon"], place.fields) == []
        assert POLYGON.read(place.fields, None) == place


def test_soft_edges_and_faint_masks_are_read_alike():
    solid = square(6, 4)
    soft = np.maximum(solid, 0.3 * square(8, 3))
    items = mask_fields(solid), mask_fields(soft), mask_fields(solid, opacity=1)
    assert {BRUSH.read(item, None).shape.area for item in items} == {36}


def test_masks_of_different_sizes_are_fused_opaque_at_the_common_one():
    masks = square(12, 8, size=(40, 80)), square(8, 3), square(4, 5)
    fields = fused(BRUSH, [BRUSH.read(mask_fields(mask), None) for mask in masks])
    written = decode_rle(fields["value"]["rle"]).reshape(20, 40, 4)[..., 3]
    assert (fields["original_width"], fields["original_height"]) == (40, 20)
    assert (written == 255 * square(6, 4)).all()


SCRIBBLE = np.random.default_rng(0).uniform(0, 100, (MAX_VERTICES, 2)).tolist()
RLE = mask_fields(square(6, 4))["value"]["rle"]


@pytest.mark.parametrize(
    ("shape", "item", "reason"),
    [
        (BOX, box(10, 10, 0, 5), "empty region"),
        (BOX, box(101, 10, 5, 5), "region outside the image"),
        (BOX, box(-1, 10, 5, 5, 180), "region outside the image"),
        (BOX, box(float("nan"), 10, 5, 5), "malformed region"),
        (ELLIPSE, ellipse(50, 50, 0, 5), "empty region"),
        (ELLIPSE, ellipse(50, 120, 30, 5), "region outside the image"),
        (POINT, on_image(x=110, y=5), "region outside the image"),
        (POLYGON, ring((1, 1), (2, 2)), "empty region"),
        (POLYGON, ring((1, 1), (2, 2), (3, 3)), "empty region"),
        (POLYGON, ring((101, 1), (120, 2), (110, 30)), "region outside the image"),
        (POLYGON, ring(*SCRIBBLE), "crosses itself more than 1,000 times"),
        (POLYGON, ring(*SCRIBBLE, (1, 1)), "more than 10,000 points"),
        (BRUSH, mask_fields(square(0, 0)), "empty region"),
        (BRUSH, on_image({}, rle=RLE), "without the size"),
        (BRUSH, on_image(sized(41, 20), rle=RLE), "does not fit"),
        (BRUSH, on_image(sized(40, 20), rle=RLE[:-6]), "malformed region"),
        (BRUSH, on_image(sized(30_000, 30_000), rle=RLE), "more than 50,000,000 pixels"),
        (BRUSH, on_image(rle=[0] * (MAX_BYTES + 1)), "more than 2,000,000 bytes"),
    ],
)
def test_unusable_figures(shape, item, reason):
    with pytest.raises(UnusableAnswerError, match=reason):
        shape.read(item, None)
