"""How well the report finds a change of guideline, and how often it raises a false alarm.

python -m benchmarks guideline [DATA_FOLDER] [--content FOLDER] [--regions FOLDER]

In the simulated projects the change comes halfway, and a date's error is counted in tasks. The
public sets have no times, so their tasks are replayed in seeded random orders, and as they are
listed. An alarm is a finding to act on, and a note says that new tasks may be the cause.
"""

import argparse
import json
import random
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from pathlib import Path

import numpy as np

from benchmarks.common.datasets import load_all
from benchmarks.common.measure import print_table
from benchmarks.common.simulate_spans import CONFIG, result_of, simulate_texts
from benchmarks.models.evidence import read_rows
from ls_misc.decide.decision import Decision
from ls_misc.decide.summary import Summary
from ls_misc.engine.content.features import key_of
from ls_misc.polls.content import Content
from ls_misc.quality.names import Names
from ls_misc.report.guideline import GuidelineChange, guideline_changes
from ls_misc.settings import FileOptions, Method, Rules
from ls_misc.workflows.analyse_files import analyse_files

START, SECONDS_A_TASK = 1_772_000_000, 3600
TITLES = ("Dr", "Mr", "Mrs", "Ms", "Prof", "Sir")
CLASSES = ("Billing", "Delivery", "Returns", "Other")
# A task's text, and the result that the old rule and the new one call for.
Truth = tuple[str, list[dict], list[dict]]


def date_of(task: float) -> str:
    return datetime.fromtimestamp(START + task * SECONDS_A_TASK, timezone.utc).isoformat()


def choice(label: str) -> list[dict]:
    head = {"from_name": "topic", "to_name": "text", "type": "choices"}
    return [{**head, "value": {"choices": [label]}}]


def choices_config(labels: tuple[str, ...]) -> str:
    options = "".join(f'<Choice value="{label}"/>' for label in labels)
    control = f'<Choices name="topic" toName="text">{options}</Choices>'
    return f'<View><Text name="text" value="$text"/>{control}</View>'


