"""Tasks on which simulated people worked from a simulated model's answers, of every kind."""

import random
import string

from tests.questions.helpers import annotation, choices, item, view

PETS = ["cat", "dog", "bird"]
TEXT = "Ann met Bob in Rome and then they both flew on to Oslo with Eve"
SIGNS = ("parent", "ids", "origins", "times")


def _region(kind, **value):
    return {"from_name": "q", "to_name": "text", "type": kind, "value": value}


def _words(task, label):
    own, shared = random.Random(3 * task + label), random.Random(-task)
    return " ".join("".join(r.sample(string.ascii_lowercase, 5)) for r in (shared, own, shared))


# For each kind, its control, and the result that stands for one of three labels on a task.
KINDS = {
    "choice": (choices("q", *PETS), lambda _, k: [item("q", "choices", [PETS[k]])]),
    "ticks": (
        choices("q", *PETS, choice="multiple"),
        lambda _, k: [item("q", "choices", PETS[:k])][:k],
    ),
    "number": (
        '<Number name="q" toName="text"/>',
        lambda task, k: [item("q", "number", task + 40 * k)],
    ),
    "text": (
        '<TextArea name="q" toName="text" required="true"/>',
        lambda task, k: [{**item("q", "textarea", 0), "value": {"text": [_words(task, k)]}}],
    ),
    "spans": (
        '<Labels name="q" toName="text"><Label value="PER"/></Labels>',
        lambda _, k: [
            _region("labels", start=at, end=at + 3, labels=["PER"]) for at in (0, 8, 60)[: k + 1]
        ],
    ),
    "boxes": (
        '<Image name="photo" value="$photo"/>'
        '<RectangleLabels name="q" toName="photo"><Label value="cat"/></RectangleLabels>',
        lambda task, k: [
            {
                **_region(
                    "rectanglelabels", x=x, y=task % 50, width=9, height=9, rectanglelabels=["cat"]
                ),
                "to_name": "photo",
            }
            for x in (1, 20 + 20 * k)
        ],
    ),
}


def config_of(kind):
    return view(KINDS[kind][0])


def raw_tasks(team, kind="choice", signs=SIGNS):
    """Tasks as the API lists them, whose annotations have these signs. People count from 1."""
    result_of, tasks = KINDS[kind][1], []
    for at in range(len(team.truth)):
        shown = [] if team.shown is None else result_of(at, int(team.shown[at]))
        annotations = []
        for person, label in enumerate(team.labels[:, at].tolist()):
            result = [_marked(one, shown, at, signs) for one in result_of(at, label)]
            fields = {"parent_prediction": at + 1} if "parent" in signs else {}
            fields |= {"lead_time": team.seconds[person, at]} if "times" in signs else {}
            annotations += [annotation(person + 1, result, **fields)] if label >= 0 else []
        result = [{**one, "id": f"{at}-{n}"} for n, one in enumerate(shown)]
        predictions = [{"id": at + 1, "model_version": "v1", "result": result}]
        tasks.append(
            {
                "id": at + 1,
                "data": {"text": TEXT, "photo": "photo.png"},
                "annotations": annotations,
                "predictions": [] if team.shown is None else predictions,
            }
        )
    return tasks


def _marked(one, shown, task, signs):
    """As the editor does, an edit keeps the id of the item that it changes."""
    is_new = one not in shown and (not shown or "start" in one["value"])
    position = shown.index(one) if one in shown else len(shown) - 1
    origin = "prediction" if one in shown else "manual" if is_new else "prediction-changed"
    marks = {"id": f"{task}-{position}"} if "ids" in signs and not is_new else {}
    return {**one, **marks, **({"origin": origin} if "origins" in signs else {})}
