"""Requests to one server: tokens, time-outs, retries and pace.

They do not go through the SDK's client. That takes seconds to import, refuses a whole reply over a
field that we never read, repeats failed POSTs, and ends a listing silently on a 404.
"""

import json
import logging
import math
import re
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from typing import Any, TypeVar

import httpx
import tenacity

from ls_misc.errors import AuthError, InputError, ServerError, UnavailableError
from ls_misc.settings import Server
from ls_misc.studio.replies import (
    NEW_TOKEN,
    TOKEN_EXCHANGE,
    TOO_MANY_REQUESTS,
    Expected,
    Replies,
    retry_after,
)

logger = logging.getLogger(__name__)

T = TypeVar("T")

TRIES = 4
_TRIES_WHEN_TOO_FAST = 6
# After a 429 we wait this long, unless it says how long, and then keep under the limits of the
# hosted edition: 10 requests a second, and 500 a minute.
_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS, _REQUESTS_A_SECOND = 60.0, 900.0, 8
# A personal token is a JWT, which is exchanged for an access token that lasts 300 s.
_JWT = re.compile(r"eyJ[\w-]*\.[\w-]+\.[\w-]*", re.ASCII)
_ACCESS_SECONDS = 240
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}


class Connection:
    """An authenticated JSON connection. Use each from one thread at a time."""

    def __init__(self, server: Server) -> None:
        address = _checked_url(server.url)
        self.url = server_root(server.url)
        self._key = _checked_key(server.api_key)
        self.sleep, self.clock = server.network.sleep, server.network.clock
        if not 0 < server.timeout < math.inf:
            raise InputError(
                f"--timeout must be a number of seconds, not {server.timeout:g}.",
                option="--timeout",
            )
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
        self._replies = Replies(self.url, server.timeout, [self._key])
        self._access, self._access_ends = "", -math.inf
        self._next_request, self._gap = -math.inf, 0.0

    def request(self, method: str, path: str, **parts: Any) -> Any:
        """Like :meth:`send`, but passing failures are retried.

        A POST is not: it may have been applied, and only the caller can find out.
        """
        tries = 1 if method == "POST" else TRIES
        return self.persist(partial(self.send, method, path, **parts), tries)

    def persist(
        self,
        send: Callable[[], T],
        tries: int = TRIES,
        find_stored: Callable[[], T | None] | None = None,
    ) -> T:
        """Call ``send``, and retry passing failures with growing waits.

        Before each retry, ``find_stored`` may return the result of a try that did take effect.
        """

        def out_of_tries(state: Any) -> Any:
            # A 429 says that nothing was done, so any request may be sent again.
            too_fast = state.outcome.exception().status == TOO_MANY_REQUESTS
            return state.attempt_number >= (_TRIES_WHEN_TOO_FAST if too_fast else tries)

        for attempt in tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(UnavailableError),
            stop=out_of_tries,
            wait=tenacity.wait_exponential(0.5, exp_base=2.5),
            sleep=self.sleep,
            reraise=True,
        ):
            if find_stored and attempt.retry_state.attempt_number > 1 and (found := find_stored()):
                return found
            with attempt:
                reply = send()
        return reply

    def send(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, Any] | None = None,
        body: Any = None,
        expect: Expected = None,
    ) -> Any:
        """Send a request once, and return its JSON reply."""
        content = None if body is None else json.dumps(body, allow_nan=False).encode()
        request = self._http.build_request(method, path, params=params, content=content)
        try:
            return self._send(self._signed(request), expect)
        except AuthError:
            self._access_ends = -math.inf  # The access token may have expired on the way.
            return self._send(self._signed(request), expect)

    def _signed(self, request: httpx.Request) -> httpx.Request:
        """Add the token to a request, after renewing the access token if that is due."""
        if _JWT.fullmatch(self._key) and self.clock() >= self._access_ends:
            exchange = self._http.build_request("POST", TOKEN_EXCHANGE, json={"refresh": self._key})
            access = str(self._send(exchange, "access")["access"])
            if not _JWT.fullmatch(access):
                raise ServerError(f"{self.url} gave no access token for ours. {NEW_TOKEN}")
            self._access, self._access_ends = access, self.clock() + _ACCESS_SECONDS
            self._replies.secrets = [self._key, access]
        scheme = "Bearer" if self._access else "Token"
        request.headers["Authorization"] = f"{scheme} {self._access or self._key}"
        return request

    def _send(self, request: httpx.Request, expect: Expected) -> Any:
        if (wait := self._next_request - self.clock()) > 0:
            self.sleep(wait)
        self._next_request = self.clock() + self._gap
        try:
            reply = self._http.send(request, stream=True)
        except httpx.HTTPError as error:
            raise self._replies.lost(request, error) from None
        with closing(reply):
            self._avoid_stalls(reply)
            if reply.status_code == TOO_MANY_REQUESTS:
                self._slow_down(retry_after(reply))
            return self._replies.read(reply, expect)

    def _slow_down(self, asked: float | None) -> None:
        """Delay the next request by the seconds ``asked`` for, and space out all later ones."""
        pause = _PAUSE_SECONDS if asked is None else asked
        if pause > _LONGEST_PAUSE_SECONDS:
            raise ServerError(
                f"{self.url} takes no more requests for {pause / 60:,.0f} minutes (status 429). "
                "Try again then.",
                status=TOO_MANY_REQUESTS,
            )
        logger.info(
            "The server has had too many requests. Waiting %.0f s, then going slower", pause
        )
        self._next_request, self._gap = self.clock() + pause, 1 / _REQUESTS_A_SECOND

    def _avoid_stalls(self, response: httpx.Response) -> None:
        """Use a new connection for each request to the server of ``label-studio start``.

        It sends a reply in several small pieces. On a connection that is kept open, the later ones
        wait 40 ms for a delayed TCP acknowledgement, which doubles the time of a small request.
        """
        if response.headers.get("Server", "").startswith("WSGIServer"):
            self._http.headers["Connection"] = "close"


def server_root(url: str) -> str:
    """Return the server's address in its normal form. Raises ``InputError`` if it is invalid."""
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
        raise InputError(f"No token was given. {NEW_TOKEN}")
    if not re.fullmatch(r"[!-~]+", key):
        raise InputError(f"The token holds a space or a character that no token has. {NEW_TOKEN}")
    return key
