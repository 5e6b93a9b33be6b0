"""COCO, YOLO and CoNLL, checked by reading them back."""

import csv
import json
import shutil
import sys

import numpy as np
import pytest
import shapely.affinity
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ls_misc.output import tokens
from ls_misc.output.examples import Example, LabelledRegion
from ls_misc.output.formats import FORMATS
from ls_misc.output.formats.images import plain_path
from ls_misc.output.formats.outlines import area_of
from tests.live import run
from tests.questions.drawn import BOXES, TEXT, box, labels, on_image, on_text, said_of, span
from tests.questions.shapes.samples import SAMPLES

PETS = on_image(BOXES)
# On 400 by 200 pixels, it covers x from 160 to 200 and y from 40 to 160.
TURNED = box(50, 20, width=30, height=20)
TURNED["value"]["rotation"] = 90


def image(name):
    return {"image": f"http://127.0.0.1:9/pets/{name}?size=big", "note": "seen"}


def turned(x, y, rotation, **more):
    item = box(x, y, **more)
    item["value"]["rotation"] = rotation
    return item


def numbers(path):
    return [[round(float(n), 6) for n in line.split()] for line in path.read_text().splitlines()]


def rounded(values):
    return [round(value, 6) for value in values]


def sentences(path):
    texts = path.read_text(encoding="utf-8").split("\n\n")[1::2]
    return [[tuple(line.split(" -X- _ ")) for line in text.split("\n")] for text in texts]


@pytest.mark.parametrize("command", ["aggregate", "export"])
def test_both_commands_offer_every_format(command):
    assert "|".join(FORMATS) in run(command, "--help").stdout


@pytest.mark.parametrize("config", [PETS, None])
def test_coco_has_boxes_in_pixels_and_keeps_empty_images(write, out, config):
    tasks = (image("a.jpg"), []), (image("b%20c.png"), [box(-5, 10), box(50, 50, "dog"), TURNED])
    summary = write("coco", *tasks, config=config)
    coco = json.loads(out.read_text())
    assert coco["categories"] == [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}]
    assert [(i["id"], i["file_name"], i["width"], i["height"]) for i in coco["images"]] == [
        (1, "pets/a.jpg", None, None),
        (2, "pets/b c.png", 400, 200),
    ]
    found = {(*rounded(a["bbox"]), a["category_id"], a["image_id"]) for a in coco["annotations"]}
    assert found == {(0, 20, 60, 60, 1, 2), (200, 100, 80, 60, 2, 2), (160, 40, 40, 120, 1, 2)}
    assert [entry["id"] for entry in coco["annotations"]] == [1, 2, 3]
    assert "size of 1 image is null" in summary
    assert ("Class ids follow" in summary) == (config is None)


@pytest.mark.parametrize("name", ["rectangle", "rectangle-bare", "polygon", "polygon-bare"])
def test_a_bare_shape_comes_out_like_a_labelled_one(write, out, name):
    sample = SAMPLES[name]
    write("coco", (sample.data, sample.result(label="Dog")), config=sample.config)
    (found,) = json.loads(out.read_text())["annotations"]
    expected = [120, 40, 120, 40] if "rectangle" in name else [80, 40, 160, 120]
    assert (rounded(found["bbox"]), found["category_id"]) == (expected, 2)
    out.unlink()
    write("yolo", (sample.data, sample.result(label="Dog")), config=sample.config)
    outline = [0.2, 0.2, 0.6, 0.25, 0.5, 0.8, 0.25, 0.6]
    expected = [0.45, 0.3, 0.3, 0.2] if "rectangle" in name else outline
    assert numbers(out / "labels/image-1.txt") == [[1, *expected]]


def test_yolo_has_a_file_for_each_image_and_fixed_class_ids(write, out):
    options = '<Label value="Hound" alias="dog" category="3"/>' + labels("cat", "ant")
    config = on_image(
        f'<RectangleLabels name="thing" toName="image">{options}</RectangleLabels>',
        '<Rating name="stars" toName="image" perRegion="true"/>',
        image='valueList="$pages"',
    )
    dog = box(10, 20, "dog", item_index=1)
    pages = ["/data/local-files/?d=scans%2Fone.1.png", "s3://bucket/..%2F..%2Ftwo.png"]
    summary = write(
        "yolo", ({"pages": pages}, [dog, said_of(dog, "stars", "rating", 3)]), config=config
    )
    assert (out / "classes.txt").read_text().split() == ["ant", "cat", "unused-2", "dog"]
    with (out / "images.csv").open() as stream:
        listed = [(row["image"], row["labels"]) for row in csv.DictReader(stream)]
    assert listed == [(pages[0], "labels/scans/one.1.txt"), (pages[1], "labels/two.txt")]
    assert [numbers(out / path) for _, path in listed] == [[], [[3, 0.2, 0.35, 0.2, 0.3]]]
    assert "no place for the answers to stars" in summary


