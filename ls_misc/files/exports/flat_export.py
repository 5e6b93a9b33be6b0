"""Label Studio's CSV, TSV and JSON-MIN exports, as the tasks that a JSON export would give."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ls_misc.errors import InputError
from ls_misc.files.exports.flat_cells import type_of, values_in
from ls_misc.files.exports.flat_columns import ColumnProfile, ExportProfile, profile_export
from ls_misc.files.exports.flat_regions import (
    RegionControl,
    column_type,
    drawing_types,
    is_on_image,
    region_items,
)
from ls_misc.files.exports.flat_rows import FlatRow, FlatRows
from ls_misc.files.tables.headings import fold
from ls_misc.questions.base import Question
from ls_misc.questions.config.label_config import LabelConfig
from ls_misc.questions.kinds.option_question import OptionQuestion
from ls_misc.questions.regions.question import drawn_among
from ls_misc.questions.variables import field_of
from ls_misc.records import Json
from ls_misc.records.parse import parse_annotation
from ls_misc.records.tasks import Annotation, AnnotatorId, Task, TaskId
from ls_misc.wording import listing

# CSV renames a data field that has the name of a control.
_DATA_PREFIX = "_data_"
_LOSSES = "ground-truth flags, skips, and the mark on annotations that merely accept a prediction"
_JSON_MIN_LOSES = f"JSON-MIN loses {_LOSSES}."
_CSV_LOSES = f"CSV loses {_LOSSES}, and shows a data field named id in place of the task id."
_SHARED_ID = (
    "Task data with a field named id replaces the task id in a CSV export, so tasks that share "
    "its value cannot be told apart. Export the project as JSON."
)
_BARE = ("choices", "textarea")
_PER_ITEM_OR_REGION = "per item or region"
_PER_REGION = "per region: needs a JSON export"
_SEVERAL_IMAGES = "a task may have several images: needs --label-config"


class _Control(NamedTuple):
    """How to read a column of answers. ``unread`` says what it is, if we cannot."""

    name: str
    result_type: str = "choices"
    nested: bool = False
    unread: str = ""
    choices: OptionQuestion | None = None

    def items(self, cell: Any, data: Json) -> list[Json]:
        if self.unread:
            return [{"from_name": self.name, "type": self.unread}]
        if self.choices and isinstance(cell, str):
            cell = self.choices.on_task(data).as_offered(cell)
        values = values_in(cell, self.result_type, nested=self.nested)
        kinds = (type_of(value) or self.result_type for value in values)
        return [
            {"from_name": self.name, "type": kind, "value": value}
            for kind, value in zip(kinds, values, strict=True)
        ]


_Column = _Control | RegionControl


@dataclass(frozen=True)
class ProjectHints:
    """What the admin gave: the config, the data fields that it shows, and ``--question``."""

    config: LabelConfig | None
    shown_fields: Collection[str]
    questions: Sequence[str]


class FlatExport:
    """A flat export. A first pass learns which columns hold answers, and later ones give tasks.

    ``likely`` names the columns whose position, or another export, marks them as answers. ``prose``
    has those that were guessed to be task data, though they could be what annotators wrote.
    """

    def __init__(
        self,
        name: str,
        owner: str,
        rows: FlatRows,
        hints: ProjectHints,
        likely: Collection[str],
        *,
        is_json: bool,
    ) -> None:
        self.name, self.owner, self._rows, self._is_json = name, owner, rows, is_json
        self.emails: dict[AnnotatorId, str] = {}
        self.lacks_predictions = True
        self._profile = profile_export(rows())
        self.warnings = [
            f"{name}: {_JSON_MIN_LOSES if is_json else _CSV_LOSES} A JSON export keeps all."
        ]
        self.prose: set[str] = set()
        if hints.config:
            config = hints.config.repeated_for(self._profile.columns)
            self._controls = _configured_controls(config, self._profile)
            self._check_against(hints)
        else:
            self._controls = _guessed_controls(self._profile, hints.questions, likely)
            columns = self._profile.columns
            self.prose = {name for name in columns if columns[name].is_prose} - {*self._controls}
            self._check_guess()

    def lost_questions(self, config: LabelConfig) -> dict[str, str]:
        """The questions that the format cannot hold: name -> why."""
        lost = {}
        for question in config.questions:
            if question.per_item:
                lost[question.name] = "per item: needs a JSON export"
            elif self._is_json and question.name in map(field_of, question.variables):
                lost[question.name] = "options overwritten: needs a JSON export"
            elif question.result_type == "relation":
                lost[question.name] = "if there are any: need a JSON export"
            elif question.drawn_by and question.inner.result_type in _BARE:
                # One ticked choice or one text is written without the place of its region.
                lost[question.name] = _PER_REGION
        asked = [question for question in config.questions if question.drawn_by]
        for _ in asked:  # Each pass follows one more link of a chain of conditions.
            lost = {q.name: _PER_REGION for q in asked if q.inner.parents & lost.keys()} | lost
        return lost

    def tasks(self, data_fields: Collection[str] | None) -> Iterator[Task]:
        """Each task once, as soon as its last row has come. ``None`` keeps all its data."""
        waiting: dict[TaskId, list[Annotation]] = defaultdict(list)
        n_left = self._profile.n_rows.copy()
        for row in self._rows():
            if row.annotation is not None:
                result = self._result(row)
                waiting[row.task].append(parse_annotation({**row.annotation, "result": result}))
            n_left[row.task] -= 1
            if not n_left[row.task]:
                annotations = tuple(waiting.pop(row.task, ()))
                self._check_is_one_task(row, annotations)
                data = self._data(row)
                if data_fields is not None:
                    data = {name: data[name] for name in data_fields if name in data}
                yield Task(row.task, annotations, data)

    def records(self) -> Iterator[tuple[Task, Json]]:
        """Each task with all its data, as a ``JsonExport`` gives it, but without a raw record."""
        return ((task, {}) for task in self.tasks(None))

    def examples(self) -> Iterator[Task]:
        """A task for each different answer, which is all that inferring the questions needs."""
        seen = set()
        for row in self._rows():
            answers = {name: row.cells[name] for name in self._controls if name in row.cells}
            if row.annotation is not None and (key := hash(repr(answers))) not in seen:
                seen.add(key)
                annotation = parse_annotation({"result": self._result(row)})
                yield Task(row.task, (annotation,), self._data(row))

    def authors(self) -> Iterator[tuple[object, Sequence[tuple[int, AnnotatorId | None]]]]:
        """Each task's id, and the id and annotator of its annotations."""
        for task in self.tasks(()):
            yield task.id, [(one.id, one.annotator) for one in task.annotations]

    def task_ids(self) -> Iterator[object]:
        """The task id of each row."""
        return self._profile.n_rows.elements()

    def data(self) -> Iterator[tuple[TaskId, Json]]:
        return ((row.task, self._data(row)) for row in self._rows())

    def _result(self, row: FlatRow) -> list[Json]:
        data, items, drawn = self._data(row), [], []
        for column, control in self._controls.items():
            if column not in row.cells:
                continue
            if isinstance(control, RegionControl):
                drawn.append((control, self._regions(row, column)))
            else:
                items += control.items(row.cells[column], data)
        return items + region_items(drawn) if drawn else items

    def _regions(self, row: FlatRow, column: str) -> Sequence[Json]:
        cell = row.cells[column]
        if isinstance(cell, list) and all(isinstance(value, dict) for value in cell):
            return cell
        if self._is_json and self._profile.columns[column].region_types:
            return ()  # Where nothing was marked, a data field of the same name shows through.
        raise InputError(
            f"{row.where}: column {column!r} should list regions, but is cut short or holds "
            "something else. Export the project again, as JSON."
        )

    def _data(self, row: FlatRow) -> dict[str, Any]:
        fields = (pair for pair in row.cells.items() if pair[0] not in self._controls)
        return {
            name.removeprefix(_DATA_PREFIX): row.padded.get(name, cell) for name, cell in fields
        }

    def _check_against(self, hints: ProjectHints) -> None:
        for column, facts in self._profile.columns.items():
            if column in self._controls or not facts.varies_at:
                continue
            if not self._is_json and column.removeprefix(_DATA_PREFIX) in hints.shown_fields:
                raise InputError(
                    f"{facts.varies_at} has the id of an earlier row, but another {column!r}. "
                    + _SHARED_ID
                )
            self.warnings.append(
                f"{self.name}: column {column!r} is not in the labeling config, and was left out."
            )
        if self._profile.columns and not self._controls:
            raise InputError(
                f"{self.name} has no column for any control of the labeling config, only "
                f"{listing(self._profile.columns)}. Check that --label-config is this project's.",
                option="--label-config",
            )

    def _check_guess(self) -> None:
        columns = self._profile.columns
        plain = (control for control in self._controls.values() if isinstance(control, _Control))
        unread = {control.name: control.unread for control in plain if control.unread}
        unclear = [
            f"{columns[name].unclear_at}: the list in column {name!r} could be several choices, or "
            f"one for each item or region. Pass --label-config, or --question {name} for the first."
            for name, why in unread.items()
            if why == _PER_ITEM_OR_REGION
        ]
        if len(unread) == len(self._controls) and unclear:
            raise InputError(unclear[0])
        data = listing(name for name in columns if name not in self._controls)
        if columns and not self._controls:
            raise InputError(
                f"{self.name}: no column differs between annotators, so the answers cannot be told "
                f"from the task data among {data}. Pass --label-config, or --question NAME.",
                option="--label-config",
            )
        self.warnings += unclear
        texts = [
            name
            for name, control in self._controls.items()
            if isinstance(control, _Control) and control.result_type == "textarea"
        ]
        if texts:
            self.warnings.append(
                f"{self.name}: {listing(texts)} was taken for free text. If it is a choice, pass "
                "--label-config."
            )
        if data:
            self.warnings.append(
                f"{self.name}: without --label-config, these columns were taken for task data, "
                f"since they never differ between annotators: {data}. These were taken for "
                f"answers: {listing(self._controls)}."
            )

    def _check_is_one_task(self, row: FlatRow, annotations: Sequence[Annotation]) -> None:
        """Refuse an annotator's second answer under an id that may be task data of two tasks."""
        if self._is_json or (isinstance(row.task, int) and row.task not in self._profile.scattered):
            return
        known = {(a.annotator, a.id) for a in annotations if a.annotator is not None}
        if len(known) > len({annotator for annotator, _ in known}):
            raise InputError(
                f"{row.where}: an annotator has answered twice for id {row.task!r}. {_SHARED_ID}"
            )


