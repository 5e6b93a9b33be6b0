"""Our two Data Manager tabs, and what a run on any machine reads from them."""

from typing import Literal, NamedTuple

from ls_misc.decide.audit import Sample
from ls_misc.records import Json
from ls_misc.records.parse import parse_number
from ls_misc.records.tasks import MODEL_VERSION
from ls_misc.studio import views
from ls_misc.studio.client import Project, Studio

# Our tabs are known by their titles, which are stored on users' servers: they must never change.
REVIEW_TITLE = "Review (ls-misc)"
AUDIT_TITLE = "Audit (ls-misc)"

TabChange = Literal["created", "updated", "unchanged"]


class Tabs(NamedTuple):
    """What a project's tabs say.

    Attributes
    ----------
    limit
        The score below which the review tab lists a task, if there is such a tab.
    sample
        The tasks in the audit tab.
    review_warning
        Why the review tab does not list the tasks in doubt, and how to mend it.
    """

    limit: float | None
    sample: Sample | None
    review_id: int | None
    review_warning: str | None


def read_tabs(studio: Studio, project: Project) -> Tabs:
    tabs = {str(tab.title): tab for tab in reversed(views.list_tabs(studio, project.id))}
    review, audit = tabs.get(REVIEW_TITLE), tabs.get(AUDIT_TITLE)
    limit = parse_number(review.score_limit) if review else None
    warning = None
    # The tab filters on the score of whichever model the project has selected.
    if limit and project.model_version != MODEL_VERSION:
        warning = (
            f'The tab "{REVIEW_TITLE}" no longer follows our scores, so it can be empty while '
            f'tasks are in doubt. "{MODEL_VERSION}" is not the selected model any more, which '
            f"happens when Settings > Annotation is saved. Run `ls-misc review --project "
            f"{project.id} --max-confidence {limit:g}` to mend the tab."
        )
        limit = None
    sample = Sample.draw(project.id, audit.task_ids) if audit and audit.task_ids else None
    return Tabs(limit or None, sample, review.id if review else None, warning)


def ensure_tab(
    studio: Studio, project: int, title: str, query: Json, *, score: bool, dry_run: bool
) -> tuple[views.Tab | None, TabChange]:
    """Create or update the tab of this title to show ``query``, with a ``score`` column or not."""
    tabs = views.list_tabs(studio, project)
    ours = next((tab for tab in tabs if tab.title == title), None)
    if ours and ours.shows(query):
        return ours, "unchanged"
    if dry_run:
        return ours, "updated" if ours else "created"
    columns = views.columns(studio, project, score=score)
    if ours:
        same_kind = ours.data.get("ordering") == query["ordering"]
        views.update_tab(studio, project, ours, query if same_kind else {**query, **columns})
        return ours, "updated"
    if not tabs:
        # Label Studio adds this on a first visit, unless there is a tab. Everyone would then land
        # on ours, and find most of the tasks gone.
        default = {"title": "Default", **views.columns(studio, project, score=False)}
        views.create_tab(studio, project, default)
    return views.create_tab(studio, project, {"title": title, **query, **columns}), "created"
