"""Keep our webhook on the projects that a job reads, and the secret off every webhook."""

import logging
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from ls_misc.errors import NotFoundError, ServerError
from ls_misc.listener.secret import record_exposure
from ls_misc.state.folder import StateFolder
from ls_misc.studio.client import Studio
from ls_misc.studio.webhooks import AddressRefusedError, ensure_webhook, list_webhooks, use_token
from ls_misc.workflows.unlisten import unlisten

logger = logging.getLogger(__name__)

# For what seldom changes: the addresses that the server refuses, and webhooks made by hand.
_SLOW_CHECK_SECONDS = 300


@dataclass
class WebhookKeeper:
    """Registers and repairs webhooks. Polling works without them.

    Attributes
    ----------
    public_url
        Without it, no webhook is registered.
    error
        Why our webhook is not in place.
    """

    studio: Studio
    folder: StateFolder
    projects: Sequence[int]
    public_url: str | None
    secret: str = field(repr=False)
    error: str | None = None
    _next_repair: float = float("-inf")
    _next_search: float = float("-inf")
    _search_error: str | None = None

    def repair(self) -> None:
        # The search comes first, since it notes an exposed secret that the repair would overwrite.
        if time.monotonic() >= self._next_search:
            self._replace_secret()
        if self.public_url and time.monotonic() >= self._next_repair:
            self._register(self.public_url)

    def _replace_secret(self) -> None:
        """Put the webhook token in place of the secret, which every member could read there.

        All of the server's webhooks are searched, since a project that is no longer watched may
        have kept ours.
        """
        errors = []
        try:
            webhooks = list_webhooks(self.studio)
        except ServerError as error:
            webhooks, errors = [], [error]
        for webhook in webhooks:
            if webhook.holds(self.secret):
                record_exposure(self.folder, self.secret, webhook.project)
                if not webhook.calls_a_listener:
                    continue  # The admin's own receiver expects this value.
            elif not (webhook.project in self.projects and webhook.lacks_token):
                continue
            try:
                use_token(self.studio, webhook, self.secret)
                logger.info("Put the webhook token in the webhook of project %s", webhook.project)
            except ServerError as error:
                errors.append(error)
        if not errors:
            self._next_search, self._search_error = time.monotonic() + _SLOW_CHECK_SECONDS, None
        elif str(errors[0]) != self._search_error:
            self._search_error = str(errors[0])
            logger.warning("Cannot yet make sure that no webhook holds the secret. %s", errors[0])

    def _register(self, public_url: str) -> None:
        try:
            for project in self.projects:
                self.studio.project(project)  # Its error for a wrong project is the clearer one.
                outcome = ensure_webhook(self.studio, project, public_url, self.secret)
                if outcome != "unchanged":
                    logger.info("%s the webhook of project %d", outcome.capitalize(), project)
            self.error = None
        except ServerError as error:
            if isinstance(error, AddressRefusedError):
                self._next_repair = time.monotonic() + _SLOW_CHECK_SECONDS
            # The check that follows logs a missing project.
            if str(error) != self.error and not isinstance(error, NotFoundError):
                logger.warning("Polling, as the webhook could not be put in place. %s", error)
            self.error = str(error)

    def remove_except(self, wanted: Collection[int]) -> None:
        """Remove the webhooks that we registered on other projects, as they slow each submit."""
        if not self.public_url:
            return
        for project in (project for project in self.projects if project not in wanted):
            try:
                for line in unlisten(self.studio, [project]).lines():
                    logger.info("%s", line)
            except NotFoundError:
                continue
            except ServerError as error:
                logger.warning(
                    "The webhook stays until you run `ls-misc unlisten --project %d`. %s",
                    project,
                    error,
                )
