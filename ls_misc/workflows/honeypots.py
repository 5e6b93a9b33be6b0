"""Honeypots: tasks with known answers, which the label stream gives to everybody.

A honeypot is a task whose overlap no team can fill. Label Studio resets such overlaps on its own,
so a note in the state folder says which tasks should have one, and what there is to undo.
"""

from __future__ import annotations

import json
import logging
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path

from ls_misc.errors import InputError, ServerError
from ls_misc.records import Json
from ls_misc.records.tasks import HONEYPOT_OVERLAP, Prediction, Task, TaskId
from ls_misc.state.folder import StateFolder, write_privately
from ls_misc.studio.client import Project, Studio
from ls_misc.studio.overlap import (
    change_settings,
    honeypot_ids,
    places_taken,
    set_task_overlap,
    settings_of,
)
from ls_misc.studio.plan import withdrawal
from ls_misc.studio.push import push
from ls_misc.wording import plural

logger = logging.getLogger(__name__)

# Otherwise the stream goes by id, or begins with the tasks that have overlap.
MIXED = {"sampling": "Uniform sampling", "show_overlap_first": False}


@dataclass(frozen=True)
class Note:
    """The ``overlaps`` of the honeypots and the project's ``settings``, as they were before."""

    overlaps: Mapping[int, int] = field(default_factory=dict)
    settings: Json = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> Note:
        """An empty one, if the file is missing or damaged."""
        try:
            raw = json.loads(path.read_bytes())
            overlaps = {int(task): int(n) for task, n in raw["overlaps"].items()}
            return cls(
                overlaps, {key: raw["settings"][key] for key in {*raw["settings"]} & {*MIXED}}
            )
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            return cls()

    def save(self, path: Path) -> None:
        try:
            if self.overlaps:
                write_privately(path, json.dumps(vars(self)))
            else:
                path.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot note the honeypots in {path.parent}: {error.strerror}. Give --state-dir "
                "a folder that can be written."
            ) from None


@dataclass(frozen=True)
class HoneypotPlan:
    """What it takes for a project to have just the ``wanted`` honeypots.

    Attributes
    ----------
    ended
        The other honeypots, each with the overlap that it goes back to.
    note
        The one to keep, unless the old one stands.
    """

    wanted: Sequence[Task]
    ended: Sequence[Task] = ()
    settings: Json = field(default_factory=dict)
    note: Note | None = None

    @property
    def predictions(self) -> list[Prediction]:
        """Ours, which would give the answers away."""
        return [prediction for task in self.wanted for prediction in task.predictions]

    def changes(self) -> Iterable[str]:
        if n_new := sum(not task.is_honeypot for task in self.wanted):
            yield f"{plural(n_new, 'task')} into everybody's label stream, as honeypots"
        if self.predictions:
            yield f"{plural(len(self.predictions), 'prediction')} of ours removed from honeypots"
        if self.ended:
            yield f"{plural(len(self.ended), 'honeypot')} back to the ordinary overlap"
        for key, value in self.settings.items():
            yield f"the project's {key}, to {json.dumps(value)}"

    def apply(self, studio: Studio, project: Project, folder: StateFolder) -> None:
        """Call it after any change of the project's overlap, which resets that of honeypots."""
        if self.settings:
            change_settings(studio, project.id, self.settings)
        if self.note:
            self.note.save(folder.honeypots_of(project.id, project.created_at))
        if refused := push(studio, project.id, withdrawal(self.predictions), 0).refused:
            first, reason = min(refused.items())
            raise ServerError(f"Could not remove our prediction from task {first}. {reason}")
        present = honeypot_ids(studio, project.id) if self.wanted or self.ended else set()
        for task in self.wanted:
            if task.id not in present:
                set_task_overlap(studio, int(task.id), HONEYPOT_OVERLAP)
        for task in self.ended:
            if task.id in present:
                is_done = places_taken(task, count_skips=False) >= task.overlap
                set_task_overlap(studio, int(task.id), task.overlap, is_done=is_done)


def plan_honeypots(
    studio: Studio, project: Project, folder: StateFolder, wanted: Set[TaskId] | None
) -> HoneypotPlan:
    """With ``None`` for the ``wanted`` tasks, keep the honeypots that the project should have."""
    old = Note.load(folder.honeypots_of(project.id, project.created_at))
    ids = {*honeypot_ids(studio, project.id), *old.overlaps, *map(int, wanted or ())}
    tasks = list(studio.tasks(project.id, ids=ids, with_predictions=True))
    if wanted is None:
        return HoneypotPlan(tasks)

    def ordinary(task: Task) -> int:
        before = old.overlaps.get(int(task.id), task.overlap)
        return 1 if before == 1 and project.overlap_share < 100 else project.overlap

    kept = [task for task in tasks if task.id in wanted]
    ended = [t._replace(overlap=ordinary(t)) for t in tasks if t.is_honeypot and t.id not in wanted]
    now, goal = settings_of(studio, project.id), MIXED if kept else old.settings
    settings = {key: value for key, value in goal.items() if now[key] != value}
    before = {**old.settings, **{key: now[key] for key in settings}}
    return HoneypotPlan(kept, ended, settings, Note({int(t.id): ordinary(t) for t in kept}, before))


def restore_honeypots(studio: Studio, project: Project, folder: StateFolder) -> None:
    """Put back those that ``setup`` made from this state folder, if the server has reset them."""
    noted = Note.load(folder.honeypots_of(project.id, project.created_at)).overlaps
    lost = noted and noted.keys() - honeypot_ids(studio, project.id)
    if tasks := list(studio.tasks(project.id, ids=lost, with_predictions=True)):
        HoneypotPlan(tasks).apply(studio, project, folder)
        logger.warning(
            "Put %s back in the label stream, as Label Studio had reset the overlap. To end them, "
            "run `ls-misc setup --project %d --no-honeypots` here.",
            plural(len(tasks), "honeypot"),
            project.id,
        )
