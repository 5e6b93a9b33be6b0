import os
from dataclasses import replace
from typing import Any

import click

from ls_misc.cli.commands.export import command as export
from ls_misc.cli.commands.publish import command as publish
from ls_misc.cli.commands.publish import limit_option
from ls_misc.cli.config.command import Invocation, is_typed
from ls_misc.cli.config.keys import keys_of
from ls_misc.cli.listen_options import address_options, notify_option, poll_option, projects_option
from ls_misc.cli.options import (
    anonymise_option,
    link_url_option,
    no_images_option,
    server_options,
    state_dir_option,
    target_options,
    unnamed_job_options,
)
from ls_misc.cli.output import stamp_progress
from ls_misc.errors import InputError
from ls_misc.settings import Listening, Watch


# This is no command of its own. It declares the options, and turns one project's values for them
# into a Watch.
@click.command()
@projects_option
@unnamed_job_options
@target_options
@click.option(
    "--publish",
    is_flag=True,
    envvar="LS_MISC_PUBLISH",
    show_envvar=True,
    help="Also keep the copy with the final labels current, as `ls-misc publish` does.",
)
@limit_option
@address_options
@poll_option
@notify_option
@state_dir_option
@server_options
@link_url_option
@no_images_option
@anonymise_option
@click.option(
    "--json",
    is_flag=True,
    expose_value=False,
    callback=lambda ctx, param, as_json: stamp_progress(as_json),
    help="Write the log as JSON, an object a line.",
)
def _watch(projects: object, host: str, port: int, notify_urls: object, **settings: Any) -> Watch:
    from ls_misc.listener.serve import validated

    return validated(Watch(**settings))


@click.command("listen", params=list(_watch.params))
def command(host: str, port: int, notify_urls: tuple[str, ...], **_: Any) -> None:
    """Keep projects' predictions current while people annotate.

    The listener polls for changes. With --public-url it also registers a webhook, so that changes
    arrive at once. Its address shows a live overview of the projects. The password is the secret
    in LS_MISC_WEBHOOK_SECRET, which is generated and kept in the state folder if unset.

    Each project has its own options from ls-misc.toml, and an edit needs no restart.
    Findings that need action, and projects that keep failing, are sent once to --notify-url.

    \b
    Examples:
      ls-misc listen --project 3
      ls-misc listen --project 3 --project 4 --host 0.0.0.0 \\
        --public-url http://ls-misc.example.com:9090
    """
    run, ctx = Invocation.current(), click.get_current_context()
    if not run.projects:
        raise click.UsageError(
            "Missing option '--project'. Give it, or list the project in ls-misc.toml with "
            "`ls-misc setup --project ID --save`."
        )

    from ls_misc.cli.config.reload import Reloader
    from ls_misc.listener.serve import listen

    def watch(project: int, values: dict[str, Any]) -> Any:
        if is_typed("merge_projects") and len(run.projects) > 1:
            raise InputError(
                "--merge-project pools votes into one project. Give only one --project, or put it "
                "in that project's section of ls-misc.toml.",
                option="--merge-project",
            )
        # The overview's downloads are what `export` would write, in the format that is asked for.
        settings = run.file.settings(export, project) if run.file else {}
        kept = {
            str(option.name): option.type(settings[key].value)
            for key, option in keys_of(export).items()
            if key in settings and key in ("min-confidence", "per-task")
        }
        # The copy keeps the limit that the file gives `publish`, unless one is typed here.
        limit = run.file.settings(publish, project).get("min-confidence") if run.file else None
        if limit and not is_typed("min_confidence") and "min-confidence" not in run.unset:
            values = {**values, "min_confidence": float(limit.value)}
        return replace(ctx.invoke(_watch, project=project, **values), export=kept)

    options = Reloader(run, watch)
    secret = os.environ.get("LS_MISC_WEBHOOK_SECRET", "")
    listen(
        Listening(
            watches=options.watches(), host=host, port=port, secret=secret, notify_urls=notify_urls
        ),
        options.changed,
    )
