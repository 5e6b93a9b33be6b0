"""What the formats for training on regions share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

from ls_misc.decide.decision import Decision
from ls_misc.errors import InputError
from ls_misc.output.examples import Example, examples_of, tasks_by_reason
from ls_misc.output.formats.base import Writer
from ls_misc.output.options import Output
from ls_misc.output.selection import Selection
from ls_misc.questions.base import Question
from ls_misc.questions.regions.question import drawn_among
from ls_misc.questions.regions.shapes import Shape
from ls_misc.records.tasks import TaskId
from ls_misc.run import Run
from ls_misc.wording import listing


class TrainingWriter(Writer):
    """Writes images or texts with their merged regions.

    A task that the format cannot hold in full is left out, since a missing region would be learnt
    as background.

    Attributes
    ----------
    title
        The format's name in messages.
    shapes, holds
        The shapes that the format can hold, as classes and in words.
    needs_labels
        Whether it has no way to write a region without a label.
    """

    title: ClassVar[str]
    holds: ClassVar[str]
    shapes: ClassVar[tuple[type[Shape], ...]]
    needs_labels: ClassVar[bool] = True

    @abstractmethod
    def why_unfit(self, example: Example) -> str | None:
        """Return why the format cannot hold an example, in words that complete "a task with"."""

    @abstractmethod
    def write_examples(
        self, output: Output, run: Run, examples: Sequence[Example]
    ) -> Sequence[Example]:
        """Write the whole output or none of it, and return the examples that went in."""

    def takes(self, question: Question) -> bool:
        return question.is_drawn

    def check(self, decision: Decision) -> None:
        drawn = drawn_among(question for question, _ in decision)
        fitting = [question.name for question in drawn if isinstance(question.shape, self.shapes)]
        if drawn and len(fitting) == len(drawn):
            return
        others = listing(question.name for question in drawn if question.name not in fitting)
        found = f"not the regions of {others}" if drawn else "and the votes have none"
        choose = f", or write only {listing(fitting)} with --question" if fitting else ""
        raise InputError(
            f"{self.title} holds {self.holds}, {found}.",
            hint=f"Use --format label-studio{choose}.",
            option="--format",
        )

    def write(self, output: Output, run: Run, selection: Selection) -> Selection:
        questions = drawn_among(question for question, _, _ in selection)
        data = {task: fields for task, fields in run.task_data() if task in selection.tasks}
        examples = examples_of(selection, questions, data, run.label_config)
        unfit: dict[TaskId, str] = {}
        for example in examples:
            if self.needs_labels and not all(region.labels for region in example.regions):
                unfit.setdefault(example.task, "a region that has no label")
            elif why := self.why_unfit(example):
                unfit.setdefault(example.task, why)
        examples = self.without_tasks(run, examples, unfit, "Use --format label-studio.")
        written = self.write_examples(output, run, examples)
        if others := [question.name for question, _ in run.decision if not self.takes(question)]:
            run.decision.polls.ledger.warn(
                f"{self.title} has no place for the answers to {listing(others)}."
            )
        left_out = selection.tasks - {example.task for example in written}
        return selection.without_tasks("on a task that the format cannot hold", left_out)

    def without_tasks(
        self, run: Run, examples: Sequence[Example], unfit: Mapping[TaskId, str], hint: str
    ) -> list[Example]:
        """Leave out the ``unfit`` tasks with a warning, or refuse if no region would be left."""
        reasons = tasks_by_reason(unfit)
        kept = [example for example in examples if example.task not in unfit]
        if unfit and not any(example.regions for example in kept):
            raise InputError(
                f"{self.title} can hold no task that has a region: there are {'; '.join(reasons)}.",
                hint=hint,
                option="--format",
            )
        for reason in reasons:
            run.decision.polls.ledger.warn(f"Left out, as {self.title} cannot hold them: {reason}.")
        return kept
