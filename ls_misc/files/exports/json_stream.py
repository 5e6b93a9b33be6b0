"""Read the objects in a JSON file a few at a time, so that its size does not matter.

msgspec decodes the objects of a list in batches. It refuses some of what Label Studio can write
(NaN, half an emoji) and does not say on which line a file is broken, so the standard decoder takes
every batch that msgspec refuses. Both give the same values, also for integers past 64 bits.
"""

import json
import re
from collections.abc import Generator, Iterator, Sequence
from typing import Any, TextIO

import msgspec

from ls_misc.errors import InputError, TooLargeError
from ls_misc.files.limits import MAX_RECORD_CHARACTERS, MB
from ls_misc.files.source import Source
from ls_misc.records import Json

_BLOCK = MB
# The objects of this many characters still fit the processor's cache.
_BATCH = 2**15
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
# The longest token that fails where it starts when cut short: an escaped surrogate pair.
_LONGEST_TOKEN = 12
_decode = json.JSONDecoder().raw_decode
_decode_list = msgspec.json.Decoder(list[dict[str, Any]]).decode


def json_objects(source: Source) -> Generator[Json, None, None]:
    """The objects of a top-level list, of several such lists in a row, or of JSON Lines."""
    with source.text() as stream:
        cursor = _Cursor(stream, source.name)
        while mark := cursor.peek():
            if mark == "[":
                yield from _list(cursor)
            else:
                yield cursor.take_object()


def _list(cursor: "_Cursor") -> Iterator[Json]:
    cursor.skip()
    while cursor.peek() != "]":
        yield from cursor.take_batch() or [cursor.take_object()]
        if cursor.peek() == ",":
            cursor.skip()
        elif cursor.peek() != "]":
            raise cursor.fault("expecting , or ]")
    cursor.skip()


class _Cursor:
    """A position in a window of text that slides over the stream."""

    def __init__(self, stream: TextIO, name: str) -> None:
        self._stream, self._name = stream, name
        self._text, self._at = "", 0
        self._lines_before = self._n_objects = 0
        self._refused_until = 0

    def peek(self) -> str:
        """Move to the next character that is not a space, and return it. Empty at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more():
                return ""
        self._at = found.start()
        return found[0]

    def skip(self) -> None:
        self._at += 1

    def take_batch(self) -> Sequence[Json]:
        """Take the next objects of a list, or none if they need the standard decoder."""
        if self._at < self._refused_until:
            return []
        if len(self._text) - self._at < _BLOCK:
            self._read_more()
        end = self._end_of_batch()
        try:
            objects = _decode_list(f"[{self._text[self._at : end]}]")
        except (msgspec.DecodeError, RecursionError):
            self._refused_until = end
            return []
        self._at = end
        self._n_objects += len(objects)
        return objects

    def _end_of_batch(self) -> int:
        """Where the braces next balance after ``_BATCH`` characters, or else the window's end.

        Braces in strings can mislead this, but a batch that ends within an object never decodes.
        """
        text, start = self._text, self._at
        end = text.find("}", start + _BATCH) + 1
        depth = text.count("{", start, end) - text.count("}", start, end)
        while end and depth > 0:
            start, end = end, text.find("}", end) + 1
            depth += text.count("{", start, end) - 1
        return end or len(text)

    def take_object(self) -> Any:
        if self.peek() != "{":
            raise self.fault("expecting an object, such as a task")
        while True:
            try:
                value, self._at = _decode(self._text, self._at)
            except json.JSONDecodeError as error:
                self._recover(error)
            except (RecursionError, ValueError):
                raise self.fault("a value is nested too deeply, or has too many digits") from None
            else:
                self._n_objects += 1
                return value

    def fault(self, problem: str) -> InputError:
        line = self._lines_before + self._text.count("\n", 0, self._at) + 1
        if self._at >= len(self._text):
            problem = "the file ends too soon"
        return InputError(
            f"{self._name}, line {line:,} (record {self._n_objects + 1:,}) is not valid JSON for "
            f"an export: {problem}. Mend it, or export the project again."
        )

    def _recover(self, error: json.JSONDecodeError) -> None:
        """Read on if the window may have cut the object short, and raise otherwise."""
        in_string = error.msg.startswith("Unterminated string")
        if (in_string or error.pos >= len(self._text) - _LONGEST_TOKEN) and self._read_more():
            return
        self._at = len(self._text) if in_string else error.pos
        raise self.fault(error.msg.lower().removesuffix(" at")) from None

    def _read_more(self) -> bool:
        n_unread = len(self._text) - self._at
        if n_unread >= MAX_RECORD_CHARACTERS:
            raise TooLargeError(
                f"{self._name}: record {self._n_objects + 1:,} is larger than the limit of "
                f"{MAX_RECORD_CHARACTERS // MB} MiB. An export should be a list of tasks."
            )
        # Doubling the window keeps the retries on a long object linear in its length.
        more = self._stream.read(max(_BLOCK, min(n_unread, MAX_RECORD_CHARACTERS - n_unread)))
        if more:
            self._lines_before += self._text.count("\n", 0, self._at)
            self._text, self._at = self._text[self._at :] + more, 0
            self._refused_until = 0
        return bool(more)
