"""Embed the listed tasks' pictures in a report, or the reason why one is missing."""

from __future__ import annotations

import logging
import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from ls_misc.errors import InputError, LsMiscError, UnavailableError
from ls_misc.progress import step
from ls_misc.quality.figures import Listing, Window
from ls_misc.report.feedback import Feedback
from ls_misc.report.figures import Report, TaskContent
from ls_misc.report.tasks.panels import Panel, Picture
from ls_misc.settings import Server
from ls_misc.wording import plural

if TYPE_CHECKING:
    from ls_misc.studio.media import Media

logger = logging.getLogger("ls_misc.report")

MAX_FILES, MAX_SECONDS, MAX_EMBEDDED = 200, 30, 4_000_000
_RETRY_SECONDS = 600
_FULL = "the page has all the pictures that it has room for"

# A file's thumbnails, or the reason why there are none.
_Thumbnails = Mapping[Window, Picture] | str
Page = TypeVar("Page", Report, Feedback)


class _File(NamedTuple):
    address: str
    windows: frozenset[Window]


@dataclass
class PictureLoader:
    """Loads pictures, and caches those of its last report, so that the next fetches only new ones.

    Without a ``server`` it loads only the pictures in the tasks' data. ``alias`` is another
    address of the server, which tasks may use.
    """

    server: Server | None = None
    alias: str | None = None
    _cache: dict[_File, tuple[_Thumbnails, float]] = field(
        default_factory=dict, compare=False, repr=False
    )

    @step("Fetching pictures")
    def embed(self, report: Page) -> Page:
        wanted = defaultdict(set)
        for content in report.tasks.values():
            for panel in (panel for shown in content.panels.values() for panel in shown.rows):
                if panel.preview.address:
                    wanted[panel.preview.address].add(panel.window)
        if not wanted:
            return report
        from ls_misc.studio.media import Media  # Slow to import.

        files = (_File(address, frozenset(windows)) for address, windows in wanted.items())
        server, project = self.server, report.project
        with Media(server, project, self.alias) if server and project else nullcontext() as media:
            found = dict(zip(wanted, self._load(files, media), strict=True))
        for reason, n in Counter(m for m in found.values() if isinstance(m, str)).most_common(3):
            logger.info("Left out %s: %s", plural(n, "picture"), reason)
        return replace(report, tasks={k: _filled(one, found) for k, one in report.tasks.items()})

    def _load(self, files: Iterable[_File], media: Media | None) -> Iterator[_Thumbnails]:
        """Yield each file's thumbnails. Files are fetched one at a time, to spare the server."""
        clock = media.clock if media else time.monotonic
        start, stopped = clock(), "the time for pictures ran out"
        deadline, sizes = start + MAX_SECONDS, dict[str, int]()
        old, self._cache = {file: k for file, k in self._cache.items() if k[1] > start}, {}
        for file in files:
            try:
                if not file.address.startswith("data:"):
                    _server(media).route(file.address)
                if len(self._cache) >= MAX_FILES or sum(sizes.values()) > MAX_EMBEDDED:
                    raise InputError(_FULL)
                if file not in old and clock() >= deadline:
                    raise InputError(stopped)
                self._cache[file] = old.get(file) or _fetch(file, media, deadline - clock(), start)
            except UnavailableError as error:
                stopped, deadline = str(error), start
                yield stopped
            except InputError as error:
                yield str(error)
            else:
                if not isinstance(made := self._cache[file][0], str):
                    sizes |= {picture.id: len(picture.source) for picture in made.values()}
                yield made if sum(sizes.values()) <= MAX_EMBEDDED else _FULL


def _filled(content: TaskContent, found: Mapping[str, _Thumbnails]) -> TaskContent:
    def fill(panel: Panel) -> Panel:
        if isinstance(made := found.get(panel.preview.address, ""), str):
            return panel._replace(missing=made)
        return panel._replace(picture=made[panel.window])

    panels = {k: Listing(v.total, list(map(fill, v.rows))) for k, v in content.panels.items()}
    return replace(content, panels=panels)


def _fetch(
    file: _File, media: Media | None, seconds: float, now: float
) -> tuple[_Thumbnails, float]:
    """Return a file's thumbnails or the reason why not, and the time until which to cache that."""
    from ls_misc.report.tasks.thumbnails import thumbnails

    try:
        if file.address.startswith("data:"):
            content = _decoded(file.address)
        else:
            content = _server(media).download(file.address, seconds)
        return thumbnails(content, file.windows), math.inf
    except UnavailableError:
        raise
    except LsMiscError as error:
        return str(error), now + _RETRY_SECONDS


def _server(media: Media | None) -> Media:
    if media is None:
        raise InputError("this report was made without the server")
    return media


def _decoded(uri: str) -> bytes:
    from ls_misc.output.pictures import embedded
    from ls_misc.studio.media import check_size

    check_size(len(uri) * 3 // 4)
    return embedded(uri)
