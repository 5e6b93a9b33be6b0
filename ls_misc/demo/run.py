"""The demo's story: sync a project, report on it, and compare the result with majority vote."""

import sysconfig
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

from ls_misc.demo.server import ADMIN, LocalServer
from ls_misc.polls.fitter import Fitter
from ls_misc.records.tasks import TaskId
from ls_misc.settings import Job, Method
from ls_misc.studio.client import Studio
from ls_misc.tally.decide import Decision, decide
from ls_misc.workflows.report import report_on_project, write_report
from ls_misc.workflows.sync.run import Syncer
from ls_misc.workflows.sync.summary import SyncSummary


@dataclass(frozen=True)
class DemoSummary:
    """Errors are in %, and known only for the simulated project."""

    sync: SyncSummary
    error: float | None
    majority_error: float | None
    differ_from_majority: int
    report: str
    url: str
    email: str
    password: str
    environment_file: str

    def lines(self) -> Iterable[str]:
        yield from self.sync.lines()
        yield ""
        if self.error is not None:
            yield (
                f"Error against the simulation's true labels: {self.sync.method} "
                f"{self.error:.1f} %, majority vote {self.majority_error:.1f} %"
            )
        yield f"Labels that overrule a majority: {self.differ_from_majority:,}"
        yield ""
        yield f"Open the quality report: {Path(self.report).as_uri()}"
        yield f"Log in at {self.url} as {self.email} with the password {self.password}"
        yield f"To try other commands in a second terminal: . {quote(self.environment_file)}"


def run_demo(
    studio: Studio,
    server: LocalServer,
    job: Job,
    truth: Mapping[TaskId, str] | None,
    folder: Path,
) -> DemoSummary:
    folder = folder.resolve()
    syncer = Syncer(studio, job, folder / "state")
    synced = syncer.run()
    analysis = syncer.analysis
    assert analysis is not None
    report = write_report(report_on_project(studio, analysis), folder / "report.html")
    ours = analysis.decision
    majority = decide(ours.polls, Fitter(Method("mv").build()))
    pairs = zip(ours.rows(), majority.rows(), strict=True)
    return DemoSummary(
        sync=synced,
        error=_error(ours, truth) if truth else None,
        majority_error=_error(majority, truth) if truth else None,
        differ_from_majority=sum(a.label != b.label and b.status != "tie" for a, b in pairs),
        report=report.output,
        url=f"{server.url}/projects/{job.project}/data",
        email=ADMIN,
        password=server.password,
        environment_file=str(_write_environment(folder / "env.sh", server)),
    )


def _error(decision: Decision, truth: Mapping[TaskId, str]) -> float:
    """A k-way tie that holds the true label counts as 1/k right."""
    ((_, outcome),) = decision
    (fit,) = outcome.fits
    items = outcome.poll.items.names
    classes = [fit.problem.classes.index(truth[item.task]) for item in items]
    leaders = fit.consensus.leaders
    return float(100 * (1 - (leaders[range(len(items)), classes] / leaders.sum(axis=1)).mean()))


def _write_environment(path: Path, server: LocalServer) -> Path:
    path.touch(mode=0o600)
    path.write_text(
        f"export LABEL_STUDIO_URL={server.url} LABEL_STUDIO_API_KEY={server.token}\n"
        f'export PATH={quote(sysconfig.get_path("scripts"))}:"$PATH"\n'
    )
    return path
