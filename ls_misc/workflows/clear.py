"""Take our predictions out of a project."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from ls_misc.records.review_notes import reviews_in
from ls_misc.records.tasks import MODEL_VERSION
from ls_misc.state.folder import StateFolder
from ls_misc.studio.client import Studio
from ls_misc.studio.plan import make_plan
from ls_misc.studio.push import Pushed, push
from ls_misc.wording import plural
from ls_misc.workflows.sync.summary import describe_refusals


@dataclass(frozen=True)
class ClearSummary:
    project: int
    dry_run: bool
    removed: int
    still_selected: bool = False
    refused: Mapping[int, str] = field(default_factory=dict)
    kept: int = 0

    def lines(self) -> Iterable[str]:
        yield (
            f"{'Would remove' if self.dry_run else 'Removed'} {plural(self.removed, 'prediction')} "
            f'of model version "{MODEL_VERSION}" from project {self.project}.'
        )
        if self.kept:
            yield (
                f"Kept {plural(self.kept, 'prediction')}, as the only record of which annotations "
                "are reviews. Add --forget-reviews to remove those too."
            )
        if self.refused:
            yield describe_refusals(self.refused)
        if self.still_selected:
            yield (
                "It is still the project's selected model. To undo `review` as well, close its "
                "tab, and save Settings > Annotation with the pre-labelling that you want."
            )


def clear(
    studio: Studio,
    project: int,
    *,
    dry_run: bool = False,
    state_dir: str | Path | None = None,
    forget_reviews: bool = False,
) -> ClearSummary:
    """Remove our predictions and no others. The server says which they are, never the state."""
    with nullcontext() if dry_run else StateFolder(state_dir).lock(project):
        selected = studio.project(project).model_version
        stored = studio.predictions(project)
        plan = make_plan({}, stored)
        if not forget_reviews:
            plan.leave_alone({p.task for p in stored if any(r.decides for r in reviews_in(p.mark))})
        done = Pushed(removed=len(plan.remove)) if dry_run else push(studio, project, plan, 0)
    is_ours, kept = selected == MODEL_VERSION, len(plan.unchanged)
    return ClearSummary(project, dry_run, done.removed, is_ours, done.refused, kept)
