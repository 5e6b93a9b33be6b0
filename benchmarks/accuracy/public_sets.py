"""The default method beside its peers on the public vote sets.

python -m benchmarks public-sets DATA_FOLDER
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from benchmarks.common.datasets import Dataset, load_all
from benchmarks.common.measure import fresh, print_table, run_call
from benchmarks.common.methods import crowd_kit
from benchmarks.common.scores import calibration_error, read_peers
from ls_misc.engine.aggregators.majority_vote import MajorityVote
from ls_misc.engine.auto import Auto
from ls_misc.engine.auto.tuning import Tuning

# These change no label of a set without ground truth.
NOT_VARIED = ("fair_gold", "clustering_weight")


@dataclass(frozen=True)
class Result:
    """One method on one set. The votes are all that it is given."""

    error: float
    calibration: float
    seconds: float


def measure(dataset: Dataset) -> tuple[Result, Result]:
    """Auto and crowd-kit, one after the other so that both meet the same machine."""
    runs = map(run_call, (lambda: Auto().aggregate(fresh(dataset.votes)), crowd_kit(dataset.votes)))
    ours, theirs = (
        Result(dataset.error(run.result), calibration_error(dataset, run.result), run.seconds)
        for run in runs
    )
    return ours, theirs


def family(name: str) -> str:
    """Sets that share annotators or tasks."""
    stem = name.split("-")[0]
    return "trec" if stem == "relevance" else stem


def leave_one_family_out(sets: list[Dataset]) -> np.ndarray:
    """Each set's error with every constant doubled, kept or halved, as suits the other families."""

    def errors(tuning: Tuning) -> list[float]:
        return [each.error(Auto(tuning).aggregate(each.votes)) for each in sets]

    usual, families = errors(Tuning()), np.array([family(each.name) for each in sets])
    chosen: dict[str, dict[str, float]] = {own: {} for own in families}
    for constant in fields(Tuning):
        if constant.name in NOT_VARIED:
            continue
        # Doubled, Tucker's threshold is out of reach. That comes first, so that it wins a tie.
        values = [constant.type(constant.default * factor) for factor in (2, 1, 0.5)]
        tunings = [replace(Tuning(), **{constant.name: value}) for value in values]
        table = np.array([usual if each == Tuning() else errors(each) for each in tunings])
        for own, picked in chosen.items():
            picked[constant.name] = values[table[:, families != own].mean(axis=1).argmin()]
    methods = (Auto(Tuning(**chosen[own])) for own in families)
    return np.array([s.error(m.aggregate(s.votes)) for s, m in zip(sets, methods, strict=True)])


def error_rows(sets: list[Dataset], errors: dict[str, np.ndarray]) -> Iterator[list[str]]:
    table = np.column_stack(list(errors.values()))
    majority = np.array([each.error(MajorityVote().aggregate(each.votes)) for each in sets])
    team = np.array([each.is_team for each in sets])
    rows = {each.name: row for each, row in zip(sets, table, strict=True)}
    for title, chosen in (("full sets", ~team), ("team sets", team), ("sets", team | ~team)):
        if chosen.any():
            rows[f"**Mean of {chosen.sum()} {title}**"] = table[chosen].mean(axis=0)
    rows["**Worst loss to majority**"] = (table - majority[:, None]).max(axis=0)
    for title, row in rows.items():
        yield [title, *(f"{round(value, 2) + 0:.2f}" for value in row)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public vote sets, with peers.csv")
    parser.add_argument("--quick", action="store_true", help="skip leaving families out")
    args = parser.parse_args()
    sets = sorted(load_all(args.data), key=lambda each: each.is_team)
    ours, theirs = zip(*map(measure, sets), strict=True)

    errors = read_peers(args.data / "peers.csv", sets)
    errors["auto"] = np.array([result.error for result in ours])
    if not args.quick:
        errors["auto, family left out"] = leave_one_family_out(sets)
    print_table(["Error, %", *errors], error_rows(sets, errors))

    calibration = [np.mean([result.calibration for result in side]) for side in (theirs, ours)]
    seconds = [sum(result.seconds for result in side) for side in (theirs, ours)]
    rows = [
        ["Expected calibration error, mean", *(f"{value:.3f}" for value in calibration)],
        ["Time for all sets", *(f"{value:.1f} s ({value / seconds[0]:.2f})" for value in seconds)],
    ]
    print_table(["", "crowd-kit DS", "auto"], rows)
