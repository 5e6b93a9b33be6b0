"""``--with-model`` on every kind of question, and from every kind of input."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest

import ls_misc
from benchmarks.common.simulate_prelabels import Person, Team, simulate_team
from benchmarks.models.evidence_kinds import KINDS, decided, score
from ls_misc.collect.ledger import Ledger
from ls_misc.collect.polls import Polls
from ls_misc.decide.pipeline import decide
from ls_misc.engine.auto import Auto
from ls_misc.errors import InputError
from ls_misc.polls.columns import Column
from ls_misc.polls.fitter import Fitter
from ls_misc.questions.kinds.single_choice import SingleChoice
from ls_misc.report import build_report, render_html
from ls_misc.run import Run
from tests.live import run
from tests.questions.helpers import PETS, aggregate, annotation, task, ticks, warnings

LABELS = ["cat", "dog", "bird"]
TRUTH = [LABELS[number % 3] for number in range(120)]
# Ana and Bo take turns to be wrong, on a fifth of the tasks.
PEOPLE = [
    (number, name, LABELS[(number + (number % 10 == slip)) % 3])
    for number in range(120)
    for name, slip in (("ana", 0), ("bo", 1))
]
MODEL = [(number, "llm", label) for number, label in enumerate(TRUTH)]


@pytest.mark.parametrize("name", KINDS)
def test_a_good_model_helps_with_every_kind_of_question_and_is_no_person(name):
    decision = decided(KINDS[name], {"good": 0.05, "guesses": 1.0}, n_tasks=160)
    people = decision.by_people
    assert score(KINDS[name], decision) > score(KINDS[name], people) + 3
    assert [effect.heard[0] for effect in decision.model_effects] == ["good"] * len(
        decision.outcomes
    )
    assert all(0 < effect.changed <= effect.answers for effect in decision.model_effects)
    ours, theirs = decision.outcomes["q"], people.outcomes["q"]
    assert ours.poll is theirs.poll
    assert (
        decision.needing(2).proposals().keys()
        == people.needing(2).proposals().keys()
        == set(range(1, 160, 2))
    )
    assert {row.marks for row in decision.rows()} <= {None, 1, 2}

    one, other = (build_report(Run(decision=d)) for d in (decision, people))
    assert one.questions[0].annotators == other.questions[0].annotators
    assert one.questions[0].agreement == other.questions[0].agreement
    assert one.models == other.models
    assert render_html(one)


@pytest.mark.parametrize("name", ["Multiple choice", "Number", "Text", "Spans"])
def test_a_model_that_guesses_changes_nothing_and_the_summary_says_why(name):
    decision = decided(KINDS[name], {"guesses": 1.0}, n_tasks=160)
    assert decision.proposals() == decision.by_people.proposals()
    assert all("not used, as" in str(effect) for effect in decision.model_effects)


def test_a_model_does_not_move_a_number_that_two_people_agree_on():
    noise = np.random.default_rng(0).integers(-2, 3, (100, 3)).tolist()
    rows = [(t, who, 10 * t + noise[t][who]) for t in range(100) for who in range(3)]
    found = ls_misc.aggregate(rows, numbers=True, with_models=[2])
    agreed = {t: 10 * t + first for t, (first, second, _) in enumerate(noise) if first == second}
    assert found.summary.with_models[0].changed
    assert agreed.items() <= found.labels.items()


def test_the_report_lists_the_lone_votes_that_a_model_overturns():
    decision = decided(KINDS["Choice"], {"good": 0.0}, n_tasks=160)
    (question,) = build_report(Run(decision=decision)).questions
    rows, outcome = question.differs_from_majority.rows, decision.outcomes["q"]
    assert len(rows) == (outcome.changed_by_evidence & (outcome.poll.votes_per_item == 1)).sum() > 0
    assert all("models" in row.reason for row in rows)


@pytest.mark.parametrize("careful", [0, 1])
@pytest.mark.parametrize(("voter", "why"), [("model", "count twice"), ("twin", "do not help")])
def test_accepted_prelabels_vouch_neither_for_their_model_nor_for_its_twin(careful, voter, why):
    team = simulate_team([Person(stamp=1), Person(stamp=1), *[Person()] * careful], 0.72)
    answers = Team(team.truth, None, team.shown[None], team.seconds).poll()
    models = replace(answers, annotators=Column([voter], answers.annotators.codes))
    polls = Polls([SingleChoice.of_labels("q", "012")], {"q": team.poll()}, Ledger())
    polls = replace(polls, models={"q": models}, with_models=[voter])
    decision = decide(polls, Fitter(Auto()))
    assert why in str(*decision.model_effects)
    assert decision.proposals() == decision.by_people.proposals()


def test_a_version_without_predictions_is_told_from_those_that_exist():
    predictions = [{"model_version": "llm", "result": ticks(pet="fish")}]
    decision = aggregate(PETS, task(1, "cat", predictions=predictions), with_models=["lmm", "llm"])
    assert (
        "lmm has no prediction on any annotated task. The versions that have are 'llm'"
        in warnings(decision)
    )
    assert "are left out: llm (1)" in warnings(decision)
    with pytest.raises(InputError, match="vote for itself"):
        aggregate(PETS, with_models=["ls-misc"])


def test_rows_of_a_model_are_evidence_and_never_votes():
    extra = [(500, "llm", "cat"), (501, "llm", "cat"), (501, "ana", "cat")]
    found = ls_misc.aggregate(PEOPLE + MODEL + extra, with_models=["llm"])
    assert found.labels == {**dict(enumerate(TRUTH)), 501: "cat"}
    summary = found.summary
    assert (summary.annotators, summary.votes, summary.unlabelled_tasks) == (2, 241, 1)
    assert summary.statuses == {"consensus": 96, "split": 24, "single-vote": 1}
    assert {row.votes for row in found.tasks.values()} == {1, 2}


@pytest.mark.parametrize("rule", ["exclude_annotators", "reviewers"])
def test_a_model_in_a_table_cannot_also_be_named_as_a_person(tmp_path, rule):
    (path := tmp_path / "votes.csv").write_text("task,annotator,label\n1,ana,cat\n1,llm,dog\n")
    with pytest.raises(InputError, match="makes llm a model"):
        ls_misc.read(path, rules=ls_misc.Rules(with_models=["llm"], **{rule: ["llm"]}))


@pytest.mark.parametrize(
    ("models", "message"),
    [
        (["lmm"], "lmm is not among the annotators, who are ana, bo, llm"),
        (["llm", "ana", "bo"], "names every annotator"),
        (["ls-misc"], "vote for itself"),
        ("llm", "takes a list"),
    ],
)
def test_rows_refuse_a_name_that_cannot_be_a_model(models, message):
    with pytest.raises(InputError, match=message):
        ls_misc.aggregate(PEOPLE + MODEL, with_models=models)


def table(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("task", "annotator", "label"), *rows])
    return path


def export(path, **fields):
    tasks = [{"id": number, "data": {}, "annotations": [], **fields} for number in range(120)]
    for number, name, label in PEOPLE:
        tasks[number]["annotations"].append(annotation(len(name), label))
    path.write_text(json.dumps(tasks))
    return path


@pytest.mark.parametrize("people", ["table", "export"])
def test_the_models_may_be_in_a_table_of_their_own(tmp_path, people):
    votes = table(tmp_path / "a.csv", PEOPLE) if people == "table" else export(tmp_path / "a.json")
    files = votes, table(tmp_path / "models.csv", MODEL)
    done = run("aggregate", *files, "--with-model", "llm")
    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert [(row["label"], row["votes"]) for row in rows] == [(label, "2") for label in TRUTH]
    assert ": llm counted as about" in done.stderr


def test_an_export_that_has_only_the_ids_of_predictions_says_what_to_do(tmp_path):
    path = export(tmp_path / "a.json", predictions=[7])
    refused = run("aggregate", path, "--with-model", "llm", ok=False).stderr
    assert "at most their ids. Read the project itself with --project" in refused
