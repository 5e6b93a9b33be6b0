"""Seeded changes to a project, and seeded faults on the way to its server."""

import json
import random
import socket
import time
from collections import Counter

import requests
from werkzeug import Request, Response

from tests.studio.test_connection import made_up_jwt

LABELS = ("cat", "dog", "bird")
N_ANNOTATORS = 6


class FaultyProxy:
    """A WSGI app in front of a server. It issues access tokens itself, so that it can end them."""

    def __init__(self, server, seed, *, rate, stall):
        self.rate, self.injected = rate, Counter()
        self.api_key = made_up_jwt(lifetime=10**6, token_type="refresh")
        self._server, self._stall, self._random = server, stall, random.Random(seed)
        self._valid = set()

    def __call__(self, environ, start_response):
        return self._answer(Request(environ))(environ, start_response)

    def _answer(self, request):
        if request.path == "/api/token/refresh/":
            token = made_up_jwt(token_type="access", jti=self._random.random())
            self._valid.add(f"Bearer {token}")
            return Response(json.dumps({"access": token}))
        fault = self._pick(request)
        if fault == "expired token":
            self._valid.clear()
        if request.headers["Authorization"] not in self._valid:
            return Response('{"detail": "Authentication credentials were not provided."}', 401)
        if fault == "500":
            return Response("<h1>Server Error (500)</h1>", 500)
        reply = self._forward(request)
        if fault == "time-out":
            time.sleep(self._stall)
        if fault == "lost reply":
            request.environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
        return Response(reply.content, reply.status_code)

    def _pick(self, request):
        # Writes are few, and are where the harm would be done.
        if self._random.random() >= self.rate * (1 if request.method == "GET" else 4):
            return None
        (fault,) = self._random.choices(
            ["500", "lost reply", "expired token", "time-out"], [4, 4, 2, 1]
        )
        self.injected[fault] += 1
        return fault

    def _forward(self, request):
        headers = {
            "Authorization": f"Token {self._server.token}",
            "Content-Type": "application/json",
        }
        with requests.Session() as http:
            http.trust_env = False
            url = self._server.url + request.full_path
            return http.request(
                request.method, url, data=request.data, headers=headers, timeout=300
            )


class Team:
    """Simulated annotators and an admin, at work on a new project."""

    def __init__(self, server, seed, n_tasks):
        self.server, self.project = server, server.project()
        self._random = random.Random(seed)
        self._truth, self._annotations = {}, {}
        self._import(n_tasks)
        other = {"task": min(self._truth), "result": [], "score": 0.5, "model_version": "other"}
        self.other_models = [server.api("POST", "predictions/", other)["id"]]

    def act(self):
        """Make one change, and return the name of its event."""
        actions = {self._create: 8, self._edit: 5, self._skip: 1, self._delete: 3}
        actions |= {self._delete_task: 1, self._import: 1}
        return self._random.choices(list(actions), list(actions.values()))[0]()

    def _vote(self, truth):
        return truth if self._random.random() < 0.7 else self._random.choice(LABELS)

    def _create(self, **fields):
        task = self._random.choice(sorted(self._truth))
        annotator = self._random.randint(1, N_ANNOTATORS)
        made = self.server.annotate(task, annotator, self._vote(self._truth[task]), **fields)
        self._annotations[made["id"]] = task
        return "ANNOTATION_CREATED"

    def _skip(self):
        return self._create(was_cancelled=True)

    def _edit(self):
        annotation = self._random.choice(sorted(self._annotations))
        result = self.server.annotation(1, self._random.choice(LABELS))["result"]
        self.server.api("PATCH", f"annotations/{annotation}/", {"result": result})
        return "ANNOTATION_UPDATED"

    def _delete(self):
        annotation = self._random.choice(sorted(self._annotations))
        self.server.api("DELETE", f"annotations/{annotation}/")
        del self._annotations[annotation]
        return "ANNOTATIONS_DELETED"

    def _delete_task(self):
        task = self._random.choice(sorted(self._truth)[1:])
        self.server.api("DELETE", f"tasks/{task}/")
        del self._truth[task]
        self._annotations = {key: on for key, on in self._annotations.items() if on != task}
        return "TASKS_DELETED"

    def _import(self, n_tasks=2):
        truths = self._random.choices(LABELS, k=n_tasks)
        tasks = [{"data": {"text": "A pet"}, "annotations": self._votes(t)} for t in truths]
        self._truth.update(zip(self.server.add_tasks(self.project, tasks), truths, strict=True))
        listed = self.server.api("GET", "tasks/", project=self.project, fields="all", page_size=999)
        self._annotations = {a["id"]: t["id"] for t in listed["tasks"] for a in t["annotations"]}
        return "TASKS_CREATED"

    def _votes(self, truth):
        voters = self._random.sample(range(1, N_ANNOTATORS + 1), self._random.randint(1, 4))
        return [self.server.annotation(voter, self._vote(truth)) for voter in voters]


class Post:
    """Delivers events, but drops some, repeats some and holds some back for later."""

    def __init__(self, seed, deliver):
        self._random, self._deliver, self._held = random.Random(seed), deliver, []

    def send(self, action):
        self._held += [{"action": action}] * self._random.choice([0, 1, 1, 2])
        self._random.shuffle(self._held)
        while self._held and self._random.random() < 0.7:
            self._deliver(self._held.pop())
