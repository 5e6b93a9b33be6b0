"""A table in a file: find its header, then give its rows."""

import csv
import io
import logging
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from ls_misc.engine.data import BoolArray
from ls_misc.errors import InputError
from ls_misc.files.limits import MAX_RECORD_CHARACTERS, MAX_TITLE_ROWS, MB, cell_too_large
from ls_misc.files.source import Source
from ls_misc.files.tables.header import Header, columns_for, header_score
from ls_misc.files.tables.headings import in_series
from ls_misc.files.tables.nested import RESHAPE, cannot_hold
from ls_misc.files.tables.records import (
    check_parquet_cells,
    field_names,
    nested_fields,
    record_rows,
)
from ls_misc.files.tables.workbook import sheet_names, sheet_rows
from ls_misc.settings import FileOptions
from ls_misc.wording import listing

logger = logging.getLogger(__name__)

Row = list[str]
Rows = Generator[Row, None, None]
HeaderReader = Callable[[Row, FileOptions, str], Header]

_DELIMITERS = ",;\t|"
# The header must end within this many characters.
_OPENING = MB // 2
# Small enough that a chunk is freed before the garbage collector looks at it.
_CHUNK_ROWS = 256
_LINES_IN_A_CELL = 10_000
_MARKUP = re.compile(r"\s*<([?!]|\w[^<>]*>\s*<)")


@dataclass(frozen=True)
class Table:
    """A table whose header has been found. Rows are numbered from 1, as in a spreadsheet.

    ``owner`` is what the person is called whose work it is, if it is one person's.
    """

    source: Source
    owner: str
    header: Header
    header_row: int
    delimiter: str = ""
    sheet: str = ""

    @property
    def name(self) -> str:
        return _name(self.source, self.sheet)

    @property
    def has_nulls(self) -> bool:
        """Whether the file has records, in which a missing value differs from an empty list."""
        return self.source.kind in ("json", "parquet")

    def row_name(self, index: int) -> str:
        """Name the row at this index among those below the header."""
        if self.has_nulls:
            return f"record {index + 1:,}"
        return f"row {self.header_row + 1 + index:,}"

    def where(self, index: int) -> str:
        return f"{self.name}, {self.row_name(index)}"

    def check_tasks(self, orphans: BoolArray) -> None:
        """Refuse the table if any row is among the ``orphans``, with a label but no task."""
        if orphans.any():
            raise InputError(
                f"{self.where(int(orphans.argmax()))} has a label but no task. "
                "Fill in the task, remove the row, or name another column with --task-column.",
                option="--task-column",
            )

    def chunks(self, min_cells: int = 0) -> Generator[list[Row], None, None]:
        """Every row below the header, as wide as the header. Empty rows keep their place."""
        width, n_done = len(self.header.names), 0
        with closing(self._rows()) as rows:
            heading = next(islice(rows, self.header_row - 1, None))
            # Files joined with cat repeat their header, byte-order mark and all.
            repeats = [heading, ["\ufeff" + heading[0], *heading[1:]]]
            while chunk := list(islice(rows, _CHUNK_ROWS)):
                if set(map(len, chunk)) != {width} or any(row in chunk for row in repeats):
                    chunk = [
                        self._padded([] if row in repeats else row, index, min_cells)
                        for index, row in enumerate(chunk, n_done)
                    ]
                n_done += len(chunk)
                yield chunk

    def standard_text(self) -> Iterator[bytes]:
        """The text below the header, as whole rows in UTF-8.

        Raises ``csv.Error`` at a quote that does not enclose a whole cell, as RFC 4180 asks,
        and where a cell may be past the limit.
        """
        inside = f"[^{re.escape(self.delimiter)}\r\n]"
        quoted_cell = re.compile(f'"(?<!{inside}")[^"]*(?:""[^"]*)*"(?!{inside})')
        with self.source.text() as stream:
            top = csv.reader(stream, delimiter=self.delimiter, skipinitialspace=True, strict=True)
            next(islice(top, self.header_row - 1, None))
            while block := stream.read(4 * MB) + stream.readline():
                if block.count('"') % 2:
                    block += "".join(_to_closing_quote(stream))
                if len(block) > MAX_RECORD_CHARACTERS:
                    raise csv.Error("a long row")
                if '"' in quoted_cell.sub("", block):
                    raise csv.Error("a quote inside a cell")
                yield block.encode()

    def _rows(self) -> Rows:
        if self.delimiter:
            return _text_rows(self.source, self.delimiter)
        return sheet_rows(self.source, self.sheet) if self.sheet else record_rows(self.source)

    def _padded(self, row: Row, index: int, min_cells: int) -> Row:
        width = len(self.header.names)
        too_long = any(cell.strip() for cell in row[width:])
        # A sheet leaves out the empty cells at the end of a row.
        too_short = len(row) < min_cells and not self.sheet and any(cell.strip() for cell in row)
        if too_long or too_short:
            hint = (
                "Give the column a heading, or clear the cell"
                if self.sheet
                else "Put quotes around a value that holds the separator"
            )
            raise InputError(
                f"{self.where(index)}: the header has {width} cells and this row has {len(row)}. "
                f"{hint if too_long else 'Complete the row, or remove it'}."
            )
        return row[:width] + [""] * (width - len(row))


