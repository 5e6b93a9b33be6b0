"""The tables of a state file. They are a released format: any change needs a new ``FORMAT``.

A record is a list of JSON values, and the file names its fields once. So a field that has a
default may be added to a task, an annotation or a prediction, and the format stays the same.
Another model's prediction is an object, which names its fields itself.
"""

import json
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from sqlite3 import Connection
from typing import Any

from ls_misc.polls.fitter import StoredFit
from ls_misc.records.parse import result_text, shared_result
from ls_misc.records.places import ADDED_TYPES
from ls_misc.records.tasks import Annotation, ModelPrediction, Prediction, Task
from ls_misc.state.fits import pack_fit, unpack_fit
from ls_misc.state.snapshot import Clock, Snapshot
from ls_misc.state.task_map import TaskMap

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"MiSC", "big")
# Records are read by the names that came with them, and added only to a file with these names.
FIELDS = tuple(" ".join(record._fields) for record in (Task, Annotation, Prediction))
# The present name of each field that a released file holds under another.
_RENAMED = {"mark": "review_note"}
_RESULT = Annotation._fields.index("result")
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode

SCHEMA = (
    "CREATE TABLE revision (token TEXT, task TEXT, annotation TEXT, prediction TEXT)",
    "CREATE TABLE projects (id INTEGER PRIMARY KEY, record BLOB)",
    "CREATE TABLE tasks (project INTEGER, id INTEGER, record BLOB, PRIMARY KEY (project, id))",
    "CREATE TABLE fits (problem TEXT PRIMARY KEY, archive BLOB)",
    "CREATE TABLE options (record BLOB)",
    f"INSERT INTO revision VALUES {('', *FIELDS)}",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)


@dataclass(frozen=True)
class State:
    """A snapshot of each project that a job reads, and the last fit of each of its problems.

    ``options`` are those of the last run that finished its writes.
    """

    snapshots: Mapping[int, Snapshot] = field(default_factory=dict)
    fits: Mapping[str, StoredFit] = field(default_factory=dict)
    options: Mapping[str, str] = field(default_factory=dict)


def _packed(record: object) -> bytes:
    """Return a record as compressed JSON, whose checksum finds damage that SQLite would miss."""
    return zlib.compress(_encode(record).encode(), 1)


def read(
    db: Connection,
    fields: Sequence[str],
    unpack: Callable[..., Any] = lambda packed: json.loads(zlib.decompress(packed).decode()),
    text_of: Callable[[str], str] = str,
) -> State:
    """Read the snapshots and fits. Format 1 passes its own ``unpack`` and ``text_of``."""
    names = [[_RENAMED.get(name, name) for name in listed.split()] for listed in fields]
    task, annotation, prediction = map(_maker, (Task, Annotation, Prediction), names)
    votes, ours = map(names[0].index, ("annotations", "predictions"))
    theirs = [at for at, name in enumerate(names[0]) if name == "model_predictions"]
    result, snapshots = names[1].index("result"), {}
    for project, *row in db.execute("SELECT * FROM projects").fetchall():
        (source, clock, read_in_full_at), tasks = unpack(*row), []
        for _, _, *row in db.execute("SELECT * FROM tasks WHERE project = ?", [project]):
            record = unpack(*row)
            for values in record[votes]:
                values[result] = shared_result(text_of(values[result]))
            record[votes] = tuple(map(annotation, record[votes]))
            record[ours] = tuple(map(prediction, record[ours]))
            for at in theirs:
                record[at] = tuple(map(_model_prediction, record[at]))
            tasks.append(task(record))
        lacks_origins = "origins" not in names[1] and any(map(_was_prelabelled, tasks))
        if lacks_origins or _lacks_shapes(tasks):
            read_in_full_at = 0.0  # Forces a full read, which brings what is lacking.
        snapshots[project] = Snapshot(source, TaskMap(tasks), Clock(*clock), read_in_full_at)
    fits = db.execute("SELECT problem, archive FROM fits")
    return State(snapshots, {json.loads(name): unpack_fit(archive) for name, archive in fits})


def _was_prelabelled(task: Task) -> bool:
    return any(one.parent_prediction and not task.is_from_ours(one) for one in task.annotations)


def _lacks_shapes(tasks: Sequence[Task]) -> bool:
    """Whether the tasks have regions that the release which cached them did not read."""
    results = {id(one.result): one.result for task in tasks for one in task.annotations}
    results |= {id(one.result): one.result for task in tasks for one in task.model_predictions}
    items = (item for result in results.values() for item in result)
    return any("value" not in item and item.get("type") in ADDED_TYPES for item in items)


def _model_prediction(stored: Mapping[str, Any]) -> ModelPrediction:
    return ModelPrediction(**{**stored, "result": shared_result(stored["result"])})


def read_options(db: Connection) -> dict[str, str]:
    row = db.execute("SELECT record FROM options").fetchone()
    return json.loads(zlib.decompress(*row)) if row else {}


def _maker(kind: Any, names: Sequence[str]) -> Callable[[list[Any]], Any]:
    """Return a function that builds a record from stored values, with defaults for the rest."""
    if tuple(names) == kind._fields:
        return partial(tuple.__new__, kind)
    known = [(name, at) for at, name in enumerate(names) if name in kind._fields]
    return lambda values: kind(**{name: values[at] for name, at in known})


def write(db: Connection, stored: State, state: State) -> None:
    """Write what differs. After a full read, most records are new objects but no different."""
    for project in stored.snapshots.keys() - state.snapshots.keys():
        db.execute("DELETE FROM projects WHERE id = ?", [project])
        db.execute("DELETE FROM tasks WHERE project = ?", [project])
    for project, new in state.snapshots.items():
        record = _packed([new.source, new.clock, new.read_in_full_at])
        db.execute("REPLACE INTO projects VALUES (?, ?)", [project, record])
        old = stored.snapshots[project].tasks if project in stored.snapshots else TaskMap()
        changes = sorted((key, a) for key, a, b in new.tasks.differences(old) if a != b)
        gone = [(project, key) for key, task in changes if not task]
        db.executemany("DELETE FROM tasks WHERE project = ? AND id = ?", gone)
        rows = ((project, key, _record(task)) for key, task in changes if task)
        db.executemany("REPLACE INTO tasks VALUES (?, ?, ?)", rows)
    for name in stored.fits.keys() - state.fits.keys():
        db.execute("DELETE FROM fits WHERE problem = ?", [json.dumps(name)])
    for name, fit in state.fits.items():
        if fit is not stored.fits.get(name):
            db.execute("REPLACE INTO fits VALUES (?, ?)", [json.dumps(name), pack_fit(fit)])
    if state.options != stored.options:
        db.execute("REPLACE INTO options (rowid, record) VALUES (1, ?)", [_packed(state.options)])


def _record(task: Any) -> bytes:
    """Pack a task with its results. Each is JSON text, so that equal ones are parsed once."""
    annotations = list(map(list, task.annotations))
    for values in annotations:
        values[_RESULT] = result_text(values[_RESULT])
    others = [{**p._asdict(), "result": result_text(p.result)} for p in task.model_predictions]
    return _packed(task._replace(annotations=annotations, model_predictions=others))
