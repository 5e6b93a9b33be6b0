import click

from ls_misc.cli.options import dry_run_option, json_option, project_option, server_options
from ls_misc.cli.output import show
from ls_misc.settings import Server


@click.command("unlisten")
@project_option(multiple=True, help="The number after /projects/ in its URL. Repeatable.")
@dry_run_option
@server_options
@json_option
def command(project: tuple[int, ...], dry_run: bool, server: Server, as_json: bool) -> None:
    """Remove the listener's webhook from a project, and no others.

    Stop the listener first, or it registers the webhook again. Predictions stay.

    \b
    Example:
      ls-misc unlisten --project 3
    """
    from ls_misc.studio.client import Studio
    from ls_misc.workflows.unlisten import unlisten

    with Studio(server) as studio:
        show(unlisten(studio, project, dry_run=dry_run), as_json)
