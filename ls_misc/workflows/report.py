"""What reports on projects and on files share: stand-ins for names, and writing the report."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ls_misc.decide.summary import Summary
from ls_misc.errors import InputError
from ls_misc.output.atomic import atomic_write, check_output
from ls_misc.quality.stand_ins import StandIns
from ls_misc.report import Report, render_html, render_json
from ls_misc.report.figures import Finding, Result
from ls_misc.report.gate import Failure, Gate
from ls_misc.report.models.figures import ModelReport
from ls_misc.report.models.text import model_lines
from ls_misc.report.result_text import result_lines
from ls_misc.run import Run
from ls_misc.state.folder import StateFolder
from ls_misc.workflows.pictures import Page, PictureLoader

logger = logging.getLogger(__name__)

_ENDINGS = ("", ".html", ".htm", ".json")
_FINDINGS_SHOWN = 8


@dataclass(frozen=True, kw_only=True)
class ReportSummary(Summary):
    """A summary, the results, what needs attention, where the report went, and what failed."""

    attention: Sequence[Finding]
    results: Sequence[Result]
    models: ModelReport
    output: str
    failed: Sequence[Failure] = ()

    def lines(self) -> Iterable[str]:
        yield from super().lines()
        for result in self.results:
            yield from result_lines(result)
        yield from model_lines(self.models)
        # The summary has already given the warnings that belong to no question.
        findings = [f for f in self.attention if f.question is not None or f.section]
        for finding in findings[:_FINDINGS_SHOWN]:
            where = "" if finding.question is None else f" on {finding.question}"
            yield f"Attention{where}: {finding.title}"
        if not self.votes:
            yield "Attention: there are no votes yet."
        if len(findings) > _FINDINGS_SHOWN:
            yield f"Attention: {len(findings) - _FINDINGS_SHOWN:,} more in the report"
        yield f"Wrote the report to {'standard output' if self.output == '-' else self.output}"
        yield from map(str, self.failed)


def load_stand_ins(state_dir: str | Path | None = None) -> StandIns:
    """Return the stand-ins that every anonymous report made with this state folder shares."""
    return StandIns(StateFolder(state_dir).stand_in_key())


def log_omitted_warnings(run: Run) -> None:
    """Log the warnings that an anonymous report leaves out, so that the admin still sees them."""
    for notice in run.decision.polls.ledger.notices:
        if notice.names_people:
            logger.warning("Warning: %s", notice)


def check_destination(output: str | Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse, before the work starts, an output that :func:`write_report` could not write."""
    if Path(output).suffix.lower() not in _ENDINGS:
        raise InputError(
            f"Cannot write {output}: end the name in .html or .json. For a PDF, print the page.",
            option="--output",
        )
    check_output(output, inputs)


def write_page(
    page: Page, render: Callable[[Page], str], output: str | Path, pictures: PictureLoader | None
) -> None:
    """Write the page, with any ``pictures`` embedded, or JSON if the name ends in ``.json``."""
    if Path(output).suffix.lower() == ".json":
        text = render_json(page)
    else:
        text = render(pictures.embed(page) if pictures else page)
    with atomic_write(output) as stream:
        stream.write(text)


def write_report(
    report: Report,
    output: str | Path,
    pictures: PictureLoader | None = None,
    gate: Gate | None = None,
) -> ReportSummary:
    write_page(report, render_html, output, pictures)
    return ReportSummary(
        **vars(report.summary),
        attention=report.attention,
        results=report.results,
        models=report.models,
        output=str(output),
        failed=gate.failures(report) if gate else (),
    )
