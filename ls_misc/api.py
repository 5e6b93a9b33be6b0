"""Aggregate votes, or sync a project, from Python."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ls_misc.engine.data import Aggregator
from ls_misc.errors import InputError
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.outcome import Status
from ls_misc.polls.poll import Column
from ls_misc.settings import API_KEY_VARIABLE, URL_VARIABLE, Job, Method, Rules, Server
from ls_misc.tally.decide import decide
from ls_misc.tally.ledger import Ledger
from ls_misc.tally.rows import VoteRows, collect_rows
from ls_misc.tally.summary import Summary

if TYPE_CHECKING:
    from ls_misc.workflows.sync.summary import SyncSummary


@dataclass(frozen=True)
class TaskResult:
    """One task's label. ``status`` is ``consensus``, ``split``, ``tie`` or ``single-vote``."""

    label: Any
    confidence: float
    votes: int
    status: Status
    probabilities: Mapping[Any, float]


@dataclass(frozen=True)
class Aggregation:
    """The result for every task that has a vote, by task id, and what the method did."""

    tasks: Mapping[Any, TaskResult]
    summary: Summary

    @property
    def labels(self) -> dict[Any, Any]:
        return {task: result.label for task, result in self.tasks.items()}


def aggregate(
    votes: Iterable[Sequence[Hashable]],
    method: str | Method | Aggregator = "auto",
    *,
    class_order: Sequence[Hashable] = (),
) -> Aggregation:
    """Infer the true label of each task.

    Parameters
    ----------
    votes
        ``(task, annotator, label)`` rows. Ids and labels come back as given. A label of ``None``
        or NaN is no vote, and an annotator's later vote on a task replaces the earlier.
    method
        A name such as ``"tucker+ds-em"``, a :class:`Method` with options, or your own aggregator.
    class_order
        The labels from lowest to highest, if they form a scale. Numbers are taken for one, unless
        this is ``["none"]``.
    """
    method = Method(method) if isinstance(method, str) else method
    fitter = Fitter(method.build() if isinstance(method, Method) else method)
    rows, given = _columns(votes)
    rules = Rules(class_order=[str(label) for label in class_order])
    decision = decide(collect_rows(rows, None, rules, Ledger(), blank=None), fitter)
    tasks = {
        row.task: TaskResult(
            given[row.label],
            row.confidence,
            row.votes,
            row.status,
            {given[text]: p for text, p in row.probabilities.items()},
        )
        for row in decision.rows()
    }
    name = method.name if isinstance(method, Method) else type(method).__name__
    return Aggregation(tasks, Summary.of(decision, name))


def _columns(votes: Iterable[Sequence[Any]]) -> tuple[VoteRows, dict[str, Any]]:
    """The votes with their labels as text, and the label behind each text."""
    rows = [_checked(number, row) for number, row in enumerate(votes, 1)]
    if all(label is None for _, _, label in rows):
        raise InputError("There are no votes to aggregate.")
    tasks, annotators, labels = map(Column.of, zip(*rows, strict=True))
    texts = [None if label is None else str(label) for label in labels.names]
    if len(set(texts)) < len(texts):
        raise InputError("Two labels read the same as text, as 1 and '1' do. Give them one type.")
    given = {str(label): label for label in labels.names if label is not None}
    unnamed = Column([""], 0 * tasks.codes)
    return VoteRows(tasks, annotators, Column(texts, labels.codes), unnamed), given


def _checked(number: int, row: Sequence[Any]) -> tuple[Any, ...]:
    try:
        task, annotator, label = () if isinstance(row, str | Mapping) else row
        hash((task, annotator, label))
    except (TypeError, ValueError):
        raise InputError(
            f"Vote {number} is not a (task, annotator, label) row of hashable values. For a data "
            'frame, pass frame[["task", "annotator", "label"]].itertuples(index=False).'
        ) from None
    if _is_missing(task) or _is_missing(annotator):
        raise InputError(f"Vote {number} has no task or no annotator. Fill it in, or drop the row.")
    return task, annotator, None if _is_missing(label) else label


def _is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA has no truth value.
        return True


def sync(
    project: int,
    method: str | Method = "auto",
    *,
    url: str | None = None,
    api_key: str | None = None,
    min_votes: int = Job.min_votes,
    rules: Rules = Job.rules,
    merge_projects: Sequence[int] = (),
    match_on: str | None = None,
    dry_run: bool = False,
    timeout: float = Server.timeout,
) -> SyncSummary:
    """Write a project's consensus back to it as predictions, as ``ls-misc sync`` does.

    ``url`` and ``api_key`` default to ``LABEL_STUDIO_URL`` and ``LABEL_STUDIO_API_KEY``.
    """
    from ls_misc.studio.client import Studio
    from ls_misc.workflows.sync.run import sync as sync_project

    job = Job(
        project=project,
        method=Method(method) if isinstance(method, str) else method,
        rules=rules,
        min_votes=min_votes,
        merge_projects=merge_projects,
        match_on=match_on,
    )
    url = os.environ.get(URL_VARIABLE, "") if url is None else url
    api_key = os.environ.get(API_KEY_VARIABLE, "") if api_key is None else api_key
    with Studio(Server(url, api_key, timeout)) as studio:
        return sync_project(studio, job, dry_run=dry_run)
