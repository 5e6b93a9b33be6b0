"""An audit's figures and corrections, on simulated votes."""

import numpy as np
import pytest

from ls_misc.decide.audit import Sample, displaced
from ls_misc.decide.pipeline import decide
from ls_misc.decide.summary import Summary
from ls_misc.engine.methods import build_method
from ls_misc.polls.fitter import Fitter
from tests.decide.test_accuracy import SPANS, spans
from tests.questions.helpers import PETS, aggregate, annotation, choices, item, task, ticks, view
from tests.questions.shapes.samples import SAMPLES

REVIEWER = 9
LABELS = ("cat", "dog", "bird")
IDS = range(1, 301)


def sample_of(size, among=IDS):
    return Sample.draw(1, among, size)


def audit(config, votes, verdicts, sample, method="auto"):
    """``votes`` and ``verdicts`` are by task id."""
    tasks = [
        task(n, *own, *([annotation(REVIEWER, verdicts[n], at=9)] if n in verdicts else []))
        for n, own in votes.items()
    ]
    plain = aggregate(config, *tasks, method=method, reviewers=[REVIEWER])
    return decide(plain.needing(2).polls, Fitter(build_method(method)), sample)


def team(misled):
    """Three careful people, who all take the ``misled`` share of the pets for the next kind."""
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=len(IDS))
    seen = (truth + (rng.random(len(IDS)) < misled))[:, None] + (rng.random((len(IDS), 3)) < 0.08)
    votes = {n: [LABELS[vote % 3] for vote in own] for n, own in zip(IDS, seen, strict=True)}
    return votes, {n: LABELS[label] for n, label in zip(IDS, truth, strict=True)}


def wrong(decision, truth):
    return {row.task for row in decision.rows() if row.label != truth[row.task]}


def test_mistakes_that_everybody_shares_are_measured_and_then_expected():
    (votes, truth), sample = team(misled=0.25), sample_of(100)
    before = audit(PETS, votes, {}, sample)
    after = audit(PETS, votes, {n: truth[n] for n in sample.tasks}, sample)
    (figure,) = after.audit.measured
    assert figure.value == 1 - len(wrong(before, truth) & set(sample.tasks)) / 100
    assert figure.low < 1 - len(wrong(before, truth)) / 300 < figure.high < figure.stated

    summary, left = Summary.of(after), wrong(after, truth)
    assert left.isdisjoint(sample.tasks)
    assert Summary.of(before).expected_wrong.wrong_answers < 0.6 * len(left)
    assert summary.expected_wrong.wrong_answers == pytest.approx(len(left), rel=0.3)
    assert {row.confidence for row in after.rows() if row.task in sample.tasks} == {1}
    assert any(line.startswith("Audit of pet: ") for line in summary.lines())


@pytest.mark.parametrize(("misled", "moves"), [(0, -1), (0.25, 1)])
def test_an_audit_moves_the_count_toward_the_truth_and_its_range_holds_it(misled, moves):
    (votes, truth), sample = team(misled), sample_of(100)
    before = Summary.of(audit(PETS, votes, {}, sample)).expected_wrong
    decision = audit(PETS, votes, {n: truth[n] for n in sample.tasks}, sample)
    after, n_wrong = Summary.of(decision).expected_wrong, len(wrong(decision, truth))
    assert np.sign(after.wrong_answers / 200 - before.wrong_answers / 300) == moves
    assert after.wrong_answers_low <= n_wrong <= after.wrong_answers_high


def test_reviews_outside_the_sample_are_no_part_of_the_figure():
    (votes, truth), sample = team(misled=0.25), sample_of(40)
    verdicts = {n: truth[n] for n in sample.tasks}
    alone = audit(PETS, votes, verdicts, sample, "mv")
    verdicts |= {n: truth[n] for n in wrong(alone, truth)}
    assert audit(PETS, votes, verdicts, sample, "mv").audit == alone.audit


@pytest.mark.parametrize("picked", ["doubtful", "wrong", "oldest"])
def test_a_part_that_the_reviewer_picked_gives_no_figure(picked):
    (votes, truth), sample = team(misled=0.25), sample_of(100)
    done = {
        "doubtful": [n for n in sample.tasks if len(set(votes[n])) > 1],
        "wrong": [n for n in sample.tasks if votes[n].count(truth[n]) < 2],
        "oldest": sorted(sample.tasks)[:60],
    }[picked]
    found = audit(PETS, votes, {n: truth[n] for n in done}, sample, "mv")
    assert (found.audit.measured, found.audit.waiting) == ([], ["pet"])
    assert f"{len(done)} of 100 tasks reviewed. No figure for pet" in next(found.audit.lines())
    assert found.outcomes["pet"].confidence.round(2).tolist().count(1) > 200


def test_a_finished_sample_keeps_its_figure_while_a_larger_one_is_under_way():
    (votes, truth), small, large = team(misled=0.25), sample_of(30), sample_of(100)
    assert large.tasks[:30] == small.tasks
    verdicts = {n: truth[n] for n in (*small.tasks, *large.tasks[50::3])}
    found = [audit(PETS, votes, verdicts, one, "mv").audit.measured for one in (small, large)]
    assert found[0] == found[1] != []


def test_a_sample_that_the_project_has_outgrown_is_warned_of():
    (votes, _), old = team(misled=0), sample_of(20, range(1, 101))
    assert old.passed_over(range(1, 101)) == 0
    warning = audit(PETS, votes, {}, old, "mv").polls.ledger.warnings[-1]
    advised = sample_of(int(warning.removesuffix("`.").split()[-1]))
    assert advised.tasks[-1] == old.tasks[-1]
    assert set(advised.tasks) > set(old.tasks)


