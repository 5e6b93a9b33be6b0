"""Flag the annotators who have begun to guess."""

from collections.abc import Sequence
from datetime import datetime, timezone

from ls_misc.engine.fusion.comparison import Comparison, Distance
from ls_misc.engine.quality.guessing import GuessingSpell, find_guessing
from ls_misc.engine.quality.references import TimedVotes
from ls_misc.polls.columns import Column
from ls_misc.polls.poll import Poll
from ls_misc.quality.figures import Flag
from ls_misc.quality.names import Names
from ls_misc.wording import listing, percent


def guessers(poll: Poll, names: Names, compared: Comparison, distance: Distance) -> dict[int, Flag]:
    """Flag each annotator who may be guessing, or has stopped agreeing with one who may be."""
    tasks = Column.of(poll.tasks).codes[poll.items.codes]
    votes = TimedVotes(
        poll.annotators.codes, tasks, poll.answers.codes, poll.is_ground_truth, poll.cast_at
    )
    people = names.people_in(poll)
    found: dict[int, Flag] = {}
    for spell in find_guessing(votes, compared, distance):
        disagrees_with = [people[code] for code in names.in_order(spell.disagrees_with, people)]
        found[spell.annotator] = _flag(spell, disagrees_with)
        for code in spell.disagrees_with:
            found.setdefault(code, _flag(spell, [people[spell.annotator]]))
    return found


def _flag(spell: GuessingSpell, disagrees_with: Sequence[str]) -> Flag:
    since = datetime.fromtimestamp(spell.since, timezone.utc)
    habit = (
        f"has stopped agreeing with {listing(disagrees_with, 3)}"
        if disagrees_with
        else "may be guessing"
    )
    where = " on rare classes" if spell.is_rare_only else ""
    text = (
        f"{habit} since {since:%Y-%m-%d %H:%M} UTC: {percent(spell.after)} of {spell.votes:,} votes"
        f"{where} match, down from {percent(spell.before)}"
    )
    return Flag(
        "at-odds" if disagrees_with else "guessing", text, since.isoformat(timespec="seconds")
    )
