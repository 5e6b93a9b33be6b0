"""A named reviewer's annotations are ground truth without being flagged."""

from tests.live import run

REVIEWER = ("--reviewer", "annotator-4@example.com")


def test_a_reviewers_annotation_settles_its_task(live):
    project, tasks = live.pets("cat cat dog", "bird bird cat")
    live.annotate(tasks[0], 4, "dog")
    live.annotate(tasks[1], 4, "cat", was_cancelled=True)
    summary = live.json("sync", "--project", project, "--method", "mv", *REVIEWER)
    assert live.labels(project) == {tasks[0]: "dog", tasks[1]: "bird"}
    assert summary["statuses"] == {"consensus": 1, "ground-truth": 1}
    assert live.predictions(project)[0]["score"] == 1


def test_a_reviewer_may_accept_the_prediction(live):
    project, (task,) = live.pets("cat cat dog")
    live.run("sync", "--project", project)
    live.annotate(task, 4, live.predictions(project)[0]["result"])
    assert live.json("sync", "--project", project)["statuses"] == {"consensus": 1}
    assert live.json("sync", "--project", project, *REVIEWER)["statuses"] == {"ground-truth": 1}


def test_a_run_that_forgets_the_reviewer_warns(live, monkeypatch):
    project, (task,) = live.pets("cat cat cat dog")
    with monkeypatch.context() as environment:
        environment.setenv("LS_MISC_REVIEWERS", f"{live.annotator(1)}000, {REVIEWER[1]}")
        live.run("sync", "--project", project)
        assert live.labels(project) == {task: "dog"}
        assert "last run" not in live.run("sync", "--project", project).stdout
    assert "The last run on this project" in live.run("sync", "--project", project).stdout


def test_the_later_of_a_flag_and_a_review_wins(live):
    project, (task,) = live.pets("cat cat")
    for annotator, label, flag in ((3, "dog", True), (4, "bird", False), (5, "dog", True)):
        live.annotate(task, annotator, label, ground_truth=flag)
        live.run("sync", "--project", project, *REVIEWER)
        assert live.labels(project) == {task: label}


def test_a_reviewer_in_a_table(tmp_path):
    votes = tmp_path / "votes.csv"
    votes.write_text("task,annotator,label\n1,a,cat\n1,b,cat\n1,lead,dog\n")
    result = run("aggregate", votes, "--reviewer", "Lead", "--reviewer", "nobody")
    assert "1,label,dog,1.0000,3,ground-truth" in result.stdout
    assert "--reviewer nobody matches nobody" in result.stderr