def test_no_review_of_a_sampled_task_votes_on_the_consensus_that_is_judged():
    reviews = [annotation(who, "bird", at=who) for who in (7, 8, 9)]
    plain = aggregate(PETS, task(1, "cat", "cat", *reviews), reviewers=[7, 8, 9])
    (figure,) = decide(plain.polls, Fitter(build_method("mv")), sample_of(1, [1])).audit.measured
    assert (figure.value, figure.stated) == (0, 1)


def test_a_verdict_that_took_the_place_of_a_vote_is_warned_of():
    corrected = annotation(3, "dog", edited=60, updated_by=REVIEWER)
    tasks = [
        task(1, "cat", "cat", corrected),
        task(2, "cat", "cat", annotation(3, "dog", ground_truth=True)),
        task(3, "cat", "cat", "cat", annotation(REVIEWER, "dog", at=9)),
        task(4, "cat", "cat", "cat"),
    ]
    polls = aggregate(PETS, *tasks, reviewers=[REVIEWER]).polls
    assert "annotation: 1, 2." in displaced(tasks, polls, sample_of(3, [1, 2, 3]))[0]
    assert displaced(tasks, polls, sample_of(2, [3, 4])) == []


def test_each_kind_of_question_is_judged_by_itself():
    config = view(
        choices("pet", "cat", "dog"),
        choices(
            "fur",
            "long",
            "short",
            visibleWhen="choice-selected",
            whenTagName="pet",
            whenChoiceValue="cat",
        ),
        choices("colours", "red", "blue", choice="multiple"),
        '<Number name="weight" toName="text"/><Rating name="stars" toName="text"/>',
    )

    def said(n, weight=0.0, **answers):
        return [*ticks(**answers), item("weight", "number", 10.0 * n + weight)]

    usual = {"pet": "cat", "fur": "long", "colours": "red blue"}
    votes = {n: [[*said(n, **usual), item("stars", "rating", 3)]] * 2 for n in range(1, 5)}
    verdicts = {
        1: said(1, 0.1, **usual),
        2: said(2, 30, pet="cat", fur="short", colours="red"),
        3: said(3, pet="dog", colours="red"),
        4: said(4, pet="cat", fur="long", colours="blue"),
    }
    found = audit(config, votes, verdicts, sample_of(4, votes), "mv").audit
    figures = {one.question: one.value for one in found.measured}
    assert figures == {"pet": 0.75, "fur": 0.5, "colours": 0.25, "weight": 0.75}
    assert found.waiting == ["stars"]


def test_regions_are_judged_by_their_f1_and_what_is_said_of_them_is_not():
    config = SPANS.replace("</View>", choices("sure", "yes", "no", perRegion="true") + "</View>")
    sure = {**spans(0)[0], "from_name": "sure", "type": "choices"}
    sure["value"] = {"start": 0, "end": 5, "choices": ["yes"]}
    votes, sample = {n: [[*spans(0, 10), sure]] * 3 for n in IDS}, sample_of(60)
    kinds = [spans(0, 10), spans(0, 10, 20, 30), spans(0) + spans(10, label="ORG"), spans(40)]
    verdicts = {n: kinds[at % 4] for at, n in enumerate(sample.tasks)}
    found = audit(config, votes, verdicts, sample)
    (figure,) = found.audit.measured
    assert (figure.measure, found.audit.not_audited) == ("f1", ["sure"])
    assert figure.value == pytest.approx((1 + 2 / 3 + 1 / 2 + 0) / 4, abs=1e-4)
    rest = [row for row in found.rows() if row.question == "who" and row.task not in verdicts]
    precision = (1 + 1 + 1 / 2 + 0) / 4
    assert np.mean([row.confidence for row in rest]) == pytest.approx(precision, abs=0.05)
    drawn = found.outcomes["who"]
    scores = drawn.confidence[~drawn.poll.on_tasks(verdicts.keys())]
    assert scores.mean() == pytest.approx(figure.value, abs=0.08)


@pytest.mark.parametrize("drawn", [[], spans(0)])
def test_nothing_here_is_judged_too(drawn):
    votes = {1: [[], []], 2: [[], []]}
    found = audit(SPANS, votes, {1: [], 2: drawn}, sample_of(2, votes))
    assert found.audit.measured[0].value == (0.5 if drawn else 1)


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=list(SAMPLES))
def test_every_shape_is_judged(sample):
    votes = {n: [sample.result()] * 2 for n in (1, 2, 3)} | {4: [[], []]}
    verdicts = {1: sample.result(), 2: sample.result(label="Dog"), 3: [], 4: []}
    found = audit(sample.config, votes, verdicts, sample_of(4, votes), "mv")
    assert found.audit.measured[0].value == 0.5


def test_a_text_may_have_one_word_in_twenty_wrong_and_a_date_must_be_the_same():
    config = view('<TextArea name="said" toName="text"/><DateTime name="day" toName="text"/>')

    def written(n_wrong, day):
        words = " ".join(["um"] * n_wrong + [f"word{n}" for n in range(n_wrong, 30)])
        text = {**item("said", "textarea", None), "value": {"text": [words]}}
        return [text, item("day", "datetime", f"2024-03-{day:02}")]

    votes = {n: [written(0, n)] * 3 for n in (1, 2, 3, 4)}
    verdicts = {1: written(0, 1), 2: written(1, 3), 3: written(1, 20), 4: written(5, 4)}
    found = audit(config, votes, verdicts, sample_of(4, votes)).audit
    assert {one.question: one.value for one in found.measured} == {"said": 0.75, "day": 0.5}
