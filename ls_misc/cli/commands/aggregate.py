import gc
import sys

import click

from ls_misc.cli.file_options import file_options, input_file
from ls_misc.cli.options import json_option, method_options, min_votes_option, rule_options
from ls_misc.cli.output import show
from ls_misc.cli.output_options import output_options
from ls_misc.output.options import AGGREGATE, Output
from ls_misc.settings import FileOptions, Method, Rules


@click.command("aggregate")
@click.argument("files", nargs=-1, type=input_file)
@output_options(AGGREGATE, default="-", show_default=True)
@file_options
@method_options
@rule_options
@min_votes_option
@json_option
def command(
    files: tuple[str, ...],
    output: Output,
    file_options: FileOptions,
    method: Method,
    rules: Rules,
    min_votes: int | None,
    as_json: bool,
) -> None:
    """Infer labels from files of votes, with no server.

    FILES are Label Studio exports (JSON, JSON-MIN, CSV, TSV), or tables (CSV, TSV, xlsx) with the
    columns task, annotator and label, or with a column for each annotator. - is standard input.
    A folder stands for its files. Each person may have their own file, project or install.

    \b
    Examples:
      ls-misc aggregate votes.csv --output labels.csv
      ls-misc aggregate ann.json bob.json cy.json --output labels.csv
      ls-misc aggregate export.json --label-config config.xml --output labels.json
      ls-misc aggregate export.json --per-task --output train.jsonl
      ls-misc aggregate export.json --format coco --output boxes.json
    """
    if not files and sys.stdin.isatty():
        raise click.UsageError("Name a file of votes, or pipe one in.")

    # A large run makes millions of small objects and next to no cycles. To look for cycles even
    # once would take a twentieth of its time.
    click.get_current_context().call_on_close(gc.enable)
    gc.disable()

    from ls_misc.workflows.aggregate import aggregate_files

    summary = aggregate_files(
        files or ["-"],
        output,
        options=file_options,
        method=method,
        rules=rules,
        min_votes=min_votes,
    )
    show(summary, as_json, err=output.path == "-")
    if summary.too_large:
        raise SystemExit(1)
