"""What a simulated model gains on each kind of question.

python -m benchmarks evidence-kinds

Half the tasks have two people's votes, and the rest have one.
"""

import argparse
import random
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

from benchmarks.common.measure import print_table
from ls_misc.collect.tasks import collect
from ls_misc.decide.decision import Decision
from ls_misc.decide.pipeline import decide
from ls_misc.polls.fitter import Fitter
from ls_misc.questions.config.parse import parse_config
from ls_misc.records import Json
from ls_misc.records.parse import parse_task
from ls_misc.settings import Method, Rules

N_TASKS = 1200
PEOPLE = 0.25
MODELS = {"Better": 0.1, "As good": PEOPLE, "Worse": 0.45, "Guessing": 1.0}
OPTIONS = "abcd"
CHOICES = "".join(f'<Choice value="{option}"/>' for option in OPTIONS)
BRANCHES = "".join(f'<Choice value="{top}">{CHOICES}</Choice>' for top in "xy")
LABELS = CHOICES.replace("Choice", "Label")
_IDS = count()

# Takes a function that draws the next part of an answer from among some values.
Draw = Callable[[Sequence[Any]], Any]


class Kind(NamedTuple):
    controls: str
    answer: Callable[[Draw], list[Json]]


def _item(kind: str, value: Json, name: str = "q", **more: str) -> Json:
    return {"from_name": name, "to_name": "text", "type": kind, "value": value, **more}


def _kind(
    tag: str, key: str, value: Callable[[Draw], Any], inner: str = "", more: str = ""
) -> Kind:
    control = f'<{tag} name="q" toName="text" {more}>{inner}</{tag}>'
    return Kind(control, lambda draw: [_item(tag.lower(), {key: value(draw)})])


def _spans(draw: Draw) -> list[Json]:
    result = []
    for start in range(0, 120, 10):
        # An id that a model's region has too would mean that its pre-label was accepted.
        place, name = {"start": start, "end": start + 5}, f"r{next(_IDS)}"
        label, tone = draw([None, None, *OPTIONS]), draw(OPTIONS)
        if label:
            result.append(_item("labels", {**place, "labels": [label]}, id=name))
            result.append(_item("choices", {**place, "choices": [tone]}, "tone", id=name))
    return result


KINDS = {
    "Choice": _kind("Choices", "choices", lambda draw: [draw(OPTIONS)], CHOICES),
    "Rating": _kind("Rating", "rating", lambda draw: draw(range(1, 6))),
    "Multiple choice": _kind(
        "Choices",
        "choices",
        lambda draw: [option for option in OPTIONS if draw([True, False])],
        CHOICES,
        'choice="multiple"',
    ),
    "Taxonomy": _kind("Taxonomy", "taxonomy", lambda draw: [[draw("xy"), draw(OPTIONS)]], BRANCHES),
    "Number": _kind("Number", "number", lambda draw: sum(draw(range(20)) for _ in range(20))),
    "Text": _kind(
        "TextArea",
        "text",
        lambda draw: [" ".join(f"w{draw(range(99))}" for _ in range(8))],
        more='required="true"',
    ),
    "Spans": Kind(
        f'<Labels name="q" toName="text">{LABELS}</Labels>'
        f'<Choices name="tone" toName="text" perRegion="true">{CHOICES}</Choices>',
        _spans,
    ),
}


def result(kind: Kind, task: int, voter: object, noise: float) -> list[Json]:
    """The task's true answer, with the share ``noise`` of its parts drawn anew."""
    true, own = random.Random(task), random.Random(f"{task} {voter}")

    def draw(values: Sequence[Any]) -> Any:
        right = true.choice(values)
        return own.choice(values) if own.random() < noise else right

    return kind.answer(draw)


def decided(kind: Kind, models: Mapping[str, float], n_tasks: int = N_TASKS) -> Decision:
    """``models`` has the noise of each version that is to have a say."""
    tasks = (
        {
            "id": task,
            "annotations": [
                {"completed_by": who, "result": result(kind, task, who, PEOPLE)}
                for who in (1 + task % 3, 1 + (task + 1) % 3)[: 1 + task % 2]
            ],
            "predictions": [
                {"model_version": version, "result": result(kind, task, version, noise)}
                for version, noise in models.items()
            ],
        }
        for task in range(n_tasks)
    )
    config = parse_config(f'<View><Text name="text" value="$text"/>{kind.controls}</View>')
    polls = collect(map(parse_task, tasks), config, Rules(with_models=list(models)))
    return decide(polls, Fitter(Method().build()))


def score(kind: Kind, decision: Decision) -> float:
    """In %, by the measure that the report has for models."""
    question, outcome = next(iter(decision))
    results = (result(kind, int(task), None, 0) for task in outcome.poll.tasks)
    true = [question.read([i for i in found if i["from_name"] == "q"]) for found in results]
    found = question.compare(outcome, true, outcome.answers)
    return float(100 * found.hits.sum() / found.trials.sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=N_TASKS)
    n_tasks = parser.parse_args().tasks
    runs = [{}, *({"model": noise} for noise in MODELS.values())]
    print_table(
        ["Question", "People alone", *MODELS],
        (
            [name, *(f"{score(kind, decided(kind, models, n_tasks)):.1f}" for models in runs)]
            for name, kind in KINDS.items()
        ),
    )
