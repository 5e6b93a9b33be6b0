"""Write a project's finished data set: its task data beside the consensus."""

from dataclasses import dataclass, replace

from ls_misc.errors import TooFewVotesError
from ls_misc.output.options import Output
from ls_misc.settings import Job
from ls_misc.studio.client import Studio
from ls_misc.studio.media import Media
from ls_misc.workflows.analyse import analyse_project
from ls_misc.workflows.output import OutputSummary, write_output


@dataclass(frozen=True, kw_only=True)
class ExportSummary(OutputSummary):
    project: int


def export(studio: Studio, job: Job, output: Output, media: Media | None = None) -> ExportSummary:
    """Read a project, decide every question, and write the answers to ``output``.

    ``media`` fetches the images, for the formats that need them.
    """
    output.check(filter(None, [job.rules.gold]))
    run = analyse_project(studio, job, data_fields=None)
    if not run.decision.outcomes and not run.decision.polls.too_large:
        raise TooFewVotesError(
            f"Project {job.project} has no votes yet, so there is nothing to export."
        )
    if output.min_confidence or output.per_vote:
        from ls_misc.workflows.report_project import with_names_and_links  # Slow to import.

        run = with_names_and_links(studio, run)
    if media:
        run = replace(run, download=media.download_patiently)
    summary = write_output(output, run)
    return ExportSummary(**vars(summary), project=job.project)
