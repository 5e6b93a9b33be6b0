"""Each person across all questions: how much they did, and how well."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from ls_misc.engine.quality.numeric import median_by
from ls_misc.quality.figures import Annotator, Estimate, figure
from ls_misc.quality.names import Names
from ls_misc.records.tasks import AnnotatorId
from ls_misc.report.figures import Person, QuestionFlag, QuestionReport
from ls_misc.report.progress import DAY, Work, day_of


def people(questions: Sequence[QuestionReport], work: Work, names: Names) -> list[Person]:
    """Return a row for everybody who has a vote: the flagged first, and then the busiest."""
    records: dict[AnnotatorId, dict[str, Annotator]] = defaultdict(dict)
    for question in questions:
        for annotator in question.annotators:
            records[annotator.id][question.name] = annotator
    who, keys = work.annotators.codes, work.annotators.names
    codes = {names.person_id(key): code for code, key in enumerate(keys) if key is not None}
    # The last entry stays empty. It serves a reviewer who only edited the annotations of others.
    size = len(keys) + 1
    counts, seconds = np.bincount(who, minlength=size), median_by(who, work.seconds, size)
    dated, times = who[work.dated], work.done_at[work.dated]
    n_dated, last = np.bincount(dated, minlength=size), np.zeros(size)
    np.maximum.at(last, dated, times)
    days_and_people = np.unique((times // DAY).astype(int) * size + dated)
    n_days = np.bincount(days_and_people % size, minlength=size)

    def person(key: AnnotatorId, own: dict[str, Annotator]) -> Person:
        code = codes.get(key, -1)
        # If most of a person's annotations were imported, their dates are the import's.
        is_dated = 2 * n_dated[code] > counts[code]
        return Person(
            id=key,
            name=next(iter(own.values())).name,
            annotations=int(counts[code]),
            per_day=figure(n_dated[code] / n_days[code]) if is_dated else None,
            median_seconds=figure(seconds[code]),
            last_active=day_of(last[code]) if last[code] else None,
            accuracy=_weighted_mean((one.accuracy, one.judged) for one in own.values()),
            f1=_weighted_mean((one.f1, one.judged) for one in own.values()),
            scores={q: s.value for q, one in own.items() if (s := one.accuracy or one.f1)},
            flags=[QuestionFlag(q, f.kind, f.text) for q, one in own.items() for f in one.flags],
        )

    found = [person(key, own) for key, own in records.items()]
    return sorted(found, key=lambda one: (not one.flags, -one.annotations))


def _weighted_mean(figures: Iterable[tuple[Estimate | None, int]]) -> float | None:
    known = [(estimate.value, weight) for estimate, weight in figures if estimate]
    total = sum(weight for _, weight in known)
    return figure(sum(value * weight for value, weight in known) / total) if total else None
