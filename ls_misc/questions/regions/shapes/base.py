"""What every kind of region can do: be read from a result item, and be written to one.

The marks of one scene (one text, recording or image) go this way::

    places = shape.common_frame([shape.read(item, source) for item in items])
    packed = shape.geometry.pack([place.shape for place in places])
    fields = shape.write(fused, like=places[most_central])
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from msgspec import Struct

from ls_misc.questions.base import UnusableAnswerError
from ls_misc.records import Json

if TYPE_CHECKING:
    from ls_misc.engine.regions.geometry.base import Geometry

EMPTY = "empty region"
MALFORMED = "malformed region"
DECIMALS = 4
# Above any time in nanoseconds, and far from overflow when squared.
_LARGEST = 1e20
# The types of a number in JSON. ``True`` is none, though it is an instance of ``int``.
NUMBERS = (float, int)

Size = tuple[int, int]


class Place(Struct, frozen=True, cache_hash=True):
    """Where one annotator's mark lies.

    Attributes
    ----------
    kind
        The shape that read it.
    shape
        The mark as the engine's geometry takes it.
    stored
        The mark in Label Studio's own terms, in an order that only ``kind`` knows. A tuple is
        hashable, and a fraction of the size of the JSON that it stands for.
    size
        The width and height of the image in pixels, if known.
    words
        The marked text, if known.
    layer
        Marks on different layers, such as the channels of a recording, never match.
    """

    kind: Shape
    shape: Any
    stored: tuple[Any, ...]
    size: Size | None = None
    words: str | None = None
    layer: Hashable = None

    @property
    def fields(self) -> Json:
        """The fields of a result item that stores exactly this mark. Each call makes new ones."""
        return self.kind._fields(self)


@dataclass(frozen=True)
class Shape(ABC):
    """One kind of region. Its settings come from the object tag.

    To add a shape:

    1. Write its ``Geometry`` in ``engine/regions/geometry/``, unless one there fits. If one
       mark can mix up two objects, or hold only part of one, give it ``mended``.
    2. Write a subclass in this folder, and a row of ``STORAGE`` in ``records/places.py``.
    3. Register it in ``SHAPES``, in this folder's ``__init__.py``.
    4. Give it a sketch in ``report/sketches/``, unless it is a span, a segment or on an image.
    5. Add a sample to ``tests/questions/shapes/samples.py``.

    Attributes
    ----------
    noun
        What messages call it.
    objects, tools
        The object tags that it is drawn on, and the control tags that are made to draw it.
    label_tools
        Other control tags that draw it on those objects.
    takes_labels
        Whether a separate ``Labels`` on the same object labels its regions.
    match
        When two marks count as alike, as the report words it.
    keys
        The keys of an item's ``value`` that say where the region is.
    needs_source
        Whether ``read`` can use the task data that the object tag shows.
    unmoved
        A region that is this similar to the one in our stored prediction is not rewritten.
    """

    noun: ClassVar[str]
    objects: ClassVar[tuple[str, ...]]
    tools: ClassVar[tuple[str, ...]] = ()
    label_tools: ClassVar[tuple[str, ...]] = (
        *("labels", "taxonomy"),
        *("hypertextlabels", "paragraphlabels", "timeserieslabels", "timelinelabels"),
    )
    takes_labels: ClassVar[bool] = False
    match: ClassVar[str] = "share at least half of what they cover together"
    keys: ClassVar[tuple[str, ...]]
    needs_source: ClassVar[bool] = False
    unmoved: ClassVar[float] = 0.97

    @classmethod
    def on_object(cls, attributes: Mapping[str, str]) -> Shape:
        """The shape on an object tag with these attributes, whose names are in lower case."""
        return cls()

    @property
    @abstractmethod
    def geometry(self) -> Geometry:
        """How the engine compares and fuses it. Imported on use, as some need large libraries."""

    @abstractmethod
    def read(self, item: Json, source: object) -> Place:
        """The mark in a result item, cleaned so that Label Studio accepts it in a prediction.

        ``source`` is the task data that the object tag shows, or ``None`` if that is unknown.
        Whatever the item holds, the only error is ``UnusableAnswerError``.
        """

    def common_frame(self, places: Sequence[Place]) -> Sequence[Place]:
        """The places of one scene, in their order, with shapes that can be compared.

        A mark alone may not say enough: it can lack the image's size, or have been drawn on a
        smaller copy. Each place that comes back knows its frame, so ``write`` needs only ``like``.
        The frame does not depend on the order of the places.
        """
        return places

    @abstractmethod
    def write(self, shape: Any, like: Place) -> Json:
        """The fields of a result item for a fused shape, all but its labels.

        ``like`` is a mark of the same object, out of ``common_frame``: one that has this very shape
        if there is one, and else the most central. It supplies what cannot be computed. Its own
        fields come back if the shapes are equal, or if Label Studio cannot store the fused one.
        """

    @abstractmethod
    def show(self, place: Place) -> str:
        """The place as short text, for a table."""

    @abstractmethod
    def _fields(self, place: Place) -> Json:
        """``place.stored`` as JSON."""

    def _cleaned(self, draft: Json, like: Place) -> Json:
        """A fused shape's fields, held to the same rules as an annotator's."""
        try:
            return self.read(draft, None).fields
        except UnusableAnswerError:
            return like.fields


def value_of(item: Json) -> Json:
    value = item.get("value")
    if not isinstance(value, dict):
        raise UnusableAnswerError(MALFORMED)
    return value


def number(raw: Any) -> float:
    """A coordinate as a float. Anything that is not a finite number is refused."""
    # The comparison is false for NaN, and adding zero turns -0.0 into 0.0.
    if type(raw) in NUMBERS and -_LARGEST < raw < _LARGEST:
        return float(raw) + 0.0
    raise UnusableAnswerError(MALFORMED)


def numbers(raw: Sequence[Any]) -> list[float]:
    """Many coordinates, each as ``number`` has it."""
    found = [x + 0.0 for x in raw if type(x) in NUMBERS and -_LARGEST < x < _LARGEST]
    if len(found) < len(raw):
        raise UnusableAnswerError(MALFORMED)
    return found


def index(raw: Any) -> int:
    """An offset or a frame: a whole number from zero, which a table may have made a float."""
    if type(raw) in NUMBERS and 0 <= raw < 2**40 and raw == int(raw):
        return int(raw)
    raise UnusableAnswerError(MALFORMED)


def check_order(start: float, end: float) -> None:
    """Refuse a stretch that is empty or ends before it starts."""
    if start >= end:
        raise UnusableAnswerError(EMPTY if start == end else MALFORMED)


def same(shape: Sequence[float], other: Sequence[float]) -> bool:
    """Whether two shapes are equal but for rounding, which a mean of equal numbers has."""
    return all(map(_is_close, shape, other))


def _is_close(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=1e-14, abs_tol=1e-12)


def brief(value: float, decimals: int = 1) -> str:
    """A number as short text: ``12.5``, ``12``."""
    return repr(round(value, decimals) + 0.0).removesuffix(".0")
