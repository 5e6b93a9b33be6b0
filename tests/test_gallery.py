"""Every template that comes with Label Studio's free edition gives back a known truth.

The annotations are simulated from the XML alone, without our own reading of it. Each of four
annotators gets something else wrong.
"""

import json
import re
from datetime import datetime, timedelta
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from xml.etree.ElementTree import fromstring

import pytest
import yaml
from label_studio_sdk.label_interface import LabelInterface

from tests.live import run
from tests.questions.helpers import annotation
from tests.questions.shapes import samples

FOLDER = Path(find_spec("label_studio").origin).with_name("annotation_templates")
TEMPLATES = {
    path.parent.name: template["config"]
    for path in sorted(FOLDER.glob("**/*.yml"))
    if (template := yaml.safe_load(path.read_text(encoding="utf-8"))).get("type") != "enterprise"
}
NOTES = {"notes", "comments"}
TRUTH, ANNOTATORS, TASKS = None, range(4), range(1, 5)
SENTENCE = "The quick, brown fox jumps over Mr. Lee's lazy dog, and then it runs far away."
OFFERED = ("first", "second")
ENTRIES = ["7", "b", "3", "a", "c", "d", "e", "f"]
SHAPES = {
    "rectangle": samples.box,
    "polygon": samples.polygon,
    "keypoint": samples.keypoint,
    "brush": samples.brush,
    "text": samples.text_span,
    "hypertext": samples.html_span,
    "paragraphs": samples.phrase_span,
    "audio": samples.segment,
    "timeseries": samples.time_range,
    "video": samples.frames,
}


class Template:
    def __init__(self, xml):
        self.tags = [tag for tag in fromstring(xml.strip()).iter() if tag.get("name")]
        self.named = {tag.get("name"): tag for tag in self.tags}
        self.controls = [tag for tag in self.tags if tag.get("toName")]

    def data(self):
        contents = {
            "Text": samples.TEXT,
            "HyperText": samples.HTML,
            "Paragraphs": samples.PHRASES,
            "List": [{"id": entry} for entry in ENTRIES],
        }
        data = {}
        for tag in self.tags:
            offers = [{"value": option} for option in OFFERED]
            content = offers if tag in self.controls else contents.get(tag.tag, "/file")
            data |= dict.fromkeys(re.findall(r"\$(\w+)", tag.get("value", "")), content)
            data |= dict.fromkeys(re.findall(r"\$(\w+)", tag.get("valueList", "")), ("/a", "/b"))
        return data

    def result(self, who):
        """What an annotator submits, or the truth."""
        items, regions = [], {}
        for control in self.controls:
            if place := self._place(control, who):
                region = {"id": control.get("name"), **place}
                items += self._draw(control, region, who)
                regions.setdefault(control.get("toName"), []).append(region)
        for control in self.controls:
            if (said := self._answer(control, who)) is not None:
                is_per_region = control.get("perRegion") == "true"
                for region in regions[control.get("toName")] if is_per_region else [{}]:
                    items.append(item(control, region, said))
        return items

    def _place(self, control, who):
        shown, kind = self.named.get(control.get("toName")), control.tag.lower()
        if any(tag.tag == "VideoRectangle" for tag in self.controls):
            return samples.track(1 if who in (TRUTH, 3) else who) if kind != "labels" else None
        if shown is None or not (kind.endswith("labels") or kind in SHAPES):
            return None
        draw = SHAPES.get(
            kind.removesuffix("labels") if shown.tag == "Image" else shown.tag.lower()
        )
        if shown.get("timeFormat"):
            draw = partial(draw, time=lambda n: day(n, shown.get("timeFormat")))
        page = {"item_index": 1} if shown.get("valueList") else {}
        # The edges of a span are voted on, and any others lie about the true ones.
        is_span = shown.tag in ("Text", "HyperText", "Paragraphs")
        return draw and draw(1 if who in (TRUTH, 3) else 1 + (who == 0) if is_span else who) | page

    def _draw(self, control, region, who):
        if control.tag.endswith("Labels"):
            return [item(control, region, {control.tag.lower(): [option(control, who)]})]
        labels = next(other for other in self.controls if other.tag == "Labels")
        said = {"labels": [option(labels, who)]}
        if control.tag == "VideoRectangle":
            return [item(control, region, said)]
        return [item(control, region, {}), item(labels, region, said)]

    def _answer(self, control, who):
        match control.tag:
            case "Choices":
                chosen = option(control, who)
                return {"choices": [[chosen] if is_nested(control) else chosen]}
            case "Taxonomy":
                return {"taxonomy": [[option(control, who)]]}
            case "Rating":
                return {"rating": 2 if who == 2 else 3}
            case "Number":
                return {"number": 9 if who == 2 else 3}
            case "Pairwise":
                return {"selected": "left" if who == 2 else "right"}
            case "TextArea" if control.get("name") in NOTES:
                return {"text": ["Hard to tell"]} if who == 0 else None
            case "TextArea":
                slips = {
                    TRUTH: ("", ""),
                    0: ("quick", "quack"),
                    1: (" lazy", ""),
                    2: ("it", "it it"),
                    3: ("far", "fur"),
                }
                return {"text": [SENTENCE.replace(*slips[who])]}
            case "Ranker":
                return {"ranker": ranking(control, who)}
        return None


