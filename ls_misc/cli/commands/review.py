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


@click.command("review")
@job_options
@click.option(
    "--max-confidence",
    type=float,
    metavar="P",
    help="List the tasks that are less certain than this.  [default: chosen from the scores]",
)
@click.option(
    "--limit",
    type=int,
    metavar="N",
    help="List the N tasks that are most worth a look, as a fixed list.",
)
@click.option(
    "--audit",
    type=int,
    metavar="N",
    help="Add a tab of N random tasks, whose reviews measure accuracy and correct confidence.",
)
@click.option(
    "--replace-model",
    is_flag=True,
    help="Select our predictions in place of another model's, and end its pre-labelling.",
)
@dry_run_option
@state_dir_option
@server_options
@json_option
def command(
    job: Job,
    max_confidence: float | None,
    limit: int | None,
    audit: int | None,
    replace_model: bool,
    dry_run: bool,
    state_dir: Path | None,
    server: Server,
    as_json: bool,
) -> None:
    """Make a Data Manager tab of the least certain tasks.

    Run sync first. The tab then follows each later sync, and the label stream is not pre-filled.
    A project that uses another model keeps it, and gets a fixed list of tasks. To learn how many
    errors the reviews should catch, give the options that sync had.

    \b
    Examples:
      ls-misc review --project 3 --dry-run
      ls-misc review --project 3 --limit 50
      ls-misc review --project 3 --audit 100
    """
    from ls_misc.studio.client import Studio
    from ls_misc.workflows.review import review

    with Studio(server) as studio:
        done = review(
            studio,
            job,
            max_confidence=max_confidence,
            limit=limit,
            audit=audit,
            replace_model=replace_model,
            dry_run=dry_run,
            state_dir=state_dir,
        )
    show(done, as_json)
