"""What the listener shows of a project under ``--anonymise``, besides its anonymous figures.

An error's message may quote an email, a title, a path or a task, so only the log gets it.
"""

from dataclasses import replace
from functools import cache

from ls_misc.listener.status import SEE_THE_LOG, ProjectStatus
from ls_misc.quality.stand_ins import StandIns
from ls_misc.settings import Watch
from ls_misc.state.folder import StateFolder
from ls_misc.workflows.report import load_stand_ins

_load_once = cache(load_stand_ins)


def stand_ins_for(watch: Watch) -> StandIns | None:
    """Return an anonymous project's stand-ins. They are shared, so the log names each once."""
    return _load_once(StateFolder(watch.state_dir).path) if watch.anonymise else None


def public_error(message: str | None, watch: Watch) -> str | None:
    """Return an error's message, or for an anonymous project a pointer to the log."""
    return SEE_THE_LOG if message and watch.anonymise else message


def public_status(status: ProjectStatus, watch: Watch) -> ProjectStatus:
    return replace(
        status,
        detail=public_error(status.detail, watch),
        webhook_error=public_error(status.webhook_error, watch),
        publish_error=public_error(status.publish_error, watch),
        last_error=public_error(status.last_error, watch),
    )
