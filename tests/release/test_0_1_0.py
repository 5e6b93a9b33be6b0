"""What release 0.1.0 left behind, in state files and on a server, is picked up as it is."""

import hashlib
import json
import sqlite3
import time
import zlib
from contextlib import closing

import pytest

from ls_misc.records.review_notes import read_note
from ls_misc.records.signature import digest
from ls_misc.state.file import StateFile
from ls_misc.state.tables import FORMAT
from tests.fake_studio import fake  # noqa: F401
from tests.release.stored import Released, note_fits

DAY = 24 * 3600


class Format1(Released):
    content = ("--content", "off")

    def restore_state(self, age=0):
        """The release's file, as if it had been made at the stand-in's address ``age`` ago."""
        path, config = self.unpack_state(), self.held["project"]["label_config"]
        fields = [name for name in ("options", "pages") if f"${name}" in config]
        with closing(sqlite3.connect(path)) as db, db:
            source, clock, _ = json.loads(db.execute("SELECT record FROM projects").fetchone()[0])
            assert source == self.source(self.held["url"], fields)
            text = json.dumps([self.source(self.server.url, fields), clock, time.time() - age])
            sealed = [text, zlib.crc32(text.encode())]
            db.execute("UPDATE projects SET record = ?, checksum = ?", sealed)
        return path

    def sync(self, *options):
        job = ("--project", self.project, "--state-dir", self.folder, *self.held["options"])
        return self.server.json("sync", *job, *self.content, *options)

    def assert_only_rescored(self, summary):
        """The release's predictions stay, and all but a toss-up keep the answers they had."""
        then = self.held["summary"]
        for key in ("votes", "annotators", "warnings", "created", "removed"):
            assert summary[key] == then[key], key
        assert summary["left_out"]["our own prediction, unchanged"] == 8
        assert len(self.changed_answers()) <= 1


@pytest.fixture(params=["every-kind", "nothing-ticked"])
def released(request, fake, tmp_path, monkeypatch):  # noqa: F811
    released = Format1(f"0.1.0/{request.param}", fake, tmp_path)
    note_fits(monkeypatch, released.fits)
    return released


def test_the_state_is_used_and_not_rebuilt(released):
    released.restore_state()
    released.assert_only_rescored(released.sync())
    assert not released.annotations_were_read
    # The release's auto was overconfident, so its fits are made again, once.
    assert set(released.fits) == (set() if "--method" in released.held["options"] else {"cold"})
    before = list(released.fits), list(released.server.backend.writes)
    assert released.sync()["unchanged"] == 20
    assert (released.fits, released.server.backend.writes) == before


@pytest.mark.parametrize("released", ["every-kind"], indirect=True)
def test_by_default_the_project_is_read_once_more_for_its_text(released):
    released.restore_state()
    released.content = ()
    released.assert_only_rescored(released.sync())
    assert released.annotations_were_read
    assert released.sync()["unchanged"] == 20
    released.server.backend.sent.clear()
    released.sync()
    assert not released.annotations_were_read


def test_a_full_sync_gives_the_scores_of_the_present_method(released):
    released.restore_state()
    released.assert_only_rescored(released.sync("--full"))
    assert (set(released.fits), released.sync()["unchanged"]) == ({"cold"}, 20)


def without_scores(state):
    (snapshot,) = state.snapshots.values()
    return [
        task._replace(predictions=[one.id for one in task.predictions], updated_at=0)
        for task in snapshot.tasks.values()
    ]


def test_the_file_is_saved_in_the_current_format_with_all_that_it_held(released):
    path = released.restore_state()
    old = StateFile(path).load(read_only=True)
    released.sync()
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (FORMAT,)
    new = StateFile(path).load()
    assert len(old.snapshots[released.project].tasks) == 20
    assert without_scores(new) == without_scores(old)
    assert new.fits.keys() == old.fits.keys()


@pytest.mark.parametrize("released", ["nothing-ticked"], indirect=True)
@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE results SET result = replace(result, 'cat', 'dog')",
        "UPDATE tasks SET record = replace(record, 'false', 'true')",
    ],
)
def test_a_damaged_file_is_rebuilt(released, damage):
    with closing(sqlite3.connect(released.restore_state())) as db, db:
        db.execute(damage)
    released.assert_only_rescored(released.sync())
    assert released.annotations_were_read


