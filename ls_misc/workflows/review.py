"""Give a project a Data Manager tab of its least certain tasks, and one of a random sample."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ls_misc.decide.audit import Sample
from ls_misc.decide.doubts import choose_limit, doubts, limit_for
from ls_misc.errors import InputError
from ls_misc.polls.suspect_spans import SuspectSpan, by_task
from ls_misc.records.tasks import MODEL_VERSION, TaskId
from ls_misc.settings import Job
from ls_misc.studio import views
from ls_misc.studio.client import PREFILL_WARNING, Project, Studio
from ls_misc.wording import listing, percent, plural, quoted
from ls_misc.workflows.review_forecast import REVIEW_COUNTS, Catch, Forecast, current_scores
from ls_misc.workflows.sync.run import Syncer
from ls_misc.workflows.tabs import AUDIT_TITLE, REVIEW_TITLE, TabChange, ensure_tab, read_tabs

# A fixed list takes a filter for each task, and the server runs two queries for each filter.
FIXED_LIST_SIZE = 50
LARGEST_LIST = 300
_LINKS_SHOWN, _SPANS_SHOWN = 10, 3
# A task opens on a colleague's annotation, and + gives a blank form. This starts from ours.
STEPS = (
    "To settle a task, log in as a user whom --reviewer names, open it, and:",
    '  1. Click "Compare All" to see where the votes differ.',
    f'  2. In the menu of the "{MODEL_VERSION}" tab, choose "Duplicate Annotation".',
    '  3. Correct what is wrong, if anything, and click "Submit".',
)


@dataclass(frozen=True)
class Doubt:
    """A task in doubt. ``question`` is the one that it is least sure of.

    ``suggested`` is the answer to that question that its content speaks for, if that is another.
    ``suspect_spans`` are those that its text disputes, the most suspect first.
    """

    task: int
    confidence: float
    url: str
    question: str | None = None
    suspect_spans: Sequence[SuspectSpan] = ()
    suggested: str | None = None

    def __str__(self) -> str:
        about = self.question or ""
        if self.suggested is not None:
            about += f": its content suggests {quoted(self.suggested)}"
        elif self.suspect_spans:
            about = f"check: {listing(map(str, self.suspect_spans), _SPANS_SHOWN)}"
        return f"{self.confidence:.2f}  {self.url}  {about}".rstrip()


@dataclass(frozen=True)
class AuditTab:
    """The audit's tab, and its ``tasks`` in the order of the draw."""

    tab: TabChange
    url: str | None
    tasks: Sequence[int]


@dataclass(frozen=True, kw_only=True)
class Review:
    """The tab, and what was changed to make it. In a dry run, what would have been.

    Attributes
    ----------
    url
        ``None`` if the tab does not exist yet.
    live
        Whether the tab sorts by our confidence and follows each sync, or is a fixed list.
    tasks
        Every task below ``max_confidence``, or as many as were asked for, the least certain first.
    n_scored, n_in_tab
        How many tasks have a score, and how many the tab holds.
    is_current
        Whether the stored scores are those that the votes and this run's options give.
    forecast
        The errors that reviews should catch. ``None`` unless the scores are current, and are
        chances of being right.
    expected_wrong, expected_caught
        The forecast's errors of all kinds, on all tasks and on those in the tab.
    """

    project: int
    dry_run: bool
    max_confidence: float
    tab: TabChange
    url: str | None
    live: bool
    changes: list[str]
    warnings: list[str]
    tasks: list[Doubt]
    n_scored: int
    n_in_tab: int
    is_current: bool
    forecast: Forecast | None
    expected_wrong: float | None
    expected_caught: float | None
    audit: AuditTab | None

    def lines(self) -> Iterable[str]:
        for change in self.changes:
            yield f"{'Would change' if self.dry_run else 'Changed'}: {change}"
        if not self.changes:
            yield "Nothing to change."
        below = f" below {self.max_confidence:g}" if self.max_confidence < 1 else ""
        yield (
            f"In doubt: {plural(len(self.tasks), 'task')}{below}. The tab holds {self.n_in_tab:,} "
            f"of the {self.n_scored:,} with a score ({percent(self.n_in_tab / self.n_scored)})."
        )
        for doubt in self.tasks[:_LINKS_SHOWN]:
            yield f"  {doubt}"
        if self.forecast:
            yield from self.forecast.lines()
        if not self.is_current:
            yield (
                "The stored scores differ from those of this run, so there is no forecast. Sync "
                "first, or give this command the options that sync had."
            )
        yield from STEPS
        if self.audit:
            yield (
                f"Audit: settle all of its {plural(len(self.audit.tasks), 'task')}, also those "
                "that are right, and then sync."
            )
        for warning in self.warnings:
            yield f"Warning: {warning}"
        if self.url:
            yield f"Open {self.url}"
        if self.audit and self.audit.url:
            yield f"Open {self.audit.url} for the audit"


