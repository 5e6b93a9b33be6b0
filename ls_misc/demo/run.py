"""Run the demo: sync each project, report on it, and measure the result against the truth."""

import sysconfig
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from shlex import quote

import numpy as np

from ls_misc.decide.decision import Decision
from ls_misc.decide.doubts import doubts, limit_for
from ls_misc.decide.pipeline import decide
from ls_misc.demo import sample
from ls_misc.demo.drawings import SIMULATIONS
from ls_misc.demo.project import load_drawings, load_sample
from ls_misc.demo.server import ADMIN, LocalServer
from ls_misc.polls.fitter import Fitter
from ls_misc.records.tasks import TaskId
from ls_misc.settings import Job, Method
from ls_misc.studio.client import Studio
from ls_misc.workflows.report import write_report
from ls_misc.workflows.report_project import report_on_project
from ls_misc.workflows.sync.run import Syncer
from ls_misc.workflows.sync.summary import SyncSummary


@dataclass(frozen=True)
class TicketDemo:
    """A simulated project with one vote on each task.

    Of its ``wrong`` votes, ``found`` are among the ``to_review`` tasks of the review tab.
    """

    project: int
    tasks: int
    wrong: int
    to_review: int
    found: int
    report: str
    url: str

    def __str__(self) -> str:
        return (
            f"One annotator on each task (project {self.project}): {self.wrong:,} of "
            f"{self.tasks:,} simulated votes are wrong, and {self.found:,} of those are among the "
            f"{self.to_review:,} tasks of the review tab"
        )


@dataclass(frozen=True)
class RegionDemo:
    """A simulated project with regions. ``annotator_error`` is that of the annotations, pooled."""

    name: str
    project: int
    method: str
    error: float
    annotator_error: float
    report: str
    url: str


@dataclass(frozen=True)
class DemoSummary:
    """What the demo did. Errors are in %, and known only for the simulated projects.

    ``overview`` is the listener's address, if the demo goes on to start one.
    """

    sync: SyncSummary
    error: float | None
    majority_error: float | None
    differ_from_majority: int
    report: str
    url: str
    email: str
    password: str
    environment_file: str
    regions: Sequence[RegionDemo]
    tickets: TicketDemo | None = None
    overview: str | None = None

    def lines(self) -> Iterable[str]:
        if self.tickets:
            yield str(self.tickets)
            yield ""
        yield from self.sync.lines()
        yield ""
        if self.error is not None:
            yield (
                f"Error against the simulation's true labels: {self.sync.method} "
                f"{self.error:.1f} %, majority vote {self.majority_error:.1f} %"
            )
        yield f"Labels that overrule a majority: {self.differ_from_majority:,}"
        for one in self.regions:
            yield (
                f"Error (1 - F1) against the true {one.name} of simulated project {one.project}: "
                f"{one.method} {one.error:.1f} %, one annotator {one.annotator_error:.1f} %"
            )
        yield ""
        if self.tickets:
            yield f"Open the report on the tickets: {Path(self.tickets.report).as_uri()}"
        yield f"Open the quality report: {Path(self.report).as_uri()}"
        for one in self.regions:
            yield f"Open the report on {one.name}: {Path(one.report).as_uri()}"
        yield f"Log in at {self.url} as {self.email} with the password {self.password}"
        yield f"To try other commands in a second terminal: . {quote(self.environment_file)}"
        if self.overview:
            yield ""
            yield f"Open the live overview, with the same name and password: {self.overview}"

    def jobs(self, job: Job) -> list[Job]:
        """The jobs of all the projects that were synced, given that of ``sync``."""
        tickets = [Job(project=self.tickets.project)] if self.tickets else []
        return [*tickets, job, *(_on_regions(job, one.project) for one in self.regions)]


