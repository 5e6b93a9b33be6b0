"""``ls-misc aggregate``: from files of votes to a file of labels, with no server."""

from typing import TYPE_CHECKING

import click

from ls_misc.cli.file_options import file_options, input_file
from ls_misc.cli.options import json_option, method_options, rule_options
from ls_misc.cli.output import show
from ls_misc.settings import Method, Rules

if TYPE_CHECKING:
    from ls_misc.files import FileOptions


@click.command("aggregate")
@click.argument("files", nargs=-1, required=True, type=input_file)
@click.option("--output", "-o", default="-", help="The file to write.")
@file_options
@method_options
@rule_options
@json_option
def command(
    files: tuple[str, ...],
    output: str,
    file_options: "FileOptions",
    method: Method,
    rules: Rules,
    as_json: bool,
) -> None:
    """Infer labels from files of votes, with no server.

    \b
    Example:
      ls-misc aggregate votes.csv --output labels.csv
    """
    import csv

    from ls_misc.engine.methods import build_method
    from ls_misc.files import read_votes
    from ls_misc.files.atomic import atomic_write, check_output
    from ls_misc.polls.fitter import Fitter
    from ls_misc.questions.decide import Row, decide
    from ls_misc.summary import Summary

    check_output(output, files)
    aggregator = build_method(
        method.name,
        ranks=method.ranks,
        initial_rank=method.initial_rank,
        rounds=method.rounds,
        class_prior=method.class_prior,
    )
    collection = read_votes(files, rules, file_options, ordinal=method.needs_order)
    decision = decide(collection, Fitter(aggregator))
    with atomic_write(output) as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(Row._fields[:-1])
        writer.writerows(row[:-1] for row in decision.rows())
    show(Summary.of(decision, method.name), as_json, err=output == "-")
