"""The stages that turn polls into a decision, in order. Each stage returns a new value.

First, the tasks that are past a limit on size are left out. Free wordings beside other questions
are held back until the last stage, so that nothing scores them.

Then for each question on whole tasks, by the people's votes (:func:`decide_by_people`):

1. Discount habits: set aside rubber-stamped and copied votes.
2. Fit. If the fit shows that somebody guesses when rushed, set those votes aside and fit again.
3. Cap the confidence of answers that rest on a habit.

Then for the project (:func:`_complete`):

4. Add evidence that is not a person's vote, from each of ``EVIDENCE``.
5. Apply conditions: withdraw the answers that the consensus on another question hides.
6. Join the regions that several controls label, and decide the questions on regions by 1 to 4.
7. Cap the confidence of tasks that lost votes.

And last (:func:`decide`):

8. Lower the confidence of the answers from before a change of guideline.
9. Correct the confidence by the audit, within the caps of stage 7.
10. Add explanations: take the free wordings of those who gave the consensus.

Only ``auto`` sets votes aside or caps for a habit. With any other method, habits are only reported.
Once a question's ``decide`` has returned, nothing but these stages changes an answer's confidence.
A task's score is that of its least certain question. ``Decision.scores`` lowers it where a question
has no answer: for lost votes, as stage 7 does, and for too few votes (``coverage.py``).
A question on spans lowers it for a suspect span too, and any question for an outdated answer.
"""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import replace

from ls_misc.collect.polls import Polls
from ls_misc.collect.too_large import without_too_large_tasks
from ls_misc.decide.audit import Sample, correct_by_audit
from ls_misc.decide.conditions import apply_conditions
from ls_misc.decide.decision import Decision
from ls_misc.decide.evidence import add_models_and_content
from ls_misc.decide.explanations import add_explanations, without_explanations
from ls_misc.decide.habits import discount_copies, discount_rubber_stamps, discount_rushed_guesses
from ls_misc.decide.outdated import discount_outdated
from ls_misc.decide.shared_regions import join_shared_regions
from ls_misc.decide.span_evidence import add_span_evidence
from ls_misc.engine.methods import AUTO, name_of
from ls_misc.engine.project_wide import project_wide, require, section
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.habits import Habits
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Poll
from ls_misc.progress import step
from ls_misc.questions.base import Question
from ls_misc.records.tasks import TaskId

Outcomes = Mapping[str, Outcome]
# A source of evidence revises a question's outcome, given the polls and the outcomes so far.
EvidenceSource = Callable[[Question, Outcome, Polls, Outcomes, Fitter], Outcome]

EVIDENCE: Sequence[EvidenceSource] = (add_models_and_content, add_span_evidence)

# Prefixes of the names of stored fits. State files hold these values.
_WITHOUT_GUESSES, _WITH_EVIDENCE, _WITHOUT_VERDICTS = "calm\n", "with models\n", "audit\n"


@step("Deciding")
def decide(
    polls: Polls,
    fitter: Fitter,
    sample: Sample | None = None,
    withheld: Set[TaskId] = frozenset(),
) -> Decision:
    """Decide every question that has a vote.

    ``sample`` is the project's audit, if it has one. A sample is drawn from the tasks that get a
    prediction: those that have the votes they need and are not ``withheld``.
    """
    with_explanations = without_too_large_tasks(polls)
    polls = without_explanations(with_explanations)
    # What was settled on one question bears on the score even where another has no vote.
    has_every_poll = project_wide("polls", polls.by_question.keys()) <= polls.by_question.keys()
    require(has_every_poll or not (polls.reviews or polls.gold_tasks), "a settled task lacks votes")
    on_tasks = {
        question.name: decide_by_people(question, poll, fitter)
        for question in polls.questions
        if (poll := polls.by_question.get(question.name)) and not question.drawn_by
    }
    decision = Decision(polls, name_of(fitter.method), _complete(polls, on_tasks, fitter, (), {}))
    if project_wide("evidence", bool(polls.with_models or polls.content)):
        again = fitter.scoped(_WITH_EVIDENCE)
        with section("with evidence"):
            outcomes = _complete(polls, on_tasks, again, EVIDENCE, decision.outcomes)
        decision = replace(decision, outcomes=outcomes, without_evidence=decision.outcomes)
        if any(effect.why_not is None for effect in decision.content_effects):
            polls.ledger.withdraw("no-overlap")  # Lone votes can be compared with their content.
    decision = discount_outdated(decision)
    if sample:
        decision = correct_by_audit(
            decision,
            sample,
            withheld,
            decide_again=lambda blind: decide(blind, fitter.scoped(_WITHOUT_VERDICTS)),
        )
        decision = replace(decision, outcomes=_cap_for_lost_votes(polls, decision.outcomes))
    return add_explanations(decision, with_explanations, fitter)


