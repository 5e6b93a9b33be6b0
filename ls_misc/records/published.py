"""The marks by which we know a published copy, and tell our work in it from a person's.

Each mark holds a digest of what we wrote, and is stored by the same request as that content. So an
interrupted write cannot make our own work look edited. The marks are stored on users' servers:
their form must never change.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from ls_misc.errors import InputError
from ls_misc.records import Json

_VERSION = 1
_META_KEY = "ls-misc"
_MARK = re.compile(r"\[ls-misc copy v1: source (\d+) of (\d+), copy (\d+), config (\d+)\]")


def content_digest(content: object) -> int:
    """Hash JSON to 48 bits. A database may reorder its keys, and write ``1.0`` as ``1``."""

    def number(text: str) -> float:
        return float(text) + 0.0  # This drops the sign of a zero.

    normal = json.loads(json.dumps(content), parse_int=number, parse_float=number)
    return int(hashlib.sha256(json.dumps(normal, sort_keys=True).encode()).hexdigest()[:12], 16)


class CopyMark(NamedTuple):
    """The line in a project's description that says that the project is our copy of another.

    Attributes
    ----------
    source, source_created
        The source's id, and the Unix time at which it was made.
    copy
        The copy's own id, which is wrong in a person's duplicate. It is 0 in a project that has
        only just been made.
    config
        The digest of the labeling config that we last wrote.
    """

    source: int
    source_created: int
    copy: int
    config: int

    def __str__(self) -> str:
        return (
            f"[ls-misc copy v1: source {self.source} of {self.source_created}, "
            f"copy {self.copy}, config {self.config}]"
        )

    @classmethod
    def find(cls, description: str | None) -> CopyMark | None:
        found = _MARK.search(description or "")
        return cls(*map(int, found.groups())) if found else None

    @classmethod
    def of(cls, project: int, description: str | None) -> CopyMark | None:
        """Return a project's mark if it is a copy that we made, and no duplicate of one."""
        mark = cls.find(description)
        return mark if mark and mark.copy == project else None


class FinalTask(NamedTuple):
    """What the copy should hold for the task ``source``."""

    source: int
    data: Json
    result: Sequence[Json]

    @property
    def meta(self) -> Json:
        mark = {"version": _VERSION, "task": self.source, "data": content_digest(self.data)}
        return {_META_KEY: mark}

    @property
    def annotation(self) -> Json:
        """The annotation, with its digest as ``import_id``. An import takes that from ``id``."""
        digest = content_digest(self.result)
        return {"id": digest, "import_id": digest, "result": self.result, "ground_truth": False}


class CopiedTask(NamedTuple):
    """A task that the copy holds.

    Attributes
    ----------
    source
        The id of the task that it is a copy of, or ``None`` if a person added it.
    annotation
        The id of its annotation, or ``None`` if it has none yet.
    is_edited
        Whether a person has changed its data or annotations, or has a draft on it.
    """

    id: int
    source: int | None
    created_at: str
    meta: Json
    data_digest: int
    annotation: int | None
    result: Sequence[Json]
    is_edited: bool

    @classmethod
    def parse(cls, raw: Json, *, has_draft: bool = False) -> CopiedTask:
        meta, annotations = raw["meta"], raw["annotations"]
        source, data_digest = source_of(raw), content_digest(raw["data"])
        if source is None or has_draft or meta[_META_KEY].get("data") != data_digest:
            is_edited = True
        elif annotations:
            is_edited = len(annotations) > 1 or not _is_as_written(annotations[0])
        else:
            # Label Studio names whoever deletes an annotation. Otherwise ours is yet to come.
            is_edited = bool(raw["updated_by"])
        first = annotations[0] if annotations else {"id": None, "result": []}
        return cls(
            raw["id"],
            source,
            raw["created_at"],
            meta,
            data_digest,
            first["id"],
            first["result"],
            is_edited,
        )


def source_of(raw: Json) -> int | None:
    """Return the id of the source's task that a task of the copy names, if it names one."""
    mark = raw["meta"].get(_META_KEY) if isinstance(raw["meta"], dict) else None
    if not isinstance(mark, dict) or not isinstance(mark.get("task"), int):
        return None
    if mark.get("version") != _VERSION:
        raise InputError(
            f"Task {raw['id']} of the copy was written by a later ls-misc. Upgrade ls-misc."
        )
    return int(mark["task"])


def _is_as_written(annotation: Json) -> bool:
    if annotation["was_cancelled"] or annotation["ground_truth"] or annotation["lead_time"]:
        return False
    return bool(annotation["import_id"] == content_digest(annotation["result"]))
