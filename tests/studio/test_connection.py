"""Addresses, tokens and errors."""

import base64
import json
import re
import socket
import time

import pytest
import requests

from ls_misc.errors import AuthError, InputError, ServerError, UnavailableError
from ls_misc.settings import Network, Server
from ls_misc.studio.client import Studio
from tests.faults import NETWORK, SERVER_ERROR, no_wait
from tests.live import run

MOCK = "http://127.0.0.1:1/studio"
EXPIRED = (401, {}, json.dumps({"detail": "Authentication credentials were not provided."}))


def made_up_jwt(lifetime=300, **claims):
    parts = ({"alg": "HS256"}, {"exp": int(time.time()) + lifetime, **claims}, "unsigned")
    return ".".join(
        base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts
    )


def users(url, key="legacy-token", network=NETWORK):
    with Studio(Server(url, key, network=network)) as studio:
        return studio.users()


@pytest.fixture
def personal_token(live):
    return live.personal_token or pytest.skip("this server has no personal access tokens")


@pytest.mark.parametrize("kind", ["legacy", "personal"])
def test_both_kinds_of_token_sync(live, request, kind):
    token = live.token if kind == "legacy" else request.getfixturevalue("personal_token")
    project, (task,) = live.pets("cat cat")
    live.run("sync", "--project", project, "--api-key", f" {token}\n")
    assert live.labels(project) == {task: "cat"}


def test_an_access_token_that_expires_mid_run_is_refreshed_once(live, faults, personal_token):
    project, _ = live.pets("cat cat")
    faults.inject("GET", "/api/tasks/", [EXPIRED])
    assert live.json("sync", "--project", project, "--api-key", personal_token)["created"] == 1
    assert faults.sent.count(("POST", "/api/token/refresh/")) == 2


def test_a_wrong_token_is_named_but_never_printed(live):
    for token in ("f" * 40, *([made_up_jwt(token_type="refresh")] if live.personal_token else [])):
        output = live.run("sync", "--project", 1, "--api-key", token, ok=False).output
        assert "refused the token" in output
        assert "LABEL_STUDIO_API_KEY" in output
        assert token not in output


def test_a_wrong_project_is_an_error_that_lists_others(live):
    project = live.project()
    for command in ("sync", "clear"):
        error = live.run(command, "--project", 999_999, ok=False).stderr
        assert "no project 999999" in error
        assert f"{project} (Test" in error


@pytest.mark.parametrize("path", ["projects/3/data?tab=1", "user/account/personal-access-token"])
def test_the_address_of_a_page_works_as_the_url(live, path):
    assert users(f"{live.url}/{path}", live.token) == users(live.url, live.token)


@pytest.mark.parametrize(("server", "kept"), [("WSGIServer/0.2", "close"), ("nginx", "keep-alive")])
def test_connections_are_kept_except_to_the_development_server(mock_http, server, kept):
    mock_http.get(f"{MOCK}/api/users/", json=[], headers={"Server": server})
    with Studio(Server(MOCK, "legacy-token", network=NETWORK)) as studio:
        studio.users()
        studio.users()
    assert mock_http.calls[-1].request.headers["Connection"] == kept


def test_a_wrong_path_on_the_right_server(live):
    with pytest.raises(ServerError, match="LABEL_STUDIO_URL"):
        users(f"{live.url}/nothing-here", live.token)


def test_nothing_listening():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(UnavailableError, match="Is Label Studio running there"):
            users(f"http://127.0.0.1:{silent.getsockname()[1]}", network=Network(sleep=no_wait))


def test_the_time_out_holds():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"http://127.0.0.1:{mute.getsockname()[1]}"
        options = ("--project", 1, "--url", url, "--api-key", "key", "--timeout", 0.05)
        result = run("sync", *options, network=Network(sleep=no_wait), ok=False)
    assert "did not answer within 0.05 s" in result.stderr


