"""Nothing that a member of Label Studio can read opens more than the webhook route."""

import base64
import json
import secrets

import requests

from ls_misc.state.folder import StateFolder
from ls_misc.studio.webhooks import ACTIONS, SECRET_HEADER, webhook_token
from tests.listener.process import SECRET, Listener, eventually

NEVER = 3600
# The fake server stores webhooks, and delivers none.
ELSEWHERE = "http://127.0.0.1:1"


def invited_member(live):
    """The session of somebody who has just signed up with the invitation link."""
    session = requests.Session()
    session.trust_env = False
    signup = f"{live.url}/user/signup/?token={live.api('GET', 'invite')['token']}"
    session.get(signup)
    form = {"email": f"member-{secrets.token_hex(4)}@example.com", "password": "member-password-1"}
    session.post(signup, {**form, "csrfmiddlewaretoken": session.cookies["csrftoken"]})
    return session


def test_after_an_upgrade_a_member_reads_only_the_token(live, tmp_path):
    (project, (task,)), unwatched = live.pets("cat cat dog"), live.project()
    options = ("--project", project, "--method", "mv", "--poll", NEVER)
    with Listener(tmp_path, live.env, secret="") as listener, invited_member(live) as member:

        def readable(project):
            (webhook,) = member.get(f"{live.url}/api/webhooks/?project={project}").json()
            return webhook

        listener.secret = exposed = StateFolder().secret()
        for one in (project, unwatched):
            webhook = {"project": one, "url": f"{listener.url}/webhook?project={one}"}
            webhook |= {"headers": {SECRET_HEADER: exposed}, "actions": sorted(ACTIONS)}
            live.api("POST", "webhooks/", {**webhook, "send_for_all_actions": False})
        assert exposed in json.dumps(readable(project))

        listener.start(*options)
        eventually(lambda: listener.status(project)["runs"])
        assert exposed not in json.dumps([readable(project), readable(unwatched)])
        live.annotate(task, 1, "dog")
        eventually(lambda: live.labels(project) == {task: "dog"})
        for path in ("/", "/report", "/export", "/metrics", "/status"):
            reply = member.get(listener.url + path, headers=readable(project)["headers"])
            assert (reply.status_code, listener.request("GET", path).status_code) == (401, 200)

        listener.kill()
        listener.start(*options)
        assert "The listener&#39;s secret was found" in listener.request("GET", "/").text
        assert listener.log.count("every member") == 2

        listener.kill()
        StateFolder().secret_path.unlink()
        listener.start(*options, "--public-url", listener.url)
        assert listener.request("GET", "/").status_code == 401
        listener.secret = StateFolder().secret()
        eventually(lambda: listener.status(project)["webhook"] == "active")
        assert readable(project)["headers"] == {SECRET_HEADER: webhook_token(listener.secret)}
        assert "secret was found" not in listener.request("GET", "/").text
    assert exposed not in listener.log
    assert "webhook-only" not in listener.log


def made_by_hand(password):
    login = base64.b64encode(f"admin:{password}".encode()).decode()
    url = f"{ELSEWHERE}/webhook?project=1"
    return [
        {"url": url, "headers": {SECRET_HEADER: password, "X-Copy": password, "X-Proxy": "1"}},
        {"url": url, "headers": {"Authorization": f"Bearer {password}"}},
        {"url": url, "headers": {"Authorization": f"Basic {login}"}},
        {"url": url.replace("//", f"//admin:{password}@"), "headers": {}},
        {"url": f"{url}&key={password}", "headers": {}},
    ]


def stored(fake):
    return [{key: hook[key] for key in ("url", "headers")} for hook in fake.api("GET", "webhooks/")]


def test_the_secret_is_replaced_wherever_an_admin_put_it(fake, listen):
    project, _ = fake.pets("cat cat")
    for webhook in made_by_hand(SECRET):
        fake.api("POST", "webhooks/", {"project": project, **webhook})
    listen(project).settle()
    assert stored(fake) == made_by_hand(webhook_token(SECRET))


def test_an_older_secret_goes_and_other_receivers_webhooks_stay(fake, listen):
    (project, _), other = fake.pets("cat cat"), fake.project()
    url = f"{ELSEWHERE}/webhook"
    for one, address, headers in [
        (project, url, {SECRET_HEADER: "an-older-secret"}),
        (project, url, {SECRET_HEADER: webhook_token("another listener's")}),
        (other, url, {SECRET_HEADER: "another listener's"}),
        (project, f"{ELSEWHERE}/train", {"Authorization": f"Bearer {SECRET}"}),
    ]:
        fake.api("POST", "webhooks/", {"project": one, "url": address, "headers": headers})
    _, *others = stored(fake)
    listener = listen(project)
    listener.settle()
    assert stored(fake) == [
        {"url": url, "headers": {SECRET_HEADER: webhook_token(SECRET)}},
        *others,
    ]
    assert "secret was found in a webhook" in listener.get("/").text


def test_the_secret_goes_even_if_the_server_refuses_the_address(fake, listen):
    def refuse_addresses(request):
        if request.method == "PATCH" and "url" in request.get_json():
            return {"detail": "URL resolves to a reserved network address"}, 403
        return None

    project, _ = fake.pets("cat cat")
    fake.api("POST", "webhooks/", {"project": project, **made_by_hand(SECRET)[0]})
    fake.backend.before = refuse_addresses
    listen(project, public_url="http://127.0.0.1:2").settle()
    assert stored(fake) == made_by_hand(webhook_token(SECRET))[:1]
