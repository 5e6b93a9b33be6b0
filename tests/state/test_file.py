"""The state file is a cache: whatever happens to it, the predictions come out right."""

import os
import random
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from ls_misc.engine.data import Consensus, Explanation, WarmStart
from ls_misc.polls.fitter import StoredFit
from ls_misc.records.tasks import Annotation, Prediction, Task
from ls_misc.state import tables
from ls_misc.state.file import StateFile
from ls_misc.state.folder import StateFolder
from ls_misc.state.snapshot import Clock, Snapshot
from ls_misc.state.tables import FORMAT, State
from ls_misc.state.task_map import TaskMap
from tests.fake_studio import fake_studio
from tests.live import choice

CAT = Annotation(
    id=11,
    annotator=7,
    result=tuple(choice("cat")),
    ground_truth=True,
    created_at=100.5,
    updated_at=101.5,
    lead_time=2.5,
    parent_prediction=21,
    signed=True,
)
SKIP = Annotation(id=12, annotator="annotator-1@example.com", result=(), cancelled=True)
TASK = Task(
    id=5,
    annotations=(CAT, SKIP),
    data={"text": "half an emoji: \ud83d"},
    predictions=(Prediction(id=21, task=5, digest="0123456789ab", score=0.75, updated_at=102.5),),
    updated_at=103.5,
    overlap=3,
    n_drafts=2,
)
SNAPSHOT = Snapshot("source", TaskMap([TASK]), Clock(103.5, 201.0, 200.0), read_in_full_at=199.0)
START = WarmStart({"posterior": np.array([[0.75, 0.25]])}, {"skill": np.ones(1)}, {"prior": 2})
CONSENSUS = Consensus(np.array([[0.75, 0.25]]), 4, False, Explanation("Why.", {"n": 1}), START)
FIT = StoredFit("settings", "votes", CONSENSUS, ["5"], ["7"], ["cat", "dog"])
EXAMPLE = State({3: SNAPSHOT}, {"pet": FIT})


def assert_is_the_example(state):
    assert state.snapshots == EXAMPLE.snapshots
    assert repr(state.fits) == repr(EXAMPLE.fits)


