"""Turn the cells of a CSV, TSV or JSON-MIN export back into the result items of regions.

A cell lists the ``value`` of each of a control's items, with the size of the image. Their types
and ids are gone, but all the items of one region repeat its place, which joins them again.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from ls_misc.records import Json
from ls_misc.records.items import ANSWER_KEYS, as_drawn, is_region
from ls_misc.records.places import PLACE_KEYS, STORAGE

_SIZE = ("original_width", "original_height")
# The first of these keys that a value has tells which tool drew it.
_TOLD_BY = {stored.told_by: shape for shape, stored in STORAGE.items() if stored.told_by}
_IMAGE_SHAPES = {shape for shape, stored in STORAGE.items() if stored.is_on_image}


class RegionControl(NamedTuple):
    """A control that ``draws`` regions, or that only labels them or is asked of them."""

    name: str
    type: str
    draws: bool

    @property
    def is_asked(self) -> bool:
        return self.type in ANSWER_KEYS and not self.draws


def types_in(cell: Any) -> set[str]:
    """The type that each of the cell's regions seems to have. Other cells have none."""
    values = (v for v in (cell if isinstance(cell, list) else [cell]) if is_region({"value": v}))
    return set(filter(None, map(_type_of, values)))


def _type_of(value: Json) -> str | None:
    # An answer may come with the labels of its region, so it is looked for first.
    types = [key for key in ANSWER_KEYS if key in value]
    if isinstance(value.get("text"), list):
        types.append("textarea")
    shapes = [shape for key, shape in _TOLD_BY.items() if key in value]
    # The key of the labels names the type, unless the shape holds its labels itself.
    types += [shape for shape in shapes if STORAGE[shape].labels_key]
    types += [key for key in value if key.endswith("labels")]
    types += shapes
    return next(iter(types), None)


def column_type(types: Collection[str]) -> str:
    """The type of a whole column, in which some values may lack their label or their answer."""
    return min(types, key=lambda t: (t in _IMAGE_SHAPES, t.endswith("labels"), t))


def is_on_image(kind: str) -> bool:
    return kind.removesuffix("labels") in _IMAGE_SHAPES


def drawing_types(types: Collection[str]) -> set[str]:
    """Which of a file's types draw regions. ``Labels`` and ``Taxonomy`` may only name another's."""
    drawing = set(types) - ANSWER_KEYS.keys() - {"textarea"}
    if not drawing.isdisjoint(_IMAGE_SHAPES):
        drawing.discard("labels")
    return drawing or {"taxonomy"}


def region_items(cells: Sequence[tuple[RegionControl, Sequence[Json]]]) -> list[Json]:
    """The items of one annotation.

    Different controls that draw on one place are taken to label one region.
    Where several regions lie on one place, an answer could belong to any of them. Each then gets
    an item without the answer, which is counted as unusable.
    """
    items, numbers = [], dict[str, int]()
    drawn: dict[int, Counter[str]] = defaultdict(Counter)
    for control, values in sorted(cells, key=lambda cell: not cell[0].draws):
        keys = (repr([value.get(key) for key in PLACE_KEYS]) for value in map(as_drawn, values))
        places = [numbers.setdefault(key, len(numbers)) for key in keys]
        seen, n_values = Counter[int](), Counter(places)
        for value, place in zip(values, places, strict=True):
            seen[place] += 1
            drawn[place][control.name] += control.draws
            n_regions = max(*drawn[place].values(), n_values[place])
            if control.is_asked and n_regions > 1:
                blank = {key: value[key] for key in PLACE_KEYS if key in value}
                if seen[place] == 1:
                    items += [_item(control, blank, place, n + 1) for n in range(n_regions)]
            else:
                items.append(_item(control, value, place, seen[place]))
    return items


def _item(control: RegionControl, value: Json, place: int, nth: int) -> Json:
    head = {"id": f"{place}-{nth}", "from_name": control.name, "type": control.type}
    return {**head, **{key: value[key] for key in _SIZE if key in value}, "value": value}
