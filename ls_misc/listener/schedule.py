"""Decide when to check a project next. Times are given by the caller, on any steady clock."""

from math import inf

from ls_misc.studio.backoff import Backoff

# A check starts once events have paused for QUIET seconds, or LONGEST_WAIT after the first event.
QUIET = 0.05
LONGEST_WAIT = 0.5
# Between two checks, the server and any run that waits for the project's lock get a turn.
REST = 0.1
# Label Studio sends some events before the change can be read, so a second check follows.
SECOND_LOOK = 2.0
FIRST_BACKOFF, LONGEST_BACKOFF = 1.0, 60.0
# An event shows that the server is back, so it cuts a longer backoff down to this.
BACKOFF_WITH_EVENT = 5.0
# An idle check, or a small project's sync, ends within this time.
USUAL_DELAY = 3.0


class Schedule:
    """Merges events into checks, adds one on a timer, and backs off after a failure."""

    def __init__(self) -> None:
        self._first_event = inf
        self._last_event = -inf
        # The oldest event that a check has begun to handle, until a check succeeds.
        self._taken_event = inf
        self._timer = self._began = self._ended = -inf
        self._backoff = Backoff(FIRST_BACKOFF, LONGEST_BACKOFF)
        self._backlog = False

    @property
    def has_event(self) -> bool:
        """Whether an event has come since the last check began."""
        return self._first_event < inf

    def lag(self, now: float) -> float:
        """How long the oldest event that is not yet reflected has waited."""
        return max(now - min(self._first_event, self._taken_event), 0.0)

    def is_behind(self, now: float) -> bool:
        """Whether writes are left over, or an event or a check is taking longer than usual."""
        check_seconds = now - self._began if self._began > self._ended else 0.0
        return self._backlog or max(self.lag(now), check_seconds) > USUAL_DELAY

    def note_event(self, now: float) -> None:
        self._first_event, self._last_event = min(self._first_event, now), now

    @property
    def due(self) -> float:
        if backoff := self._backoff.seconds:
            return self._ended + min(backoff, BACKOFF_WITH_EVENT if self.has_event else inf)
        times = [-inf if self._backlog else self._timer]
        if self.has_event:
            times.append(min(self._last_event + QUIET, self._first_event + LONGEST_WAIT))
        elif self._began < self._last_event + SECOND_LOOK:
            times.append(self._last_event + SECOND_LOOK)
        return max(min(times), self._ended + REST)

    def begin(self, now: float) -> bool:
        """Start a check, which covers the events so far. Return whether the timer has run out."""
        self._taken_event, self._first_event = min(self._taken_event, self._first_event), inf
        self._began = now
        return now >= self._timer

    def succeed(self, now: float, poll: float, *, backlog: bool = False) -> None:
        if self._began >= self._timer:
            self._timer = now + poll
        self._ended, self._taken_event, self._backlog = now, inf, backlog
        self._backoff.reset()

    def fail(self, now: float) -> None:
        self._ended = now
        self._backoff.grow()
