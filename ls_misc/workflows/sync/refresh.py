"""Bring a snapshot of a project up to date, reading only what has changed.

Most changes move their task's time stamp. The others show in counts: a deleted task in the
number of tasks, a bulk import or delete of predictions in the number of its model version, and a
raised overlap in the number of tasks below the project's. Whatever shows in neither, such as an
edit made straight in the database, is caught by a full read once a day.
"""

import hashlib
import logging
import time
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import islice, takewhile
from typing import NamedTuple

from ls_misc.progress import step
from ls_misc.records.tasks import Task
from ls_misc.state.snapshot import Clock, Snapshot
from ls_misc.state.task_map import TaskMap
from ls_misc.studio.changes import Stamps, latest_stamps, stamps_since
from ls_misc.studio.client import Project, Studio, Versions, condition
from ls_misc.studio.views import count_tasks
from ls_misc.wording import plural

logger = logging.getLogger(__name__)

FULL_READ_SECONDS = 24 * 3600
# How many of the newest tasks are compared, to see that the server has not lost its latest work.
_NEWEST_COMPARED = 25
# A query for later time stamps starts this many seconds early, so as to include equal ones.
_MARGIN = 0.001


class Refreshed(NamedTuple):
    """A snapshot, and the tasks whose predictions were ``confirmed`` by the server just now."""

    snapshot: Snapshot
    confirmed: Collection[int]


@step("Reading what has changed")
def refresh(
    studio: Studio, project: Project, data_fields: Collection[str], old: Snapshot | None
) -> Refreshed:
    """Return the project as it is now: ``old`` with the changes since, or else a full read."""
    started = time.time()
    is_usable = bool(old and old.source == _source_hash(studio, project, data_fields))
    if old and not is_usable:
        # If only other data fields are wanted, it still knows what edited annotations once said.
        kept = {field for task in old.tasks.values() for field in task.data}
        old = old if old.source == _source_hash(studio, project, kept) else None
    if (
        old
        and is_usable
        and abs(started - old.read_in_full_at) <= FULL_READ_SECONDS
        and (new := _read_changes(studio, project, data_fields, old))
    ):
        return Refreshed(_with_pull_time(new.snapshot.following(old), started), new.confirmed)
    snapshot = read_in_full(studio, project, data_fields)
    return Refreshed(snapshot.following(old) if old else snapshot, snapshot.tasks)


@step("Reading the project")
def read_in_full(studio: Studio, project: Project, data_fields: Collection[str] | None) -> Snapshot:
    """Read every task of a project, with its annotations and predictions."""
    logger.info("Reading project %d (%s)", project.id, project.title)
    started = time.time()
    versions = studio.versions(project.id)
    tasks = TaskMap(studio.tasks(project.id, data_fields, with_predictions=bool(versions.others)))
    source = _source_hash(studio, project, data_fields)
    snapshot = Snapshot(source, tasks, Clock(0.0, started, started), started)
    if not versions.others:
        snapshot = snapshot.with_predictions(studio.predictions(project.id, versions=versions))
    return _with_pull_time(snapshot, started)


def _with_pull_time(snapshot: Snapshot, started: float) -> Snapshot:
    seen = snapshot.seen_at(time.time())
    return replace(seen, clock=seen.clock._replace(pulled_at=started))


def _source_hash(studio: Studio, project: Project, fields: Collection[str] | None) -> str:
    """Hash the project's identity and the settings under which a snapshot stays valid.

    A reset database reuses ids, but not the time of creation. A change of config or overlap may
    rewrite annotations or tasks without moving their time stamps.
    """
    identity = (studio.url, project.id, project.created_at)
    # The usual share is left out, so that what earlier versions stored stays good.
    share = project.overlap_share
    overlap = project.overlap if share == 100 else (project.overlap, share)
    settings = (project.label_config, overlap, sorted(fields or ()), fields is None)
    return hashlib.sha256(ascii((identity, settings)).encode()).hexdigest()


