"""The options of every command that reads votes from files."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from ls_misc.cli.options import bundle

if TYPE_CHECKING:
    from ls_misc.files import FileOptions

input_file = click.Path(exists=True, dir_okay=False, allow_dash=True)
output_file = click.Path(dir_okay=False, allow_dash=True, readable=False)


def _build(
    label_config: Path | None,
    layout: Literal["long", "wide"] | None,
    task_column: str | None,
    annotator_column: str | None,
    label_column: str | None,
    sheet: str | None,
    encoding: str | None,
) -> "FileOptions":
    from ls_misc.files import FileOptions

    return FileOptions(
        label_config=label_config,
        layout=layout,
        task_column=task_column,
        annotator_column=annotator_column,
        label_column=label_column,
        sheet=sheet,
        encoding=encoding,
    )


file_options = bundle(
    "file_options",
    _build,
    click.option(
        "--label-config",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="The project's labeling config, as XML. Without it, the questions are inferred.",
    ),
    click.option(
        "--layout",
        type=click.Choice(["long", "wide"]),
        help="A table has a row for each vote (long) or a column for each annotator (wide).",
    ),
    click.option("--task-column", metavar="NAME", help="The table's column of task ids."),
    click.option("--annotator-column", metavar="NAME", help="The table's column of annotators."),
    click.option("--label-column", metavar="NAME", help="The table's column of labels."),
    click.option("--sheet", metavar="NAME", help="The sheet to read in an xlsx workbook."),
    click.option("--encoding", metavar="NAME", help="The text encoding, such as cp1251."),
)
