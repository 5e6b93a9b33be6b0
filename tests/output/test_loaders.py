"""Training data, loaded by pycocotools, spaCy and Hugging Face ``datasets``."""

import base64
import io
import json

import numpy as np
import pytest
from label_studio_sdk.converter.brush import mask2rle
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from tests.questions.drawn import BOXES, SIZE, TEXT, box, labels, on_image, on_text, said_of, span

# pycocotools is built in a way that NumPy 2 warns of.
pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")

PHOTO = {"image": "/data/upload/1/a.jpg"}
PARTS = '<Label value="tail" model_index="1"/><Label value="nose" model_index="0"/>'
POINTS = f'<KeyPointLabels name="keypoint" toName="image">{PARTS}</KeyPointLabels>'


def region(tool, label, **place):
    kind = f"{tool}labels"
    head = {"id": f"{tool}{hash(str(place))}", "from_name": tool, "to_name": "image", "type": kind}
    return {**head, **SIZE, "value": {**place, kind: [label]}}


def point(label, x, y):
    return region("keypoint", label, x=x, y=y, width=0.5)


def precision_against_itself(path, kind):
    truth = COCO(path)
    found = truth.loadRes(json.loads(path.read_text())["annotations"])
    evaluation = COCOeval(truth, found, kind)
    if kind == "keypoints":
        evaluation.params.kpt_oks_sigmas = np.full(2, 0.05)
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return round(evaluation.stats[0], 6)


def objects(path):
    coco = COCO(path)
    return [(coco.cats[one["category_id"]]["name"], one) for one in coco.anns.values()]


def load_dataset(path, kind="json"):
    import datasets

    reader = datasets.Dataset.from_json if kind == "json" else datasets.Dataset.from_parquet
    return reader(str(path), cache_dir=str(path.parent / "cache"))


def test_pycocotools_evaluates_boxes_beside_polygons_and_masks(write, out):
    painted = np.zeros((200, 400), bool)
    painted[:30, :50] = painted[150:, 390:] = True
    config = on_image(
        BOXES,
        f'<PolygonLabels name="polygon" toName="image">{labels("cat")}</PolygonLabels>',
        f'<BrushLabels name="brush" toName="image">{labels("sky")}</BrushLabels>',
    )
    mask = region("brush", "sky", format="rle", rle=mask2rle(painted.astype(np.uint8) * 255))
    triangle = region("polygon", "cat", points=[[50, 50], [90, 50], [70, 90]])
    tasks = (PHOTO, [box(10, 10, "dog"), triangle, mask]), ({"image": "b.jpg"}, [])
    write("coco", *tasks, config=config)
    assert [precision_against_itself(out, kind) for kind in ("bbox", "segm")] == [1, 1]
    coco, found = COCO(out), dict(objects(out))
    assert list(coco.cats) == [1, 2, 3]
    assert (coco.annToMask(found["sky"]) == painted).all()
    assert (found["sky"]["bbox"], found["sky"]["area"]) == ([0, 0, 400, 200], 2000)
    assert coco.annToMask(found["dog"]).sum() == found["dog"]["area"] == 80 * 60


@pytest.mark.parametrize(("cat", "dog", "ids"), [(1, 0, [2, 1]), (17, 18, [17, 18])])
def test_categories_of_the_config_stand_unless_one_is_zero(write, out, cat, dog, ids):
    config = on_image(BOXES).replace('"cat"', f'"cat" category="{cat}"')
    write("coco", (PHOTO, [box(1, 1)]), config=config.replace('"dog"', f'"dog" category="{dog}"'))
    assert [COCO(out).getCatIds([name])[0] for name in ("cat", "dog")] == ids


def test_answers_about_a_region_are_its_attributes(write, out):
    config = on_image(
        BOXES,
        '<Rating name="stars" toName="image" perRegion="true"/>',
        '<TextArea name="tag" toName="image" perRegion="true"/>',
    )
    cat, dog = box(10, 10), box(60, 60, "dog")
    tag = said_of(cat, "tag", "textarea", None)
    tag["value"]["text"] = ["Tom"]
    summary = write(
        "coco", (PHOTO, [cat, dog, said_of(cat, "stars", "rating", 4), tag]), config=config
    )
    found = dict(objects(out))
    assert [found[pet]["attributes"] for pet in ("cat", "dog")] == [{"stars": 4, "tag": "Tom"}, {}]
    assert 0.5 < found["cat"]["score"] <= 1
    assert "no place" not in summary


