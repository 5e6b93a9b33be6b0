"""What the admin said about the files. Everything left out is recognised."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """How to read files of votes.

    Attributes
    ----------
    label_config
        A file with the labeling config of the project that the exports came from.
    layout
        A table has a row for each vote (``long``) or a column for each annotator (``wide``).
    sheet
        The sheet of a workbook that holds the votes.
    """

    label_config: Path | None = None
    layout: Literal["long", "wide"] | None = None
    task_column: str | None = None
    annotator_column: str | None = None
    label_column: str | None = None
    sheet: str | None = None
    encoding: str | None = None
