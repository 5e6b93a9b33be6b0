"""Aggregate votes, read a project or files, or sync or publish a project."""

from __future__ import annotations

import os
import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ls_misc.api.results import Aggregation, Analysis
from ls_misc.api.votes import read_given, with_given_content
from ls_misc.decide.pipeline import decide
from ls_misc.decide.summary import Summary
from ls_misc.engine.data import Aggregator
from ls_misc.engine.methods import name_of
from ls_misc.errors import InputError
from ls_misc.polls.fitter import Fitter
from ls_misc.run import Run, same_ids
from ls_misc.settings import (
    API_KEY_VARIABLE,
    URL_VARIABLE,
    ContentMode,
    FileOptions,
    Job,
    Method,
    Rules,
    Server,
)
from ls_misc.wording import listing

if TYPE_CHECKING:
    from pandas import DataFrame, Series

    from ls_misc.workflows.publish import PublishSummary
    from ls_misc.workflows.sync.summary import SyncSummary


def aggregate(
    votes: Iterable[Sequence[Any]] | DataFrame,
    method: str | Method | Aggregator = "auto",
    *,
    class_order: Sequence[Hashable] = (),
    numbers: bool = False,
    gold: Mapping[Any, Any] | Series | None = None,
    with_models: Sequence[Hashable] = (),
    texts: Mapping[Any, Any] | Series | None = None,
    content: ContentMode | None = None,
) -> Aggregation:
    """Infer the true label of each task.

    Parameters
    ----------
    votes
        ``(task, annotator, label)`` rows, or a data frame with these columns or with ``worker``
        for ``annotator``. Ids and labels come back as given. Lists of labels are a multiple choice.
        A label of ``None`` or NaN is no vote, and an annotator's later vote on a task replaces the
        earlier.
    method
        A name such as ``"tucker+ds-em"``, a :class:`Method` with options, or your own aggregator.
    class_order
        The labels from lowest to highest, if they form a scale. Numbers are taken for one, unless
        this is ``["none"]``.
    numbers
        Whether the labels are measurements, so that the consensus may lie between them.
    gold
        The known labels of some tasks. They win there, and are nobody's votes.
    with_models
        The annotators that are models. They count as evidence, and never as people.
    texts
        Each task's text, or its embedding as a list of numbers. A data frame's ``text`` column
        serves if this is left out.
    content
        What the texts may do: ``"check"`` the votes, ``"correct"`` them too, or nothing
        (``"off"``). It is ``"check"`` under ``auto``, or if ``texts`` are given.
    """
    chosen: Any = method if hasattr(method, "aggregate") else _method(method)
    fitter = Fitter(chosen.build() if isinstance(chosen, Method) else chosen)
    polls, labels = read_given(votes, gold, class_order, with_models, numbers=numbers)
    polls = with_given_content(polls, votes, texts, content, name_of(fitter.method))
    result = Aggregation(Run(decision=decide(polls, fitter)), labels)
    _warn(result.summary)
    return result


def read(
    source: int | str | Path | Iterable[str | Path],
    method: str | Method = "auto",
    *,
    url: str | None = None,
    api_key: str | None = None,
    rules: Rules = Job.rules,
    gold: str | Path | None = None,
    content: ContentMode | None = None,
    content_field: str | None = None,
    merge_projects: Sequence[int] = (),
    match_on: str | None = None,
    timeout: float = Server.timeout,
    **file_options: Any,
) -> Analysis:
    """Decide every question of a project, or of files of votes, and write nothing anywhere.

    Parameters
    ----------
    source
        A project's id, a path, or several paths.
    gold
        A table or an export with known answers.
    content, content_field
        As ``--content`` and ``--content-field`` say it.
    file_options
        How to read the files, as the flags of ``ls-misc aggregate`` say it: ``label_config``,
        ``task_column`` and so on.
    """
    method, rules = (
        _method(method),
        _with(rules, gold=gold, content=content, content_field=content_field),
    )
    if isinstance(source, Integral) and not isinstance(source, bool):
        if file_options:
            raise InputError(f"A project takes no {listing(file_options)}. Leave that out.")
        job = Job(
            project=int(source),
            method=method,
            rules=rules,
            merge_projects=merge_projects,
            match_on=match_on,
        )
        result = _read_project(_server(url, api_key, timeout), job)
    elif url or api_key or merge_projects:
        raise InputError("url, api_key and merge_projects need a project's id, as a number.")
    else:
        pairing = {"match_on": match_on} if match_on else {}
        result = _read_files(_paths(source), method, rules, _file_options(file_options | pairing))
    _warn(result.summary)
    return result


