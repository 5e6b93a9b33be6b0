"""A listener decides a changed task by itself, under every rule that a whole run keeps."""

import random
import threading
from contextlib import ExitStack

import pytest

from ls_misc.collect.readings import Readings
from ls_misc.settings import Job, Rules, StoppingRule
from ls_misc.studio.client import Studio
from ls_misc.studio.project_record import read_record
from ls_misc.workflows.analyse import CheckedJob
from ls_misc.workflows.sync import live as live_sync
from ls_misc.workflows.sync.live import LiveSyncer
from ls_misc.workflows.sync.run import sync
from tests.live import OVERLAP_OF_2, choice
from tests.state.test_listening import Team

# Three simulated people, of whom each is sometimes outvoted.
USUAL = [
    "cat cat cat",
    "dog dog dog",
    "cat cat dog",
    "dog cat dog",
    "cat dog dog",
    "bird bird bird",
]


class Listening:
    """A listener on a project of the tasks ``first``, and then 30 usual ones."""

    def __init__(self, fake, studio, *first, target=None, rules=None, **settings):
        self.fake, self.studio, self.target = fake, studio, target
        self.project, self.tasks = fake.pets(*first, *USUAL * 5, **settings)
        self.job = Job(project=self.project, rules=rules or Rules())
        self.restart()

    def restart(self):
        self.syncer = LiveSyncer(self.studio, self.job, target=self.target)
        self.check()

    def check(self):
        return self.syncer.run_if_changed(lambda: False)

    def check_quickly(self):
        """Check, and see that no whole fit was made."""
        whole, summary = self.syncer.analysis, self.check()
        assert self.syncer.awaits_fit
        assert self.syncer.analysis is whole
        return summary

    def settle(self):
        """Let the whole fit follow, and see that a run from nothing would write no more."""
        self.syncer.refit(cold=True)
        summary = self.check()
        assert self.syncer.is_final
        assert writes(sync(self.studio, self.job, full=True, dry_run=True)) == (0, 0, 0)
        return summary

    def label(self, at=0):
        return self.fake.labels(self.project).get(self.tasks[at])

    def prediction(self, at=0):
        return next(p for p in self.fake.predictions(self.project) if p["task"] == self.tasks[at])


def writes(summary):
    return summary.created, summary.updated, summary.removed


@pytest.fixture
def listening(fake, monkeypatch):
    monkeypatch.setattr(live_sync, "MOST_CHANGED", 0.1)
    with ExitStack() as stack:
        studio = stack.enter_context(Studio(fake.server))
        yield lambda *first, **options: Listening(fake, studio, *first, **options)


def test_a_vote_has_only_its_task_read_and_written_and_the_whole_fit_follows(
    fake, listening, monkeypatch
):
    def noting(self, task, of_task=Readings.of_task):
        read.add(task.id)
        return of_task(self, task)

    listener, read = listening("cat", **OVERLAP_OF_2), set()
    monkeypatch.setattr(Readings, "of_task", noting)
    fake.annotate(listener.tasks[0], 2, "cat")
    fake.backend.sent.clear()
    assert writes(listener.check_quickly()) == (1, 0, 0)
    assert (read, listener.label()) == ({listener.tasks[0]}, "cat")
    assert ("GET", "/api/predictions/") not in [sent[:2] for sent in fake.backend.sent]
    assert listener.check() is None
    assert writes(listener.settle()) == (0, 0, 0)


def test_an_answer_waits_until_its_task_is_finished_and_goes_when_that_is_reopened(fake, listening):
    listener = listening("cat", maximum_annotations=3, show_collab_predictions=True)
    fake.annotate(listener.tasks[0], 2, "cat")
    assert writes(listener.check_quickly()) == (0, 0, 0)
    fake.annotate(listener.tasks[0], 3, "cat")
    assert writes(listener.check_quickly()) == (1, 0, 0)
    fake.api("DELETE", "annotations/1/")
    assert writes(listener.check_quickly()) == (0, 0, 1)
    listener.settle()


def test_our_own_prediction_that_was_accepted_is_no_vote(fake, listening):
    listener = listening("cat cat dog")
    ours = listener.prediction().copy()
    accepted = fake.annotation(1, ours["result"], parent_prediction=ours["id"])
    fake.api("DELETE", "annotations/1/")
    fake.api("POST", f"tasks/{listener.tasks[0]}/annotations/", accepted)
    listener.check_quickly()
    assert listener.prediction()["score"] < 0.7
    listener.settle()


def test_a_review_is_noted_and_the_record_keeps_those_of_other_tasks(fake, listening):
    rules = Rules(reviewers=[fake.annotator(4)])
    first = "cat cat cat", "- - - dog", "dog dog dog cat"
    listener = listening(*first, rules=rules, show_collab_predictions=True, maximum_annotations=2)
    listener.check()
    recorded = read_record(listener.studio, listener.project).reviews
    assert len(recorded) == 1
    fake.annotate(listener.tasks[0], 4, "dog")
    listener.check_quickly()
    assert (listener.label(), listener.prediction()["score"]) == ("dog", 1)
    assert "meta" in listener.prediction()["result"][0]
    assert read_record(listener.studio, listener.project).reviews == recorded
    listener.settle()


