"""Our webhook exists once, is repaired when it drifts, and leaves the admin's own alone."""

import json

import pytest

from ls_misc.errors import InputError, ServerError
from ls_misc.studio.client import Studio
from ls_misc.studio.webhooks import (
    SECRET_HEADER,
    AddressRefusedError,
    ensure_webhook,
    list_webhooks,
    webhook_token,
    webhook_url,
)

# Nothing happens in these projects, so nothing is ever sent there.
LISTENER = "http://127.0.0.1:10"
SECRET = "a-secret-for-tests"
RESERVED = (
    403,
    {},
    json.dumps({"detail": "URL resolves to a reserved network address (block: 127.0.0.0/8)"}),
)


@pytest.fixture
def studio(live):
    with Studio(live.server) as studio:
        yield studio


def test_it_is_registered_once_beside_the_admins_own(live, studio):
    project = live.project()
    theirs = live.api("POST", "webhooks/", {"project": project, "url": f"{LISTENER}/theirs"})
    outcomes = [ensure_webhook(studio, project, LISTENER, SECRET) for _ in range(2)]
    assert outcomes == ["registered", "unchanged"]
    assert [hook.ours for hook in list_webhooks(studio, project)] == [False, True]
    assert live.api("GET", f"webhooks/{theirs['id']}/") == theirs
    assert SECRET not in repr(list_webhooks(studio, project))


@pytest.mark.parametrize(
    "drift",
    [
        {},  # A PATCH without actions empties them.
        {"is_active": False},
        {"url": f"{LISTENER}/elsewhere"},
        {"headers": {}},
        {"headers": {SECRET_HEADER.lower(): "an-older-secret"}},
    ],
)
def test_drift_is_repaired_in_place(live, studio, drift):
    project = live.project()
    ensure_webhook(studio, project, LISTENER, SECRET)
    before = list_webhooks(studio, project)
    live.api("PATCH", f"webhooks/{before[0].id}/", drift)
    assert ensure_webhook(studio, project, LISTENER, SECRET) == "repaired"
    assert list_webhooks(studio, project) == before


def test_a_duplicate_is_removed_and_the_admins_header_kept(live, studio):
    project = live.project()
    body = {"project": project, "url": LISTENER, "headers": {SECRET_HEADER: "old", "X-Proxy": "1"}}
    for _ in range(2):
        live.api("POST", "webhooks/", body)
    ensure_webhook(studio, project, LISTENER, SECRET)
    (hook,) = list_webhooks(studio, project)
    assert hook.sends_every_change
    assert hook.headers == {SECRET_HEADER: webhook_token(SECRET), "X-Proxy": "1"}


def test_a_refused_local_address_is_explained(live, faults, studio):
    faults.inject("POST", "/api/webhooks/", [RESERVED])
    with pytest.raises(AddressRefusedError, match=r"polling alone.*SSRF_PROTECTION_ENABLED"):
        ensure_webhook(studio, live.project(), LISTENER, SECRET)


def test_a_host_name_without_a_dot_is_explained(live, faults, studio):
    invalid = {"validation_errors": {"url": ["Enter a valid URL."]}}
    faults.inject("POST", "/api/webhooks/", [(400, {}, json.dumps(invalid))])
    with pytest.raises(AddressRefusedError, match="has a dot in it"):
        ensure_webhook(studio, live.project(), LISTENER, SECRET)


def test_an_error_never_repeats_the_secret(live, faults, studio):
    faults.inject("POST", "/api/webhooks/", [(400, {}, json.dumps({"detail": f"bad {SECRET}"}))])
    with pytest.raises(ServerError, match=r"bad \[secret\]"):
        ensure_webhook(studio, live.project(), LISTENER, SECRET)


def test_refused_headers_are_not_repeated(live, studio):
    project, headers = live.project(), {f"X-{n}": "proxy-password" for n in range(10)}
    url = webhook_url(LISTENER, project)
    live.api("POST", "webhooks/", {"project": project, "url": url, "headers": headers})
    with pytest.raises(ServerError) as raised:
        ensure_webhook(studio, project, LISTENER, SECRET)
    assert not [text for text in ("proxy-password", SECRET[:8]) if text in str(raised.value)]
    assert "Settings > Webhooks" in str(raised.value)


@pytest.mark.parametrize("given", ["/misc", "/misc/", "/misc/webhook"])
def test_the_address_keeps_a_path_prefix(given):
    assert webhook_url(LISTENER + given, 3) == f"{LISTENER}/misc/webhook?project=3"


@pytest.mark.parametrize(
    "url", ["", "localhost:9090", "http://127.0.0.1:port", "http://a:b@127.0.0.1", f"{LISTENER}?a"]
)
def test_an_unusable_address_is_refused(url):
    with pytest.raises(InputError, match="--public-url"):
        webhook_url(url, 3)
