"""A real Label Studio for tests, driven through its API without any of our own client code."""

import json
from functools import cached_property
from itertools import count

import pytest
import requests
from click.testing import CliRunner

from ls_misc.cli import main
from ls_misc.demo.server import ADMIN
from ls_misc.settings import Server
from tests.faults import NETWORK

PETS = (
    '<View><Text name="text" value="$text"/><Choices name="pet" toName="text">'
    '<Choice value="cat"/><Choice value="dog"/><Choice value="bird"/></Choices></View>'
)

# A project's settings under which a task with one vote is unfinished, and needs a second.
OVERLAP_OF_2 = {"maximum_annotations": 2, "show_collab_predictions": False}


def choice(label, question="pet", to_name="text"):
    """The result of an annotation with one single choice."""
    value = {"choices": [label]}
    return [{"from_name": question, "to_name": to_name, "type": "choices", "value": value}]


def run(*arguments, env=None, ok=True, network=NETWORK):
    """Run the command line in this process. Any exception but a clean exit fails the test."""
    words = list(map(str, arguments))
    result = CliRunner().invoke(main, words, env=env, obj=network, catch_exceptions=False)
    assert (result.exit_code == 0) == ok, result.output
    return result


class Live:
    """Tests share the server: make your own project, and never delete one."""

    def __init__(self, url, token, password, network=NETWORK):
        self.url, self.token, self.password = url, token, password
        self.server = Server(url, token, network=network)
        self.env = {"LABEL_STUDIO_URL": url, "LABEL_STUDIO_API_KEY": token}
        self._titles = count(1)
        self._annotators = {}

    def api(self, method, path, body=None, **params):
        with requests.Session() as http:
            http.trust_env = False
            headers = {"Authorization": f"Token {self.token}"}
            url = f"{self.url}/api/{path}"
            reply = http.request(
                method, url, json=body, params=params, headers=headers, timeout=300
            )
        assert reply.ok, f"{method} {path}: {reply.status_code} {reply.text[:500]}"
        return reply.json() if reply.content else None

    def run(self, *arguments, ok=True):
        return run(*arguments, env=self.env, ok=ok, network=self.server.network)

    def json(self, *arguments, ok=True):
        """Run a command with ``--json``, and return what it printed."""
        return json.loads(self.run(*arguments, "--json", ok=ok).stdout)

    def annotator(self, number):
        """The user id of ``annotator-<number>@example.com``, who is made on first use."""
        email = f"annotator-{number}@example.com"
        if email not in self._annotators:
            self._annotators = {user["email"]: user["id"] for user in self.api("GET", "users/")}
        if email not in self._annotators:
            user = self.api("POST", "users/", {"email": email, "username": email})
            self._annotators[email] = user["id"]
        return self._annotators[email]

    def project(self, config=PETS, **settings):
        body = {"title": f"Test {next(self._titles)}", "label_config": config, **settings}
        return self.api("POST", "projects/", body)["id"]

    def add_tasks(self, project, tasks):
        """Import tasks in Label Studio's own form, and return their ids."""
        reply = self.api("POST", f"projects/{project}/import", tasks, return_task_ids="true")
        return reply["task_ids"]

    def annotation(self, annotator, result, **fields):
        """The body of an annotation. ``result`` may be just a label of the PETS config."""
        return {
            "completed_by": self.annotator(annotator),
            "result": choice(result) if isinstance(result, str) else result,
            "ground_truth": False,
            **fields,
        }

    def pets(self, *votes, **settings):
        """A project with a task for each string such as ``"cat - dog"``, and its task ids.

        The n-th word is the vote of annotator n, counted from 1; ``-`` is no vote.
        """
        project = self.project(**settings)
        tasks = [
            {
                "data": {"text": f"Pet {index}"},
                "annotations": [
                    self.annotation(annotator, label)
                    for annotator, label in enumerate(labels.split(), 1)
                    if label != "-"
                ],
            }
            for index, labels in enumerate(votes)
        ]
        return project, self.add_tasks(project, tasks) if tasks else []

    def annotate(self, task, annotator, result, **fields):
        body = self.annotation(annotator, result, **fields)
        return self.api("POST", f"tasks/{task}/annotations/", body)

    def predictions(self, project, model_version="ls-misc"):
        found = self.api("GET", "predictions/", project=project)
        ours = [entry for entry in found if entry["model_version"] == model_version]
        return sorted(ours, key=lambda entry: (entry["task"], entry["id"]))

    def labels(self, project):
        """Our label for each task of a single-choice project. Fails if a task has two."""
        predictions = self.predictions(project)
        labels = {entry["task"]: entry["result"][0]["value"]["choices"][0] for entry in predictions}
        assert len(labels) == len(predictions), "a task has more than one prediction of ours"
        return labels

    def skip_if_older(self, reason):
        """Skip a test that relies on what only Label Studio 1.23 and later do."""
        release = self.api("GET", "version/")["release"]
        if tuple(map(int, release.split(".")[:2])) < (1, 23):
            pytest.skip(f"Label Studio {release} {reason}")

    @cached_property
    def session(self):
        """The admin, logged in as a browser is."""
        session = requests.Session()
        session.trust_env = False
        login = f"{self.url}/user/login/"
        session.get(login)
        form = {"email": ADMIN, "password": self.password}
        session.post(login, {**form, "csrfmiddlewaretoken": session.cookies["csrftoken"]})
        return session

    @cached_property
    def personal_token(self):
        """A new personal access token, or ``None`` on a server too old to have them."""
        tokens = f"{self.url}/api/token/"
        headers = {"X-CSRFToken": self.session.cookies["csrftoken"]}
        existing = self.session.get(tokens)
        if existing.status_code == 404:
            return None
        for old in existing.json():
            self.session.post(
                f"{tokens}blacklist/", json={"refresh": old["token"]}, headers=headers
            )
        return self.session.post(tokens, headers=headers).json()["token"]
