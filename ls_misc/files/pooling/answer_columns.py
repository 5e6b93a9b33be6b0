"""Find the answers in flat exports that have one annotation of each task.

Answers are told from task data by differing between annotators, which then only shows across files.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from ls_misc.collect.matching import comparable
from ls_misc.files.cells import shape_of
from ls_misc.files.exports.flat_regions import types_in
from ls_misc.files.exports.flat_rows import FlatRow

Rows = Callable[[], Iterator[FlatRow]]
# For each annotation, a hash of each of its cells.
_Cells = list[dict[str, int]]


def differing_columns(exports: Sequence[Rows], match_on: str | None) -> set[str]:
    """The columns that differ between rows which have the same value in the one that says most."""
    sizes, drawn = Counter[str](), set[str]()
    files = [cells for rows in exports if (cells := _lone_rows(rows, sizes, drawn))]
    telling = (name for name, _ in sizes.most_common() if name not in drawn)
    anchor = match_on or next((n for n in telling if all(_tells_apart(f, n) for f in files)), None)
    if anchor is None:
        return drawn
    first: dict[int, dict[str, int]] = {}
    found: set[str] = set()
    for rows in files:
        uses = Counter(row.get(anchor) for row in rows)
        for row in rows:
            if anchor in row and (match_on or uses[row[anchor]] == 1):
                found.update(n for n, _ in row.items() ^ first.setdefault(row[anchor], row).items())
    # What is the same all through each file, such as a batch's name, is about the file.
    varied = (n for n in found if any(len({row.get(n) for row in rows}) > 1 for rows in files))
    return {*varied, *found & drawn} - {"id"} or drawn


def _lone_rows(rows: Rows, sizes: Counter[str], drawn: set[str]) -> _Cells:
    """Nothing for an export that has overlap, and so shows its own answers."""
    found: _Cells = []
    authors: dict[object, set[object]] = defaultdict(set)
    own, shaped = Counter[str](), set[str]()
    for row in rows():
        if row.annotation is not None:
            authors[row.task].add(row.annotation["completed_by"])
            if len(authors[row.task]) > 1:
                return []
            texts = {name: comparable(cell) for name, cell in {**row.cells, "id": row.task}.items()}
            own.update({name: len(text) for name, text in texts.items() if name != "id"})
            shaped.update(name for name, cell in row.cells.items() if _is_answer(cell))
            found.append({name: hash(text) for name, text in texts.items()})
    sizes.update(own)
    drawn.update(shaped)
    return found


def _is_answer(cell: object) -> bool:
    return shape_of(cell) in ("answer", "answers", "paths") or bool(types_in(cell))


def _tells_apart(rows: _Cells, column: str) -> bool:
    return len({row[column] for row in rows if column in row}) >= 0.75 * len(rows)
