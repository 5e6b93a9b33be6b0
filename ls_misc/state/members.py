"""The ids behind the emails that options have named. The server forgets a removed member's."""

import json
import logging
from collections.abc import Mapping
from pathlib import Path

from ls_misc.state.folder import write_privately

logger = logging.getLogger(__name__)


def load_members(path: Path) -> dict[str, int]:
    """Return the saved user id of each email, or none if the file is missing or damaged."""
    try:
        return {email: int(user) for email, user in json.loads(path.read_bytes()).items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def save_members(path: Path, members: Mapping[str, int]) -> None:
    """Add to the file, which the runs on all of a server's projects share."""
    known = load_members(path)
    if members.items() <= known.items():
        return
    try:
        write_privately(path, json.dumps({**known, **members}))
    except OSError as error:
        logger.debug("Cannot save %s: %s", path, error)
