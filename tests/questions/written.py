"""A project with a transcript, a note, rankings, a date and text on regions."""

from tests.questions.drawn import TEXT, on_text, span
from tests.questions.helpers import choices, item, ticks

BUCKETS = '<Bucket name="good" title="Good"/><Bucket name="bad" title="Bad"/>'
CONFIG = on_text(
    choices("pet", "cat", "dog"),
    '<TextArea name="said" toName="text" editable="true" required="true"/>',
    '<TextArea name="notes" toName="text"/>',
    '<TextArea name="who" toName="text" perRegion="true" displayMode="region-list"/>',
    '<DateTime name="day" toName="text" only="date" format="%d.%m.%Y"/>',
    '<List name="list" value="$list"/><Ranker name="order" toName="list"/>',
    f'<List name="pile" value="$list"/><Ranker name="sorted" toName="pile">{BUCKETS}</Ranker>',
)
DATA = {"text": TEXT, "list": [{"id": n, "title": f"Entry {n}"} for n in ("b", 7, "a", 3)]}
UNTOUCHED = "37ba"


def wrote(name, *texts):
    return {**item(name, "textarea", None), "value": {"text": list(texts)}}


def ranked(order="", **buckets):
    lists = {name: list(ids) for name, ids in (buckets or {"order": order}).items()}
    name, shown = ("sorted", "pile") if buckets else ("order", "list")
    return {**item(name, "ranker", lists), "to_name": shown}


def result(said, who, day, order, good):
    ada = span("Ada", "Person")
    place = {"start": ada["value"]["start"], "end": ada["value"]["end"]}
    return [
        ada,
        *ticks(pet="cat"),
        wrote("said", said, "Good night!"),
        item("day", "datetime", day),
        ranked(order),
        ranked(good=good, bad="7", _=sorted(set("ab3") - set(good))),
        {**wrote("who"), "id": ada["id"], "value": {**place, "text": [who]}},
    ]


RESULTS = [
    result("Well, Ida met Grace today.", "Ada King, Countess", "05.03.2021", "ba73", "ba"),
    result("Well, Ada met Grace.", "Ada Kind, Countess", "03.05.2021", "ab73", "ba"),
    result("Well, Ada meant Grace today.", "Ada King, Countes", "05.03.2021", "ba37", "b"),
]
LABELS = {
    "entity": "Person",
    "pet": "cat",
    "said": "Well, Ada met Grace today.\nGood night!",
    "day": "05.03.2021",
    "order": "b > a > 7 > 3",
    "sorted": "good: b > a; bad: 7",
    "who": "Ada King, Countess",
}


def labels_of(decision):
    return {row.question: row.label for row in decision.rows() if row.task == 1}
