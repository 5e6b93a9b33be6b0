"""Stamped pre-labels, copies and rushed guesses, from simulated teams."""

import numpy as np
import pytest

import ls_misc
from benchmarks.annotators.habits import CAREFUL, FAIR, TEAMS, TWO_STAMP, accuracy, decided, named
from benchmarks.common.simulate_prelabels import Person, simulate_team
from ls_misc.collect.tasks import collect
from ls_misc.decide.pipeline import decide
from ls_misc.decide.summary import Summary
from ls_misc.polls.fitter import Fitter
from ls_misc.questions.config.parse import parse_config
from ls_misc.records import signature
from ls_misc.records.parse import parse_task
from ls_misc.report import build_report
from ls_misc.report.render import render_html
from ls_misc.run import Run
from ls_misc.settings import Method, Rules
from tests.decide.prelabelled import KINDS, SIGNS, config_of, raw_tasks
from tests.questions import drawn
from tests.questions.helpers import PETS, aggregate, annotation, choices, task, ticks, view

TEAM = simulate_team(TWO_STAMP, 0.72, n_tasks=150)


def decision_on(tasks, kind="choice", method="auto"):
    polls = collect(map(parse_task, tasks), parse_config(config_of(kind)), Rules())
    return decide(polls, Fitter(Method(method).build()))


def share_right(decision, team, kind="choice"):
    ((question, outcome),) = decision
    true = [question.read(KINDS[kind][1](at, int(k))) for at, k in enumerate(team.truth)]
    return np.mean(question.compare(outcome, outcome.answers, true).credit == 1)


def flags_in(report):
    return {a.id: [f.kind for f in a.flags] for a in report.questions[0].annotators if a.flags}


@pytest.mark.parametrize("kind", KINDS)
def test_one_careful_person_outweighs_two_stampers_on_every_kind(kind):
    decision = decision_on(raw_tasks(TEAM, kind), kind)
    assert share_right(decision, TEAM, kind) >= 0.9
    assert len(decision.needing(3).proposals()) == 150
    assert {row.votes for row in decision.rows()} == {3}
    assert "single-vote" not in decision.outcomes["q"].status
    report = build_report(Run(decision=decision))
    assert flags_in(report) == {2: ["rubber-stamps"], 3: ["rubber-stamps"]}
    page = render_html(report)
    assert "Mistakes let through" in page
    assert "probably right" in page
    if kind in ("choice", "ticks"):
        n_edits, (question,) = np.count_nonzero(TEAM.labels[0] != TEAM.shown), report.questions
        assert question.disputed.total == question.differs_from_majority.total == n_edits


@pytest.mark.parametrize("predictions", ["whole", "ids", "deleted"])
@pytest.mark.parametrize(
    ("kind", "signs"),
    [("choice", SIGNS), ("choice", ["parent"]), ("choice", ["times"]), ("spans", ["origins"])],
)
def test_any_sign_will_do_with_or_without_the_predictions(kind, signs, predictions):
    tasks = raw_tasks(TEAM, kind, signs)
    for one in tasks if predictions != "whole" else ():
        one["predictions"] = [one["id"]] if predictions == "ids" else []
    decision = decision_on(tasks, kind)
    assert share_right(decision, TEAM, kind) >= 0.9
    assert named(decision.outcomes["q"]) == {1, 2}
    is_guess = "parent" in signs and "origins" not in signs and predictions != "whole"
    assert any("pre-label" in text for text in decision.polls.ledger.warnings) == is_guess


@pytest.mark.parametrize("kind", KINDS)
def test_a_named_method_counts_every_vote_and_the_habit_is_still_reported(kind):
    decision = decision_on(raw_tasks(TEAM, kind), kind, "mv")
    ((question, outcome),) = decision
    plain = question.decide(decision.polls.by_question["q"], Fitter(Method("mv").build()))
    assert list(map(question.show, outcome.answers)) == list(map(question.show, plain.answers))
    assert outcome.confidence.tolist() == plain.confidence.tolist()
    report = build_report(Run(decision=decision))
    assert flags_in(report) == {2: ["rubber-stamps"], 3: ["rubber-stamps"]}
    assert report.summary.discounted == {"rubber-stamps": 0}
    for text in ("\n".join(report.summary.lines()), render_html(report)):
        assert "pre-labels accepted without checking. The method mv counts these votes" in text
        assert "set aside" not in text


