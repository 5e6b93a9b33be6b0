"""Decide a poll of drawings: match the marks, fuse the real ones, and vote on their labels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress, pairwise
from typing import Any, NamedTuple

import numpy as np

from ls_misc.engine.data import NO_GOLD, TIE_TOLERANCE, IntArray
from ls_misc.engine.project_wide import project_wide_call, section
from ls_misc.engine.regions.geometry.base import Geometry
from ls_misc.engine.regions.marks import Marks
from ls_misc.engine.regions.matching import crowded_scenes, safe_marks
from ls_misc.engine.regions.merging import Merged, merge, merge_objects
from ls_misc.polls.classes import decide_classes
from ls_misc.polls.columns import Column
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Item, Poll
from ls_misc.questions.regions.answers import (
    Drawing,
    Mark,
    Naming,
    Region,
    RegionOutcome,
    expected_f1,
)
from ls_misc.questions.regions.shapes import Place, Shape
from ls_misc.questions.regions.tagged import TaggedTexts
from ls_misc.records.tasks import TaskId

# Whoever is unsure of a region tends not to mark it, so those who do mark it differ on its label
# mostly by slips. See ``engine/uncertainty.py`` for the hard share.
_HARD_SHARE_OF_LABELS = 0.2


class _Scenes(NamedTuple):
    """The engine's input, with the poll's row of each view and the ``Mark`` behind each mark."""

    marks: Marks
    rows: IntArray
    sources: Sequence[Mark]


def crowded_tasks(poll: Poll[Drawing[Mark]], shape: Shape) -> dict[TaskId, str]:
    """The tasks whose marks are too many to match, each with what it has too much of."""
    n_marks = np.fromiter(map(len, poll.answers.names), int)[poll.answers.codes]
    if np.bincount(poll.items.codes, n_marks).max() <= safe_marks(shape.geometry):
        return {}
    marks, rows, _ = _scenes(poll, shape)
    items = poll.items.codes[rows[marks.scenes.searchsorted(range(len(marks.n_views)))]]
    crowded = crowded_scenes(shape.geometry, marks)
    return {poll.tasks[items[scene]]: reason for scene, reason in crowded.items()}


def decide_drawings(
    name: str,
    poll: Poll[Drawing[Mark]],
    fitter: Fitter,
    shape: Shape,
    show: Callable[[Naming], str],
) -> RegionOutcome:
    """Merge the marks into regions, and then decide the label of each."""
    scenes = _scenes(poll, shape)
    merged = merge(shape.geometry, scenes.marks, fitter.memo(name))
    return _outcome(name, poll, fitter, shape, show, scenes, merged, None)


def revise_drawings(
    name: str,
    outcome: RegionOutcome,
    fitter: Fitter,
    shape: Shape,
    show: Callable[[Naming], str],
    tagged: TaggedTexts,
) -> RegionOutcome:
    """Judge the spans again with what the tagger expects. The marks stay matched as they are."""
    poll, marks, rows = outcome.poll, outcome.marks, outcome.view_rows
    tasks = list(map(poll.tasks.__getitem__, poll.items.codes[rows[marks.views]].tolist()))
    marks = replace(marks, expected=tagged.span_chances(tasks, marks.shapes))
    merged = merge_objects(outcome.geometry, marks, outcome.merged.objects)
    scenes = _Scenes(marks, rows, outcome.source_marks)
    return _outcome(name, poll, fitter, shape, show, scenes, merged, tagged)


def _outcome(
    name: str,
    poll: Poll,
    fitter: Fitter,
    shape: Shape,
    show: Callable[[Naming], str],
    scenes: _Scenes,
    merged: Merged,
    tagged: TaggedTexts | None,
) -> RegionOutcome:
    """Make a region of each object that the merge has kept, and decide its label."""
    scene_items = np.zeros(len(merged.n_real), np.int64)
    scene_items[scenes.marks.scenes] = poll.items.codes[scenes.rows]
    items = scene_items[merged.scenes]

    kept = list(_fused(name, poll, shape, scenes, merged, items))
    by_item: list[list[int]] = [[] for _ in poll.items.names]
    for number, item in enumerate(items[merged.kept].tolist()):
        by_item[item].append(number)
    unlabelled = [[kept[number] for number in own] for own in by_item]
    with section("labels"):
        labels = _decide_labels(name, poll, fitter, unlabelled, show, tagged)
    if labels:
        kept = _labelled(kept, labels)
    drawings = [Drawing(kept[number] for number in own) for own in by_item]

    n_true = np.bincount(scene_items, merged.n_real, len(drawings)).astype(float)
    tied = np.abs(merged.probability - 0.5) <= TIE_TOLERANCE
    return RegionOutcome(
        poll,
        drawings,
        expected_f1(drawings, n_true),
        np.bincount(items[tied], minlength=len(drawings)) > 0,
        fits=labels.fits if labels else (),
        split_votes=np.zeros(len(drawings), bool),  # Only a single region's label can be split.
        geometry=project_wide_call("geometry", shape.geometry.fitted, scenes.marks),
        marks=scenes.marks,
        merged=merged,
        view_rows=scenes.rows,
        source_marks=scenes.sources,
        kept=kept,
        labels=labels,
        n_true=n_true,
    )


def pair_off(
    given: Sequence[Drawing],
    true: Sequence[Drawing],
    shape: Shape,
    geometry: Geometry,
    *,
    by_label: bool = True,
) -> list[list[tuple[Any, Any]]]:
    """For each pair of drawings, merged or not, the pairs of their regions that match."""
    from ls_misc.engine.quality.drawings import Drawings

    owners, regions, kinds, shapes = [], [], [], []
    for number, pair in enumerate(zip(given, true, strict=True)):
        drawn = [
            (2 * number + side, region, _place(region, shape))
            for side, drawing in enumerate(pair)
            for region in drawing
        ]
        for layer in {place.layer for *_, place in drawn}:
            found = [entry for entry in drawn if entry[2].layer == layer]
            owners += [owner for owner, *_ in found]
            regions += [region for _, region, _ in found]
            kinds += [(layer, by_label and region.label) for _, region, _ in found]
            shapes += [place.shape for place in shape.common_frame([p for *_, p in found])]
    pairs, codes = np.arange(len(given)), Column.of(kinds).codes
    both = Drawings(geometry, pairs.repeat(2), np.array(owners, int), codes, geometry.pack(shapes))
    matches: list[list[tuple[Any, Any]]] = [[] for _ in given]
    for number, one, other in both.partners(2 * pairs, 2 * pairs + 1).T.tolist():
        matches[number].append((regions[one], regions[other]))
    return matches


def _place(region: Mark | Region, shape: Shape) -> Place:
    """A region's place, read without the task's text as merged ones are, so that offsets agree."""
    if isinstance(region, Region):
        return shape.read(region.fields, None)
    return shape.read(region.place.fields, None) if shape.needs_source else region.place


def _scenes(poll: Poll[Drawing[Mark]], shape: Shape) -> _Scenes:
    """A scene for each item, or for each of its layers, such as the channels of a recording."""
    drawings = poll.votes()
    rows: list[int] = []
    sizes, views, sources = [], [], []
    for first, end in pairwise([0, *np.cumsum(poll.votes_per_item).tolist()]):
        drawn = list(chain.from_iterable(drawings[first:end]))
        seats = [seat for seat, vote in enumerate(drawings[first:end]) for _ in vote]
        layers = [one.place.layer for one in drawn]
        for layer in sorted(set(layers), key=repr) or [None]:
            is_on = [own == layer for own in layers]
            found = list(compress(drawn, is_on))
            places = shape.common_frame([one.place for one in found])
            views += [len(rows) + seat for seat in compress(seats, is_on)]
            for one, place in zip(found, places, strict=True):
                sources.append(one if place is one.place else Mark(one.id, place, one.label))
            rows += range(first, end)
            sizes.append(end - first)
    words = Column.of([mark.place.words for mark in sources]).sorted().with_known_names("words")
    marks = Marks(
        scenes=np.repeat(np.arange(len(sizes)), sizes),
        annotators=poll.annotators.codes[rows],
        is_ground_truth=poll.is_ground_truth[rows],
        views=np.array(views, np.int64),
        labels=Column.of([mark.label for mark in sources]).sorted().codes,
        shapes=shape.geometry.pack([mark.place.shape for mark in sources]),
        words=np.where(words.holds([None]), -1, words.codes) if any(words.names) else None,
    )
    return _Scenes(marks, np.array(rows), sources)


def _fused(
    name: str, poll: Poll, shape: Shape, scenes: _Scenes, merged: Merged, items: IntArray
) -> Iterator[Region]:
    """Yield a region, as yet without a label, for each object that the merge has kept."""
    members: dict[int, dict[int, Mark]] = {o: {} for o in np.flatnonzero(merged.kept).tolist()}
    rows = scenes.rows[scenes.marks.views].tolist()
    # An annotator's label and answers are those of the host, and not of its pieces.
    objects = np.where(merged.is_piece, -1, merged.objects).tolist()
    for found, row, mark in zip(objects, rows, scenes.sources, strict=True):
        if found in members:
            members[found][row] = mark
    support = np.where(poll.gold == NO_GOLD, poll.n_cast, np.inf)[items].tolist()
    item_of, anchors, real = items.tolist(), merged.anchors.tolist(), merged.probability.tolist()
    numbers, shapes = Counter[object](), merged.shapes.tolist()
    for found, marks in members.items():
        task, index = poll.items.names[item_of[found]]
        numbers[task] += 1
        fields = shape.write(shapes[found], scenes.sources[anchors[found]].place)
        fields = fields if index is None else {**fields, "item_index": index}
        yield Region(name, numbers[task], fields, marks, support[found], real[found])


def _decide_labels(
    name: str,
    poll: Poll,
    fitter: Fitter,
    drawings: Sequence[Sequence[Region]],
    show: Callable[[Naming], str],
    tagged: TaggedTexts | None,
) -> Outcome[Naming] | None:
    """Decide the label of each region, by the votes of those who marked it."""
    items, votes = list[Item](), []
    for item, drawing in zip(poll.items.names, drawings, strict=True):
        for region in drawing:
            for row, mark in region.marks.items():
                if mark.label is not None:
                    votes.append((len(items), row, mark.label))
            items.append(Item(item.task, region))
    if not votes:
        return None
    codes, rows, answers = zip(*votes, strict=True)
    asked = poll.on_items(Column(items, np.array(codes)), rows, answers)
    asked = asked.with_known_annotators().with_known_answers()
    if len(asked.answers.names) == 1:  # With one label in the whole project, nothing is in doubt.
        n_items = len(asked.items.names)
        sure, tied = np.ones(n_items), np.zeros(n_items, bool)
        outcome = Outcome(asked, [asked.answers.names[0]] * n_items, sure, tied)
    else:
        chances = tagged.label_chances(asked) if tagged else None
        fitter = fitter.expecting_hard_share(_HARD_SHARE_OF_LABELS)
        # Where most regions have one vote, a method can settle on the commonest label for all.
        outcome = decide_classes(name, asked, fitter, show=show, among_votes=True, chances=chances)
        outcome = outcome.with_ground_truth()
    return outcome


def _labelled(regions: Sequence[Region], labels: Outcome[Naming]) -> list[Region]:
    """Give each region its label, and multiply its confidence by that of the label."""
    decided = zip(
        labels.poll.parts(Region), labels.answers, labels.confidence.tolist(), strict=True
    )
    labelled = {
        region.identity: region.with_label(label or (), sure) for region, label, sure in decided
    }
    return [labelled.get(region.identity, region) for region in regions]
