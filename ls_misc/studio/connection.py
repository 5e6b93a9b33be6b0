"""Requests to one server: tokens, time-outs, retries and errors.

They do not go through the SDK's client. That takes seconds to import, refuses a whole reply over a
field that we never read, repeats failed POSTs, and ends a listing silently on a 404.
"""

import json
import math
import re
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import httpx
import tenacity

from ls_misc.errors import AuthError, InputError, NotFoundError, ServerError, UnavailableError
from ls_misc.settings import Server

T = TypeVar("T")

TRIES = 4
# A personal token is a JWT, which buys an access token that lasts 300 s.
_PERSONAL_TOKEN = re.compile(r"eyJ[^.]*\.[^.]+\.[^.]*")
_EXCHANGE = "api/token/refresh/"
_ACCESS_SECONDS = 240
_TRANSIENT = {408, 409, 429}
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
_NEW_TOKEN = (
    "Copy a token from Account & Settings in Label Studio, and set LABEL_STUDIO_API_KEY or "
    "--api-key to it."
)
_CHECK_URL = "Check LABEL_STUDIO_URL or --url."


class Connection:
    """An authenticated JSON connection. Use each from one thread at a time."""

    def __init__(self, server: Server) -> None:
        address = _checked_url(server.url)
        self.url = server_root(server.url)
        self._key = _checked_key(server.api_key)
        self._timeout, self.sleep = server.timeout, server.network.sleep
        if not 0 < server.timeout < math.inf:
            raise InputError(f"--timeout must be a number of seconds, not {server.timeout:g}.")
        try:
            self._http = httpx.Client(
                base_url=address,
                headers={"Content-Type": "application/json", "Accept": "application/json"},
                timeout=server.timeout,
                transport=server.network.transport,
                trust_env=address.host not in _LOOPBACK,
                # Certificates are slow to load, and no redirect is followed.
                verify=address.scheme == "https",
            )
        except OSError as error:
            raise InputError(
                f"Cannot load the certificates ({error.strerror}). Set SSL_CERT_FILE to a PEM "
                "file, or unset it."
            ) from None
        except (ValueError, ImportError, httpx.InvalidURL):
            # The error is not repeated: it may hold the proxy's password.
            raise InputError(
                "HTTPS_PROXY, HTTP_PROXY, ALL_PROXY or NO_PROXY holds an address that cannot be "
                "used. Give a proxy as http://host:port, or install httpx[socks] for socks5://."
            ) from None
        self._access, self._access_ends = "", 0.0

    def request(
        self, method: str, path: str, *, params: Mapping[str, Any] | None = None, body: Any = None
    ) -> Any:
        """Send a request and return its JSON reply.

        Passing failures are retried, except for a POST: it may have been applied, and only the
        caller can find out.
        """
        tries = 1 if method == "POST" else TRIES
        return self.persist(lambda: self.send(method, path, params=params, body=body), tries)

    def persist(
        self,
        send: Callable[[], T],
        tries: int = TRIES,
        landed: Callable[[], T | None] | None = None,
    ) -> T:
        """The one retry policy. Before each repeat, ``landed`` may find that the work was done."""
        for attempt in tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(UnavailableError),
            stop=tenacity.stop_after_attempt(tries),
            wait=tenacity.wait_exponential(0.5, exp_base=2.5),
            sleep=self.sleep,
            reraise=True,
        ):
            if landed and attempt.retry_state.attempt_number > 1 and (found := landed()):
                return found
            with attempt:
                reply = send()
        return reply

    def send(self, method: str, path: str, **parts: Any) -> Any:
        """One try of :meth:`request`."""
        try:
            return self._send(method, path, self._credentials(), **parts)
        except AuthError:
            self._access_ends = 0.0  # The access token may have expired on the way.
            return self._send(method, path, self._credentials(), **parts)

    def _credentials(self) -> Mapping[str, str]:
        if not _PERSONAL_TOKEN.fullmatch(self._key):
            return {"Authorization": f"Token {self._key}"}
        if time.monotonic() >= self._access_ends:
            match self._send("POST", _EXCHANGE, {}, body={"refresh": self._key}):
                case {"access": str(access)} if _PERSONAL_TOKEN.fullmatch(access):
                    self._access, self._access_ends = access, time.monotonic() + _ACCESS_SECONDS
                case _:
                    raise self.not_label_studio()
        return {"Authorization": f"Bearer {self._access}"}

    def _send(
        self,
        method: str,
        path: str,
        headers: Mapping[str, str],
        params: Mapping[str, Any] | None = None,
        body: Any = None,
    ) -> Any:
        content = None if body is None else json.dumps(body, allow_nan=False).encode()
        try:
            reply = self._http.request(
                method, path, params=params, content=content, headers=headers
            )
            self._avoid_stalls(reply)
            self._raise_for_status(reply)
            return None if reply.status_code == 204 else reply.json()
        except httpx.TimeoutException:
            raise UnavailableError(
                f"{self.url} did not answer within {self._timeout:g} s. Try again when the server "
                "is less busy, or raise --timeout."
            ) from None
        except httpx.HTTPError as error:
            raise UnavailableError(
                f"Could not reach {self.url}: {self._scrub(error)}. Is Label Studio running "
                f"there? {_CHECK_URL}"
            ) from None
        except ValueError:
            raise self.not_label_studio() from None

    def _avoid_stalls(self, response: httpx.Response) -> None:
        """Use a new connection for each request to the server of ``label-studio start``.

        It sends a reply in several small pieces. On a connection that is kept open, the later ones
        wait 40 ms for a delayed TCP acknowledgement, which doubles the time of a small request.
        """
        if response.headers.get("Server", "").startswith("WSGIServer"):
            self._http.headers["Connection"] = "close"

    def not_label_studio(self) -> ServerError:
        return ServerError(f"{self.url} does not answer as Label Studio does. {_CHECK_URL}")

    def _raise_for_status(self, response: httpx.Response) -> None:
        if response.is_success:
            return
        status, request = response.status_code, response.request
        detail = self._scrub(_detail(response))
        reply = f"{status} to {request.method} {request.url.path}{detail and f' ({detail})'}"
        if response.has_redirect_location:
            target = self._scrub(response.headers["location"].split("?")[0])
            raise ServerError(f"{self.url} redirects to {target}. {_CHECK_URL}", status=status)
        if status in (404, 405, 501) and not detail:
            raise self.not_label_studio()
        if status >= 500 or status in _TRANSIENT:
            raise UnavailableError(
                f"Label Studio answered {reply}. Try again, and see its log if this lasts.",
                status=status,
            )
        if status == 401 or (detail and request.url.path.endswith(_EXCHANGE)):
            raise AuthError(_token_advice(detail), status=status)
        error = NotFoundError if status == 404 else ServerError
        raise error(f"Label Studio answered {reply}.", status=status)

    def _scrub(self, text: object) -> str:
        hidden = str(text).replace(self._key, "[token]")
        return hidden.replace(self._access or self._key, "[token]")[:300].rstrip(".")


