"""Give a project a Data Manager tab of its least certain tasks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ls_misc.errors import InputError
from ls_misc.polls.fitter import Fitter
from ls_misc.questions.config.parse import parse_config
from ls_misc.records import Json
from ls_misc.records.tasks import MODEL_VERSION, parse_number
from ls_misc.settings import DOUBTFUL, Method, Rules
from ls_misc.studio import views
from ls_misc.studio.client import PREFILL_WARNING, Project, Studio
from ls_misc.tally.collect import collect
from ls_misc.tally.decide import decide
from ls_misc.tally.doubts import doubts
from ls_misc.wording import plural

# Our tab is known by its title, which is stored on users' servers: it must never change.
TITLE = "Review (ls-misc)"
# A fixed list takes a filter for each task, and the server runs two queries for each filter.
FIXED_LIST_SIZE = 50
_LINKS_SHOWN = 10
# A task opens on a colleague's annotation, and + gives a blank form. This starts from ours.
STEPS = (
    "To settle a task, log in as a user whom --reviewer names, open it, and:",
    '  1. Click "Compare All" to see where the votes differ.',
    f'  2. In the menu of the "{MODEL_VERSION}" tab, choose "Duplicate Annotation".',
    '  3. Correct what is wrong, if anything, and click "Submit".',
)

TabChange = Literal["created", "updated", "unchanged"]


@dataclass(frozen=True)
class Doubt:
    """``question`` is the one whose votes are most divided, given for the first tasks only."""

    task: int
    confidence: float
    url: str
    question: str | None = None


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

    def lines(self) -> Iterable[str]:
        for change in self.changes:
            yield f"{'Would change' if self.dry_run else 'Changed'}: {change}"
        if not self.changes:
            yield "Nothing to change."
        yield f"In doubt: {plural(len(self.tasks), 'task')} below {self.max_confidence:g}"
        for doubt in self.tasks[:_LINKS_SHOWN]:
            yield f"  {doubt.confidence:.2f}  {doubt.url}  {doubt.question or ''}".rstrip()
        yield from STEPS
        for warning in self.warnings:
            yield f"Warning: {warning}"
        if self.url:
            yield f"Open {self.url}"


def review(
    studio: Studio,
    project_id: int,
    max_confidence: float,
    *,
    replace_model: bool = False,
    dry_run: bool = False,
) -> Review:
    """Make or refresh the tab, from the predictions that the last sync left."""
    if not 0 < max_confidence <= 1:
        raise InputError(
            f"--max-confidence lies between 0 and 1, such as 0.9, not {max_confidence:g}."
        )
    project = studio.project(project_id)
    page = f"{studio.url}/projects/{project.id}/data"
    unsure = _with_questions(studio, project, _doubts(studio, project.id, max_confidence, page))
    other = _other_model(studio, project)
    live = other is None or replace_model

    moves_limit = max_confidence != tab_limit(studio, project)
    changes = []
    if live and project.model_version != MODEL_VERSION:
        changes.append(_selection_change(project, other))
        if not dry_run:
            views.select_our_scores(studio, project.id)

    listed = [doubt.task for doubt in unsure[:FIXED_LIST_SIZE]]
    query = views.scores_below(max_confidence) if live else views.these_tasks(listed)
    tab, change = _ensure_tab(studio, project.id, query, live=live, dry_run=dry_run)
    if change != "unchanged":
        what = "by rising confidence" if live else f"a fixed list of {plural(len(listed), 'task')}"
        changes.append(f'tab "{TITLE}" {change}, {what}')
    warnings = list(_warnings(project, None if live else other, listed))
    if live and moves_limit:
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
    )


def tab_limit(studio: Studio, project: Project) -> float:
    """The score below which the project's tab lists a task, or would if ``review`` made one."""
    tabs = views.list_tabs(studio, project.id) if project.model_version == MODEL_VERSION else []
    limits = (parse_number(tab.score_limit) for tab in tabs if tab.title == TITLE)
    return next(filter(None, limits), DOUBTFUL)


def _doubts(studio: Studio, project: int, limit: float, page: str) -> list[Doubt]:
    predictions = studio.predictions(project)
    if not predictions:
        raise InputError(
            f"Project {project} has no consensus to review yet. Run `ls-misc sync --project "
            f"{project}` first."
        )
    low = {p.task: p.score for p in predictions if p.score is not None and p.score < limit}
    return [
        Doubt(task, low[task], f"{page}?task={task}")
        for task in sorted(low, key=lambda task: (low[task], task))
    ]


def _with_questions(studio: Studio, project: Project, unsure: Sequence[Doubt]) -> list[Doubt]:
    """A prediction has one score for all questions, so the votes on the first tasks are counted."""
    config, first = parse_config(project.label_config), unsure[:FIXED_LIST_SIZE]
    if not (first and config.questions):
        return list(unsure)
    tasks = studio.tasks(project.id, config.data_fields, ids=[doubt.task for doubt in first])
    decision = decide(collect(tasks, config, Rules()), Fitter(Method("mv").build()))
    divided = {doubt.task: doubt.question for doubt in doubts(decision, min_votes=1, limit=1)}
    return [replace(doubt, question=divided.get(doubt.task)) for doubt in unsure]


def _other_model(studio: Studio, project: Project) -> str | None:
    """What to call the predictions that selecting ours would displace, if there are any."""
    if project.model_version:
        return None if project.model_version == MODEL_VERSION else f'"{project.model_version}"'
    if project.prefills and views.has_unversioned_predictions(studio, project.id):
        return "predictions without a model version"
    return None


def _selection_change(project: Project, other: str | None) -> str:
    prefill = "turned off" if project.prefills else "left off"
    return f'selected model, from {other or "none"} to "{MODEL_VERSION}"; pre-labelling {prefill}'


def _ensure_tab(
    studio: Studio, project: int, query: Json, *, live: bool, dry_run: bool
) -> tuple[views.Tab | None, TabChange]:
    tabs = views.list_tabs(studio, project)
    ours = next((tab for tab in tabs if tab.title == TITLE), None)
    if ours and ours.shows(query):
        return ours, "unchanged"
    if dry_run:
        return ours, "updated" if ours else "created"
    columns = views.columns(studio, project, score=live)
    if ours:
        same_kind = ours.data.get("ordering") == query["ordering"]
        views.update_tab(studio, project, ours, query if same_kind else {**query, **columns})
        return ours, "updated"
    if not tabs:
        # Label Studio adds this on a first visit, unless there is a tab. Everyone would then land
        # on ours, and find most of the tasks gone.
        default = {"title": "Default", **views.columns(studio, project, score=False)}
        views.create_tab(studio, project, default)
    return views.create_tab(studio, project, {"title": TITLE, **query, **columns}), "created"


def _warnings(project: Project, kept: str | None, listed: Sequence[int]) -> Iterable[str]:
    if kept:
        yield (
            f"The project uses {kept}, and Label Studio sorts by the score of one model only. So "
            f"the tab is a fixed list of the {len(listed):,} least certain tasks, in order of id: "
            "run this again after each sync. For a tab that sorts and updates itself, add "
            "--replace-model, which also ends that model's pre-labelling."
        )
    if project.prefills_consensus:
        yield f"{PREFILL_WARNING} Then run this again."
