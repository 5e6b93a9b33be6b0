from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ls_misc.cli.config.command import Invocation
from ls_misc.cli.listen_options import poll_option
from ls_misc.cli.options import (
    dry_run_option,
    job_options,
    json_option,
    link_url_option,
    server_options,
    state_dir_option,
    target_options,
)
from ls_misc.cli.output import show
from ls_misc.settings import Job, Server

# The options that setup has a use for itself. It takes the others to save them.
_USED = {"url", "timeout", "public-url", "state-dir", "gold", "reviewer"}
_USED_WITH_GOLD = {*_USED, "match-on", "question", "map-label"}


@click.command("setup")
@job_options
@click.option(
    "--overlap",
    type=click.IntRange(1, 1000),
    metavar="N",
    help="Give each task to this many annotators.",
)
@click.option(
    "--overlap-share",
    type=click.IntRange(1, 100),
    metavar="PERCENT",
    help="Give the overlap to only this share of the tasks, and one annotator to the rest.",
)
@click.option(
    "--honeypots/--no-honeypots",
    default=None,
    help="Mix the tasks of --gold into every annotator's label stream, or end that.",
)
@click.option(
    "--public-url", metavar="URL", help="Check this address for the webhooks of `ls-misc listen`."
)
@click.option(
    "--save", is_flag=True, help="Keep the flags that are given in ls-misc.toml, for every command."
)
@target_options
@poll_option
@link_url_option
@state_dir_option
@dry_run_option
@server_options
@json_option
def command(
    job: Job,
    overlap: int | None,
    overlap_share: int | None,
    honeypots: bool | None,
    state_dir: Path | None,
    public_url: str | None,
    save: bool,
    dry_run: bool,
    server: Server,
    as_json: bool,
    **_: Any,
) -> None:
    """Turn on overlap, and check that a project is ready.

    It checks the token, the questions, the overlap, what annotators are shown, and webhooks, and
    says how to fix what is wrong. The exit status is 1 if a check finds a problem.

    \b
    Examples:
      ls-misc setup --project 3
      ls-misc setup --project 3 --overlap 3 --dry-run
      ls-misc setup --project 3 --overlap 3 --overlap-share 20
      ls-misc setup --project 3 --gold known.csv --honeypots --save
      ls-misc setup --project 3 --save --reviewer lead@example.com --min-votes 3
    """
    run = Invocation.current()
    used = _USED_WITH_GOLD if job.rules.gold else _USED
    if not save and (unused := [key for key in run.shareable_flags() if key not in used]):
        raise click.UsageError(f"Add --save to keep --{unused[0]} as an option of this project.")

    from ls_misc.cli.config.save import Edit
    from ls_misc.studio.client import Studio
    from ls_misc.workflows.setup import setup

    with Studio(server) as studio:
        edit = Edit(run, job.project, studio.url) if save else None
        done = setup(
            studio,
            job,
            overlap=overlap,
            share=overlap_share,
            honeypots=honeypots,
            public_url=public_url,
            dry_run=dry_run,
            state_dir=state_dir,
        )
    if edit and done.options_work:
        if not dry_run:
            edit.write()
        done = replace(done, changes=done.changes + edit.changes)
    elif edit:
        click.echo("The options were not saved, as they fail their check.", err=True)
    show(done, as_json)
    if not done.ready:
        raise SystemExit(1)