def day(number, time_format):
    return (datetime(2024, 1, 1) + timedelta(days=number)).strftime(time_format)


def is_nested(control):
    return "allownested" in map(str.lower, control.attrib)


def for_validator(item):
    """The validator refuses nested choices as the editor stores them, so it gets their names."""
    ticked = [one if isinstance(one, str) else one[-1] for one in item["value"].get("choices", ())]
    return {**item, "value": {**item["value"], "choices": ticked}} if ticked else item


def option(control, who):
    listed = (tag for tag in control.iter() if tag.tag in ("Choice", "Label"))
    options = [tag.get("alias") or tag.get("value") for tag in listed] or OFFERED
    return options[-1 if who == 2 and control.tag != "Taxonomy" else 0]


def ranking(control, who):
    order = ENTRIES[::-1]
    if who is not TRUTH:
        order[2 * who : 2 * who + 2] = order[2 * who + 1], order[2 * who]
    if buckets := [bucket.get("name") for bucket in control.iter("Bucket")]:
        return {buckets[0]: order[:3], buckets[1]: order[3:5], "_": order[5:]}
    return {control.get("name"): order}


def item(control, region, said):
    head = {"from_name": control.get("name"), "to_name": control.get("toName").split(",")[0]}
    value = {**region.get("value", {}), **said}
    return {**head, "type": control.tag.lower(), **region, "value": value}


def matches(found, true):
    """Equal, but that the coordinates of a region may be a little off."""
    if isinstance(true, dict):
        return all(key in found and matches(found[key], true[key]) for key in true)
    if isinstance(true, list):
        return len(found) == len(true) and all(map(matches, found, true))
    if isinstance(true, str) and true.startswith("2024-"):
        return abs(datetime.fromisoformat(found) - datetime.fromisoformat(true)) < timedelta(0.5)
    return found == (pytest.approx(true, rel=0.02) if isinstance(true, int | float) else true)


def test_the_whole_gallery_is_tried():
    assert len(TEMPLATES) >= 63


@pytest.mark.parametrize("name", sorted(TEMPLATES))
def test_a_template_gives_back_the_truth(name, tmp_path):
    template = Template(TEMPLATES[name])
    votes = [template.result(who) for who in ANNOTATORS]
    tasks = [
        {
            "id": n,
            "data": template.data(),
            "annotations": list(map(annotation, (1, 2, 3, 4), votes)),
        }
        for n in TASKS
    ]
    (export := tmp_path / "tasks.json").write_text(json.dumps(tasks), encoding="utf-8")
    (config := tmp_path / "config.xml").write_text(TEMPLATES[name], encoding="utf-8")
    printed = run("aggregate", export, "--label-config", config, "--format", "predictions").stdout
    predictions, validator = json.loads(printed), LabelInterface(TEMPLATES[name])
    truth = [{key: i[key] for key in i if key != "id"} for i in template.result(TRUTH)]
    # A track holds the labels that its video's Labels offer.
    silent = NOTES | {"videoLabels"} if name == "video-object-tracking" else NOTES
    assert {i["from_name"] for i in truth} == {c.get("name") for c in template.controls} - silent
    assert len(predictions) == len(TASKS)
    for prediction in predictions:
        checked = {**prediction, "result": list(map(for_validator, prediction["result"]))}
        assert validator.validate_prediction(checked), prediction
        assert len(prediction["result"]) == len(truth)
        for true in truth:
            assert any(matches(found, true) for found in prediction["result"]), true
