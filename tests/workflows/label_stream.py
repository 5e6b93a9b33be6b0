"""Annotators who log in and take their tasks from the label stream, as people do."""

import requests

from tests.live import choice


class Member:
    """A user who signed up through the invitation link."""

    def __init__(self, live, email):
        self.url = live.url
        self.session = requests.Session()
        self.session.trust_env = False
        known = any(user["email"] == email for user in live.api("GET", "users/"))
        page = "login/" if known else f"signup/?token={live.api('GET', 'invite')['token']}"
        form = f"{live.url}/user/{page}"
        self.session.get(form)
        csrf = self.session.cookies["csrftoken"]
        fields = {"email": email, "password": live.password, "csrfmiddlewaretoken": csrf}
        self.session.post(form, fields, allow_redirects=False)
        self.id = self.session.get(f"{live.url}/api/current-user/whoami").json()["id"]

    def next_task(self, project):
        """The task that the label stream offers, which it then holds for this user."""
        reply = self.session.get(f"{self.url}/api/projects/{project}/next/")
        assert reply.status_code in (200, 404), reply.text
        return reply.json()["id"] if reply.ok else None

    def submit(self, task, label):
        body = {"result": choice(label)}
        self.session.post(f"{self.url}/api/tasks/{task}/annotations/", json=body).raise_for_status()

    def vote(self, label, **fields):
        """An annotation by this user, for an import."""
        return {"completed_by": self.id, "result": choice(label), "ground_truth": False, **fields}

    def log_in(self, page):
        page.context.clear_cookies()
        cookies = [
            {"name": c.name, "value": c.value, "url": self.url} for c in self.session.cookies
        ]
        page.context.add_cookies(cookies)


def overlaps(live, project):
    listed = live.api("GET", "tasks/", project=project, include="id,overlap")["tasks"]
    return [task["overlap"] for task in listed]
