"""What needs a person's attention, in plain words and most pressing first."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timezone
from functools import partial

from ls_misc.decide.summary import Summary
from ls_misc.engine.quality.accuracy import MIN_JUDGED
from ls_misc.quality.figures import Annotator, FlagKind, MarkAgreement
from ls_misc.quality.names import Names
from ls_misc.report.figures import Finding, QuestionReport
from ls_misc.wording import decimal, listing, percent, plural, quoted

# Krippendorff's thresholds of alpha, for reliable data and for tentative conclusions.
RELIABLE, TENTATIVE = 0.8, 0.667
_NAMED_ONE_BY_ONE = 2
_OFTEN_CONFUSED = 0.1
_ENOUGH_MIX_UPS = 10
# The flags whose advice is to go over tasks with the person.
_NEED_FEEDBACK = {"random", "below-team", "misses", "mislabels", "loose"}

# For each flag: what several annotators do, in words, and what to do about it.
_FLAGS: dict[FlagKind, tuple[str, str]] = {
    "old-rule": (
        "keep to an old rule",
        "The others label these differently since then. Tell them of the change, and have them "
        "update what they have saved since.",
    ),
    "guessing": (
        "may have turned to guessing",
        "Look at a few of those tasks, and ask what changed. If they are guesses, leave them out.",
    ),
    "at-odds": (
        "have stopped agreeing with one another",
        "Either side may be guessing, or the tasks may have become much harder. A third person "
        "or ground truth on the latest tasks would tell.",
    ),
    "rubber-stamps": (
        "rubber-stamp pre-labels",
        "They accept pre-labels that are wrong, so their acceptance counts for little. Ask them "
        "to check each task, or turn pre-labelling off.",
    ),
    "copies": (
        "copy a colleague",
        "They agree more than people who work alone can, so their equal votes count once. Ask how "
        'they work: only "Label All Tasks" hides the answers of colleagues.',
    ),
    "rushes": (
        "answer too quickly to have looked",
        "Those votes took under a fifth of the usual time, and count only where a task has no "
        "other. Ask what the hurry is.",
    ),
    "constant": (
        "keep to one answer",
        "These votes say nothing about the tasks. Ask what happened before assigning more work.",
    ),
    "swapped": (
        "give one class for another",
        "A mistake this regular is usually a misread instruction or a wrong hotkey.",
    ),
    "random": (
        "do little better than guessing",
        "Go through a few of their tasks together before assigning more work.",
    ),
    "biased": (
        "answer higher or lower than the others",
        "A steady difference is a matter of standards rather than of care. Agree on an example "
        "for each part of the scale.",
    ),
    "declining": (
        "have become less accurate",
        "Compare their early and recent tasks: the work may have changed, or their attention.",
    ),
    "below-team": (
        "are well below the rest of the team",
        "Go over some disputed tasks with them, to see how they err.",
    ),
    "untouched": (
        "leave most rankings untouched",
        "The editor stores a ranking even if nothing was moved, so those count for little. Ask "
        "whether they agree with the order shown, or have overlooked the question.",
    ),
    "misses": (
        "miss much of what the others mark",
        "Go over some disputed tasks with them. They may stop early, or skip unclear cases.",
    ),
    "invents": (
        "mark much that nobody else does",
        "Look at their extra marks on disputed tasks. If those are right, the rest miss them.",
    ),
    "mislabels": (
        "often give another label than the rest",
        "Go over the labels with them. A regular mix-up may be a misread rule or a wrong hotkey.",
    ),
    "loose": (
        "place their marks loosely",
        "Show them a few examples of where a mark should begin and end.",
    ),
}


def grade(agreement: float) -> str:
    return "good" if agreement >= RELIABLE else "fair" if agreement >= TENTATIVE else "low"


def findings(
    questions: Sequence[QuestionReport],
    summary: Summary,
    names: Names,
    project: int | None,
    n_doubtful: int,
    limit: float,
    default_limit: float,
    guideline_changed_at: float | None,
) -> list[Finding]:
    """Return all findings: lost votes first, then what needs action, and then the notes.

    ``n_doubtful`` tasks are under ``limit``, and ``review`` would choose ``default_limit``.
    """
    review = "review {project}"
    if guideline_changed_at is not None:  # Without the option, a review has no outdated tasks.
        changed_at = datetime.fromtimestamp(guideline_changed_at, timezone.utc)
        review += f" --guideline-changed {changed_at.isoformat()}"
    found = [
        replace(finding, question=question.name)
        for question in questions
        for finding in (
            *_on_outdated(question, _command(project, review)),
            *_on_agreement(question, project),
            *_on_content(question, project),
            *_on_annotators(question, project, shows_ids=not names.is_anonymous),
            *_on_classes(question),
        )
    ]
    if n_doubtful:
        option = "" if limit == default_limit else f" --max-confidence {limit:g}"
        command = _command(project, review + option)
        found.append(_on_tasks(n_doubtful, summary, limit, command))
    if not questions:
        advice = "Report again once work has begun."
        found.append(Finding("act", "There are no votes yet", advice, kind="no-votes"))
    title = "A warning on the votes read"
    found += [Finding("note", title, text, kind="warning") for text in summary.other_warnings]
    # Lost votes come first, because they make every other figure wrong.
    lost = [
        Finding("act", x.title, x.advice, x.options, x.question, kind="lost-votes")
        for x in summary.lost_votes
    ]
    return lost + sorted(found, key=lambda finding: finding.level != "act")


def _command(project: int | None, text: str) -> str | None:
    return None if project is None else "ls-misc " + text.format(project=f"--project {project}")


def _on_outdated(question: QuestionReport, command: str | None) -> Iterator[Finding]:
    if n_outdated := question.statuses.get("outdated", 0):
        yield Finding(
            "act",
            f"{plural(n_outdated, question.unit)} {'has' if n_outdated == 1 else 'have'} no vote "
            "since the guideline changed",
            "Have them reviewed or redone. Those that the change most likely touches come first.",
            command,
            section="doubtful",
            kind="outdated",
        )


def _on_agreement(question: QuestionReport, project: int | None) -> Iterator[Finding]:
    alpha, lone = question.agreement.alpha, question.statuses.get("single-vote", 0)
    marks = question.agreement.marks
    if marks:
        yield from _on_marks(question, marks)
    elif alpha and alpha.value < TENTATIVE:
        yield _on_low_alpha(question, alpha.value)
    elif question.agreement.compared > 1 and not alpha:
        advice = "So agreement is undefined. Check that the other answers can be chosen."
        title = "Everybody gives the same answer"
        yield Finding("note", title, advice, section="agreement", kind="one-answer")
    # Lone votes are fine if their content, some overlap or ground truth shows how good they are.
    if question.is_checked_by_content:
        return
    checked = question.agreement.compared + sum(a.ground_truth_votes for a in question.annotators)
    # A region that one person found has one vote, however many saw its task.
    if checked < min(lone / 25, MIN_JUDGED) and question.unit in ("task", "item"):
        yield Finding(
            "note" if question.agreement.compared else "act",
            f"{plural(lone, question.unit)} {'has' if lone == 1 else 'have'} only one vote",
            "A lone vote is not a consensus, and nothing checks it. Have more people label each.",
            _command(project, "setup {project} --overlap 3"),
            kind="lone-votes",
        )


def _on_content(question: QuestionReport, project: int | None) -> Iterator[Finding]:
    if n_suspects := question.suspects - question.statuses.get("corrected", 0):
        yield Finding(
            "act",
            f"{plural(n_suspects, 'label')} may be wrong, going by the tasks' content",
            "Tasks with similar content got another label. Have somebody look at them again.",
            _command(project, "review {project}"),
            section="disputed",
            kind="suspects",
        )
    if n_groups := question.same_content.total:
        yield Finding(
            "note",
            f"{plural(n_groups, 'group')} of tasks {'has' if n_groups == 1 else 'have'} the same "
            "content and different labels",
            "Choose one label for each group. If people differ on purpose, add a rule to the "
            "instructions.",
            section="same-content",
            kind="same-content",
        )


def _on_low_alpha(question: QuestionReport, alpha: float) -> Finding:
    agreement, cause = question.agreement, _cause_of_disagreement(question)
    raw, ac1 = agreement.raw or 0, agreement.gwet_ac1 or 0
    # Most options of a multiple choice go unticked, so its AC1 is high however people differ.
    if ac1 < RELIABLE or agreement.options:
        advice = f"It is {decimal(alpha)}, where 0 is chance and {decimal(RELIABLE)} is the usual"
        return _low_agreement(f"{advice} aim. {cause}")
    disputed = agreement.compared - agreement.unanimous
    is_telling = disputed >= _ENOUGH_MIX_UPS
    verdict = f"If they matter, so does this. {cause}" if is_telling else "That is too few to tell."
    return Finding(
        "act" if is_telling else "note",
        "A rare class makes alpha low",
        f"Alpha is {decimal(alpha)}, but raw agreement is {percent(raw)} and Gwet's AC1 is "
        f"{decimal(ac1)}. Most votes are for one class, so alpha turns on the rest, which are "
        f"disputed on {plural(disputed, question.unit)}. {verdict}",
        section="agreement",
        kind="low-agreement",
    )


def _low_agreement(advice: str) -> Finding:
    return Finding("act", "Agreement is low", advice, section="agreement", kind="low-agreement")


def _on_marks(question: QuestionReport, marks: MarkAgreement) -> Iterator[Finding]:
    """Yield findings on regions or relations by F1, since similar tasks alone can lower alpha."""
    if marks.f1 and marks.f1.value < TENTATIVE:
        if (without := marks.f1_without_flagged or 0) > marks.f1.value:
            cause = f"Without the flagged annotators it is {percent(without)}."
        elif 1 - (marks.f1_lenient or 0) < (1 - marks.f1.value) / 2:
            cause = "People mostly find the same things, so agree on how to mark and label them."
        else:
            cause = "People often find different things, so agree on what is to be marked."
        advice = f"Only {percent(marks.f1.value)} of one person's {marks.noun}s match another's."
        yield _low_agreement(f"{advice} {cause}")
    if not marks.labels.total:
        advice = "Check that the labeling config lets annotators mark something."
        title = f"Nobody has marked a {marks.noun}"
        yield Finding("note", title, advice, section="agreement", kind="no-marks")


def _cause_of_disagreement(question: QuestionReport) -> str:
    alpha, without = question.agreement.alpha, question.agreement.alpha_without_flagged
    if alpha and without and without.value > alpha.value:
        return f"Without the flagged annotators it would be {decimal(without.value)}."
    if any(annotator.flags for annotator in question.annotators):
        return "Start with the flagged annotators."
    return "No annotator is flagged, so look at the instructions first."


def _on_annotators(
    question: QuestionReport, project: int | None, *, shows_ids: bool
) -> Iterator[Finding]:
    """Yield a finding for each flag. With ``shows_ids``, its command may hold the user's id."""

    def feedback(kind: FlagKind, who: Annotator | None) -> str | None:
        if kind not in _NEED_FEEDBACK:
            return None
        source = "FILES" if project is None else f"--project {project}"
        name = shlex.quote(str(who.id)) if who and shows_ids else "WHO"
        return f"ls-misc report {source} --annotator {name}"

    for kind, (habit, advice) in _FLAGS.items():
        flagged = [(a, f) for a in question.annotators for f in a.flags if f.kind == kind]
        if kind == "rushes":  # The finding on guessing covers this, and says since when.
            flagged = [(a, f) for a, f in flagged if all(g.kind != "guessing" for g in a.flags)]
        finding = partial(Finding, "act", section="annotators", kind=kind)
        everybody = [who.id for who, _ in flagged]
        if kind == "at-odds" and len(flagged) == 2:  # The flag of either names the other.
            who, flag = flagged[0]
            yield finding(f"{who.name} {flag.text}", advice, annotators=everybody)
        elif len(flagged) <= _NAMED_ONE_BY_ONE:
            for who, flag in flagged:
                command = feedback(kind, who)
                if flag.since and project and shows_ids:
                    command = f"--exclude-since {who.id}={flag.since}"
                yield finding(f"{who.name} {flag.text}", advice, command, annotators=[who.id])
        else:
            names = listing((who.name for who, _ in flagged), 3)
            title = f"{len(flagged):,} annotators {habit}"
            yield finding(title, f"{names}. {advice}", feedback(kind, None), annotators=everybody)


