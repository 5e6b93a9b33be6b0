"""The option of every command that keeps state or takes a project's lock."""

from pathlib import Path

import click

state_dir_option = click.option(
    "--state-dir",
    envvar="LS_MISC_STATE_DIR",
    show_envvar=True,
    type=click.Path(path_type=Path, readable=False),
    metavar="FOLDER",
    help="Where state and locks are kept.  [default: the user's state folder]",
)
