"""The ids behind the emails that options have named. The server forgets a removed member's."""

import json
import logging
import secrets
from collections.abc import Mapping
from pathlib import Path

from ls_misc.state.folder import PRIVATE_FILE, make_private_folder

logger = logging.getLogger(__name__)


def load_members(path: Path) -> dict[str, int]:
    """Nobody, if the file is missing or damaged."""
    try:
        return {email: int(user) for email, user in json.loads(path.read_bytes()).items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def save_members(path: Path, members: Mapping[str, int]) -> None:
    """Add to the file, which the runs on all of a server's projects share."""
    known = load_members(path)
    if members.items() <= known.items():
        return
    draft = path.with_suffix(f".{secrets.token_hex(4)}")
    try:
        make_private_folder(path.parent)
        draft.touch(PRIVATE_FILE)
        draft.write_text(json.dumps({**known, **members}))
        draft.replace(path)
    except OSError as error:
        logger.debug("Cannot save %s: %s", path, error)
