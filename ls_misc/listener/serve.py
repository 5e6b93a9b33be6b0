"""Start the listener, and stop it cleanly."""

import gc
import logging
import re
import secrets
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from waitress import create_server

from ls_misc.errors import InputError, LsMiscError, ServerError, UnavailableError
from ls_misc.listener.app import MAX_BODY_BYTES, THREADS, create_app
from ls_misc.listener.settings import Listening
from ls_misc.listener.status import Projects
from ls_misc.listener.worker import Worker
from ls_misc.state.folder import StateFolder
from ls_misc.studio.client import Studio
from ls_misc.studio.webhooks import webhook_url
from ls_misc.text import listing

logger = logging.getLogger(__name__)

_FIRST_CONTACT_SECONDS = 3.0
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


def listen(settings: Listening) -> None:
    """Serve until SIGTERM or Ctrl-C. Call this from the main thread."""
    worker_died = threading.Event()

    def on_death() -> None:
        worker_died.set()
        signal.raise_signal(signal.SIGTERM)

    with _until_signalled(), _bound(settings.host or Listening.host, settings.port) as listening:
        _refuse_what_cannot_work(settings)
        settings = replace(settings, secret=_secret(settings))
        with Worker(settings, on_death) as worker:
            server = http_server(settings, worker, listening)
            _announce(settings, listening.getsockname()[1])
            # A full collection of everything that was imported would stall a request.
            gc.freeze()
            server.run()
    if worker_died.is_set():
        raise LsMiscError(
            "The process that syncs the projects ended by itself, perhaps for lack of memory. "
            "Nothing is lost: start the listener again."
        )
    logger.info("Stopped")


def http_server(settings: Listening, projects: Projects, listening: socket.socket) -> Any:
    # It would warn of every request that waits a millisecond for a thread.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    return create_server(
        create_app(settings, projects),
        sockets=[listening],
        threads=THREADS,
        max_request_body_size=MAX_BODY_BYTES,
        channel_timeout=30,
        cleanup_interval=5,
        ident="ls-misc",
    )


@contextmanager
def _until_signalled() -> Iterator[None]:
    def stop(*signal_and_frame: object) -> None:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    handlers = {number: signal.signal(number, stop) for number in _STOP_SIGNALS}
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _bound(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        why = str(getattr(error, "strerror", None) or error).split(" (")[0]
        raise InputError(
            f"Cannot listen on {host} port {port}: {why}. Pick another with --host or --port."
        ) from None


def _refuse_what_cannot_work(settings: Listening) -> None:
    """A wrong method, address or token ends the start. A server that is down may come back."""
    for job in settings.jobs:
        job.method.build()
    first = settings.jobs[0].project
    if settings.public_url:
        webhook_url(settings.public_url, first)
    with Studio(replace(settings.server, timeout=_FIRST_CONTACT_SECONDS)) as studio:
        try:
            studio.project(first)
        except ServerError as error:
            if not isinstance(error, UnavailableError) and error.status not in (403, 404):
                raise


def _secret(settings: Listening) -> str:
    if given := settings.secret.strip():
        if not re.fullmatch(r"[ -~]+", given):
            raise InputError(
                "LS_MISC_WEBHOOK_SECRET travels in a header, so it can hold only printable ASCII."
            )
        return given
    folder = StateFolder(settings.state_dir)
    try:
        secret = folder.secret()
    except (OSError, NotImplementedError) as error:
        logger.warning(
            "Cannot keep a secret in %s (%s). Webhooks use one that lasts until the next start. "
            "To read the status, metrics or report, set LS_MISC_WEBHOOK_SECRET.",
            folder.path,
            error,
        )
        return secrets.token_hex(24)
    logger.info("The secret for webhooks, status, metrics and reports is in %s", folder.secret_path)
    return secret


def _announce(settings: Listening, port: int) -> None:
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    projects = listing(job.project for job in settings.jobs)
    how = "by webhook and by polling" if settings.public_url else "by polling"
    logger.info("Listening on http://%s:%d. Watching project %s, %s.", host, port, projects, how)
