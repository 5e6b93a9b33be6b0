"""A listener works only on what changed, and ends where a run that forgets everything would."""

import random

import pytest

from ls_misc.collect.readings import Readings
from ls_misc.settings import Job, Method, Rules
from ls_misc.studio.client import Studio
from ls_misc.workflows.analyse import analyse_project
from ls_misc.workflows.sync.live import LiveSyncer
from ls_misc.workflows.sync.run import Syncer
from tests.live import choice
from tests.questions.helpers import choices, view

CONFIG = view(
    choices("pet", "cat", "dog", "bird"),
    choices(
        "coat",
        "long",
        "short",
        visibleWhen="choice-selected",
        whenTagName="pet",
        whenChoiceValue="dog",
    ),
    choices("mood", "calm", "wild", choice="multiple"),
    '<Choices name="owner" toName="text" value="$owners"/>',
    '<Image name="photos" valueList="$photos"/>',
    choices("side", "front", "back", toName="photos", perItem="true"),
    '<Labels name="name" toName="text"><Label value="Name"/></Labels>',
)
OWNERS = ["Owner 1", "Owner 2", "Owner 3"]


class Team:
    """Simulated people who do to a project, at random, all that can be done to one."""

    def __init__(self, fake, seed):
        self.fake, self.draw, self.deck = fake, random.Random(seed), []
        self.project, self.rows = fake.project(CONFIG), fake.backend.rows
        for _ in range(60):
            self.add_task()

    def any(self, table):
        return self.draw.choice(list(self.rows[table]))

    def data(self):
        owners = [{"value": owner} for owner in self.draw.sample(OWNERS, 2)]
        return {"text": "Rex and Tom", "owners": owners, "photos": ["a"] * self.draw.randint(1, 2)}

    def annotation(self, annotator=None, **fields):
        pick = self.draw.choice
        result = choice(pick(["cat", "dog", "dog", "dog", "bird", "fish"]))
        for name, labels in {"coat": ["long", "short"], "mood": ["calm"], "owner": OWNERS}.items():
            result += choice(pick(labels), name) * pick([0, 1, 1])
        side = choice(pick(["front", "front", "back"]), "side", "photos")[0]
        value = {"start": 0, "end": pick([3, 3, 7]), "labels": ["Name"]}
        span = {"id": "a", "from_name": "name", "to_name": "text", "type": "labels", "value": value}
        result += [{**side, "item_index": pick([0, 0, 1])}, *[span] * pick([0, 1, 1])]
        return self.fake.annotation(annotator or self.draw.randint(1, 5), result, **fields)

    def add_task(self):
        votes = [self.annotation(n) for n in self.draw.sample(range(1, 6), self.draw.randint(0, 4))]
        self.fake.add_tasks(self.project, [{"data": self.data(), "annotations": votes}])

    def change(self):
        api, pick = self.fake.api, self.draw.choice
        task, annotation = f"tasks/{self.any('tasks')}/", f"annotations/{self.any('annotations')}/"
        ours = self.rows["predictions"][self.any("predictions")]
        accepted = {**self.annotation(), "result": ours["result"], "parent_prediction": ours["id"]}
        copy = {key: ours[key] for key in ("task", "result", "score", "model_version")}
        visitors = self.fake.backend.where("annotations", completed_by=self.fake.annotator(6))
        visit = (
            ("DELETE", f"annotations/{visitors[0]['id']}/")
            if visitors
            else ("POST", f"{task}annotations/", self.annotation(6))
        )
        kinds = [
            ("POST", f"{task}annotations/", self.annotation()),
            ("PATCH", annotation, {"result": self.annotation()["result"]}),
            visit,
            visit,
            visit,
            None,
            ("POST", f"tasks/{ours['task']}/annotations/", accepted),
            ("PATCH", annotation, {pick(["ground_truth", "was_cancelled"]): True}),
            ("DELETE", annotation),
            ("PATCH", task, {"data": self.data()}),
            ("DELETE", task),
            ("POST", "predictions/", copy),
            ("PATCH", f"predictions/{ours['id']}/", pick([{"score": 0.01}, {"result": []}])),
            ("DELETE", f"predictions/{ours['id']}/"),
        ]
        # Every kind comes up before any comes again.
        self.deck = self.deck or self.draw.sample(range(len(kinds)), len(kinds))
        request = kinds[self.deck.pop()]
        api(*request) if request else self.add_task()


def described(polls):
    def votes(poll):
        named = [(c.names, c.codes.tolist()) for c in (poll.items, poll.annotators, poll.answers)]
        return repr(
            (named, poll.is_ground_truth.tolist(), poll.cast_at.tolist(), dict(poll.offered))
        )

    return {name: votes(poll) for name, poll in polls.by_question.items()}, polls.ledger


def listen(listener):
    listener.run_if_changed(lambda: False)
    while listener.has_backlog:
        listener.run_if_changed(lambda: False)


@pytest.mark.parametrize(
    ("seed", "method", "role"),
    [(0, "auto", "exclude_annotators"), (1, "ds-em", "reviewers"), (2, "mv", "reviewers")],
)
def test_after_any_changes_it_agrees_with_a_plain_sync(fake, seed, method, role):
    team = Team(fake, seed)
    rules = Rules(**{role: [fake.annotator(6)]})
    job = Job(project=team.project, method=Method(method), rules=rules)
    with Studio(fake.server) as studio:
        listener = LiveSyncer(studio, job)
        listen(listener)
        for _ in range(8):
            for _ in range(2):
                team.change()
            plain = Syncer(studio, job, dry_run=True)
            plain.run()
            listen(listener)
            ours, theirs = listener.analysis.decision, plain.analysis.decision
            assert ours.proposals() == theirs.proposals()
            fresh = analyse_project(
                studio, Job(project=job.project, method=Method("mv"), rules=rules)
            )
            assert described(ours.polls) == described(fresh.decision.polls)
            after = Syncer(studio, job, dry_run=True).run()
            assert (after.created, after.updated, after.removed) == (0, 0, 0)


def test_votes_elsewhere_can_change_a_tasks_score_and_label(fake):
    project, tasks = fake.pets("cat cat dog", "dog dog dog", *["cat - - cat", "dog - - dog"] * 20)
    with Studio(fake.server) as studio:
        listener, seen = LiveSyncer(studio, Job(project=project)), []
        for number, task in enumerate(tasks[2:], 2):
            fake.annotate(task, 2, "cat")
            fake.annotate(task, 3, "dog" if number % 2 else "cat")
            if number % 8 == 2:
                listen(listener)
                seen.append(fake.predictions(project)[0]["score"])
                assert Syncer(studio, Job(project=project), dry_run=True).run().updated == 0
    assert len(set(seen)) > 1


def test_one_vote_has_only_its_task_read_again_and_the_summary_counts_all(fake, monkeypatch):
    def noting(self, task, of_task=Readings.of_task):
        read.add(task.id)
        return of_task(self, task)

    project, tasks = fake.pets(*["cat cat dog"] * 40)
    with Studio(fake.server) as studio:
        listener, read = LiveSyncer(studio, Job(project=project, method=Method("mv"))), set()
        for _ in range(2):
            listener.run()
        monkeypatch.setattr(Readings, "of_task", noting)
        fake.edit(tasks[7], 1, "dog")
        summary = listener.run()
    assert (read, summary.updated, summary.unchanged) == ({tasks[7]}, 1, 39)
