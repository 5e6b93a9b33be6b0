"""Find the answers in flat exports that have one annotation of each task.

Answers are told from task data by differing between annotators, which then only shows across files.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from ls_misc.collect.matching import comparable
from ls_misc.files.exports.flat_cells import shape_of
from ls_misc.files.exports.flat_regions import types_in
from ls_misc.files.exports.flat_rows import FlatRows

# For each annotation, a hash of each of its cells.
_Cells = list[dict[str, int]]


def differing_columns(exports: Sequence[FlatRows], match_on: str | None) -> set[str]:
    """The columns that differ between rows of one task, as its longest column identifies it."""
    sizes, answer_like = Counter[str](), set[str]()
    files = [cells for rows in exports if (cells := _lone_rows(rows, sizes, answer_like))]
    longest = (name for name, _ in sizes.most_common() if name not in answer_like)
    key = match_on or next((n for n in longest if all(_tells_apart(f, n) for f in files)), None)
    if key is None:
        return answer_like
    first: dict[int, dict[str, int]] = {}
    found: set[str] = set()
    for rows in files:
        uses = Counter(row.get(key) for row in rows)
        for row in rows:
            if key in row and (match_on or uses[row[key]] == 1):
                found.update(n for n, _ in row.items() ^ first.setdefault(row[key], row).items())
    # What is the same all through each file, such as a batch's name, is about the file.
    varied = (n for n in found if any(len({row.get(n) for row in rows}) > 1 for rows in files))
    return {*varied, *found & answer_like} - {"id"} or answer_like


def _lone_rows(rows: FlatRows, sizes: Counter[str], answer_like: set[str]) -> _Cells:
    """The hashed rows of an export without overlap. One with overlap shows its own answers.

    Adds each column's length to ``sizes``, and those shaped like answers to ``answer_like``.
    """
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
    answer_like.update(shaped)
    return found


def _is_answer(cell: object) -> bool:
    return shape_of(cell) in ("answer", "answers", "paths") or bool(types_in(cell))


def _tells_apart(rows: _Cells, column: str) -> bool:
    return len({row[column] for row in rows if column in row}) >= 0.75 * len(rows)
