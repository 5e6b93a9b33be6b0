"""Find the user behind an email, also once that member has been removed."""

import json
from collections.abc import Mapping, Sequence

from ls_misc.errors import InputError
from ls_misc.studio.client import Studio
from ls_misc.wording import listing


def identify(
    studio: Studio, names: Mapping[str, str], projects: Sequence[int], known: Mapping[str, int]
) -> dict[str, int]:
    """The id of each email among ``names``, in lower case. ``known`` is what an earlier run found.

    Raises ``InputError`` for an email that is nobody's, with the option that ``names`` gives it.
    """
    wanted = {name.strip().casefold(): option for name, option in names.items() if "@" in name}
    users = studio.users() if wanted else []
    ids = {user.email.casefold(): user.id for user in users if not user.is_removed}
    removed = [user.id for user in users if user.is_removed]
    # After a reset of the database, a known id may be somebody else's.
    ids = {email: user for email, user in known.items() if user in removed or not users} | ids
    for user in removed:
        for project in projects:
            if wanted.keys() - ids.keys() and user not in ids.values():
                ids = dict.fromkeys(_former_emails(studio, project, user), user) | ids
    if unknown := sorted(wanted.keys() - ids.keys()):
        message = _unknown_email_message(unknown, removed, is_listed=bool(users))
        raise InputError(message, option=wanted[unknown[0]])
    return {email: ids[email] for email in wanted}


def _former_emails(studio: Studio, project: int, user: int) -> list[str]:
    """Find a removed user's email in their annotations, which hold ``First Last email, id``."""
    by = {
        "filter": "filter:tasks:annotators",
        "operator": "contains",
        "type": "List",
        "value": user,
    }
    params = {
        "project": project,
        "page_size": 1,
        "fields": "all",
        "include": "id,annotations,created_username",
        "resolve_uri": "false",
        "query": json.dumps({"filters": {"conjunction": "and", "items": [by]}}),
    }
    tasks, ending = studio.task_page(params)["tasks"], f", {user}"
    authors = (str(a.get("created_username")) for task in tasks for a in task["annotations"])
    return [
        a.removesuffix(ending).rpartition(" ")[2].casefold() for a in authors if a.endswith(ending)
    ]


def _unknown_email_message(
    emails: Sequence[str], removed: Sequence[int], *, is_listed: bool
) -> str:
    if not is_listed:
        return (
            f"The token may not list users, so it cannot tell who {listing(emails)} is. Give "
            "the options ids for emails, or use an Owner's or an Administrator's token."
        )
    gone = f" For a removed member, give the id: {listing(removed)}." if removed else ""
    return (
        f"No user has the email {listing(emails)}. Check the address in --reviewer, "
        f"LS_MISC_REVIEWERS, --exclude-annotator or --exclude-since.{gone}"
    )
