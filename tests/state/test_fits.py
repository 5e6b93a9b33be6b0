"""Changed votes are fitted warm, and unchanged ones not at all."""

from dataclasses import dataclass, field, replace

import numpy as np

from ls_misc.engine.aggregators.majority_vote import MajorityVote
from ls_misc.engine.data import WarmStart
from ls_misc.settings import Method, Rules
from ls_misc.state.fits import fit_settings


@dataclass
class Recording:
    """Majority vote, which keeps its counts as a warm start and notes the starts it is given."""

    starts: list = field(default_factory=list)

    def aggregate(self, votes):
        return self.resume(votes, None)

    def resume(self, votes, warm_start):
        self.starts.append(warm_start)
        kept = WarmStart(by_task={"votes": votes.per_task.astype(float)})
        return replace(MajorityVote().aggregate(votes), warm_start=kept)


def test_each_run_starts_from_the_last_fit(fake, monkeypatch):
    method = Recording()
    monkeypatch.setattr(Method, "build", lambda self: method)
    project, tasks = fake.pets("", "cat cat dog", "dog dog")
    fake.run("sync", "--project", project)
    fake.run("sync", "--project", project)
    assert method.starts == [None]

    fake.annotate(tasks[0], 1, "cat")
    fake.run("sync", "--project", project)
    np.testing.assert_array_equal(method.starts[1].by_task["votes"], [np.nan, 3, 2])

    fake.run("sync", "--project", project, "--full")
    fake.run("sync", "--project", project, "--method", "another")
    assert method.starts[2:] == [None, None]


def test_a_new_option_outdates_no_fit_until_it_is_used():
    @dataclass(frozen=True, kw_only=True)
    class LaterRules(Rules):
        renamed: dict = field(default_factory=dict)

    today = fit_settings(Method("mv"), Rules(reviewers=[7]))
    assert fit_settings(Method("mv"), LaterRules(reviewers=[7])) == today
    assert fit_settings(Method("mv"), LaterRules(reviewers=[7], renamed={"a": "b"})) != today
    assert fit_settings(Method("mv"), Rules(exclude_annotators=[7])) != today