def _to_closing_quote(lines: Iterable[str]) -> Iterator[str]:
    size = 0
    for line in islice(lines, _LINES_IN_A_CELL):
        yield line
        size += len(line)
        if line.count('"') % 2 or size > MAX_RECORD_CHARACTERS:
            return


class _Candidate(NamedTuple):
    """The row that looks most like a header, with one separator or on one sheet.

    It ``is_data`` if its first cell is numbered like another row's, as img1.jpg and img2.jpg are.
    """

    score: int
    n_filled: int
    row: int
    cells: Row
    is_data: bool = False
    has_rows_beyond: bool = False


def _best_row(rows: Iterable[Row], options: FileOptions) -> _Candidate:
    top = list(islice(rows, MAX_TITLE_ROWS))
    numbered = set(in_series({row[0] for row in top if _n_filled(row) > 1}))
    found = []
    for number, row in enumerate(top, 1):
        score = header_score(row, options)
        is_data = score < 2 and bool(row) and row[0] in numbered and not options.task_column
        found.append(_Candidate(0 if is_data else score, _n_filled(row), number, row, is_data))
    best = max(found, key=_rank, default=_Candidate(0, 0, 1, []))
    return best._replace(has_rows_beyond=len(top) == MAX_TITLE_ROWS)


def _rank(candidate: _Candidate) -> tuple[int, ...]:
    return candidate.score, candidate.n_filled, -candidate.row, len(candidate.cells)


def _n_filled(row: Row) -> int:
    """The filled cells, up to the three that tell a header from a title or a name and value."""
    return min(sum(bool(cell.strip()) for cell in row), 3)


def _name(source: Source, sheet: str) -> str:
    return f"{source.name}, sheet {sheet!r}" if sheet else source.name


def open_table(source: Source, owner: str, options: FileOptions, read: HeaderReader) -> Table:
    """Find the sheet or the delimiter, and the row of the header, which ``read`` interprets."""
    if source.kind in ("json", "parquet"):
        return Table(source, owner, _record_header(source, options, read), 1)
    delimiter = sheet = ""
    if source.kind == "workbook":
        sheet, top = _choose_sheet(source, options, read)
    else:
        delimiter, top = _choose_delimiter(source, options)
    name = _name(source, sheet)
    if top.is_data or not top.n_filled:
        raise _no_header(name, top)
    try:
        header = read(top.cells, options, f"{name}, row {top.row}")
    except InputError as error:
        if top.score < 2 and top.has_rows_beyond:
            problem = f"{error.problem} The header must be in the first {MAX_TITLE_ROWS} rows."
            raise InputError(problem, hint=error.hint, option=error.option) from None
        raise
    if top.row > 1:
        logger.info("%s: the table starts at row %d", name, top.row)
    return Table(source, owner, header, top.row, delimiter, sheet)


def _no_header(name: str, top: _Candidate) -> InputError:
    problem = f"{name} has no header in its first {MAX_TITLE_ROWS} rows."
    if top.is_data:
        shown = listing(repr(cell[:40]) for cell in top.cells)
        problem += f" See row {top.row}: there is no task column among {shown}."
    hint = "It needs a header, such as task,label or task,annotator,label, within those rows."
    return InputError(problem, hint=hint)


