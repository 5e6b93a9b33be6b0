"""The wait between tries of something that keeps failing."""

from dataclasses import dataclass


@dataclass
class Backoff:
    """``seconds`` is 0 until a failure, then ``first``, and doubles with each up to ``longest``."""

    first: float
    longest: float
    seconds: float = 0.0

    def grow(self) -> None:
        self.seconds = min(max(2 * self.seconds, self.first), self.longest)

    def reset(self) -> None:
        self.seconds = 0.0
