"""Put what a release stored back in place: on a stand-in server, and in a state folder."""

import gzip
import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path

from ls_misc import Method
from ls_misc.engine.methods import name_of

HERE = Path(__file__).parent


def recorded(name):
    """What the server held after the release's run, and the release's summary."""
    return json.loads(gzip.decompress((HERE / f"{name}.json.gz").read_bytes()))


def short_hash(text, length=12):
    """How the releases name an address or a time of creation in their files."""
    return hashlib.sha256(text.encode()).hexdigest()[:length]


@dataclass
class Noting:
    """A method that notes how each of its fits began."""

    method: object
    fits: list

    def __getattr__(self, name):
        return getattr(self.method, name)

    def aggregate(self, votes):
        self.fits.append("cold")
        return self.method.aggregate(votes)

    def resume(self, votes, warm_start):
        self.fits.append("warm")
        return self.method.resume(votes, warm_start)


def note_fits(monkeypatch, fits):
    """Wrap every method in ``Noting``. It keeps its name, or ``auto`` would discount no habit."""
    build = Method.build
    monkeypatch.setattr(Method, "build", lambda self: Noting(build(self), fits))
    monkeypatch.setattr("ls_misc.decide.pipeline.name_of", lambda noting: name_of(noting.method))


@dataclass
class Released:
    """A stand-in server that holds a recorded project, and the state folder that goes with it."""

    name: str
    server: object
    folder: Path
    fits: list = field(default_factory=list)

    def __post_init__(self):
        self.held = held = recorded(self.name)
        self.project, tasks = held["project"]["id"], held["tasks"]
        rows = {"users": held["users"], "projects": [held["project"]], "tasks": tasks}
        for table in ("annotations", "predictions"):
            rows[table] = [{**row, "project": self.project} for t in tasks for row in t.pop(table)]
        backend = self.server.backend
        tables, last_ids = backend.backup()
        for table, entries in rows.items():
            tables[table] = {entry["id"]: entry for entry in entries}
            last_ids[table] = max(tables[table])
        backend.restore((tables, last_ids))
        backend.before = self._tabs
        self.released_answers = self.answers()

    def _tabs(self, request):
        return self.held.get("views") if request.path.startswith("/api/dm/views") else None

    def unpack_state(self):
        """The release's state file, under the name that it has for the stand-in's address."""
        path = self.folder / f"project-{self.project}-{short_hash(self.server.url)}.sqlite3"
        path.write_bytes(gzip.decompress((HERE / f"{self.name}.sqlite3.gz").read_bytes()))
        return path

    def source(self, url, fields):
        """How the releases tie a snapshot to its server, its project and its data fields."""
        project = self.held["project"]
        identity = (url, self.project, project["created_at"])
        settings = (project["label_config"], project["maximum_annotations"], fields, False)
        return hashlib.sha256(ascii((identity, settings)).encode()).hexdigest()

    @property
    def annotations_were_read(self):
        sent = self.server.backend.sent
        return any("annotations" in args.get("include", "").split(",") for *_, args in sent)

    def answers(self):
        keys = ("id", "from_name", "to_name", "type", "value", "item_index")
        return {
            prediction["task"]: [[item.get(key) for key in keys] for item in prediction["result"]]
            for prediction in self.server.predictions(self.project)
        }

    def changed_answers(self):
        now = self.answers()
        return [task for task, then in self.released_answers.items() if now[task] != then]