def decide_by_people(question: Question, poll: Poll, fitter: Fitter) -> Outcome:
    """Stages 1 to 3. Where no habit is found, the result is what the question itself decides."""

    def fit(habits: Habits, scope: str) -> Outcome:
        with section("fit", scope):
            counted = habits.counted_votes().with_known_annotators()
            return question.decide(counted, fitter.scoped(scope))

    with section("people", question.name), step(f"Deciding {question.name}"):
        poll = poll.with_known_annotators()
        habits = Habits.none_in(poll, discounts=name_of(fitter.method) == AUTO)
        habits = discount_rubber_stamps(habits, question)
        habits = discount_copies(habits, question)
        outcome = fit(habits, "")
        habits = discount_rushed_guesses(habits, question, outcome)
        n_guesses = habits.set_aside.get("rushes")
        if project_wide("guesses", n_guesses) or n_guesses:
            outcome = fit(habits, _WITHOUT_GUESSES)
    if habits.set_aside or habits.let_through:
        outcome = replace(outcome, habits=habits)
    return outcome.capped_for_habits().with_ground_truth()


def _complete(
    polls: Polls,
    on_tasks: Outcomes,
    fitter: Fitter,
    sources: Sequence[EvidenceSource],
    without_evidence: Outcomes,
) -> Outcomes:
    """Stages 4 to 7, given the people's outcomes on whole tasks.

    A question on regions that no evidence has moved keeps its outcome ``without_evidence``.
    """

    def is_unmoved(name: str) -> bool:
        before, after = without_evidence.get(name), outcomes.get(name)
        return bool(before and after and before.answers is after.answers)

    def add_evidence(question: Question, outcome: Outcome, decided: Outcomes) -> Outcome:
        for source in sources:
            with section(source, question.name), step(f"Weighing evidence on {question.name}"):
                outcome = source(question, outcome, polls, decided, fitter)
        return outcome

    outcomes = {
        question.name: add_evidence(question, on_tasks[question.name], {})
        for question in polls.questions
        if question.name in on_tasks
    }
    outcomes = join_shared_regions(polls.questions, apply_conditions(polls, outcomes))
    for question in polls.questions:
        poll = polls.by_question.get(question.name)
        if not (poll and question.drawn_by):
            continue
        if question.name in without_evidence and all(map(is_unmoved, question.parents)):
            outcome = without_evidence[question.name]
            outcomes[question.name] = add_evidence(question, outcome, outcomes)
        elif poll := question.attach(poll, outcomes):
            outcome = decide_by_people(question, poll, fitter)
            outcomes[question.name] = add_evidence(question, outcome, outcomes)
    return _cap_for_lost_votes(polls, outcomes)


def _cap_for_lost_votes(polls: Polls, outcomes: Outcomes) -> Outcomes:
    return {
        name: outcome.capped_for_lost_votes(polls.shares(name))
        for name, outcome in outcomes.items()
    }