def run_tickets(studio: Studio, folder: Path) -> TicketDemo:
    """Load and sync the tickets, with the default method, and count the wrong votes to review."""
    tickets, report = sample.tickets(), folder.resolve() / "report-tickets.html"
    project, truth = load_sample(studio, "Tickets (one simulated annotator each)", tickets)
    _, decision = _sync_and_report(studio, Job(project=project), report)
    wrong = {row.task for row in decision.rows() if row.label != truth[row.task]}
    to_review = doubts(decision, limit_for(decision))
    return TicketDemo(
        project=project,
        tasks=len(tickets),
        wrong=len(wrong),
        to_review=len(to_review),
        found=sum(doubt.task in wrong for doubt in to_review),
        report=str(report),
        url=f"{studio.url}/projects/{project}/data",
    )


def run_demo(
    studio: Studio,
    server: LocalServer,
    job: Job,
    truth: Mapping[TaskId, str] | None,
    folder: Path,
) -> DemoSummary:
    folder = folder.resolve()
    synced, ours = _sync_and_report(studio, job, report := folder / "report.html")
    majority = decide(replace(ours.polls, content={}), Fitter(Method("mv").build()))
    pairs = zip(ours.rows(), majority.rows(), strict=True)
    return DemoSummary(
        sync=synced,
        error=_error(ours, truth) if truth else None,
        majority_error=_error(majority, truth) if truth else None,
        differ_from_majority=sum(a.label != b.label and b.status != "tie" for a, b in pairs),
        report=str(report),
        url=f"{server.url}/projects/{job.project}/data",
        email=ADMIN,
        password=server.password,
        environment_file=str(_write_environment(folder / "env.sh", server)),
        regions=[_run_regions(studio, job, name, folder) for name in SIMULATIONS] if truth else [],
    )


def _sync_and_report(studio: Studio, job: Job, report: Path) -> tuple[SyncSummary, Decision]:
    syncer = Syncer(studio, job, report.parent / "state")
    synced = syncer.run()
    assert syncer.analysis is not None
    write_report(report_on_project(studio, syncer.analysis), report)
    return synced, syncer.analysis.decision


def _on_regions(job: Job, project: int) -> Job:
    """The job for a project of regions. Its labels form no scale, so no ordinal method is kept."""
    return replace(job, project=project, method=Method() if job.method.needs_order else job.method)


def _run_regions(studio: Studio, job: Job, name: str, folder: Path) -> RegionDemo:
    simulation, report = SIMULATIONS[name], folder / f"report-{name}.html"
    project, ids = load_drawings(studio, simulation)
    job = _on_regions(job, project)
    _, decision = _sync_and_report(studio, job, report)
    tasks, proposals = list(simulation.tasks()), decision.needing(1).proposals()
    merged = (simulation.regions(proposals[task].result) for task in ids)
    return RegionDemo(
        name=name,
        project=project,
        method=job.method.name,
        error=simulation.error(zip((scene for scene, _ in tasks), merged, strict=True)),
        annotator_error=simulation.error(
            (scene, regions) for scene, marked in tasks for regions in marked.values()
        ),
        report=str(report),
        url=f"{studio.url}/projects/{project}/data",
    )


def _error(decision: Decision, truth: Mapping[TaskId, str]) -> float:
    """The error in % against ``truth``. A k-way tie that holds the true label is 1/k right."""
    ((question, outcome),) = decision
    (fit,) = outcome.fits
    items = outcome.poll.items.names
    classes = [fit.problem.classes.index(truth[item.task]) for item in items]
    leaders = fit.consensus.leaders
    if_tied = leaders[range(len(items)), classes] / leaders.sum(axis=1)
    pairs = zip(outcome.answers, items, strict=True)
    is_right = [question.show(answer) == truth[item.task] for answer, item in pairs]
    return float(100 * (1 - np.where(outcome.tied, if_tied, is_right).mean()))


def _write_environment(path: Path, server: LocalServer) -> Path:
    path.touch(mode=0o600)
    path.write_text(
        f"export LABEL_STUDIO_URL={server.url} LABEL_STUDIO_API_KEY={server.token}\n"
        f'export PATH={quote(sysconfig.get_path("scripts"))}:"$PATH"\n'
    )
    return path
