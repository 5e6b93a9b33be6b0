"""How sure a task must be before we stop asking for votes. Importing this module costs nothing."""

from dataclasses import dataclass

from ls_misc.errors import InputError


@dataclass(frozen=True)
class Target:
    """Ask for votes on a task until it reaches ``confidence`` or has ``max_votes`` of them."""

    confidence: float
    max_votes: int = 7

    def __post_init__(self) -> None:
        if not 0 < self.confidence < 1:
            raise InputError(
                f"--target-confidence lies between 0 and 1, such as 0.9, not {self.confidence:g}."
            )
        if self.max_votes < 2:
            raise InputError(f"--max-votes must be at least 2, not {self.max_votes}.")
