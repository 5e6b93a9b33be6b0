"""Carry out a plan on a live server, so that a task that fails does not hold up the others.

Writes go one at a time. Deleting by model version would be quicker, but it holds SQLite's lock
long enough to make annotators' submits fail. ``pacing`` decides when each write goes out.
"""

import logging
import random
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from ls_misc.errors import AuthError, NotFoundError, ServerError
from ls_misc.progress import step
from ls_misc.records.project_record import ProjectRecord
from ls_misc.records.review_notes import reviews_in
from ls_misc.records.signature import EMPTY_DIGEST
from ls_misc.records.tasks import Prediction, Proposal
from ls_misc.studio.client import ProjectGoneError, Studio
from ls_misc.studio.connection import TRIES
from ls_misc.studio.plan import Plan
from ls_misc.studio.project_record import update_record
from ls_misc.studio.replies import TOO_MANY_REQUESTS, UnansweredError
from ls_misc.studio.setbacks import Refusals, UnansweredCreates
from ls_misc.wording import plural

logger = logging.getLogger(__name__)

BULK_SIZE = 5000
# A bulk import recounts every task in the project. Recounting this many costs one write.
_TASKS_PER_WRITE = 100
# The hosted edition takes one import a second.
_IMPORT_SECONDS = 1.0
_PROGRESS_SECONDS = 5
# Every push spends up to this long on scores, even while newer votes are waiting.
RESCORE_SECONDS = 0.3
# After this many failures in a row the fault is the server's, and no task's. It takes more of
# them once the server has shown that it can write.
_FAILURES, _FAILURES_AFTER_A_SUCCESS, _FAILED_IMPORTS = 10, 50, 4
# Each kind of write gets a few tries even then, as a proxy may block only one kind.
_FEWEST_WRITES = 3


@dataclass
class Pushed:
    """What was written, and our predictions as they now stand, by task.

    Attributes
    ----------
    refused
        Why each task that was left without its write did not get it.
    unconfirmed
        The tasks that may yet get a second prediction, from a write that was never answered.
    """

    created: int = 0
    updated: int = 0
    removed: int = 0
    predictions: dict[int, Prediction] = field(default_factory=dict)
    deleted_tasks: list[int] = field(default_factory=list)
    refused: dict[int, str] = field(default_factory=dict)
    unconfirmed: list[int] = field(default_factory=list)


@step("Writing predictions")
def push(
    studio: Studio,
    project: int,
    plan: Plan,
    n_tasks: int,
    give_way: Callable[[], bool] | None = None,
    refusals: Refusals | None = None,
    n_predictions: int = 0,
) -> Pushed:
    """Apply ``plan``, changed answers first and changed scores last.

    ``give_way`` and ``refusals`` are for a caller that will push again. Once ``give_way`` says that
    newer votes are waiting, the scores that are left are deferred. The tasks in ``refusals`` go
    after all others, and only when their backoff is over. ``n_predictions`` is how many of ours the
    project has, if the plan leaves some tasks out.
    """
    _record_what_would_be_lost(studio, project, plan)
    refusals = refusals or Refusals(studio.clock)
    writer = _Writer(studio, project, plan, n_tasks, give_way)
    retrying, failed_before = refusals.due, plan.tasks_written & refusals.reasons.keys()
    writer.apply(plan.tasks_written - failed_before, TRIES)
    if retrying:
        writer.apply(failed_before, tries=1)
    else:
        writer.done.refused |= {task: refusals.reasons[task] for task in sorted(failed_before)}
    writer.remove_duplicates(max(n_predictions - len(plan.stored), 0))
    refusals.note(writer.done.refused, retried=retrying)
    return writer.done


def _record_what_would_be_lost(studio: Studio, project: int, plan: Plan) -> None:
    """Save in the project's record the facts that the plan's writes would erase.

    Those are the review notes of the predictions to remove, and which annotations began as an
    empty prediction.
    """
    reviews = {r.annotation: r for old in plan.remove for r in reviews_in(old.review_note)}
    updated = [old for old, _ in plan.relabel + plan.rescore if old.digest == EMPTY_DIGEST]
    parents = {old.id: old for old in plan.remove + updated}
    from_empty = {
        annotation.id: parent.omitted
        for task in studio.tasks(project, ids={old.task for old in parents.values()})
        for annotation in task.annotations
        if (parent := parents.get(annotation.parent_prediction or 0))
        and parent.was_empty_for(annotation)
    }

    def extended(record: ProjectRecord) -> ProjectRecord:
        return replace(
            record,
            reviews={**record.reviews, **reviews},
            from_empty={**from_empty, **record.from_empty},
        )

    if reviews or from_empty:
        update_record(studio, project, extended)


