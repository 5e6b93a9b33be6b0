"""Whether the expected number of wrong labels is true, and whether its range holds the truth.

python -m benchmarks expected-wrong DATA_FOLDER

The real teams are cut to a few random votes on each task. Each set is scored with the usual hard
share that suits the other sets best. The last columns are for the default review tab.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common.datasets import Dataset, cut_to, load_all
from benchmarks.common.measure import print_table
from benchmarks.common.scores import Verdicts, reveal_gold
from benchmarks.common.simulate import REALISTIC
from benchmarks.confidence.calibration import TEAMS, careful_team
from ls_misc.decide.doubts import choose_limit
from ls_misc.engine.auto import Auto
from ls_misc.engine.auto.tuning import Tuning
from ls_misc.engine.data import NO_GOLD
from ls_misc.engine.uncertainty import USUAL_HARD_SHARE

HARD_SHARES = (0.55, 0.65, 0.75, 0.85, 0.95)
FEWEST_GOLD, N_CUTS = 80, 3
GOLD_SIZES = (20, 100)


class Score(NamedTuple):
    """How the confidence did on one project. ``miss`` is the log of the factor it was off by."""

    miss: float
    disputed_gap: float
    calibration_error: float
    is_held: bool
    width: float
    log_loss: float
    in_tab: float
    missed_by_tab: float


def score(dataset: Dataset, hard_share: float = USUAL_HARD_SHARE) -> Score:
    votes, scored = dataset.votes, dataset.truth != NO_GOLD
    consensus = Auto(Tuning(usual_hard_share=hard_share)).aggregate(votes)
    verdicts = Verdicts.of(dataset, consensus)
    confidence, right = verdicts.confidence, verdicts.right
    disputed = (votes.counts.max(axis=1) < votes.per_task)[scored]
    expected, wrong = (1 - confidence).sum(), (~right).sum()
    low, high = consensus.uncertainty.take(scored).count_range(1 - confidence)
    limit = choose_limit(consensus.confidence)
    return Score(
        miss=abs(np.log(expected / max(wrong, 1))),
        disputed_gap=abs((confidence - right)[disputed].mean()),
        calibration_error=verdicts.calibration_error,
        is_held=round(low) <= wrong <= round(high),
        width=(high - low) / len(right),
        log_loss=-np.log(np.where(right, confidence, 1 - confidence)).mean(),
        in_tab=(consensus.confidence < limit).mean(),
        missed_by_tab=(~right & (confidence >= limit)).sum() / max(wrong, 1),
    )


def row(title: str, scores: Sequence[Score]) -> list[str]:
    mean = Score(*np.mean(scores, axis=0))
    figures = [f"{np.exp(mean.miss):.2f}", f"{mean.disputed_gap:.3f}"]
    figures += [f"{mean.calibration_error:.3f}", f"{100 * mean.is_held:.0f} %"]
    tab = [f"{100 * share:.0f} %" for share in (mean.in_tab, mean.missed_by_tab)]
    return [title, str(len(scores)), *figures, f"{100 * mean.width:.1f}", *tab]


def cuts(sets: Sequence[Dataset], n_votes: int) -> list[Dataset]:
    def n_gold(team: Dataset) -> int:
        return np.count_nonzero(team.truth[team.votes.per_task >= n_votes] != NO_GOLD)

    teams = [each for each in sets if each.is_team and n_gold(each) >= FEWEST_GOLD]
    return [cut_to(team, n_votes, seed) for team in teams for seed in range(N_CUTS)]


def source(dataset: Dataset) -> str:
    """What the sets that share their tasks have in common: ``dog`` for ``dog-team`` too."""
    return dataset.name.partition("-")[0]


def real_rows(sets: Sequence[Dataset]) -> Iterator[list[str]]:
    three, two = cuts(sets, 3), cuts(sets, 2)
    groups = {"Teams, 3 votes": three, "Teams, 2 votes": two, "All sets": sets}
    tried = {
        title: [{x: score(each, x) for x in HARD_SHARES} for each in group]
        for title, group in groups.items()
    }
    # Each group counts alike.
    losses = np.array(
        [[by[x].log_loss / len(own) for x in HARD_SHARES] for own in tried.values() for by in own]
    )
    sources = np.array([source(each) for group in groups.values() for each in group])
    chosen = {
        name: HARD_SHARES[losses[sources != name].sum(axis=0).argmin()]
        for name in sorted(set(map(source, sets)))
    }
    print(f"The usual hard share, with each set left out: {chosen}")
    for title, group in groups.items():
        pairs = zip(group, tried[title], strict=True)
        yield row(title, [by[chosen[source(each)]] for each, by in pairs])
    large = [each for each in three if (each.truth != NO_GOLD).sum() >= 2 * max(GOLD_SIZES)]
    for n_gold in (0, *GOLD_SIZES):
        rng, scores = np.random.default_rng(0), []
        for each in large:
            known = rng.permutation(np.flatnonzero(each.truth != NO_GOLD))
            scores.append(score(reveal_gold(each, known[:n_gold]), chosen[source(each)]))
        yield row(f"Larger teams, 3 votes, {n_gold} gold", scores)


def simulated_rows() -> Iterator[list[str]]:
    for title, difficulty in (("independent errors", 0), ("hard tasks", REALISTIC)):
        rng = np.random.default_rng(0)
        teams = [
            careful_team(size, rng, n_classes, n_tasks, guessers, difficulty=difficulty)
            for size in TEAMS
            for n_classes in (2, 5, 25)
            for n_tasks in (300, 3000)
            for guessers in (0, 1)
        ]
        yield row(f"Simulated, {title}", list(map(score, teams)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public vote sets")
    sets = load_all(parser.parse_args().data)
    header = ["Votes", "Projects", "Off by a factor", "Gap on disputed tasks", "Calibration error"]
    header += ["Range holds", "Its width, in points", "Tasks in the tab", "Errors that it misses"]
    print_table(header, [*real_rows(sets), *simulated_rows()])
