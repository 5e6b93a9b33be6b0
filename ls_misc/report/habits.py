"""Accept and edit rates, the habits that were found, and figures that those have not swayed."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ls_misc.engine.quality.accuracy import MIN_JUDGED
from ls_misc.engine.quality.intervals import Estimates, mean_by
from ls_misc.engine.quality.numeric import median_by
from ls_misc.polls.habits import AnnotatorHabit, Habits
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Poll
from ls_misc.quality.base import Quality, estimate_of
from ls_misc.quality.figures import Agreement, Annotator, Dispute, Flag, Listing, figure
from ls_misc.quality.names import Names
from ls_misc.questions.base import Question
from ls_misc.report.figures import Acceptance, QuestionReport
from ls_misc.wording import duration, percent, plural

# Of wrong pre-labels, somebody must have met this many for their share to be shown.
_FEWEST_WRONG = 5
_SET_ASIDE = "Votes that were stamped, copied or rushed were set aside."


def with_worth(
    report: QuestionReport,
    question: Question,
    quality: Quality,
    measure: Callable[[Poll], Quality],
    limit: int,
) -> tuple[QuestionReport, Quality]:
    """Votes that were set aside were chosen by their answers, so what is left is no fair sample.

    The team is measured again on the votes that no habit touched, and disputes show every vote.
    """
    outcome = quality.outcome
    if not (habits := outcome.habits):
        return report, quality
    names = quality.names.people_in(habits.cast)
    rates = _acceptance(habits, quality.names)
    report = replace(report, prelabels=list(rates.values()))
    if not habits.set_aside:
        return report, quality
    everybody = measure(habits.cast)
    own = (
        habits.cast.take(np.flatnonzero(~habits.is_suspect))
        if habits.is_suspect.any()
        else habits.cast
    )
    agreement, confused, annotators = Agreement(0, 0, None), None, []
    if len(people := own.without_gold()):
        team = everybody if own is habits.cast else measure(own)
        agreement = (team if people is own else measure(people)).agreement()
        confused, annotators = (
            team.confused() if agreement.compared else None,
            team.ranked(report.listed),
        )

    flags = defaultdict(list)
    for charge in habits.annotators:
        flags[charge.annotator].append(Flag(charge.habit, _accusation(charge, names, rates)))
    # A copy agrees with the consensus that its original helped to make, which shows nothing.
    copiers = {charge.annotator for charge in habits.annotators if charge.habit == "copies"}
    scores = _against_consensus(question, outcome, habits, list(flags.keys() - copiers))
    charged = [_charged(everybody, code, scores, flags[code]) for code in everybody.in_order(flags)]
    ids = {one.id for one in charged}
    annotators = charged + [one for one in annotators if one.id not in ids]
    report = replace(
        report,
        votes=int(habits.cast.people_per_item.sum()),
        agreement=agreement,
        annotators=annotators,
        listed=min(report.listed + len(charged), len(annotators)),
        confused=confused,
        not_measured=int(habits.is_suspect.sum()),
    )
    # The regions of a consensus know only the marks that they were merged from.
    if question.is_drawn:
        return report, quality
    quality = replace(everybody, outcome=replace(outcome, poll=habits.cast))
    differing = report.differs_from_majority
    differing = differing and _overruled(differing, quality, everybody.outcome, outcome, limit)
    return replace(
        report, disputed=quality.disputed(limit), differs_from_majority=differing
    ), quality


def _overruled(
    listed: Listing[Dispute], quality: Quality, majority: Outcome, outcome: Outcome, limit: int
) -> Listing[Dispute]:
    """Those that are ``listed``, and the items whose majority was set aside."""
    pairs = zip(outcome.answers, majority.answers, strict=True)
    differs = np.array([ours not in (None, theirs) for ours, theirs in pairs])
    items = np.flatnonzero(differs & ~majority.tied & (outcome.poll.set_aside > 0))
    more, known = (
        quality.overruling(majority, items, limit),
        {(r.task, r.item) for r in listed.rows},
    )
    new = [replace(r, reason=_SET_ASIDE) for r in more.rows if (r.task, r.item) not in known]
    total = listed.total + more.total - len(more.rows) + len(new)
    return Listing(total, sorted([*listed.rows, *new], key=lambda r: r.confidence or 0)[:limit])


def _acceptance(habits: Habits, names: Names) -> dict[int, Acceptance]:
    if not (passed := habits.let_through):
        return {}
    poll, who = habits.cast, habits.cast.annotators.codes
    people = names.people_in(poll)
    kinds = poll.accepted, poll.prelabelled & ~poll.accepted
    accepted, edited = (np.bincount(who[rows], minlength=len(people)).tolist() for rows in kinds)
    to_accept, to_edit = (median_by(who[r], poll.lead_time[r], len(people)).tolist() for r in kinds)
    stampers = {charge.annotator for charge in habits.annotators if charge.habit == "rubber-stamps"}
    seen = {code: n for code, n in enumerate(map(sum, zip(accepted, edited, strict=True))) if n}
    return {
        code: Acceptance(
            id=names.person_id(poll.annotators.names[code]),
            name=people[code],
            accepted=accepted[code],
            edited=edited[code],
            accept_rate=figure(accepted[code] / seen[code]),
            edit_rate=figure(edited[code] / seen[code]),
            seconds_to_accept=figure(to_accept[code]),
            seconds_to_edit=figure(to_edit[code]),
            let_through=estimate_of(passed, code) if passed.n[code] >= _FEWEST_WRONG else None,
            rubber_stamps=code in stampers,
        )
        for code in sorted(
            names.in_order(seen, people), key=lambda code: -accepted[code] / seen[code]
        )
    }


def _accusation(charge: AnnotatorHabit, names: Sequence[str], rates: dict[int, Acceptance]) -> str:
    share, votes = percent(charge.share), plural(charge.votes, "vote")
    if charge.partner is not None:
        return f"gives the same answer as {names[charge.partner]} in {share} of {votes}"
    if charge.usual is not None:
        usual = percent(charge.usual)
        return f"rushes {votes}, and {share} of those match a colleague's where {usual} is usual"
    seconds = rates[charge.annotator].seconds_to_accept
    pace = f", typically in {duration(seconds)}" if seconds else ""
    return f"rubber-stamps pre-labels, accepting {share} of {charge.votes:,}{pace}"


def _against_consensus(
    question: Question, outcome: Outcome, habits: Habits, people: Sequence[int]
) -> Estimates:
    """How right these people's votes are, on the items that somebody else did the work on."""
    poll, who, items = habits.cast, habits.cast.annotators.codes, habits.cast.items.codes
    has_other = np.bincount(items, ~habits.is_suspect)[items] > ~habits.is_suspect
    rows = np.flatnonzero(
        np.isin(who, people) & has_other & outcome.visible[items] & ~poll.is_ground_truth
    )
    given = [poll.answers.names[code] for code in poll.answers.codes[rows].tolist()]
    true = [outcome.answers[item] for item in items[rows].tolist()]
    credit = question.compare(outcome, given, true).credit if given else np.zeros(0)
    return mean_by(who[rows], credit, len(poll.annotators.names))


def _charged(everybody: Quality, code: int, scores: Estimates, flags: Sequence[Flag]) -> Annotator:
    """Their counts and times stand. What came of comparing votes is inflated, and goes."""
    one, judged = everybody.annotators[code], int(scores.n[code])
    score = estimate_of(scores, code) if judged >= MIN_JUDGED else None
    if any(flag.kind == "rushes" for flag in flags):  # This one says since when.
        flags = [*flags, *(flag for flag in one.flags if flag.kind == "guessing")]
    return replace(
        one,
        judged=judged,
        too_little_data=score is None,
        accuracy=one.accuracy and score,
        f1=one.f1 and score,
        faults=one.faults and dict.fromkeys(one.faults),
        flags=flags,
        drift=None,
        offset=None,
        distance=None,
    )
