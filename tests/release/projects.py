"""The projects of simulated votes that the releases were run on."""

import random

CONFIG = """
<View>
  <Text name="text" value="$text"/>
  <Text name="other" value="$other"/>
  <Pairwise name="better" toName="text,other"/>
  <Choices name="tone" toName="text">
    <Choice value="Positive" alias="P"/><Choice value="Negative" alias="N"/>
  </Choices>
  <Choices name="why" toName="text" visibleWhen="choice-selected" whenTagName="tone"
           whenChoiceValue="Positive">
    <Choice value="Price"/><Choice value="Café"/>
  </Choices>
  <Choices name="colours" toName="text" choice="multiple">
    <Choice value="Red"/><Choice value="Green"/>
  </Choices>
  <Choices name="places" toName="text" choice="multiple" allowNested="true">
    <Choice value="Europe"><Choice value="Spain"/><Choice value="Italy"/></Choice>
    <Choice value="Asia"/>
  </Choices>
  <Choices name="meal" toName="text" allowNested="true">
    <Choice value="Warm"><Choice value="Soup"/><Choice value="Stew"/></Choice>
    <Choice value="Salad"/>
  </Choices>
  <Choices name="reply" toName="text" value="$options"/>
  <Rating name="stars" toName="text"/>
  <Number name="weight" toName="text" min="0" step="0.5"/>
  <Taxonomy name="thing" toName="text" leafsOnly="true">
    <Choice value="Fruit"><Choice value="Apple"/><Choice value="Pear"/></Choice>
    <Choice value="Tool" alias="T"><Choice value="Saw"/></Choice>
  </Taxonomy>
  <Taxonomy name="topics" toName="text">
    <Choice value="Art"><Choice value="Film"/></Choice><Choice value="Sport"/>
  </Taxonomy>
  <Image name="pages" valueList="$pages"/>
  <Choices name="side" toName="pages" perItem="true">
    <Choice value="Front"/><Choice value="Back"/>
  </Choices>
</View>
"""
DATA = {
    "text": "The first review",
    "other": "The second review",
    "options": [{"value": "Thank you", "alias": "thanks"}, {"value": "Sorry"}],
    "pages": ["front.png", "back.png"],
}
# A question and its item -> its type, and the answers that it may get. None leaves it out.
ANSWERS = {
    ("better", None): ("pairwise", ["left", "right"]),
    ("tone", None): ("choices", [["P"], ["N"]]),
    ("why", None): ("choices", [["Price"], ["Café"]]),
    ("colours", None): ("choices", [None, ["Red"], ["Red", "Green"]]),
    ("places", None): ("choices", [[["Europe", "Spain"]], [["Europe", "Italy"]]]),
    ("meal", None): ("choices", [[["Warm", "Soup"]], [["Salad"]]]),
    ("reply", None): ("choices", [["thanks"], ["Sorry"]]),
    ("stars", None): ("rating", [2, 3, 5]),
    ("weight", None): ("number", [2.5, 3, 40]),
    ("thing", None): ("taxonomy", [[["Fruit", "Apple"]], [["Fruit", "Pear"]], [["T", "Saw"]]]),
    ("topics", None): ("taxonomy", [[["Art", "Film"], ["Sport"]], [["Sport"]]]),
    ("side", 0): ("choices", [["Front"], ["Back"]]),
    ("side", 1): ("choices", [["Front"], ["Back"]]),
}
TICKS = (
    '<View><Text name="text" value="$text"/><Choices name="pet" toName="text" choice="multiple">'
    '<Choice value="cat"/><Choice value="dog"/></Choices></View>'
)


def every_kind(live):
    return _project(live, CONFIG, ANSWERS)


def nothing_ticked(live):
    return _project(live, TICKS, {("pet", None): ("choices", [None, None, ["cat"], ["dog"]])})


def _project(live, config, questions):
    """Four annotators on 20 tasks. Each gives a random answer one time in four."""
    draw, tasks = random.Random(0), []
    for _ in range(20):
        truth = {key: draw.choice(answers) for key, (_, answers) in questions.items()}
        annotations = []
        for annotator in range(1, 5):
            given = {
                key: draw.choice(answers) if draw.random() < 0.25 else truth[key]
                for key, (_, answers) in questions.items()
            }
            if given.get(("tone", None)) == ["N"]:
                del given["why", None]
            result = [_item(*key, questions[key][0], a) for key, a in given.items() if a]
            annotations.append(live.annotation(annotator, result, lead_time=annotator))
        tasks.append({"data": DATA, "annotations": annotations})
    project = live.project(config)
    live.add_tasks(project, tasks)
    return project


