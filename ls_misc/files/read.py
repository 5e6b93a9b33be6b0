"""Pool the votes of files and folders."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from itertools import chain, islice, repeat
from pathlib import Path

from ls_misc.collect.chosen_models import absent_models
from ls_misc.collect.gold import with_gold
from ls_misc.collect.ledger import Ledger, Polls
from ls_misc.collect.lookalikes import lookalike_warnings
from ls_misc.collect.rows import DEFAULT_QUESTION, VoteRows, collect_rows
from ls_misc.collect.scope import choose_questions, undated
from ls_misc.collect.tasks import collect
from ls_misc.errors import InputError
from ls_misc.files.exports.flat_export import Expected, FlatExport
from ls_misc.files.exports.json_export import JsonExport
from ls_misc.files.gold import read_gold
from ls_misc.files.pooling.beside import table_tasks
from ls_misc.files.pooling.holdings import Export
from ls_misc.files.pooling.inputs import Input, open_inputs, passed_over
from ls_misc.files.pooling.pool import Pool
from ls_misc.files.pooling.sheets import Sheet, sheet_votes
from ls_misc.files.recognise import open_all
from ls_misc.files.source import open_source
from ls_misc.files.tables.labels import with_lists
from ls_misc.files.tables.votes import pool
from ls_misc.questions.config.infer import infer_config
from ls_misc.questions.config.label_config import LabelConfig
from ls_misc.questions.config.markup import MAX_CHARACTERS
from ls_misc.questions.config.parse import parse_config
from ls_misc.questions.kinds.option_question import OptionQuestion
from ls_misc.questions.options import show_label
from ls_misc.questions.regions.on_regions import OnRegions
from ls_misc.questions.regions.question import Regions
from ls_misc.questions.variables import field_of, variables_in
from ls_misc.records import Json
from ls_misc.records.tasks import AnnotatorId, Task, TaskId
from ls_misc.settings import FileOptions, Rules
from ls_misc.wording import listing

# An export of no more tasks than this is soon read again.
_SMALL = 20_000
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
        self._exports: Mapping[Export, str] = {}
        self._pool: Pool | None = None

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
        if not self._options.encoding:
            for source in (source for found in self._inputs for source in found.sources):
                polls.ledger.warnings += source.encoding_warnings("give --encoding")
        polls.ledger.warnings += passed_over(self._paths)
        if not polls.ledger.votes:
            raise InputError(self._why_no_votes(polls.ledger))
        self._check_models(polls)
        if not rules.gold:
            return polls
        gold = read_gold(str(rules.gold), polls.questions, self._options)
        # A table's tasks have no data, and are known only by their votes.
        voted = (task for poll in polls.by_question.values() for task in poll.tasks)
        tasks = chain(self.all_task_data(), zip(voted, repeat({})))
        return with_gold(polls, gold.known(polls.questions, tasks))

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
        exports = (export for export in self._exports if isinstance(export, JsonExport))
        return {user: email for export in exports for user, email in export.emails.items()}

    def project_ids(self, tasks: Collection[TaskId], ledger: Ledger) -> dict[TaskId, list[TaskId]]:
        """After :meth:`votes`: the ids that each task has in one project, or ``InputError``."""
        if self._pool:
            return self._pool.project_ids(tasks, ledger)
        if self._options.match_on:
            raise InputError(
                "With --match-on, a table's tasks lose the ids that predictions need. Name an "
                "export of the project before the tables."
            )
        return {task: [task] for task in tasks}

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
        expected = Expected(config, set(map(field_of, variables_in(markup))), rules.questions)
        self._exports, sheets = open_all(self._without(rules.gold), self._options, expected)
        ledger = Ledger()
        parts = sheet_votes(sheets, self._options, ledger)
        if self._exports:
            tables = [
                (s, with_lists(v, self._options, ledger))
                for s, v in zip(sheets, parts, strict=True)
            ]
            polls = self._collect_exports(config, rules, ordinal, tables, ledger)
            polls.ledger.warnings += ledger.warnings
            polls.ledger.left_out += ledger.left_out
            return polls
        if rules.cutoffs:
            raise undated(rules.cutoffs[0][0])
        votes, config, drawn = _without_regions(pool(parts), config, ledger)
        votes = with_lists(votes, self._options, ledger)
        polls = collect_rows(votes, config, rules, ledger, ordinal=ordinal)
        ledger.not_aggregated |= drawn
        return polls

    def _without(self, gold: str | Path | None) -> list[Input]:
        """In a folder of votes, the file of known answers is not one more person's."""
        named = set(map(str, self._paths))
        found = (one for one in self._inputs if gold and one.sources[0].path.samefile(gold))
        strays = [one for one in found if one.name not in named]
        return [one for one in self._inputs if one not in strays] or self._inputs

    def _collect_exports(
        self,
        config: LabelConfig | None,
        rules: Rules,
        ordinal: bool,
        tables: Sequence[tuple[Sheet, VoteRows]],
        ledger: Ledger,
    ) -> Polls:
        """``ledger`` takes what there is to say of the files, and of the tables among them."""
        exports, options = self._exports, self._options
        flat = [export for export in exports if isinstance(export, FlatExport)]

        def inferred(*more: Task) -> LabelConfig:
            found = infer_config(chain(*(export.specimens() for export in exports), more))
            return kept(found)

        def kept(config: LabelConfig) -> LabelConfig:
            for export in flat:
                config = config.without(export.loses(config))
            return config

        if config is None or rules.names_emails:
            # A first pass, for the questions and for the emails.
            found = inferred()
            if not (config or found.questions or found.not_aggregated):
                return Polls([], {}, Ledger())
            config = config or found
        config = kept(config)

        polls = None
        if len(exports) == 1 and not (tables or options.match_on or options.annotator_per_file):
            polls = self._collect_one(config, rules, ordinal)
        if polls is None:
            self._pool = pooled = Pool(exports, options)
            ledger.warnings += pooled.warnings
            more: list[Task] = []
            if tables:
                questions = choose_questions(config, rules, Ledger())
                more = table_tasks(
                    tables, pooled, questions, options.match_on, rules.with_models, ledger
                )
                config = inferred(*more) if config.inferred else config
            tasks = pooled.tasks(config.data_fields, more)
            polls = collect(tasks, config, rules.with_ids(self.emails), ordinal=ordinal)
        warnings = polls.ledger.warnings
        warnings += dict.fromkeys(warning for export in flat for warning in export.warnings)
        for question in polls.questions:
            if config.inferred and isinstance(question, OptionQuestion):
                warnings += lookalike_warnings("labels", map(show_label, question.options))
        return polls

    def _collect_one(self, config: LabelConfig, rules: Rules, ordinal: bool) -> Polls | None:
        """An ordinary export needs no pass for pairing. ``None`` if this one turns out to."""
        (export,) = self._exports
        seen: set[TaskId] = set()
        is_flat, is_repeated = isinstance(export, FlatExport), False

        def tasks() -> Iterator[Task]:
            nonlocal is_repeated
            for task in export.tasks(config.data_fields):
                cast = task.annotations
                has_twice = is_flat and len({one.id for one in cast}) < len(cast)
                if is_repeated := has_twice or task.id in seen:
                    return
                seen.add(task.id)
                yield task
            seen.clear()

        polls = collect(tasks(), config, rules.with_ids(self.emails), ordinal=ordinal)
        # Where nothing can be compared, the tasks may be duplicates, or the annotations nameless.
        is_lone = all(len(poll) == len(poll.items.names) for poll in polls.by_question.values())
        is_cheap = polls.ledger.tasks <= _SMALL or not polls.ledger.votes
        return None if is_repeated or (is_lone and is_cheap) else polls

    def _check_models(self, polls: Polls) -> None:
        """Unlike a project, files that lack a model will go on lacking it."""
        lacking = [
            e.name for e in self._exports if isinstance(e, FlatExport) or e.lacks_predictions
        ]
        advice = (
            f"{listing(lacking, 3)} lacks the predictions: Label Studio exports at most their ids. "
            "Read the project itself with --project, as in `ls-misc export`, or add a table of the "
            "model's answers with its version as the annotator."
        )
        if problem := absent_models(polls):
            raise InputError(f"{problem} {advice}" if lacking else problem)

    def _why_no_votes(self, ledger: Ledger) -> str:
        left_out = ledger.describe_left_out()
        details = [left_out, *ledger.warnings] if left_out else []
        names = listing(found.name for found in self._inputs)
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
