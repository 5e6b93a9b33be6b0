"""How soon a guesser is named on regions, text, numbers and options.

python -m benchmarks guessing-kinds

Three simulated people vote on each task. The flags are read after each task.
"""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.annotators.guessing import AIM
from ls_misc.collect.tasks import collect
from ls_misc.decide.pipeline import decide
from ls_misc.engine.aggregators.majority_vote import MajorityVote
from ls_misc.polls.fitter import Fitter
from ls_misc.quality.kinds import quality_of
from ls_misc.quality.names import Names
from ls_misc.questions.config.parse import parse_config
from ls_misc.records.tasks import Annotation, Task
from ls_misc.settings import Rules

RECORD = 60
Rng = np.random.Generator
LABELS = '<Label value="a"/><Label value="b"/>'


# Each gives a careful person's values: ``truth`` draws the task's answer, and ``own`` their slips.


def spans(truth: Rng, own: Rng) -> list[dict[str, Any]]:
    starts = truth.choice(30, truth.integers(1, 4), replace=False) * 10
    return [
        {
            "start": start,
            "end": start + 5 + int(own.random() < 0.08),
            "labels": ["ab"[start % 20 > 0]],
        }
        for start in starts.tolist()
        if own.random() > 0.08
    ]


def boxes(truth: Rng, own: Rng) -> list[dict[str, Any]]:
    corners = truth.uniform(5, 70, (truth.integers(1, 4), 2))
    return [
        {"x": x, "y": y, "width": 20, "height": 20, "rotation": 0, "rectanglelabels": ["a"]}
        for x, y in (corners + own.normal(0, 1.2, corners.shape)).tolist()
        if own.random() > 0.1
    ]


def text(truth: Rng, own: Rng) -> list[dict[str, Any]]:
    words = np.where(
        own.random(10) < 0.08, own.integers(200, size=10), truth.integers(200, size=10)
    )
    return [{"text": [" ".join(f"w{word}" for word in words)]}]


def number(truth: Rng, own: Rng) -> list[dict[str, Any]]:
    return [{"number": round(truth.normal(50, 10) + own.normal(0, 2), 1)}]


def rating(truth: Rng, own: Rng) -> list[dict[str, Any]]:
    return [{"rating": int(np.clip(round(truth.integers(1, 6) + own.normal(0, 0.5)), 1, 5))}]


def options(truth: Rng, own: Rng) -> list[dict[str, Any]]:
    ticked = (truth.random(6) < 0.35) ^ (own.random(6) < 0.07)
    return [{"choices": list(map(str, np.flatnonzero(ticked)))}]


CHOICES = "".join(f'<Choice value="{n}"/>' for n in range(6))
KINDS: dict[Callable[[Rng, Rng], list[dict[str, Any]]], tuple[str, str, str]] = {
    spans: ("Labels", "", LABELS),
    boxes: ("RectangleLabels", "", LABELS),
    text: ("TextArea", "", ""),
    number: ("Number", "", ""),
    rating: ("Rating", "", ""),
    options: ("Choices", 'choice="multiple"', CHOICES),
}


def simulate(kind: Callable[[Rng, Rng], Any], seed: int, steady: int, guesses: int) -> list[Task]:
    """Annotator 1 turns to guessing: to answers that would suit some other task."""
    own, tasks = np.random.default_rng(seed), []
    head = {"from_name": "q", "to_name": "it", "type": KINDS[kind][0].lower()}
    head |= {"original_width": 400, "original_height": 400} if kind is boxes else {}
    for task in range(1, steady + guesses + 1):
        votes = []
        for who in (1, 2, 3):
            truth = own if who == 1 and task > steady else np.random.default_rng([seed, task])
            result = tuple(
                {**head, "id": f"r{n}", "value": value} for n, value in enumerate(kind(truth, own))
            )
            at = 1.7e9 + 60 * task
            votes.append(Annotation(task * 10 + who, who, result, created_at=at, updated_at=at))
        tasks.append(Task(task, tuple(votes), {}))
    return tasks


def named(kind: Callable[[Rng, Rng], Any], tasks: list[Task]) -> list[object]:
    tag, attributes, inside = KINDS[kind]
    shown = "Image" if kind is boxes else "Text"
    control = f'<{tag} name="q" toName="it" {attributes}>{inside}</{tag}>'
    config = parse_config(f'<View><{shown} name="it" value="$it"/>{control}</View>')
    ((question, outcome),) = decide(collect(tasks, config, Rules()), Fitter(MajorityVote()))
    people = quality_of(question, outcome, Names()).annotators
    return [one.id for one in people if {f.kind for f in one.flags} & {"guessing", "at-odds"}]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    runs = parser.parse_args().runs
    for kind in KINDS:
        delays, wronged = [], 0
        for seed in range(runs):
            tasks, others, delay = simulate(kind, seed, RECORD, 2 * AIM), set(), np.inf
            for end in range(RECORD // 3, len(tasks) + 1):
                found = named(kind, tasks[:end])
                others |= {who for who in found if who != 1 or end <= RECORD}
                if 1 in found and end > RECORD:
                    delay = end - RECORD
                    break
            delays.append(delay)
            wronged += len(others)
        print(
            f"{kind.__name__:8} median {np.median(delays):3.0f}   within {AIM} "
            f"{np.mean(np.array(delays) <= AIM):4.0%}   {wronged} wrongly named in {runs} runs",
            flush=True,
        )
