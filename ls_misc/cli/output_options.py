"""The options of the commands that write a data set."""

import re
from typing import Any

import click

from ls_misc.cli.options import Decorator, bundle
from ls_misc.output.formats import FORMATS
from ls_misc.output.options import Defaults, Output


def output_options(defaults: Defaults, **destination: Any) -> Decorator:
    """Add the options of an ``Output``. ``destination`` has click's settings for ``--output``."""

    def build(
        output: str,
        file_format: str | None,
        per_task: bool,
        per_vote: bool,
        min_confidence: float,
        fields: str,
        video_size: str | None,
    ) -> Output:
        named = [field.strip() for field in fields.split(",")] if fields else []
        size = _size(video_size) if video_size else None
        return Output(
            output, defaults, file_format, per_task, min_confidence, named, size, per_vote=per_vote
        )

    return bundle(
        "output",
        build,
        click.option(
            "--output",
            "-o",
            type=click.Path(allow_dash=True, readable=False),
            help="The file to write, a new folder for YOLO and MOT, or - for standard output.",
            **destination,
        ),
        click.option(
            "--format",
            "file_format",
            type=click.Choice(list(FORMATS)),
            help="By default what the name of the output ends in, or else csv. Label Studio "
            "imports predictions into the same project through its API, and label-studio as new "
            "tasks. The last five are for training on regions.",
        ),
        click.option(
            "--per-task",
            is_flag=True,
            help="Write a row for each task, with its data, typed answers and soft labels. "
            "Parquet has these rows by default.",
        ),
        click.option(
            "--per-vote",
            is_flag=True,
            help="Write a row for each vote, with its annotator and time, beside the consensus.",
        ),
        click.option(
            "--min-confidence",
            type=click.FloatRange(0, 1),
            default=0.0,
            metavar="P",
            help="Leave out answers that are less certain than this, from 0 to 1. A task's "
            "regions go together, by its score.",
        ),
        click.option(
            "--fields",
            metavar="PROMPT,A,B",
            help="For --format preferences, the data fields of the prompt and of the two answers, "
            "where the labeling config leaves a doubt.",
        ),
        click.option(
            "--video-size",
            metavar="WIDTHxHEIGHT",
            help="The videos' size in pixels, which --format mot needs.",
        ),
    )


def _size(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch("([1-9][0-9]{0,5})x([1-9][0-9]{0,5})", text)):
        raise click.BadParameter(f"{text!r} is no size like 1920x1080.", param_hint="--video-size")
    return int(found[1]), int(found[2])
