"""The account of what was read, so that nothing is dropped silently."""

from collections import Counter
from dataclasses import dataclass, field

from ls_misc.wording import listing


@dataclass
class Ledger:
    """What was read, what was left out and why, and what the admin should know."""

    tasks: int = 0
    unlabelled_tasks: int = 0
    annotations: int = 0
    votes: int = 0
    annotators: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    not_aggregated: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def leave_out(self, reason: str, count: int) -> None:
        if count:
            self.left_out[reason] += count

    def describe_left_out(self) -> str:
        """A sentence for an error message, or nothing if all was counted."""
        reasons = listing(f"{why} ({n:,})" for why, n in self.left_out.items())
        return f"Left out: {reasons}." if reasons else ""