def _configured_controls(config: LabelConfig, found: ExportProfile) -> Mapping[str, _Column]:
    """The control for each column that a labeling config names."""
    controls = [
        *(_Control(name, unread=what) for name, what in config.not_aggregated.items()),
        *(control for question in config.questions for control in _controls_of(question)),
    ]
    by_name = {control.name: control for control in controls}
    # A heading that was retyped still counts, but not data that happens to be named alike.
    retyped = {fold(name): c for name, c in by_name.items() if name not in found.columns}
    return {
        column: control
        for column, facts in found.columns.items()
        if (control := by_name.get(column) or (facts.holds_answers and retyped.get(fold(column))))
    }


def _controls_of(question: Question) -> Iterator[_Column]:
    name, kind = question.name, question.inner.result_type
    if choices := question.choices:
        yield _Control(name, kind, choices.nested, choices=choices)
    elif not question.needs_regions:
        yield _Control(name, kind)
    elif question.per_item:
        yield from (_Control(str(control), unread="per item") for control in question.controls)
    elif question.is_drawn:
        (drawn,) = drawn_among([question])
        for other, labeller in drawn.labellers.items():
            yield RegionControl(other, labeller.type, draws=False)
        yield RegionControl(name, kind, draws=True)
    elif kind != "relation":
        yield _on_regions(name, kind, draws=False)


