from pathlib import Path

import click

from ls_misc.cli.options import (
    dry_run_option,
    job_options,
    json_option,
    server_options,
    state_dir_option,
)
from ls_misc.cli.output import show
from ls_misc.settings import Job, Server

limit_option = click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    default=0.0,
    metavar="P",
    help="Publish no task that has an answer less certain than this, from 0 to 1.",
)


@click.command("publish")
@job_options
@limit_option
@dry_run_option
@state_dir_option
@server_options
@json_option
def command(
    job: Job,
    min_confidence: float,
    dry_run: bool,
    state_dir: Path | None,
    server: Server,
    as_json: bool,
) -> None:
    """Keep a copy of a project that holds its final labels.

    In the copy, each finished task has one annotation: the consensus. Label Studio's own exports,
    storages and ML backends can use it. A later run writes only what has changed, and leaves
    alone the tasks that people have edited there. The project itself is only read.

    \b
    Examples:
      ls-misc publish --project 3 --dry-run
      ls-misc publish --project 3 --min-confidence 0.9
    """
    from ls_misc.studio.client import Studio
    from ls_misc.workflows.publish import publish

    with Studio(server) as studio:
        summary = publish(studio, job, min_confidence, dry_run=dry_run, state_dir=state_dir)
    show(summary, as_json)
    if summary.problems or summary.too_large:
        raise SystemExit(1)
