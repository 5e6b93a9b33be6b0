"""Honeypots: tasks with gold answers, which the label stream gives to everybody.

A honeypot is a task whose overlap no team can fill. Label Studio resets such overlaps on its own,
so a note in the state folder says which tasks should have one, and what there is to undo. The note
is written before each change that it undoes, and deleted after the last, so a run that is
interrupted at any point can be run again.
"""

import json
import logging
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field, replace
from pathlib import Path

from ls_misc.errors import ServerError
from ls_misc.records import Json
from ls_misc.records.tasks import HONEYPOT_OVERLAP, Prediction, Task, TaskId
from ls_misc.state.folder import StateFolder
from ls_misc.studio.client import Project, Studio
from ls_misc.studio.overlap import (
    OverlapChange,
    change_settings,
    honeypot_ids,
    restore_task_overlap,
    set_task_overlap,
)
from ls_misc.studio.plan import withdrawal
from ls_misc.studio.push import push
from ls_misc.wording import plural
from ls_misc.workflows.honeypot_note import HoneypotNote

logger = logging.getLogger(__name__)

# Otherwise the label stream goes by id, or begins with the tasks that have overlap.
RANDOM_ORDER: Json = {"sampling": "Uniform sampling", "show_overlap_first": False}


def stream_order(project: Project) -> Json:
    """The project's values of the settings in ``RANDOM_ORDER``."""
    return {"sampling": project.sampling, "show_overlap_first": project.overlap_first}


@dataclass(frozen=True)
class HoneypotPlan:
    """The changes that leave a project with just the ``wanted`` honeypots.

    Attributes
    ----------
    ended
        The other honeypots, which become ordinary tasks again.
    settings
        The project's settings to change.
    path, note
        The note to keep while the changes are made. It covers ``ended`` too.
    keeps_note
        Whether a note of the ``wanted`` honeypots stays afterwards.
    """

    path: Path
    wanted: Sequence[Task]
    ended: Sequence[Task]
    note: HoneypotNote
    keeps_note: bool
    settings: Json = field(default_factory=dict)

    @property
    def predictions(self) -> list[Prediction]:
        """Our predictions on the wanted honeypots, which would give their answers away."""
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

    def save_note(self) -> None:
        """Save the note. Call this first, so that nothing changes if the folder is not writable."""
        self.note.save(self.path)

    def apply(self, studio: Studio, project: Project, overlap: OverlapChange | None) -> None:
        """Make the changes, and that of the project's ``overlap`` among them.

        Honeypots are ordinary tasks while the overlap changes, so that each gets its due overlap.
        """
        wanted = {int(task.id) for task in self.wanted}
        ordinary = self.note.overlaps.keys() - (set() if overlap else wanted)
        for task in studio.tasks(project.id, ids=ordinary):
            if task.is_honeypot:
                restore_task_overlap(studio, project, task, self.note.overlaps[int(task.id)])
        if overlap:
            overlap.apply(studio)
        if self.settings:
            change_settings(studio, project.id, self.settings)
        note = _make_honeypots(studio, project, wanted, self.note, self.path)
        if self.keeps_note:
            replace(note, overlaps={task: note.overlaps[task] for task in wanted}).save(self.path)
        else:
            HoneypotNote().save(self.path)


def plan_honeypots(
    studio: Studio, project: Project, folder: StateFolder, wanted: Set[TaskId] | None
) -> HoneypotPlan:
    """Plan for the ``wanted`` honeypots. ``None`` keeps those that are there or in the note."""
    path = folder.honeypots_of(project.id, project.created_at)
    note = HoneypotNote.load(path, project) or HoneypotNote(is_temporary=True)
    unlisted = honeypot_ids(studio, project.id) - note.overlaps.keys()
    ids = {*unlisted, *note.overlaps, *map(int, wanted or ())}
    tasks = list(studio.tasks(project.id, ids=ids, with_predictions=True))
    overlaps = {int(task.id): task.overlap for task in tasks}
    overlaps |= {**note.overlaps, **dict.fromkeys(unlisted, project.overlap)}
    note = replace(note, overlaps=overlaps, is_complete=note.is_complete and not unlisted)
    if wanted is None:
        return HoneypotPlan(path, tasks, [], note, keeps_note=not note.is_temporary)

    kept = [task for task in tasks if task.id in wanted]
    ended = [task for task in tasks if task.is_honeypot and task.id not in wanted]
    current = stream_order(project)
    differing = {key: value for key, value in current.items() if value != RANDOM_ORDER[key]}
    if kept:
        settings = {key: RANDOM_ORDER[key] for key in differing}
        note = replace(note, settings={**note.settings, **differing}, is_temporary=False)
    else:
        # A setting that differs from ours has been restored already, or chosen anew by a user.
        settings = {k: v for k, v in note.settings.items() if k in current and k not in differing}
    return HoneypotPlan(path, kept, ended, note, keeps_note=bool(kept), settings=settings)


def restore_honeypots(studio: Studio, project: Project, folder: StateFolder) -> None:
    """Put back the honeypots in this state folder's note, if the server has reset them."""
    path = folder.honeypots_of(project.id, project.created_at)
    if not (note := HoneypotNote.load(path, project)):
        return
    reset = note.overlaps.keys() - honeypot_ids(studio, project.id)
    if existing := {int(task.id) for task in studio.tasks(project.id, ids=reset)}:
        _make_honeypots(studio, project, existing, note, path)
        logger.warning(
            "Put %s back in the label stream, as Label Studio had reset the overlap. To end them, "
            "run `ls-misc setup --project %d --no-honeypots` here.",
            plural(len(existing), "honeypot"),
            project.id,
        )


def _make_honeypots(
    studio: Studio, project: Project, ids: Set[int], note: HoneypotNote, path: Path
) -> HoneypotNote:
    """Note the tasks' overlaps, withdraw our answers, and only then hand the tasks out.

    Returns the note as it was saved.
    """
    tasks = list(studio.tasks(project.id, ids=ids, with_predictions=True))
    new = {int(task.id): task.overlap for task in tasks if not task.is_honeypot}
    if not new.items() <= note.overlaps.items():
        note = replace(note, overlaps={**note.overlaps, **new})
        note.save(path)
    plan = withdrawal(prediction for task in tasks for prediction in task.predictions)
    if refused := push(studio, project.id, plan, 0).refused:
        first, reason = min(refused.items())
        raise ServerError(f"Could not remove our prediction from task {first}. {reason}")
    for task in new:
        set_task_overlap(studio, task, HONEYPOT_OVERLAP)
    return note
