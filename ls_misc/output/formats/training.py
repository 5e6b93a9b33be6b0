"""What the formats for training on regions share."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from ls_misc.collect.ledger import Ledger
from ls_misc.decide.decision import Decision
from ls_misc.errors import InputError
from ls_misc.output.examples import Example, class_ids, examples_of
from ls_misc.output.formats.base import Writer
from ls_misc.output.options import Output
from ls_misc.output.selection import Selection
from ls_misc.questions.regions.question import drawn_among
from ls_misc.questions.regions.shapes import Shape
from ls_misc.records.tasks import TaskId
from ls_misc.run import Run
from ls_misc.wording import listing, plural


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
    """

    only_regions = True
    title: ClassVar[str]
    holds: ClassVar[str]
    shapes: ClassVar[tuple[type[Shape], ...]]

    @abstractmethod
    def why_unfit(self, example: Example) -> str | None:
        """Return why the format cannot hold an example, in words that complete "a task with"."""

    @abstractmethod
    def write_examples(
        self, path: str | Path, examples: Sequence[Example], classes: Mapping[str, int]
    ) -> list[str]:
        """Write all the examples or none, and return any warnings. ``classes`` gives the ids."""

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
        ledger = run.decision.polls.ledger
        examples = examples_of(run, selection)
        classes = class_ids(run.decision, self.shapes, run.label_config)
        examples = self._without_unfit_tasks(examples, ledger)
        ledger.warn(*self.write_examples(output.path, examples, classes))
        if others := [question.name for question, _ in run.decision if not question.is_drawn]:
            ledger.warn(f"{self.title} has no place for the answers to {listing(others)}.")
        left_out = selection.tasks - {example.task for example in examples}
        return selection.without_tasks("on a task that the format cannot hold", left_out)

    def _without_unfit_tasks(self, examples: list[Example], ledger: Ledger) -> list[Example]:
        unfit: dict[TaskId, str] = {}
        for example in examples:
            if not all(region.labels for region in example.regions):
                unfit.setdefault(example.task, "a region that has no label")
            elif why := self.why_unfit(example):
                unfit.setdefault(example.task, why)
        by_reason = defaultdict(list)
        for task, why in unfit.items():
            by_reason[why].append(task)
        reasons = [
            f"{plural(len(tasks), 'task')} with {why} ({listing(tasks, 3)})"
            for why, tasks in by_reason.items()
        ]
        kept = [example for example in examples if example.task not in unfit]
        if unfit and not any(example.regions for example in kept):
            raise InputError(
                f"{self.title} can hold no task that has a region: there are {'; '.join(reasons)}.",
                hint="Use --format label-studio.",
                option="--format",
            )
        for reason in reasons:
            ledger.warn(f"Left out, as {self.title} cannot hold them: {reason}.")
        return kept