@pytest.mark.parametrize("odd_ones", [Person(copy=1), Person(guess=0.5)], ids=["copy", "rush"])
def test_majority_vote_is_the_plain_majority_whatever_the_habit(odd_ones):
    team = simulate_team([FAIR, Person(0.9), Person(0.9), odd_ones, odd_ones])
    outcome = decision_on(raw_tasks(team, signs=["times"]), method="mv").outcomes["q"]
    assert named(outcome) >= {3, 4}
    most = np.array([np.bincount(votes).max() for votes in team.labels.T])
    assert outcome.confidence == pytest.approx(most / 5)


def test_ones_own_aggregator_gets_every_vote_and_a_built_auto_is_auto():
    class Counting:
        def aggregate(self, votes):
            sizes.append(len(votes))
            return Method("mv").build().aggregate(votes)

    sizes, team = [], simulate_team([FAIR, Person(0.9), Person(0.9), Person(copy=1)], timed=False)
    rows = [(task, who, label) for (who, task), label in np.ndenumerate(team.labels)]
    own = ls_misc.aggregate(rows, Counting()).summary
    assert (own.method, own.discounted, sizes) == ("Counting", {"copies": 0}, [len(rows)])
    built = ls_misc.aggregate(rows, Method("auto").build()).summary
    assert built.discounted["copies"] > 0
    assert (built.method, bool(built.expected_wrong)) == ("auto", True)


def test_the_ids_of_items_alone_will_do():
    outcome = decision_on(raw_tasks(TEAM, signs=["ids"]), method="mv").outcomes["q"]
    assert set(outcome.cast.prelabel.compact().names) == {"v1"}
    assert named(outcome) == {1, 2}


def test_careful_people_whose_edits_have_no_sign_are_not_taken_for_stampers():
    team = simulate_team([CAREFUL] * 3, 0.72)
    tasks = raw_tasks(team, signs=["parent"])
    for at, person in np.argwhere((team.labels != team.shown).T).tolist():
        del tasks[at]["annotations"][person]["parent_prediction"]
    outcome = decision_on(tasks, method="mv").outcomes["q"]
    assert outcome.poll.prelabelled.all()
    assert not outcome.habits.set_aside


def test_each_question_is_accepted_or_edited_on_its_own():
    shown = {"id": 7, "model_version": "v1", "result": ticks(pet="cat", size="big")}
    ours = signature.sign(ticks(pet="cat", size="big"))
    votes = [
        annotation(1, ticks(size="big", pet="cat"), parent_prediction=7),
        annotation(2, ticks(pet="dog", size="big"), parent_prediction=7),
        annotation(3, ticks(pet="cat", size="big")),
        annotation(4, [{**ours[0], "origin": "prediction"}, *ticks(size="small")]),
    ]
    config = parse_config(view(choices("pet", "cat", "dog"), choices("size", "big", "small")))
    polls = collect([task(1, *votes, predictions=[shown])], config, Rules()).by_question
    assert polls["pet"].prelabelled.tolist() == [True, True, False, False]
    assert polls["pet"].accepted.tolist() == [True, False, False, False]
    assert polls["size"].accepted.tolist() == [True, True, False, False]


def test_quick_people_who_edit_one_question_are_not_accused_on_one_that_needs_no_edit():
    tasks = raw_tasks(simulate_team([Person(seconds=1.5)] * 3, 0.8))
    for one in tasks:
        for record in (*one["annotations"], *one["predictions"]):
            record["result"] += ticks(spam="no")
    config = parse_config(view(KINDS["choice"][0], choices("spam", "no", "yes")))
    decision = decide(collect(map(parse_task, tasks), config, Rules()), Fitter(Method().build()))
    assert [outcome.habits.set_aside for _, outcome in decision] == [{}, {}]


