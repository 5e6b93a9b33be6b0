"""What a report calls people, tasks, models and classes: their own names, or stand-ins.

Every name enters a report through :class:`Names`, so a finished report is never searched or
rewritten.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ls_misc.polls.poll import GOLD, Poll
from ls_misc.quality.class_names import ClassNames
from ls_misc.quality.stand_ins import StandIns
from ls_misc.records.tasks import AnnotatorId, TaskId


@dataclass(frozen=True)
class Names:
    """The names in one report. With ``stand_ins``, the report is anonymous.

    Attributes
    ----------
    people
        Annotators' names or emails. Anybody else goes by their id.
    classes
        By question. ``build_report`` fills them in.
    """

    people: Mapping[AnnotatorId, str] = field(default_factory=dict)
    stand_ins: StandIns | None = None
    classes: Mapping[str, ClassNames] = field(default_factory=dict)

    @property
    def is_anonymous(self) -> bool:
        return self.stand_ins is not None

    def person(self, annotator: AnnotatorId) -> str:
        name = self.people.get(annotator)
        if self.stand_ins and annotator != GOLD:
            return self.stand_ins.name("Annotator", str(annotator), name or str(annotator))
        # A bare number would read as a count at the start of a sentence.
        return name or (f"Annotator {annotator}" if str(annotator).isdecimal() else str(annotator))

    def people_in(self, poll: Poll) -> list[str]:
        """Return the name of each of the poll's annotators, by their code."""
        return list(map(self.person, poll.annotators.names))

    def person_id(self, annotator: AnnotatorId) -> AnnotatorId:
        return self.person(annotator) if self.is_anonymous and annotator != GOLD else annotator

    def in_order(self, codes: Iterable[int], people: Sequence[str]) -> list[int]:
        """Return annotators' codes in the order in which to list them, given their names.

        Codes follow the ids, so in an anonymous report their order would give people away.
        """
        return sorted(codes, key=people.__getitem__) if self.is_anonymous else list(codes)

    def project(self, title: str, number: int | None) -> str:
        """Return the title of a project, or of files of votes, which have no ``number``."""
        if not self.is_anonymous:
            return title
        return "Votes" if number is None else f"Project {number}"

    def task(self, task: TaskId) -> TaskId:
        """Return a task's id. An id that is no number may be any text, or hold a file's name."""
        if self.stand_ins is None or str(task).isdecimal():
            return task
        return self.stand_ins.code(str(task))

    def model(self, version: str) -> str:
        if self.stand_ins is None or not version:
            return version
        return self.stand_ins.name("Version", version, version)

    def group(self, value: str) -> str:
        """Return a value of a field of ``--by``."""
        return self.stand_ins.name("Group", value, value) if self.stand_ins else value

    def classes_of(self, question: str) -> ClassNames:
        return self.classes.get(question) or ClassNames(stand_ins=self.stand_ins)
