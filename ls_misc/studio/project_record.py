"""Read and write a project's record, which is the value of a label in Label Studio's labels API.

No page shows or rewrites such a label, and it belongs to no task. We remove the label's link to
the project, because the editor loads the linked labels, and the server then searches the text of
all the project's annotations for each of them.
"""

from collections.abc import Callable
from itertools import count

from ls_misc.errors import InputError
from ls_misc.records import Json
from ls_misc.records.project_record import ProjectRecord
from ls_misc.records.tasks import MODEL_VERSION
from ls_misc.studio.client import Studio

# A record is found by this title, which is stored on users' servers: it must never change.
_TITLE = "ls-misc record of project {}"
_DESCRIPTION = "The project's reviewers and review notes. Deleting this can undo reviews."
_FIELDS = "id,title,value,links"


def read_record(studio: Studio, project: int) -> ProjectRecord:
    """Return the project's record, which is empty if there is none yet."""
    label = _find_label(studio, project)
    return _record_in(label, project) if label else ProjectRecord()


def update_record(
    studio: Studio, project: int, change: Callable[[ProjectRecord], ProjectRecord]
) -> None:
    """Apply ``change`` to the record as it is now, so as to keep what another run has added."""
    label = _find_label(studio, project)
    if label is None:
        if change(ProjectRecord()) == ProjectRecord():
            return
        label = _create_label(studio, project)
    path, old = f"api/labels/{label['id']}/", _record_in(label, project)
    for link in label["links"]:
        studio.request("DELETE", f"api/label_links/{link}/")
    if (new := change(old)) != old:
        studio.request("PATCH", path, body={"value": new.to_json()}, expect="value")


def _find_label(studio: Studio, project: int) -> Json | None:
    """Search the organisation's labels, which the server cannot filter."""
    for number in count(1):
        params = {"page": number, "fields": _FIELDS}
        page = studio.request("GET", "api/labels/", params=params, expect="results")
        found: list[Json] = [x for x in page["results"] if x["title"] == _TITLE.format(project)]
        if found or not page["next"]:
            break
    return found[0] if found else None


def _create_label(studio: Studio, project: int) -> Json:
    """Create an empty record. Repeating the call is safe, as the server reuses a label's title."""
    body = {
        "project": project,
        "from_name": MODEL_VERSION,
        "title": _TITLE.format(project),
        "description": _DESCRIPTION,
        "value": ProjectRecord().to_json(),
    }
    (created,) = studio.persist(
        lambda: studio.send("POST", "api/labels/", body=[body], expect=list)
    )
    path = f"api/labels/{created['id']}/"
    label: Json = studio.request("GET", path, params={"fields": _FIELDS}, expect="value")
    return label


def _record_in(label: Json, project: int) -> ProjectRecord:
    record = ProjectRecord.from_json(label["value"])
    if record is None:
        raise InputError(
            f"The record of project {project}'s reviewers was written by a later ls-misc, or is "
            f"damaged. Upgrade ls-misc, or send DELETE /api/labels/{label['id']}/ to Label Studio "
            "and sync with --reviewer again."
        )
    return record