def test_an_empty_image_has_the_size_of_its_data_or_of_another_task(write, out):
    Image.new("RGB", (30, 20)).save(content := io.BytesIO(), "png")
    inline = {"image": "data:image/png;base64," + base64.b64encode(content.getvalue()).decode()}
    write("coco", ({**PHOTO, "round": 1}, []), (PHOTO, [box(1, 1)]), (inline, []))
    found = [(one["file_name"], one["width"], one["height"]) for one in COCO(out).imgs.values()]
    assert found == [*[("upload/1/a.jpg", 400, 200)] * 2, ("image-3", 30, 20)]


def test_a_keypoint_is_part_of_the_one_box_that_it_is_in(write, out):
    boxes = [box(10, 10), box(25, 10, "dog")]
    points = [point("tail", 15, 20), point("nose", 12, 30), point("tail", 40, 20)]
    in_both = point("nose", 27, 20)
    write("coco", (PHOTO, [*boxes, *points]), config=on_image(BOXES, POINTS))
    assert [one["keypoints"] for one in COCO(out).cats.values()] == [["nose", "tail"]] * 2
    assert {name: (one["keypoints"], one["num_keypoints"]) for name, one in objects(out)} == {
        "cat": ([48, 60, 2, 60, 40, 2], 2),
        "dog": ([0, 0, 0, 160, 40, 2], 1),
    }
    assert precision_against_itself(out, "keypoints") == 1
    summary = write("coco", (PHOTO, [*boxes, in_both]), config=on_image(BOXES, POINTS))
    assert {name: one["num_keypoints"] for name, one in objects(out)} == {
        "cat": 0,
        "dog": 0,
        "nose": 1,
    }
    assert "objects of their own: 1 keypoint" in summary


def test_keypoints_alone_are_one_object_unless_a_label_comes_twice(write, out):
    points = [point("nose", 10, 10), point("tail", 50, 50)]
    write("coco", (PHOTO, points), config=on_image(POINTS))
    ((name, whole),) = objects(out)
    assert (name, whole["keypoints"]) == ("keypoint", [40, 20, 2, 200, 100, 2])
    write("coco", (PHOTO, [*points, point("nose", 90, 90)]), config=on_image(POINTS))
    assert sorted(name for name, _ in objects(out)) == ["nose", "nose", "tail"]
    assert [precision_against_itself(out, kind) for kind in ("keypoints", "segm")] == [1, 1]


SPANS = [span("Ada", "Person"), span("New York City", "Place")]


def test_spacy_makes_one_document_of_each_text(write, out):
    from spacy.training.converters import conll_ner_to_docs

    write("conll", ({"text": TEXT}, SPANS), ({"text": "-DOCSTART- -X- O O"}, []), config=on_text())
    first, second = conll_ner_to_docs(out.read_text(encoding="utf-8"), no_print=True)
    assert [(e.text, e.label_) for e in first.ents] == [
        ("Ada", "Person"),
        ("New York City", "Place"),
    ]
    assert (first[0].text, second.ents) == ("Ada", ())


@pytest.mark.parametrize(("form", "config"), [("jsonl", on_text()), ("parquet", None)])
def test_hugging_face_loads_tokens_and_tags(write, out, form, config):
    nested = [*SPANS, span("York", "Place")]
    tasks = [({"text": TEXT, "tokens": 9}, result) for result in (SPANS, nested, [])]
    summary = write(form, *tasks, config=config, options=["--per-task"])
    marked, overlapping, empty = load_dataset(out, "json" if form == "jsonl" else form)
    assert marked["tokens"] == empty["tokens"] == TEXT.replace(".", " .").split()
    tags = ["B-Person", "O", "O", "O", "B-Place", "I-Place", "I-Place", *"OOOOOO"]
    assert (marked["ner_tags"], set(empty["ner_tags"])) == (tags, {"O"})
    assert (overlapping["tokens"], overlapping["ner_tags"]) == ([], [])
    assert len(overlapping["entity"]) == 3
    assert marked["data.tokens"] == 9
    assert "empty on 1 task with spans that overlap (2)" in summary


def test_each_of_several_texts_has_its_own_tags(write, out):
    second = f'<Labels name="more" toName="title">{labels("Person")}</Labels>'
    config = on_text('<Text name="title" value="$title"/>', second)
    in_title = {**span("Ada", "Person"), "from_name": "more", "to_name": "title"}
    task = {"text": TEXT, "title": "Ada waves"}, [SPANS[1], in_title]
    write("jsonl", task, config=config, options=["--per-task"])
    row = json.loads(out.read_text(encoding="utf-8"))
    assert (row["title_ner_tags"], row["text_ner_tags"][0]) == (["B-Person", "O"], "O")
