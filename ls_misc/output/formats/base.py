"""What the writer of every format provides."""

from abc import ABC, abstractmethod
from typing import ClassVar

from ls_misc.decide.decision import Decision
from ls_misc.output.options import Output
from ls_misc.output.selection import Selection
from ls_misc.run import Run


class Writer(ABC):
    """Checks that a format suits a decision, and writes the selected answers.

    Attributes
    ----------
    only_regions
        The format holds regions and no other answers.
    whole_tasks
        A task with an answer below ``--min-confidence`` is left out altogether, because a missing
        answer would read as "nothing ticked".
    """

    only_regions: ClassVar[bool] = False
    whole_tasks: ClassVar[bool] = False

    def check(self, decision: Decision) -> None:  # noqa: B027 (most formats hold any question)
        """Raise ``InputError`` if the format cannot hold the decision's questions."""

    @abstractmethod
    def write(self, output: Output, run: Run, selection: Selection) -> Selection:
        """Write the whole output or none of it, and return the answers that went in.

        Warnings go to the decision's ledger.
        """
