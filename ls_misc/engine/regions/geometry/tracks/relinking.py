"""Mend the tracks of one video that an annotator broke in two, swapped, or left running.

1. Each track is followed through the tracks of each other annotator, which gives its partners.
2. Where its partner changes from one track to another, it proposes to link those two.
3. The annotators vote on each link. Whoever drew the two tracks is against it, but by only half a
   vote if one merely ends where the other begins.
4. The two tracks of an accepted link exchange all that comes after it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from ls_misc.engine.data import FloatArray, IntArray
from ls_misc.engine.regions.geometry.tracks.playback import (
    FRAME,
    Playback,
    Track,
    bounds_of,
    corners_of,
)
from ls_misc.engine.regions.marks import Shapes
from ls_misc.engine.regions.neighbours import meeting

# Two tracks may be partners if they have this IoU on one of so many frames.
_LEAST_IOU, _FRAMES_TRIED = 0.4, 32
# A track is followed on its key frames and on this many more.
_FRAMES_FOLLOWED = 64
# A change of partner must gain this many frames of full overlap, and this share of the track's.
_CHANGE_FRAMES, _CHANGE_SHARE = 2.0, 0.01
# The direction of a track is taken over this many frames.
_HEADING_FRAMES = 24


class _Stretch(NamedTuple):
    """The frames on which a track runs with this ``partner``."""

    partner: int
    first: int
    last: int

    @property
    def middle(self) -> int:
        return (self.first + self.last) // 2


class _Link(NamedTuple):
    """The claim of a ``view`` that one track of somebody else's goes on as another of theirs."""

    frame: int
    before: _Stretch
    after: _Stretch
    view: int


# For each track, its stretches in order of time with the tracks of each other view.
_Partners = Sequence[Mapping[int, Sequence[_Stretch]]]


def relink(tracks: Shapes, views: IntArray) -> dict[int, Track | None]:
    """The tracks that change, by index. One that has become part of another is ``None``."""
    playback = Playback(tracks)
    partners = _partners(tracks, views.tolist(), playback)
    ended = {}
    for number, track in enumerate(tracks):
        # Whoever forgets to end a track leaves its last box standing until the video ends.
        if track.is_open and (stretches := _all_stretches(partners, number)):
            last = max(int(track.key_frames[-2, FRAME]), *(one.last for one in stretches))
            if last < track.last:
                ended[number] = Track.of(track.between(track.first, last))
    changes: dict[int, Track | None] = dict(ended)
    end = max(track.last for track in tracks) + 1
    for number, route in _routes(_accepted_links(tracks, partners, playback)).items():
        keys = []
        for (first, source), (stop, _) in pairwise([*route, (end, number)]):
            # What is left over where two tracks overlap has no partner of its own.
            if any(first <= one.middle < stop for one in _all_stretches(partners, source)):
                keys += list(ended.get(source, tracks[source]).between(first, stop - 1))
        changes[number] = Track.of(np.array(keys)) if keys else None
    return changes


def _all_stretches(partners: _Partners, track: int) -> list[_Stretch]:
    return [stretch for stretches in partners[track].values() for stretch in stretches]


def _partners(tracks: Shapes, views: Sequence[int], playback: Playback) -> _Partners:
    """The stretches on which two tracks follow each other, and not only one the other."""
    first, second = meeting(np.zeros(len(tracks), int), *bounds_of(tracks))
    apart = np.take(views, first) != np.take(views, second)
    first, second = first[apart], second[apart]
    near = playback.overlap(first, second, _FRAMES_TRIED).highest >= _LEAST_IOU
    pairs = np.column_stack([first[near], second[near]]).tolist()
    ordered = sorted([*pairs, *(pair[::-1] for pair in pairs)])
    followed: dict[tuple[int, int], list[_Stretch]] = defaultdict(list)
    for (track, _), group in groupby(ordered, lambda pair: (pair[0], views[pair[1]])):
        for stretch in _follow(track, [other for _, other in group], tracks, playback):
            followed[track, stretch.partner].append(stretch)

    partners: list[dict[int, list[_Stretch]]] = [{} for _ in tracks]
    for (track, other), stretches in followed.items():
        for own in stretches:
            for theirs in followed.get((other, track), ()):
                both = _Stretch(other, max(own.first, theirs.first), min(own.last, theirs.last))
                if both.first <= both.last:
                    partners[track].setdefault(views[other], []).append(both)
    return [
        {view: sorted(stretches, key=lambda one: one.first) for view, stretches in own.items()}
        for own in partners
    ]


