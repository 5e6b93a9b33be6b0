"""Download the files that tasks point to, from the server itself and from nowhere else.

An address in a task is anybody's text, so it is never requested as it stands. It only picks one of
the routes that serve files, and a file there. Others may write: reading a task can run a model.
"""

import base64
import re
from contextlib import closing
from urllib.parse import quote

import httpx

from ls_misc.errors import InputError, ServerError, TooLargeError, UnavailableError
from ls_misc.settings import Server
from ls_misc.studio.client import Studio
from ls_misc.studio.connection import server_root

MAX_BYTES = 20_000_000

# No part of the path can lead upwards, however often a proxy decodes it.
_FILE = re.compile(r"/((?:data/upload|static)(?:/[^/\\%;.][^/\\%;]*)+)$")
_BY_QUERY = re.compile(
    r"/(data/local-files|storage-data/uploaded|(?:tasks|projects)/\d+/resolve)/?$"
)
_CLOUDS = ("s3://", "gs://", "azure-blob://")
_LONGEST_ADDRESS, _READ_TIMEOUT = 4000, 10
_FATAL_STATUSES = (httpx.codes.UNAUTHORIZED, httpx.codes.TOO_MANY_REQUESTS)
_PASSING_STATUSES = (
    *_FATAL_STATUSES,
    *(httpx.codes.BAD_GATEWAY, httpx.codes.SERVICE_UNAVAILABLE, httpx.codes.GATEWAY_TIMEOUT),
)
_PATIENT_SECONDS = 120


class Media(Studio):
    """A project's files. ``alias`` is another address of the same server, which tasks may use."""

    def __init__(self, server: Server, project: int, alias: str | None) -> None:
        super().__init__(server)
        self._project, self._timeout = project, server.timeout
        self._roots = [f"{server_root(url)}/" for url in (self.url, alias) if url]

    def __enter__(self) -> "Media":
        return self

    def route(self, address: str) -> tuple[str, dict[str, str]]:
        """Return the path and query that serve a file. Raises ``InputError`` if there are none."""
        if len(address) > _LONGEST_ADDRESS:
            raise InputError("its address is too long")
        try:
            url = httpx.URL(address)
            host, path = url.host, f"/{url.path}"
        except (httpx.InvalidURL, UnicodeError):
            raise InputError("its address is not valid") from None
        if address.startswith(_CLOUDS):
            uri = base64.urlsafe_b64encode(address.encode()).decode()
            return f"projects/{self._project}/resolve/", {"fileuri": uri}
        if address.startswith("upload/"):  # A server that keeps its uploads in a cloud.
            return "storage-data/uploaded/", {"filepath": address}
        if host and not str(url).startswith(tuple(self._roots)):
            raise InputError(f"it is on another server ({url.netloc.decode()})")
        if found := _FILE.search(path):
            return quote(found[1]), {}
        if found := _BY_QUERY.search(path):
            keys = {"d", "filepath", "fileuri"} & {*url.params}
            return f"{found[1]}/", {key: url.params[key] for key in keys}
        raise InputError("its address is not that of a file in Label Studio")

    def download(self, address: str, seconds: float) -> bytes:
        """Download a file in one try. After an ``UnavailableError``, download no others."""
        deadline, (path, params) = self.clock() + seconds, self.route(address)
        self._http.timeout = httpx.Timeout(min(seconds, self._timeout, _READ_TIMEOUT))
        headers = {"Accept": "*/*", "Accept-Encoding": "identity"}
        request = self._http.build_request("GET", path, params=params, headers=headers)
        try:
            request = self._signed(request)
        except ServerError:
            raise UnavailableError("Label Studio did not take the token") from None
        try:
            with closing(self._http.send(request, stream=True)) as reply:
                self._avoid_stalls(reply)
                return self._body(reply, deadline)
        except httpx.HTTPError:
            raise ServerError("the download was too slow, or broke off") from None

    def download_patiently(self, address: str) -> bytes:
        """Download a file for a data set. Raises ``InputError`` if the file is not to be had.

        A fault that may pass gets more tries, and then ends the work with an ``UnavailableError``,
        so that a data set never lacks an image by bad luck.
        """

        def attempt() -> bytes:
            try:
                return self.download(address, _PATIENT_SECONDS)
            except ServerError as error:
                if error.status and error.status not in _PASSING_STATUSES:
                    raise InputError(str(error)) from None
                message = f"An image could not be fetched: {error}. Try again later."
                raise UnavailableError(message, status=error.status) from None

        return self.persist(attempt)

    def _body(self, reply: httpx.Response, deadline: float) -> bytes:
        if reply.is_redirect:
            reason = "Label Studio does not serve it, but points to another address"
            raise ServerError(reason, status=reply.status_code)
        if (status := reply.status_code) != httpx.codes.OK:
            kind = UnavailableError if status in _FATAL_STATUSES else ServerError
            raise kind(f"Label Studio answered with status {status}", status=status)
        stated, content = reply.headers.get("Content-Length", ""), bytearray()
        for chunk in reply.iter_bytes():
            content += chunk
            check_size(max(len(content), int(stated) if stated.isdecimal() else 0))
            if self.clock() > deadline:
                raise httpx.ReadTimeout("too slow")
        return bytes(content)


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise TooLargeError(f"it is over {MAX_BYTES // 10**6} MB")
