"""The table of output formats, which the commands and the listener read.

To add a format, write a module with a ``Writer`` (see ``base``), and give it a row in ``FORMATS``.
A format for regions extends ``training.TrainingWriter``. Rows name their writers in strings, so
that ``--help`` imports none of them.
"""

from __future__ import annotations

import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ls_misc.output.formats.base import Writer


@dataclass(frozen=True)
class Format:
    """A value of ``--format``.

    Attributes
    ----------
    writer_class
        The class that checks and writes it, as ``module:Class`` within this package.
    endings
        The endings of a file's name that choose this format.
    is_table
        It has a row for each answer, or with ``--per-task`` for each task.
    always_per_task
        It is a table that has a row for each task even without ``--per-task``.
    is_folder
        It is a folder of files.
    has_images
        It names images, whose files ``--with-images`` adds.
    """

    name: str
    writer_class: str
    endings: tuple[str, ...] = ()
    is_table: bool = False
    always_per_task: bool = False
    is_folder: bool = False
    has_images: bool = False

    def writer(self) -> Writer:
        writer: Writer = pkgutil.resolve_name(f"{__name__}.{self.writer_class}")()
        return writer


FORMATS = {
    row.name: row
    for row in (
        Format("csv", "tables:Csv", (".csv",), is_table=True),
        Format("json", "tables:JsonList", (".json",), is_table=True),
        Format("jsonl", "tables:JsonLines", (".jsonl", ".ndjson"), is_table=True),
        Format("parquet", "tables:Parquet", (".parquet",), is_table=True, always_per_task=True),
        Format("predictions", "label_studio:Predictions"),
        Format("label-studio", "label_studio:Tasks"),
        Format("preferences", "preferences:Preferences"),
        Format("coco", "coco:Coco", has_images=True),
        Format("yolo", "yolo:Yolo", is_folder=True, has_images=True),
        Format("yolo-obb", "yolo:OrientedYolo", is_folder=True, has_images=True),
        Format("mot", "mot:Mot", is_folder=True),
        Format("conll", "conll:Conll", (".conll",)),
    )
}
TABLE_FORMATS = [name for name, row in FORMATS.items() if row.is_table]
