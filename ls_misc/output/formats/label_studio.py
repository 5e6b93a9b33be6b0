"""The consensus in the forms that Label Studio imports: as predictions, or as whole tasks."""

from collections.abc import Iterator, Mapping

from ls_misc.decide.decision import Decision
from ls_misc.errors import InputError
from ls_misc.output.atomic import atomic_write
from ls_misc.output.formats.base import Writer
from ls_misc.output.formats.per_answer import AnsweredTask, answered_tasks, as_json
from ls_misc.output.options import Output
from ls_misc.output.selection import Selection
from ls_misc.output.serialise import write_json
from ls_misc.records import Json
from ls_misc.records.tasks import MODEL_VERSION, Proposal, TaskId
from ls_misc.run import Run
from ls_misc.wording import listing


class _Importable(Writer):
    whole_tasks = True

    def check(self, decision: Decision) -> None:
        questions = decision.polls.questions
        if unplaced := [q.name for q in questions if not q.to_name and any(q.controls)]:
            raise InputError(
                "A prediction names the object that each question is about, and the files do not "
                f"say which that is for {listing(unplaced)}.",
                hint="Pass the project's --label-config.",
                option="--label-config",
            )


class Predictions(_Importable):
    """The body of ``POST /api/projects/ID/import/predictions``."""

    def write(self, output: Output, run: Run, selection: Selection) -> Selection:
        selection = selection.without_tasks(
            "on a task that annotators can still be given", run.withheld
        )
        proposals = selection.proposals()
        _warn_of_nested_choices(run.decision)
        ids = run.project_ids(proposals)
        by_id = {project_id: proposals[task] for task in ids for project_id in ids[task]}
        if invalid := [repr(task) for task in by_id if not _is_task_id(str(task))]:
            raise InputError(
                f"Predictions need Label Studio's task ids, which {listing(invalid, 3)} cannot be.",
                hint="Use a JSON export of the project.",
            )
        with atomic_write(output.path) as stream:
            write_json(stream, ({"task": int(task), **_prediction(by_id[task])} for task in by_id))
        return selection


class Tasks(_Importable):
    """Tasks with their data, as the Import button takes them."""

    def write(self, output: Output, run: Run, selection: Selection) -> Selection:
        proposals = selection.proposals()
        if output.defaults.all_tasks:
            _warn_of_nested_choices(run.decision)
            tasks = _predicted_tasks(run, proposals)
        else:
            answered = answered_tasks(run, selection)
            tasks = (_annotated_task(task, proposals[task.id]) for task in answered)
        with atomic_write(output.path) as stream:
            write_json(stream, tasks)
        return selection


def _warn_of_nested_choices(decision: Decision) -> None:
    lists = filter(None, (question.choices for question, _ in decision))
    if nested := [one.name for one in lists if one.nested and one.result_type == "choices"]:
        decision.polls.ledger.warn(
            f"Label Studio's import drops predictions with nested choices ({listing(nested)}). "
            "`ls-misc sync` can write them."
        )


def _predicted_tasks(run: Run, proposals: Mapping[TaskId, Proposal]) -> Iterator[Json]:
    """Yield every task, with its prediction if it has one.

    Regions are written as an annotation too, because converters read only annotations. A task
    without a consensus gets no list of them, since an empty list would read as "nothing here".
    """
    has_regions = any(question.is_drawn for question, _ in run.decision)
    has_data = False
    for task, data in run.task_data():
        has_data = True
        predictions = [_prediction(proposals[task])] if task in proposals else []
        written = {"id": task, "data": data, "predictions": predictions}
        if has_regions and task in proposals:
            written["annotations"] = [_annotation(proposals[task])]
        yield written
    if not has_data:
        raise InputError(
            "The files hold no task data to import.",
            hint="Use --format predictions.",
            option="--format",
        )


def _annotated_task(task: AnsweredTask, proposal: Proposal) -> Json:
    """Return the task with the consensus as its annotation, and as a prediction for the score."""
    return {
        "id": task.id,
        "data": task.data,
        "annotations": [_annotation(proposal)],
        "predictions": [_prediction(proposal)],
        "meta": {"consensus": list(map(as_json, task.rows))},
    }


def _is_task_id(text: str) -> bool:
    return text.isascii() and text.isdecimal() and len(text) < 19 and not text.startswith("0")


def _annotation(proposal: Proposal) -> Json:
    # Without the flag, an import would mark the annotation as ground truth.
    return {"result": proposal.result, "ground_truth": False}


def _prediction(proposal: Proposal) -> Json:
    return {"model_version": MODEL_VERSION, "score": proposal.score, "result": proposal.result}