def test_rotated_boxes_need_oriented_yolo(write, out):
    task = image("a.jpg"), [TURNED]
    slanted = image("b.jpg"), [turned(50, 20, 30)]
    assert "--format yolo-obb" in write("yolo", task, slanted, ok=False)
    write("yolo-obb", task)
    assert numbers(out / "labels/pets/a.txt") == [[0, 0.5, 0.2, 0.5, 0.8, 0.4, 0.8, 0.4, 0.2]]


def test_images_with_one_name_are_kept_apart(write, out):
    tasks = [({"image": f"/{camera}/1.jpg"}, [box(10, 10)]) for camera in "ab"]
    write("coco", *tasks)
    assert [i["file_name"] for i in json.loads(out.read_text())["images"]] == ["a/1.jpg", "b/1.jpg"]
    out.unlink()
    others = "/a/1.png", "/A/1.jpg", "/a/1.jpg", "/a/1.txt/2.jpg", "s3://bucket/images/1.jpg"
    write("yolo", *tasks, *(({"image": address}, []) for address in others))
    with (out / "images.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    stems = ["a/1", "b/1", "a/1-2", "A/1-3", "a/1-4", "a/1.txt_/2", "images_/1"]
    assert [row["labels"] for row in rows] == [f"labels/{stem}.txt" for stem in stems]
    assert [row["file"][:-4] for row in rows] == [f"images/{stem}" for stem in stems]
    assert [len(numbers(out / row["labels"])) for row in rows] == [1, 1, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("address", "path"),
    [
        ("/data/upload/3/ab12-cat.jpg", "upload/3/ab12-cat.jpg"),
        ("https://example.com/studio/data/upload/3/cat.jpg#top", "upload/3/cat.jpg"),
        ("/storage-data/uploaded/?filepath=upload/3/cat.jpg", "upload/3/cat.jpg"),
        ("https://example.com/data/local-files/?d=day%201/cat.jpg&v=2", "day 1/cat.jpg"),
        ("/tasks/5/resolve/?fileuri=czM6Ly9iL3gveS5qcGc=", "x/y.jpg"),
        ("azure-blob://box/x/y.jpg", "x/y.jpg"),
        ("https://ann:secret@example.com/x/y.jpg?signature=a/b", "x/y.jpg"),
        ("../../x/./.y.jpg", "x/y.jpg"),
        ("/data/local-files/?d=%2F..%2F.. %2Fx.jpg", "x.jpg"),
        ("C:\\photos\\..\\x.jpg", "C_/photos/x.jpg"),
        *((odd, "image-7") for odd in ("..", "a%00.jpg", "a\n.jpg", "\ud83d.jpg", "a" * 300)),
        ("data:image/png;base64,a/b", "image-7"),
    ],
)
def test_an_address_gives_a_plain_relative_path(address, path):
    assert str(plain_path(Example(7, 1, address, None, []))) == path


def test_a_box_at_a_right_angle_is_upright(write, out):
    boxes = [TURNED], [turned(50, 50, 180)], [turned(10, 90, 270.00000000000006)]
    write("yolo", *((image(f"{n}.jpg"), result) for n, result in enumerate(boxes)))
    assert [(out / f"labels/pets/{n}.txt").read_text() for n in range(3)] == [
        "0 0.45 0.5 0.1 0.6\n",
        "0 0.4 0.35 0.2 0.3\n",
        "0 0.175 0.7 0.15 0.4\n",
    ]
    shutil.rmtree(out)
    write("yolo", (image("a.jpg"), [turned(50, 50, 179.6)]))
    assert numbers(out / "labels/pets/a.txt") == [
        pytest.approx([0, 0.4, 0.35, 0.2, 0.3], abs=0.003)
    ]


@pytest.mark.parametrize("rotation", [20, 45, 110, 200, 300])
def test_an_oriented_box_over_the_edge_is_clipped_and_keeps_its_angle(write, out, rotation):
    write("yolo-obb", (image("a.jpg"), [turned(25, 50, rotation, width=70, height=10)]))
    ((_, *fractions),) = numbers(out / "labels/pets/a.txt")
    assert len(fractions) == 8
    assert 0 <= min(fractions) <= max(fractions) <= 1
    whole = shapely.affinity.rotate(shapely.box(100, 100, 380, 120), rotation, (100, 100))
    visible = whole & shapely.box(0, 0, 400, 200)
    fitted = shapely.Polygon(np.reshape(fractions, (4, 2)) * (400, 200)).minimum_rotated_rectangle
    assert (fitted & visible).area > 0.95 * visible.area
    assert (fitted & whole).area > 0.99 * fitted.area


def test_a_polygon_that_the_edge_cuts_in_two_keeps_both_pieces(write, out):
    sample = SAMPLES["polygon"]
    (item,) = sample.result()
    arch = [[10, 50], [10, -20], [60, -20], [60, 50], [50, 50], [50, -10], [30, -10], [30, 50]]
    task = sample.data, [{**item, "value": {**item["value"], "points": arch}}]
    write("coco", task, config=sample.config)
    (found,) = json.loads(out.read_text())["annotations"]
    assert (len(found["segmentation"]), found["area"]) == (2, 120 * 100)
    out.unlink()
    write("yolo", task, config=sample.config)
    ((_, *fractions),) = numbers(out / "labels/image-1.txt")
    assert min(fractions) == 0
    assert area_of(np.reshape(fractions, (-1, 2)).tolist()) == pytest.approx(0.15)


def test_yolo_keeps_each_image_on_its_side_of_the_split(write, out):
    def split(names):
        write("yolo", *((image(f"{name}.jpg"), [box(10, 10)]) for name in names), config=config)
        data = yaml.safe_load((out / "data.yaml").read_text(encoding="utf-8"))
        assert data["names"] == {0: "cat", 1: 'no: "é" #'}
        sides = [set((out / data[side]).read_text().splitlines()) for side in ("train", "val")]
        shutil.rmtree(out)
        return sides

    config = PETS.replace("dog", "no: &quot;é&quot; #")
    (train, val), (more_train, more_val) = split(range(40)), split(range(199, -1, -1))
    assert (train <= more_train, val <= more_val, more_train & more_val) == (True, True, set())
    assert train | val == {f"./images/pets/{n}.jpg" for n in range(40)}
    assert 25 < len(more_val) < 55
    for side in train, val:
        two = [line.split("/")[-1].removesuffix(".jpg") for line in sorted(side)[:2]]
        assert list(map(len, split(two))) == [1, 1]


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "cat.jpg").write_text("precious")
    for form, problem in (("yolo", "already in use"), ("coco", "is a directory")):
        words = "aggregate", tmp_path / "cat.jpg", "--format", form, "--output", tmp_path
        assert problem in run(*words, ok=False).stderr
    assert "a folder of files" in run(*words[:2], "--format", "yolo", ok=False).stderr


