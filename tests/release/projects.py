"""The projects of simulated votes that the release was run on."""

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
