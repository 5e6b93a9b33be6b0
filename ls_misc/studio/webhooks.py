"""Check, register, repair and remove the webhook that tells the listener a project has changed.

Our webhook is known by the name of its header. That name and the route are stored on users'
servers: they must never change. Every member of Label Studio can read a webhook's address and
headers, so they hold the webhook token and never the listener's secret.
"""

import base64
import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Literal
from urllib.parse import unquote, urlsplit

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
_TOKEN_PREFIX = "webhook-only-"
# The password of an address, and the value of each argument in its query but the project.
_URL_VALUE = re.compile(r"(?<=:)[^:/@]+(?=@)|(?<==)(?<!project=)[^&#]+")


class AddressRefusedError(ServerError):
    """Label Studio will not send webhooks to this address. The message gives the options."""


@dataclass(frozen=True)
class Webhook:
    """A webhook, ours or not. One that belongs to the whole organization has no ``project``."""

    id: int
    project: int | None
    url: str = field(repr=False)
    active: bool
    actions: frozenset[str]
    all_actions: bool
    sends_payload: bool
    headers: Mapping[str, str] = field(repr=False)

    @property
    def ours(self) -> bool:
        return SECRET_HEADER.lower() in map(str.lower, self.headers)

    @property
    def calls_a_listener(self) -> bool:
        """Whether it is ours, or was made by hand for the listener's route."""
        return self.ours or self.url.partition("?")[0].endswith(ROUTE)

    @property
    def lacks_token(self) -> bool:
        """Whether our header holds something else than a webhook token, such as a secret."""
        return any(
            name.lower() == SECRET_HEADER.lower() and not value.startswith(_TOKEN_PREFIX)
            for name, value in self.headers.items()
        )

    @property
    def sends_every_change(self) -> bool:
        """Whether it is turned on for all of the ``ACTIONS``."""
        return self.active and (self.all_actions or self.actions >= ACTIONS)

    def holds(self, secret: str) -> bool:
        """Whether its address or a header gives the secret away."""
        return _url_with_token(self.url, secret) != self.url or any(
            _header_with_token(value, secret) != value for value in self.headers.values()
        )


@cache
def webhook_token(secret: str) -> str:
    """Derive from the listener's secret the value that opens the webhook route and no other.

    The hash is a slow one, since members can read the token and the secret may be a password.
    """
    key = hashlib.scrypt(secret.encode(), salt=b"ls-misc webhook", n=2**14, r=8, p=1, dklen=24)
    return _TOKEN_PREFIX + key.hex()


