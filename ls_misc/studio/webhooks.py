"""Check, register, repair and remove the webhook that tells the listener a project has changed.

Our webhook is known by its secret's header. That name and the route are stored on users'
servers: they must never change.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

import httpx

from ls_misc.errors import InputError, NotFoundError, ServerError
from ls_misc.records import Json
from ls_misc.studio.client import Studio

SECRET_HEADER = "X-LS-Misc-Secret"
ROUTE = "/webhook"
ACTIONS = frozenset(
    {
        "ANNOTATION_CREATED",
        "ANNOTATIONS_CREATED",
        "ANNOTATION_UPDATED",
        "ANNOTATIONS_DELETED",
        "TASKS_CREATED",
        "TASKS_DELETED",
        "PROJECT_UPDATED",
    }
)
_HEALTH_SECONDS = 3


class AddressRefusedError(ServerError):
    """Label Studio will not send webhooks to this address. The message gives the options."""


@dataclass(frozen=True)
class Webhook:
    """One of a project's webhooks, ours or not."""

    id: int
    url: str
    active: bool
    actions: frozenset[str]
    all_actions: bool
    sends_payload: bool
    headers: Mapping[str, str] = field(repr=False)

    @property
    def ours(self) -> bool:
        return SECRET_HEADER.lower() in map(str.lower, self.headers)

    @property
    def hears_every_change(self) -> bool:
        return self.active and (self.all_actions or self.actions >= ACTIONS)


def webhook_url(public_url: str, project: int) -> str:
    """Where a listener that Label Studio reaches at ``public_url`` hears of ``project``."""
    try:
        parts = urlsplit(public_url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or parts.query or parts.fragment or "@" in parts.netloc:
        raise InputError(
            "--public-url must be the address at which Label Studio can reach the listener, such "
            "as http://ls-misc.example.com:9090, with no password or query in it."
        )
    root = parts.geturl().rstrip("/").removesuffix(ROUTE)
    return f"{root}{ROUTE}?project={project}"


def list_webhooks(studio: Studio, project: int) -> list[Webhook]:
    """All of the project's webhooks, oldest first."""
    found = studio.request("GET", "api/webhooks/", params={"project": project}, expect=list)
    mine = (raw for raw in found if raw.get("project") == project)
    return sorted(map(_parse, mine), key=lambda webhook: webhook.id)


def ensure_webhook(
    studio: Studio, project: int, public_url: str, secret: str
) -> Literal["registered", "repaired", "unchanged"]:
    """Leave the project with exactly one webhook of ours, in working order."""
    url = webhook_url(public_url, project)
    ours = [hook for hook in list_webhooks(studio, project) if hook.ours or hook.url == url]
    if not ours:
        _save(studio, "POST", "api/webhooks/", {**_settings(url, secret), "project": project})
        return "registered"
    kept, *duplicates = ours
    for duplicate in duplicates:
        remove_webhook(studio, duplicate)
    # Other headers are the admin's, perhaps for a proxy on the way.
    others = {k: v for k, v in kept.headers.items() if k.lower() != SECRET_HEADER.lower()}
    wanted = _settings(url, secret, others)
    if kept != _parse({"id": kept.id, **wanted}):
        _save(studio, "PATCH", f"api/webhooks/{kept.id}/", wanted)
    elif not duplicates:
        return "unchanged"
    return "repaired"


def remove_webhook(studio: Studio, webhook: Webhook) -> None:
    with suppress(NotFoundError):
        studio.request("DELETE", f"api/webhooks/{webhook.id}/")


def address_refusal(studio: Studio, project: int, url: str) -> str | None:
    """Why Label Studio would refuse a webhook to ``url``, and what to do. ``None`` if it would not.

    The server checks every field of a request before it stores any. One field here is invalid on
    purpose, so we hear its verdict on the address, and nothing is left behind.
    """
    body = {"project": project, "url": url, "is_active": "only a check"}
    try:
        studio.request("POST", "api/webhooks/", body=body, expect="id")
    except ServerError as error:
        advice = _why_refused(str(error), url)
        if advice is None and error.status != 400:
            raise
        return advice
    raise ServerError(
        f"Label Studio stored a webhook to {url} that was meant only as a check. Delete it under "
        "Settings > Webhooks."
    )


def listener_answers(url: str) -> bool:
    """Whether the health route beside this webhook address answers, from this machine."""
    health = f"{url.split('?')[0].removesuffix(ROUTE)}/health"
    try:
        return httpx.get(health, timeout=_HEALTH_SECONDS, trust_env=False).is_success
    except (httpx.HTTPError, httpx.InvalidURL):
        return False


def _settings(url: str, secret: str, headers: Mapping[str, str] | None = None) -> Json:
    return {
        "url": url,
        "headers": {**(headers or {}), SECRET_HEADER: secret},
        "is_active": True,
        # A payload is built while the annotator waits, and holds the project's credentials.
        "send_payload": False,
        "send_for_all_actions": False,
        # Always sent: a PATCH without them empties the list.
        "actions": sorted(ACTIONS),
    }


def _save(studio: Studio, method: str, path: str, settings: Json) -> None:
    try:
        studio.request(method, path, body=settings, expect="id")
    except ServerError as error:
        if advice := _why_refused(str(error), settings["url"]):
            raise AddressRefusedError(advice, status=error.status) from None
        message = str(error).replace(settings["headers"][SECRET_HEADER], "[secret]")
        if "'headers'" in message:
            # The reply quotes them all, cut short anywhere, and the admin's may be secrets too.
            message = (
                "Label Studio refuses the webhook's headers. It takes ten, and one must be ours: "
                "remove another under Settings > Webhooks."
            )
        raise type(error)(message, status=error.status) from None


def _why_refused(reply: str, url: str) -> str | None:
    """The advice for a reply that refuses ``url`` as a webhook's address, or else ``None``."""
    if "reserved network address" in reply or "URL was not allowed" in reply:
        return (
            f"Label Studio refuses to send webhooks to {url}, because it guards loopback and "
            "private networks against request forgery. You can rely on polling alone (leave out "
            "--public-url), or give the listener a public address. Or you can relax that guard, "
            "for every URL that the server fetches: start Label Studio with "
            "USE_DEFAULT_BANNED_SUBNETS=false and USER_ADDITIONAL_BANNED_SUBNETS set to the "
            "networks that stay banned, or with SSRF_PROTECTION_ENABLED=false."
        )
    if "valid URL" in reply or "resolve hostname" in reply:
        return (
            f"Label Studio does not accept {url} as a webhook address. Give --public-url an IP "
            "address, or a host name that has a dot in it and that the server can resolve. In a "
            "container, localhost is the container itself."
        )
    return None


def _parse(raw: Json) -> Webhook:
    return Webhook(
        id=raw["id"],
        url=raw["url"],
        active=bool(raw.get("is_active")),
        actions=frozenset(raw.get("actions") or ()),
        all_actions=bool(raw.get("send_for_all_actions")),
        sends_payload=bool(raw.get("send_payload")),
        headers=raw.get("headers") or {},
    )
