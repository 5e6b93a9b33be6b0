"""What the listener was asked to do. Importing this module costs nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ls_misc.pipeline.target import Target
from ls_misc.settings import Job, Server

POLL_SECONDS = 10.0
POLL_SECONDS_WITH_WEBHOOK = 60.0


@dataclass(frozen=True, kw_only=True)
class Listening:
    """The jobs to keep current, and how to hear of changes.

    Attributes
    ----------
    public_url
        Where Label Studio reaches the listener. Without it, no webhook is registered.
    link_url
        Where readers of the report reach Label Studio, if not where we do.
    poll
        Seconds between checks. ``None`` picks by whether our webhook is in place.
    secret
        Empty means the one in the state folder.
    """

    server: Server
    jobs: Sequence[Job]
    target: Target | None = None
    host: str = "127.0.0.1"
    port: int = 9090
    public_url: str | None = None
    link_url: str | None = None
    poll: float | None = None
    state_dir: Path | None = None
    secret: str = field(default="", repr=False)


def projects_read_by(job: Job) -> list[int]:
    return [job.project, *job.merge_projects]
