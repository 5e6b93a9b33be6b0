"""Work out the questions from the annotations, for an export that comes without its config."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ls_misc.errors import TooLargeError
from ls_misc.questions.base import Question, UnusableAnswerError
from ls_misc.questions.config.markup import MAX_CONTROLS
from ls_misc.questions.config.parse import LabelConfig
from ls_misc.questions.kinds.multiple_choice import MultipleChoice
from ls_misc.questions.kinds.number import Number
from ls_misc.questions.kinds.pairwise import Pairwise
from ls_misc.questions.kinds.rating import Rating
from ls_misc.questions.kinds.selection import parse_labels
from ls_misc.questions.kinds.single_choice import SingleChoice
from ls_misc.questions.kinds.taxonomy import Taxonomy
from ls_misc.questions.options import Label, Path, as_path, is_one_branch
from ls_misc.records import Json
from ls_misc.records.tasks import CACHED_RESULTS, Result, Task


@dataclass
class _Control:
    """What the results of one control have in common."""

    kinds: set[str] = field(default_factory=set)
    to_names: set[str] = field(default_factory=set)
    paths: set[Path] = field(default_factory=set)
    per_item: bool = False
    per_region: bool = False
    nested: bool = False
    multiple: bool = False

    def see(self, item: Json) -> None:
        kind = str(item.get("type"))
        self.kinds.add(kind)
        self.to_names.add(str(item.get("to_name", "")))
        self.per_item |= item.get("item_index") is not None
        self.per_region |= "region" in item
        if kind in ("choices", "taxonomy"):
            self._see_labels(item.get("value", {}).get(kind))

    def _see_labels(self, raw: Any) -> None:
        try:
            paths = [as_path(label) for label in parse_labels(raw, nested=True)]
        except UnusableAnswerError:
            return  # It is reported when the votes are collected.
        self.paths.update(paths)
        self.nested |= any(isinstance(entry, list) for entry in raw)
        self.multiple |= bool(paths) and not is_one_branch(paths)

    def question(self, name: str) -> Question | None:
        to_name = min(self.to_names - {""}, default="")
        common: dict[str, Any] = {"name": name, "to_name": to_name, "per_item": self.per_item}
        paths = sorted(self.paths)
        if self.per_region:
            return None
        if "choices" in self.kinds:
            options: list[Label] = [path if self.nested else path[0] for path in paths]
            kind = MultipleChoice if self.multiple else SingleChoice
            return kind(**common, options=options, nested=self.nested)
        if "taxonomy" in self.kinds:
            return Taxonomy(**common, options=paths)
        if "rating" in self.kinds:
            return Rating(**common, highest=math.inf)
        if "number" in self.kinds:
            return Number(**common)
        return Pairwise(**common) if "pairwise" in self.kinds else None

    @property
    def title(self) -> str:
        return ", ".join(sorted(self.kinds)) + (" per region" if self.per_region else "")


def infer_config(tasks: Iterable[Task]) -> LabelConfig:
    """The config that the annotations imply, with its questions in order of name.

    A choice is multiple if anyone ticked several options. Conditions cannot be inferred.
    """
    controls: dict[str, _Control] = defaultdict(_Control)
    seen: dict[int, Result] = {}
    for task in tasks:
        for annotation in task.annotations:
            result = annotation.result
            if annotation.cancelled or id(result) in seen:
                continue
            if len(seen) >= CACHED_RESULTS:
                seen.clear()
            seen[id(result)] = result
            for item in result:
                if isinstance(name := item.get("from_name"), str):
                    controls[name].see(item)
            if len(controls) > MAX_CONTROLS:
                raise TooLargeError(
                    f"The annotations answer more than {MAX_CONTROLS:,} controls, which is the "
                    "limit. If a Repeater made them, pass the project's --label-config."
                )
    found = {name: controls[name].question(name) for name in sorted(controls)}
    return LabelConfig(
        questions=[question for question in found.values() if question],
        not_aggregated={name: controls[name].title for name in found if not found[name]},
        inferred=True,
    )