@pytest.mark.parametrize(
    ("url", "key", "advice"),
    [
        ("", "secret", "No Label Studio address"),
        ("localhost:8080", "secret", "such as http://localhost:8080"),
        ("secret", "secret", "not a valid"),
        ("http://127.0.0.1:port", "secret", "not a valid"),
        ("http://127.0.0.1:99999", "secret", "not a valid"),
        ("http://127..0.0.1:1", "secret", "not a valid"),
        ("http://127.0.0.1:1/\udcff", "secret", "not a valid"),
        ("http://127.0.0.1:1/a%3Fb", "secret", "not a valid"),
        ("http://admin:secret@127.0.0.1:1", "secret", "Remove the user name"),
        (MOCK, "", "No token"),
        (MOCK, "Token secret", "holds a space"),
        (MOCK, "secret\u2026", "holds a space"),
    ],
)
def test_unusable_settings_are_refused_before_any_request(url, key, advice):
    with pytest.raises(InputError, match=advice) as raised:
        Studio(Server(url, key))
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("seconds", [float("nan"), float("inf"), 0, -1])
def test_a_time_out_that_is_no_length_of_time(seconds):
    with pytest.raises(InputError, match="--timeout"):
        Studio(Server(MOCK, "key", seconds))


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("SSL_CERT_FILE", "no-such-file.pem"),
        ("ALL_PROXY", "socks://user:secret@127.0.0.1:1"),
        ("HTTPS_PROXY", "http://user:secret/word@127.0.0.1:1"),
    ],
)
def test_an_unusable_proxy_or_certificate_file_is_named(monkeypatch, variable, value):
    for name in (variable.lower(), "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, value)
    with pytest.raises(InputError, match=variable) as raised:
        Studio(Server("https://studio.invalid", "key"))  # Which sends nothing.
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    "reply",
    [{"json": {"hello": "world"}}, {"status": 202, "json": {}}, {"status": 501, "body": "<html>"}],
)
def test_a_personal_token_sent_to_another_kind_of_server(mock_http, reply):
    mock_http.post(f"{MOCK}/api/token/refresh/", **reply)
    with pytest.raises(ServerError, match="does not answer as Label Studio"):
        users(MOCK, made_up_jwt(token_type="refresh"))


def test_a_personal_token_is_exchanged_under_a_path_prefix(mock_http):
    access = made_up_jwt(token_type="access")
    mock_http.post(f"{MOCK}/api/token/refresh/", json={"access": access})
    mock_http.get(f"{MOCK}/api/users/", json=[])
    assert users(MOCK, made_up_jwt(token_type="refresh")) == []
    assert mock_http.calls[1].request.headers["Authorization"] == f"Bearer {access}"


@pytest.mark.parametrize("detail", ["Token is blacklisted", "Token is expired"])
def test_a_revoked_or_expired_token_stops_the_run(mock_http, detail):
    mock_http.post(f"{MOCK}/api/token/refresh/", status=401, json={"detail": detail})
    with pytest.raises(AuthError, match=detail):
        users(MOCK, made_up_jwt(token_type="refresh"))


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (
            {"status": 401, "json": {"detail": "legacy token authentication has been disabled"}},
            "Use a personal access token",
        ),
        ({"body": "<html>Welcome</html>"}, "does not answer as Label Studio"),
        ({"json": ["something", "else"]}, "does not answer as Label Studio"),
        ({"status": 301, "headers": {"location": "https://127.0.0.1:1/"}}, "redirects to https"),
        ({"status": 400, "json": {"detail": "bad header legacy-token"}}, "bad header [token]"),
        ({"body": requests.Timeout()}, "raise --timeout"),
    ],
)
def test_odd_replies_get_one_clear_message(mock_http, reply, advice):
    mock_http.get(re.compile(MOCK), **reply)
    result = run("sync", "--project", 1, "--url", MOCK, "--api-key", "legacy-token", ok=False)
    assert advice in result.stderr
    assert "legacy-token" not in result.output


def test_a_post_is_never_repeated_blindly(mock_http):
    mock_http.add_callback("POST", f"{MOCK}/api/predictions/", lambda request: SERVER_ERROR)
    with (
        Studio(Server(MOCK, "key", network=NETWORK)) as studio,
        pytest.raises(UnavailableError, match="500"),
    ):
        studio.request("POST", "api/predictions/", body={})
    assert len(mock_http.calls) == 1


def test_settings_never_show_the_token():
    assert "secret" not in repr(Server(MOCK, "secret"))