@pytest.mark.parametrize(
    ("form", "name"),
    [
        *(("coco", name) for name in ("ellipse", "text")),
        ("yolo", "brush"),
        ("yolo-obb", "polygon"),
        *(("conll", name) for name in ("hypertext", "paragraphs", "rectangle")),
    ],
)
def test_a_kind_of_region_that_the_format_lacks_is_refused(write, form, name):
    sample = SAMPLES[name]
    error = write(form, (sample.data, sample.result()), config=sample.config, ok=False)
    assert "not the regions of label. Use --format label-studio" in error


def test_a_task_with_a_region_that_cannot_be_written_is_left_out_whole(write, out):
    sizeless = {key: value for key, value in box(5, 5).items() if "original" not in key}
    unlabelled = box(60, 60)
    unlabelled["value"]["rectanglelabels"] = []
    results = [box(5, 5)], [sizeless], [box(5, 5), unlabelled]
    summary = write("coco", *((image(f"{n}.jpg"), result) for n, result in enumerate(results)))
    assert [entry["task"] for entry in json.loads(out.read_text())["images"]] == [1]
    assert "size of the image (2)" in summary
    assert "no label (3)" in summary


@pytest.mark.parametrize("config", [on_text(), None])
def test_conll_tags_the_marked_words(write, out, config):
    data = {"text": TEXT, "source": "A long line about something else, " * 2}
    marked = [span("Ada", "Person"), span("New York City", "Place"), span("Paris", "Place")]
    nested = [span("New York", "Place"), span("New York City", "Place")]
    summary = write("conll", (data, marked), (data, nested), (data, []), config=config)
    first, empty = sentences(out)
    assert [token for token, _ in first] == TEXT.replace(".", " .").split()
    assert [pair for pair in first if pair[1] != "O"] == [
        ("Ada", "B-Person"),
        ("New", "B-Place"),
        ("York", "I-Place"),
        ("City", "I-Place"),
        ("Paris", "B-Place"),
    ]
    assert {tag for _, tag in empty} == {"O"}
    assert "1 task with spans that overlap (2)" in summary


