"""Change the overlap, which is how many annotators the label stream gives a task to."""

from collections.abc import Iterable
from dataclasses import dataclass

from ls_misc.records import Json
from ls_misc.records.tasks import HONEYPOT_OVERLAP, Annotation, Task
from ls_misc.studio.client import Project, Studio, condition
from ls_misc.studio.views import count_tasks

# Label Studio takes this share for 100 %, yet counts going to it or from it as a change.
_ALL_TASKS = 101


@dataclass(frozen=True)
class OverlapChange:
    """A change of a project's overlap, or of the share of its tasks that get the overlap.

    Attributes
    ----------
    reopened
        Finished tasks that return to the label stream. Unknown where only a share has overlap.
    reset
        Tasks that lose a higher overlap of their own, such as one raised for more votes.
    """

    before: Project
    after: Project
    reopened: int | None
    reset: int

    def apply(self, studio: Studio) -> None:
        """Make the change in steps that a later run can finish from any point.

        A new share reaches every task. A new overlap alone reaches only the tasks whose overlap is
        above 1, if there are any. No step lowers the project's overlap on the way: that would
        finish open tasks, and lose the user's setting if the run ended there.
        """
        before, after = self.before, self.after
        settings = {"maximum_annotations": after.overlap}
        above_one = [condition("overlap", "greater", 1)]
        if before.overlap_share != after.overlap_share:
            settings["overlap_cohort_percentage"] = after.overlap_share
        elif after.overlap_share < 100:
            if before.overlap == 1:  # Only then does Label Studio choose the tasks of the share.
                ids = [raw["id"] for raw in studio.list_tasks(after.id, ["id"], {}, above_one)]
                for task in studio.tasks(after.id, ids=ids):
                    restore_task_overlap(studio, before, task, 1)
        elif after.overlap > 1 and (
            before.overlap == after.overlap
            or (
                count_tasks(studio, after.id, above_one)
                and count_tasks(studio, after.id, [condition("overlap", "equal", 1)])
            )
        ):
            change_settings(studio, after.id, {**settings, "overlap_cohort_percentage": _ALL_TASKS})
            settings["overlap_cohort_percentage"] = 100
        change_settings(studio, after.id, settings)


def plan_overlap(studio: Studio, project: Project, goal: Project) -> OverlapChange | None:
    """Return the change, or ``None`` if the project and its tasks are at the ``goal`` already."""

    def count(*conditions: tuple[str, str, int]) -> int:
        return count_tasks(studio, project.id, [condition(*parts) for parts in conditions])

    overlap, for_all = goal.overlap, goal.overlap_share == 100
    if project == goal and not (for_all and count(("overlap", "less", overlap))):
        return None
    unfinished = (("is_labeled", "equal", True), ("total_annotations", "less", overlap))
    raised = ("overlap", "greater", max(overlap, project.overlap))
    return OverlapChange(
        before=project,
        after=goal,
        reopened=count(*unfinished) if for_all else None,
        reset=count(raised, ("overlap", "less", HONEYPOT_OVERLAP)),
    )


def change_settings(studio: Studio, project: int, settings: Json) -> None:
    studio.request("PATCH", f"api/projects/{project}/", body=settings, expect="id")


def honeypot_ids(studio: Studio, project: int) -> set[int]:
    marked = [condition("overlap", "equal", HONEYPOT_OVERLAP)]
    return {raw["id"] for raw in studio.list_tasks(project, ["id"], {}, marked)}


def places_taken(task: Task, *, count_skips: bool) -> int:
    """Count the places of a task's overlap that are filled. It is offered while one is free.

    Label Studio applies two tests. A task is finished by the number of people who annotated it,
    and locked by the number of its annotations that are not ground truth.
    """
    counted = [a for a in task.annotations if count_skips or not a.cancelled]
    return max(_n_people(counted), sum(not annotation.ground_truth for annotation in counted))


def _n_people(annotations: Iterable[Annotation]) -> int:
    return len({annotation.annotator for annotation in annotations})


def set_task_overlap(studio: Studio, task: int, overlap: int, *, is_done: bool = False) -> None:
    """Set one task's overlap. Unless it ``is_done``, the task returns to the label stream."""
    # The stream goes by is_labeled, which a change of overlap alone leaves as it was.
    body = {"overlap": overlap, "is_labeled": is_done}
    studio.request("PATCH", f"api/tasks/{task}/", body=body, expect="id")


def restore_task_overlap(studio: Studio, project: Project, task: Task, overlap: int) -> None:
    """Lower a task's overlap, and mark the task as finished if it has enough annotations."""
    is_done = places_taken(task, count_skips=project.skips_finish) >= overlap
    set_task_overlap(studio, int(task.id), overlap, is_done=is_done)
