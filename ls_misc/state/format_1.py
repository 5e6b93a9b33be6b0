"""Read a state file of format 1. The next save writes it in the current format."""

import ast
import hashlib
import json
import zlib
from collections.abc import Collection
from dataclasses import replace
from sqlite3 import Connection
from typing import Any

from ls_misc.records.tasks import SAME_MOMENT
from ls_misc.state import tables
from ls_misc.state.options import in_words
from ls_misc.state.snapshot import Snapshot

_DRAWN = ("labels", "rectangle", "polygon", "ellipse", "keypoint", "brush", "magicwand")
_WITHOUT_VALUE = ("datetime", "ranker", "textarea")
_FIELDS = (
    "id annotations data predictions updated_at overlap n_drafts",
    "id annotator result cancelled ground_truth created_at updated_at lead_time parent_prediction "
    "signed unedited",
    "id task digest score updated_at",
)


def read(db: Connection) -> tables.State:
    texts = (text for (text,) in db.execute("SELECT result FROM results"))
    results = {hashlib.sha256(text.encode()).hexdigest()[:16]: text for text in texts}
    old = tables.read(db, _FIELDS, _parse_record, results.__getitem__)
    options = in_words(pair for fit in old.fits.values() for pair in _parse_settings(fit.settings))
    reviewers = options.get("--reviewer", "").split(",")
    snapshots = {
        key: _without_incomplete_tasks(kept, reviewers)
        for key, kept in old.snapshots.items()
        if not _lacks_regions(kept)
    }
    fits = {
        name: replace(fit, settings=_current_settings(fit.settings))
        for name, fit in old.fits.items()
    }
    return replace(old, snapshots=snapshots, fits=fits, options=options)


def _without_incomplete_tasks(snapshot: Snapshot, reviewers: Collection[str]) -> Snapshot:
    """Drop the tasks that format 1 may have stored in part, so that the next run reads them again.

    The format kept no text, ranking or date, nor who edited an annotation, nor its original.
    """
    incomplete = [
        key
        for key, task in snapshot.tasks.items()
        for one in task.annotations
        if one.updated_at > one.created_at + SAME_MOMENT
        or str(one.annotator) in reviewers
        or any(item.get("type") in _WITHOUT_VALUE for item in one.result)
    ]
    return replace(snapshot, tasks=snapshot.tasks.changed((), without=incomplete))


def _lacks_regions(snapshot: Snapshot) -> bool:
    """Whether something was drawn in the project. Format 1 kept no geometry."""
    items = (i for task in snapshot.tasks.values() for a in task.annotations for i in a.result)
    return any(str(item.get("type")).endswith(_DRAWN) or "region" in item for item in items)


def _parse_record(text: str, checksum: int) -> Any:
    if zlib.crc32(text.encode()) != checksum:
        raise ValueError("a record does not match its checksum")
    return json.loads(text)


def _parse_settings(old: str) -> list[tuple[str, Any]]:
    """Parse a fit's settings, which were a version and the ``repr`` of the method and the rules."""
    options = (n for n in ast.walk(ast.parse(old.split(" ", 1)[1])) if isinstance(n, ast.keyword))
    return [(str(option.arg), ast.literal_eval(option.value)) for option in options]


def _current_settings(old: str) -> str:
    """Return a fit's settings as ``fit_settings`` writes them, without the defaults."""
    return ascii(sorted(pair for pair in _parse_settings(old) if pair[1] not in (None, (), "auto")))
