"""Keep our answers out of the label stream when ``setup`` changes a project's overlap."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass

from ls_misc.errors import ServerError
from ls_misc.records.tasks import Prediction, TaskId
from ls_misc.studio.client import Project, Studio, condition
from ls_misc.studio.plan import withdrawal
from ls_misc.studio.push import push
from ls_misc.studio.views import other_model, turn_off_prelabelling
from ls_misc.wording import plural
from ls_misc.workflows.withholding import withheld_tasks


@dataclass(frozen=True)
class PrelabellingPlan:
    """Whether to ``turn_off`` pre-labelling, and which of our predictions to ``remove``."""

    turn_off: bool = False
    remove: Sequence[Prediction] = ()

    def changes(self) -> Iterable[str]:
        if self.turn_off:
            yield "pre-labelling off, so that annotators do not see the consensus on open tasks"
        if self.remove:
            yield f"{plural(len(self.remove), 'prediction')} of ours removed from open tasks"

    def apply(self, studio: Studio, project: Project) -> None:
        """Turn pre-labelling off and remove the predictions, as planned.

        Call this before the overlap changes, so that a run that is killed has exposed nothing.
        """
        if self.turn_off:
            turn_off_prelabelling(studio, project)
        if refused := push(studio, project.id, withdrawal(self.remove), 0).refused:
            task, reason = min(refused.items())
            raise ServerError(f"Could not remove our prediction from task {task}. {reason}")


def should_turn_off(studio: Studio, project: Project) -> bool:
    """Whether pre-labelling serves no other model, and would only delay our predictions."""
    return project.prefills and project.overlap > 1 and other_model(studio, project) is None


def exposed_predictions(
    studio: Studio, project: Project, gold_tasks: Set[TaskId], *, overlap_changes: bool
) -> list[Prediction]:
    """Return our predictions on the tasks that a sync would withhold, honeypots apart.

    If the ``overlap_changes``, every task is taken to get the project's. Label Studio chooses at
    random which tasks are in a share, and the next sync restores the predictions of the others.
    """
    if not (project.prefills or gold_tasks):
        return []
    ids = {prediction.task for prediction in studio.predictions(project.id)}
    if not project.prefills:
        ids = ids.intersection(gold_tasks)
    if ids and not overlap_changes:
        unfinished = [condition("is_labeled", "equal", False)]
        ids &= {raw["id"] for raw in studio.list_tasks(project.id, ["id"], {}, unfinished)}
    tasks = list(studio.tasks(project.id, ids=ids, with_predictions=True))
    tasks = [task for task in tasks if not task.is_honeypot]
    if overlap_changes:
        tasks = [task._replace(overlap=project.overlap) for task in tasks]
    withheld = withheld_tasks(project, tasks, gold_tasks, {}).tasks
    return [prediction for task in tasks if task.id in withheld for prediction in task.predictions]
