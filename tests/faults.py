"""Faults that a real server will not produce on demand, injected into traffic to a real one."""

import re
import time
from dataclasses import dataclass, field, replace

import httpx
import requests
from responses import _real_send as real_send

from ls_misc.settings import Network

SERVER_ERROR = (500, {}, "<h1>Server Error (500)</h1>")


def send_with_requests(request):
    """A transport for httpx, because ``responses`` sees only ``requests`` traffic."""
    with requests.Session() as http:
        http.trust_env = False
        try:
            reply = http.request(
                request.method,
                str(request.url),
                headers=dict(request.headers),
                data=request.read(),
                timeout=request.extensions["timeout"]["read"],
                allow_redirects=False,
            )
        except requests.Timeout as error:
            raise httpx.ReadTimeout(str(error)) from error
        except requests.ConnectionError as error:
            raise httpx.ReadError(str(error)) from error
    kept = ("location", "server", "retry-after")
    headers = {key: reply.headers[key] for key in kept if key in reply.headers}
    return httpx.Response(reply.status_code, headers=headers, content=reply.content)


def no_wait(seconds):
    pass


NETWORK = Network(httpx.MockTransport(send_with_requests), no_wait)


class Clock:
    """Time that leaps ahead in place of waiting. Each wait calls ``on_wait``."""

    def __init__(self):
        self.waited, self.on_wait = 0.0, lambda: None

    def __call__(self):
        return time.monotonic() + self.waited

    def sleep(self, seconds):
        self.waited += seconds
        self.on_wait()

    def drive(self, server):
        """The same server, reached on this clock."""
        return replace(server, network=replace(server.network, sleep=self.sleep, clock=self))


def forward(request):
    """Let the real server answer."""
    reply = real_send(requests.adapters.HTTPAdapter(), request, timeout=300)
    return reply.status_code, {}, reply.content


def lose_reply(request):
    """The server does the work, and its reply never arrives."""
    forward(request)
    raise requests.ConnectionError("connection reset")


def cut_short(request):
    """The server does the work, and half of its reply arrives."""
    status, headers, body = forward(request)
    return status, headers, body[: len(body) // 2]


@dataclass
class Faults:
    """Passes our requests on to the real server, and notes each as ``(method, path)``."""

    mock: object
    url: str
    sent: list = field(default_factory=list)
    _scripts: list = field(default_factory=list)

    def __post_init__(self):
        for method in ("GET", "POST", "PATCH", "DELETE"):
            self.mock.add_callback(method, re.compile(f"{re.escape(self.url)}/"), self._answer)

    def inject(self, method, path, replies):
        """Answer matching requests with ``replies`` in turn, then let them through again.

        A reply is ``(status, headers, body)``, an exception, or a function of the request.
        """
        self._scripts.append((method, re.compile(path), iter(replies)))

    def heal(self):
        self._scripts.clear()

    @property
    def writes(self):
        return [(m, path) for m, path in self.sent if m != "GET" and "/token/" not in path]

    def _answer(self, request):
        if request.headers["User-Agent"].startswith("python-requests"):
            return forward(request)  # The test's own calls.
        path = request.path_url.split("?")[0]
        self.sent.append((request.method, path))
        for method, pattern, replies in self._scripts:
            matches = method == request.method and pattern.search(path)
            if matches and (reply := next(replies, None)) is not None:
                if isinstance(reply, BaseException):
                    raise reply
                return reply(request) if callable(reply) else reply
        return forward(request)
