"""The cells of an xlsx workbook, as text."""

import warnings
import zipfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from datetime import datetime, time
from typing import Any

from ls_misc.errors import InputError, TooLargeError
from ls_misc.files.limits import (
    MAX_RECORD_CHARACTERS,
    MAX_SHEET_ROWS,
    MAX_UNPACKED_WORKBOOK_BYTES,
    MB,
    cell_too_large,
)
from ls_misc.files.source import Source


def sheet_names(source: Source) -> list[str]:
    with _open(source) as workbook:
        return [sheet.title for sheet in workbook.worksheets]


def sheet_rows(source: Source, name: str) -> Generator[list[str], None, None]:
    """Each row up to its last value, down to the last row that has one."""
    with _open(source) as workbook:
        sheet = workbook[name]
        sheet.reset_dimensions()  # Some programs state a size that leaves rows out.
        last = 0
        for number, cells in enumerate(sheet.iter_rows(), 1):
            if number > MAX_SHEET_ROWS:
                raise TooLargeError(
                    f"{source.name} has more than {MAX_SHEET_ROWS:,} rows. Save it as CSV."
                )
            # One formatted cell, far off, pads a sheet with millions of empty ones.
            if filled := cells and {c.column: _shown(c) for c in cells if c.value is not None}:
                if max(map(len, filled.values())) > MAX_RECORD_CHARACTERS:
                    raise cell_too_large(f"{source.name}, row {number:,}")
                yield from ([] for _ in range(last + 1, number))
                yield [filled.get(column, "") for column in range(1, max(filled) + 1)]
                last = number


@contextmanager
def _open(source: Source) -> Iterator[Any]:
    import openpyxl  # Slow to import, and only workbooks need it.

    try:
        with source.path.open("rb") as stream, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # About styles, not values.
            unpacked = sum(part.file_size for part in zipfile.ZipFile(stream).infolist())
            if unpacked > MAX_UNPACKED_WORKBOOK_BYTES:
                raise TooLargeError(
                    f"{source.name} unpacks to more than the limit of "
                    f"{MAX_UNPACKED_WORKBOOK_BYTES // MB:,} MiB. Save the votes as CSV."
                )
            yield openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl reports damage with every type of exception.
        raise InputError(
            f"{source.name} is a zip archive, but not an xlsx workbook that can be read "
            f"({type(error).__name__}). Unpack it, or save it again as xlsx or CSV."
        ) from None


def _shown(cell: Any) -> str:
    """A value as the spreadsheet shows it, and would save it as CSV."""
    value = cell.value
    if isinstance(value, str):
        return value.replace("_x000D_", "\r")  # Excel's escape, which openpyxl keeps.
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, int | float) and value % 1 == 0:
        padded = set(cell.number_format) == {"0"}  # The format 000 shows 7 as 007.
        return str(int(value)).zfill(len(cell.number_format) if padded else 0)
    return str(value)
