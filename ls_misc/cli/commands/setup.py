import click

from ls_misc.cli.options import dry_run_option, json_option, project_option, server_options
from ls_misc.cli.output import show
from ls_misc.settings import Server


@click.command("setup")
@project_option()
@click.option(
    "--overlap",
    type=click.IntRange(1, 1000),
    metavar="N",
    help="Give each task to this many annotators. Without it, nothing is changed.",
)
@click.option(
    "--public-url", metavar="URL", help="Check this address for the webhooks of `ls-misc listen`."
)
@dry_run_option
@server_options
@json_option
def command(
    project: int,
    overlap: int | None,
    public_url: str | None,
    dry_run: bool,
    server: Server,
    as_json: bool,
) -> None:
    """Turn on overlap, and check that a project is ready for a consensus.

    It checks the token, the questions, the overlap, what annotators are shown, and webhooks, and
    says how to fix what is wrong. The exit status is 1 if a check finds a problem.

    \b
    Examples:
      ls-misc setup --project 3
      ls-misc setup --project 3 --overlap 3 --dry-run
    """
    from ls_misc.studio.client import Studio
    from ls_misc.workflows.setup import setup

    with Studio(server) as studio:
        done = setup(studio, project, overlap=overlap, public_url=public_url, dry_run=dry_run)
    show(done, as_json)
    if not done.ready:
        raise SystemExit(1)
