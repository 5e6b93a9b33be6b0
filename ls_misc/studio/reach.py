"""What can be learnt of a webhook's way to the listener, without registering or sending one."""

import httpx

from ls_misc.errors import ServerError
from ls_misc.studio.client import Studio
from ls_misc.studio.webhooks import ROUTE, why_refused

_HEALTH_SECONDS = 3


def address_refusal(studio: Studio, project: int, url: str) -> str | None:
    """Why Label Studio would refuse a webhook to ``url``, and what to do. ``None`` if it would not.

    The server checks every field of a request before it stores any. One field here is invalid on
    purpose, so we hear its verdict on the address, and nothing is left behind.
    """
    body = {"project": project, "url": url, "is_active": "only a check"}
    try:
        studio.request("POST", "api/webhooks/", body=body)
    except ServerError as error:
        advice = why_refused(str(error), url)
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
