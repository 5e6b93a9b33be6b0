"""Bring a snapshot of a project up to date, reading only what has changed.

Most changes move their task's time stamp. The others show in counts: a deleted task in the
number of tasks, and a bulk import or delete of predictions in the number of ours. Whatever shows
in neither, such as an edit made straight in the database, is caught by a full read once a day.
"""

import hashlib
import logging
import time
from collections.abc import Collection
from dataclasses import replace
from itertools import islice, takewhile
from typing import NamedTuple

from ls_misc.state.snapshot import Clock, Snapshot
from ls_misc.state.task_map import TaskMap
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
    if old and old.source != _source(studio, project, data_fields):
        old = None
    if (
        old
        and abs(started - old.read_in_full_at) <= FULL_READ_SECONDS
        and (new := _read_changes(studio, project, data_fields, old))
    ):
        return Refreshed(_pulled(new.snapshot.following(old), started), new.confirmed)
    snapshot = read_in_full(studio, project, data_fields)
    return Refreshed(snapshot.following(old) if old else snapshot, snapshot.tasks)


def read_in_full(studio: Studio, project: Project, data_fields: Collection[str] | None) -> Snapshot:
    logger.info("Reading project %d (%s)", project.id, project.title)
    started = time.time()
    tasks = TaskMap(studio.tasks(project.id, data_fields))
    source = _source(studio, project, data_fields)
    snapshot = Snapshot(source, tasks, Clock(0.0, started, started), started)
    return _pulled(snapshot.with_predictions(studio.predictions(project.id)), started)


def _pulled(snapshot: Snapshot, started: float) -> Snapshot:
    seen = snapshot.seen_at(time.time())
    return replace(seen, clock=seen.clock._replace(pulled_at=started))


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
    known = old.tasks
    stamps = _recent_stamps(studio, project.id, known, old.clock.complete_until)
    surveyed = stamps is None
    if stamps is None:
        logger.info("Comparing all tasks of project %d, as some are gone or older", project.id)
        stamps = stamps_since(studio, project.id, None)
    changed = {key for key, at in stamps.items() if key not in known or known[key].updated_at != at}
    if len(changed) > max(len(known) / 2, _WITNESSES):
        return None
    fetched = []
    if changed:
        logger.debug("Reading %s of project %d", plural(len(changed), "changed task"), project.id)
        fetched = list(studio.tasks(project.id, data_fields, ids=changed, with_predictions=True))
    gone = known.keys() - stamps.keys() if surveyed else set()
    new = replace(old, tasks=known.changed(fetched, without=changed | gone))
    if surveyed or not _has_all_predictions(studio, project.id, new.tasks):
        return Refreshed(new.with_predictions(studio.predictions(project.id)), new.tasks)
    return Refreshed(new, changed)


def _has_all_predictions(studio: Studio, project: int, tasks: TaskMap) -> bool:
    stored, (n_known, latest_known) = prediction_count(studio, project), tasks.prediction_count()
    return stored.total == n_known and stored.newest <= latest_known


def _recent_stamps(
    studio: Studio, project: int, known: TaskMap, complete_until: float
) -> Stamps | None:
    """The stamps that may have moved, or ``None`` if they do not account for the whole project.

    That means a deleted task, an import that landed late, or a database restored from a backup.
    """
    n_tasks, stamps = latest_stamps(studio, project, _WITNESSES)
    since = min(stamps.values()) if len(stamps) < n_tasks else 0.0
    if since > complete_until:
        witnesses = (stamp for stamp, _ in islice(known.newest_first(), _WITNESSES))
        since = min([complete_until, *witnesses]) - _INSTANT
        stamps = {**stamps, **stamps_since(studio, project, since)}
    recent = takewhile(lambda entry: entry[0] > since, known.newest_first())
    lost = any(stamps.get(key, 0.0) < stamp for stamp, key in recent)
    return None if lost or len(known) + sum(k not in known for k in stamps) != n_tasks else stamps
