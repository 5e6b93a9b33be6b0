"""Report on files of votes."""

from collections.abc import Sequence
from pathlib import Path

from ls_misc.quality.stand_ins import StandIns
from ls_misc.report import Report, build_report
from ls_misc.report.grouping import Grouping
from ls_misc.settings import FileOptions, Method, Rules
from ls_misc.workflows.analyse_files import analyse_files
from ls_misc.workflows.report import log_omitted_warnings


def report_on_files(
    paths: Sequence[str | Path],
    method: Method,
    rules: Rules,
    options: FileOptions,
    min_votes: int | None = None,
    by: Sequence[str] = (),
    *,
    stand_ins: StandIns | None = None,
) -> Report:
    with analyse_files(paths, method, rules, options, min_votes, with_times=True) as run:
        grouping = Grouping.of(by, run.task_data()) if by else None
        report = build_report(run, stand_ins=stand_ins, grouping=grouping)
    if stand_ins:
        log_omitted_warnings(run)
    return report
