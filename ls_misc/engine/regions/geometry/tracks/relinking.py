"""Mend the tracks of one video that an annotator broke in two, swapped, or left running.

1. Each track is followed through the tracks of each other annotator, which gives its partners.
2. Where its partner changes from one track to another, it proposes to link those two.
3. The annotators vote on each link. Whoever drew the two tracks is against it, but by only half a
   vote if one merely ends where the other begins. The motion of the two boxes has a say too.
   A ground truth decides alone, and is never changed.
4. The two tracks of an accepted link exchange all that comes after it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from ls_misc.engine.data import FloatArray
from ls_misc.engine.regions.geometry.base import Mending
from ls_misc.engine.regions.geometry.tracks.playback import (
    FRAME,
    SIDES,
    Playback,
    Track,
    among_closest,
    bounds_of,
    box_iou,
    corners_of,
)
from ls_misc.engine.regions.marks import Shapes
from ls_misc.engine.regions.neighbours import meeting

# Two tracks may be partners if they have this IoU on one of so many frames.
_LEAST_IOU, _FRAMES_TRIED = 0.4, 32
# They must also be among this many closest pairs that one of them has with the other's annotator.
_CLOSEST = 12
# A track is followed on its key frames and on this many more.
_FRAMES_FOLLOWED = 64
# A change of partner must gain this many frames of full overlap, and this share of the track's.
_CHANGE_FRAMES, _CHANGE_SHARE = 2.0, 0.01
# Boxes are compared on these frames around a crossing, near which people place them badly.
_AROUND_CROSSING = np.array([-24, -12, 12, 24])
# What direction and size each count for, in votes. Either breaks a tie, and only both outvote a
# person: objects that bounce off each other change direction as swapped tracks do, but keep size.
_DIRECTION_VOTE, _SIZE_VOTE = 0.6, 0.7
# Sizes tell two objects apart if their sides differ by about this share.
_DISTINCT_SIZES = 0.2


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


class _Part(NamedTuple):
    """From its ``first`` frame on, a relinked track follows the track ``drawn``."""

    first: int
    drawn: int


def relink(tracks: Shapes, views: Sequence[int], gold: int | None) -> Mending:
    """Mend the tracks of these views, of which ``gold`` is the ground truth."""
    playback = Playback(tracks)
    partners = _partners(tracks, views, playback)

    def is_accepted(link: _Link, alike: Sequence[_Link]) -> bool:
        if gold is not None:
            return link.view == gold
        return _annotator_votes(link, alike, tracks, partners) + _motion_votes(link, playback) > 0

    proposed = _proposed_links(partners, views)
    routes = _routes(link for alike in proposed for link in alike if is_accepted(link, alike))
    ended = {number: track for number, track in _ended(tracks, partners) if views[number] != gold}
    relinked, hosts = {}, {}
    end = max(track.last for track in tracks) + 1
    for number, route in routes.items():
        keys = []
        for (first, drawn), (stop, _) in pairwise([*route, _Part(end, number)]):
            # What is left over where two tracks overlap has no partner of its own.
            if any(first <= one.middle < stop for one in _all_stretches(partners, drawn)):
                keys += list(ended.get(drawn, tracks[drawn]).between(first, stop - 1))
                hosts[drawn] = number
        if keys:
            relinked[number] = Track.of(np.array(keys))
    pieces = {
        drawn: host for drawn, host in hosts.items() if drawn not in relinked and host in relinked
    }
    return Mending(ended | relinked, pieces)


def _ended(tracks: Shapes, partners: _Partners) -> Iterator[tuple[int, Track]]:
    """Each track that was left running after its partners, by index, cut off where they end."""
    for number, track in enumerate(tracks):
        if track.is_open and (stretches := _all_stretches(partners, number)):
            last_drawn = int(track.key_frames[-2, FRAME])
            last = max(last_drawn, *(one.last for one in stretches))
            if last < track.last:
                yield number, Track.of(track.between(track.first, last))


def _all_stretches(partners: _Partners, track: int) -> list[_Stretch]:
    return [stretch for stretches in partners[track].values() for stretch in stretches]


def _partners(tracks: Shapes, views: Sequence[int], playback: Playback) -> _Partners:
    """The stretches on which two tracks follow each other, and not only one the other."""
    followed: dict[tuple[int, int], list[_Stretch]] = defaultdict(list)
    for (track, _), others in _candidates(tracks, views, playback).items():
        for stretch in _follow(track, others, tracks, playback):
            followed[track, stretch.partner].append(stretch)

    partners: list[dict[int, list[_Stretch]]] = [{} for _ in tracks]
    for (track, other), stretches in followed.items():
        for own, theirs in product(stretches, followed.get((other, track), ())):
            both = _Stretch(other, max(own.first, theirs.first), min(own.last, theirs.last))
            if both.first <= both.last:
                partners[track].setdefault(views[other], []).append(both)
    return [
        {view: sorted(stretches, key=lambda one: one.first) for view, stretches in own.items()}
        for own in partners
    ]


def _candidates(
    tracks: Shapes, views: Sequence[int], playback: Playback
) -> Mapping[tuple[int, int], list[int]]:
    """For a track and another view, the tracks of that view which come close enough to follow."""
    # Each column is a pair of tracks.
    pairs = np.array(meeting(np.zeros(len(tracks), int), *bounds_of(tracks)))
    pairs = pairs[:, np.not_equal(*np.take(views, pairs))]
    overlap = playback.overlap(pairs[0], pairs[1], _FRAMES_TRIED)
    is_near = overlap.highest >= _LEAST_IOU
    pairs, similarity = pairs[:, is_near], overlap.mean[is_near]
    track_and_other_view = pairs * (max(views) + 1) + np.take(views, pairs[::-1])
    pairs = pairs[:, among_closest(track_and_other_view, similarity, _CLOSEST)]
    found = defaultdict(list)
    for track, other in sorted(np.hstack([pairs, pairs[::-1]]).T.tolist()):
        found[track, views[other]].append(other)
    return found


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
        # Each of these frames stands for those up to the next.
        boxes, shows = playback.at(np.full(len(frames), track), frames)
        theirs, both = playback.at(np.repeat(others, len(frames)), np.tile(frames, len(others)))
        ious = box_iou(np.tile(boxes, (len(others), 1)), theirs) * both
        gains = ious.reshape(len(others), -1) * shows * np.diff(edges)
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


def _proposed_links(partners: _Partners, views: Sequence[int]) -> Iterable[Sequence[_Link]]:
    """A link for each change of partner, grouped by the two tracks that it joins."""
    proposed: dict[tuple[int, int], list[_Link]] = defaultdict(list)
    for view, own in zip(views, partners, strict=True):
        for stretches in own.values():
            for before, after in pairwise(stretches):
                if before.partner != after.partner:
                    link = _Link(before.last + 1, before, after, view)
                    proposed[before.partner, after.partner].append(link)
    return proposed.values()


def _annotator_votes(
    link: _Link, alike: Sequence[_Link], tracks: Shapes, partners: _Partners
) -> float:
    """The votes for a link less those against it. ``alike`` are the links of the same tracks."""

    def witnesses(track: int, frame: int) -> set[int]:
        """The views that have a partner for the track on this frame."""
        found = partners[track].items()
        return {view for view, own in found if any(s.first <= frame <= s.last for s in own)}

    old, new = link.before.partner, link.after.partner
    early, late = link.before.middle, link.after.middle
    backers = {one.view for one in alike if link.before.first < one.frame <= link.after.last}
    saw_both = witnesses(old, early) & witnesses(new, late)
    against = (saw_both | witnesses(old, late) | witnesses(new, early)) - backers
    is_break = tracks[old].last < late and tracks[new].first > early
    own_vote = 0.5 if is_break else 1
    return len(backers) - len(against) - own_vote


def _motion_votes(link: _Link, playback: Playback) -> float:
    """The votes of direction and size for swapping the link's two tracks, or against it."""
    old, new, frames = link.before.partner, link.after.partner, link.frame + _AROUND_CROSSING
    boxes, shows = playback.at(np.repeat([old, new], len(frames)), np.tile(frames, 2))
    if not shows.all():
        return 0.0
    # The axes are the track, before or after, the earlier or the later frame, and x or y.
    centres = corners_of(boxes).mean(axis=1).reshape(2, 2, 2, 2)
    log_sides = np.log(boxes[:, SIDES]).reshape(2, 2, 2, 2)
    straighter = _gain_of_swap(centres[:, :, 1] - centres[:, :, 0])
    steadier = _gain_of_swap(log_sides.mean(axis=2))
    size_votes = _SIZE_VOTE * np.sign(steadier) if abs(steadier) > 2 * _DISTINCT_SIZES**2 else 0
    return float(_DIRECTION_VOTE * np.sign(straighter) + size_votes)


def _gain_of_swap(values: FloatArray) -> float:
    """How much a swap lessens the squared change in two tracks' values, from before to after."""
    before, after = values[:, 0], values[:, 1]
    return round(float(np.sum((before - after) ** 2) - np.sum((before - after[::-1]) ** 2)), 9)


def _routes(links: Iterable[_Link]) -> dict[int, list[_Part]]:
    """The parts of each track that is relinked, in order of time."""
    links = sorted(links)
    linked = {stretch.partner for link in links for stretch in (link.before, link.after)}
    routes = {track: [_Part(0, track)] for track in linked}
    # For each drawn track, each frame on which it goes over to a route, with that route.
    moves = {track: [(0, track)] for track in linked}
    for frame, before, after, _ in links:
        one = [route for since, route in moves[before.partner] if since <= before.middle][-1]
        _, other = moves[after.partner][-1]
        # Each backer proposes the link, and a swap is proposed for both of its tracks.
        if one == other:
            continue
        exchanged = {one: routes[other][-1].drawn, other: routes[one][-1].drawn}
        for route, drawn in exchanged.items():
            routes[route].append(_Part(frame, drawn))
            moves[drawn].append((frame, route))
    return routes
