"""What release 0.2.0 left behind, in its state folder and on a server, opens whole and is used."""

import json
import sqlite3
import time
import zlib
from contextlib import closing

import pytest

from ls_misc.state.file import StateFile
from ls_misc.state.options import as_stored
from tests.fake_studio import fake  # noqa: F401
from tests.listener.process import Listener, eventually
from tests.listener.receivers import receiving
from tests.release.projects import N_TASKS
from tests.release.stored import Released, note_fits, recorded, short_hash

DATA_FIELDS = ["list", "text"]
ACCEPTED, REVIEWED_ANSWERS = 2, 24


class Format2(Released):
    def restore_files(self, notify_url=""):
        """The release's files, as if they had been made at the stand-in's address just now."""
        held, url = self.held, self.server.url
        receivers = short_hash(held["notify_url"], 8), short_hash(notify_url, 8)
        for name, text in held["files"].items():
            text = text.replace(held["url"], url).replace(*receivers)
            path = self.folder / name.replace(short_hash(held["url"]), short_hash(url))
            path.write_text(text.replace("STATE", str(self.folder)))
        with closing(sqlite3.connect(path := self.unpack_state())) as db, db:
            ((packed,),) = db.execute("SELECT record FROM projects")
            source, clock, _ = json.loads(zlib.decompress(packed))
            assert source == self.source(held["url"], DATA_FIELDS)
            record = json.dumps([self.source(url, DATA_FIELDS), clock, time.time()])
            db.execute("UPDATE projects SET record = ?", [zlib.compress(record.encode())])
        return path

    @property
    def job(self):
        config = self.folder / "ls-misc.toml"
        return "--project", self.project, "--config", config, "--state-dir", self.folder

    def sync(self, *options):
        return self.server.json("sync", *self.job, *options)

    def prediction_writes(self):
        return [write for write in self.server.backend.writes if "predictions" in write[1]]

    def assert_same_votes(self, summary):
        for key in ("votes", "annotators", "left_out", "discounted", "statuses", "audit"):
            assert summary[key] == self.held["summary"][key], key
        assert summary["left_out"] == {"our own prediction, unchanged": ACCEPTED}
        assert summary["statuses"]["ground-truth"] == REVIEWED_ANSWERS


@pytest.fixture
def released(fake, tmp_path, monkeypatch):  # noqa: F811
    released = Format2("0.2.0/regions", fake, tmp_path)
    note_fits(monkeypatch, released.fits)
    return released


def test_the_state_and_the_options_are_used_and_only_the_scores_are_made_again(released):
    released.restore_files()
    first = released.sync("--content", "off")
    assert not released.annotations_were_read
    assert set(released.fits) == {"cold"}
    assert (first["created"], first["removed"], released.changed_answers()) == (0, 0, [])
    before = list(released.fits), released.prediction_writes()
    second = released.sync("--content", "off")
    for summary in (first, second):
        released.assert_same_votes(summary)
        assert summary["warnings"] == []
        assert summary["with_models"] == released.held["summary"]["with_models"]
    assert first["unchanged"] < second["unchanged"] == N_TASKS
    assert (released.fits, released.prediction_writes()) == before


def tasks_in(state):
    """The tasks, with our predictions' results parsed, as servers order the keys differently."""
    (snapshot,) = state.snapshots.values()
    return [
        task._replace(
            predictions=[p._replace(result=json.loads(p.result)) for p in task.predictions],
            updated_at=0,  # Writing a prediction moves it.
        )
        for task in snapshot.tasks.values()
    ]


def test_the_state_holds_all_that_a_full_read_finds(released):
    path = released.restore_files()
    names = {name: fit.tasks for name, fit in StateFile(path).load(read_only=True).fits.items()}
    released.sync()  # It writes the present scores.
    assert not released.annotations_were_read
    old = StateFile(path).load(read_only=True)
    released.sync("--full")
    assert released.annotations_were_read
    new = StateFile(path).load(read_only=True)
    assert len(tasks_in(old)) == N_TASKS
    assert tasks_in(old) == tasks_in(new)
    assert new.options == as_stored({**old.options, "--min-votes": "not set"})
    # A warm start finds its tasks and regions by these names.
    assert names == {name: fit.tasks for name, fit in new.fits.items() if fit.tasks}