def test_a_prediction_that_was_rewritten_is_not_what_people_saw():
    seen = [{**ticks(pet="cat")[0], "origin": "prediction"}]
    now = {"id": 7, "model_version": "v1", "result": ticks(pet="dog")}
    one = task(1, annotation(1, seen, parent_prediction=7), predictions=[now])
    assert collect([one], parse_config(PETS), Rules()).by_question["pet"].accepted.all()


def test_where_only_stampers_voted_the_confidence_is_the_models_accuracy():
    team = simulate_team(TWO_STAMP, 0.72, n_tasks=900, overlap=2)
    outcome, unchecked = decided(team.poll(), discount=True), team.labels[0] < 0
    right = np.array(outcome.answers, int) == team.truth
    for tasks in (unchecked, ~unchecked):
        assert outcome.confidence[tasks].mean() == pytest.approx(right[tasks].mean(), abs=0.05)
    assert outcome.confidence[unchecked].max() < 0.8
    odds = outcome.probabilities.on_item(item := int(unchecked.argmax()))
    assert max(odds.values()) == pytest.approx(outcome.confidence[item])
    assert sum(odds.values()) == pytest.approx(1)


def test_ground_truth_shows_up_stampers_whom_nobody_checks():
    team = simulate_team([Person(stamp=1, hurried=12)] * 2, 0.72)
    known = {item: str(team.truth[item.task]) for item in team.poll().items.names[:80]}
    assert not named(decided(team.poll(), discount=True))
    outcome = decided(team.poll().with_gold(known), discount=True)
    assert named(outcome) == {0, 1}
    assert outcome.confidence[:80].min() == 1 > 0.85 > outcome.confidence[80:].max()


@pytest.mark.parametrize("seconds", [1, 12])
def test_stampers_who_now_and_then_change_an_answer_at_random_are_found(seconds):
    team = simulate_team([CAREFUL, *[Person(stamp=0.95, guess=0.05)] * 2], 0.72)
    team.seconds[1:][team.labels[1:] != team.shown] *= seconds
    outcome = decided(team.poll(), discount=True)
    assert named(outcome) == {1, 2}
    assert accuracy(outcome, team.truth) >= 0.9


@pytest.mark.parametrize("title", TEAMS)
def test_the_benchmarks_teams_lose_nothing_and_nobody_is_wronged(title):
    people, model, settings = TEAMS[title]
    team = simulate_team(people, model, **settings)
    before, after = (decided(team.poll(), discount=on) for on in (False, True))
    guilty = {at for at, one in enumerate(people) if one.stamp or one.copy or one.guess}
    if not guilty:
        assert after.answers == before.answers
        assert after.confidence.tolist() == before.confidence.tolist()
    assert named(after) - ({0} if any(one.copy for one in people) else set()) <= guilty
    assert accuracy(after, team.truth) >= accuracy(before, team.truth) - 0.025


def test_the_report_gives_rates_and_is_not_fooled():
    team = simulate_team([CAREFUL, *TWO_STAMP], 0.72)
    decision = decision_on(raw_tasks(team))
    report = build_report(Run(decision=decision))
    (question,) = report.questions
    rates = {row.id: row for row in question.prelabels}
    assert rates[1].edit_rate == pytest.approx(np.mean(team.labels[0] != team.shown), abs=1e-5)
    assert (rates[3].accepted, rates[3].edited, rates[3].let_through.value) == (300, 0, 1)
    assert rates[1].let_through.high < 0.2
    found = {one.id: one.accuracy.value for one in question.annotators}
    assert found == pytest.approx({1: 0.97, 2: 0.97, 3: 0.72, 4: 0.72}, abs=0.05)
    assert question.agreement.raw == pytest.approx(np.mean(team.labels[0] == team.labels[1]))
    assert (question.votes, question.not_measured) == (1200, 600)
    assert [one.annotators for one in report.attention if one.annotators] == [[3], [4]]
    assert any(line.startswith("Discounted: ") for line in Summary.of(decision).lines())


