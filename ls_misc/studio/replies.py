"""Make a reply into JSON, or into an error that names the cause and tells if a retry may help."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx

from ls_misc.errors import AuthError, NotFoundError, ServerError, UnavailableError

# A list, or the key that an object must have. ``None`` takes any JSON that is no error.
Expected = type[list[Any]] | str | None

TOKEN_EXCHANGE = "api/token/refresh/"
TOO_MANY_REQUESTS = 429
NEW_TOKEN = (
    "Copy a token from Account & Settings in Label Studio, and set LABEL_STUDIO_API_KEY or "
    "--api-key to it."
)
_CHECK_URL = "Check LABEL_STUDIO_URL or --url."
_CHECK_PROXY = "Try again, and see the log of any proxy in front of Label Studio if this lasts."
_TRANSIENT = {408, 409, TOO_MANY_REQUESTS}
# The second is Cloudflare's.
_GATEWAY_TIME_OUTS = {504, 524}
_ADVICE = {
    403: " The token's user may lack the role for this, or a firewall on the way may block it.",
    413: " Raise the limit on a request's size, in Label Studio or in a proxy in front of it.",
    TOO_MANY_REQUESTS: " Try again when fewer programs use the server.",
}


class UnansweredError(UnavailableError):
    """The request went out, and its answer never came whole. The server may still be at work."""


@dataclass
class Replies:
    """Reads the replies of one server.

    Attributes
    ----------
    secrets
        What no error may repeat.
    has_answered
        Whether Label Studio has answered yet. From then on, the address is not to blame.
    """

    url: str
    timeout: float
    secrets: list[str]
    has_answered: bool = False

    def read(self, reply: httpx.Response, expect: Expected) -> Any:
        """Return the reply's JSON. Raises ``ServerError`` unless it is a success, as expected."""
        if not reply.is_success:
            raise self._status_error(reply)
        request, what = reply.request, _name(reply.request)
        try:
            content = reply.read().strip()
            if not content and request.method == "DELETE":
                return None
            found = json.loads(content)
        except httpx.HTTPError:
            raise self._cut_short(request) from None
        except ValueError:
            if content[:1] in b"{[":
                raise self._cut_short(request) from None
            raise self._not_label_studio(f"a page to {what}") from None
        if isinstance(found, dict) and (error := found.get("error")):
            raise UnavailableError(
                f"A gateway answered {what} with an error ({self._scrub(error)}) under status "
                f"{reply.status_code}. {_CHECK_PROXY}"
            )
        if request.method == "DELETE" or not _is_expected(found, expect):
            raise self._not_label_studio(f"other JSON to {what}")
        self.has_answered = True
        return found

    def lost(self, request: httpx.Request, error: httpx.HTTPError) -> UnavailableError:
        """The error for a request that got no reply at all."""
        advice = _CHECK_PROXY if self.has_answered else _CHECK_URL
        unsent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError)
        kind = UnavailableError if unsent else _no_reply_class(request)
        if isinstance(error, httpx.TimeoutException):
            return kind(
                f"{self.url} did not answer within {self.timeout:g} s. Try again when the server "
                "is less busy, or raise --timeout."
            )
        if unsent:
            return kind(
                f"Could not reach {self.url}: {self._scrub(error)}. Is Label Studio running "
                f"there? {advice}"
            )
        return kind(f"The connection broke during {_name(request)}: {self._scrub(error)}. {advice}")

    def _cut_short(self, request: httpx.Request) -> ServerError:
        return _no_reply_class(request)(
            f"The reply to {_name(request)} was cut short. {_CHECK_PROXY}"
        )

    def _not_label_studio(self, answer: str) -> ServerError:
        if not self.has_answered:
            return ServerError(f"{self.url} does not answer as Label Studio does. {_CHECK_URL}")
        return UnavailableError(f"Something in Label Studio's place sent {answer}. {_CHECK_PROXY}")

    def _status_error(self, reply: httpx.Response) -> ServerError:
        status, request = reply.status_code, reply.request
        detail = self._scrub(_detail(reply))
        answer = f"{status} to {_name(request)}{_in_brackets(detail)}"
        if reply.has_redirect_location:
            target = self._scrub(reply.headers["location"].split("?")[0])
            advice = _CHECK_PROXY if self.has_answered else _CHECK_URL
            return ServerError(f"{self.url} redirects to {target}. {advice}", status=status)
        if status in (404, 405, 501) and not detail:
            return self._not_label_studio(answer)
        kind: type[ServerError] = NotFoundError if status == 404 else ServerError
        advice = ""
        if status >= 500 or status in _TRANSIENT:
            kind = _no_reply_class(request) if status in _GATEWAY_TIME_OUTS else UnavailableError
            advice = " Try again, and see its log if this lasts."
        elif status == 401 or (detail and request.url.path.endswith(TOKEN_EXCHANGE)):
            return AuthError(_token_advice(detail), status=status)
        message = f"Label Studio answered {answer}.{_ADVICE.get(status, advice)}"
        return kind(message, status=status, detail=detail)

    def _scrub(self, cause: object) -> str:
        """Return a cause as short text without our tokens."""
        text = str(cause)
        for secret in self.secrets:
            text = text.replace(secret, "[token]")
        return text[:300].rstrip(".")


def retry_after(reply: httpx.Response) -> float | None:
    """The seconds that the reply asks us to wait, given as a number or as a date."""
    text = reply.headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(0.0, float(text))
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(text):
            return max(0.0, mktime_tz(date) - time.time())
    return None


def _name(request: httpx.Request) -> str:
    return f"{request.method} {request.url.path}"


def _no_reply_class(request: httpx.Request) -> type[UnavailableError]:
    """The error class for a missing reply. After a failed token exchange, nothing was sent."""
    return UnavailableError if request.url.path.endswith(TOKEN_EXCHANGE) else UnansweredError


def _is_expected(found: object, expect: Expected) -> bool:
    if isinstance(expect, str):
        return isinstance(found, dict) and expect in found
    return isinstance(found, expect or (dict, list))


def _detail(response: httpx.Response) -> str:
    try:
        reply = json.loads(response.read())
        return str(reply.get("validation_errors") or reply.get("detail") or "")
    except (ValueError, AttributeError, httpx.HTTPError):
        return ""


def _in_brackets(detail: str) -> str:
    return f" ({detail})" if detail else ""


def _token_advice(detail: str) -> str:
    if "legacy token" in detail:
        return (
            "This server has legacy tokens turned off. Use a personal access token from Account & "
            "Settings, or turn legacy tokens on under Organization > API Tokens Settings."
        )
    return f"Label Studio refused the token{_in_brackets(detail)}. {NEW_TOKEN}"