def _on_tasks(count: int, summary: Summary, limit: float, command: str | None) -> Finding:
    share = percent(count / (summary.tasks - summary.unlabelled_tasks))
    doubt = f"less than {percent(limit)} sure"
    if "outdated" in summary.statuses:
        doubt = f"outdated, or {doubt}"
    return Finding(
        "note",
        f"{plural(count, 'task')} could do with a second look",
        f"{'It' if count == 1 else 'Each'} has an answer that is {doubt}. "
        f"That is {share} of those with votes.",
        command,
        section="doubtful",
        kind="doubtful",
    )


def _on_classes(question: QuestionReport) -> Iterator[Finding]:
    # On a scale it is no news which classes are confused.
    if not question.confused or question.scale != "nominal":
        return
    if any(f.kind in ("swapped", "mislabels") for a in question.annotators for f in a.flags):
        return  # The annotator's own finding explains the mix-up.
    pairs = (pair for pair in question.confused.rows if pair.stands_out)
    worst = next((pair for pair in pairs if (pair.share or 0) >= _OFTEN_CONFUSED), None)
    if worst and worst.share and worst.votes >= _ENOUGH_MIX_UPS:
        first, second = (quoted(question.page_titles.get(one, one)) for one in worst.classes)
        yield Finding(
            "note",
            f"{first} and {second} are often mixed up",
            f"{percent(worst.share)} of the votes on either go to the other. An example of each "
            "in the instructions may help.",
            section="classes",
            kind="confused",
        )