@pytest.mark.parametrize("released", ["every-kind"], indirect=True)
def test_the_file_knows_the_method_of_its_last_run(released):
    released.restore_state()
    warnings = released.sync("--method", "ds-em", "--dry-run")["warnings"]
    assert any("had another --method. " in warning for warning in warnings)


def test_a_dry_run_uses_the_state_and_leaves_it_as_it_was(released):
    path = released.restore_state()
    before = path.read_bytes()
    released.assert_only_rescored(released.sync("--dry-run"))
    assert released.server.backend.writes == []
    assert not released.annotations_were_read
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


def test_read_afresh_the_predictions_are_ours_and_the_accepted_ones_do_not_vote(released):
    released.restore_state(age=2 * DAY)
    released.assert_only_rescored(released.sync())
    assert released.annotations_were_read


def test_the_same_answers_are_written_in_the_same_form(released):
    released.restore_state()
    released.server.backend.rows["predictions"].clear()
    assert released.sync()["created"] == 20
    assert len(released.changed_answers()) <= 1  # A toss-up.


@pytest.mark.parametrize("released", ["every-kind"], indirect=True)
def test_a_new_vote_is_fitted_anew_and_then_nothing_is_left_to_write(released):
    released.restore_state()
    released.sync()
    released.fits.clear()
    first, *_, last = released.server.backend.where("annotations", lead_time=1)
    released.server.edit(first["task"], 1, last["result"])
    assert released.sync()["warnings"] == released.held["summary"]["warnings"]
    assert (set(released.fits), released.sync()["unchanged"]) == ({"warm"}, 20)


@pytest.mark.parametrize("released", ["nothing-ticked"], indirect=True)
def test_a_correction_that_the_release_saw_is_read_again_for_its_editor(released):
    # The release kept the time of the edit, but not who made it.
    backend = released.server.backend
    corrected = backend.where("annotations", lead_time=1)[0]
    corrected |= {"created_at": "2020-01-01T00:00:00Z", "updated_by": 99}
    with closing(sqlite3.connect(released.restore_state())) as db, db:
        ((text,),) = db.execute("SELECT record FROM tasks WHERE id = ?", [corrected["task"]])
        record = json.loads(text)
        next(a for a in record[1] if a[0] == corrected["id"])[5] = 1577836800.0
        text = json.dumps(record)
        sealed = [text, zlib.crc32(text.encode()), corrected["task"]]
        db.execute("UPDATE tasks SET record = ?, checksum = ? WHERE id = ?", sealed)
    assert released.sync("--reviewer", 99)["statuses"]["ground-truth"] == 1
    pulls = [args["query"] for *_, args in backend.sent if "expand" in args]
    assert [json.loads(q)["selectedItems"]["included"] for q in pulls] == [[corrected["task"]]]


@pytest.mark.parametrize("released", ["nothing-ticked"], indirect=True)
def test_tasks_with_text_that_the_release_did_not_keep_are_left_to_be_read_again(released):
    path = released.restore_state()
    with closing(sqlite3.connect(path)) as db, db:
        key, text = db.execute("SELECT id, record FROM tasks").fetchone()
        result, record = json.dumps([{"from_name": "said", "type": "textarea"}]), json.loads(text)
        record[1][0][2] = hashlib.sha256(result.encode()).hexdigest()[:16]
        db.execute("INSERT INTO results (result) VALUES (?)", [result])
        sealed = [text := json.dumps(record), zlib.crc32(text.encode()), key]
        db.execute("UPDATE tasks SET record = ?, checksum = ? WHERE id = ?", sealed)
    released.assert_only_rescored(released.sync())
    pulls = [args["query"] for *_, args in released.server.backend.sent if "expand" in args]
    assert [json.loads(query)["selectedItems"]["included"] for query in pulls] == [[key]]


@pytest.mark.parametrize("released", ["nothing-ticked"], indirect=True)
def test_a_released_prediction_gains_its_mark_though_it_says_the_same(released):
    released.restore_state()
    stored = released.server.predictions(released.project)[0]
    released.server.backend.rows["predictions"][stored["id"]]["score"] = 1
    review = {"completed_by": 99, "result": stored["result"]}
    released.server.api("POST", f"tasks/{stored['task']}/annotations/", review)
    released.sync("--reviewer", 99)
    results = [p["result"] for p in released.server.predictions(released.project)]
    assert [bool(read_note(result)) for result in results] == [True] + [False] * 19
    assert digest(results[0]) == digest(stored["result"])
