from pathlib import Path

import click

from ls_misc.cli.options import (
    dry_run_option,
    job_options,
    json_option,
    server_options,
    state_dir_option,
    target_options,
)
from ls_misc.cli.output import show
from ls_misc.settings import Job, Server, StoppingRule


@click.command("sync")
@job_options
@target_options
@click.option("--full", is_flag=True, help="Ignore the saved state: read and fit everything anew.")
@dry_run_option
@state_dir_option
@server_options
@json_option
def command(
    job: Job,
    target: StoppingRule | None,
    full: bool,
    dry_run: bool,
    state_dir: Path | None,
    server: Server,
    as_json: bool,
) -> None:
    """Write a project's consensus back to it as predictions.

    Each task with enough votes gets one prediction, whose score is the confidence. Annotations,
    task data, settings and other models' predictions are never changed. After the first run, only
    what has changed is read.

    \b
    Examples:
      ls-misc sync --project 3 --dry-run
      ls-misc sync --project 3 --reviewer lead@example.com
    """
    from ls_misc.studio.client import Studio
    from ls_misc.workflows.sync.run import sync

    with Studio(server) as studio:
        summary = sync(studio, job, dry_run=dry_run, full=full, state_dir=state_dir, target=target)
    show(summary, as_json)
    if summary.refused or summary.unconfirmed or summary.too_large:
        raise SystemExit(1)
