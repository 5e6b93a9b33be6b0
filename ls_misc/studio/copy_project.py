"""Find or make the project that holds a source's final labels, and keep its labeling config."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

from ls_misc.errors import NotFoundError, ServerError, UnavailableError
from ls_misc.records.parse import parse_time
from ls_misc.records.published import CopyMark, content_digest
from ls_misc.studio.client import Project, Studio
from ls_misc.wording import shortened

_TITLE_ENDING, _LONGEST_TITLE = " (final labels)", 50
_DESCRIPTION = (
    "The final labels of project {source}. `ls-misc publish` keeps this project current for as "
    "long as this line is here:\n{mark}"
)


class Copy(NamedTuple):
    """A project that we made, as it was last read."""

    id: int
    description: str
    mark: CopyMark


def find_copies(studio: Studio, source: Project) -> list[Copy]:
    """Return our copies of a project, the one to keep first. Two first runs can each make one."""
    copies = []
    for raw in studio.list_projects():
        mark = CopyMark.find(raw["description"])
        if mark and (mark.source, mark.source_created) == _identity(source):
            is_new = not mark.copy and not raw["task_number"]
            if is_new or mark.copy == raw["id"]:
                copies.append(Copy(raw["id"], raw["description"], mark))
    return sorted(set(copies), key=lambda copy: (not copy.mark.copy, copy.id))


def create_copy(studio: Studio, source: Project) -> list[Copy]:
    """Make an empty copy, and return all that there then are, as ``find_copies`` does."""
    mark = CopyMark(*_identity(source), 0, content_digest(source.label_config))
    body = {
        "title": shortened(source.title, _LONGEST_TITLE - len(_TITLE_ENDING)) + _TITLE_ENDING,
        "description": _DESCRIPTION.format(source=source.id, mark=mark),
        "label_config": source.label_config,
    }

    def exists() -> bool:
        return bool(find_copies(studio, source))

    studio.persist(partial(studio.send, "POST", "api/projects/", body=body, unless=exists))
    if not (copies := find_copies(studio, source)):
        raise ServerError(
            f"Label Studio does not list the copy that it made of project {source.id}. Try again, "
            "or check for a caching proxy."
        )
    return copies


def confirm(studio: Studio, copy: Copy) -> Copy:
    """Put a new copy's own id in its mark, which tells the copy from a person's duplicate."""
    return copy if copy.mark.copy else _update(studio, copy, copy.mark._replace(copy=copy.id))


def delete_copy(studio: Studio, copy: Copy) -> None:
    with suppress(NotFoundError):
        studio.request("DELETE", f"api/projects/{copy.id}/")


def write_config(studio: Studio, copy: Copy, config: str) -> None:
    """Give the copy this labeling config. Raises ``ServerError`` if the server refuses it."""
    mark = copy.mark._replace(config=content_digest(config))
    try:
        _update(studio, copy, mark, label_config=config)
    except ServerError as error:
        if error.status != 400:
            raise
        # The server judges by its counts of the controls in use, which can be out of date.
        with suppress(UnavailableError):  # Its reply is empty, which reads as one cut short.
            studio.request("POST", f"api/projects/{copy.id}/summary/reset/")
        _update(studio, copy, mark, label_config=config)


def is_connected(studio: Studio, copy: Copy) -> bool:
    """Whether the copy has a target storage or a webhook. Every ML backend has a webhook."""
    routes = ("api/storages/export", "api/webhooks/")
    return any(studio.request("GET", route, params={"project": copy.id}) for route in routes)


def has_source_storage(studio: Studio, copy: Copy) -> bool:
    return bool(studio.request("GET", "api/storages/", params={"project": copy.id}))


def _identity(source: Project) -> tuple[int, int]:
    return source.id, int(parse_time(source.created_at))


def _update(studio: Studio, copy: Copy, mark: CopyMark, **settings: str) -> Copy:
    description = copy.description.replace(str(copy.mark), str(mark))
    body = {"description": description, **settings}
    studio.request("PATCH", f"api/projects/{copy.id}/", body=body, expect="id")
    return Copy(copy.id, description, mark)
