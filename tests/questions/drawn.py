"""Short ways to write regions, and to read the merged ones."""

from itertools import count

from label_studio_sdk.label_interface import LabelInterface

_ids = count(1)
SIZE = {"original_width": 400, "original_height": 200, "image_rotation": 0}
TEXT = "Ada met Grace in New York City 🙂\r\nand then in Paris."


def labels(*names):
    return "".join(f'<Label value="{name}"/>' for name in names)


def on_text(*controls):
    entities = f'<Labels name="entity" toName="text">{labels("Person", "Place")}</Labels>'
    return f'<View><Text name="text" value="$text"/>{entities}{"".join(controls)}</View>'


def on_image(*controls, image='value="$image"'):
    return f'<View><Image name="image" {image}/>{"".join(controls)}</View>'


BOXES = f'<RectangleLabels name="thing" toName="image">{labels("cat", "dog")}</RectangleLabels>'


def span(words, label, key=None):
    start = TEXT.index(words)
    value = {"start": start, "end": start + len(words), "text": words, "labels": [label]}
    head = {"id": key or f"s{next(_ids)}", "from_name": "entity", "to_name": "text"}
    return {**head, "type": "labels", "value": value}


def box(x, y, label="cat", width=20, height=30, key=None, **fields):
    place = {"x": x, "y": y, "width": width, "height": height, "rotation": 0}
    head = {"id": key or f"b{next(_ids)}", "from_name": "thing", "to_name": "image", **SIZE}
    value = {**place, "rectanglelabels": [label]}
    return {**head, "type": "rectanglelabels", "value": value, **fields}


def said_of(region, control, kind, answer):
    """The item in which another control says something of a region."""
    place = {key: value for key, value in region["value"].items() if key != region["type"]}
    return {**region, "from_name": control, "type": kind, "value": {**place, kind: answer}}


def link(first, second, *names, direction="right"):
    ends = {"from_id": first["id"], "to_id": second["id"]}
    return {"type": "relation", **ends, "direction": direction, "labels": list(names)}


def merged(decision, config, number=1, min_votes=2):
    """A task's proposed result, which Label Studio's validator must accept."""
    proposal = decision.needing(min_votes).proposals()[number]
    body = {"model_version": "ls-misc", "score": proposal.score, "result": proposal.result}
    assert LabelInterface(config).validate_prediction(body), body
    return proposal.result


def spans_in(result):
    found = (item["value"] for item in result if item["type"] == "labels")
    return [(TEXT[value["start"] : value["end"]], *value["labels"]) for value in found]
