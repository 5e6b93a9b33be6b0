"""The record of a project's alerts: which are open, and which receivers have been sent each."""

import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple, get_args

from ls_misc.listener.figures import Figures
from ls_misc.listener.status import ProjectStatus
from ls_misc.quality.figures import Fault
from ls_misc.report.figures import Finding
from ls_misc.state.folder import write_privately
from ls_misc.wording import listing, shortened

logger = logging.getLogger(__name__)

_FORMAT = 1
# A shorter outage, such as a restart of Label Studio, gives no alert.
FAILING_SECONDS, RECOVERED_SECONDS = 60.0, 30.0
# A finding is sent again only once it has been gone for this long, and over this much work.
GONE_SECONDS, GONE_ANNOTATIONS = 3600.0, 200
# Every new project has findings of these kinds, so they wait for this many annotations.
_EARLY_KINDS, _EARLY_ANNOTATIONS = {"no-votes", "lone-votes", "low-agreement"}, 30
# These all say that a person answers without looking. They turn up in any order, on any question.
_GUESSING_KINDS = {"guessing", "rushes", "random"}
# These follow from guessing, so they are no news once that has been sent.
_EFFECTS_OF_GUESSING = {"declining", "below-team", *get_args(Fault)}
_FAILING = "failing"
_LONGEST_LINE = 600


class News(NamedTuple):
    """A line of an alert, and the keys under which it is recorded as sent."""

    text: str
    keys: Sequence[str]
    is_good: bool = False


class _Topic(NamedTuple):
    """What a finding says of one annotator, or of none. As JSON, it is a key in the record."""

    kind: str
    question: str | None
    annotator: str | None

    @property
    def key(self) -> str:
        return json.dumps(self)


@dataclass
class _TopicRecord:
    """The receivers that were ``told`` of a topic, and since when the topic has been ``gone``.

    ``gone`` holds the time, and the project's number of annotations at that time.
    """

    told: list[str] = field(default_factory=list)
    gone: tuple[float, int] | None = None


class Ledger:
    """One project's record of alerts. Times are given by the caller.

    It is a file beside the cache and not in it, since a rebuilt cache would repeat every alert.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._saved = path, ""
        self._created_at: str | None = None
        self._entries: dict[str, _TopicRecord] = {}
        self._figures: Figures | None = None
        # Whether the project is failing, and since when that has been so.
        self._streak: tuple[bool, float] | None = None
        self._failure: News | None = None
        try:
            record = json.loads(path.read_text("utf-8"))
            if record["format"] != _FORMAT:
                raise ValueError
            self._created_at = record["created_at"]
            self._entries = {key: _TopicRecord(**entry) for key, entry in record["entries"].items()}
        except FileNotFoundError:
            pass
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            logger.warning("Cannot read %s, so what is open will be sent once more.", path)

    def note_status(self, status: ProjectStatus, now: float) -> None:
        if status.state == "starting":
            return
        is_failing = status.state == "failing"
        if self._streak is None or self._streak[0] != is_failing:
            self._streak, self._failure = (is_failing, now), None
        if is_failing and now - self._streak[1] >= FAILING_SECONDS:
            text = f"It keeps failing, so predictions may be out of date. {status.detail}"
            self._failure = News(shortened(text, _LONGEST_LINE), [_FAILING])
        elif not is_failing and now - self._streak[1] >= RECOVERED_SECONDS:
            self._failure = News("It works again.", [_FAILING], is_good=True)

    def note_figures(self, figures: Figures, now: float) -> None:
        if figures is self._figures:
            return
        if self._created_at not in (None, figures.created_at):
            self._entries.clear()
        self._figures, self._created_at = figures, figures.created_at
        present = {_FAILING}
        for finding in figures.findings:
            for topic in _topics(finding, figures):
                present.update(_keys_that_cover(topic, figures))
        for key, entry in list(self._entries.items()):
            if entry.gone:
                since, annotations = entry.gone
                work = abs(figures.annotations - annotations)
                if now - since >= GONE_SECONDS and work >= GONE_ANNOTATIONS:
                    del self._entries[key]
            if key in present:
                entry.gone = None
            elif entry.gone is None:
                entry.gone = now, figures.annotations
        self._save()

    def news_for(self, receiver: str) -> Iterator[News]:
        """Yield what is open and has not been sent to ``receiver``, the most urgent first."""
        # A failure is news to whoever has not been told of it, and a recovery to whoever has.
        if self._failure and self._was_told(receiver, [_FAILING]) == self._failure.is_good:
            yield self._failure
        if (figures := self._figures) is None:
            return
        for finding in figures.findings:
            is_early = finding.kind in _EARLY_KINDS and figures.annotations < _EARLY_ANNOTATIONS
            if finding.level != "act" or is_early:
                continue
            new = [
                topic
                for topic in _topics(finding, figures)
                if not self._was_told(receiver, _keys_that_cover(topic, figures))
            ]
            if new:
                yield News(_describe(finding, new, figures), [topic.key for topic in new])

    def note_told(self, receiver: str, news: Sequence[News]) -> None:
        for item in news:
            for key in item.keys:
                entry = self._entries.setdefault(key, _TopicRecord())
                others = [one for one in entry.told if one != receiver]
                entry.told = others if item.is_good else [*others, receiver]
        self._save()

    def _was_told(self, receiver: str, keys: Iterable[str]) -> bool:
        return any(receiver in self._entries[key].told for key in keys if key in self._entries)

    def _save(self) -> None:
        entries = {key: asdict(entry) for key, entry in self._entries.items()}
        text = json.dumps({"format": _FORMAT, "created_at": self._created_at, "entries": entries})
        if text != self._saved:
            self._saved = text
            try:
                write_privately(self._path, text)
            except OSError as error:
                logger.warning("A restart will repeat alerts, as they cannot be kept: %s", error)


def _topics(finding: Finding, figures: Figures) -> list[_Topic]:
    """Topics go by real ids, so that turning ``--anonymise`` on or off repeats no alert."""
    if not finding.annotators:
        return [_Topic(finding.kind, finding.question, None)]
    ids = (figures.real_ids.get(shown, shown) for shown in map(str, finding.annotators))
    return [_Topic(finding.kind, finding.question, annotator) for annotator in ids]


def _keys_that_cover(topic: _Topic, figures: Figures) -> Iterator[str]:
    """Yield the topic's own key, and those of the topics whose alert has said the same."""
    yield topic.key
    if topic.kind in _GUESSING_KINDS | _EFFECTS_OF_GUESSING:
        for question in figures.questions:
            for kind in _GUESSING_KINDS:
                yield _Topic(kind, question.name, topic.annotator).key


def _describe(finding: Finding, new: Sequence[_Topic], figures: Figures) -> str:
    text = finding.title if finding.question is None else f"{finding.question}: {finding.title}"
    if len(new) < len(finding.annotators):
        names = {
            figures.real_ids.get(one.id, one.id): one.name
            for question in figures.questions
            for one in question.annotators
        }
        added = (names.get(str(topic.annotator), "somebody else") for topic in new)
        text += f", now also {listing(added, 3)}"
    text = shortened(f"{text}. {finding.advice}", _LONGEST_LINE)
    return f"{text} Use: {finding.command}" if finding.command else text
