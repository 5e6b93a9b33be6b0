"""Put the patterns found in an annotator's answers into words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ls_misc.engine.data import BoolArray, FloatArray
from ls_misc.engine.quality import flags
from ls_misc.engine.quality.accuracy import Trends
from ls_misc.engine.quality.intervals import Estimates
from ls_misc.polls.fitter import Problem
from ls_misc.quality.base import Quality
from ls_misc.quality.figures import Flag
from ls_misc.quality.judged_fits import JudgedFit
from ls_misc.questions.similarity import Title
from ls_misc.wording import listing, percent, quoted

# Below the team: even the top of the annotator's interval is this far under the others' median.
_BELOW_TEAM_BY = 0.1


def find_flags(
    quality: Quality,
    fits: Sequence[JudgedFit],
    accuracy: Estimates,
    drift: Trends,
    by_content: BoolArray,
) -> dict[int, list[Flag]]:
    """The flags of each annotator who has any.

    Those who are judged ``by_content`` can only be below the team.
    """
    found: dict[int, list[Flag]] = {}
    for code, flag in _patterns(quality, fits):
        # A constant or swapped answer also looks like guessing. The first pattern says the most.
        found.setdefault(code, [flag])
    # A decline that most of the team shares is due to the tasks.
    shared = min(_median_of_rest(drift.change), 0)
    for code in np.flatnonzero(drift.drifting & (drift.change < 2 * shared)).tolist():
        earlier, later = map(percent, drift.periods[code].reshape(2, -1).mean(axis=1))
        text = f"has become less accurate, from about {earlier} to {later}"
        found.setdefault(code, []).append(Flag("declining", text))
    found = {code: own for code, own in found.items() if not by_content[code]}
    for code, flag in below_team(accuracy, "is right about {} of the time").items():
        found.setdefault(code, [flag])
    return found


def below_team(accuracy: Estimates, wording: str) -> dict[int, Flag]:
    """The flags of those who are well below the rest. ``wording`` has a place for the accuracy."""
    team = _median_of_rest(accuracy.value)
    text = f"{wording}, against {percent(team)} for the team"
    weak = np.flatnonzero(accuracy.high < team - _BELOW_TEAM_BY).tolist()
    return {code: Flag("below-team", text.format(percent(accuracy.value[code]))) for code in weak}


def _median_of_rest(values: FloatArray) -> float:
    """The median without the lowest value, or 0 if no other is left."""
    rest = np.sort(values[np.isfinite(values)])[1:]
    return float(np.median(rest)) if len(rest) else 0.0


def _patterns(quality: Quality, fits: Sequence[JudgedFit]) -> Iterator[tuple[int, Flag]]:
    """Yield the annotators who answer constantly, swap classes or guess, in that order."""
    if not fits:
        return
    judgements, votes = [fit.judgements for fit in fits], quality.answers
    for code in np.flatnonzero(flags.constant(judgements)).tolist():
        counts = np.bincount(votes.labels[votes.annotators == code])
        usual = quality.poll.answers.names[int(counts.argmax())]
        answer = quoted(quality.classes.title(quality.question.show(usual)))
        share = counts.max() / counts.sum()
        where = f"every {quality.unit}" if share == 1 else f"{percent(share)} of {quality.unit}s"
        yield code, Flag("constant", f"answers {answer} on {where}")
    if any(fit.votes.n_tasks > votes.n_tasks for fit in fits):
        return  # Only the options that somebody ticked were fitted, so chance is unknown.
    swaps = defaultdict(list)
    for swap in flags.swaps(judgements):
        swaps[swap.annotator].append(swap)
    for code, own in swaps.items():
        yield (
            code,
            Flag(
                "swapped",
                _describe_swaps(own, [fit.problem for fit in fits], quality.classes.title),
            ),
        )
    for code in np.flatnonzero(flags.random(judgements)).tolist():
        yield code, Flag("random", "does little better than guessing")


def _describe_swaps(swaps: Sequence[flags.Swap], problems: Sequence[Problem], title: Title) -> str:
    if problems[0].option is not None:
        options = dict.fromkeys(quoted(title(str(problems[swap.part].option))) for swap in swaps)
        return f"ticks {listing(options, 3)} the wrong way round"
    names = list(map(title, problems[0].classes))
    pairs = {(swap.verdict, swap.answer) for swap in swaps}
    if len(pairs) == 2 and pairs == {pair[::-1] for pair in pairs}:
        first, second = min(pairs)
        return f"swaps {quoted(names[first])} and {quoted(names[second])}"
    mistakes = (f"{quoted(names[swap.answer])} for {quoted(names[swap.verdict])}" for swap in swaps)
    return f"answers {listing(mistakes, 3)}"
