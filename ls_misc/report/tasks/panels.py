"""What a row of the page shows of its task, as plain data. None of it is in the JSON."""

from dataclasses import dataclass
from typing import NamedTuple

from ls_misc.quality.figures import WHOLE, Line, Listing, Sketch, Window


@dataclass(frozen=True, kw_only=True)
class Preview:
    """One thing that annotators were shown: a ``text``, named ``rows``, or a file.

    Attributes
    ----------
    name, item
        Its object tag (``None`` matches any tag), and its index among that tag's files.
    title
        Its field of the task's data.
    medium
        What kind of file it is, in a word. The ``text`` is then the file's name.
    address
        A picture's address.
    """

    name: str | None = ""
    item: int | None = None
    title: str = ""
    text: str = ""
    rows: Listing[tuple[str, str]] | None = None
    medium: str = ""
    address: str = ""

    def __str__(self) -> str:
        if self.rows:
            return "; ".join(": ".join(filter(None, row)) for row in self.rows.rows)
        return f"{self.medium} {self.text}".strip()


class Picture(NamedTuple):
    """``source`` is a ``data:`` URI. Equal pictures have the same ``id``."""

    id: str
    source: str
    size: tuple[int, int]


class Panel(NamedTuple):
    """A preview with the ``marks`` on it, and its ``picture`` or why that is ``missing``."""

    preview: Preview
    marks: Sketch | None
    picture: Picture | None = None
    missing: str = ""

    @property
    def window(self) -> Window:
        return self.marks.window if self.marks else WHOLE

    @property
    def line(self) -> Line:
        """The line with the most marks, for a row that has room for only one."""
        lines = self.marks.lines.rows if self.marks else [Line("", "", [])]
        return max(lines, key=lambda line: sum(bool(part.standing) for part in line.parts))

    @property
    def is_drawn(self) -> bool:
        """Whether the row's sketch already shows this panel. A sketch of one line does not."""
        is_compared = self.marks is not None and self.marks.lines.total > 1
        return is_compared and bool(self.picture or not self.preview.address)
