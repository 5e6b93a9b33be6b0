"""Bring a snapshot of a project up to date, reading only what has changed.

Most changes move their task's time stamp. The others show in counts: a deleted task in the
number of tasks, and a bulk import or delete of predictions in the number of ours. Whatever shows
in neither, such as an edit made straight in the database, is caught by a full read once a day.
"""

import hashlib
import heapq
import logging
import time
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from ls_misc.state.snapshot import Clock, Snapshot
from ls_misc.studio.changes import Stamps, latest_stamps, prediction_count, stamps_since
from ls_misc.studio.client import Project, Studio
from ls_misc.wording import plural

logger = logging.getLogger(__name__)

FULL_READ_SECONDS = 24 * 3600
# How many of the newest tasks are compared, to see that the server has not lost its latest work.
_WITNESSES = 25
_INSTANT = 0.001


class Refreshed(NamedTuple):
    """A snapshot, and the tasks whose predictions were ``confirmed`` by the server just now."""

    snapshot: Snapshot
    confirmed: Collection[int]


def refresh(
    studio: Studio, project: Project, data_fields: Collection[str], old: Snapshot | None
) -> Refreshed:
    started = time.time()
    if (
        old is not None
        and old.source == _source(studio, project, data_fields)
        and abs(started - old.read_in_full_at) <= FULL_READ_SECONDS
        and (new := _read_changes(studio, project, data_fields, old))
    ):
        return Refreshed(_pulled(new.snapshot, started), new.confirmed)
    snapshot = read_in_full(studio, project, data_fields)
    return Refreshed(snapshot, snapshot.tasks)


def read_in_full(studio: Studio, project: Project, data_fields: Collection[str] | None) -> Snapshot:
    logger.info("Reading project %d (%s)", project.id, project.title)
    started = time.time()
    tasks = {int(task.id): task for task in studio.tasks(project.id, data_fields)}
    source = _source(studio, project, data_fields)
    snapshot = Snapshot(source, tasks, Clock(0.0, started, started), started)
    return _pulled(snapshot.with_predictions(studio.predictions(project.id)), started)


def _pulled(snapshot: Snapshot, started: float) -> Snapshot:
    stamps = [task.updated_at for task in snapshot.tasks.values()]
    stamps += [prediction.updated_at for prediction in snapshot.predictions]
    clock = snapshot.clock.having_seen(stamps, time.time())
    return replace(snapshot, clock=clock._replace(pulled_at=started))


def _source(studio: Studio, project: Project, fields: Collection[str] | None) -> str:
    """A reset database reuses ids, but not the time of creation.

    A change of config or overlap may rewrite annotations or tasks without moving their stamps.
    """
    identity = (studio.url, project.id, project.created_at)
    settings = (project.label_config, project.overlap, sorted(fields or ()), fields is None)
    return hashlib.sha256(ascii((identity, settings)).encode()).hexdigest()


def _read_changes(
    studio: Studio, project: Project, data_fields: Collection[str], old: Snapshot
) -> Refreshed | None:
    """``None`` if so much has changed that a full read is quicker."""
    known = {key: task.updated_at for key, task in old.tasks.items()}
    stamps = _recent_stamps(studio, project.id, known, old.clock.complete_until)
    surveyed = stamps is None
    if stamps is None:
        logger.info("Comparing all tasks of project %d, as some are gone or older", project.id)
        stamps = stamps_since(studio, project.id, None)
    changed = {key for key, stamp in stamps.items() if stamp != known.get(key)}
    if len(changed) > max(len(known) / 2, _WITNESSES):
        return None
    present = (stamps if surveyed else known).keys()
    tasks = {key: old.tasks[key] for key in present - changed}
    if changed:
        logger.debug("Reading %s of project %d", plural(len(changed), "changed task"), project.id)
        fetched = studio.tasks(project.id, data_fields, ids=changed, with_predictions=True)
        tasks.update((int(task.id), task) for task in fetched)
    snapshot = replace(old, tasks=tasks)
    if surveyed or not prediction_count(studio, project.id).matches(snapshot.predictions):
        return Refreshed(snapshot.with_predictions(studio.predictions(project.id)), tasks)
    return Refreshed(snapshot, changed)


def _recent_stamps(
    studio: Studio, project: int, known: Mapping[int, float], complete_until: float
) -> Stamps | None:
    """The stamps that may have moved, or ``None`` if they do not account for the whole project.

    That means a deleted task, an import that landed late, or a database restored from a backup.
    """
    n_tasks, stamps = latest_stamps(studio, project, _WITNESSES)
    since = min(stamps.values()) if len(stamps) < n_tasks else 0.0
    if since > complete_until:
        witnesses = heapq.nlargest(_WITNESSES, known.values())
        since = min([complete_until, *witnesses]) - _INSTANT
        stamps = {**stamps, **stamps_since(studio, project, since)}
    lost = any(stamps.get(key, 0.0) < stamp for key, stamp in known.items() if stamp > since)
    return None if lost or len(known.keys() | stamps.keys()) != n_tasks else stamps