def test_with_no_state_the_server_alone_tells_reviews_and_accepted_predictions(released):
    summary = released.server.json("sync", "--project", released.project, "--with-model", "tagger")
    released.assert_same_votes(summary)
    assert (summary["created"], summary["removed"], released.changed_answers()) == (0, 0, [])


def test_the_same_answers_are_written_with_the_same_ids(released):
    released.restore_files()
    rows = released.server.backend.rows
    rows["predictions"] = {
        key: row for key, row in rows["predictions"].items() if row["model_version"] != "ls-misc"
    }
    assert released.sync()["created"] == N_TASKS
    now = released.answers()
    ids = {task: [item[0] for item in items] for task, items in released.released_answers.items()}
    assert all(one.startswith("lsmisc-regions-") for own in ids.values() for one in own if one)
    assert {task: [item[0] for item in items] for task, items in now.items()} == ids


def test_the_tabs_give_the_review_limit_and_the_audit_sample(released):
    output = released.folder / "report.json"
    summary = released.server.json("report", "--project", released.project, "--output", output)
    assert json.loads(output.read_text())["max_confidence"] == 0.7
    assert summary["audit"]["tasks"] == len(released.held["review"]["audit"]["tasks"]) == 10


def test_the_note_of_members_finds_a_reviewer_whom_the_server_has_forgotten(released):
    released.restore_files()
    (reviewer,) = released.server.backend.where("users", email="annotator-5@example.com")
    reviewer["email"] = "Deleted"
    for annotation in released.server.backend.rows["annotations"].values():
        annotation.pop("created_username", None)
    released.assert_same_votes(released.sync("--forget-reviews", "--dry-run"))


@pytest.mark.parametrize("was_told", [True, False])
def test_the_history_goes_on_and_only_a_new_receiver_gets_the_alerts(released, was_told):
    with receiving() as receiver, Listener(released.folder, released.server.env) as listener:
        released.restore_files(receiver.url if was_told else "")
        (history,) = released.folder.glob("history-*.json")
        (old_point,) = json.loads(history.read_text())["points"]
        task = next(iter(released.server.backend.rows["tasks"].values()))
        released.server.add_tasks(released.project, [{"data": task["data"]}])
        with receiving() as witness:
            listener.start(*released.job, "--notify-url", receiver.url, "--notify-url", witness.url)
            eventually(lambda: witness.taken and (was_told or receiver.taken))
        first, *_, last = json.loads(history.read_text())["points"]
    assert (first, last["tasks"]) == (old_point, N_TASKS + 1)
    assert len(receiver.taken) == (0 if was_told else 1)


def test_the_note_of_honeypots_restores_them_and_then_undoes_them(live, tmp_path):
    held = recorded("0.2.0/honeypots")
    keys = ("sampling", "show_overlap_first", "maximum_annotations")
    project, tasks = live.pets("cat", "dog", "cat", "dog", **{k: held["project"][k] for k in keys})
    (note,) = map(json.loads, held["files"].values())
    new_ids = {str(old["id"]): new for old, new in zip(held["tasks"], tasks, strict=True)}
    note["overlaps"] = {new_ids[task]: overlap for task, overlap in note["overlaps"].items()}
    created_at = live.api("GET", f"projects/{project}/")["created_at"]
    (tmp_path / f"honeypots-{project}-{short_hash(created_at)}.json").write_text(json.dumps(note))
    job = ("--project", project, "--state-dir", tmp_path)

    def overlaps():
        return [live.api("GET", f"tasks/{task}/")["overlap"] for task in tasks]

    live.run("sync", *job, "--min-votes", 1)
    assert overlaps() == [task["overlap"] for task in held["tasks"]] == [10_000, 10_000, 2, 2]
    live.run("setup", *job, "--no-honeypots")
    settings = live.api("GET", f"projects/{project}/")
    assert (settings["sampling"], settings["show_overlap_first"]) == ("Sequential sampling", True)
    assert overlaps() == [2, 2, 2, 2]