def test_conll_is_refused_if_no_span_would_be_left(write):
    nested = [span("New York", "Place"), span("New York City", "Place")]
    data = {"text": TEXT}
    assert "can hold no task" in write(
        "conll", (data, nested), (data, []), config=on_text(), ok=False
    )
    linked = on_text().replace('value="$text"', 'value="$text" valueType="url"')
    assert "only a link" in write("conll", (data, nested[:1]), config=linked, ok=False)
    link = {"text": "https://example.com/" + "a" * 60}
    assert "--label-config" in write("conll", (link, nested[:1]), config=None, ok=False)


def tagged(text, *spans):
    marks = [LabelledRegion(["A b"], {"value": {"start": a, "end": b}}, 1, {}) for a, b in spans]
    return list(zip(*tokens.tagged(Example(1, 1, text, None, marks)), strict=True))


def test_tokens_keep_their_inner_punctuation_and_their_accents():
    text = "Don't e-mail O'Neil's... (http://a.example/b). (U.S.) 3,5 a,b cafe\u0301 👍🏽!"
    expected = (
        "Do n't e-mail O'Neil 's ... ( http://a.example/b ) . ( U.S . ) 3,5 a , b cafe\u0301 👍🏽 !"
    )
    assert " ".join(token for token, _ in tagged(text)) == expected


def test_conll_splits_scripts_without_spaces_into_characters():
    tags = ["O", "O", "B-A_b", "I-A_b", "O"]
    assert tagged("我在北京。", (2, 4)) == list(zip("我在北京。", tags, strict=True))


PIECES = [
    *"\"'`.,:$(-\u201c\u2019 \n\u00a0é😀京",
    "''",
    "``",
    "...",
    "\r\n",
    "cannot",
    "don't",
    "U.S.",
    "3,5",
    "a",
]


@given(
    st.lists(st.tuples(st.lists(st.sampled_from(PIECES), min_size=1), st.booleans()), min_size=1)
)
def test_conll_gives_back_every_character_and_every_span(parts):
    text, spans = "x", []
    for pieces, is_marked in parts:
        words = "".join(pieces)
        if is_marked and (words := words.strip()):
            spans.append((len(text), len(text) + len(words)))
        text += words
    pairs, found = tagged(text, *spans), []
    for token, tag in pairs:
        found += [[]] * tag.startswith("B-")
        if tag != "O":
            found[-1].append(token)
    assert "".join(token for token, _ in pairs) == "".join(text.split())
    assert list(map("".join, found)) == ["".join(text[a:b].split()) for a, b in spans]


def test_label_studio_json_has_merged_regions_as_annotations(write, out):
    write("label-studio", (image("a.jpg"), [box(10, 10)]), (image("b.jpg"), []))
    marked, empty = json.loads(out.read_text())
    assert marked["annotations"][0]["result"] == marked["predictions"][0]["result"]
    assert marked["annotations"][0]["result"][0]["value"] == box(10, 10)["value"]
    assert empty["annotations"] == [{"result": [], "ground_truth": False}]


@pytest.mark.parametrize("form", ["coco", "yolo-obb"])
def test_images_are_written_without_the_converter(write, out, monkeypatch, form):
    """The converter swaps the classes in SDK 2.0.0 to 2.0.20."""
    for module in ("converter", "converter.utils", "converter.exports.yolo"):
        monkeypatch.setitem(sys.modules, f"label_studio_sdk.{module}", None)
    write(form, (image("a.jpg"), [box(10, 10, "dog")]))
    if form == "coco":
        assert [one["category_id"] for one in json.loads(out.read_text())["annotations"]] == [2]
    else:
        assert [line[0] for line in numbers(out / "labels/pets/a.txt")] == [1]
