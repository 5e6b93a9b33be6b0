"""How long a large report takes to make, and to open in Chromium.

python -m benchmarks report-page

The votes are simulated. A page counts as open once it has loaded, run its script and been drawn.
The times to open are medians of five.
"""

import argparse
import shutil
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from playwright.sync_api import Browser, sync_playwright

from benchmarks.common.measure import print_table
from benchmarks.common.simulate import simulate, write_votes
from ls_misc.decide.pipeline import decide
from ls_misc.files import read_votes
from ls_misc.polls.fitter import Fitter
from ls_misc.report import build_report, render_html
from ls_misc.run import Run
from ls_misc.settings import FileOptions, Method, Rules

# Annotators, classes and votes on each task.
PROJECTS = [(2, 2, 2), (6, 4, 3), (50, 100, 5), (30_000, 10, 5)]
_TEXT = "A long task text, of which the page shows the start. " * 20
_DRAWN = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def make_page(path: Path, n_tasks: int, annotators: int, classes: int, overlap: int) -> float:
    """Write the report, and return the CPU seconds that it took once the votes were aggregated."""
    table = path.with_suffix(".csv")
    write_votes(simulate(n_tasks, annotators, classes, votes_per_task=overlap).votes, table)
    decision = decide(read_votes([table], Rules(), FileOptions()), Fitter(Method("bwa").build()))
    run = Run(decision=decision, title="Simulated")
    report = build_report(run, task_data=lambda ids: {task: {"text": _TEXT} for task in ids})
    start = time.process_time()
    path.write_text(render_html(report), encoding="utf-8")
    return time.process_time() - start


def open_page(browser: Browser, path: Path) -> tuple[float, float]:
    """Seconds on the clock, and CPU seconds in all of the browser's processes."""
    with browser.new_page() as page:
        page.evaluate(_DRAWN)
        time.sleep(1)  # Let the new window finish starting.
        before, start = _cpu_by_process(), time.perf_counter()
        page.goto(path.resolve().as_uri())
        page.evaluate(_DRAWN)
        seconds = time.perf_counter() - start
        return seconds, sum(cpu - before.get(pid, 0) for pid, cpu in _cpu_by_process().items())


def _cpu_by_process() -> dict[int, float]:
    times = {}
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            times[child.pid] = sum(child.cpu_times()[:2])
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tasks", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the pages here")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=_OFFLINE
        )
        rows = []
        for annotators, classes, overlap in PROJECTS:
            path = Path(arguments.keep or scratch, f"report-{annotators}.html")
            making = make_page(path, arguments.tasks, annotators, classes, overlap)
            seconds, cpu = np.median([open_page(browser, path) for _ in range(5)], axis=0)
            costs = (
                f"{making:.1f}",
                f"{path.stat().st_size / 1e6:.1f}",
                f"{seconds:.2f}",
                f"{cpu:.2f}",
            )
            rows.append([f"{annotators:,}", classes, overlap, *costs])
    header = ["Annotators", "Classes", "Votes a task", "To make, CPU s", "Page, MB"]
    print_table([*header, "To open, s", "To open, CPU s"], rows)
