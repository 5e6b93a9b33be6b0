"""Give a project a Data Manager tab of its least certain tasks, and one of a random sample."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from ls_misc.collect.tasks import collect
from ls_misc.decide.audit import Sample
from ls_misc.decide.doubts import doubts
from ls_misc.decide.pipeline import decide
from ls_misc.errors import InputError
from ls_misc.polls.fitter import Fitter
from ls_misc.questions.config.parse import parse_config
from ls_misc.records.tasks import MODEL_VERSION
from ls_misc.settings import Method, Rules
from ls_misc.studio import views
from ls_misc.studio.client import PREFILL_WARNING, Project, Studio
from ls_misc.wording import about, percent, plural
from ls_misc.workflows.tabs import AUDIT_TITLE, REVIEW_TITLE, TabChange, ensure_tab, read_tabs

# A fixed list takes a filter for each task, and the server runs two queries for each filter.
FIXED_LIST_SIZE = 50
LARGEST_AUDIT = 300
_LINKS_SHOWN = 10
# A task opens on a colleague's annotation, and + gives a blank form. This starts from ours.
STEPS = (
    "To settle a task, log in as a user whom --reviewer names, open it, and:",
    '  1. Click "Compare All" to see where the votes differ.',
    f'  2. In the menu of the "{MODEL_VERSION}" tab, choose "Duplicate Annotation".',
    '  3. Correct what is wrong, if anything, and click "Submit".',
)


@dataclass(frozen=True)
class Doubt:
    """A task in doubt. The first few name the ``question`` whose votes are most divided."""

    task: int
    confidence: float
    url: str
    question: str | None = None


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
        Every task below ``max_confidence``, the least certain first.
    expected_wrong, expected_caught
        The sum of 1 minus the stored score, over all tasks and over those in the tab.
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
    expected_wrong: float
    expected_caught: float
    audit: AuditTab | None

    def lines(self) -> Iterable[str]:
        for change in self.changes:
            yield f"{'Would change' if self.dry_run else 'Changed'}: {change}"
        if not self.changes:
            yield "Nothing to change."
        yield f"In doubt: {plural(len(self.tasks), 'task')} below {self.max_confidence:g}"
        for doubt in self.tasks[:_LINKS_SHOWN]:
            yield f"  {doubt.confidence:.2f}  {doubt.url}  {doubt.question or ''}".rstrip()
        if self.expected_wrong:
            share = percent(self.expected_caught / self.expected_wrong)
            yield (
                f"Expected wrong: {about(self.expected_wrong)}, of which the tab should catch "
                f"{about(self.expected_caught)} ({share}). That takes the stored scores for "
                "chances, as the default method's are."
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
    project_id: int,
    max_confidence: float,
    *,
    audit: int | None = None,
    replace_model: bool = False,
    dry_run: bool = False,
) -> Review:
    """Make or refresh the tabs, from the predictions that the last sync left."""
    if not 0 < max_confidence <= 1:
        raise InputError(
            f"--max-confidence lies between 0 and 1, such as 0.9, not {max_confidence:g}.",
            option="--max-confidence",
        )
    if audit is not None and not 1 <= audit <= LARGEST_AUDIT:
        raise InputError(
            f"--audit takes from 1 to {LARGEST_AUDIT} tasks, such as 100, not {audit}.",
            option="--audit",
        )
    project = studio.project(project_id)
    page = f"{studio.url}/projects/{project.id}/data"
    scores, before = _scores(studio, project.id), read_tabs(studio, project)
    low = [
        Doubt(t, score, f"{page}?task={t}") for t, score in scores.items() if score < max_confidence
    ]
    unsure = _with_questions(studio, project, low)
    other = views.other_model(studio, project)
    live = other is None or replace_model

    changes = []
    if live and project.model_version != MODEL_VERSION:
        changes.append(_selection_change(project, other))
        if not dry_run:
            views.select_our_scores(studio, project.id)

    listed = [doubt.task for doubt in unsure[:FIXED_LIST_SIZE]]
    query = views.scores_below(max_confidence) if live else views.these_tasks(listed)
    tab, change = ensure_tab(studio, project.id, REVIEW_TITLE, query, score=live, dry_run=dry_run)
    if change != "unchanged":
        what = "by rising confidence" if live else f"a fixed list of {plural(len(listed), 'task')}"
        changes.append(f'tab "{REVIEW_TITLE}" {change}, {what}')
    drawn = None
    if audit:
        drawn, change_of_audit = _ensure_audit_tab(
            studio, project.id, scores, audit, before.sample, dry_run
        )
        changes += change_of_audit
    in_tab = unsure if live else unsure[:FIXED_LIST_SIZE]
    warnings = list(_warnings(project, None if live else other, listed))
    if project.prefills and project.overlap > 1 and not project.prefills_consensus:
        then = "The next sync adds" if live else "While pre-labelling is on, the tab lacks"
        warnings.append(f"{then} the tasks that are still in the label stream.")
    if live and max_confidence != before.limit:
        warnings.append(
            f"Scores near {max_confidence:g} may be on the wrong side of it until the next sync."
        )
    return Review(
        project=project.id,
        dry_run=dry_run,
        max_confidence=max_confidence,
        tab=change,
        url=f"{page}?tab={tab.id}" if tab else None,
        live=live,
        changes=changes,
        warnings=warnings,
        tasks=unsure,
        expected_wrong=round(sum(1 - score for score in scores.values()), 2),
        expected_caught=round(sum(1 - doubt.confidence for doubt in in_tab), 2),
        audit=drawn,
    )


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
    if not predictions:
        raise InputError(
            f"Project {project} has no consensus to review yet. Run `ls-misc sync --project "
            f"{project}` first. While pre-labelling is on, it writes only to finished tasks."
        )
    scored = sorted((p.score, p.task) for p in predictions if p.score is not None)
    return {task: score for score, task in scored}


def _with_questions(studio: Studio, project: Project, unsure: Sequence[Doubt]) -> list[Doubt]:
    """Add the most divided question to the first tasks, by counting their votes.

    A prediction cannot tell, as it has one score for all questions.
    """
    config, first = parse_config(project.label_config), unsure[:FIXED_LIST_SIZE]
    if not (first and config.asked):
        return list(unsure)
    tasks = studio.tasks(project.id, config.data_fields, ids=[doubt.task for doubt in first])
    decision = decide(collect(tasks, config, Rules()), Fitter(Method("mv").build()))
    divided = {doubt.task: doubt.question for doubt in doubts(decision, limit=1)}
    return [replace(doubt, question=divided.get(doubt.task)) for doubt in unsure]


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
