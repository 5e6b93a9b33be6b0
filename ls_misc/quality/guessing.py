"""Flag the annotators who have begun to guess."""

from collections.abc import Sequence
from datetime import datetime, timezone

from ls_misc.engine.fusion.comparison import Comparison
from ls_misc.engine.quality.guessing import Turn, turns
from ls_misc.engine.quality.witnesses import Ballots, Distance
from ls_misc.polls.columns import Column
from ls_misc.polls.poll import Poll
from ls_misc.quality.figures import Flag
from ls_misc.quality.names import Names
from ls_misc.wording import listing, percent


def guessers(poll: Poll, names: Names, compared: Comparison, distance: Distance) -> dict[int, Flag]:
    """Flag each annotator who may be guessing, or has stopped agreeing with one who may be."""
    tasks = Column.of(poll.tasks).codes[poll.items.codes]
    ballots = Ballots(
        poll.annotators.codes, tasks, poll.answers.codes, poll.is_ground_truth, poll.cast_at
    )
    people = names.people_in(poll)
    found: dict[int, Flag] = {}
    for turn in turns(ballots, compared, distance):
        rivals = [people[code] for code in names.in_order(turn.rivals, people)]
        found[turn.annotator] = _flag(turn, rivals)
        for code in turn.rivals:
            found.setdefault(code, _flag(turn, [people[turn.annotator]]))
    return found


def _flag(turn: Turn, rivals: Sequence[str]) -> Flag:
    since = datetime.fromtimestamp(turn.since, timezone.utc)
    habit = f"has stopped agreeing with {listing(rivals, 3)}" if rivals else "may be guessing"
    where = " on rare classes" if turn.is_rare_only else ""
    text = (
        f"{habit} since {since:%Y-%m-%d %H:%M} UTC: {percent(turn.after)} of {turn.votes:,} votes"
        f"{where} match, down from {percent(turn.before)}"
    )
    return Flag("at-odds" if rivals else "guessing", text, since.isoformat(timespec="seconds"))
