"""Keep our webhook on the projects that a job reads."""

import logging
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from ls_misc.errors import NotFoundError, ServerError
from ls_misc.studio.client import Studio
from ls_misc.studio.webhooks import AddressRefusedError, ensure_webhook
from ls_misc.workflows.unlisten import unlisten

logger = logging.getLogger(__name__)

# A refusal lasts until the server is restarted with other settings.
_ASK_AGAIN_SECONDS = 300


@dataclass
class HookKeeper:
    """``error`` says why the webhook is not in place. Polling does not depend on it."""

    studio: Studio
    projects: Sequence[int]
    public_url: str
    secret: str = field(repr=False)
    error: str | None = None
    _not_before: float = float("-inf")

    def mend(self) -> None:
        if time.monotonic() < self._not_before:
            return
        try:
            for project in self.projects:
                self.studio.project(project)  # Its error for a wrong project is the clearer one.
                outcome = ensure_webhook(self.studio, project, self.public_url, self.secret)
                if outcome != "unchanged":
                    logger.info("%s the webhook of project %d", outcome.capitalize(), project)
            self.error = None
        except ServerError as error:
            if isinstance(error, AddressRefusedError):
                self._not_before = time.monotonic() + _ASK_AGAIN_SECONDS
            # The check that follows logs a missing project.
            if str(error) != self.error and not isinstance(error, NotFoundError):
                logger.warning("Polling, as the webhook could not be put in place. %s", error)
            self.error = str(error)

    def remove_except(self, wanted: Collection[int]) -> None:
        """A webhook that nobody listens to would still slow each submit."""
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