def _on_regions(name: str, kind: str, *, draws: bool) -> _Column:
    return _Control(name, unread=_PER_REGION) if kind in _BARE else RegionControl(name, kind, draws)


def _written_type(
    facts: ColumnProfile, is_named: bool, is_likely: bool, has_regions: bool
) -> str | None:
    """The type of a column of texts, rankings or dates. Task data can look just like them."""
    if facts.likely_type and (facts.varies_at or is_named or is_likely):
        return facts.likely_type
    # Beside regions, a text may be about one of them.
    is_answer = is_named or (facts.varies_at and not has_regions)
    return "textarea" if is_answer and facts.is_prose and facts.shapes.keys() == {"label"} else None


def _guessed_controls(
    found: ExportProfile, named: Sequence[str], likely: Collection[str]
) -> dict[str, _Column]:
    """The control for each column that seems to hold answers, without a labeling config."""
    controls: dict[str, _Column] = {}
    types = {
        name: column_type(facts.region_types)
        for name, facts in found.columns.items()
        if facts.region_types and (facts.holds_answers or name in named or name in likely)
    }
    drawing = drawing_types(types.values())
    for name, facts in found.columns.items():
        if name in types:
            controls[name] = _on_regions(name, types[name], draws=types[name] in drawing)
        elif kind := _written_type(facts, name in named, name in likely, bool(types)):
            controls[name] = _Control(name, kind)
        elif name in named:
            controls[name] = _Control(name, nested=facts.is_nested)
        elif facts.holds_answers or (name in likely and not facts.is_free_text):
            reasons = {
                _PER_ITEM_OR_REGION: facts.unclear_at,
                "not a choice": "other" in facts.shapes,
                "free text": facts.is_free_text,
            }
            unread = next((what for what, applies in reasons.items() if applies), "")
            controls[name] = _Control(name, nested=facts.is_nested, unread=unread)
    # The export does not say which of a task's images a shape is on.
    data = (facts for name, facts in found.columns.items() if name not in controls)
    if any(map(is_on_image, drawing)) and any(facts.lists_several for facts in data):
        controls |= {name: _Control(name, unread=_SEVERAL_IMAGES) for name in types}
    return controls