def _read_changes(
    studio: Studio, project: Project, data_fields: Collection[str], old: Snapshot
) -> Refreshed | None:
    """Apply the changes since ``old``, or return ``None`` if a full read is quicker or needed."""
    known, versions = old.tasks, studio.versions(project.id)
    stamps = _recent_stamps(studio, project.id, known, old.clock.complete_until)
    listed_all = stamps is None
    if stamps is None:
        logger.info("Comparing all tasks of project %d, as some are gone or older", project.id)
        stamps = stamps_since(studio, project.id, None)
    changed = {key for key, at in stamps.items() if key not in known or known[key].updated_at != at}
    if len(changed) > max(len(known) / 2, _NEWEST_COMPARED):
        return None
    fetched = []
    if changed:
        logger.debug("Reading %s of project %d", plural(len(changed), "changed task"), project.id)
        fetched = list(studio.tasks(project.id, data_fields, ids=changed, with_predictions=True))
    gone = known.keys() - stamps.keys() if listed_all else set()
    new = replace(old, tasks=known.changed(fetched, without=changed | gone))
    if not _has_other_predictions(new.tasks, fetched, versions):
        return None
    added_or_deleted = bool(gone) or any(key not in known for key in changed)
    if _overlaps_may_have_risen(studio, project, new.tasks, added_or_deleted):
        listed = studio.list_tasks(project.id, ["id", "overlap"], {})
        new = new.with_overlaps({raw["id"]: raw["overlap"] for raw in listed})
    if listed_all or not _has_our_predictions(new.tasks, versions):
        predictions = studio.predictions(project.id, versions=versions)
        return Refreshed(new.with_predictions(predictions), new.tasks)
    return Refreshed(new, changed)


def _overlaps_may_have_risen(
    studio: Studio, project: Project, tasks: TaskMap, added_or_deleted: bool
) -> bool:
    """Whether tasks below the project's overlap may have been given it, which moves no time stamp.

    Where only a share of the tasks has overlap, Label Studio chooses them again whenever tasks are
    added or deleted. Setting the project's overlap again also reaches the tasks that had less.
    """
    n_below = tasks.count_below_overlap(project.overlap)
    if not n_below:
        return False
    if added_or_deleted and project.overlap_share < 100:
        return True
    below = condition("overlap", "less", project.overlap)
    return count_tasks(studio, project.id, [below]) != n_below


def _has_our_predictions(tasks: TaskMap, versions: Versions) -> bool:
    """Whether ``tasks`` hold every prediction of ours that the server counts."""
    (n_stored, newest), (n_known, latest_known) = versions.ours, tasks.prediction_count()
    return n_stored == n_known and newest <= latest_known


def _has_other_predictions(tasks: TaskMap, fetched: Iterable[Task], versions: Versions) -> bool:
    """Whether ``tasks`` hold every prediction that the server counts for other models."""
    known, latest_known = tasks.model_counts()
    stored = Counter({version or "": n for version, (n, _) in versions.others.items()})
    newest = max((made for _, made in versions.others.values()), default=0.0)
    # A live model has gone on predicting since the server counted.
    stored.update(p.version for t in fetched for p in t.model_predictions if p.created_at > newest)
    if None in versions.others:
        stored[""] = known[""]
    return stored == known and newest <= latest_known


def _recent_stamps(
    studio: Studio, project: int, known: TaskMap, complete_until: float
) -> Stamps | None:
    """Return the time stamps that may have moved, or ``None`` if they do not explain every change.

    That means a deleted task, an import that landed late, or a database restored from a backup.
    """
    n_tasks, stamps = latest_stamps(studio, project, _NEWEST_COMPARED)
    since = min(stamps.values()) if len(stamps) < n_tasks else 0.0
    if since > complete_until:
        newest = (stamp for stamp, _ in islice(known.newest_first(), _NEWEST_COMPARED))
        since = min([complete_until, *newest]) - _MARGIN
        stamps = {**stamps, **stamps_since(studio, project, since)}
    recent = takewhile(lambda entry: entry[0] > since, known.newest_first())
    lost = any(stamps.get(key, 0.0) < stamp for stamp, key in recent)
    return None if lost or len(known) + sum(k not in known for k in stamps) != n_tasks else stamps