@pytest.mark.parametrize("kind", ["choice", "number", "spans"])
def test_a_team_that_only_stamps_has_no_agreement_to_report(kind):
    team = simulate_team([Person(stamp=1)] * 2, 0.72, n_tasks=60)
    report = build_report(Run(decision=decision_on(raw_tasks(team, kind), kind)))
    assert report.questions[0].agreement.compared == 0
    assert report.doubtful.total == 60
    assert "rubber-stamps pre-labels" in render_html(report)


@pytest.mark.parametrize("kind", ["choice", "text", "boxes"])
def test_whoever_rushes_is_named_only_if_it_shows(kind):
    team = simulate_team([CAREFUL] * 3 + [Person(guess=0.5), Person(0.9, seconds=1)], n_tasks=160)
    decision = decision_on(raw_tasks(team, kind, ["times"]), kind)
    assert flags_in(build_report(Run(decision=decision))) == {4: ["rushes"]}


@pytest.mark.parametrize(("lag", "expected"), [(0, [1, 4]), (60, [4]), (-60, [1])])
def test_shared_mistakes_show_copying_and_the_order_shows_who(lag, expected):
    team = simulate_team([FAIR, Person(0.9), Person(0.9), Person(copy=1)], timed=False)
    tasks = raw_tasks(team, signs=[])
    for one in tasks:
        one["annotations"][3] = annotation(4, one["annotations"][3]["result"], at=lag)
    decision = decision_on(tasks)
    assert share_right(decision, team) > accuracy(decided(team.poll(), discount=False), team.truth)
    report = build_report(Run(decision=decision))
    assert sorted(who for who, kinds in flags_in(report).items() if "copies" in kinds) == expected
    assert sorted(a.id for a in report.questions[0].annotators if not a.accuracy) == expected


def test_duplicated_annotations_count_once():
    tasks = raw_tasks(simulate_team([FAIR, FAIR, Person(copy=1)], n_tasks=60), signs=[])
    assert not decision_on(tasks).outcomes["q"].habits
    for first, _, copy in (one["annotations"] for one in tasks):
        copy["parent_annotation"] = first["id"]
    habits = decision_on(tasks).outcomes["q"].habits
    assert habits.set_aside == {"copies": 60}
    assert [(one.annotator, one.partner) for one in habits.annotators] == [(2, 0)]


def test_two_who_are_always_right_beside_one_who_never_is_are_no_copiers():
    config = view(choices("pet", *map(str, range(50))))
    tasks = [task(n, str(n % 50), str(n % 50), str((n + 7) % 50)) for n in range(1, 200)]
    outcome = aggregate(config, *tasks).outcomes["pet"]
    assert not outcome.habits
    assert outcome.answers == [str(n % 50) for n in range(1, 200)]


def test_the_very_same_freehand_boxes_are_copies():
    places = np.random.default_rng(0).uniform(10, 12, (60, 3)).tolist()
    tasks = [task(n, *([drawn.box(x, 5)] for x in [*xs, xs[0]])) for n, xs in enumerate(places, 1)]
    outcome = aggregate(drawn.on_image(drawn.BOXES), *tasks, method="auto").outcomes["thing"]
    assert outcome.habits.set_aside == {"copies": 60}


def test_a_turn_to_quick_guesses_is_one_finding_and_the_page_says_what_agreement_leaves_out():
    rng, pets, tasks = np.random.default_rng(0), ["cat", "dog", "bird"], []
    for n in range(1, 161):
        votes = [annotation(who, pets[n % 3], at=60 * n, lead_time=10) for who in (1, 2, 3)]
        if n > 100:
            votes[2] = annotation(3, str(rng.choice(pets)), at=60 * n, lead_time=1)
        tasks.append(task(n, *votes))
    report = build_report(Run(decision=aggregate(PETS, *tasks, method="auto")))
    assert flags_in(report) == {3: ["rushes", "guessing"]}
    assert [finding.kind for finding in report.attention if finding.annotators] == ["guessing"]
    assert "That is without 60 votes" in render_html(report)