class _Write(NamedTuple):
    task: int
    send: Callable[[], None]


class _Writer:
    def __init__(
        self,
        studio: Studio,
        project: int,
        plan: Plan,
        n_tasks: int,
        give_way: Callable[[], bool] | None,
    ) -> None:
        self._studio, self._project, self._plan, self._give_way = studio, project, plan, give_way
        self._bulk_threshold = 3 + n_tasks / _TASKS_PER_WRITE
        self._unanswered = UnansweredCreates(studio, project)
        self._max_tries = TRIES
        # The errors since the last write that succeeded.
        self._failures: list[str] = []
        self.done = Pushed(predictions={prediction.task: prediction for prediction in plan.stored})

    def apply(self, tasks: Collection[int], tries: int) -> None:
        """Make the plan's writes on ``tasks``."""

        def updates(pairs: Iterable[tuple[Prediction, Proposal]]) -> list[_Write]:
            wanted = ((old, new) for old, new in pairs if old.task in tasks)
            return [_Write(old.task, partial(self._update, old, new)) for old, new in wanted]

        plan, self._max_tries = self._plan, tries
        self._write("Relabelled", updates(plan.relabel))
        self._remove_all(old for old in plan.remove if old.task in tasks)
        left = self._import_all({task: new for task, new in plan.create.items() if task in tasks})
        self._write("Created", [_Write(t, partial(self._create, t, left[t])) for t in left])
        if deferred := self._write("Rescored", updates(plan.rescore), self._give_way):
            plan.rescore.sort(key=lambda update: update[0].task in deferred)
            plan.defer_scores_after(len(plan.rescore) - len(deferred))

    def remove_duplicates(self, n_elsewhere: int) -> None:
        """Remove the duplicates from a late write, or from a run that shares no lock with us.

        ``n_elsewhere`` predictions are on tasks that the plan leaves out.
        """
        if not self._give_way:  # A caller that comes back finds late duplicates then.
            self._unanswered.wait()
            self.done.unconfirmed = sorted(self._unanswered.tasks)
        if not self.done.created:
            return
        n_stored, _ = self._studio.versions(self._project).ours
        if n_stored > len(self.done.predictions) + n_elsewhere:
            stored = sorted(self._studio.predictions(self._project))
            oldest = self.done.predictions = {found.task: found for found in reversed(stored)}
            self._remove_all(found for found in stored if found is not oldest[found.task])

    def _write(
        self, verb: str, writes: Collection[_Write], give_way: Callable[[], bool] | None = None
    ) -> set[int]:
        """Send each write in turn, and return the tasks left unwritten because of ``give_way``."""
        queue = deque(writes)
        started = reported = time.monotonic()
        while queue:
            count = len(writes) - len(queue)
            if give_way and time.monotonic() - started > RESCORE_SECONDS and give_way():
                break
            if count >= _FEWEST_WRITES and self._server_is_failing:
                reason = f"Not sent, as the writes before it all failed. {self._failures[-1]}"
                self.done.refused |= {write.task: reason for write in queue}
                return set()
            if time.monotonic() - reported > _PROGRESS_SECONDS:
                logger.info("%s %s of %s", verb, f"{count:,}", plural(len(writes), "prediction"))
                reported = time.monotonic()
            task, send = queue.popleft()
            try:
                send()
                self._failures.clear()
            except ServerError as error:
                self._note_failure(task, error)
                # Bad tasks are often neighbours, and must not look like a failing server.
                queue.rotate(random.randrange(len(writes)))
        return {write.task for write in queue}

    @property
    def _tries(self) -> int:
        """How often to try a write: only once after a failure that outlasted its retries."""
        return 1 if self._failures else self._max_tries

    @property
    def _server_is_failing(self) -> bool:
        wrote = self.done.created or self.done.updated or self.done.removed
        return len(self._failures) >= (_FAILURES_AFTER_A_SUCCESS if wrote else _FAILURES)

    def _note_failure(self, task: int, error: ServerError) -> None:
        _raise_if_fatal(error)
        # If the server cannot even be read, this ends the run.
        if any(self._studio.tasks(self._project, ids=[task])):
            self.done.refused[task] = str(error)
            self._failures.append(str(error))
        else:
            self.done.deleted_tasks.append(task)

    def _update(self, prediction: Prediction, proposal: Proposal) -> None:
        send = partial(self._studio.update_prediction, prediction, proposal)
        try:
            self.done.predictions[prediction.task] = self._studio.persist(send, self._tries)
            self.done.updated += 1
        except NotFoundError:
            del self.done.predictions[prediction.task]
            self._create(prediction.task, proposal)

    def _remove_all(self, predictions: Iterable[Prediction]) -> None:
        self._write("Removed", [_Write(p.task, partial(self._remove, p)) for p in predictions])

    def _remove(self, prediction: Prediction) -> None:
        self._studio.persist(partial(self._studio.delete_prediction, prediction), self._tries)
        self.done.removed += 1
        if self.done.predictions.get(prediction.task) == prediction:
            del self.done.predictions[prediction.task]

    def _create(self, task: int, proposal: Proposal) -> None:
        """Create a prediction. There is no upsert, so a retry first looks for the last try's."""

        def send() -> Prediction:
            with self._unanswered.noting([task]):
                return self._studio.create_prediction(task, proposal)

        def find_stored() -> Prediction | None:
            return min(self._studio.predictions(self._project, task), default=None)

        self.done.predictions[task] = self._studio.persist(send, self._tries, find_stored)
        self.done.created += 1

    def _import_all(self, proposals: Mapping[int, Proposal]) -> dict[int, Proposal]:
        """Import in batches where that pays, and return what is left to send singly.

        A batch that fails is halved, which isolates a bad task and gets under a limit on size. The
        server also drops some forms that the editor itself produces, such as nested choices.
        """
        tasks, left = list(proposals), []
        batches = deque(tasks[at : at + BULK_SIZE] for at in range(0, len(tasks), BULK_SIZE))
        pause, tries = 0.0, self._tries
        if len(tasks) > self._bulk_threshold:
            logger.info("Creating %s", plural(len(tasks), "prediction"))
        while batches:
            batch = batches.popleft()
            if len(batch) <= self._bulk_threshold or len(self._failures) >= _FAILED_IMPORTS:
                left += batch
                continue
            self._studio.sleep(pause)
            pause = _IMPORT_SECONDS
            try:
                self._import({task: proposals[task] for task in batch}, tries)
            except ServerError as error:
                _raise_if_fatal(error)
                self._failures.append(str(error))
                rest, tries = self._read_back(batch), 1
                if error.status == 400 and len(kept := self._without_deleted(rest)) < len(rest):
                    batches.append(kept)
                else:
                    batches += rest[: len(rest) // 2], rest[len(rest) // 2 :]
            else:
                self._failures.clear()
                left += self._read_back(batch)
        return {task: proposals[task] for task in left}

    def _import(self, batch: Mapping[int, Proposal], tries: int) -> None:
        def send() -> bool:
            try:
                with self._unanswered.noting(batch):
                    self._studio.import_predictions(self._project, batch)
            except UnansweredError:
                # It is most likely still running, and a repeat would double every prediction.
                self._unanswered.wait()
                if not find_stored():
                    raise
            return True

        def find_stored() -> bool:
            return bool(self._studio.predictions_on(self._project, batch))

        self._studio.persist(send, tries, find_stored)

    def _read_back(self, batch: list[int]) -> list[int]:
        """Learn what an import stored, which its reply does not say, and return the rest."""
        stored = self._studio.predictions_on(self._project, set(batch))
        oldest = {found.task: found for found in sorted(stored, reverse=True)}
        self.done.predictions |= oldest
        self.done.created += len(oldest)
        return [task for task in batch if task not in oldest]

    def _without_deleted(self, batch: list[int]) -> list[int]:
        """Return the tasks that still exist. One deleted task fails a whole import."""
        present = self._studio.task_ids(self._project)
        self.done.deleted_tasks += [task for task in batch if task not in present]
        return [task for task in batch if task in present]


def _raise_if_fatal(error: ServerError) -> None:
    """Raise an error that every further write would get too. Any other may be one task's."""
    if isinstance(error, AuthError | ProjectGoneError) or error.status == TOO_MANY_REQUESTS:
        raise error