def execute(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LS_MISC_STATE_DIR", str(tmp_path / "state"))
    return tmp_path / "state"


@pytest.fixture
def synced(fake, folder):
    """A project that has changed since it was synced, its right labels, and its state file."""
    project, tasks = fake.pets("cat cat dog", "cat cat cat", "bird bird")
    fake.run("sync", "--project", project, "--method", "mv")
    fake.edit(tasks[0], 1, "dog")
    return project, dict(zip(tasks, ["dog", "cat", "bird"], strict=True)), next(folder.glob("*3"))


def sync(fake, project, *options):
    return fake.run("sync", "--project", project, "--method", "mv", *options).stderr


def test_what_is_saved_is_loaded(tmp_path):
    StateFile(tmp_path / "file").save(EXAMPLE)
    assert_is_the_example(StateFile(tmp_path / "file").load())


def test_a_file_with_other_fields_is_read_by_name_and_then_saved_with_ours(tmp_path):
    path = tmp_path / "file"
    StateFile(path).save(EXAMPLE)
    execute(path, "UPDATE revision SET task = replace(task, 'overlap', 'since_dropped')")
    with_default = TASK._replace(overlap=Task._field_defaults["overlap"])
    file = StateFile(path)
    assert file.load().snapshots[3].tasks == {5: with_default}
    grown = replace(SNAPSHOT, tasks=file.load().snapshots[3].tasks.changed([TASK._replace(id=6)]))
    file.save(State({3: grown}))
    assert StateFile(path).load() == State({3: grown})


def test_the_file_does_not_grow_with_results_that_were_replaced(tmp_path):
    file, sizes = StateFile(tmp_path / "file"), []
    for seed in range(30):
        result = tuple(choice(random.Random(seed).randbytes(20_000).hex()))
        task = TASK._replace(annotations=(CAT._replace(result=result),))
        file.save(State({3: replace(SNAPSHOT, tasks=TaskMap([task]))}))
        sizes.append(file.path.stat().st_size)
    assert max(sizes) < 2 * sizes[0]


def test_two_users_of_one_file_see_each_others_saves(tmp_path):
    first, second = StateFile(tmp_path / "file"), StateFile(tmp_path / "file")
    first.save(EXAMPLE)
    second.load()
    other = Snapshot("source", TaskMap([TASK._replace(id=6)]), SNAPSHOT.clock, 0.0)
    second.save(State({3: other, 4: SNAPSHOT}))
    assert first.load() == State({3: other, 4: SNAPSHOT})
    first.save(EXAMPLE)
    assert_is_the_example(second.load())


def test_a_state_that_could_not_be_saved_outranks_the_older_file(tmp_path, monkeypatch):
    def refuse(*arguments, **options):
        raise PermissionError("Read-only file system")

    file, newer = StateFile(tmp_path / "file"), State({4: SNAPSHOT})
    file.save(EXAMPLE)
    with monkeypatch.context() as read_only:
        read_only.setattr(tables, "write", refuse)
        read_only.setattr(Path, "unlink", refuse)
        for _ in range(2):
            file.save(newer)
            assert file.load() == newer
    file.save(newer)
    assert StateFile(tmp_path / "file").load() == newer


def flip_a_bit(path):
    with closing(sqlite3.connect(path)) as db, db:
        record = bytearray(db.execute("SELECT record FROM tasks WHERE id = 3").fetchone()[0])
        record[len(record) // 2] ^= 1
        db.execute("UPDATE tasks SET record = ? WHERE id = 3", [record])


DAMAGE = {
    "lost": Path.unlink,
    "emptied": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:5000]),
    "overwritten": lambda path: path.write_bytes(random.Random(0).randbytes(9000)),
    "noise after the header": lambda path: path.write_bytes(
        path.read_bytes()[:100] + random.Random(0).randbytes(40_000)
    ),
    "a bit of a task flipped": flip_a_bit,
    "a table dropped": lambda path: execute(path, "DROP TABLE fits"),
    "a row dropped": lambda path: execute(path, "DELETE FROM tasks WHERE id = 3"),
    "a fit damaged": lambda path: execute(path, "UPDATE fits SET archive = x'00'"),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_file_is_rebuilt(fake, synced, damage):
    project, labels, path = synced
    damage(path)
    sync(fake, project)
    assert fake.labels(project) == labels
    later = sync(fake, project)
    assert "Reading project" not in later
    assert "Cannot" not in later


def test_a_file_from_another_server_is_rebuilt(synced, folder):
    project, _, path = synced
    with fake_studio() as other:
        _, tasks = other.pets(*["dog dog"] * 3)
        path.rename(StateFolder(folder).file_for(other.url, project))
        assert "Reading project" in sync(other, project)
        assert other.labels(project) == dict.fromkeys(tasks, "dog")


@pytest.mark.parametrize("options", [[], ["--full"]])
def test_a_file_from_a_newer_release_is_left_alone(fake, synced, folder, options):
    project, labels, path = synced
    execute(path, f"PRAGMA user_version = {FORMAT + 1}")
    before = path.read_bytes()
    assert "from a newer ls-misc" in sync(fake, project, *options)
    assert fake.labels(project) == labels
    assert path.read_bytes() == before


def test_a_folder_that_cannot_be_written_costs_only_a_warning(fake, synced):
    project, labels, path = synced
    # Under a file, because permissions do not stop root.
    assert "Give --state-dir a folder" in sync(fake, project, "--state-dir", path / "below")
    assert fake.labels(project) == labels


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX users")
def test_a_folder_in_the_home_of_nobody(fake):
    options = ("--project", fake.project(), "--state-dir", "~no-such-user/state")
    assert "--state-dir" in fake.run("sync", *options, ok=False).stderr


def test_a_dry_run_uses_the_state_and_changes_nothing(fake, synced, folder, tmp_path):
    project, _, _ = synced
    before = contents(folder)
    fake.backend.sent.clear()
    assert "Reading project" not in sync(fake, project, "--dry-run")
    sync(fake, project, "--dry-run", "--state-dir", tmp_path / "new")
    fake.run("clear", "--project", project, "--dry-run", "--state-dir", tmp_path / "new")
    assert contents(folder) == before
    assert not (tmp_path / "new").exists()
    assert fake.backend.writes == []


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_the_state_is_private_and_holds_no_token_or_task_text(fake, synced, folder):
    secret = StateFolder(folder).secret()
    assert StateFolder(folder).secret() == secret
    assert [path.name for path in (folder, *folder.iterdir()) if path.stat().st_mode & 0o077] == []
    everything = b"".join(contents(folder).values())
    assert fake.token.encode() not in everything
    assert b"Pet 0" not in everything


def test_a_damaged_secret_is_replaced(folder):
    state = StateFolder(folder)
    state.secret()
    state.secret_path.write_bytes(b"\xff\x00")
    assert len(state.secret()) >= 32


@pytest.mark.parametrize("kind", ["videorectangle", "bitmasklabels", "bitmask", "vector"])
def test_regions_that_were_cached_without_their_place_force_a_full_read(tmp_path, kind):
    names_only = {"from_name": "thing", "to_name": "picture", "type": kind}
    task = TASK._replace(annotations=(CAT._replace(result=(*CAT.result, names_only)),))
    StateFile(tmp_path / "file").save(State({3: replace(SNAPSHOT, tasks=TaskMap([task]))}))
    read_at = StateFile(tmp_path / "file").load().snapshots[3].read_in_full_at
    assert read_at == (SNAPSHOT.read_in_full_at if kind == "vector" else 0)