def _record_header(source: Source, options: FileOptions, read: HeaderReader) -> Header:
    """The header of JSON or Parquet. A fault in it may mean that the file is another tool's."""
    if source.kind == "parquet":
        check_parquet_cells(source)
    names = field_names(source)
    try:
        return read(names, options, source.name)
    except InputError as error:
        if not (nested := nested_fields(source)):
            raise
        hint = RESHAPE
        if len(names) - len(nested) > 1:
            hint += f"\nIf the other fields hold the votes: {error}"
        raise InputError(f"{source.name}: {cannot_hold(nested)}", hint=hint) from None


def _choose_delimiter(source: Source, options: FileOptions) -> tuple[str, _Candidate]:
    # The limit belongs to the whole process, so never lower it.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    with source.text() as stream:
        opening = stream.read(_OPENING).replace("\0", "")
    if _MARKUP.match(opening):
        raise InputError(
            f"{source.name} is XML or HTML, and neither a Label Studio export nor a table. "
            "If it is a labeling config, give it to --label-config. If it holds votes, make a "
            "table of them, with the columns task,annotator,label."
        )
    _check_lines(source)
    found, ranks = {}, {}
    for delimiter in _DELIMITERS:
        text = io.StringIO(opening, newline="")
        top = _best_row(csv.reader(text, delimiter=delimiter, skipinitialspace=True), options)
        found[delimiter] = top
        ranks[delimiter] = (top.score == 2, _splits_most_rows(opening, delimiter), _rank(top))
    best = max(ranks, key=ranks.__getitem__)
    return best, found[best]


def _splits_most_rows(opening: str, delimiter: str) -> bool:
    """Whether the delimiter is in most of the first rows, and their quotes enclose whole cells."""
    text = io.StringIO(opening, newline="")
    rows = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        widths = [len(row) for row in islice(rows, 4 * MAX_TITLE_ROWS) if row]
    except csv.Error:
        # The opening may end inside a quoted cell.
        return text.tell() == _OPENING
    return 2 * sum(width > 1 for width in widths) > len(widths)


def _check_lines(source: Source) -> None:
    """Refuse a line past the limit on a cell, without holding it in memory as a parser would."""
    size = 0
    with source.path.open("rb") as stream:
        while block := stream.read(MB):
            size = 0 if b"\n" in block or b"\r" in block else size + len(block)
            if size >= MAX_RECORD_CHARACTERS:
                raise cell_too_large(source.name)


def _text_rows(source: Source, delimiter: str) -> Rows:
    with source.text() as stream:
        # Strict, or a stray quote would swallow the rows after it without a word.
        reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=True)
        last_good_line = 0
        try:
            for row in reader:
                last_good_line = reader.line_num
                yield row
        except csv.Error as error:
            where = f"{source.name}, line {last_good_line + 1:,}"
            if "field limit" in str(error):
                raise cell_too_large(where) from None
            raise InputError(
                f"{where} cannot be split into cells ({error}). "
                'Close every quote, and write a quote inside a quoted value as "".'
            ) from None


def _choose_sheet(
    source: Source, options: FileOptions, read: HeaderReader
) -> tuple[str, _Candidate]:
    sheets, found = sheet_names(source), {}
    for sheet in sheets:
        if options.sheet is None or sheet.casefold() == options.sheet.casefold():
            with closing(sheet_rows(source, sheet)) as rows:
                found[sheet] = _best_row(rows, options)
    if not found:
        raise InputError(f"{source.name} has no sheet {options.sheet!r}, only {listing(sheets)}.")
    fits = {sheet: _fit_for_votes(top.cells, options, read) for sheet, top in found.items()}
    tables = {sheet: found[sheet] for sheet, fit in fits.items() if fit == max(fits.values()) > 0}
    if len(tables) > 1:
        raise InputError(
            f"{source.name} has several sheets that could hold the votes: {listing(tables)}.",
            hint="Choose one with --sheet.",
            option="--sheet",
        )
    return max((tables or found).items(), key=lambda pair: _rank(pair[1]))


def _fit_for_votes(cells: Row, options: FileOptions, read: HeaderReader) -> int:
    """Rank a sheet by its header: 0 if it cannot hold votes, and 3 if it names their tasks."""
    if not cells:
        return 0
    try:
        header = read(cells, options, "")
    except InputError:
        return 0
    if header.layout == "personal":
        return 1
    return 3 if columns_for("task", cells, options) or not cells[0].strip() else 2
