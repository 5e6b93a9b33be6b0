"""Point out tasks that stayed apart, and the option that would rightly pair them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ls_misc.files.exports.flat_export import FlatExport
from ls_misc.files.pooling.holdings import Entry, Holding
from ls_misc.files.tables.headings import option
from ls_misc.records.tasks import TaskId
from ls_misc.wording import listing, plural


def advice_on(
    records: Iterable[tuple[TaskId, Entry]], holdings: Sequence[Holding]
) -> Iterator[str]:
    """Name the field that says most about a task, if most tasks are lone copies by that field.

    A shorter one, such as a row number, may be equal on tasks that have nothing in common. It is
    named only if the copies differ in nothing but prose that a flat export may have as answers.
    """
    sizes = sum((holding.sizes for holding in holdings), Counter[str]())
    prose = set().union(*(h.export.prose for h in holdings if isinstance(h.export, FlatExport)))
    tasks: dict[TaskId, Mapping[str, int]] = {}
    n_annotations = Counter[TaskId]()
    for task, entry in records:
        tasks[task] = entry.values
        n_annotations[task] += len(entry.authors)
    lone = [values for task, values in tasks.items() if n_annotations[task] < 2]
    for rank, (field, _) in enumerate(sizes.most_common(None if prose else 1)):
        groups = defaultdict(list)
        for values in lone:
            if field in values:
                groups[values[field]].append(values)
        copies = [group for group in groups.values() if len(group) > 1]
        n_copies = sum(map(len, copies))
        if len(groups) < 2 or 2 * n_copies <= len(tasks):
            continue
        differing = [n for n in sizes if any(_n_values(group, n) > 1 for group in copies)]
        # Copies may differ in whom they were given to. Questions on one passage differ in more.
        most = max(len(holdings), *map(len, copies))
        if not rank and all(_n_values(tasks.values(), name) <= most for name in differing):
            fix = f"If they are the same tasks, pass {option('match-on', field)}"
        elif differing and prose.issuperset(differing):
            named = " ".join(option("question", name) for name in differing)
            fix = f"If the annotators wrote that, pass --label-config, or {named}"
        else:
            continue
        but = f" but differ in {listing(differing)}" if differing else ""
        yield (
            f"{plural(n_copies, 'task')} share their {field!r} with another{but}, and count "
            f"apart. {fix}"
        )
        return


def _n_values(tasks: Iterable[Mapping[str, int]], field: str) -> int:
    return len({values.get(field) for values in tasks})
