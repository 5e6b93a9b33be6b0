"""Join the regions that several controls label, such as a segment with a speaker and a mood.

The editor stores such a region as one item for each control, all with one id. Each control is a
question of its own, so each has merged the region. Here the later questions' regions take the id
and the place of the first one's, so that the region is written, asked about and linked once.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

from msgspec import structs

from ls_misc.engine.data import NO_GOLD
from ls_misc.polls.outcome import Outcome
from ls_misc.questions.base import Question
from ls_misc.questions.regions.answers import Drawing, Mark, Region, drawings_in
from ls_misc.questions.regions.question import NO_ID, drawn_among
from ls_misc.records.tasks import AnnotatorId

_Marks = Mapping[AnnotatorId, Mark]


def join_shared_regions(
    questions: Sequence[Question], outcomes: Mapping[str, Outcome]
) -> dict[str, Outcome]:
    """Return the outcomes, in which the regions that annotators drew as one have one id."""
    joined = dict(outcomes)
    drawn = [question for question in drawn_among(questions) if question.name in outcomes]
    for first, later in combinations(drawn, 2):
        if (first.to_name, first.shape) == (later.to_name, later.shape):
            joined[later.name] = _joined(joined[first.name], joined[later.name])
    return joined


def _joined(first: Outcome, later: Outcome) -> Outcome:
    """The ``later`` outcome, with its regions joined to those of the ``first``."""
    earlier = dict(zip(first.poll.items.names, _marks_by_region(first), strict=True))
    partners: dict[Region, Region] = {}
    for item, regions in zip(later.poll.items.names, _marks_by_region(later), strict=True):
        partners |= _partners(regions, earlier.get(item, {}))
    if not partners:
        return later
    answers = [
        Drawing(_as_part_of(partners[r], r) if r in partners else r for r in drawing)
        for drawing in drawings_in(later)
    ]
    shown = zip(answers, later.visible, strict=True)
    return replace(later, answers=[answer if is_shown else None for answer, is_shown in shown])


def _marks_by_region(outcome: Outcome) -> Iterator[dict[Region, _Marks]]:
    """Each item's regions with their marks. Where there is ground truth, only that counts."""
    poll = outcome.poll
    who = [poll.annotators.names[code] for code in poll.annotators.codes.tolist()]
    counts = (poll.is_ground_truth | (poll.gold == NO_GOLD)[poll.items.codes]).tolist()
    for drawing in drawings_in(outcome):
        yield {
            region: {who[row]: mark for row, mark in region.marks.items() if counts[row]}
            for region in drawing
        }


def _partners(
    regions: Mapping[Region, _Marks], earlier: Mapping[Region, _Marks]
) -> dict[Region, Region]:
    """Pair each region with an earlier one, if at least half who marked both drew them as one."""
    owners = {key: region for region, marks in earlier.items() for key in _keys(marks)}
    n_as_one = Counter(
        (region, owners[key])
        for region, marks in regions.items()
        for key in _keys(marks)
        if key in owners
    )
    partners: dict[Region, Region] = {}
    taken = {region.id for region in regions}
    for (region, other), count in n_as_one.most_common():
        n_both = len(regions[region].keys() & earlier[other].keys())
        if 2 * count >= n_both and region not in partners and other.id not in taken:
            partners[region] = other
            taken.add(other.id)
    return partners


def _keys(marks: _Marks) -> list[Hashable]:
    """What the items of one annotator's region have in common."""
    return [
        (who, mark.id, mark.place.stored)
        for who, mark in marks.items()
        if not mark.id.startswith(NO_ID)
    ]


def _as_part_of(first: Region, region: Region) -> Region:
    """The region with the id and the place of the ``first``, less the labels that it repeats."""
    controls = {control for control, _ in first.label}
    label = tuple(pair for pair in region.label if pair[0] not in controls)
    return structs.replace(
        region, question=first.question, number=first.number, fields=first.fields, label=label
    )
