"""Results as text: their figures, and a few lines on each for the terminal."""

from collections.abc import Callable, Iterator, Sequence

from ls_misc.quality.figures import Estimate
from ls_misc.report.figures import Contestant, Group, Result
from ls_misc.wording import decimal, percent, plural, shortened

_ROWS_SHOWN, _CLASSES_SHOWN = 5, 3
_Form = Callable[[float], str]


def amount(value: float) -> str:
    """Format with two decimals, or with more where two would hide a small number."""
    return f"{value:.3g}" if 0 < abs(value) < 0.1 else decimal(value)


def points(rating: float) -> str:
    return str(round(rating))


def interval(estimate: Estimate, form: _Form) -> str:
    if estimate.low is None:
        return f"up to {form(estimate.high or 0)}"
    end = "or more" if estimate.high is None else f"to {form(estimate.high)}"
    return f"{form(estimate.low)} {end}"


def result_lines(result: Result) -> Iterator[str]:
    yield f"Result on {result.question} by {' and '.join(result.by)}, with 95% intervals:"
    if result.ranking:
        everybody = result.ranking.contestants
        rows = [_contestant(one, everybody[-1].league > 1) for one in everybody]
    else:
        rows = [_group(group, result.classes.rows) for group in result.groups.rows]
    yield from (f"  {row}" for row in rows[:_ROWS_SHOWN])
    if len(rows) > _ROWS_SHOWN:
        yield f"  {len(rows) - _ROWS_SHOWN:,} more in the report"
    yield from (f"  {note}" for note in result.notes)


def _contestant(one: Contestant, is_split: bool) -> str:
    league = f" (league {one.league})" if is_split else ""
    return (
        f"{_name([one.name])}{league}: rating {_figure(one.rating, points)}, wins "
        f"{_figure(one.win_rate, percent)} of {plural(one.comparisons, 'comparison')}"
    )


def _group(group: Group, classes: Sequence[str]) -> str:
    shares = sorted(
        zip(classes, group.shares, strict=True), key=lambda e: -e[1].value if e[1] else 0
    )
    figures = [f"{_name([name])} {_figure(e, percent)}" for name, e in shares[:_CLASSES_SHOWN]]
    text = f"mean {_figure(group.mean, amount)}" if group.mean else ", ".join(figures)
    return f"{_name(group.values)}: {text} on {plural(group.tasks, 'task')}"


def _name(values: Sequence[str]) -> str:
    """Join the values on one line, so that no value can pass for a line of the summary."""
    return " / ".join(shortened(" ".join(value.split())) for value in values)


def _figure(estimate: Estimate | None, form: _Form) -> str:
    return f"{form(estimate.value)} ({interval(estimate, form)})" if estimate else "undefined"