def _read_project(server: Server, job: Job) -> Analysis:
    from ls_misc.studio.client import Studio
    from ls_misc.workflows.analyse import analyse_project
    from ls_misc.workflows.report_project import with_names_and_links

    with Studio(server) as studio:
        run = analyse_project(studio, job, data_fields=None)
        if not run.decision.outcomes and not run.decision.polls.too_large:
            raise InputError(
                f"Project {job.project} has no votes yet, so there is nothing to read."
            )
        return Analysis(_in_memory(with_names_and_links(studio, run)), server=server, job=job)


def _in_memory(run: Run) -> Run:
    """Return the run with its task data loaded, so that it outlives its files and pickles."""
    return replace(run, task_data=dict(run.task_data()).items, project_ids=same_ids)


def _read_files(paths: list[Path], method: Method, rules: Rules, options: FileOptions) -> Analysis:
    from ls_misc.workflows.analyse_files import analyse_files

    try:
        with analyse_files(paths, method, rules, options) as run:
            return Analysis(_in_memory(run), inputs=paths)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error


def _paths(source: Any) -> list[Path]:
    single = isinstance(source, str | os.PathLike) or not isinstance(source, Iterable)
    paths = [source] if single or hasattr(source, "columns") else list(source)
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError(
            "The source is a project's id, a path or a list of paths. For rows or a data frame, "
            "call ls_misc.aggregate."
        )
    return list(map(Path, paths))


def _file_options(given: dict[str, Any]) -> FileOptions:
    defaults = {option.name: option.default for option in fields(FileOptions)}
    for name, value in given.items():
        if name not in defaults:
            raise InputError(f"There is no option {name}. Files take {listing(defaults, 50)}.")
        if defaults[name] == () and isinstance(value, str):
            raise InputError(f"{name} takes a list, such as [{value!r}].")
    if given.get("layout") not in (None, "long", "wide"):
        raise InputError(f"layout is long or wide, not {given['layout']!r}.")
    return FileOptions(**given)


def _method(method: object) -> Method:
    if not isinstance(method, str | Method):
        raise InputError(
            f"The method is a name such as 'auto', or a Method, not {type(method).__name__}. Only "
            "ls_misc.aggregate takes your own aggregator."
        )
    return Method(method) if isinstance(method, str) else method


def _with(rules: Rules, **given: Any) -> Rules:
    return replace(rules, **{name: value for name, value in given.items() if value is not None})


def _warn(summary: Summary) -> None:
    for warning in summary.warnings:
        warnings.warn(warning, stacklevel=3)


def _server(url: str | None, api_key: str | None, timeout: float) -> Server:
    url = os.environ.get(URL_VARIABLE, "") if url is None else url
    api_key = os.environ.get(API_KEY_VARIABLE, "") if api_key is None else api_key
    return Server(url, api_key, timeout)


def sync(
    project: int,
    method: str | Method = "auto",
    *,
    url: str | None = None,
    api_key: str | None = None,
    min_votes: int | None = None,
    rules: Rules = Job.rules,
    gold: str | Path | None = None,
    content: ContentMode | None = None,
    content_field: str | None = None,
    merge_projects: Sequence[int] = (),
    match_on: str | None = None,
    dry_run: bool = False,
    timeout: float = Server.timeout,
) -> SyncSummary:
    """Write a project's consensus back to it as predictions, as ``ls-misc sync`` does.

    ``url`` and ``api_key`` default to ``LABEL_STUDIO_URL`` and ``LABEL_STUDIO_API_KEY``.
    """
    from ls_misc.studio.client import Studio
    from ls_misc.workflows.sync.run import sync as sync_project

    job = Job(
        project=project,
        method=Method(method) if isinstance(method, str) else method,
        rules=_with(rules, gold=gold, content=content, content_field=content_field),
        min_votes=min_votes,
        merge_projects=merge_projects,
        match_on=match_on,
    )
    with Studio(_server(url, api_key, timeout)) as studio:
        return sync_project(studio, job, dry_run=dry_run)


def publish(
    project: int,
    method: str | Method = "auto",
    *,
    url: str | None = None,
    api_key: str | None = None,
    min_votes: int | None = None,
    min_confidence: float = 0.0,
    rules: Rules = Job.rules,
    gold: str | Path | None = None,
    content: ContentMode | None = None,
    content_field: str | None = None,
    merge_projects: Sequence[int] = (),
    match_on: str | None = None,
    dry_run: bool = False,
    timeout: float = Server.timeout,
) -> PublishSummary:
    """Keep a copy of a project that holds its final labels, as ``ls-misc publish`` does."""
    from ls_misc.studio.client import Studio
    from ls_misc.workflows.publish import publish as publish_project

    job = Job(
        project=project,
        method=_method(method),
        rules=_with(rules, gold=gold, content=content, content_field=content_field),
        min_votes=min_votes,
        merge_projects=merge_projects,
        match_on=match_on,
    )
    with Studio(_server(url, api_key, timeout)) as studio:
        return publish_project(studio, job, min_confidence, dry_run=dry_run)