def webhook_url(public_url: str, project: int) -> str:
    """The address for ``project``'s events, given where Label Studio reaches the listener."""
    try:
        parts = urlsplit(public_url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or parts.query or parts.fragment or "@" in parts.netloc:
        raise InputError(
            "--public-url must be the address at which Label Studio can reach the listener, such "
            "as http://ls-misc.example.com:9090, with no password or query in it.",
            option="--public-url",
        )
    root = parts.geturl().rstrip("/").removesuffix(ROUTE)
    return f"{root}{ROUTE}?project={project}"


def list_webhooks(studio: Studio, project: int | None = None) -> list[Webhook]:
    """The webhooks of a project, or else of the whole organization, oldest first."""
    params = {} if project is None else {"project": project}
    found = map(_parse, studio.request("GET", "api/webhooks/", params=params, expect=list))
    wanted = (webhook for webhook in found if project in (None, webhook.project))
    return sorted(wanted, key=lambda webhook: webhook.id)


def ensure_webhook(
    studio: Studio, project: int, public_url: str, secret: str
) -> Literal["registered", "repaired", "unchanged"]:
    """Leave the project with exactly one webhook of ours, in working order."""
    url = webhook_url(public_url, project)
    ours = [hook for hook in list_webhooks(studio, project) if hook.ours or hook.url == url]
    if not ours:
        settings = {**_settings(url, secret, {}), "project": project}
        _save(studio, "POST", "api/webhooks/", settings, url, secret)
        return "registered"
    kept, *duplicates = ours
    for duplicate in duplicates:
        remove_webhook(studio, duplicate)
    wanted = _settings(url, secret, kept.headers)
    if kept != _parse({"id": kept.id, "project": project, **wanted}):
        _save(studio, "PATCH", f"api/webhooks/{kept.id}/", wanted, url, secret)
    elif not duplicates:
        return "unchanged"
    return "repaired"


def use_token(studio: Studio, webhook: Webhook, secret: str) -> None:
    """Put the webhook token in our header and wherever the secret is, and change nothing else."""
    headers = {name: _header_with_token(value, secret) for name, value in webhook.headers.items()}
    if webhook.ours:
        headers = _with_our_header(headers, secret)
    # A PATCH without actions empties the list.
    changes: dict[str, object] = {"headers": headers, "actions": sorted(webhook.actions)}
    # An address is checked again whenever it is sent, and the server may refuse it by now.
    if (url := _url_with_token(webhook.url, secret)) != webhook.url:
        changes["url"] = url
    shown_url = _URL_VALUE.sub("…", url)
    _save(studio, "PATCH", f"api/webhooks/{webhook.id}/", changes, shown_url, secret)


def remove_webhook(studio: Studio, webhook: Webhook) -> None:
    with suppress(NotFoundError):
        studio.request("DELETE", f"api/webhooks/{webhook.id}/")


def address_refusal(studio: Studio, project: int, url: str) -> str | None:
    """Why Label Studio would refuse a webhook to ``url``, and what to do. ``None`` if it would not.

    The server checks every field of a request before it stores any. One field here is invalid on
    purpose, so we get its verdict on the address, and nothing is left behind.
    """
    body = {"project": project, "url": url, "is_active": "only a check"}
    try:
        studio.request("POST", "api/webhooks/", body=body, expect="id")
    except ServerError as error:
        advice = _why_refused(error.detail, url)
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


def _url_with_token(url: str, secret: str) -> str:
    def replace(value: re.Match[str]) -> str:
        return webhook_token(secret) if secret in (value[0], unquote(value[0])) else value[0]

    return _URL_VALUE.sub(replace, url)


def _header_with_token(value: str, secret: str) -> str:
    """Replace the secret by the token: alone, after a scheme such as Bearer, or in a login."""
    scheme, _, credentials = value.strip().partition(" ")
    if value.strip() == secret:
        return webhook_token(secret)
    if credentials.strip() == secret:
        return f"{scheme} {webhook_token(secret)}"
    if scheme.lower() == "basic":
        with suppress(ValueError):
            user, _, password = base64.b64decode(credentials).decode().partition(":")
            if password == secret:
                login = f"{user}:{webhook_token(secret)}"
                return f"{scheme} {base64.b64encode(login.encode()).decode()}"
    return value


def _with_our_header(headers: Mapping[str, str], secret: str) -> dict[str, str]:
    """Set our header. The others are the admin's, perhaps for a proxy on the way, and stay."""
    others = {
        name: _header_with_token(value, secret)
        for name, value in headers.items()
        if name.lower() != SECRET_HEADER.lower()
    }
    return {**others, SECRET_HEADER: webhook_token(secret)}


def _settings(url: str, secret: str, headers: Mapping[str, str]) -> Json:
    return {
        "url": url,
        "headers": _with_our_header(headers, secret),
        "is_active": True,
        # A payload is built while the annotator waits, and holds the project's credentials.
        "send_payload": False,
        "send_for_all_actions": False,
        # Always sent: a PATCH without them empties the list.
        "actions": sorted(ACTIONS),
    }


def _save(studio: Studio, method: str, path: str, settings: Json, url: str, secret: str) -> None:
    """Send a webhook's settings. An error may name ``url``, and holds no header or secret."""
    try:
        studio.request(method, path, body=settings, expect="id")
    except ServerError as error:
        if advice := _why_refused(error.detail, url):
            raise AddressRefusedError(advice, status=error.status) from None
        message = str(error).replace(webhook_token(secret), "[token]").replace(secret, "[secret]")
        if "'headers'" in error.detail:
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
        project=raw.get("project"),
        url=raw["url"],
        active=bool(raw.get("is_active")),
        actions=frozenset(raw.get("actions") or ()),
        all_actions=bool(raw.get("send_for_all_actions")),
        sends_payload=bool(raw.get("send_payload")),
        headers=raw.get("headers") or {},
    )
