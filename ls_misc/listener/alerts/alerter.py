"""Log each new alert and send it to each receiver, on threads that no sync waits for."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ls_misc.listener.alerts.ledger import Ledger, News
from ls_misc.listener.alerts.receivers import Alert, DeliveryError, Receiver, receivers
from ls_misc.listener.alerts.text import one_line
from ls_misc.listener.figures import Figures
from ls_misc.listener.status import ProjectStatus
from ls_misc.settings import Watch
from ls_misc.state.folder import StateFolder
from ls_misc.studio.backoff import Backoff
from ls_misc.studio.connection import server_root
from ls_misc.wording import quoted

logger = logging.getLogger(__name__)

_CHECK_SECONDS = 0.5
FIRST_RETRY, LONGEST_RETRY = 5.0, 300.0
# The wait at the exit, so that a message that has just been delivered is on record.
_STOP_SECONDS = 0.5
_MAX_LINES = 10
# The log is a receiver too, with this key in the record of alerts.
_LOG = "log"

Watched = tuple[Watch, ProjectStatus, Figures | None]


@dataclass
class _Delivery:
    """The sending of one project's alerts to one receiver, a message at a time."""

    sender: threading.Thread | None = None
    backoff: Backoff = field(default_factory=lambda: Backoff(FIRST_RETRY, LONGEST_RETRY))
    due: float = 0.0


class Alerter(threading.Thread):
    """Checks the ``watched`` projects for new alerts twice a second, until it is stopped.

    Nothing is queued. A receiver gets one message with every open alert that it has not had.
    So a first start, a new receiver and one that was down all get a digest.
    """

    def __init__(self, urls: Sequence[str], watched: Callable[[], Iterable[Watched]]) -> None:
        super().__init__(name="alerts", daemon=True)
        self._receivers, self._watched = receivers(urls), watched
        self._ledgers: dict[Path, Ledger] = {}
        self._deliveries: dict[tuple[int, str], _Delivery] = {}
        self._lock, self._ended = threading.Lock(), threading.Event()

    def stop(self) -> None:
        self._ended.set()
        deadline = time.monotonic() + _STOP_SECONDS
        for delivery in list(self._deliveries.values()):
            if sender := delivery.sender:
                sender.join(max(deadline - time.monotonic(), 0))

    def run(self) -> None:
        wait = 0.0
        while not self._ended.wait(wait):
            try:
                self.look(time.time())
                wait = _CHECK_SECONDS
            except Exception:  # Keep going, or the admin would take no alerts for no trouble.
                logger.exception("Cannot work out the alerts, and will keep trying.")
                wait = LONGEST_RETRY

    def look(self, now: float) -> None:
        """Bring each project's record up to date, log what is new, and start sending it."""
        for watch, status, figures in self._watched():
            server = server_root(watch.server.url)
            path = StateFolder(watch.state_dir).alerts_of(server, status.project)
            trusted_urls = [url for url in (server, watch.link_url) if url]
            name = f"Project {status.project}"
            if figures and not watch.anonymise:
                name += f" {quoted(figures.title)}"
            with self._lock:
                ledger = self._ledgers[path] = self._ledgers.get(path) or Ledger(path)
                ledger.note_status(status, now)
                if figures:
                    ledger.note_figures(figures, now)
                if news := list(ledger.news_for(_LOG)):
                    for item in news:
                        level = logging.INFO if item.is_good else logging.WARNING
                        logger.log(level, "%s", one_line(f"{name}: {item.text}"))
                    ledger.note_told(_LOG, news)
                for receiver in self._receivers:
                    key = status.project, receiver.key
                    delivery = self._deliveries.setdefault(key, _Delivery())
                    if delivery.sender or now < delivery.due:
                        continue
                    if news := list(ledger.news_for(receiver.key)):
                        alert = _digest(name, news, trusted_urls)
                        arguments = delivery, receiver, alert, ledger, news, now
                        sender = threading.Thread(
                            target=self._send, args=arguments, name=self.name, daemon=True
                        )
                        sender.start()
                        delivery.sender = sender

    def _send(
        self,
        delivery: _Delivery,
        receiver: Receiver,
        alert: Alert,
        ledger: Ledger,
        news: Sequence[News],
        now: float,
    ) -> None:
        """Send the alert, and then record its ``news`` as sent or schedule another try."""
        failure = None
        try:
            receiver.send(alert)
        except DeliveryError as error:
            failure = error
        with self._lock:
            if failure is None:
                ledger.note_told(receiver.key, news)
                logger.info("Sent an alert to %s", receiver.name)
                delivery.backoff.reset()
            else:
                if not delivery.backoff.seconds:
                    message = "Cannot send an alert to %s, and will keep trying. %s"
                    logger.error(message, receiver.name, failure)
                delivery.backoff.grow()
            delivery.sender, delivery.due = None, now + delivery.backoff.seconds


def _digest(project_name: str, news: Sequence[News], trusted_urls: Sequence[str]) -> Alert:
    is_good = all(item.is_good for item in news)
    lines = [f"\N{BULLET} {item.text}" for item in news[:_MAX_LINES]]
    if len(news) > _MAX_LINES:
        lines.append(f"The report has {len(news) - _MAX_LINES:,} more.")
    title = f"{project_name} {'works again' if is_good else 'needs attention'}"
    return Alert(title, lines, is_good, trusted_urls)
