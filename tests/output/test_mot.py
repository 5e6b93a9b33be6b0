"""Video tracks as MOT, and bitmasks as COCO."""

import configparser
import json

import numpy as np
import pytest

from tests.live import run
from tests.questions.helpers import annotation
from tests.questions.shapes.samples import SAMPLES, key_frame, track_fields

TRACK = SAMPLES["track"]
DATA = {"thing": "s3://bucket/../street.mp4", "camera": "north"}
MOT = ("--format", "mot", "--video-size", "400x200")
WITH_A_GAP = track_fields(
    key_frame(2, 10), key_frame(4, 20, enabled=False), key_frame(7, 50), n_frames=8
)
TURNED = track_fields(key_frame(1, 50, rotation=90, enabled=False), n_frames=8)


@pytest.fixture
def write(tmp_path):
    def write(*results, options=MOT, ok=True):
        tasks = [
            {"id": number, "data": DATA, "annotations": [annotation(1, result)]}
            for number, result in enumerate(results, 1)
        ]
        (export := tmp_path / "tasks.json").write_text(json.dumps(tasks), encoding="utf-8")
        return run("aggregate", export, "-o", tmp_path / "out", *options, ok=ok).output

    return write


def lines(tmp_path, video="0001-street"):
    return np.loadtxt(tmp_path / "out" / video / "gt/gt.txt", delimiter=",", ndmin=2).tolist()


def test_each_frame_that_shows_a_track_has_a_line_in_pixels(write, tmp_path):
    result = TRACK.items(WITH_A_GAP, "Dog") + TRACK.items(TURNED, "Cat", "other")
    write(result)
    lefts = {2: 40, 3: 60, 4: 80, 7: 200, 8: 200}
    assert lines(tmp_path) == [
        [1, 1, 120, 40, 80, 120, 1, 1, 1],
        *([frame, 2, left, 40, 120, 80, 1, 2, 1] for frame, left in lefts.items()),
    ]
    folder, facts = tmp_path / "out/0001-street", configparser.ConfigParser()
    facts.read(folder / "seqinfo.ini")
    assert [facts["Sequence"][k] for k in ("seqLength", "frameRate", "imWidth")] == [
        "8",
        "24",
        "400",
    ]
    assert (folder / "gt/labels.txt").read_text() == "Cat\nDog\n"
    assert DATA["thing"] in (tmp_path / "out/videos.csv").read_text()


def test_a_track_without_a_label_has_no_class(write, tmp_path):
    (bare,) = TRACK.items(TURNED, id="bare")
    result = [*TRACK.items(WITH_A_GAP), {**bare, **TURNED}]
    write(result)
    assert {(track, kind) for _, track, *_, kind, _ in lines(tmp_path)} == {(1, -1), (2, 1)}


@pytest.mark.parametrize(
    ("sample", "options", "advice"),
    [
        ("track", ("--format", "coco"), "--format label-studio"),
        ("track", ("--format", "mot"), "Give it as --video-size"),
        ("rectangle", MOT, "MOT holds video tracks"),
        ("track", ("--format", "mot", "--video-size", "0x9"), "like 1920x1080"),
        ("track", ("--video-size", "16x9"), "give --format mot"),
    ],
)
def test_what_does_not_fit_is_refused(write, sample, options, advice):
    assert advice in write(SAMPLES[sample].result(), options=options, ok=False)


def test_a_bitmask_is_the_same_in_coco_as_a_brush_mask(write, tmp_path, monkeypatch):
    monkeypatch.setitem(DATA, "thing", "street.png")
    found = []
    for name in ("bitmask", "brush"):
        write(SAMPLES[name].result(), options=("--format", "coco"))
        found.append(json.loads((tmp_path / "out").read_text())["annotations"])
    assert found[0] == found[1] != []