def _follow(track: int, others: list[int], tracks: Shapes, playback: Playback) -> list[_Stretch]:
    """Which of one annotator's tracks runs with this track, from its first frame to its last."""
    own = tracks[track]
    # A few frames rule out the tracks that only pass by. The key frames then place each change.
    for more in (np.zeros(0, int), own.key_frames[:, FRAME].astype(int)):
        if len(others) == 1:
            return [_Stretch(others[0], own.first, own.last)]
        _, spread = playback.sample(np.array([track]), _FRAMES_FOLLOWED)
        ends = [end for other in others for end in (tracks[other].first, tracks[other].last + 1)]
        frames = np.unique(np.clip([own.first, *spread, *ends, *more], own.first, own.last))
        edges = np.append(frames, own.last + 1)
        rows, columns = np.repeat(others, len(frames)), np.tile(frames, len(others))
        ious = np.nan_to_num(playback.iou(np.full(len(rows), track), rows, columns))
        gains = ious.reshape(len(others), -1) * np.diff(edges)
        cost = _CHANGE_FRAMES + _CHANGE_SHARE * float(gains.max(axis=0).sum())
        stretches = [
            _Stretch(others[row], int(edges[start]), int(edges[stop]) - 1)
            for row, start, stop in _best_path(gains, cost)
        ]
        others = sorted({stretch.partner for stretch in stretches})
    return stretches


def _best_path(gains: FloatArray, cost: float) -> Iterator[tuple[int, int, int]]:
    """The runs ``(row, start, stop)`` across the columns that gain most, at a cost for each change.

    This is Viterbi's path, found with a round for each change and not for each column.
    """
    totals = np.pad(np.cumsum(gains, axis=1), ((0, 0), (1, 0)))
    scores = totals
    while True:
        # What it is worth to change to each row at each column.
        entries = scores.max(axis=0) - cost - totals
        entries[:, 0] = 0
        better = totals + np.maximum.accumulate(entries, axis=1)
        if (better - scores).max() < 1e-6:
            break
        scores = better
    stop = gains.shape[1]
    while stop:
        row = int(scores[:, stop].argmax())
        start = int(entries[row, :stop].round(6).argmax())
        yield row, start, stop
        stop = start


def _accepted_links(tracks: Shapes, partners: _Partners, playback: Playback) -> list[_Link]:
    """The links that have more votes for them than against, in order of time."""
    proposed: dict[tuple[int, int], list[_Link]] = defaultdict(list)
    views = {s.partner: view for own in partners for view, found in own.items() for s in found}
    for track, own in enumerate(partners):
        for stretches in own.values():
            for before, after in pairwise(stretches):
                if before.partner != after.partner:
                    link = _Link(before.last + 1, before, after, views[track])
                    proposed[before.partner, after.partner].append(link)

    def witnesses(track: int, frame: int) -> set[int]:
        """The views that have a partner for the track on this frame."""
        found = partners[track].items()
        return {view for view, own in found if any(s.first <= frame <= s.last for s in own)}

    accepted = []
    for (old, new), links in proposed.items():
        for link in links:
            early, late = link.before.middle, link.after.middle
            backers = {
                one.view for one in links if link.before.first < one.frame <= link.after.last
            }
            saw_both = witnesses(old, early) & witnesses(new, late)
            against = (saw_both | witnesses(old, late) | witnesses(new, early)) - backers
            is_break = tracks[old].last < late and tracks[new].first > early
            lead = len(backers) - len(against) - (0.5 if is_break else 1)
            if lead > 0 or (lead == 0 and _is_smoother(playback, old, new, link.frame)):
                accepted.append(link)
    return sorted(accepted)


def _is_smoother(playback: Playback, old: int, new: int, frame: int) -> bool:
    """Whether two tracks that cross on this frame would keep their directions better if swapped."""
    frames = frame + _HEADING_FRAMES * np.arange(-2, 3) // 2
    boxes, shows = playback.at(np.repeat([old, new], len(frames)), np.tile(frames, 2))
    centres = corners_of(boxes).mean(axis=1).reshape(2, len(frames), 2)
    before, after = centres[:, 1] - centres[:, 0], centres[:, -1] - centres[:, -2]
    return bool(shows.all() and np.sum((before - after[::-1]) ** 2) < np.sum((before - after) ** 2))


def _routes(links: Sequence[_Link]) -> dict[int, list[tuple[int, int]]]:
    """For each track that is relinked, its parts as ``(first frame, track that was drawn)``."""
    linked = {stretch.partner for link in links for stretch in (link.before, link.after)}
    routes = {track: [(0, track)] for track in linked}
    # For each drawn track, the route that it is part of from each frame on.
    carriers = {track: [(0, track)] for track in linked}
    for frame, before, after, _ in links:
        one = [route for since, route in carriers[before.partner] if since <= before.middle][-1]
        _, other = carriers[after.partner][-1]
        # Each backer proposes the link, and a swap is proposed for both of its tracks.
        if one != other:
            for route, source in ((one, routes[other][-1][1]), (other, routes[one][-1][1])):
                routes[route].append((frame, source))
                carriers[source].append((frame, route))
    return routes
