"""The figures on habits: how people treat pre-labels, and the rows of those who have a habit."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ls_misc.engine.data import BoolArray, FloatArray
from ls_misc.engine.quality.accuracy import MIN_JUDGED
from ls_misc.engine.quality.intervals import Estimates, mean_by
from ls_misc.engine.quality.numeric import median_by
from ls_misc.polls.habits import AnnotatorHabit, Habits
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Poll
from ls_misc.quality.base import Quality, estimate_of
from ls_misc.quality.figures import Annotator, Flag, figure
from ls_misc.quality.names import Names
from ls_misc.questions.base import Question
from ls_misc.report.figures import Acceptance
from ls_misc.wording import duration, percent, plural

# Of wrong pre-labels, somebody must have met this many for their share to be shown.
_FEWEST_WRONG = 5


def acceptance_rates(habits: Habits | None, names: Names) -> list[Acceptance]:
    """How each person who saw a pre-label treated it, by falling rate of acceptance."""
    if not habits or not (rates := habits.let_through):
        return []
    poll, people = habits.cast, names.people_in(habits.cast)
    is_edit = poll.prelabelled & ~poll.accepted
    seen, accepted = (
        np.bincount(poll.annotators.codes[votes], minlength=len(people)).tolist()
        for votes in (poll.prelabelled, poll.accepted)
    )
    to_accept, to_edit = _seconds(poll, poll.accepted).tolist(), _seconds(poll, is_edit).tolist()
    stampers = {one.annotator for one in habits.annotators if one.habit == "rubber-stamps"}
    codes = names.in_order(np.flatnonzero(seen).tolist(), people)
    return [
        Acceptance(
            id=names.person_id(poll.annotators.names[code]),
            name=people[code],
            accepted=accepted[code],
            edited=seen[code] - accepted[code],
            accept_rate=figure(accepted[code] / seen[code]),
            edit_rate=figure((seen[code] - accepted[code]) / seen[code]),
            seconds_to_accept=figure(to_accept[code]),
            seconds_to_edit=figure(to_edit[code]),
            let_through=estimate_of(rates, code) if rates.n[code] >= _FEWEST_WRONG else None,
            rubber_stamps=code in stampers,
        )
        for code in sorted(codes, key=lambda code: -accepted[code] / seen[code])
    ]


def _seconds(poll: Poll, votes: BoolArray) -> FloatArray:
    """Each annotator's median time on these votes."""
    annotators = poll.annotators
    return median_by(annotators.codes[votes], poll.lead_time[votes], len(annotators.names))


def annotators_with_habits(habits: Habits, outcome: Outcome, cast: Quality) -> list[Annotator]:
    """The rows of those who have a habit. ``cast`` has the figures on every vote."""
    people, flags = cast.names.people_in(habits.cast), defaultdict(list)
    for one in habits.annotators:
        flags[one.annotator].append(Flag(one.habit, _describe(one, habits.cast, people)))
    # Copiers get no score, since the votes that they copied made the consensus.
    copiers = {one.annotator for one in habits.annotators if one.habit == "copies"}
    scored = list(flags.keys() - copiers) if habits.discounts else []
    scores = _against_consensus(cast.question, outcome, habits, scored)
    return [_row(cast.annotators[code], code, scores, flags[code]) for code in cast.in_order(flags)]


def _describe(found: AnnotatorHabit, poll: Poll, people: Sequence[str]) -> str:
    share, votes = percent(found.share), plural(found.votes, "vote")
    if found.partner is not None:
        return f"gives the same answer as {people[found.partner]} in {share} of {votes}"
    if found.usual is not None:
        usual = percent(found.usual)
        return f"rushes {votes}, and {share} of those match a colleague's where {usual} is usual"
    seconds = figure(float(_seconds(poll, poll.accepted)[found.annotator]))
    pace = f", typically in {duration(seconds)}" if seconds else ""
    return f"rubber-stamps pre-labels, accepting {share} of {found.votes:,}{pace}"


def _against_consensus(
    question: Question, outcome: Outcome, habits: Habits, people: Sequence[int]
) -> Estimates:
    """How right these people's votes are, on the items that have somebody else's own vote."""
    poll, who, items = habits.cast, habits.cast.annotators.codes, habits.cast.items.codes
    has_other = np.bincount(items, ~habits.is_suspect)[items] > ~habits.is_suspect
    rows = np.flatnonzero(
        np.isin(who, people) & has_other & outcome.visible[items] & ~poll.is_ground_truth
    )
    given = [poll.answers.names[code] for code in poll.answers.codes[rows].tolist()]
    true = [outcome.answers[item] for item in items[rows].tolist()]
    credit = question.compare(outcome, given, true).credit if given else np.zeros(0)
    return mean_by(who[rows], credit, len(poll.annotators.names))


def _row(one: Annotator, code: int, scores: Estimates, flags: Sequence[Flag]) -> Annotator:
    """Keep the annotator's counts and times, and clear the scores that rest on agreement."""
    judged = int(scores.n[code])
    score = estimate_of(scores, code) if judged >= MIN_JUDGED else None
    if any(flag.kind == "rushes" for flag in flags):
        # The flag for guessing adds since when.
        flags = [*flags, *(flag for flag in one.flags if flag.kind == "guessing")]
    return replace(
        one,
        judged=judged,
        too_little_data=score is None,
        accuracy=score if one.accuracy else None,
        f1=score if one.f1 else None,
        faults=dict.fromkeys(one.faults) if one.faults else one.faults,
        flags=flags,
        drift=None,
        offset=None,
        distance=None,
        bias=None,
    )
