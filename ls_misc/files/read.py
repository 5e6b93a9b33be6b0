"""Recognise each file, and pool the votes of all of them."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path

from ls_misc.errors import InputError
from ls_misc.files.exports import flat_rows
from ls_misc.files.exports.flat_export import Expected, FlatExport
from ls_misc.files.exports.json_export import JsonExport
from ls_misc.files.exports.json_stream import json_objects
from ls_misc.files.source import WINDOWS, Source, open_source
from ls_misc.files.tables.header import is_export
from ls_misc.files.tables.labels import with_lists
from ls_misc.files.tables.table import Table, open_table
from ls_misc.files.tables.votes import pool, table_votes
from ls_misc.questions.config.infer import infer_config
from ls_misc.questions.config.label_config import LabelConfig
from ls_misc.questions.config.markup import MAX_CHARACTERS
from ls_misc.questions.config.parse import parse_config
from ls_misc.questions.kinds.on_regions import OnRegions
from ls_misc.questions.kinds.regions import Regions
from ls_misc.questions.kinds.selection import Selection
from ls_misc.questions.options import show_label
from ls_misc.questions.variables import field_of, variables_in
from ls_misc.records import Json
from ls_misc.records.tasks import AnnotatorId, TaskId
from ls_misc.settings import FileOptions, Rules
from ls_misc.tally.collect import collect
from ls_misc.tally.ledger import Ledger, Polls
from ls_misc.tally.lookalikes import lookalike_warnings
from ls_misc.tally.rows import DEFAULT_QUESTION, VoteRows, collect_rows
from ls_misc.wording import listing

logger = logging.getLogger(__name__)

_Export = JsonExport | FlatExport
# JSON-MIN leaves out unanswered controls, so one record does not show them all.
_SAMPLE_RECORDS = 100
# A list of objects that have a place, as JSON or as Python prints it.
_REGIONS = re.compile(r"""\[\s*\{.*?["'](start|x|points|rle|ranges)["']\s*:""", re.DOTALL)


def read_votes(
    paths: Sequence[str | Path], rules: Rules, options: FileOptions, *, ordinal: bool = False
) -> Polls:
    """Pool the votes in these files. ``-`` is standard input."""
    with VoteFiles(paths, options) as files:
        return files.votes(rules, ordinal=ordinal)


class VoteFiles:
    """Files of votes, held open so that their task data can be fetched after their votes."""

    def __init__(self, paths: Sequence[str | Path], options: FileOptions) -> None:
        self._paths, self._options = paths, options
        self._cleanup = ExitStack()
        self._exports: list[_Export] = []

    def __enter__(self) -> VoteFiles:
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def votes(self, rules: Rules, *, ordinal: bool = False) -> Polls:
        """Raises ``InputError`` if a file cannot be read, or if no vote is left."""
        try:
            polls = self._collect(rules, ordinal)
        except RecursionError:
            raise InputError(f"{listing(self._paths)}: a value is nested too deeply.") from None
        polls.ledger.warnings += [
            f"{source.name} is not UTF-8, and was read as Windows-1252. If accents come out wrong, "
            "name its encoding with --encoding."
            for source in self._sources
            if source.encoding == WINDOWS and not self._options.encoding
        ]
        if not polls.ledger.votes:
            raise InputError(self._why_no_votes(polls.ledger))
        return polls

    def all_task_data(self) -> Iterator[tuple[TaskId, Json]]:
        """After :meth:`votes`: each task of the exports once, with its data. Tables have none."""
        seen = set()
        for task, data in chain.from_iterable(export.data() for export in self._exports):
            if task not in seen:
                seen.add(task)
                yield task, data

    def task_data(self, tasks: Iterable[TaskId]) -> dict[TaskId, Json]:
        """After :meth:`votes`: the data of just these tasks."""
        wanted = set(tasks)
        return dict(
            islice((pair for pair in self.all_task_data() if pair[0] in wanted), len(wanted))
        )

    @property
    def emails(self) -> dict[AnnotatorId, str]:
        """After :meth:`votes`: annotators' emails by id, where an export has both."""
        exports = (export for export in self._exports if isinstance(export, JsonExport))
        return {user: email for export in exports for user, email in export.emails.items()}

    @cached_property
    def markup(self) -> str:
        """The XML of the labeling config, if one was given."""
        return _read_markup(self._options.label_config) if self._options.label_config else ""

    @cached_property
    def _sources(self) -> list[Source]:
        return [open_source(path, self._options.encoding, self._cleanup) for path in self._paths]

    def _collect(self, rules: Rules, ordinal: bool) -> Polls:
        markup = self.markup
        config = parse_config(markup) if markup else None
        expected = Expected(config, set(map(field_of, variables_in(markup))), rules.questions)
        opened = [self._open(source, expected) for source in self._sources]
        tables = [entry for entry in opened if isinstance(entry, Table)]
        self._exports = [entry for entry in opened if not isinstance(entry, Table)]
        if tables and self._exports:
            raise InputError(
                f"{self._exports[0].name} is a Label Studio export and {tables[0].name} is a table "
                "of votes, whose ids need not mean the same. Aggregate them separately."
            )
        if self._exports:
            return self._collect_exports(config, rules, ordinal)
        ledger = Ledger()
        votes = pool([table_votes(table, self._options, ledger) for table in tables])
        votes, config, drawn = _without_regions(votes, config, ledger)
        votes = with_lists(votes, self._options, ledger)
        polls = collect_rows(votes, config, rules, ledger, ordinal=ordinal)
        ledger.not_aggregated |= drawn
        return polls

    def _open(self, source: Source, expected: Expected) -> _Export | Table:
        if source.kind == "json" and (export := _open_json(source, expected)):
            return export
        table = open_table(source, self._options)
        logger.info("Reading %s: %s", table.name, table.header.describe())
        if table.header.layout != "export":
            return table
        return FlatExport(table.name, partial(flat_rows.table_rows, table), expected, is_json=False)

    def _collect_exports(self, config: LabelConfig | None, rules: Rules, ordinal: bool) -> Polls:
        flat = [export for export in self._exports if isinstance(export, FlatExport)]
        if config is None or rules.names_emails:
            # A first pass, for the questions and for the emails.
            inferred = infer_config(chain.from_iterable(e.specimens() for e in self._exports))
            if not (config or inferred.questions or inferred.not_aggregated):
                return Polls([], {}, Ledger())
            config = config or inferred
        for export in flat:
            config = config.without(export.loses(config))

        rules = rules.with_ids(self.emails)
        tasks = chain.from_iterable(export.tasks(config.data_fields) for export in self._exports)
        polls = collect(tasks, config, rules, ordinal=ordinal)
        warnings = polls.ledger.warnings
        warnings += [warning for export in flat for warning in export.warnings]
        for question in polls.questions:
            if config.inferred and isinstance(question, Selection):
                warnings += lookalike_warnings("labels", map(show_label, question.options))
        return polls

    def _why_no_votes(self, ledger: Ledger) -> str:
        left_out = ledger.describe_left_out()
        details = [left_out, *ledger.warnings] if left_out else []
        names = listing(source.name for source in self._sources)
        advice = "Check that it is the right file, and that it was saved after the labelling."
        return " ".join([f"There are no votes in {names}.", *(details or [advice])])


def _without_regions(
    votes: VoteRows, config: LabelConfig | None, ledger: Ledger
) -> tuple[VoteRows, LabelConfig | None, dict[str, str]]:
    """A table cannot hold regions. Also gives the controls that it therefore loses: name -> why."""
    if config:
        drawn = (q for q in config.questions if isinstance(q, Regions | OnRegions))
        names = {control for question in drawn for control in question.controls if control}
    elif listed := list(filter(_REGIONS.match, votes.labels.names)):
        names = set(votes.select(votes.labels.holds(listed)).questions.compact().names)
    else:
        names = set()
    if not names:
        return votes, config, {}
    why = "regions: need a Label Studio export"
    lost = {name or DEFAULT_QUESTION: why for name in sorted(names)}
    config = config and config.without(lost)
    out = votes.questions.holds(list(names))
    if out.all() or (config and not config.questions):
        raise InputError(
            f"The regions of {listing(lost)} cannot be read from a table of votes. Export the "
            "project from Label Studio, as JSON."
        )
    ledger.leave_out("regions in a table", int(out.sum()))
    return votes.select(~out), config, lost


def _read_markup(path: Path) -> str:
    """The text of a config file: if it is too long, enough of it for the parser to say so."""
    with ExitStack() as cleanup:
        source = open_source(path, None, cleanup)
        if source.kind != "delimited":
            raise InputError(
                f"{path} is not a labeling config. Save the XML from the project's "
                "Settings > Labeling Interface > Code, and pass that to --label-config."
            )
        with source.text() as stream:
            return stream.read(MAX_CHARACTERS + 1)


def _open_json(source: Source, expected: Expected) -> _Export | None:
    """``None`` if the records are the rows of a table."""
    with closing(json_objects(source)) as records:
        first = next(records, {})
        is_flat = is_export(list(first))
        sample = [first, *islice(records, _SAMPLE_RECORDS if is_flat else 0)]
    if first and not is_flat and first.keys().isdisjoint({"annotations", "data", "tasks"}):
        return None
    logger.info("Reading %s: a %s export", source.name, "JSON-MIN" if is_flat else "JSON")
    if not is_flat:
        return JsonExport(source)
    likely = {key for record in sample for key in flat_rows.answer_keys(record)}
    rows = partial(flat_rows.json_rows, source)
    return FlatExport(source.name, rows, expected, is_json=True, likely=likely)
