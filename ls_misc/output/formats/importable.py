"""The consensus in the forms that Label Studio imports: as predictions, or as whole tasks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from ls_misc.errors import InputError
from ls_misc.output.formats.per_answer import as_json
from ls_misc.polls.outcome import ResultRow
from ls_misc.questions.base import Question
from ls_misc.records import Json
from ls_misc.records.tasks import MODEL_VERSION, Proposal, TaskId
from ls_misc.wording import listing


def check_controls(questions: Iterable[Question]) -> None:
    if unplaced := [q.name for q in questions if not q.to_name and any(q.controls)]:
        raise InputError(
            f"A prediction names the object that each question is about, and the files do not say "
            f"which that is for {listing(unplaced)}. Pass the project's --label-config."
        )


def import_warnings(questions: Iterable[Question]) -> Iterator[str]:
    lists = filter(None, (question.choices for question in questions))
    if nested := [one.name for one in lists if one.nested and one.result_type == "choices"]:
        yield (
            f"Label Studio's import drops predictions with nested choices ({listing(nested)}). "
            "`ls-misc sync` can write them."
        )


def predictions(proposals: Mapping[TaskId, Proposal]) -> list[Json]:
    """The body of ``POST /api/projects/ID/import/predictions``."""
    if strange := [repr(task) for task in proposals if not _is_task_id(str(task))]:
        raise InputError(
            f"Predictions need Label Studio's task ids, which {listing(strange, 3)} cannot be. "
            "Use a JSON export of the project."
        )
    return [{"task": int(task), **_prediction(found)} for task, found in proposals.items()]


def predicted_tasks(
    tasks: Iterable[tuple[TaskId, Json]], proposals: Mapping[TaskId, Proposal], *, annotated: bool
) -> Iterator[Json]:
    """All the tasks with their predictions, as the Import button takes them.

    Converters read only annotations, and take an empty list of them for "nothing here".
    """
    found = False
    for task, data in tasks:
        found = True
        predicted = [_prediction(proposals[task])] if task in proposals else []
        entry = {"id": task, "data": data, "predictions": predicted}
        if annotated and task in proposals:
            entry["annotations"] = [_annotation(proposals[task])]
        yield entry
    if not found:
        raise InputError("The files hold no task data to import. Use --format predictions.")


def labelled_task(task: TaskId, data: Json, proposal: Proposal, rows: Sequence[ResultRow]) -> Json:
    """Converters and training scripts read annotations; only a prediction has a score."""
    return {
        "id": task,
        "data": data,
        "annotations": [_annotation(proposal)],
        "predictions": [_prediction(proposal)],
        "meta": {"consensus": list(map(as_json, rows))},
    }


def _is_task_id(text: str) -> bool:
    return text.isascii() and text.isdecimal() and len(text) < 19 and not text.startswith("0")


def _annotation(proposal: Proposal) -> Json:
    # Without the flag, an import would mark the annotation as ground truth.
    return {"result": proposal.result, "ground_truth": False}


def _prediction(proposal: Proposal) -> Json:
    return {"model_version": MODEL_VERSION, "score": proposal.score, "result": proposal.result}
