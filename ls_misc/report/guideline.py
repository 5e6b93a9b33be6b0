"""Findings on a change of guideline: a step in how the team labels, and who has not followed it.

A step in the labels' shares may as well come from a new batch of tasks. Tasks with votes from both
sides tell which it is, and so does the tasks' content. Where neither tells, the finding is a note.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from typing import Literal

import numpy as np

from ls_misc.collect.polls import Polls
from ls_misc.decide.cases import NO_LABEL, CaseReader
from ls_misc.decide.content_scores import FEWEST_TASKS
from ls_misc.engine.content.features import Features, Value, key_of
from ls_misc.engine.content.scores import out_of_fold_scores
from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.quality.steps import Cases, Step, find_step
from ls_misc.polls.content import Content
from ls_misc.polls.outcome import Outcome
from ls_misc.quality.figures import Annotator, Flag
from ls_misc.quality.names import Names
from ls_misc.questions.base import Question
from ls_misc.records.tasks import AnnotatorId, TaskId
from ls_misc.report.figures import Finding, QuestionReport
from ls_misc.wording import percent, quoted

_Tasks = Literal["alike", "different", "unknown"]
_WORDS_SHOWN = 4
# The content of at most this many tasks on each side of a step is compared.
_TASKS_A_SIDE, _CHARACTERS = 400, 1000
_STANDARD_ERRORS = 3.0
# The sides are different batches once their content is this many standard deviations apart.
_FAR_APART = 1.0
# Keeping to the old rule explains these flags, so its own flag replaces them.
_EXPLAINED = ("below-team", "declining", "at-odds", "guessing")


@dataclass(frozen=True)
class GuidelineChange:
    """A step on one question. ``what`` names the share that moved, as in ``the share of "Cat"``.

    It ``is_sure`` if a new batch of tasks does not explain it. ``keepers`` has the share of each
    person who has not followed it.
    """

    since: datetime
    what: str
    before: float
    after: float
    is_sure: bool
    is_declared: bool
    keepers: dict[AnnotatorId, float]

    def flagging(self, annotator: Annotator) -> Annotator:
        """The annotator, with a flag if they keep to the old rule."""
        if annotator.id not in self.keepers:
            return annotator
        text = (
            f"keeps to the rule from before {self.since:%Y-%m-%d}: {self.what} is "
            f"{percent(self.keepers[annotator.id])} for them, against {percent(self.after)} in all"
        )
        others = (flag for flag in annotator.flags if flag.kind not in _EXPLAINED)
        return replace(annotator, flags=[Flag("old-rule", text), *others])

    def finding(self, question: str) -> Finding:
        advice = "If the guideline changed then, this option brings the earlier answers to review."
        if not self.is_sure:
            advice = f"A new batch of different tasks would look the same. {advice}"
        return Finding(
            "act" if self.is_sure else "note",
            f"The team labels differently since {self.since:%Y-%m-%d %H:%M} UTC",
            f"That is when {self.what} went from {percent(self.before)} to {percent(self.after)}. "
            f"{advice}",
            f"--guideline-changed {self.since.isoformat(timespec='seconds')}",
            question,
            kind="guideline-changed",
        )


def with_changes(
    findings: Sequence[Finding], changes: Mapping[str, Iterable[GuidelineChange]]
) -> list[Finding]:
    """Add a finding for each change that was not declared. Only lost votes are more pressing."""
    new = [one.finding(name) for name, own in changes.items() for one in own if not one.is_declared]
    return sorted([*new, *findings], key=lambda one: (one.kind != "lost-votes", one.level != "act"))


def with_keepers(question: QuestionReport, changes: Iterable[GuidelineChange]) -> QuestionReport:
    """Flag the annotators who keep to an old rule, and list them among the first."""
    for change in (change for change in changes if change.keepers):
        annotators = sorted(map(change.flagging, question.annotators), key=lambda a: not a.flags)
        question = replace(question, annotators=annotators)
    return question


def guideline_changes(
    question: Question, outcome: Outcome, polls: Polls, names: Names
) -> Iterator[GuidelineChange]:
    """Yield the step at the date of ``--guideline-changed``, and the clearest step since.

    Reviews are left out, because they go to the doubtful tasks.
    """
    if np.isnan(outcome.cast.saved_at).all():
        return
    reader, declared = CaseReader.of(question, outcome, polls), polls.guideline_changed_at
    poll, content = reader.poll, polls.content.get(question.name)
    votes = np.isfinite(poll.saved_at) & ~poll.is_ground_truth
    searches = [(votes, declared)]
    if declared is not None:
        searches.append((votes & (poll.saved_at >= declared), None))
    for among, changed_at in searches:
        if change := _find_change(reader, reader.sample(among), changed_at, content, names):
            yield change


def _find_change(
    reader: CaseReader,
    rows: IntArray,
    changed_at: float | None,
    content: Content | None,
    names: Names,
) -> GuidelineChange | None:
    """Return the clearest step in these votes, overall or by word, unless new tasks explain it."""
    overall = reader.overall(rows)
    by_word = find_step(reader.by_word(rows), changed_at)
    steps = filter(None, [find_step(overall, changed_at), by_word])
    if not (step := max(steps, key=lambda one: one.evidence, default=None)):
        return None
    tasks: _Tasks = "alike"
    if changed_at is None:
        tasks = _compare_tasks(reader, step, overall, content, is_by_word=step is by_word)
    if tasks == "different":
        return None
    words = reader.spelled(step.contexts[: _WORDS_SHOWN + 1], rows) if step is by_word else []
    people = reader.poll.annotators.names
    keepers = {names.person_id(people[code]): share for code, share in step.keepers.items()}
    return GuidelineChange(
        since=datetime.fromtimestamp(int(step.since), timezone.utc),
        what=_describe(reader, step, words, names),
        before=step.before,
        after=step.after,
        is_sure=tasks == "alike",
        is_declared=changed_at is not None,
        keepers=keepers if tasks == "alike" else {},
    )


def _describe(reader: CaseReader, step: Step, words: list[str], names: Names) -> str:
    question, label = reader.question, reader.labels.names[step.label]
    if label == NO_LABEL:
        share = "the share without a label"
    elif question.inner.has_classes:
        share = f"the share of {quoted(names.classes_of(question.name).title(label))}"
    else:
        share = f"the share of {label} numbers"
    if not words:
        return share
    shown = ", ".join(map(quoted, words[:_WORDS_SHOWN]))
    if names.is_anonymous:
        shown = "certain words"
    elif len(words) > _WORDS_SHOWN:
        shown += " and other words"
    return f"{share} on {shown}" if question.is_drawn else f"{share} on tasks with {shown}"


def _compare_tasks(
    reader: CaseReader, step: Step, overall: Cases, content: Content | None, *, is_by_word: bool
) -> _Tasks:
    """Whether the tasks after the step are like those before, so that the people have changed."""
    if step.on_same_items is not None:
        return "alike" if step.on_same_items else "different"
    if content is None:
        return "unknown"
    values, is_later, share = _tasks_near(step, overall, reader.poll.tasks, content)
    if len(values) < FEWEST_TASKS or is_later.all() or not is_later.any():
        return "unknown"

    # From its content alone, predict each task's side of the step, and its share of the label.
    keys, targets = np.array(list(map(key_of, values))), np.c_[is_later, share]
    scores = out_of_fold_scores(Features.of(values), keys, targets, np.ones(len(values), bool))
    side_scores, label_scores = scores.T
    margin = _STANDARD_ERRORS * np.sqrt(1 / is_later.sum() + 1 / (~is_later).sum())
    is_new_batch = _gap(side_scores, is_later) > max(_FAR_APART, margin)
    if is_by_word and reader.question.is_drawn:  # Few words change their meaning with the batch.
        return "unknown" if is_new_batch else "alike"
    # How much more the later tasks' content speaks for the label, and how much more it would if
    # those tasks had brought the label with them.
    found = _gap(label_scores, is_later)
    expected = (share[is_later].mean() - share[~is_later].mean()) * _gap(label_scores, share > 0.5)
    if is_new_batch or found > margin:
        return "different"
    return "alike" if is_by_word or expected - found > margin else "unknown"


def _tasks_near(
    step: Step, cases: Cases, tasks: Sequence[TaskId], content: Content
) -> tuple[list[Value], BoolArray, FloatArray]:
    """For the tasks nearest to a step: the content, whether it is later, and the label's share.

    For a label that became rarer, the share is that of the other labels, so that it always rises.
    """
    n_cases = np.bincount(cases.items).clip(1)
    times = np.bincount(cases.items, cases.times) / n_cases
    shares = np.bincount(cases.items, cases.labels == step.label) / n_cases
    if step.after < step.before:
        shares = 1 - shares
    items = np.array([at for at in np.unique(cases.items) if tasks[at] in content.values], int)
    items = items[np.argsort(times[items], kind="stable")]
    first_later = int(times[items].searchsorted(step.since))
    near = items[max(first_later - _TASKS_A_SIDE, 0) : first_later + _TASKS_A_SIDE]
    # Numbers are left out, since a date or a serial number would tell the sides apart.
    values = [content.values[tasks[item]] for item in near]
    values = [re.sub(r"\d", "", v[:_CHARACTERS]) if isinstance(v, str) else v for v in values]
    return values, times[near] >= step.since, shares[near]


def _gap(scores: FloatArray, group: BoolArray) -> float:
    """By how many standard deviations the group's scores are above the others."""
    if group.all() or not group.any() or not scores.std():
        return 0.0
    return float((scores[group].mean() - scores[~group].mean()) / scores.std())
