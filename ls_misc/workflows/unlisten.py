"""Take our webhook out of projects."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ls_misc.studio.client import Studio
from ls_misc.studio.webhooks import list_webhooks, remove_webhook


@dataclass(frozen=True)
class UnlistenSummary:
    """``removed`` has the addresses of each project's webhooks."""

    dry_run: bool
    removed: Mapping[int, Sequence[str]]

    def lines(self) -> Iterable[str]:
        verb = "Would remove" if self.dry_run else "Removed"
        for project, urls in self.removed.items():
            yield from (f"{verb} the webhook to {url} from project {project}." for url in urls)
            if not urls:
                yield f"Project {project} has no webhook of ours."


def unlisten(studio: Studio, projects: Iterable[int], *, dry_run: bool = False) -> UnlistenSummary:
    """Remove our webhooks and no others."""
    ours = {
        project: [hook for hook in list_webhooks(studio, studio.project(project).id) if hook.ours]
        for project in projects
    }
    if not dry_run:
        for hooks in ours.values():
            for hook in hooks:
                remove_webhook(studio, hook)
    return UnlistenSummary(dry_run, {p: [hook.url for hook in hooks] for p, hooks in ours.items()})
