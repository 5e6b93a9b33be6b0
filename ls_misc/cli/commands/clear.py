from pathlib import Path

import click

from ls_misc.cli.options import (
    dry_run_option,
    json_option,
    project_option,
    server_options,
    state_dir_option,
)
from ls_misc.cli.output import show
from ls_misc.settings import Server


@click.command("clear")
@project_option()
@click.option(
    "--forget-reviews", is_flag=True, help="Also end all reviews, and forget who reviews."
)
@dry_run_option
@state_dir_option
@server_options
@json_option
def command(
    project: int,
    forget_reviews: bool,
    dry_run: bool,
    state_dir: Path | None,
    server: Server,
    as_json: bool,
) -> None:
    """Remove our predictions from a project, and no others.

    They go one at a time, so that annotators can keep working. It is safe to interrupt.
    Reviews stay in force, so a later sync writes their answers again.

    \b
    Example:
      ls-misc clear --project 3
    """
    from ls_misc.studio.client import Studio
    from ls_misc.workflows.clear import clear

    with Studio(server) as studio:
        summary = clear(
            studio, project, dry_run=dry_run, state_dir=state_dir, forget_reviews=forget_reviews
        )
    show(summary, as_json)
    if summary.refused:
        raise SystemExit(1)
