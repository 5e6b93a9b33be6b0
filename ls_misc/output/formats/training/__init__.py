"""Write merged regions in the formats that training tools read: COCO, YOLO and CoNLL.

Label Studio's converter does the writing, but it is never shown a task. It would fetch the image,
and it is silently wrong on bare shapes, rotated boxes, overlapping spans and more. Each format
therefore hands it only plain regions that it gets right, and leaves out whole any task that has
others, since a missing region would be learnt as background.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from ls_misc.collect.ledger import Ledger
from ls_misc.decide.decision import Decision
from ls_misc.errors import InputError
from ls_misc.output import atomic
from ls_misc.output.formats.training.base import Format, UnfitError
from ls_misc.output.formats.training.coco import Coco
from ls_misc.output.formats.training.conll import Conll
from ls_misc.output.formats.training.scenes import Scene, class_ids, scenes_of
from ls_misc.output.formats.training.yolo import OrientedYolo, Yolo
from ls_misc.questions.regions.question import drawn_among
from ls_misc.records import Json
from ls_misc.records.tasks import TaskId
from ls_misc.wording import listing, plural

FORMATS: Mapping[str, Format] = {
    "coco": Coco(),
    "yolo": Yolo(),
    "yolo-obb": OrientedYolo(),
    "conll": Conll(),
}


def check_output(file_format: str, path: str | Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse, before the work starts, an output that this or any other format cannot go to."""
    if isinstance(FORMATS.get(file_format), Yolo):
        atomic.check_folder(path)
    else:
        atomic.check_output(path, inputs)


def write(
    file_format: str,
    output: str | Path,
    decision: Decision,
    tasks: Iterable[tuple[TaskId, Json]],
    *,
    markup: str,
    min_votes: int,
) -> set[TaskId]:
    """Write the regions of these tasks, given with their data, and return those that went in.

    ``markup`` is the labeling config, if there is one. Warnings go to the decision's ledger.
    """
    form, ledger = FORMATS[file_format], decision.polls.ledger
    check_shapes(file_format, decision)
    scenes = scenes_of(decision, tasks, markup, min_votes)
    classes = class_ids(decision, form.shapes, markup)
    scenes = _fitting(form, scenes, ledger)
    ledger.warn(*form.write(output, scenes, classes))
    if others := [question.name for question, _ in decision if not question.is_drawn]:
        ledger.warn(f"{form.title} has no place for the answers to {listing(others)}.")
    return {scene.task for scene in scenes}


def check_shapes(file_format: str, decision: Decision) -> None:
    """Refuse a project that has no regions, or some of a kind that the format cannot hold."""
    form = FORMATS[file_format]
    drawn = drawn_among(question for question, _ in decision)
    fitting = [question.name for question in drawn if isinstance(question.shape, form.shapes)]
    if not drawn or len(fitting) < len(drawn):
        others = listing(q.name for q in drawn if q.name not in fitting)
        found = f"not the regions of {others}" if drawn else "and the votes have none"
        choose = f", or write only {listing(fitting)} with --question" if fitting else ""
        raise InputError(
            f"{form.title} holds {form.holds}, {found}. Use --format label-studio{choose}."
        )


def _fitting(form: Format, scenes: list[Scene], ledger: Ledger) -> list[Scene]:
    """The scenes of the tasks that the format can hold in full."""
    faults: dict[TaskId, str] = {}
    for scene in scenes:
        try:
            if not all(mark.labels for mark in scene.marks):
                raise UnfitError("a region that has no label")
            form.check(scene)
        except UnfitError as error:
            faults.setdefault(scene.task, str(error))
    by_reason = defaultdict(list)
    for task, why in faults.items():
        by_reason[why].append(task)
    reasons = [
        f"{plural(len(tasks), 'task')} with {why} ({listing(tasks, 3)})"
        for why, tasks in by_reason.items()
    ]
    kept = [scene for scene in scenes if scene.task not in faults]
    if faults and not any(scene.marks for scene in kept):
        raise InputError(
            f"{form.title} can hold no task that has a region: there are {'; '.join(reasons)}. "
            "Use --format label-studio."
        )
    for reason in reasons:
        ledger.warn(f"Left out, as {form.title} cannot hold them: {reason}.")
    return kept
