"""The tables of a state file. They are a released format: any change needs a new ``FORMAT``."""

from __future__ import annotations

import hashlib
import json
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from sqlite3 import Connection
from typing import Any

from ls_misc.polls.fitter import StoredFit
from ls_misc.records.tasks import Annotation, Prediction, Result, Task, shared_result
from ls_misc.state.fits import pack_fit, unpack_fit
from ls_misc.state.snapshot import Clock, Snapshot

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"MiSC", "big")

_SCHEMA = (
    "CREATE TABLE revision (token TEXT NOT NULL)",
    "CREATE TABLE projects (id INTEGER PRIMARY KEY, record TEXT, checksum INTEGER)",
    "CREATE TABLE tasks (project INTEGER, id INTEGER, record TEXT, checksum INTEGER, "
    "PRIMARY KEY (project, id))",
    "CREATE TABLE results (digest TEXT PRIMARY KEY, result TEXT)",
    "CREATE TABLE fits (problem TEXT PRIMARY KEY, archive BLOB)",
    "INSERT INTO revision VALUES ('')",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)


@dataclass(frozen=True)
class State:
    """A snapshot of each project that a job reads, and the last fit of each of its problems."""

    snapshots: Mapping[int, Snapshot] = field(default_factory=dict)
    fits: Mapping[str, StoredFit] = field(default_factory=dict)


def create(db: Connection) -> None:
    for statement in _SCHEMA:
        db.execute(statement)


def read(db: Connection) -> State:
    results = {
        digest: shared_result(text)
        for digest, text in db.execute("SELECT digest, result FROM results")
        if digest == _digest(text)
    }
    snapshots = {}
    for project, *row in db.execute("SELECT id, record, checksum FROM projects").fetchall():
        source, clock, read_in_full_at = _unsealed(*row)
        rows = db.execute("SELECT record, checksum FROM tasks WHERE project = ?", [project])
        tasks = {int(t.id): t for t in (_task(_unsealed(*row), results) for row in rows)}
        snapshots[project] = Snapshot(source, tasks, Clock(*clock), read_in_full_at)
    fits = db.execute("SELECT problem, archive FROM fits")
    return State(snapshots, {json.loads(name): unpack_fit(archive) for name, archive in fits})


def write(db: Connection, stored: State, state: State) -> None:
    """Write what differs. Records never change in place, so the same object is the same row."""
    for project in stored.snapshots.keys() - state.snapshots.keys():
        db.execute("DELETE FROM projects WHERE id = ?", [project])
        db.execute("DELETE FROM tasks WHERE project = ?", [project])
    for project, snapshot in state.snapshots.items():
        record = [snapshot.source, snapshot.clock, snapshot.read_in_full_at]
        db.execute("REPLACE INTO projects VALUES (?, ?, ?)", [project, *_sealed(record)])
        old = stored.snapshots.get(project)
        _write_tasks(db, project, old.tasks if old else {}, snapshot.tasks)
    for name in stored.fits.keys() - state.fits.keys():
        db.execute("DELETE FROM fits WHERE problem = ?", [json.dumps(name)])
    for name, fit in state.fits.items():
        if fit is not stored.fits.get(name):
            db.execute("REPLACE INTO fits VALUES (?, ?)", [json.dumps(name), pack_fit(fit)])


def _write_tasks(
    db: Connection, project: int, old: Mapping[int, Task], new: Mapping[int, Task]
) -> None:
    changed = [task for key, task in new.items() if task is not old.get(key)]
    results = {id(a.result): a.result for task in changed for a in task.annotations}
    texts = {key: json.dumps(result) for key, result in results.items()}
    digests = {key: _digest(text) for key, text in texts.items()}

    def rows() -> Iterator[tuple[Any, ...]]:
        for task in changed:
            annotations = [(*a[:2], digests[id(a.result)], *a[3:]) for a in task.annotations]
            yield project, task.id, *_sealed([task.id, annotations, *task[2:]])

    gone = [(project, key) for key in old.keys() - new.keys()]
    db.executemany("DELETE FROM tasks WHERE project = ? AND id = ?", gone)
    db.executemany("REPLACE INTO results VALUES (?, ?)", [(digests[k], texts[k]) for k in texts])
    db.executemany("REPLACE INTO tasks VALUES (?, ?, ?, ?)", rows())


def _task(record: list[Any], results: Mapping[str, Result]) -> Task:
    key, annotations, data, predictions, *rest = record
    for annotation in annotations:
        annotation[2] = results[annotation[2]]
    votes, ours = map(Annotation._make, annotations), map(Prediction._make, predictions)
    return Task._make([key, tuple(votes), data, tuple(ours), *rest])


def _sealed(record: object) -> tuple[str, int]:
    """JSON and its checksum. SQLite does not notice damage that leaves a page well formed."""
    text = json.dumps(record, separators=(",", ":"))
    return text, zlib.crc32(text.encode())


def _unsealed(text: str, checksum: int) -> Any:
    if zlib.crc32(text.encode()) != checksum:
        raise ValueError("a record does not match its checksum")
    return json.loads(text)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
