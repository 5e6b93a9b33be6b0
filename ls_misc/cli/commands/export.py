import click

from ls_misc.cli.options import job_options, json_option, server_options
from ls_misc.cli.output import show
from ls_misc.settings import Job, Server


@click.command("export")
@job_options
@click.option(
    "--output",
    required=True,
    type=click.Path(allow_dash=True, readable=False),
    help="The file to write, a new folder for YOLO, or - for standard output.",
)
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["csv", "jsonl", "label-studio", "coco", "yolo", "yolo-obb", "conll"]),
    help="By default jsonl for a .jsonl file, label-studio for a .json file, conll for a "
    ".conll file, and otherwise csv. The last four are for training on regions.",
)
@click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    default=0.0,
    metavar="P",
    help="Leave out answers that are less certain than this, from 0 to 1. A task's regions "
    "go together, by its score.",
)
@server_options
@json_option
def command(
    job: Job,
    output: str,
    file_format: str | None,
    min_confidence: float,
    server: Server,
    as_json: bool,
) -> None:
    """Write a project's finished data set to a file.

    Each answer comes with its task's data, its confidence, the class probabilities, the number of
    votes and a status. The project is only read.

    \b
    Examples:
      ls-misc export --project 3 --output labels.csv
      ls-misc export --project 3 --output train.jsonl --min-confidence 0.9
      ls-misc export --project 3 --format yolo --output boxes
    """
    from ls_misc.studio.client import Studio
    from ls_misc.workflows.export import export

    with Studio(server) as studio:
        summary = export(
            studio, job, output, file_format=file_format, min_confidence=min_confidence
        )
    show(summary, as_json, err=output == "-")
