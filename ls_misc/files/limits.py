"""The limits on files. Each is far above real use, and is checked before the work it guards."""

from ls_misc.errors import TooLargeError

MB = 2**20

MAX_FILE_BYTES = 16_384 * MB
# The encoding is detected from this much of a file, which has to be held in memory at once.
MAX_DETECTED_BYTES = 32 * MB
# Up to this much of an export's task data is kept in memory. With more, the file is read again.
MAX_KEPT_DATA_BYTES = 32 * MB
# A workbook is a zip archive, so its size on disk says little about the work.
MAX_UNPACKED_WORKBOOK_BYTES = 1024 * MB
MAX_SHEET_ROWS = 2**20
MAX_PARQUET_ROWS = 200_000_000
# One task of a JSON export, or one cell of a table.
MAX_RECORD_CHARACTERS = 128 * MB
MAX_TITLE_ROWS = 50


def cell_too_large(where: str) -> TooLargeError:
    return TooLargeError(
        f"{where} has a cell or a line that is larger than the limit of "
        f"{MAX_RECORD_CHARACTERS // MB} MiB. Shorten it, or remove its column."
    )
