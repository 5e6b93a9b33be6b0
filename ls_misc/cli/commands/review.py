import click

from ls_misc.cli.options import dry_run_option, json_option, project_option, server_options
from ls_misc.cli.output import show
from ls_misc.settings import DOUBTFUL, Server


@click.command("review")
@project_option()
@click.option(
    "--max-confidence",
    type=float,
    default=DOUBTFUL,
    show_default=True,
    metavar="P",
    help="List the tasks that are less certain than this.",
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
@server_options
@json_option
def command(
    project: int,
    max_confidence: float,
    audit: int | None,
    replace_model: bool,
    dry_run: bool,
    server: Server,
    as_json: bool,
) -> None:
    """Make a Data Manager tab of the least certain tasks.

    Run sync first. The tab then follows each later sync, and the label stream is not pre-filled.
    A project that uses another model keeps it, and gets a fixed list of tasks.

    \b
    Examples:
      ls-misc review --project 3 --dry-run
      ls-misc review --project 3 --max-confidence 0.9
      ls-misc review --project 3 --audit 100
    """
    from ls_misc.studio.client import Studio
    from ls_misc.workflows.review import review

    with Studio(server) as studio:
        done = review(
            studio,
            project,
            max_confidence,
            audit=audit,
            replace_model=replace_model,
            dry_run=dry_run,
        )
    show(done, as_json)
