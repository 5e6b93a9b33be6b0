"""Gold on a real server: honeypots in the label stream, and overlap on a share of the tasks."""

import json

from ls_misc.records.tasks import HONEYPOT_OVERLAP
from ls_misc.settings import Job, Method, Rules
from ls_misc.studio.client import Studio
from ls_misc.workflows.sync.live import LiveSyncer
from tests.workflows.label_stream import Member, overlaps
from tests.workflows.test_setup import check, setup


def gold_file(folder, answers, column="id"):
    path = folder / "gold.csv"
    path.write_text(f"{column},label\n" + "".join(f"{k},{v}\n" for k, v in answers.items()))
    return path


def test_honeypots_outlast_every_reset_and_can_be_undone(live, faults, tmp_path):
    project, tasks = live.pets("cat cat", "dog dog", *[""] * 8, show_overlap_first=True)
    sync = "sync", "--project", project, "--method", "mv"
    live.run(*sync)
    gold = "--gold", gold_file(tmp_path, {tasks[0]: "dog", tasks[2]: "cat", 0: "cat"})
    wanted = "--overlap", 2, "--overlap-share", 50, *gold, "--honeypots"

    def honeypots():
        return [at for at, n in enumerate(overlaps(live, project)) if n == HONEYPOT_OVERLAP]

    faults.sent.clear()
    planned = setup(live, project, *wanted, "--dry-run")
    assert "1 prediction of ours removed from honeypots" in planned["changes"]
    assert "1 row that no task matches: '0'" in check(planned, "gold")
    assert faults.writes == []
    assert setup(live, project, *wanted) == {**planned, "dry_run": False}
    assert check(planned, "overlap").startswith("ok: 50 %")
    assert (honeypots(), live.labels(project)) == ([0, 2], {tasks[1]: "dog"})
    faults.sent.clear()
    assert setup(live, project, *wanted)["changes"] == faults.writes == []

    # Nothing shows their answers, even without --gold. Nor is a lone vote sent back for being one.
    live.annotate(tasks[overlaps(live, project).index(1)], 1, "cat")
    synced = live.json(*sync, "--target-confidence", 0.9)
    assert (synced["withheld"], synced["too_few_votes"], synced["warnings"]) == (2, 0, [])
    assert (synced["created"], synced["more_votes"]["raised"]) == (1, {})

    live.run("review", "--project", project, "--audit", 5)
    assert "sample lacks" not in live.run(*sync, *gold).stdout

    live.add_tasks(project, [{"data": {"text": "A late pet"}}])
    assert "reset the overlap of 2 honeypots" in check(setup(live, project), "honeypots")
    assert "Put 2 honeypots back" in live.run(*sync).stderr
    setup(live, project, "--overlap", 3, "--overlap-share", 100)
    assert (honeypots(), live.labels(project)) == ([0, 2], {tasks[1]: "dog"})

    setup(live, project, "--no-honeypots")
    assert overlaps(live, project) == [3] * 11
    settings = live.api("GET", f"projects/{project}/")
    assert (settings["sampling"], settings["show_overlap_first"]) == ("Sequential sampling", True)
    assert setup(live, project, "--no-honeypots")["changes"] == []
    assert live.json(*sync, *gold)["withheld"] == 2  # They are still to be handed out.
    live.annotate(tasks[0], 3, "cat")
    live.run(*sync, *gold)
    assert (honeypots(), live.labels(project)[tasks[0]]) == ([], "dog")


def test_everybody_meets_the_honeypots_and_sees_no_answer(live, page, tmp_path):
    project, tasks = live.pets("", "", "")
    gold = "--gold", gold_file(tmp_path, {"Pet 1": "dog"}, "text"), "--match-on", "text"
    assert "measured on the honeypots" in check(
        setup(live, project, *gold, "--honeypots"), "overlap"
    )
    first, second, newcomer = (Member(live, f"member-{n}@example.com") for n in range(3))
    for member, label, due in ((first, "dog", tasks), (second, "cat", [tasks[1]])):
        met = []
        while task := member.next_task(project):
            met.append(task)
            member.submit(task, label)
        assert sorted(met) == due
    live.run("sync", "--project", project, *gold, "--min-votes", 1)
    live.api("PATCH", f"projects/{project}/", {"model_version": "ls-misc"})

    newcomer.log_in(page)
    page.goto(f"/projects/{project}/data")
    page.get_by_text("Label All Tasks").click()
    page.locator("input[name=cat]").wait_for()
    page.locator(".lsf-main-view").get_by_text("Pet 1").wait_for()
    assert page.locator(".lsf-main-view input:checked").count() == 0

    live.run("report", "--project", project, *gold, "--output", tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    scores = {a["id"]: a["ground_truth_accuracy"] for a in report["questions"][0]["annotators"]}
    assert {who: score["value"] for who, score in scores.items()} == {first.id: 1, second.id: 0}
    assert report["progress"]["remaining"] == 0
    export = "export", "--project", project, *gold, "--output", tmp_path / "labels.csv"
    assert "Exported 3 answers on 3 tasks" in live.run(*export).stdout
    said = live.run(*export, "--min-votes", 2).stdout
    assert "lacks 2 tasks with fewer than 2 votes. To keep them, pass" in said


def test_a_listener_notices_an_edited_file(live, tmp_path):
    project, (task,) = live.pets("cat cat")
    rules = Rules(gold=gold_file(tmp_path, {task: "dog"}))
    with Studio(live.server) as studio:
        syncer = LiveSyncer(studio, Job(project=project, method=Method("mv"), rules=rules))
        assert syncer.run_if_changed(bool).created == 1
        assert syncer.run_if_changed(bool) is None
        gold_file(tmp_path, {task: "bird"})
        assert syncer.run_if_changed(bool).updated == 1
    assert live.labels(project) == {task: "bird"}
