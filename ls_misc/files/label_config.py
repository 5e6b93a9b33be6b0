"""The labeling config that comes with files of votes."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from ls_misc.errors import InputError
from ls_misc.files.source import open_source
from ls_misc.questions.config.markup import MAX_CHARACTERS
from ls_misc.questions.config.parse import LabelConfig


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


def without(config: LabelConfig, lost: Mapping[str, str]) -> LabelConfig:
    """The config without the questions that a format cannot hold: name -> why."""
    questions = [
        replace(q, conditions=[c for c in q.conditions if not lost.keys() & set(c.parents)])
        for q in config.questions
        if q.name not in lost
    ]
    return replace(config, questions=questions, not_aggregated={**config.not_aggregated, **lost})