def review(
    studio: Studio,
    job: Job,
    *,
    max_confidence: float | None = None,
    limit: int | None = None,
    audit: int | None = None,
    replace_model: bool = False,
    dry_run: bool = False,
    state_dir: str | Path | None = None,
) -> Review:
    """Make or refresh the tabs, from the predictions that the last sync left.

    The votes are decided again, as a dry run of ``job`` would, since a prediction tells neither its
    doubtful question nor whether its score is a chance. With a ``limit`` the tab is a fixed list.
    """
    _check_ranges(max_confidence, limit, audit)
    syncer = Syncer(studio, job, state_dir, dry_run=True)
    project = studio.project(job.project)
    page = f"{studio.url}/projects/{project.id}/data"
    stored, before = _scores(studio, project.id), read_tabs(studio, project)
    warnings = []
    try:
        decision = syncer.analyse().decision
    except InputError as error:  # The tabs need only the stored scores.
        decision = None
        warnings.append(str(error))
    current = current_scores(decision, stored) if decision else None

    is_default = max_confidence is None and limit is None
    if max_confidence is None:
        usual = limit_for(decision) if decision and current else choose_limit(stored.values())
        max_confidence = 1.0 if limit else usual
    ranked = [task for task, score in stored.items() if score < 1]
    listed = [task for task in ranked if stored[task] < max_confidence][:limit]
    expected = Catch.on(decision, ranked) if decision and current else None
    if is_default and not listed and expected and expected.errors >= 1:
        # No task stands out, so no limit on the score would list just some of them.
        limit = min(REVIEW_COUNTS[0], (len(ranked) + 1) // 2)
        listed, max_confidence = ranked[:limit], 1.0

    other = views.other_model(studio, project)
    by_score = other is None or replace_model
    live = by_score and limit is None
    changes = []
    if by_score and project.model_version != MODEL_VERSION:
        changes.append(_selection_change(project, other))
        if not dry_run:
            views.select_our_scores(studio, project.id)
    in_tab = listed if by_score or limit else listed[:FIXED_LIST_SIZE]
    if live:
        query, what = views.scores_below(max_confidence), "by rising confidence"
    else:
        query = views.these_tasks(in_tab, by_score=by_score)
        what = f"a fixed list of {plural(len(in_tab), 'task')}"
    tab, change = ensure_tab(
        studio, project.id, REVIEW_TITLE, query, score=by_score, dry_run=dry_run
    )
    if change != "unchanged":
        changes.append(f'tab "{REVIEW_TITLE}" {change}, {what}')
    drawn = None
    if audit:
        drawn, change_of_audit = _ensure_audit_tab(
            studio, project.id, stored, audit, before.sample, dry_run
        )
        changes += change_of_audit

    if decision and not any(one.is_compared or one.suspect_spans for _, one in decision):
        warnings.append(
            "No vote can be compared with another or with the tasks' content, so the scores do not "
            "tell which labels are wrong. Give some tasks to two people, or add --audit 100."
        )
    warnings += _warnings(project, None if by_score else other, in_tab)
    if project.prefills and project.overlap > 1 and not project.prefills_consensus:
        then = "The next sync adds" if live else "While pre-labelling is on, the tab lacks"
        warnings.append(f"{then} the tasks that are still in the label stream.")
    if live and max_confidence != before.limit and _may_lag(stored, current, max_confidence):
        warnings.append(
            f"Scores near {max_confidence:g} may be on the wrong side of it until the next sync."
        )
    questions = {one.task: one.question for one in doubts(decision, limit=1)} if decision else {}
    spans = by_task(span for _, outcome in decision or () for span in outcome.suspect_spans)
    suggested = {
        outcome.poll.tasks[item]: question.show(answer)
        for question, outcome in decision or ()
        if outcome.content_check
        for item, answer in outcome.content_check.suggested.items()
        if questions.get(outcome.poll.tasks[item]) == question.name
    }
    forecast = Forecast.of(decision, ranked, in_tab) if decision and expected else None
    return Review(
        project=project.id,
        dry_run=dry_run,
        max_confidence=max_confidence,
        tab=change,
        url=f"{page}?tab={tab.id}" if tab else None,
        live=live,
        changes=changes,
        warnings=warnings,
        tasks=[
            Doubt(
                t,
                stored[t],
                f"{page}?task={t}",
                questions.get(t),
                spans.get(t, ()),
                suggested.get(t),
            )
            for t in listed
        ],
        n_scored=len(stored),
        n_in_tab=len(in_tab),
        is_current=current is not None,
        forecast=forecast,
        expected_wrong=forecast.total.errors if forecast else None,
        expected_caught=forecast.tab.errors if forecast else None,
        audit=drawn,
    )


def _check_ranges(max_confidence: float | None, limit: int | None, audit: int | None) -> None:
    if max_confidence is not None and not 0 < max_confidence <= 1:
        raise InputError(
            f"--max-confidence lies between 0 and 1, such as 0.9, not {max_confidence:g}.",
            option="--max-confidence",
        )
    for option, size in (("--limit", limit), ("--audit", audit)):
        if size is not None and not 1 <= size <= LARGEST_LIST:
            raise InputError(
                f"{option} takes from 1 to {LARGEST_LIST} tasks, such as 100, not {size}.",
                option=option,
            )


def _may_lag(
    stored: Mapping[int, float], current: Mapping[TaskId, float] | None, limit: float
) -> bool:
    """Whether the next sync may move a stored score across ``limit``."""
    if current is None:
        return True
    return any((old < limit) != (current.get(task, old) < limit) for task, old in stored.items())


def _ensure_audit_tab(
    studio: Studio,
    project: int,
    among: Collection[int],
    size: int,
    old: Sample | None,
    dry_run: bool,
) -> tuple[AuditTab, list[str]]:
    """Draw the sample, and return its tab and the changes. An old one that is as large stays."""
    sample = Sample.draw(project, among, size)
    if old and len(old.tasks) >= size:
        sample = old
    query = views.these_tasks(sample.tasks)
    tab, change = ensure_tab(studio, project, AUDIT_TITLE, query, score=False, dry_run=dry_run)
    what = f'tab "{AUDIT_TITLE}" {change}, a random sample of {plural(len(sample.tasks), "task")}'
    if old and (gone := set(old.tasks).difference(sample.tasks)):
        what += f"; the project has changed, so {len(gone):,} of the earlier sample left it"
    url = f"{studio.url}/projects/{project}/data?tab={tab.id}" if tab else None
    return AuditTab(change, url, sample.tasks), [] if change == "unchanged" else [what]


def _scores(studio: Studio, project: int) -> dict[int, float]:
    """Each task's score, the lowest first."""
    predictions = studio.predictions(project)
    scored = sorted((p.score, p.task) for p in predictions if p.score is not None)
    if not scored:
        raise InputError(
            f"Project {project} has no consensus to review yet. Run `ls-misc sync --project "
            f"{project}` first. While pre-labelling is on, it writes only to finished tasks."
        )
    return {task: score for score, task in scored}


def _selection_change(project: Project, other: str | None) -> str:
    prefill = "turned off" if project.prefills else "left off"
    return f'selected model, from {other or "none"} to "{MODEL_VERSION}"; pre-labelling {prefill}'


def _warnings(project: Project, other_model: str | None, listed: Sequence[int]) -> Iterable[str]:
    if other_model:
        yield (
            f"The project uses {other_model}, and Label Studio sorts by the score of one model "
            f"only. So the tab is a fixed list of the {len(listed):,} least certain tasks, in "
            "order of id: run this again after each sync. For a tab that sorts and updates "
            "itself, add --replace-model, which also ends that model's pre-labelling."
        )
    if project.prefills_consensus:
        yield f"{PREFILL_WARNING} Then run this again."
