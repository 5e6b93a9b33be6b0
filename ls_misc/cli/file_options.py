"""Options that say how to read files of votes."""

from pathlib import Path

import click

from ls_misc.cli.options import bundle, comma_separated, match_on_option
from ls_misc.settings import FileOptions

input_file = click.Path(exists=True, allow_dash=True)
output_file = click.Path(dir_okay=False, allow_dash=True, readable=False)


file_options = bundle(
    "file_options",
    FileOptions,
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
    click.option(
        "--label-column",
        metavar="NAME",
        help="The table's column of labels. With *, its columns of 0 and 1 for each class.",
    ),
    click.option("--question-column", metavar="NAME", help="The table's column of questions."),
    click.option(
        "--annotator-columns",
        callback=comma_separated,
        metavar="A,B,...",
        help="The columns that vote, where each annotator has one. * stands for any text.",
    ),
    click.option(
        "--no-vote",
        "no_votes",
        multiple=True,
        metavar="TEXT",
        help="A cell with this text, such as NA, holds no vote. Repeatable.",
    ),
    click.option(
        "--label-separator",
        metavar="TEXT",
        help="Read a table's labels as a multiple choice, with this between those in one cell.",
    ),
    click.option(
        "--annotator-per-file", is_flag=True, help="Each file, or each folder, is one person."
    ),
    match_on_option,
    click.option("--sheet", metavar="NAME", help="The sheet to read in an xlsx workbook."),
    click.option("--encoding", metavar="NAME", help="The text encoding, such as cp1251."),
)
