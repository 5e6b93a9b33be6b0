"""The options that ask for more votes on uncertain tasks."""

import click

from ls_misc.cli.options import bundle
from ls_misc.errors import InputError
from ls_misc.pipeline.target import Target


def _target(target_confidence: float | None, max_votes: int | None) -> Target | None:
    if target_confidence is not None:
        return Target(target_confidence, Target.max_votes if max_votes is None else max_votes)
    if max_votes is not None:
        raise InputError("--max-votes needs a goal as well, such as --target-confidence 0.9.")
    return None


target_options = bundle(
    "target",
    _target,
    click.option(
        "--target-confidence",
        type=float,
        metavar="P",
        help="Send tasks less certain than this back to the label stream for one more vote.",
    ),
    click.option(
        "--max-votes",
        type=int,
        metavar="N",
        help=f"Stop asking once a task has this many votes.  [default: {Target.max_votes}]",
    ),
)