def test_a_gold_answer_stays_hidden_while_its_task_is_open(fake, listening, tmp_path):
    (gold := tmp_path / "gold.csv").write_text("task,label\n1,dog\n2,cat\n")
    listener = listening("cat", rules=Rules(gold=str(gold)), maximum_annotations=3)
    fake.annotate(listener.tasks[0], 2, "cat")
    listener.check_quickly()
    assert listener.label() is None
    fake.annotate(listener.tasks[0], 3, "cat")
    listener.check_quickly()
    assert listener.label() == "dog"
    listener.settle()


def test_a_task_in_doubt_is_reopened_for_somebody_who_has_not_seen_it(fake, listening):
    listener = listening("cat", target=StoppingRule(0.7), **OVERLAP_OF_2)
    fake.annotate(listener.tasks[0], 2, "dog")
    assert listener.check_quickly().more_votes.raised == {listener.tasks[0]: 3}


@pytest.mark.parametrize("change", ["new annotator", "many tasks", "pre-labelling"])
def test_a_change_that_the_last_fit_cannot_judge_gets_a_whole_fit_at_once(fake, listening, change):
    listener = listening("cat cat", maximum_annotations=3)
    whole = listener.syncer.analysis
    if change == "pre-labelling":
        fake.api("PATCH", f"projects/{listener.project}/", {"show_collab_predictions": True})
    for task in listener.tasks[: 5 if change == "many tasks" else 0]:
        fake.edit(task, 1, "bird")
    fake.annotate(listener.tasks[0], 7 if change == "new annotator" else 3, "cat")
    listener.check()
    assert not listener.syncer.awaits_fit
    assert listener.syncer.analysis is not whole


def test_a_vote_during_a_whole_fit_neither_waits_for_it_nor_is_undone(fake, listening, monkeypatch):
    def held_up(*arguments, analyse=CheckedJob.analyse):
        if threading.current_thread() is fitting:
            has_begun.set()
            assert may_end.wait(60)
        return analyse(*arguments)

    listener = listening("cat cat dog")
    has_begun, may_end = threading.Event(), threading.Event()
    fitting = threading.Thread(target=listener.syncer.refit)
    monkeypatch.setattr(CheckedJob, "analyse", held_up)
    fake.edit(listener.tasks[0], 3, "cat")
    listener.check_quickly()
    fitting.start()
    assert has_begun.wait(60)
    for annotator in (1, 2, 3):
        fake.edit(listener.tasks[0], annotator, "dog")
    listener.check_quickly()
    assert listener.label() == "dog"
    may_end.set()
    fitting.join()
    listener.check()
    assert (listener.label(), listener.syncer.awaits_fit) == ("dog", True)
    listener.settle()


def test_a_crash_between_the_write_and_the_state_doubles_nothing(fake, listening, monkeypatch):
    listener = listening("cat", **OVERLAP_OF_2)
    fake.annotate(listener.tasks[0], 2, "cat")
    with monkeypatch.context() as crashed:
        crashed.setattr("ls_misc.state.file.StateFile.save", lambda self, state: None)
        assert listener.check_quickly().created == 1
    fake.backend.sent.clear()
    listener.restart()
    assert fake.backend.writes == []


def test_a_refused_write_is_remembered_while_other_tasks_change(fake, listening):
    def refuse_one(request):
        return ("No", 403) if request.data and request.get_json()["task"] == stuck else None

    listener = listening("cat", "cat", **OVERLAP_OF_2)
    stuck, other = listener.tasks[:2]
    fake.backend.before = refuse_one
    fake.annotate(stuck, 2, "cat")
    assert list(listener.check_quickly().refused) == [stuck]
    fake.annotate(other, 2, "cat")
    assert list(listener.check().refused) == [stuck]
    assert listener.label(1) == "cat"


def test_a_prediction_that_somebody_changed_is_put_right(fake, listening):
    listener = listening("cat cat cat")
    fake.api("PATCH", f"predictions/{listener.prediction()['id']}/", {"result": choice("dog")})
    assert writes(listener.check_quickly()) == (0, 1, 0)
    assert listener.label() == "cat"


@pytest.mark.parametrize("seed", [0, 1])
def test_after_any_changes_and_a_whole_fit_a_sync_has_nothing_to_write(fake, monkeypatch, seed):
    monkeypatch.setattr(live_sync, "MOST_CHANGED", 0.1)
    team, draw, n_quick = Team(fake, seed), random.Random(seed), 0
    job = Job(project=team.project, rules=Rules(reviewers=[fake.annotator(6)]))
    with Studio(fake.server) as studio:
        syncer = LiveSyncer(studio, job)
        syncer.run_if_changed(bool)
        for _ in range(14):
            team.change()
            if draw.random() < 0.3:
                syncer.refit()
            syncer.run_if_changed(bool)
            n_quick += syncer.awaits_fit
        while syncer.awaits_fit or syncer.has_backlog:
            syncer.refit()
            syncer.run_if_changed(bool)
        assert n_quick > 3
        assert writes(sync(studio, job, dry_run=True)) == (0, 0, 0)
