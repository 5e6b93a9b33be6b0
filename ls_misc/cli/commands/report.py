import click

from ls_misc.cli.config.command import is_typed
from ls_misc.cli.file_options import file_options, input_file, output_file
from ls_misc.cli.options import (
    anonymise_option,
    json_option,
    link_url_option,
    merge_project_option,
    method_options,
    min_votes_option,
    no_images_option,
    project_option,
    rule_options,
    server_options,
)
from ls_misc.cli.output import show
from ls_misc.settings import FileOptions, Job, Method, Rules, Server


@click.command("report")
@click.argument("files", nargs=-1, type=input_file)
@project_option(required=False)
@click.option(
    "--output",
    "-o",
    type=output_file,
    default="report.html",
    show_default=True,
    help="The .html or .json file to write, or - for the page on standard output.",
)
@click.option(
    "--annotator",
    metavar="WHO",
    help="Write feedback to hand to this person, given by id, email or a table's name. It names "
    "no colleague, and goes to feedback-WHO.html unless you give --output.",
)
@click.option(
    "--by",
    multiple=True,
    metavar="FIELD",
    help="Give the results for each value of this field of the tasks' data. To rank the "
    "contestants of a comparison, give it twice: the left one's field, then the right's.",
)
@click.option(
    "--min-agreement",
    type=click.FloatRange(0, 1),
    metavar="X",
    help="Exit with 3 unless every question's alpha, or F1 for regions, is at least this.",
)
@click.option(
    "--max-error",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="Exit with 3 unless every question's expected share of wrong labels is at most this, "
    "such as 0.05.",
)
@method_options
@rule_options
@min_votes_option
@merge_project_option
@file_options
@server_options
@link_url_option
@no_images_option
@anonymise_option
@json_option
def command(
    files: tuple[str, ...],
    project: int | None,
    output: str,
    annotator: str | None,
    by: tuple[str, ...],
    min_agreement: float | None,
    max_error: float | None,
    method: Method,
    rules: Rules,
    min_votes: int | None,
    merge_projects: tuple[int, ...],
    file_options: FileOptions,
    server: Server,
    link_url: str | None,
    no_images: bool,
    anonymise: bool,
    as_json: bool,
) -> None:
    """Report on agreement, annotators and disputed tasks.

    The report is one page that needs no network, and opens with progress, quality and what to do
    next. It is made from a project, which is only read, or from FILES of votes.

    \b
    Examples:
      ls-misc report --project 3 --output report.html
      ls-misc report export.json --output figures.json
      ls-misc report --project 3 --annotator ann@example.com
      ls-misc report --project 3 --by model_a --by model_b
    """
    if bool(files) == (project is not None):
        raise click.UsageError("Give either --project ID or a file of votes.")
    if files and is_typed("merge_projects"):
        raise click.UsageError("--merge-project needs --project. Name each project's export.")
    if len(by) > 2 or len(set(by)) < len(by):
        raise click.UsageError("Give --by one field, or two different ones.")
    if project and is_typed(*vars(file_options).keys() - {"match_on"}):
        raise click.UsageError("The options for reading a file do not apply to --project.")
    if annotator is not None and is_typed("by", "min_agreement", "max_error", "anonymise"):
        raise click.UsageError(
            "--by, --min-agreement, --max-error and --anonymise are for the team's report. Leave "
            "them out with --annotator, whose page names no colleague."
        )

    from ls_misc.report.gate import Gate
    from ls_misc.workflows import feedback
    from ls_misc.workflows.pictures import PictureLoader
    from ls_misc.workflows.report import check_destination, load_stand_ins, write_report

    if annotator is not None and not is_typed("output"):  # A saved --output is the team's report.
        output = feedback.default_output(annotator)
    check_destination(output, [*files, *filter(None, [rules.gold])])
    pictures = None if no_images else PictureLoader(server, link_url)
    job = None
    if project is not None:
        job = Job(
            project=project,
            method=method,
            rules=rules,
            min_votes=min_votes,
            merge_projects=merge_projects,
            match_on=file_options.match_on,
        )
    if annotator is not None:
        if job:
            from ls_misc.workflows.feedback_project import feedback_on_project

            page = feedback_on_project(server, job, annotator, link_url)
        else:
            page = feedback.feedback_on_files(
                files, method, rules, file_options, min_votes, annotator
            )
        show(feedback.write_feedback(page, output, pictures), as_json, err=output == "-")
        return

    stand_ins = load_stand_ins() if anonymise else None
    if job is None:
        from ls_misc.workflows.report_files import report_on_files

        report = report_on_files(
            files, method, rules, file_options, min_votes, by, stand_ins=stand_ins
        )
    else:
        from ls_misc.studio.client import Studio
        from ls_misc.workflows.report_project import analyse_by, report_on_project

        with Studio(server) as studio:
            analysis = analyse_by(studio, job, by)
            report = report_on_project(studio, analysis, url=link_url, by=by, stand_ins=stand_ins)
    gate = Gate(min_agreement, max_error, rules.questions)
    summary = write_report(report, output, pictures, gate)
    show(summary, as_json, err=output == "-")
    if summary.too_large:
        raise SystemExit(1)
    if summary.failed:
        raise SystemExit(3)
