"""A model has a say on a project, while its predictions come, change and go."""

from ls_misc.settings import Job, Rules, StoppingRule
from ls_misc.studio.client import Studio
from ls_misc.workflows.analyse import analyse_project
from tests.live import OVERLAP_OF_2, choice
from tests.workflows.test_more_votes import request_more_votes

TRUTH = ["cat", "dog", "bird"] * 12
SLIPS = ["cat dog", "dog bird", "bird cat", "bird cat", "cat dog", "dog bird"]
SPLIT, LONE = len(TRUTH), len(TRUTH) + 1


def project_of(server, **settings):
    """Two people mostly agree, and the last two tasks have one vote each."""
    votes = [*(f"{label} {label}" for label in TRUTH[:-6]), *SLIPS, "cat dog", "bird -", "- cat"]
    project, tasks = server.pets(*votes, **settings)
    labels = zip(tasks, [*TRUTH, "dog", "bird", "dog"], strict=True)
    predictions = [{"task": t, "result": choice(x), "model_version": "llm"} for t, x in labels]
    return project, tasks, predictions


def test_a_sync_follows_the_model_and_never_touches_its_predictions(live, faults, tmp_path):
    project, tasks, predictions = project_of(live, **OVERLAP_OF_2)
    options = "--project", project, "--with-model", "llm"
    assert "llm has no prediction" in " ".join(live.json("sync", *options)["warnings"])
    alone, scores = live.labels(project), [one["score"] for one in live.predictions(project)]

    live.api("POST", f"projects/{project}/import/predictions", predictions)
    theirs = live.predictions(project, "llm")
    (say,) = live.json("sync", *options)["with_models"]
    assert (say["heard"], say["changed"] > 0) == (["llm"], True)
    assert live.labels(project) == dict(zip(tasks, [*TRUTH, "dog"], strict=False))
    n_writes = len(faults.writes)
    assert "Models for pet: llm counted as" in live.run("sync", *options).output
    live.run("sync", *options, "--full")
    assert len(faults.writes) == n_writes
    exported = live.run("export", *options, "--format", "csv", "-o", "-").stdout
    assert f"{tasks[SPLIT]},pet,dog," in exported
    live.run("report", *options, "--output", tmp_path / "report.html")
    assert "Models for pet: llm" in (tmp_path / "report.html").read_text()
    assert live.predictions(project, "llm") == theirs

    changed = {**predictions[SPLIT], "result": choice("cat")}
    live.api("PATCH", f"predictions/{theirs[SPLIT]['id']}/", changed)
    live.run("sync", *options)
    assert live.labels(project)[tasks[SPLIT]] == "cat"

    live.api("DELETE", f"projects/{project}/model-versions", {"model_version": "llm"})
    assert live.json("sync", *options)["with_models"][0]["heard"] == []
    assert live.labels(project) == alone
    assert live.predictions(project)[SPLIT]["score"] == scores[SPLIT]
    refused = live.run("sync", "--project", project, "--with-model", "ls-misc", ok=False)
    assert "vote for itself" in refused.stderr


def test_a_lone_vote_that_the_model_bears_out_needs_no_second_if_one_vote_is_enough(live):
    project, tasks, predictions = project_of(live)
    live.api("POST", f"projects/{project}/import/predictions", predictions)

    def sent_back(min_votes):
        job = Job(project=project, rules=Rules(with_models=["llm"]), min_votes=min_votes)
        with Studio(live.server) as studio:
            asked = request_more_votes(
                studio, analyse_project(studio, job), StoppingRule(0.51), dry_run=True
            )
        return sorted(asked.raised)

    assert sent_back(2) == tasks[LONE:]
    assert sent_back(1) == tasks[LONE + 1 :]
