"""The labeling config that comes with files of votes."""

from contextlib import ExitStack
from pathlib import Path

from ls_misc.errors import InputError
from ls_misc.files.source import open_source
from ls_misc.questions.config.markup import MAX_CHARACTERS


def read_markup(path: Path) -> str:
    """The text of a config file: if it is too long, enough of it for the parser to say so."""
    with ExitStack() as cleanup:
        source = open_source(path, None, cleanup)
        if source.kind != "delimited":
            raise InputError(
                f"{path} is not a labeling config. Save the XML from the project's "
                "Settings > Labeling Interface > Code, and pass that to --label-config."
            )
        with source.text() as stream:
            return stream.read(MAX_CHARACTERS + 1)
