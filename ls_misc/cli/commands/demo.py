import signal
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import click
import platformdirs

from ls_misc.cli.file_options import file_options
from ls_misc.cli.options import json_option, method_options, min_votes_option
from ls_misc.cli.output import only_errors, printable, show
from ls_misc.settings import FileOptions, Job, Listening, Method, Rules, Server


@click.command("demo")
@click.option(
    "--votes",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Load this file of votes, and not the simulated projects.",
)
@file_options
@method_options
@min_votes_option
@click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default=lambda: platformdirs.user_data_path("ls-misc") / "demo",
    help="Where the server keeps its data.  [default: in your user data folder]",
)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: a free one]")
@click.option("--no-wait", is_flag=True, help="Stop the server at once, with no live overview.")
@json_option
def command(
    votes: Path | None,
    file_options: FileOptions,
    method: Method,
    min_votes: int | None,
    data_dir: Path,
    port: int,
    no_wait: bool,
    as_json: bool,
) -> None:
    """Try ls-misc on a throw-away Label Studio.

    Starts a real server on this machine, and finds the wrong labels among tickets that each have
    one simulated annotator. Then it syncs and reports on projects in which several chose labels,
    marked spans and drew boxes. It ends on the listener's live overview, while a simulated team
    labels one more project. Needs the demo extra.

    \b
    Examples:
      ls-misc demo
      ls-misc demo --votes votes.csv --method tucker+ds-em
    """
    from ls_misc.demo.live import Team, watched
    from ls_misc.demo.project import load_sample, load_votes, without_regions
    from ls_misc.demo.run import run_demo, run_tickets
    from ls_misc.demo.sample import shared_messages
    from ls_misc.demo.server import free_port, local_server
    from ls_misc.files import read_votes
    from ls_misc.listener.serve import listen
    from ls_misc.studio.client import Studio

    # A mistake in the options or the file should not cost the minute that the server takes.
    method.build()
    polls = without_regions(read_votes([votes], Rules(), file_options)) if votes else None
    for warning in polls.ledger.warnings if polls else ():
        click.echo(printable(f"Warning: {warning}"), err=True)
    # Without this, a plain `kill` would leave the server running.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    with (
        local_server(data_dir, port) as local,
        Studio(server := Server(local.url, local.token), paced=False) as studio,
    ):
        if votes and polls:
            tickets, project, truth = None, load_votes(studio, votes.name, polls), None
        else:
            tickets = run_tickets(studio, data_dir)
            title = "Shop messages (simulated annotators)"
            project, truth = load_sample(studio, title, shared_messages())
        job = Job(project=project, method=method, min_votes=min_votes)
        summary = replace(run_demo(studio, local, job, truth, data_dir), tickets=tickets)
        if no_wait:
            return show(summary, as_json)
        team = Team(studio) if truth else None
        jobs = [*([replace(job, project=team.project)] if team else []), *summary.jobs(job)]
        watches = [watched(studio, server, one, data_dir / "state") for one in jobs]
        settings = Listening(watches=watches, port=free_port(0), secret=local.password)
        show(replace(summary, overview=f"http://{settings.host}:{settings.port}/"), as_json)
        click.echo("Label Studio and the listener are running. Press Ctrl-C to stop.", err=True)
        only_errors()  # The log would push the addresses off the screen.
        with team or nullcontext():
            return listen(settings, lambda: None)
