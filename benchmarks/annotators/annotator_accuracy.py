"""How close annotators' estimated accuracies are, beside two peers.

python -m benchmarks annotator-accuracy DATA_FOLDER
python -m benchmarks annotator-accuracy CONTENT_FOLDER --by-content

An annotator's true accuracy is the share of their gold-scored votes that are right. Errors are in
percentage points, averaged over the annotators with 30 or more such votes. Simulated careful
teams follow the public sets. With --by-content each task has one vote.
"""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import ls_misc
from benchmarks.common.datasets import Dataset, load_all
from benchmarks.common.methods import crowd_kit_table
from benchmarks.common.simulate import simulate
from benchmarks.models.content import Set
from ls_misc.decide.accuracy import ExpectedWrong
from ls_misc.engine.aggregators.majority_vote import MajorityVote
from ls_misc.engine.data import NO_GOLD, FloatArray, Votes
from ls_misc.engine.quality.accuracy import VoteScores, accuracy
from ls_misc.engine.quality.intervals import mean_by
from ls_misc.engine.quality.leave_one_out import judge
from ls_misc.settings import Method

MIN_SCORED = 30


def agreement_with(votes: Votes, probabilities: FloatArray) -> FloatArray:
    """The mean probability of each annotator's own answers."""
    own = probabilities[votes.tasks, votes.labels]
    return mean_by(votes.annotators, own, votes.n_annotators).value


def majority(votes: Votes) -> FloatArray:
    leaders = MajorityVote().aggregate(votes).leaders
    return agreement_with(votes, leaders / leaders.sum(axis=1, keepdims=True))


def crowd_kit(votes: Votes) -> FloatArray:
    """The diagonal of each confusion matrix, weighted by the class prior."""
    from crowdkit.aggregation import DawidSkene

    model = DawidSkene().fit(crowd_kit_table(votes))
    estimate = np.zeros(votes.n_annotators)
    for label, prior in model.priors_.items():
        diagonal = model.errors_[label].xs(label, level="label")
        estimate[diagonal.index] += prior * diagonal.to_numpy()
    return estimate


def measure(dataset: Dataset, probabilities: FloatArray) -> dict[str, float] | None:
    """The mean absolute error of each estimator, and how our intervals did."""
    votes = dataset.votes
    scored = dataset.truth[votes.tasks] != NO_GOLD
    right = dataset.truth[votes.tasks] == votes.labels
    truth = mean_by(votes.annotators[scored], right[scored], votes.n_annotators)
    keep = truth.n >= MIN_SCORED
    if not keep.any():
        return None
    scores = VoteScores.of(judge(votes, probabilities))
    ours = accuracy(scores)
    estimates = {
        "majority": majority(votes),
        "crowd-kit": crowd_kit(votes),
        "ls-misc": ours.value,
        "consensus": agreement_with(votes, probabilities),
        "low score": mean_by(scores.annotators, scores.agreement, votes.n_annotators).value,
        "high score": mean_by(scores.annotators, scores.corrected, votes.n_annotators).value,
    }
    percentages = {
        **{name: np.abs(value - truth.value) for name, value in estimates.items()},
        "covered %": (ours.low <= truth.value) & (truth.value <= ours.high),
        "too high %": truth.value < ours.low,
        "width": ours.high - ours.low,
    }
    means = {name: 100 * values[keep].mean() for name, values in percentages.items()}
    return {"annotators": keep.sum(), **means}


def measure_by_content(one: Set) -> dict[str, float]:
    """How the report's estimates, suspects and range of errors do on a set's lone votes."""
    votes = pd.DataFrame(one.votes("1"), columns=["task", "annotator", "label"])
    result = ls_misc.aggregate(votes, texts=one.texts)
    scored = votes[votes.task.isin(one.gold)]
    is_right = scored.label == scored.task.map(one.gold)
    truth = is_right.groupby(scored.annotator).agg(truth="mean", scored="size")
    people = result.annotator_frame().join(truth, on="annotator").query(f"scored >= {MIN_SCORED}")
    judged, flagged = people.dropna(subset="accuracy"), people.loc[people["flags"].map(len) > 0]
    is_suspect = scored.task.map(lambda task: result.tasks[task].suggested is not None)
    wrong = result.summary.expected_wrong or ExpectedWrong()
    return {
        "annotators": len(people),
        "estimated": len(judged),
        "rank correlation": judged.accuracy.corr(judged.truth, method="spearman"),
        "error": 100 * (judged.accuracy - judged.truth).abs().mean(),
        "covered %": 100 * judged.truth.between(judged.accuracy_low, judged.accuracy_high).mean(),
        "width": 100 * (judged.accuracy_high - judged.accuracy_low).mean(),
        "flagged": len(flagged),
        "best flagged %": 100 * flagged.truth.max(),
        "suspects": is_suspect.sum(),
        "suspects wrong %": 100 * (1 - is_right[is_suspect].mean()),
        "wrong %": 100 * (1 - is_right.mean()),
        "expected from %": 100 * wrong.wrong_answers_low / len(votes),
        "to %": 100 * wrong.wrong_answers_high / len(votes),
    }


def careful_teams() -> Iterator[Dataset]:
    """Two to six people, who are from 86 to 95 % right."""
    shapes = [(2, 2), (3, 2), (3, 3), (4, 2), (4, 3), (5, 5), (6, 2), (6, 3)]
    for seed, ((size, overlap), n_classes) in enumerate(product(shapes, (2, 4, 10))):
        skill = np.linspace(0.86, 0.95, size).tolist()
        team = simulate(1000, size, n_classes, votes_per_task=overlap, accuracy=skill, seed=seed)
        yield replace(team, name=f"{overlap} of {size} people, {n_classes} classes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("datasets", type=Path)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--by-content", action="store_true", help="judge lone votes by content")
    arguments = parser.parse_args()
    if arguments.by_content:
        sets = (Set(path.parent) for path in sorted(arguments.datasets.glob("*/tasks.csv")))
        rows = {one.name: measure_by_content(one) for one in sets}
        print(pd.DataFrame(rows).T.round(2).to_string())
        return
    method = Method(arguments.method).build()

    def table_of(datasets: Iterable[Dataset]) -> pd.DataFrame:
        rows = {d.name: measure(d, method.aggregate(d.votes).probabilities) for d in datasets}
        return pd.DataFrame({name: row for name, row in rows.items() if row}).T

    table, simulated = table_of(load_all(arguments.datasets)), table_of(careful_teams())
    is_team = table.index.str.endswith("-team")
    means = {"full sets": table[~is_team], "team sets": table[is_team], "all sets": table}
    means["simulated teams"] = simulated
    summary = pd.DataFrame({f"{len(sets)} {name}": sets.mean() for name, sets in means.items()}).T
    print(pd.concat([table, simulated, summary]).round(2).to_string())
    for peer in ("majority", "crowd-kit"):
        wins = (table["ls-misc"] < table[peer]).sum()
        print(f"Closer than {peer} on {wins} of {len(table)} sets")
