"""Deliver alerts to notify URLs. A URL holds its credentials, so none is ever shown or stored.

An alert counts as delivered only if the receiver took all of it. No redirect is followed, since a
login page answers 200 too.
"""

import hashlib
import logging
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx
from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, NotifyType, OverflowMode

from ls_misc.errors import InputError, LsMiscError
from ls_misc.listener.alerts.text import defuse

# A receiver that has the message but answers late would be sent it again.
_REPLY_SECONDS = 60.0


class DeliveryError(LsMiscError):
    """The receiver did not take an alert. The message holds nothing of its URL or its reply."""


class Alert(NamedTuple):
    """One message. Only its links below the ``trusted_urls`` will work."""

    title: str
    lines: Sequence[str]
    is_good: bool = False
    trusted_urls: Sequence[str] = ()


class Receiver:
    """The ``number``-th notify URL: a service that Apprise knows, or else a plain webhook.

    Attributes
    ----------
    name
        What the log calls it.
    key
        What the record of alerts calls it: a hash that is too short to give the URL away.
    """

    def __init__(self, url: str, number: int) -> None:
        # Their logs quote URLs, and whatever a receiver replies.
        for library in ("apprise", "urllib3", "httpx", "httpcore"):
            logging.getLogger(library).setLevel(logging.CRITICAL)
        self._url = url.strip()
        self._service = _apprise_service(self._url)
        if self._service is None and not _is_plain_webhook(self._url):
            raise InputError(
                f"Cannot use notify URL number {number}, which is not shown as it may hold a "
                "secret. Give --notify-url a webhook's whole address, or an Apprise URL such as "
                "mailtos://user:password@example.com?to=admin@example.com."
            )
        kind = "JSON" if self._service is None else self._service.service_name
        self.name = f"notify URL number {number} ({kind})"
        self.key = hashlib.sha256(url.encode(errors="replace")).hexdigest()[:8]

    def send(self, alert: Alert) -> None:
        """Deliver the alert, or raise ``DeliveryError``. Either may take a minute or more."""
        title, *lines = (defuse(text, alert.trusted_urls) for text in (alert.title, *alert.lines))
        kind = NotifyType.SUCCESS if alert.is_good else NotifyType.WARNING
        if self._service is None:
            _post(self._url, title, "\n".join(lines), kind)
            return
        # Apprise drops the lines beyond a service's limit, even when it splits a long message.
        separator = " " if self._service.body_max_line_count else "\n"
        apprise = Apprise(self._service, self._service.asset)
        if not apprise.notify(separator.join(lines), title, kind, NotifyFormat.TEXT):
            raise DeliveryError("To see why, run `apprise -vv -b Test URL`.")


def receivers(urls: Sequence[str]) -> list[Receiver]:
    """Make a receiver for each distinct URL. Raises ``InputError`` if one cannot be used."""
    return [Receiver(url, number) for number, url in enumerate(dict.fromkeys(urls), 1)]


def _apprise_service(url: str) -> NotifyBase | None:
    asset = AppriseAsset(
        app_id="ls-misc",
        app_desc="ls-misc",
        # Apprise's own threads would keep the process alive while a receiver hangs.
        async_mode=False,
        service_timeout=0,
        http_redirects=False,
    )
    asset.image_url_mask = asset.image_url_logo = ""
    try:
        service = Apprise.instantiate(url, asset)
    except Exception:  # A plugin's parser may raise anything, and quote the URL.
        return None
    if service is not None:
        service.socket_read_timeout = max(service.socket_read_timeout, _REPLY_SECONDS)
        service.overflow_mode = OverflowMode.SPLIT
    return service


def _is_plain_webhook(url: str) -> bool:
    try:
        parts = urlsplit(url)
        httpx.URL(url)
    except (httpx.InvalidURL, ValueError):
        return False
    # A Slack address that Apprise does not know is incomplete.
    return parts.scheme in ("http", "https") and parts.hostname not in (None, "hooks.slack.com")


def _post(url: str, title: str, message: str, kind: NotifyType) -> None:
    """Post the body of Apprise's ``json://``. Apprise itself would rewrite the address's query."""
    body = {
        "version": "1.0",
        "title": title,
        "message": message,
        "attachments": [],
        "type": kind.value,
    }
    try:
        reply = httpx.post(
            url, json=body, headers={"User-Agent": "ls-misc"}, timeout=_REPLY_SECONDS
        )
    except Exception as error:  # A wrong proxy or certificate file raises no error of httpx's.
        raise DeliveryError(f"The request ended in {type(error).__name__}.") from None
    if reply.is_redirect:
        raise DeliveryError(
            f"It redirects (status {reply.status_code}), perhaps to a login page. Give an address "
            "that takes the request itself."
        )
    if not reply.is_success:
        raise DeliveryError(f"It answered with status {reply.status_code}.")