def _item(name, index, kind, answer):
    value = {"selected" if kind == "pairwise" else kind: answer}
    to_name = name if kind == "pairwise" else "text"
    place = {"to_name": to_name} if index is None else {"to_name": "pages", "item_index": index}
    return {"from_name": name, "type": kind, "value": value, **place}


REGIONS = """
<View>
  <Text name="text" value="$text"/>
  <Labels name="entity" toName="text"><Label value="Person"/><Label value="Place"/></Labels>
  <Relations><Relation value="visits"/></Relations>
  <Choices name="sure" toName="text" perRegion="true">
    <Choice value="Yes"/><Choice value="No"/>
  </Choices>
  <Choices name="pet" toName="text"><Choice value="cat"/><Choice value="dog"/></Choices>
  <TextArea name="said" toName="text" required="true"/>
  <DateTime name="day" toName="text" only="date"/>
  <List name="list" value="$list"/><Ranker name="order" toName="list"/>
  <Image name="photo" value="$photo"/>
  <RectangleLabels name="box" toName="photo">
    <Label value="Car"/><Label value="Bus"/>
  </RectangleLabels>
</View>
"""
SENTENCE = "The baker went to Lisbon"
N_TASKS = 60


def regions(live):
    """Four annotators and a model. Annotator 4 rushes every other task, and guesses there."""
    draw, tasks = random.Random(0), []
    entries = [{"id": name, "title": name} for name in "abc"]
    for number in range(N_TASKS):
        pet, annotations = draw.choice(["cat", "dog"]), []
        for annotator in range(1, 5):
            is_rushed = annotator == 4 and number % 2
            result = _drawing(draw, pet, error=0.8 if is_rushed else 0.08)
            annotations.append(live.annotation(annotator, result, lead_time=1 if is_rushed else 20))
        prediction = {"model_version": "tagger", "result": _drawing(draw, pet, error=0.08)}
        data = {"text": SENTENCE, "photo": f"{number}.png", "list": entries}
        tasks.append({"data": data, "annotations": annotations, "predictions": [prediction]})
    project = live.project(REGIONS)
    live.add_tasks(project, tasks)
    return project


def _drawing(draw, pet, error):
    """A result that answers every question of REGIONS, each wrongly with the chance ``error``."""

    def either(right, wrong):
        return wrong if draw.random() < error else right

    def item(name, to_name, kind, value, **fields):
        return {"from_name": name, "to_name": to_name, "type": kind, "value": value, **fields}

    person, place = (f"r{draw.getrandbits(32)}" for _ in range(2))
    baker = {"start": 4, "end": 9, "text": "baker"}
    lisbon = {"start": 18, "end": 24, "text": "Lisbon"}
    corner = {axis: round(draw.gauss(20, 0.5), 2) for axis in "xy"}
    box = {**corner, "width": 30, "height": 40, "rotation": 0}
    box["rectanglelabels"] = [either("Car", "Bus")]
    size = {"original_width": 640, "original_height": 480}
    return [
        item("entity", "text", "labels", {**baker, "labels": ["Person"]}, id=person),
        item("sure", "text", "choices", {**baker, "choices": [either("Yes", "No")]}, id=person),
        item(
            "entity", "text", "labels", {**lisbon, "labels": [either("Place", "Person")]}, id=place
        ),
        item(
            "pet", "text", "choices", {"choices": [either(pet, "dog" if pet == "cat" else "cat")]}
        ),
        item("said", "text", "textarea", {"text": [either(SENTENCE, "The maker went to Lisbon")]}),
        item("day", "text", "datetime", {"datetime": either("2021-03-05", "2021-05-03")}),
        item("order", "list", "ranker", {"ranker": {"order": list(either("cab", "cba"))}}),
        item("box", "photo", "rectanglelabels", box, id=f"b{person}", **size),
        {
            "type": "relation",
            "from_id": person,
            "to_id": place,
            "direction": "right",
            "labels": ["visits"],
        },
    ]
