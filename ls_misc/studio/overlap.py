"""Overlap: how many annotators the label stream gives a task to."""

from collections.abc import Iterable

from ls_misc.records import Annotation, Task
from ls_misc.studio.client import Studio


def skips_take_places(studio: Studio, project: int) -> bool:
    """Whether a skip counts toward a task's overlap. By default it goes to someone else."""
    queue = studio.request("GET", f"api/projects/{project}/").get("skip_queue")
    return queue in ("IGNORE_SKIPPED", "REQUEUE_FOR_ME")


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
    studio.request("PATCH", f"api/tasks/{task}/", body={"overlap": overlap, "is_labeled": False})
