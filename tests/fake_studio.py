"""A small stand-in for Label Studio, for what a real one does too slowly or not on demand.

It has a clock that can be wrong, commits that land late, and a database that can be restored. It
moves a task's time stamp for the same changes as the real server does, and for no others.
"""

import copy
import json
import logging
import threading
import time
from collections import Counter
from contextlib import contextmanager
from datetime import datetime, timezone

import pytest
from flask import Flask, abort, request
from werkzeug.serving import make_server

from ls_misc.settings import Network
from tests.faults import no_wait
from tests.live import Live

TABLES = ("users", "projects", "tasks", "annotations", "predictions", "webhooks", "labels")


@contextmanager
def serving(app):
    """Serve a WSGI app on loopback, and give its address."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        server.server_close()


@contextmanager
def fake_studio():
    """A running stand-in, with the helpers that tests use on the real server."""
    backend = Backend()
    with serving(backend.app()) as url:
        yield Fake(url, backend)


@pytest.fixture
def fake():
    """A stand-in of the test's own. Retries do not wait."""
    with fake_studio() as running:
        yield running


class Fake(Live):
    def __init__(self, url, backend):
        super().__init__(url, "made-up-token", "", Network(sleep=no_wait))
        self.backend = backend

    def edit(self, task, annotator, result):
        """Change an annotator's annotation of a task."""
        user, annotations = self.annotator(annotator), self.api("GET", f"tasks/{task}/annotations/")
        mine = next(entry for entry in annotations if entry["completed_by"] == user)
        self.api("PATCH", f"annotations/{mine['id']}/", self.annotation(annotator, result))


class Backend:
    """``before`` is called with each request of ls-misc's, which ``sent`` also lists."""

    def __init__(self):
        self.skew = 0.0
        self.before = lambda request: None
        self.sent = []
        self._lock = threading.RLock()
        self.reset()

    def reset(self):
        self.restore(({table: {} for table in TABLES}, Counter()))

    def backup(self):
        return copy.deepcopy((self.rows, self._ids))

    def restore(self, backup):
        with self._lock:
            self.rows, self._ids = copy.deepcopy(backup)

    @property
    def writes(self):
        return [(method, path) for method, path, _ in self.sent if method != "GET"]

    def now(self):
        moment = datetime.fromtimestamp(time.time() + self.skew, timezone.utc)
        return moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ")

    def get(self, table, key):
        return self.rows[table].get(int(key)) or abort(404)

    def where(self, table, **wanted):
        rows = self.rows[table].values()
        return [row for row in rows if all(row[name] == value for name, value in wanted.items())]

    def add(self, table, fields):
        self._ids[table] += 1
        now = self.now()
        row = {**fields, "id": self._ids[table], "created_at": now, "updated_at": now}
        if "task" in row:
            row["project"] = (self.rows["tasks"].get(row["task"]) or abort(400))["project"]
        self.rows[table][row["id"]] = row
        return row

    def touch(self, row):
        if "task" in row:
            self.get("tasks", row["task"])["updated_at"] = self.now()
        return row

    def remove(self, table, key):
        self.touch(self.get(table, key))
        del self.rows[table][key]
        for child in ("annotations", "predictions") if table == "tasks" else ():
            self.rows[child] = {k: row for k, row in self.rows[child].items() if row["task"] != key}

    def list_tasks(self, args):
        project, query = self.get("projects", args["project"]), json.loads(args.get("query", "{}"))
        tasks = self.where("tasks", project=project["id"])
        for rule in query.get("filters", {}).get("items", []):
            tasks = [task for task in tasks if task[rule["filter"].split(":")[-1]] > rule["value"]]
        if "selectedItems" in query:
            tasks = [task for task in tasks if task["id"] in query["selectedItems"]["included"]]
        if query.get("ordering") == ["-tasks:updated_at"]:
            tasks.sort(key=lambda task: task["updated_at"], reverse=True)
        page = [dict(task) for task in tasks[: int(args.get("page_size", 100))]]
        for child in ("annotations", "predictions") if args.get("fields") == "all" else ():
            for task in page:
                task[child] = self.where(child, task=task["id"])
        if "include" in args:
            page = [{k: t[k] for k in args["include"].split(",") if k in t} for t in page]
        return {"total": len(tasks), "tasks": page}

    def import_tasks(self, project, tasks):
        overlap = self.get("projects", project).get("maximum_annotations", 1)
        ids = []
        for task in tasks:
            row = self.add("tasks", {"project": project, "data": task["data"], "overlap": overlap})
            ids.append(row["id"])
            for annotation in task.get("annotations", []):
                self.add("annotations", {**annotation, "task": row["id"]})
        return {"task_ids": ids}

    def import_predictions(self, predictions):
        if any(prediction["task"] not in self.rows["tasks"] for prediction in predictions):
            abort(400)
        return {"created": len([self.add("predictions", entry) for entry in predictions])}

    def model_versions(self, project):
        rows = self.where("predictions", project=self.get("projects", project)["id"])
        counts = Counter(row["model_version"] for row in rows)
        latest = {row["model_version"]: row["created_at"] for row in rows}
        versions = [{"model_version": v, "count": counts[v], "latest": latest[v]} for v in counts]
        return {"static": versions}

    def answer(self, method, path, args, body):
        match method, *(int(part) if part.isdecimal() else part for part in path.split("/")):
            case "GET", "tasks":
                return self.list_tasks(args)
            case "GET", "dm", "views":
                return []
            case "GET", "labels":
                return {"results": self.where("labels"), "next": None}
            case "POST", "labels":
                return [self.add("labels", {**label, "links": []}) for label in body]
            case "GET", "projects":
                sizes = Counter(task["project"] for task in self.where("tasks"))
                listed = [{**p, "task_number": sizes[p["id"]]} for p in self.where("projects")]
                return {"results": listed, "next": None}
            case "GET", "projects", project, "model-versions":
                return self.model_versions(project)
            case "GET", "tasks", task, "annotations":
                return self.where("annotations", task=task)
            case "GET", table:
                return self.where(table, **{name: int(value) for name, value in args.items()})
            case "GET", table, key:
                return self.get(table, key)
            case "POST", "projects", project, "import":
                return self.import_tasks(project, body)
            case "POST", "projects", _, "import", "predictions":
                return self.import_predictions(body)
            case "POST", "tasks", task, "annotations":
                return self.touch(self.add("annotations", {**body, "task": task}))
            case "POST", table:
                return self.touch(self.add(table, body))
            case "PATCH", table, key:
                self.get(table, key).update(body, updated_at=self.now())
                return self.touch(self.get(table, key))
            case "DELETE", table, key:
                return self.remove(table, key)
        raise NotImplementedError(f"{method} {path}")

    def app(self):
        app = Flask(__name__)
        for status in (400, 404):
            app.register_error_handler(status, lambda error: ({"detail": error.name}, error.code))

        @app.get("/data/<path:path>")
        @app.route("/api/<path:path>", methods=["GET", "POST", "PATCH", "DELETE"])
        def api(path):
            if not request.user_agent.string.startswith("python-requests"):
                self.sent.append((request.method, request.path, request.args.to_dict()))
                if reply := self.before(request):
                    return reply
            body = request.get_json(silent=True)
            with self._lock:
                reply = self.answer(request.method, path.strip("/"), request.args, body)
                return ("", 204) if reply is None else app.json.response(reply)

        return app
