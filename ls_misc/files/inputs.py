"""Open the files and folders that were named, and say whose work each would be."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ls_misc.errors import InputError
from ls_misc.files.exports.json_export import is_task_record
from ls_misc.files.exports.json_stream import json_objects
from ls_misc.files.source import Source, open_source
from ls_misc.wording import listing

# A target storage's files have no ending.
_ENDINGS = {"", ".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".xlsx", ".parquet"}
_HIDDEN = (".", "~$", "__MACOSX")


class Input(NamedTuple):
    """A file, or the files of one folder that hold a record each and so make up one export.

    ``owner`` is what the person would be called whose file or folder this is.
    """

    name: str
    owner: str
    sources: Sequence[Source]


def _files_in(paths: Sequence[str | Path]) -> Iterator[str | Path]:
    """The paths, with the files that are read from each folder in its place."""
    for path in paths:
        if Path(path).is_dir():
            yield from _files_in(_entries(Path(path)))
        else:
            yield path


def passed_over(paths: Sequence[str | Path]) -> list[str]:
    """A warning, if the folders hold files of other kinds."""
    found = (p for path in paths if Path(path).is_dir() for p in sorted(Path(path).rglob("[!.]*")))
    others = [p for p in found if p.suffix.lower() not in _ENDINGS and p.is_file()]
    warning = f"Passed over {listing(others, 3)}. To read such a file, name it on its own."
    return [warning] if others else []


def open_inputs(
    paths: Sequence[str | Path], encoding: str | None, cleanup: ExitStack
) -> list[Input]:
    """Open every file. Each path has one owner, but a lone folder stands for what is in it."""
    named = paths
    while len(paths) == 1 and Path(paths[0]).is_dir():
        paths = _entries(Path(paths[0]))
    places = [(path, file) for path in paths for file in _files_in([path])]
    if not places:
        raise InputError(f"There is no export or table in {listing(named)}.")
    sources = [open_source(file, encoding, cleanup) for _, file in places]
    ids = [_lone_record_id(source) if len(sources) > 1 else None for source in sources]
    in_folder: dict[Path, list[str]] = defaultdict(list)
    for (_, file), found in zip(places, ids, strict=True):
        in_folder[Path(file).parent] += [found] if found else []
    exports = {folder for folder, found in in_folder.items() if len(found) == len(set(found)) > 1}

    parts: dict[tuple[str, Path], list[Source]] = defaultdict(list)
    for (path, file), source, found in zip(places, sources, ids, strict=True):
        if found and (folder := Path(file).parent) in exports:
            parts[str(folder), folder if path == file else Path(path)].append(source)
        elif (source.name, Path(path)) not in parts:
            parts[source.name, Path(path)].append(source)
    owners = _short_names(list(dict.fromkeys(place for _, place in parts)))
    return [Input(name, owners[place], found) for (name, place), found in parts.items()]


def _entries(folder: Path) -> list[Path]:
    shown = (path for path in sorted(folder.iterdir()) if not path.name.startswith(_HIDDEN))
    # A link to a folder may lead back here.
    return [
        path
        for path in shown
        if (not path.is_symlink() if path.is_dir() else path.suffix.lower() in _ENDINGS)
    ]


def _lone_record_id(source: Source) -> str | None:
    """The id of the task or annotation in a file that holds just one, outside any list."""
    if source.kind != "json":
        return None
    with source.text() as text:
        if not text.read(4096).lstrip().startswith("{"):
            return None
    with closing(json_objects(source)) as records:
        first, *more = islice(records, 2)
    return None if more or "id" not in first or not is_task_record(first) else str(first["id"])


def _short_names(places: Sequence[Path]) -> dict[Path, str]:
    """A name for each path: its stem, its folder's name or both, whichever tells all apart."""
    full = [Path(os.path.abspath(place)) for place in places]  # noqa: PTH100
    stems = [path.name if path.is_dir() else path.stem for path in full]
    folders = [path.parent.name for path in full]
    both = [f"{folder}/{stem}" for folder, stem in zip(folders, stems, strict=True)]
    ways = (names for names in (stems, folders, both) if len(set(names)) == len(places))
    return dict(zip(places, next(ways, map(str, places)), strict=True))
