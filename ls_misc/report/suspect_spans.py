"""The spans that their tasks' texts dispute, as rows of the report and as a finding."""

from collections.abc import Iterator

from ls_misc.polls.suspect_spans import SuspectSpan
from ls_misc.quality.figures import Listing
from ls_misc.quality.names import Names
from ls_misc.report.figures import Excerpt, Finding, SuspectSpanRow
from ls_misc.run import Run
from ls_misc.wording import plural, shortened

_CHARACTERS_AROUND, _LONGEST_SPAN = 60, 200


def list_suspect_spans(run: Run, names: Names, n_rows: int) -> Listing[SuspectSpanRow]:
    """Return the most suspect spans of all questions. An anonymous report gets no task's text."""

    def row(question: str, span: SuspectSpan) -> SuspectSpanRow:
        label, task = names.classes_of(question).label, names.task(span.task)
        text = str(run.decision.polls.content[question].values[span.task])
        return SuspectSpanRow(
            task=task,
            url=run.url_of(task),
            question=question,
            kind=span.kind,
            excerpt=None if names.is_anonymous else excerpt_of(text, span),
            given=span.given and label(span.given),
            suggested=span.suggested and label(span.suggested),
            score=span.score,
        )

    found = [(q.name, span) for q, outcome in run.decision for span in outcome.suspect_spans]
    found.sort(key=lambda pair: pair[1].score)
    return Listing(len(found), [row(*pair) for pair in found[:n_rows]])


def excerpt_of(text: str, span: SuspectSpan) -> Excerpt:
    first, stop = max(span.start - _CHARACTERS_AROUND, 0), span.end + _CHARACTERS_AROUND
    return Excerpt(
        start=span.start,
        end=span.end,
        before=("…" if first else "") + text[first : span.start],
        text=shortened(span.text, _LONGEST_SPAN),
        after=text[span.end : stop] + ("…" if stop < len(text) else ""),
    )


def suspect_span_findings(suspects: Listing[SuspectSpanRow]) -> Iterator[Finding]:
    if suspects.total:
        yield Finding(
            "note",
            f"{plural(suspects.total, 'span')} may be missed, stray or mislabelled",
            "Similar words were marked otherwise on other tasks. None of them was changed, and "
            "their tasks have lower scores.",
            section="suspect-spans",
            kind="suspect-spans",
        )
