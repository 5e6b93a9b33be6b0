"""Overlap: how many annotators the label stream gives a task to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ls_misc.records import Json
from ls_misc.records.tasks import HONEYPOT_OVERLAP, Annotation, Task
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
        The settings to send, in turn.
    """

    before: Project
    after: Project
    reopened: int | None
    reset: int
    steps: Sequence[Json]


def plan_overlap(studio: Studio, project: Project, goal: Project) -> OverlapChange | None:
    """``None`` if the project and its tasks have the goal's overlap and share already."""

    def count(*conditions: tuple[str, str, int]) -> int:
        return count_tasks(studio, project.id, [condition(*parts) for parts in conditions])

    overlap, for_all = goal.overlap, goal.overlap_share == 100
    if project == goal and not (for_all and count(("overlap", "less", overlap))):
        return None
    values, share = [overlap], {}
    # Once any task has an overlap above 1, Label Studio applies a new value to such tasks only.
    # A change to 1 is the exception, so going by way of it reaches every task.
    mixed = count(("overlap", "equal", 1)) and count(("overlap", "greater", 1))
    if goal.overlap_share != project.overlap_share:
        share = {"overlap_cohort_percentage": goal.overlap_share}  # This reaches every task too.
    elif overlap > 1 and (project == goal or (mixed and (for_all or project.overlap == 1))):
        values = [overlap, 1, overlap] if project.overlap == 1 else [1, overlap]
    unfinished = (("is_labeled", "equal", True), ("total_annotations", "less", overlap))
    raised = ("overlap", "greater", max(overlap, project.overlap))
    return OverlapChange(
        before=project,
        after=goal,
        reopened=count(*unfinished) if for_all else None,
        reset=count(raised, ("overlap", "less", HONEYPOT_OVERLAP)),
        steps=[{"maximum_annotations": value, **share} for value in values],
    )


def change_settings(studio: Studio, project: int, settings: Json) -> None:
    studio.request("PATCH", f"api/projects/{project}/", body=settings, expect="id")


def honeypot_ids(studio: Studio, project: int) -> set[int]:
    marked = [condition("overlap", "equal", HONEYPOT_OVERLAP)]
    return {raw["id"] for raw in studio.list_tasks(project, ["id"], {}, marked)}


def settings_of(studio: Studio, project: int) -> Any:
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


def set_task_overlap(studio: Studio, task: int, overlap: int, *, is_done: bool = False) -> None:
    """Unless it ``is_done``, the task returns to the label stream."""
    # The stream goes by is_labeled, which a change of overlap alone leaves as it was.
    body = {"overlap": overlap, "is_labeled": is_done}
    studio.request("PATCH", f"api/tasks/{task}/", body=body, expect="id")
