"""Several exports as one stream of tasks, each under its one id and with its people's names."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from ls_misc.collect.ledger import Ledger
from ls_misc.errors import InputError
from ls_misc.files.exports.json_export import JsonExport
from ls_misc.files.pooling.holdings import Export, Holding, kinships
from ls_misc.files.pooling.people import People
from ls_misc.files.pooling.tasks import Pairing
from ls_misc.records import Json
from ls_misc.records.tasks import Annotation, AnnotatorId, Task, TaskId
from ls_misc.settings import FileOptions
from ls_misc.wording import listing, plural


class Pool:
    """A first pass over the exports, each with its owner, settles the tasks and the people."""

    def __init__(self, exports: Mapping[Export, str], options: FileOptions) -> None:
        self.holdings = [Holding(export, owner) for export, owner in exports.items()]
        self._kinships = kinships(self.holdings)
        pairing = Pairing(self.holdings, self._kinships, options.match_on)
        self.ids, self._elsewhere = pairing.tasks, pairing.elsewhere
        for holding, tasks in zip(self.holdings, self.ids, strict=True):
            holding.check_is_one_install(tasks)
        per_file = options.annotator_per_file
        people = People(self.holdings, self._kinships, self.ids, per_file=per_file)
        self._names, self.emails = people.names, people.emails
        self.warnings = [*pairing.warnings(), *people.warnings]

    @property
    def annotators(self) -> set[AnnotatorId | None]:
        pairs = zip(self.holdings, self._names, strict=True)
        return {names.get(login, login) for holding, names in pairs for login in holding.logins}

    def tasks(self, data_fields: Collection[str], more: Sequence[Task] = ()) -> Iterator[Task]:
        """Each task as soon as its last record has come, with the answers of ``more`` too.

        Exports that are copies of each other go by as they are, so that neither is held whole.
        """
        copies = {at for pair, kin in self._kinships.items() if kin.has_copies for at in pair}
        n_left = Counter(
            task for at, ids in enumerate(self.ids) if at not in copies for task in ids
        )
        added = {task.id: task for task in more}
        waiting: dict[TaskId, Task] = {}
        for at, (holding, names) in enumerate(zip(self.holdings, self._names, strict=True)):
            for record, found in zip(holding.export.tasks(data_fields), self.ids[at], strict=True):
                own = tuple(_renamed(one, names) if names else one for one in record.annotations)
                task = record._replace(id=found, annotations=own)
                task = _joined(task, added.pop(found)) if found in added else task
                if at in copies:
                    yield task
                    continue
                waiting[found] = _joined(waiting[found], task) if found in waiting else task
                n_left[found] -= 1
                if not n_left[found]:
                    yield waiting.pop(found)

    def data(self) -> Iterator[tuple[TaskId, Json]]:
        for holding, ids in zip(self.holdings, self.ids, strict=True):
            export = holding.export
            if isinstance(export, JsonExport):
                records = zip(ids, export.records(), strict=True)
                yield from ((found, task.data) for found, (task, raw) in records if "data" in raw)
            else:
                own = {entry.id: found for entry, found in zip(holding.entries, ids, strict=True)}
                yield from ((own[task], data) for task, data in export.data())

    def project_ids(self, tasks: Collection[TaskId], ledger: Ledger) -> dict[TaskId, list[TaskId]]:
        """The ids of these tasks in the first export's project. ``InputError`` if it lacks one."""
        first = self.holdings[0]
        found: dict[TaskId, dict[TaskId, None]] = defaultdict(dict)
        for at, (holding, ids) in enumerate(zip(self.holdings, self.ids, strict=True)):
            # Among several projects, only a shared annotation shows that a file is of the first.
            if at == 0 or not self._elsewhere or self._kinships[0, at].same_tasks:
                for entry, task in zip(holding.entries, ids, strict=True):
                    found[task][entry.id] = None
        if strays := [t for t in tasks if t not in found.get(t, ())]:
            raise InputError(
                f"Predictions go to one project, and the project of {first.name} lacks "
                f"{plural(len(strays), 'task')} of these files: {listing(strays, 3)}. Name first "
                "an export that holds every task, or use --format label-studio for a new project."
            )
        if self._elsewhere:
            ledger.warnings.append(
                f"The predictions have the task ids of {first.name}, and fit only its project."
            )
        return {task: list(found[task]) for task in tasks}


def _renamed(annotation: Annotation, names: Mapping[AnnotatorId | None, str]) -> Annotation:
    author, editor = annotation.annotator, annotation.editor
    author, editor = names.get(author, author), editor and names.get(editor, editor)
    return annotation._replace(annotator=author, editor=None if editor == author else editor)


def _joined(task: Task, other: Task) -> Task:
    return task._replace(
        annotations=task.annotations + other.annotations,
        predictions=task.predictions + other.predictions,
        model_predictions=task.model_predictions + other.model_predictions,
        data={**other.data, **task.data},
        n_drafts=max(task.n_drafts, other.n_drafts),
    )