def _detail(response: httpx.Response) -> str:
    try:
        reply = json.loads(response.read())
        return str(reply.get("validation_errors") or reply.get("detail") or "")
    except (ValueError, AttributeError):
        return ""


def _token_advice(detail: str) -> str:
    if "legacy token" in detail:
        return (
            "This server has legacy tokens turned off. Use a personal access token from Account & "
            "Settings, or turn legacy tokens on under Organization > API Tokens Settings."
        )
    return f"Label Studio refused the token{detail and f' ({detail})'}. {_NEW_TOKEN}"


def server_root(url: str) -> str:
    """One spelling for each address. Raises ``InputError`` if it cannot be used."""
    return str(_checked_url(url)).rstrip("/")


def _checked_url(text: str) -> httpx.URL:
    """The server's root, also when given the address of one of its pages."""
    advice = "Set LABEL_STUDIO_URL or --url to an address such as http://localhost:8080."
    if not text.strip():
        raise InputError(f"No Label Studio address was given. {advice}")
    try:
        url = httpx.URL(text.strip())
        url.raw_host.decode().encode("idna")  # As the socket will, which refuses an empty part.
        root = re.sub(
            r"/((projects|user/account|user/login|organization)(/.*)?|api/?)$", "", url.path
        )
        url = url.copy_with(path=root, query=None, fragment=None)
    except (httpx.InvalidURL, UnicodeError):
        url = httpx.URL()
    # The text is never repeated: it may be a token that was pasted in the wrong place.
    if url.scheme not in ("http", "https") or not url.host or not 0 < (url.port or 80) < 65536:
        raise InputError(f"The Label Studio address is not a valid http(s) URL. {advice}")
    if url.userinfo:
        raise InputError("Remove the user name and password from the URL: the token signs in.")
    return url


def _checked_key(text: str) -> str:
    key = text.strip()
    if not key:
        raise InputError(f"No token was given. {_NEW_TOKEN}")
    if not re.fullmatch(r"[!-~]+", key):
        raise InputError(f"The token holds a space or a character that no token has. {_NEW_TOKEN}")
    return key
