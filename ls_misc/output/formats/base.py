"""What the writer of every format provides."""

from abc import ABC, abstractmethod
from typing import ClassVar

from ls_misc.decide.decision import Decision
from ls_misc.output.options import Output
from ls_misc.output.selection import Selection
from ls_misc.questions.base import Question
from ls_misc.run import Run


class Writer(ABC):
    """Checks that a format suits a decision, and writes the selected answers.

    Attributes
    ----------
    whole_tasks
        A task with an answer below ``--min-confidence`` is left out altogether, because a missing
        answer would read as "nothing ticked".
    """

    whole_tasks: ClassVar[bool] = False

    def takes(self, question: Question) -> bool:
        """Whether the answers to a question go into the output."""
        return True

    def check(self, decision: Decision) -> None:  # noqa: B027 (most formats hold any question)
        """Raise ``InputError`` if the format cannot hold the decision's questions."""

    @abstractmethod
    def write(self, output: Output, run: Run, selection: Selection) -> Selection:
        """Write the whole output or none of it, and return the answers that went in.

        Warnings go to the decision's ledger.
        """
