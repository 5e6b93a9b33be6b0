"""Overlap: how many annotators the label stream gives a task to."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ls_misc.records.tasks import Annotation, Task
from ls_misc.studio.client import Project, Studio, condition
from ls_misc.studio.views import count_tasks


@dataclass(frozen=True)
class OverlapChange:
    """What setting a project's overlap does.

    Attributes
    ----------
    reopened
        Finished tasks that return to the label stream. Unknown where only a share has overlap.
    reset
        Tasks that lose a higher overlap of their own, such as one raised for more votes.
    steps
        The values to set, in turn.
    """

    before: int
    after: int
    reopened: int | None
    reset: int
    steps: tuple[int, ...]


def plan_overlap(studio: Studio, project: Project, overlap: int) -> OverlapChange | None:
    """``None`` if the project and its tasks have this overlap already."""

    def count(*conditions: tuple[str, str, int]) -> int:
        return count_tasks(studio, project.id, [condition(*parts) for parts in conditions])

    for_all = overlap_share(studio, project.id) == 100
    if project.overlap == overlap and not (for_all and count(("overlap", "less", overlap))):
        return None
    steps = [overlap]
    # Once any task has an overlap above 1, Label Studio applies a new value to such tasks only.
    # A change to 1 is the exception, so going by way of it reaches every task.
    mixed = for_all and count(("overlap", "equal", 1)) and count(("overlap", "greater", 1))
    if overlap > 1 and (mixed or project.overlap == overlap):
        steps = [overlap, 1, overlap] if project.overlap == 1 else [1, overlap]
    unfinished = (("is_labeled", "equal", True), ("total_annotations", "less", overlap))
    return OverlapChange(
        before=project.overlap,
        after=overlap,
        reopened=count(*unfinished) if for_all else None,
        reset=count(("overlap", "greater", max(overlap, project.overlap))),
        steps=tuple(steps),
    )


def set_overlap(studio: Studio, project: int, change: OverlapChange) -> None:
    for overlap in change.steps:
        body = {"maximum_annotations": overlap}
        studio.request("PATCH", f"api/projects/{project}/", body=body, expect="id")


def overlap_share(studio: Studio, project: int) -> int:
    """The percentage of tasks that get the project's overlap. The others get one annotator."""
    return int(_settings(studio, project)["overlap_cohort_percentage"])


def skips_take_places(studio: Studio, project: int) -> bool:
    """Whether a skip counts toward a task's overlap. By default it goes to someone else."""
    queue = _settings(studio, project).get("skip_queue")
    return queue in ("IGNORE_SKIPPED", "REQUEUE_FOR_ME")


def _settings(studio: Studio, project: int) -> Any:
    return studio.request("GET", f"api/projects/{project}/", expect="id")


def places_taken(task: Task, *, count_skips: bool) -> int:
    """The label stream offers a task only while its overlap is above this.

    Label Studio applies two tests. A task is finished by the number of people who annotated it,
    and locked by the number of its annotations that are not ground truth.
    """
    counted = [a for a in task.annotations if count_skips or not a.cancelled]
    return max(_n_people(counted), sum(not annotation.ground_truth for annotation in counted))


def _n_people(annotations: Iterable[Annotation]) -> int:
    return len({annotation.annotator for annotation in annotations})


def reopen(studio: Studio, task: int, overlap: int) -> None:
    """Return a finished task to the label stream."""
    # The stream goes by is_labeled, which a change of overlap alone leaves as it was.
    body = {"overlap": overlap, "is_labeled": False}
    studio.request("PATCH", f"api/tasks/{task}/", body=body, expect="id")
