"""The listener's secret: where it comes from, and whether members have been able to read it.

The listener does not replace an exposed secret, since scripts and Prometheus hold copies of it. The
log and the overview warn until the admin has changed it.
"""

import logging
import re
import secrets
from pathlib import Path

from ls_misc.errors import InputError
from ls_misc.state.folder import StateFolder, write_privately
from ls_misc.studio.webhooks import webhook_token

logger = logging.getLogger(__name__)

EXPOSURE_WARNING = (
    "The listener's secret was found in a webhook, where every member of Label Studio could read "
    "it. Change LS_MISC_WEBHOOK_SECRET or, if that is unset, delete the file webhook-secret in the "
    "state folder. Then restart the listener."
)


def load_secret(given: str, folder: StateFolder) -> str:
    """Return the ``given`` secret, or else the one in the state folder, made on first use."""
    if given := given.strip():
        if not re.fullmatch(r"[ -~]+", given):
            raise InputError(
                "LS_MISC_WEBHOOK_SECRET travels in a header, so it can hold only printable ASCII."
            )
        return given
    try:
        secret = folder.secret()
    except (OSError, NotImplementedError) as error:
        logger.warning(
            "Cannot keep a secret in %s (%s). Webhooks use one that lasts until the next start. "
            "To open the overview, the status or the metrics, set LS_MISC_WEBHOOK_SECRET.",
            folder.path,
            error,
        )
        return secrets.token_hex(24)
    logger.info("The secret, which is also the overview's password, is in %s", folder.secret_path)
    return secret


def record_exposure(folder: StateFolder, secret: str, project: int | None) -> None:
    """Warn that a webhook of ``project`` holds the secret, and remember that across restarts."""
    if was_exposed(folder, secret):
        return
    logger.warning("%s That webhook belongs to project %s.", EXPOSURE_WARNING, project)
    try:
        write_privately(_exposure_path(folder), webhook_token(secret))
    except OSError as error:
        logger.warning("The overview cannot repeat that warning, as it cannot be kept: %s", error)


def was_exposed(folder: StateFolder, secret: str) -> bool:
    try:
        return _exposure_path(folder).read_bytes() == webhook_token(secret).encode()
    except OSError:
        return False


def _exposure_path(folder: StateFolder) -> Path:
    """The file that names an exposed secret by its webhook token."""
    return folder.path / "exposed-secret"
