"""Somebody who turns to guessing, from the detector to the report's finding."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.annotators import guessing_kinds
from benchmarks.annotators.guessing import SKEWED, TWO, Team, ask
from ls_misc.quality.stand_ins import StandIns
from tests.report.reports import choices, report_on


def votes_of(team, more=40, guessing=True, seed=1):
    return team.votes(np.random.default_rng(seed), more, guessing=guessing)


def report_of(votes, **options):
    rows = [{} for _ in range(votes[:, 0].max() + 1)]
    for task, who, answer, _ in votes.tolist():
        rows[task][who + 1] = [str(answer)]
    return report_on(choices("0123"), "choices", rows, **options)


def on_people(report):
    return [finding for finding in report.attention if finding.annotators]


@pytest.mark.parametrize(
    "team",
    [
        Team(),
        Team(record=30),
        Team(record=5000),
        Team(6, 2),
        Team(lead=50),
        Team(2, 2, guess="one answer"),
        replace(TWO, accuracy=0.95),
        SKEWED,
    ],
)
def test_the_guesser_alone_is_named_within_forty_votes(team):
    found = [ask(votes_of(team, seed=seed)) for seed in range(20)]
    assert {
        spell.annotator for spells in found for spell in spells if not spell.disagrees_with
    } == {0}
    assert sum(len(spells) == 1 and not spells[0].disagrees_with for spells in found) >= 17


def test_keeping_to_the_common_answer_shows_on_the_rare_ones():
    (spell,) = ask(votes_of(replace(SKEWED, guess="one answer"), 80))
    assert (spell.annotator, spell.is_rare_only, spell.disagrees_with) == (0, True, ())


@pytest.mark.parametrize("team", [Team(), TWO, SKEWED, Team(2, 2), Team(hard=0.6), Team(hard=0.3)])
def test_steady_work_and_tasks_that_are_hard_for_everybody_raise_nobody(team):
    votes = votes_of(team, 150, guessing=False)
    assert not [spell for end in range(1, len(votes), 13) for spell in ask(votes[:end])]


def test_somebody_who_has_always_guessed_is_seldom_said_to_have_turned():
    # A lucky start can pass for a good record.
    assert sum(len(ask(votes_of(Team(record=0), 500, seed=seed))) for seed in range(20)) <= 1


def test_it_ends_once_the_work_is_good_again():
    guesses, later = votes_of(Team(), 60), votes_of(Team(record=0), 40, guessing=False)
    later[:, 0] += guesses[:, 0].max() + 1
    assert ask(np.r_[guesses, later[:9]])
    assert not ask(np.r_[guesses, later])
    again = votes_of(Team(record=0), 25)
    again[:, 0] += later[:, 0].max() + 1
    (spell,) = ask(np.r_[guesses, later, again])
    assert spell.votes < 30


@pytest.mark.parametrize("kind", guessing_kinds.KINDS)
def test_any_kind_of_answer(kind):
    tasks = guessing_kinds.simulate(kind, 0, 60, 40)
    assert [guessing_kinds.named(kind, part) for part in (tasks[:60], tasks)] == [[], [1]]


def test_the_report_says_it_once_and_since_when():
    votes = votes_of(Team(accuracy=1.0, record=100), 100)
    (finding,) = on_people(report_of(votes, project=3))
    assert (finding.kind, finding.annotators, finding.level) == ("guessing", [1], "act")
    assert finding.title.startswith("Annotator 1 may be guessing since 2001-09-09 18:36 UTC: ")
    assert finding.title.endswith("of 100 votes match, down from 100%")
    assert finding.command == "--exclude-since 1=2001-09-09T18:36:40+00:00"
    hidden = report_of(votes, stand_ins=StandIns("key"), project=3)
    assert [(f.kind, f.command) for f in on_people(hidden)] == [("guessing", None)]


def test_a_fall_that_stops_well_short_of_guessing_is_a_decline():
    votes = votes_of(Team(accuracy=0.95, record=400), 400, guessing=False)
    slips = (votes[:, 1] == 0) & (votes[:, 3] == 1) & (votes[:, 0] % 5 == 0)
    votes[slips, 2] ^= 1
    assert [(f.kind, f.annotators) for f in on_people(report_of(votes))] == [("declining", [1])]


def test_a_hard_batch_does_not_make_everybody_decline():
    assert not on_people(report_of(votes_of(Team(hard=0.5), 200, guessing=False)))


def test_of_two_people_neither_is_blamed_without_ground_truth():
    (finding,) = on_people(report_of(votes_of(Team(2, 2))))
    assert (finding.kind, sorted(finding.annotators)) == ("at-odds", [1, 2])
    assert finding.title.startswith("Annotator 2 has stopped agreeing with Annotator 1 since")
    checked = report_of(votes_of(Team(2, 2)), gold=[(task, 2) for task in range(241)])
    assert [(f.kind, f.annotators) for f in on_people(checked)] == [("guessing", [1])]
