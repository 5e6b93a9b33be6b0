"""How often the report's verdict on a model is right.

python -m benchmarks verdict [MODELS]

``MODELS`` has a folder for each set, with ``votes.csv``, ``models.csv`` and ``reference.csv``. The
last holds other people's votes, which the report never sees.
"""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ls_misc.collect.ledger import Ledger
from ls_misc.collect.polls import Polls
from ls_misc.decide.pipeline import decide
from ls_misc.polls.columns import Column
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.poll import Item, Poll
from ls_misc.quality.names import Names
from ls_misc.questions.kinds.single_choice import SingleChoice
from ls_misc.report.models.figures import Model
from ls_misc.report.models.scoring import report_on_models
from ls_misc.settings import Method

PEOPLE_RIGHT, MODELS_RIGHT = 0.9, (0.7, 0.75, 0.8, 0.85, 0.9, 0.95)
# How many annotators, how many tasks, and how common each class is.
TEAMS = [
    (3, 50, [1 / 3] * 3),
    (3, 200, [1 / 3] * 3),
    (3, 1000, [1 / 3] * 3),
    (2, 200, [1 / 3] * 3),
    (5, 200, [1 / 3] * 3),
    (3, 1000, [0.9, 0.05, 0.05]),
]


def scored(people: pd.DataFrame, models: pd.DataFrame) -> Sequence[Model]:
    def poll(votes: pd.DataFrame) -> Poll:
        items = Column.of([Item(task) for task in votes["task"].tolist()])
        return Poll.build(
            items, *(Column.of(votes[key].tolist()) for key in ("annotator", "label"))
        )

    question = SingleChoice.of_labels("q", {*people["label"], *models["label"]}).in_order(())
    polls = Polls([question], {"q": poll(people)}, Ledger(), models={"q": poll(models)})
    report = report_on_models(decide(polls, Fitter(Method("mv").build())), Names())
    return report.questions[0].versions.rows


def simulated(n_people: int, n_tasks: int, shares: Sequence[float], runs: int) -> dict[str, str]:
    rng, said = np.random.default_rng(0), Counter[tuple[str, str]]()

    def votes(truth: np.ndarray, rates: Sequence[float], names: Sequence[object]) -> pd.DataFrame:
        right = rng.random((len(rates), n_tasks)) < np.array(rates)[:, None]
        labels = np.where(right, truth, (truth + rng.integers(1, 3, right.shape)) % 3)
        who, tasks = np.indices(right.shape).reshape(2, -1)
        columns = tasks, np.take(np.array(names), who), np.take(list("abc"), labels.ravel())
        return pd.DataFrame(dict(zip(("task", "annotator", "label"), columns, strict=True)))

    names = [f"{rate:.0%}" for rate in MODELS_RIGHT]
    for _ in range(runs):
        truth = rng.choice(3, n_tasks, p=shares)
        people = votes(truth, [PEOPLE_RIGHT] * n_people, range(n_people))
        found = scored(people, votes(truth, MODELS_RIGHT, names))
        said.update((model.version, model.verdict.answer) for model in found)
    team = f"{n_people} people, {n_tasks} tasks, commonest class {max(shares):.0%}"
    return {"team": team} | {
        name: " / ".join(f"{100 * said[name, answer] / runs:.0f}" for answer in ("yes", "no"))
        for name in names
    }


def public(folder: Path) -> Iterator[dict[str, object]]:
    people, models, reference = (
        pd.read_csv(folder / f"{name}.csv", dtype={"label": str})
        for name in ("votes", "models", "reference")
    )

    def held_out(votes: pd.DataFrame) -> float:
        pairs = votes.merge(reference, on="task")
        return float((pairs["label_x"] == pairs["label_y"]).groupby(pairs["task"]).mean().mean())

    for model in scored(people, models):
        others = model.scores.others
        assert others is not None
        assert others.annotator is not None
        yield {
            "set": folder.name,
            "model": model.version,
            **{key: value for key, value in vars(model.verdict).items() if key != "reason"},
            "lead": others.model.value - others.annotator.value,
            "held-out lead": held_out(models[models["annotator"] == model.version])
            - held_out(people),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="?")
    parser.add_argument("--runs", type=int, default=200)
    arguments = parser.parse_args()
    runs = arguments.runs
    if root := arguments.models:
        rows = [row for file in sorted(root.glob("*/votes.csv")) for row in public(file.parent)]
        print(pd.DataFrame(rows).round(3).to_string(index=False), end="\n\n")
    print(f"Yes / no in % of {runs} runs, by how often the model is right. People: {PEOPLE_RIGHT}")
    print(pd.DataFrame(simulated(*team, runs) for team in TEAMS).to_string(index=False))
