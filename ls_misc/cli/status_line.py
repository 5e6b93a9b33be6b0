"""A line on the terminal that names the step under way, once a command has taken a while."""

import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

QUIET_SECONDS = 2.0
_REDRAW_SECONDS = 0.25


class StatusLine:
    """It is redrawn by a thread of its own, for the length of a ``with`` block."""

    def __init__(self) -> None:
        self._text: str | None = None
        self._width = 0
        self._lock, self._ended = threading.Lock(), threading.Event()

    def __enter__(self) -> "StatusLine":
        threading.Thread(target=self._keep_drawing, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._ended.set()
        self.show(None)

    def show(self, text: str | None) -> None:
        """Show this text from the next redraw on. ``None`` erases the line at once."""
        with self._lock:
            self._text = text
            if text is None:
                self._draw("")

    @contextmanager
    def erased(self) -> Iterator[None]:
        """Keep the line off the terminal while the block prints."""
        with self._lock:
            self._draw("")
            yield

    def _keep_drawing(self) -> None:
        started = time.monotonic()
        while not self._ended.wait(_REDRAW_SECONDS):
            seconds = time.monotonic() - started
            with self._lock:
                if self._text and seconds >= QUIET_SECONDS:
                    self._draw(f"[{seconds:.0f} s] {self._text}")

    def _draw(self, line: str) -> None:
        # A line that wraps cannot be erased, and a character may take two columns.
        size = 1 if line.isascii() else 2
        line = "".join(filter(str.isprintable, line))
        line = line[: (shutil.get_terminal_size().columns - 1) // size]
        if line or self._width:
            click.echo(f"\r{' ' * self._width}\r{line}", err=True, nl=False)
        self._width = size * len(line)
