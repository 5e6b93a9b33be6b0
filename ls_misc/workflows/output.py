"""Write a decision to a file, in any format, for ``aggregate`` and ``export`` alike."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ls_misc.collect.too_large import describe_too_large
from ls_misc.decide.accuracy import ExpectedWrong
from ls_misc.decide.summary import Summary
from ls_misc.errors import TooFewVotesError, TooLargeError
from ls_misc.output.options import Output
from ls_misc.output.selection import Selection, ThinnedClass
from ls_misc.quality.names import Names
from ls_misc.run import Run
from ls_misc.settings import STANDARD_STREAM
from ls_misc.wording import listing, percent, plural, quoted

_CLASSES_SHOWN, _ANNOTATORS_SHOWN = 3, 5


@dataclass(frozen=True)
class ThinnedAnnotator:
    """A confidence limit has ``left_out`` answers on some of a person's ``total`` lone tasks."""

    name: str
    left_out: int
    total: int


@dataclass(frozen=True, kw_only=True)
class OutputSummary(Summary):
    """A summary, and what went into the file.

    Attributes
    ----------
    not_exported
        How many answers did not go in, by reason.
        Each region is an answer, and so is "nothing here".
    incomplete_tasks, dropped_tasks, doubtful_tasks
        The tasks that the confidence limit left with only some of their answers, with none, and
        without their regions.
    thinned_classes
        The classes that lost answers to that limit, those that lost the largest share first.
    thinned_annotators
        The same for the people whose lone votes it left out.
    too_few_votes, min_votes
        The tasks that were left out for having fewer votes than that.
    outdated
        How many of the file's tasks have an answer from before the guideline changed.
    exported_wrong
        ``expected_wrong`` for the file.
    """

    output: str
    format: str
    exported_tasks: int
    exported_answers: int
    exported_regions: int
    not_exported: Mapping[str, int]
    incomplete_tasks: int
    dropped_tasks: int
    doubtful_tasks: int
    thinned_classes: Sequence[ThinnedClass]
    thinned_annotators: Sequence[ThinnedAnnotator]
    exported_wrong: ExpectedWrong | None
    too_few_votes: int
    min_votes: int
    outdated: int

    def lines(self) -> Iterable[str]:
        yield from super().lines()
        if self.not_exported:
            yield f"Not exported: {describe_left_out(self.not_exported)}"
        if self.too_few_votes:
            yield (
                f"The file lacks {plural(self.too_few_votes, 'task')} with fewer than "
                f"{self.min_votes} votes. To keep them, pass --min-votes 1."
            )
        if self.doubtful_tasks:
            yield f"Too doubtful to export: the regions of {plural(self.doubtful_tasks, 'task')}"
        if self.incomplete_tasks or self.dropped_tasks:
            yield (
                f"--min-confidence leaves {plural(self.incomplete_tasks, 'task')} incomplete, "
                f"and {self.dropped_tasks:,} out altogether"
            )
        if self.thinned_classes:
            yield "Thinned most: " + "; ".join(
                f"{quoted(one.label)} in {one.question} loses {one.left_out:,} of {one.total:,} "
                f"({percent(one.left_out / one.total)})"
                for one in self.thinned_classes[:_CLASSES_SHOWN]
            )
        if self.thinned_annotators:
            losses = (
                f"{one.name} loses {one.left_out:,} of {plural(one.total, 'task')} "
                f"({percent(one.left_out / one.total)})"
                for one in self.thinned_annotators
            )
            yield (
                f"Lone votes dropped: {listing(losses, _ANNOTATORS_SHOWN)}. A lone vote's "
                "confidence depends on who cast it, so more votes can change whose work is kept."
            )
        if self.outdated:
            yield describe_outdated(self.outdated, "file")
        regions = f" ({plural(self.exported_regions, 'region')})" if self.exported_regions else ""
        yield (
            f"Exported {plural(self.exported_answers, 'answer')}{regions} on "
            f"{plural(self.exported_tasks, 'task')} to "
            f"{'standard output' if self.output == STANDARD_STREAM else self.output}"
        )
        if self.exported_wrong and self.exported_wrong != self.expected_wrong:
            yield f"Expected wrong among those: {self.exported_wrong}"


def write_output(output: Output, run: Run, *, unlimited: bool = False) -> OutputSummary:
    """Write the answers that have the votes they need and the output's ``min_confidence``.

    If ``unlimited``, every answer is written, even one that another answer hides.
    """
    decision, writer = run.decision, output.format.writer()
    writer.check(decision)
    selection = Selection.whole(decision, writer.takes)
    if not unlimited:
        selection = selection.limited(output.min_confidence, whole_tasks=writer.whole_tasks)
        _check_not_empty(selection)
    min_votes, too_few = decision.polls.votes_needed.usual, 0
    if min_votes > 1:
        too_few = decision.n_voted_tasks - len(selection.tasks | selection.unsure)
    written = writer.write(output, run, selection)
    return OutputSummary(
        **vars(Summary.of(decision)),
        output=str(output.path),
        format=output.format.name,
        exported_tasks=len(written.tasks),
        exported_answers=written.n_answers,
        exported_regions=written.n_regions,
        not_exported=dict(written.left_out),
        incomplete_tasks=len(written.unsure & written.tasks),
        dropped_tasks=len(written.unsure - written.tasks),
        doubtful_tasks=len(written.doubtful),
        thinned_classes=written.thinned,
        thinned_annotators=_thinned_annotators(written, Names(run.names)),
        exported_wrong=ExpectedWrong.of(decision, decision.method, written.kept),
        too_few_votes=too_few,
        min_votes=min_votes,
        outdated=len(written.outdated_tasks),
    )


def _check_not_empty(selection: Selection) -> None:
    decision = selection.decision
    if decision.polls.too_large and not decision.outcomes:
        raise TooLargeError(
            f"There is nothing to write. {describe_too_large(decision.polls.too_large)}"
        )
    if selection.tasks:
        return
    if selection.unsure:
        cause, option = "No answer is sure enough", "--min-confidence"
    else:
        needed = decision.polls.votes_needed.usual
        cause, option = f"No task has {needed} votes", "--min-votes"
    raise TooFewVotesError(
        f"{cause}, so there is nothing to write: {describe_left_out(selection.left_out)}.",
        hint="Lower that option, or collect more votes.",
        option=option,
    )


def _thinned_annotators(selection: Selection, names: Names) -> list[ThinnedAnnotator]:
    """Whose lone votes the limit drops, if there are several people to choose among."""
    if selection.decision.polls.ledger.annotators == 1:
        return []
    thinned = (
        ThinnedAnnotator(names.person(annotator), left_out, selection.lone_before[annotator])
        for annotator, left_out in (selection.lone_before - selection.lone_after).items()
    )
    return sorted(thinned, key=lambda one: (-one.left_out / one.total, -one.total, one.name))


def describe_outdated(n_tasks: int, place: str) -> str:
    return (
        f"Warning: On {plural(n_tasks, 'task')}, the {place} has answers from before the guideline "
        "changed. Have them reviewed or redone. --min-confidence leaves out the likeliest to be "
        "wrong."
    )


def describe_left_out(counts: Mapping[str, int]) -> str:
    return "; ".join(f"{plural(n, 'answer')} {why}" for why, n in counts.items())