@dataclass(frozen=True)
class Project:
    """A simulated project. From halfway on, it has a new rule, other tasks or other people.

    Under the new rule, titles are part of a name, or a ``moved`` share of the first class goes to
    the third. With ``has_keyword``, a word of the text tells which of its tasks those are.
    """

    kind: str = "spans"
    tasks: int = 600
    people: int = 4
    overlap: int = 1
    accuracy: float = 0.9
    changes: bool = True
    moved: float = 0.4
    has_keyword: bool = True
    has_text: bool = True
    keeper: bool = False
    new_batch: bool = False
    new_people: bool = False

    @property
    def config(self) -> str:
        return CONFIG if self.kind == "spans" else choices_config(CLASSES)

    def truths(self, seed: int) -> list[Truth]:
        draw = random.Random(seed)
        return list((self._spans if self.kind == "spans" else self._choices)(draw, seed))

    def _spans(self, draw: random.Random, seed: int) -> Iterator[Truth]:
        texts = simulate_texts(self.tasks, seed=seed)
        if self.new_batch:
            texts[self.tasks // 2 :] = simulate_texts(self.tasks // 2, seed=seed + 1000)
        for text, old in texts:
            new = list(old)
            start, end, label = old[-1]
            if label == "Person" and draw.random() < 0.6:
                title = draw.choice(TITLES) + " "
                text, end = text[:start] + title + text[start:], end + len(title)
                old[-1], new[-1] = (start + len(title), end, label), (start, end, label)
            yield text, result_of(text, old), result_of(text, new)

    def _choices(self, draw: random.Random, seed: int) -> Iterator[Truth]:
        words = ["".join(draw.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(400)]
        for task in range(self.tasks):
            is_new = self.new_batch and task >= self.tasks // 2
            (old,) = draw.choices(range(4), (1, 1, 4, 1) if is_new else None)
            text = draw.choices(words[100:], k=10) + draw.choices(words[25 * old :][:25], k=2)
            is_moved = old == 0 and draw.random() < self.moved
            if is_moved and self.has_keyword:
                text.append("refund")
            shown = " ".join(text) if self.has_text else f"Picture {task}"
            yield shown, choice(CLASSES[old]), choice(CLASSES[2 if is_moved else old])

    def export(self, seed: int) -> list[dict]:
        draw, tasks = random.Random(seed), []
        for number, (text, old, new) in enumerate(self.truths(seed)):
            is_later, votes = number >= self.tasks // 2, []
            for who in draw.sample(range(1, self.people + 1), self.overlap):
                follows = is_later and self.changes and not (self.keeper and who == 1)
                result = new if follows else old
                if is_later and self.new_people:
                    who, result = who + self.people, new
                if draw.random() > self.accuracy:
                    result = result[1:] if self.kind == "spans" else choice(draw.choice(CLASSES))
                votes.append((who, result))
            tasks.append(task_of(number, text, votes))
        return tasks


def task_of(number: int, text: str, votes: list[tuple[int, list[dict]]]) -> dict:
    """The task that was done in this place of the order."""
    annotations = [
        {
            "id": 1000 * number + at + 1,
            "completed_by": who,
            "result": result,
            "created_at": date_of(number),
        }
        for at, (who, result) in enumerate(votes)
    ]
    return {"id": number + 1, "data": {"text": text}, "annotations": annotations}


def decided(tasks: list[dict], config: str, method: str = "auto", **rules: str) -> Decision:
    with tempfile.TemporaryDirectory() as folder:
        export, markup = Path(folder, "tasks.json"), Path(folder, "config.xml")
        export.write_text(json.dumps(tasks))
        markup.write_text(config, encoding="utf-8")
        options = FileOptions(label_config=markup)
        with analyse_files([export], Method(method), Rules(**rules), options) as run:
            return run.decision


def search(tasks: list[dict], config: str) -> tuple[GuidelineChange | None, float]:
    """The change that the report would give, and the CPU seconds of the search."""
    decision = decided(tasks, config, "mv")
    ((question, outcome),) = decision
    texts = {task["id"]: task["data"]["text"] for task in tasks}
    keys = dict(zip(texts, map(key_of, texts.values()), strict=True))
    polls = replace(decision.polls, content={question.name: Content(["text"], texts, keys)})
    started = time.process_time()
    change = next(guideline_changes(question, outcome, polls, Names()), None)
    return change, time.process_time() - started


def alarms(found: list[GuidelineChange | None]) -> list[int]:
    """The numbers of runs, of alarms and of notes."""
    sure = [change.is_sure for change in found if change]
    return [len(found), sum(sure), len(sure) - sum(sure)]


SPANS, CHOICES = Project(), Project("choices")
CHANGES = {
    "Titles": SPANS,
    "Titles, 200 tasks": replace(SPANS, tasks=200),
    "Titles, 3 a task": replace(SPANS, overlap=3),
    "Titles, one keeps to the old rule": replace(SPANS, keeper=True),
    "A word moves 10 % of the tasks": CHOICES,
    "The same, one keeps to the old rule": replace(CHOICES, keeper=True, overlap=2),
    "A class moves, by no word": replace(CHOICES, moved=0.9, has_keyword=False),
    "The same, without text": replace(CHOICES, moved=0.9, has_text=False),
    "10 % of the tasks move, by no word": replace(CHOICES, has_keyword=False),
}
STEADY = {
    f"{project.kind.title()}, {name}": replace(project, changes=False, **what)
    for project in (SPANS, CHOICES)
    for name, what in {
        "steady": {},
        "steady, 3 a task, 70 % right": {"overlap": 3, "accuracy": 0.7},
        "a new batch": {"new_batch": True},
        "new people with another rule": {"new_people": True},
    }.items()
} | {
    "Choices, a new batch, without text": replace(
        CHOICES, changes=False, new_batch=True, has_text=False
    )
}


def simulated_row(project: Project, runs: int) -> list[object]:
    found, seconds = zip(
        *(search(project.export(s), project.config) for s in range(runs)), strict=True
    )
    changes, true = list(filter(None, found)), START + project.tasks // 2 * SECONDS_A_TASK
    errors = [abs(one.since.timestamp() - true) / SECONDS_A_TASK for one in changes]
    error = f"{np.median(errors):.0f}; {max(errors):.0f}" if errors else ""
    named = [who == 1 and project.keeper for one in changes for who in one.keepers]
    return [
        *alarms(list(found)),
        error,
        sum(named),
        len(named) - sum(named),
        f"{np.median(seconds):.2f}",
    ]


def option_row(project: Project) -> list[object]:
    """The wrong labels, those expected without and with the option, and the order of review."""
    tasks, truths = project.export(0), project.truths(0)
    before = decided(tasks, project.config)
    after = decided(tasks, project.config, guideline_changed=date_of(project.tasks // 2))

    def labels(result: list[dict]) -> set[str]:
        values = (item["value"] for item in result)
        return {str([v.get(key) for key in ("start", "end", "labels", "choices")]) for v in values}

    proposals = after.proposals()
    n_wrong = sum(
        len(labels(one.result) - labels(truths[t - 1][2])) for t, one in proposals.items()
    )
    touched = {t + 1 for t, (_, old, new) in enumerate(truths[: project.tasks // 2]) if old != new}
    first = sorted(proposals, key=lambda task: proposals[task].score)[: len(touched)]
    expected = (Summary.of(decision).expected_wrong for decision in (before, after))
    counts = [f"{one.wrong_labels.expected:.0f}" if one else "unknown" for one in expected]
    return [n_wrong, *counts, f"{len(touched.intersection(first))} of {len(touched)}"]


def public_sets(args: argparse.Namespace) -> Iterator[tuple[str, str, list[tuple[str, list]]]]:
    """Each set's kind, its config, and its tasks' texts and votes."""
    for dataset in load_all(args.data) if args.data else ():
        votes = dataset.votes
        by_task: list[list] = [[] for _ in range(votes.n_tasks)]
        for who, task, label in np.c_[votes.annotators, votes.tasks, votes.labels].tolist():
            by_task[task].append((who + 1, choice(f"c{label}")))
        config = choices_config(tuple(f"c{label}" for label in range(votes.n_classes)))
        yield "Votes alone", config, [("", own) for own in by_task]
    for path in sorted(args.content.glob("*/votes-1.csv")) if args.content else ():
        texts, rows = dict(read_rows(path.with_name("tasks.csv"))), read_rows(path)
        people = {who: code for code, who in enumerate(dict.fromkeys(row[1] for row in rows), 1)}
        config = choices_config(tuple({label for *_, label in rows}))
        yield (
            "One vote, with text",
            config,
            [(texts[t], [(people[w], choice(x))]) for t, w, x in rows],
        )
    for path in sorted(args.regions.glob("*/tasks.json")) if args.regions else ():
        config = path.with_name("label_config.xml").read_text(encoding="utf-8")
        if "<Labels" in config and "<Text " in config:
            tasks = json.loads(path.read_text(encoding="utf-8"))
            done = ([(a["completed_by"], a["result"]) for a in t["annotations"]] for t in tasks)
            yield (
                "Spans",
                config,
                [(t["data"]["text"], x) for t, x in zip(tasks, done, strict=True)],
            )


def public_rows(args: argparse.Namespace) -> Iterator[list[object]]:
    found: dict[str, list[GuidelineChange | None]] = {}
    for kind, config, tasks in public_sets(args):
        for seed in range(1 + args.runs // 10):
            order = random.Random(seed).sample(tasks, len(tasks)) if seed else tasks
            export = [task_of(number, *task) for number, task in enumerate(order[:4000])]
            name = f"{kind}, {'shuffled' if seed else 'as listed'}"
            found.setdefault(name, []).append(search(export, config)[0])
    return ([name, *alarms(changes)] for name, changes in found.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--content", type=Path)
    parser.add_argument("--regions", type=Path)
    parser.add_argument("--runs", type=int, default=20)
    args = parser.parse_args()
    counts = ["Runs", "Alarms", "Notes"]
    print_table(
        [
            "Project",
            *counts,
            "Date's error: median; most",
            "Keeper named",
            "Wrongly named",
            "CPU s",
        ],
        ([name, *simulated_row(one, args.runs)] for name, one in (CHANGES | STEADY).items()),
    )
    print_table(
        ["3 a task", "Wrong", "Expected", "With the option", "Touched tasks that come first"],
        (
            [name, *option_row(replace(one, overlap=3))]
            for name, one in CHANGES.items()
            if one.overlap == 1 and not one.keeper
        ),
    )
    print_table(["Public sets", *counts], public_rows(args))
