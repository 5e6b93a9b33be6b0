"""The ranking of the contestants in a ``Pairwise`` question, and what to bear in mind about it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy import special

from ls_misc.engine.data import FloatArray
from ls_misc.engine.quality.bradley_terry import BradleyTerry
from ls_misc.engine.quality.intervals import Estimates
from ls_misc.engine.quality.scores import Scores, shares_by
from ls_misc.errors import InputError
from ls_misc.polls.columns import Column
from ls_misc.quality.base import IN_HEAT_MAP, estimate_of
from ls_misc.quality.figures import Estimate, figure
from ls_misc.report.figures import Contestant, HeadToHead, Ranking
from ls_misc.wording import listing, percent, plural, quoted

# Elo's scale, on which a lead of 400 points is odds of ten to one.
_MEAN_RATING, _POINTS = 1000, 400 / math.log(10)


def rank(pairs: Column[tuple[str, ...]], left_wins: Scores) -> tuple[Ranking, list[str]]:
    """Return the ranking, and notes on it. ``pairs`` has each task's left and right contestant."""
    sides = Column.of([name for pair in pairs.names for name in pair]).sorted()
    names, (left, right) = sides.names, sides.codes.reshape(-1, 2)[pairs.codes].T
    if (left == right).all():
        raise InputError(
            "The two fields of --by are equal on every task, so there is no contest.", option="--by"
        )
    model = BradleyTerry(left, right, left_wins, len(names))
    strengths, win_rates = model.strengths(), model.win_rates()
    ratings = _converted(strengths, lambda odds: _MEAN_RATING + _POINTS * odds)
    chances = _converted(strengths, special.expit)

    # The last of the strengths is that of the left side, which is no contestant.
    sizes = np.bincount(model.components)[model.components]
    order = np.lexsort((-ratings.value[:-1].round(3), model.components, -sizes))
    order = order[sizes[order] > 1]
    leagues = Column.of(model.components[order].tolist()).codes + 1
    best, worst = model.ranks()
    contestants = [
        Contestant(
            name=names[code],
            league=league,
            best_rank=int(best[code]),
            worst_rank=int(worst[code]),
            comparisons=int(win_rates.n[code]),
            win_rate=estimate_of(win_rates, code),
            rating=_open_ended(estimate_of(ratings, code), win_rates.value[code]),
        )
        for code, league in zip(order.tolist(), leagues.tolist(), strict=True)
    ]
    top, everywhere = order[:IN_HEAT_MAP], np.zeros_like(left)
    rates, meetings = (table[np.ix_(top, top)].tolist() for table in model.head_to_head())
    ranking = Ranking(
        contestants=contestants,
        head_to_head=HeadToHead([list(map(figure, row)) for row in rates], meetings),
        ties=int((left_wins.given == 0.5).sum()),
        against_itself=int((left == right).sum()),
        left_wins=estimate_of(shares_by(everywhere, np.arange(len(left)), left_wins, 1), 0),
        left_wins_between_equals=estimate_of(chances, -1),
    )
    return ranking, list(_notes(ranking))


def _converted(estimates: Estimates, convert: Callable[[FloatArray], FloatArray]) -> Estimates:
    value, low, high = map(convert, (estimates.value, estimates.low, estimates.high))
    return Estimates(value, low, high, estimates.n)


def _open_ended(rating: Estimate | None, win_rate: float) -> Estimate | None:
    """Drop the interval's upper end for a contestant who never lost, or the lower if never won."""
    if rating is None or 0 < win_rate < 1:
        return rating
    return replace(rating, high=None) if win_rate else replace(rating, low=None)


def _notes(ranking: Ranking) -> Iterator[str]:
    if (n_leagues := ranking.contestants[-1].league) > 1:
        yield (
            f"The contestants form {n_leagues} leagues that no comparison links. Ratings and win "
            "rates cannot be compared across leagues."
        )
    if (side := ranking.left_wins_between_equals) is None:
        yield (
            "Contestants do not change sides, so a liking for one side would pass for strength. "
            "Choose the sides at random."
        )
    elif side.low and side.high and not side.low <= 0.5 <= side.high:
        yield (
            f"Annotators favour the {'left' if side.value > 0.5 else 'right'}: between equals it "
            f"wins {percent(max(side.value, 1 - side.value))} of the time. Ratings allow for that, "
            "and win rates do not."
        )
    for rate, verb, limit in ((1, "lost", "upper"), (0, "won", "lower")):
        who = [c.name for c in ranking.contestants if c.win_rate and c.win_rate.value == rate]
        if who:
            names = listing(map(quoted, who), 3)
            yield f"{names} never {verb}, so the rating has no {limit} limit."
    if ranking.against_itself:
        yield (
            f"On {plural(ranking.against_itself, 'task')} a contestant met itself. That counts "
            "only toward how often the left one wins."
        )
