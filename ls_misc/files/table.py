"""A table in a text file or a workbook: find its header, then give its rows."""

import csv
import io
import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice

from ls_misc.errors import InputError
from ls_misc.files.header import Header, likeness, read_header
from ls_misc.files.limits import MAX_RECORD_CHARACTERS, MAX_TITLE_ROWS, MB
from ls_misc.files.options import FileOptions
from ls_misc.files.source import Source
from ls_misc.files.workbook import sheet_names, sheet_rows
from ls_misc.text import listing

logger = logging.getLogger(__name__)

Row = list[str]
Rows = Generator[Row, None, None]

_DELIMITERS = ",;\t|"
# Small enough that a chunk is freed before the garbage collector looks at it.
_CHUNK_ROWS = 256


@dataclass(frozen=True)
class Table:
    """Rows are numbered as a spreadsheet shows them, from 1."""

    name: str
    header: Header
    header_row: int
    open_rows: Callable[[], Rows]

    def where(self, index: int) -> str:
        """Name the row at this index among those below the header."""
        return f"{self.name}, row {self.header_row + 1 + index:,}"

    def chunks(self, min_cells: int = 0) -> Iterator[list[Row]]:
        """Every row below the header, as wide as the header. Empty rows keep their place."""
        width, n_done = len(self.header.names), 0
        with closing(self.open_rows()) as rows:
            heading = next(islice(rows, self.header_row - 1, None))
            # Files joined with cat repeat their header, byte-order mark and all.
            repeats = [heading, ["\ufeff" + heading[0], *heading[1:]]]
            while chunk := list(islice(rows, _CHUNK_ROWS)):
                if set(map(len, chunk)) != {width} or any(row in chunk for row in repeats):
                    chunk = [
                        self._fit([] if row in repeats else row, index, min_cells)
                        for index, row in enumerate(chunk, n_done)
                    ]
                n_done += len(chunk)
                yield chunk

    def _fit(self, row: Row, index: int, min_cells: int) -> Row:
        width = len(self.header.names)
        too_long = any(cell.strip() for cell in row[width:])
        if too_long or (len(row) < min_cells and any(cell.strip() for cell in row)):
            advice = "Put quotes around a value that holds the separator"
            raise InputError(
                f"{self.where(index)}: the header has {width} cells and this row has {len(row)}. "
                f"{advice if too_long else 'Complete the row, or remove it'}."
            )
        return row[:width] + [""] * (width - len(row))


@dataclass(frozen=True)
class _Reading:
    """One way to see rows in a file (a separator, or a sheet), with its most likely header."""

    name: str
    open_rows: Callable[[], Rows]
    likeness: int
    header_row: int
    cells: Row

    @classmethod
    def of(
        cls, name: str, open_rows: Callable[[], Rows], top: Sequence[Row], options: FileOptions
    ) -> "_Reading":
        scores = [(likeness(row, options), _breadth(row)) for row in top]
        best = scores.index(max(scores)) if scores else 0
        return cls(name, open_rows, scores[best][0] if top else 0, best + 1, [*top, []][best])


def _breadth(row: Row) -> int:
    """Tell a header from a title or a "name, value" line, and no more: earlier rows win ties."""
    return min(sum(bool(cell.strip()) for cell in row), 3)


def open_table(source: Source, options: FileOptions) -> Table:
    choose = _choose_sheet if source.kind == "workbook" else _choose_delimiter
    reading = choose(source, options)
    if not _breadth(reading.cells):
        raise InputError(f"{reading.name} has no header in its first {MAX_TITLE_ROWS} rows.")
    header = read_header(reading.cells, options, f"{reading.name}, row {reading.header_row}")
    if reading.header_row > 1:
        logger.info("%s: the table starts at row %d", reading.name, reading.header_row)
    return Table(reading.name, header, reading.header_row, reading.open_rows)


def _choose_delimiter(source: Source, options: FileOptions) -> _Reading:
    # The limit belongs to the whole process, so never lower it.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    with source.text() as stream:
        opening = stream.read(MB).replace("\0", "")
    readings = []
    for delimiter in _DELIMITERS:
        text = io.StringIO(opening, newline="")
        top = islice(csv.reader(text, delimiter=delimiter, skipinitialspace=True), MAX_TITLE_ROWS)
        open_rows = partial(_delimited_rows, source, delimiter)
        readings.append(_Reading.of(source.name, open_rows, list(top), options))
    return max(readings, key=lambda r: (r.likeness, _breadth(r.cells), -r.header_row, len(r.cells)))


def _delimited_rows(source: Source, delimiter: str) -> Rows:
    with source.text() as stream:
        # Strict, or a stray quote would swallow the rows after it without a word.
        reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=True)
        last_good_line = 0
        try:
            for row in reader:
                last_good_line = reader.line_num
                yield row
        except csv.Error as error:
            raise InputError(
                f"{source.name}, line {last_good_line + 1:,} cannot be split into cells ({error}). "
                'Close every quote, and write a quote inside a quoted value as "".'
            ) from None


def _choose_sheet(source: Source, options: FileOptions) -> _Reading:
    sheets = sheet_names(source)
    readings = {}
    for sheet in sheets:
        if options.sheet is None or sheet.casefold() == options.sheet.casefold():
            open_rows = partial(sheet_rows, source, sheet)
            with closing(open_rows()) as rows:
                top = list(islice(rows, MAX_TITLE_ROWS))
            name = f"{source.name}, sheet {sheet!r}"
            readings[sheet] = _Reading.of(name, open_rows, top, options)
    if not readings:
        raise InputError(f"{source.name} has no sheet {options.sheet!r}, only {listing(sheets)}.")
    tables = [sheet for sheet, reading in readings.items() if _holds_votes(reading, options)]
    if len(tables) > 1:
        raise InputError(
            f"{source.name} has several sheets that could hold the votes: {listing(tables)}. "
            "Choose one with --sheet."
        )
    return readings[tables[0]] if tables else max(readings.values(), key=lambda r: r.likeness)


def _holds_votes(reading: _Reading, options: FileOptions) -> bool:
    try:
        read_header(reading.cells, options, reading.name)
    except InputError:
        return False
    return bool(reading.cells)
