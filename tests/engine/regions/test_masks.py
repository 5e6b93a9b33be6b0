import numpy as np
import pytest

from ls_misc.engine.regions.geometry.masks import Mask, Masks
from ls_misc.engine.regions.marks import Groups

MASKS = Masks()


def pack(layers):
    return MASKS.pack([Mask.of(layer) for layer in layers])


def fuse(layers, weights):
    n = len(layers)
    groups = Groups(
        objects=np.zeros(n, int),
        shapes=pack(layers),
        annotators=np.arange(n),
        is_ground_truth=np.zeros(n, bool),
        weights=np.asarray(weights, float),
        anchors=np.zeros(1, int),
    )
    return MASKS.fuse(groups)[0].pixels()


@pytest.mark.parametrize("seed", range(20))
def test_runs_give_what_pixels_give(seed):
    rng = np.random.default_rng(seed)
    layers, weights = rng.random((4, 7, 9)) < rng.uniform(0.3, 0.9), rng.uniform(0.5, 2, 4)
    layers[:, :, : seed % 3] = layers[:, : seed % 2] = False
    masks = pack(layers)
    assert (masks[0].pixels() == layers[0]).all()

    rows, columns = np.nonzero(layers[0])
    assert masks[0].bounds == (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)

    shared, either = layers[:2] & layers[2:], layers[:2] | layers[2:]
    iou = shared.sum(axis=(1, 2)) / either.sum(axis=(1, 2))
    assert MASKS.similarity(masks[:2], masks[2:]) == pytest.approx(iou)
    assert (fuse(layers, weights) == (np.tensordot(weights, layers, 1) >= weights.sum() / 2)).all()


def test_without_a_majority_anywhere_the_central_mask_stands():
    layers = np.eye(3, dtype=bool)[:, None]
    assert (fuse(layers, [1, 1, 1]) == layers[0]).all()


def test_empty_masks_and_no_masks():
    masks, none = pack([np.zeros((2, 2), bool), np.ones((2, 2), bool)]), pack([])
    assert MASKS.similarity(masks[[0, 1, 0]], masks[[1, 0, 0]]).tolist() == [0, 0, 0]
    assert MASKS.bounds(masks)[1].tolist() == [[0, 0], [2, 2]]
    assert len(MASKS.keys(none)) == len(MASKS.bounds(none)[0]) == len(MASKS.similarity(none, none))


def test_keys_are_equal_for_equal_masks_only():
    first, again, other = MASKS.keys(pack(np.eye(2, dtype=bool)[[0, 0, 1], None])).tolist()
    assert first == again != other


def test_a_4k_mask_takes_a_few_bytes_a_row():
    rows, columns = np.ogrid[:2160, :3840]
    mask = Mask.of((rows - 1080) ** 2 + (columns - 1900) ** 2 < 1000**2)
    assert len(mask.runs) <= 8 * 2000
    assert mask.area == pytest.approx(np.pi * 1000**2, rel=1e-3)


def test_resizing_and_transposing_the_runs_gives_the_same_as_on_pixels():
    rng = np.random.default_rng(0)
    for share in np.linspace(0, 1, 60):
        height, width, new_height, new_width = rng.integers(1, 12, 4).tolist()
        pixels = rng.random((height, width)) < share
        rows = ((np.arange(new_height) + 0.5) * height // new_height).astype(int)
        columns = ((np.arange(new_width) + 0.5) * width // new_width).astype(int)
        assert Mask.of(pixels).resized(new_width, new_height) == Mask.of(pixels[rows][:, columns])
        assert Mask.of(pixels).transposed() == Mask.of(pixels.T)
