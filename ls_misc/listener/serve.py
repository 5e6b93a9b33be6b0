"""Start the listener, and stop it cleanly."""

import gc
import logging
import signal
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from typing import Any

from waitress import create_server, wasyncore

from ls_misc.errors import InputError, LsMiscError, ServerError, UnavailableError
from ls_misc.listener.app import MAX_BODY_BYTES, THREADS, create_app
from ls_misc.listener.secret import EXPOSURE_WARNING, load_secret, was_exposed
from ls_misc.listener.status import SEE_THE_LOG, Projects
from ls_misc.listener.worker import Worker
from ls_misc.settings import Listening, Watch
from ls_misc.state.folder import StateFolder
from ls_misc.studio.client import Studio
from ls_misc.studio.webhooks import webhook_url
from ls_misc.wording import listing

logger = logging.getLogger(__name__)

_CONNECTION_CHECK_SECONDS = 3.0
_REREAD_SECONDS = 1.0
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


def listen(settings: Listening, changed: Callable[[], Sequence[Watch] | None]) -> None:
    """Serve until SIGTERM or Ctrl-C. Call this from the main thread.

    ``changed`` is asked each second for new watches, and raises ``InputError`` for a bad edit.
    """
    if settings.notify_urls:
        from ls_misc.listener.alerts.receivers import receivers

        receivers(settings.notify_urls)  # Refuse a wrong URL before anything starts.
    # Gets the part that has ended, or None for a signal. A SimpleQueue is safe in a signal handler.
    stops: SimpleQueue[str | None] = SimpleQueue()
    with _bind(settings.host or Listening.host, settings.port) as listening:
        _check_connection(settings.watches[0])
        folder = StateFolder(settings.watches[0].state_dir)
        settings = replace(settings, secret=load_secret(settings.secret, folder))
        if was_exposed(folder, settings.secret):
            logger.warning(EXPOSURE_WARNING)
        with (
            _on_signal(lambda: stops.put(None)),
            Worker(settings, on_death=lambda: stops.put("syncs the projects")) as worker,
            serving(lambda: settings, worker, listening, lambda: stops.put("answers requests")),
        ):
            _announce(settings, *listening.getsockname()[:2])
            # A full collection of everything that was imported would stall a request.
            gc.freeze()
            while True:
                with suppress(Empty):
                    part = stops.get(timeout=_REREAD_SECONDS)
                    break
                settings = _reload_options(settings, changed, worker)
    if part:
        raise LsMiscError(
            f"The part that {part} ended by itself, perhaps for lack of memory. Nothing is lost: "
            "start the listener again."
        )
    logger.info("Stopped")


def _reload_options(
    settings: Listening, changed: Callable[[], Sequence[Watch] | None], worker: Worker
) -> Listening:
    """Return the settings after any edit of the options file, and pass them on to the worker."""
    try:
        watches = changed()
    except InputError as error:
        logger.error("Keeping the last good options. %s", error)
        is_anonymous = any(watch.anonymise for watch in settings.watches)
        return replace(settings, options_error=SEE_THE_LOG if is_anonymous else str(error))
    if watches is None:
        return settings
    worker.follow(watches)
    logger.info("The options were read again. %s", _describe_watches(watches))
    return replace(settings, watches=watches, options_error=None)


@contextmanager
def serving(
    settings: Callable[[], Listening],
    projects: Projects,
    listening: socket.socket,
    on_end: Callable[[], None],
) -> Iterator[None]:
    """Answer requests for the length of the block."""
    # Waitress would warn of every request that waits a millisecond for a thread.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    channels: dict[int, Any] = {}
    server = create_server(
        create_app(settings, projects),
        map=channels,
        sockets=[listening],
        threads=THREADS,
        connection_limit=2 * THREADS,
        max_request_body_size=MAX_BODY_BYTES,
        channel_timeout=30,
        cleanup_interval=5,
        ident="ls-misc",
    )

    def run() -> None:
        try:
            server.run()
        finally:
            on_end()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.task_dispatcher.shutdown(timeout=1)
        # The loop may wake for a request, and close the trigger, before it is pulled.
        with suppress(OSError):
            server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))
        thread.join(1)


@contextmanager
def _on_signal(stop: Callable[[], None]) -> Iterator[None]:
    handlers = {number: signal.signal(number, lambda *_: stop()) for number in _STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _bind(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        why = str(getattr(error, "strerror", None) or error).split(" (")[0]
        raise InputError(
            f"Cannot listen on {host} port {port}: {why}. Pick another with --host or --port.",
            option="--host",
        ) from None


def validated(watch: Watch) -> Watch:
    """Return the watch, or raise ``InputError`` for a setting that cannot work on any server."""
    watch.job.method.build()
    StateFolder(watch.state_dir)
    if watch.public_url:
        webhook_url(watch.public_url, watch.job.project)
    with Studio(watch.server):
        return watch


def _check_connection(watch: Watch) -> None:
    """Raise for a wrong address or token, but not for a server that is down and may come back."""
    with Studio(replace(watch.server, timeout=_CONNECTION_CHECK_SECONDS)) as studio:
        try:
            studio.project(watch.job.project)
        except ServerError as error:
            if not isinstance(error, UnavailableError) and error.status not in (403, 404):
                raise


def _announce(settings: Listening, host: str, port: int) -> None:
    host = f"[{host}]" if ":" in host else host
    logger.info("Listening on http://%s:%d. %s", host, port, _describe_watches(settings.watches))
    logger.info(
        "Open the overview at http://%s:%d/ and log in with any name and the secret.",
        "localhost" if host in ("0.0.0.0", "[::]") else host,
        port,
    )


def _describe_watches(watches: Sequence[Watch]) -> str:
    if not watches:
        return "Watching no project."
    projects = listing(f"project {watch.job.project}" for watch in watches)
    hooked = any(watch.public_url for watch in watches)
    return f"Watching {projects}, {'by webhook and by polling' if hooked else 'by polling'}."
