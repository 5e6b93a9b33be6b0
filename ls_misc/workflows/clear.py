"""Take our predictions out of a project."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from ls_misc.records.review_notes import reviews_in
from ls_misc.records.tasks import MODEL_VERSION
from ls_misc.state.folder import StateFolder
from ls_misc.studio.client import Studio
from ls_misc.studio.plan import withdrawal
from ls_misc.studio.project_record import read_record, update_record
from ls_misc.studio.push import Pushed, push
from ls_misc.wording import plural
from ls_misc.workflows.sync.summary import describe_refusals


@dataclass(frozen=True)
class ClearSummary:
    """What was removed, or in a dry run would be. ``kept`` counts the reviews that stay."""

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
                f"Kept the note of {plural(self.kept, 'review')}, for later runs. Add "
                "--forget-reviews to end all reviews."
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
    """Remove our predictions and no others. The server says which they are, never the state.

    The project's reviewers and reviews stay in its record, unless ``forget_reviews`` is set.
    """
    with nullcontext() if dry_run else StateFolder(state_dir).lock(project):
        selected = studio.project(project).model_version
        stored = studio.predictions(project)
        reviews = [*read_record(studio, project).reviews.values()]
        reviews += [
            review for prediction in stored for review in reviews_in(prediction.review_note)
        ]
        if dry_run:
            done = Pushed(removed=len(stored))
        else:
            done = push(studio, project, withdrawal(stored), 0)
            if forget_reviews:
                update_record(studio, project, lambda r: replace(r, reviewers=set(), reviews={}))
    kept = 0 if forget_reviews else len({r.annotation for r in reviews if r.decides})
    is_selected = selected == MODEL_VERSION
    return ClearSummary(project, dry_run, done.removed, is_selected, done.refused, kept)
