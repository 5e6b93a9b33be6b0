"""The figures on other models as sentences: verdicts, notes, findings and terminal lines."""

from collections.abc import Iterator, Mapping, Sequence

from ls_misc.decide.decision import Decision
from ls_misc.engine.quality.alternative_annotator import MIN_TASKS, AltTest
from ls_misc.quality.figures import figure
from ls_misc.quality.names import Names
from ls_misc.report.figures import Finding
from ls_misc.report.models.figures import Model, ModelReport, ModelsOnQuestion, Score, Verdict
from ls_misc.wording import listing, percent, plural, quoted, shortened

ANSWERS = {"yes": "Yes", "no": "No", "unknown": "Cannot tell"}
NAMELESS = "(no version name)"
_IN_TERMINAL = 3
_MOST_TASKS = 0.9


def title_of(version: str) -> str:
    return quoted(version) if version else NAMELESS


def verdict_of(
    test: AltTest | None, others: Score | None, n_prelabelled: int, coverage: float
) -> Verdict:
    """Say whether a model could replace an annotator, from the Alternative Annotator Test.

    ``others`` has the scores on the test's votes. The test leaves out the ``n_prelabelled`` votes
    that began as a prediction. ``coverage`` is the share of the people's tasks that the model
    answers.
    """
    if test is None or test.annotators < 2:
        need = f"two annotators, or better three, who each share {MIN_TASKS} tasks with another"
        blind = ", all labelled without a model's answer in view" if n_prelabelled else ""
        return Verdict("unknown", f"The test needs {need} and with the model{blind}.")
    n = test.annotators
    figures = n, figure(test.won / n), figure(test.advantage), figure(test.epsilon)
    if test.lost > n / 2:
        return Verdict("no", f"It falls behind {test.lost:,} of {n:,} annotators.", *figures)
    # With two annotators the model must keep up with both, or copying one of them would pass.
    if test.won >= (n if n == 2 else n / 2) and not test.is_trivial:
        but = f", but falls behind {test.lost:,}" if test.lost else ""
        reason = f"It keeps up with {test.won:,} of {n:,} annotators{but}."
        gap = others.annotator.value - others.model.value if others and others.annotator else 0
        if gap >= 0.005:
            points = plural(round(100 * gap) or 1, "point")
            reason += f" It is {points} behind them, which the test allows for its lower cost."
        if coverage < _MOST_TASKS:
            reason += f" That holds for the {percent(coverage)} of the tasks that it answers."
        if n == 2:
            reason += " With only two this is tentative, and a third would confirm it."
        return Verdict("yes", reason, *figures)
    if test.is_trivial or not test.epsilon:
        reason = "One answer is so common that always giving it does as well as the people."
    elif n == 2 and test.lost:
        reason = "It falls behind one of two annotators. It takes a third to tell who is right."
    else:
        reason = "It is too close to call on these tasks. More shared tasks may settle it."
    return Verdict("unknown", reason, *figures)


def prelabel_caveat(model: Model) -> str:
    """Say which model's pre-labels people started from, and how that skews the figures."""
    if not model.blind:
        return ""
    of_all, sentences = f"of {plural(model.votes, 'vote')}", []
    if model.seen:
        sentences += [f"People saw its answer first on {model.seen:,} {of_all}, which flatters it."]
    if model.seen_other:
        other = f"a pre-label of another or an unknown version on {model.seen_other:,} {of_all}"
        sentences += [f"People started from {other}, which skews the comparison."]
    return " ".join(sentences if model.blind.consensus else [*sentences, "No vote was blind."])


def notes_on(
    decision: Decision,
    questions: Sequence[ModelsOnQuestion],
    refused: Mapping[str, str],
    names: Names,
) -> Iterator[str]:
    """Yield a note on each version or question that could not be scored."""
    faults = {names.model(version): n for version, n in decision.polls.model_faults.items()}
    if faulty := [f"{title_of(version)} ({n:,})" for version, n in faults.items() if n]:
        yield (
            "Some predictions hold an answer that is malformed or not in the labeling config: "
            f"{listing(faulty, 5)}. Such an answer is left out, and not counted as wrong."
        )
    listed = {model.version for one in questions for model in one.versions.rows}
    shortlisted = [one for one in questions if len(one.versions.rows) < one.versions.total]
    if (silent := sorted(faults.keys() - listed)) and not (shortlisted or refused):
        titles = listing(map(title_of, silent), 5)
        yield f"No usable answer on a task that has a vote, so no score: {titles}."
    scored = {one.question for one in questions} | refused.keys()
    if questions and (rest := [name for name in decision.outcomes if name not in scored]):
        yield f"No model has an answer to compare on {listing(rest, 5)}."
    for name, reason in refused.items():
        yield f"The models are not scored on {name}. {reason}"
    for one in shortlisted:
        versions = f"{len(one.versions.rows):,} of {one.versions.total:,} versions"
        yield f"On {one.question}, only the {versions} with the most answers are scored."


def model_findings(report: ModelReport) -> Iterator[Finding]:
    for one in report.questions:
        if count := one.challenges.total:
            yield Finding(
                "note",
                f"A confident model disputes {plural(count, 'lone vote')}",
                "Nobody else has checked these, so a second vote is best spent here.",
                question=one.question,
                section="challenges",
                kind="model-disputes",
            )
        if able := [title_of(m.version) for m in one.versions.rows if m.verdict.answer == "yes"]:
            yield Finding(
                "note",
                f"{listing(able, 3)} could replace an annotator",
                "That is by the Alternative Annotator Test, on tasks like those that it answered.",
                question=one.question,
                section="models",
                kind="model-passes",
            )


def model_lines(report: ModelReport) -> Iterator[str]:
    for one in report.questions:
        for model in one.versions.rows[:_IN_TERMINAL]:
            covers = f"{model.tasks:,} of {plural(one.tasks, 'task')}"
            yield f"Model {title_of(model.version)} on {one.question}, {covers}:"
            for title, scores in (("Matches", model.scores), ("Blind, it matches", model.blind)):
                rivals = ("the consensus", "ground truth", "other people")
                pairs = zip(rivals, vars(scores).values(), strict=True) if scores else ()
                if parts := [
                    f"{rival} {_describe_score(score)}" for rival, score in pairs if score
                ]:
                    yield f"  {title} {'; '.join(parts)}"
            if model.blind:
                yield f"  {prelabel_caveat(model)}"
            verdict = model.verdict
            yield f"  Could it replace an annotator? {ANSWERS[verdict.answer]}. {verdict.reason}"
        if (more := one.versions.total - _IN_TERMINAL) > 0:
            yield f"Models on {one.question}: {more:,} more in the report"
    yield from (f"Models: {note}" for note in report.notes)


def _describe_score(score: Score) -> str:
    model = score.model
    beside = f", an annotator {percent(score.annotator.value)}" if score.annotator else ""
    return (
        f"{percent(model.value)} ({percent(model.low or 0)} to {percent(model.high or 1)}){beside}"
    )


def model_headline(report: ModelReport) -> str:
    """Describe the best version on the first question, for the closed section's heading."""
    if not report.questions:
        return "No prediction could be scored"
    one = report.questions[0]
    best = one.versions.rows[0]
    blind = best.blind and best.blind.consensus
    score = blind or best.scores.consensus
    headline = f"{title_of(best.version)} matches the people on {shortened(one.question)}"
    caveat = "" if not best.blind else " on blind votes" if blind else ", but no vote was blind"
    return f"{headline}: {percent(score.model.value)}{caveat}" if score else ""
