"""Read files and folders into polls: tables as rows, and exports as tasks.

The readers of gold and of a table's votes are imported on use, so that an export starts sooner.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property, partial, reduce
from itertools import chain, islice, repeat
from pathlib import Path

from ls_misc.collect.chosen_models import absent_models
from ls_misc.collect.content import (
    Origin,
    origins_in,
    origins_without_config,
    takes_content,
    with_content,
)
from ls_misc.collect.inferring import collect_while_inferring
from ls_misc.collect.ledger import Ledger
from ls_misc.collect.lookalikes import lookalike_warnings
from ls_misc.collect.polls import Polls
from ls_misc.collect.respelling import has_spellings, respelled_config
from ls_misc.collect.rows.config import with_labels_of
from ls_misc.collect.rows.polls import collect_rows
from ls_misc.collect.rows.sorting import SortedRows, sort_rows
from ls_misc.collect.rows.table import DEFAULT_QUESTION, VoteRows
from ls_misc.collect.scope import is_named, undated
from ls_misc.collect.tasks import collect
from ls_misc.errors import InputError
from ls_misc.files.exports.flat_export import FlatExport, ProjectHints
from ls_misc.files.exports.json_export import JsonExport
from ls_misc.files.inputs import Input, open_inputs, passed_over
from ls_misc.files.pooling.export_index import Export
from ls_misc.files.pooling.exports import PooledExports, is_ordinary, ordinary_tasks
from ls_misc.files.recognise import open_all
from ls_misc.files.source import open_source
from ls_misc.files.tables.content import cells_by_task, content_heading
from ls_misc.files.tables.labels import with_lists
from ls_misc.files.tables.nested import is_nested
from ls_misc.files.tables.table import Table
from ls_misc.files.tables.times import with_times
from ls_misc.polls.columns import Column
from ls_misc.progress import step
from ls_misc.questions.config.infer import infer_config
from ls_misc.questions.config.label_config import LabelConfig
from ls_misc.questions.config.markup import MAX_CHARACTERS
from ls_misc.questions.config.parse import parse_config
from ls_misc.questions.options import show_label
from ls_misc.questions.spelling import whole_id
from ls_misc.questions.variables import field_of, variables_in
from ls_misc.records import Json
from ls_misc.records.tasks import AnnotatorId, TaskId
from ls_misc.settings import ContentMode, FileOptions, Rules
from ls_misc.wording import listing


def read_votes(
    paths: Sequence[str | Path], rules: Rules, options: FileOptions, *, ordinal: bool = False
) -> Polls:
    """Pool the votes in these files. ``-`` is standard input."""
    with VoteFiles(paths, options) as files:
        return files.votes(rules, ordinal=ordinal)


class VoteFiles:
    """Files of votes, held open so that their task data can be fetched after their votes.

    ``needs_data`` says that it will be, so that a JSON export keeps it from the votes' pass.
    """

    def __init__(
        self, paths: Sequence[str | Path], options: FileOptions, *, needs_data: bool = False
    ) -> None:
        self._paths, self._options, self._needs_data = paths, options, needs_data
        self._cleanup = ExitStack()
        self._exports: Sequence[Export] = ()
        self._tables: Sequence[Table] = ()
        self._pool: PooledExports | None = None

    def __enter__(self) -> VoteFiles:
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    @step("Reading the votes")
    def votes(self, rules: Rules, *, ordinal: bool = False) -> Polls:
        """The polls. Raises ``InputError`` if a file cannot be read, or if no vote is left."""
        try:
            polls = self._collect(rules, ordinal)
        except RecursionError:
            raise InputError(f"{listing(self._paths)}: a value is nested too deeply.") from None
        if not self._options.encoding:
            for source in (source for found in self._inputs for source in found.sources):
                polls.ledger.warn(*source.encoding_warnings("give --encoding"))
        polls.ledger.warn(*passed_over(self._paths))
        if not polls.ledger.votes:
            raise InputError(self._why_no_votes(polls.ledger))
        self._check_models(polls)
        if not rules.gold:
            return polls
        from ls_misc.collect.gold import with_gold
        from ls_misc.files.gold import read_gold

        gold = read_gold(str(rules.gold), polls.questions, self._options)
        # A table's tasks have no data, and are known only by their votes.
        voted = (task for poll in polls.by_question.values() for task in poll.tasks)
        tasks = chain(self.all_task_data(), zip(voted, repeat({})))
        return with_gold(polls, gold.answers(polls.questions, tasks))

    def with_times(self, polls: Polls, changed_at: float | None) -> Polls:
        """After :meth:`votes`: the polls with the times in the tables' rows."""
        return with_times(polls, self._tables, changed_at)

    @step("Reading the tasks' content")
    def with_content(self, polls: Polls, rules: Rules, mode: ContentMode) -> Polls:
        """After :meth:`votes`: the polls with what their tasks hold, in the exports or a column."""
        if not self._exports:
            if not (heading := rules.content_field or content_heading(self._tables)):
                return with_content(polls, {}, self.all_task_data, mode)
            origin = Origin(field=heading, is_named=bool(rules.content_field))
            cells = cells_by_task(self._tables, heading, is_named=origin.is_named)
            voted = {task for poll in polls.by_question.values() for task in poll.tasks}
            cells = {whole_id(task): cell for task, cell in cells.items()} | cells
            rows = [(task, {heading: cells.get(str(task))}) for task in voted]
            origins = {q.name: origin for q in polls.questions if takes_content(q)}
            return with_content(polls, origins, lambda: rows, mode)
        if self.markup:
            config = parse_config(self.markup).repeated_for(polls.by_question)
            origins = origins_in(config, polls.questions, rules)
        else:
            origins = origins_without_config(polls.questions, rules, self.all_task_data)
        return with_content(polls, origins, self.all_task_data, mode)

    def all_task_data(self) -> Iterator[tuple[TaskId, Json]]:
        """After :meth:`votes`: each task of the exports once, with its data. Tables have none."""
        seen, parts = set(), [self._pool] if self._pool else self._exports
        for task, data in chain.from_iterable(part.data() for part in parts):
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
        if self._pool:
            return self._pool.emails
        return {user: email for export in self._exports for user, email in export.emails.items()}

    def project_ids(self, tasks: Collection[TaskId], ledger: Ledger) -> dict[TaskId, list[TaskId]]:
        """After :meth:`votes`: the ids that each task has in one project, or ``InputError``."""
        if self._pool:
            return self._pool.project_ids(tasks, ledger)
        if self._options.match_on:
            raise InputError(
                "With --match-on, a table's tasks lose the ids that predictions need. Name an "
                "export of the project before the tables.",
                option="--match-on",
            )
        return {task: [whole_id(str(task)) if self._tables else task] for task in tasks}

    @cached_property
    def markup(self) -> str:
        """The XML of the labeling config, if one was given."""
        return _read_markup(self._options.label_config) if self._options.label_config else ""

    @cached_property
    def _inputs(self) -> list[Input]:
        return open_inputs(self._paths, self._options.encoding, self._cleanup)

    def _collect(self, rules: Rules, ordinal: bool) -> Polls:
        markup = self.markup
        config = parse_config(markup) if markup else None
        hints = ProjectHints(config, set(map(field_of, variables_in(markup))), rules.questions)
        self._exports, tables = open_all(self._without(rules.gold), self._options, hints)
        for export in self._exports:
            if isinstance(export, JsonExport):
                export.keeps_data = self._needs_data or bool(rules.gold)
        self._tables, ledger = tables, Ledger()
        if not tables:
            return self._collect_exports(config, rules, ordinal, [], ledger)
        from ls_misc.files.pooling.tables import pool_rows, read_tables

        parts = read_tables(tables, self._options, ledger)
        if self._exports:
            table_rows = list(zip(tables, parts, strict=True))
            return self._collect_exports(config, rules, ordinal, table_rows, ledger)
        if rules.cutoffs:
            raise undated(rules.cutoffs[0][0])
        rows, config, drawn = _without_regions(pool_rows(parts), config, ledger)
        rows = with_lists(rows, self._options, ledger)
        polls = collect_rows(rows, config, rules, ledger, ordinal=ordinal)
        ledger.not_aggregated |= drawn
        return polls

    def _without(self, gold: str | Path | None) -> list[Input]:
        """The inputs, without the gold file if it only lies in a folder that was named."""
        named = set(map(str, self._paths))
        found = (one for one in self._inputs if gold and one.sources[0].path.samefile(gold))
        strays = [one for one in found if one.name not in named]
        return [one for one in self._inputs if one not in strays] or self._inputs

    def _collect_exports(
        self,
        config: LabelConfig | None,
        rules: Rules,
        ordinal: bool,
        tables: Sequence[tuple[Table, VoteRows]],
        ledger: Ledger,
    ) -> Polls:
        """The polls of exports and any tables. ``ledger`` takes the remarks on pooling them."""
        exports, options = self._exports, self._options
        is_alone = len(exports) == 1 and not (tables or options.match_on)
        is_plain = is_alone and not options.annotator_per_file and is_ordinary(exports[0])
        polls = None
        if is_plain and isinstance(exports[0], JsonExport) and not (config or rules.names_emails):
            whole_tasks = partial(ordinary_tasks, exports[0], None)
            config, polls = collect_while_inferring(whole_tasks, rules, ordinal=ordinal)
        elif config is None or rules.names_emails:
            # A first pass, for the questions and for the emails.
            inferred = infer_config(chain.from_iterable(export.examples() for export in exports))
            config = config or inferred
        flat = [export for export in exports if isinstance(export, FlatExport)]
        for export in flat:
            config = config.without(export.lost_questions(config))
        if config.inferred and not (config.questions or config.not_aggregated):
            return Polls([], {}, ledger)

        rows = None
        if is_plain:
            tasks = partial(ordinary_tasks, exports[0], config.data_fields)
            rules = rules.with_ids(self.emails)
        else:
            self._pool = PooledExports(exports, options)
            ledger.warn(*self._pool.warnings)
            rules = rules.with_ids(self.emails)
            if tables:
                rows = self._rows_for(self._pool, tables, config, rules, ledger)
                config = with_labels_of(config, rows.by_question) if config.inferred else config
            tasks = partial(self._pool.tasks, config.data_fields)
        polls = polls or collect(tasks(), config, rules, ordinal=ordinal, rows=rows)
        # Counting the spellings takes another pass, which few exports need.
        if has_spellings(config) if config.inferred else polls.ledger.shares:
            config, respelled = respelled_config(config, tasks(), rules)
            if respelled:
                polls = collect(tasks(), config, rules, ordinal=ordinal, rows=rows)
                polls.ledger.warn(*respelled)

        polls.ledger.warn(*dict.fromkeys(text for export in flat for text in export.warnings))
        for question in polls.questions:
            if config.inferred and question.choices:
                labels = map(show_label, question.choices.options)
                polls.ledger.warn(*lookalike_warnings("labels", labels))
        polls.ledger.notices += ledger.notices
        polls.ledger.left_out += ledger.left_out
        return polls

    def _rows_for(
        self,
        pool: PooledExports,
        tables: Sequence[tuple[Table, VoteRows]],
        config: LabelConfig,
        rules: Rules,
        ledger: Ledger,
    ) -> SortedRows:
        """The rows of all the tables, under the task ids and the users of the exports."""
        from ls_misc.files.pooling.task_names import with_export_ids

        options, parts = self._options, []
        for table, rows in tables:
            with_ids = with_export_ids(table, rows, pool, options.match_on, ledger)
            parts.append(with_lists(with_ids, options, ledger))
        rows = VoteRows(*(reduce(Column.followed_by, each) for each in zip(*parts, strict=True)))
        for name, _ in rules.cutoffs:
            if any(is_named(annotator, name) for annotator in rows.annotators.names):
                raise undated(name)
        return sort_rows(rows, config, rules, ledger)

    def _check_models(self, polls: Polls) -> None:
        """Refuse a ``--with-model`` that has no prediction. Unlike a project, files gain none."""
        lacking = [export.name for export in self._exports if export.lacks_predictions]
        hint = (
            f"{listing(lacking, 3)} lacks the predictions: Label Studio exports at most their ids. "
            "Read the project itself with --project, as in `ls-misc export`, or add a table of the "
            "model's answers with its version as the annotator."
        )
        if problem := absent_models(polls):
            raise InputError(problem, hint=hint if lacking else "", option="--with-model")

    def _why_no_votes(self, ledger: Ledger) -> str:
        left_out = ledger.describe_left_out()
        details = [left_out, *ledger.warnings] if left_out else []
        names = listing(found.name for found in self._inputs)
        hint = "Check that it is the right file, and that it was saved after the labelling."
        return " ".join([f"There are no votes in {names}.", *(details or [hint])])


def _without_regions(
    votes: VoteRows, config: LabelConfig | None, ledger: Ledger
) -> tuple[VoteRows, LabelConfig | None, dict[str, str]]:
    """Drop regions, which a table cannot hold. Also gives their controls: name -> why."""
    if config:
        drawn = (q for q in config.questions if q.needs_regions)
        names = {control for question in drawn for control in question.controls if control}
    elif listed := list(filter(is_nested, votes.labels.names)):
        names = set(votes.select(votes.labels.holds(listed)).questions.compact().names)
    else:
        names = set()
    out = votes.questions.holds(list(names))
    # If all labels are nested, ``with_lists`` refuses them.
    if not names or (out.all() and not config):
        return votes, config, {}
    why = "regions: need a Label Studio export"
    lost = {name or DEFAULT_QUESTION: why for name in sorted(names)}
    config = config and config.without(lost)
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
                "Settings > Labeling Interface > Code, and pass that to --label-config.",
                option="--label-config",
            )
        with source.text() as stream:
            return stream.read(MAX_CHARACTERS + 1)
