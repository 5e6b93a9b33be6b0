from dataclasses import replace

import click

from ls_misc.cli.options import job_options, json_option, link_url_option, server_options
from ls_misc.cli.output import show
from ls_misc.cli.output_options import output_options
from ls_misc.output.options import EXPORT, Output
from ls_misc.settings import Job, Server


@click.command("export")
@job_options
@output_options(EXPORT, required=True)
@click.option(
    "--with-images",
    is_flag=True,
    help="For COCO and YOLO, fetch the images from Label Studio too. --output is a new folder.",
)
@server_options
@link_url_option
@json_option
def command(
    job: Job, output: Output, with_images: bool, server: Server, link_url: str | None, as_json: bool
) -> None:
    """Write a project's finished data set to a file.

    Each answer comes with its task's data, its confidence, the class probabilities, the number of
    votes and a status. The project is only read.

    \b
    Examples:
      ls-misc export --project 3 --output labels.csv
      ls-misc export --project 3 --output train.parquet --min-confidence 0.9
      ls-misc export --project 3 --format yolo --with-images --output boxes
    """
    from ls_misc.studio.client import Studio
    from ls_misc.studio.media import Media
    from ls_misc.workflows.export import export

    with Studio(server) as studio, Media(server, job.project, link_url) as media:
        summary = export(studio, job, replace(output, with_images=with_images), media)
    show(summary, as_json, err=output.path == "-")
    if summary.too_large:
        raise SystemExit(1)
