"""Who is behind each login: one person, until the files show that it cannot be."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ls_misc.errors import InputError
from ls_misc.files.exports.json_export import JsonExport
from ls_misc.files.pooling.holdings import Holding, Kinship, sharing
from ls_misc.records.tasks import AnnotatorId, TaskId
from ls_misc.wording import listing

_Login = AnnotatorId | None


def one_person_each(names: Sequence[object], why: str) -> str:
    return (
        f"{why}, so each file or folder counts for itself. The annotators are "
        f"{listing(dict.fromkeys(names))}."
    )


def several_people(name: str) -> InputError:
    return InputError(
        f"{name} has the votes of several annotators on most of its tasks, and "
        "--annotator-per-file would keep only one of them. Leave the option out, or give each "
        "person a file or a folder."
    )


class People:
    """``names`` has, for each export, the person behind each login that does not name one."""

    def __init__(
        self,
        holdings: Sequence[Holding],
        kinships: Mapping[tuple[int, int], Kinship],
        tasks: Sequence[Sequence[TaskId]],
        *,
        per_file: bool,
    ) -> None:
        self._holdings, self._kinships, self._tasks = holdings, kinships, tasks
        self.names: list[dict[_Login, str]] = [{} for _ in holdings]
        self.warnings: list[str] = []
        if per_file:
            self._check_one_person_each()
            self.names = [dict.fromkeys(h.logins, h.owner) for h in holdings]
            return
        holders: dict[_Login, list[int]] = defaultdict(list)
        for at, holding in enumerate(holdings):
            for login in holding.logins:
                holders[login].append(at)
        self._is_only_login = len(holders) == 1
        self._name_anonymous(holders.pop(None, []))
        split = [login for login, found in holders.items() if self._split(login, found)]
        if split:
            why = f"The files have different people under one login ({listing(split)})"
            named = [name for names in self.names for name in names.values()]
            self.warnings.append(one_person_each(named, why))

    @property
    def emails(self) -> dict[AnnotatorId, str]:
        """Each person's email, unless it is that of a login which several of them share."""
        found = {
            names.get(user, user): email
            for holding, names in zip(self._holdings, self.names, strict=True)
            for user, email in _emails(holding).items()
        }
        uses = Counter(found.values())
        return {person: email for person, email in found.items() if uses[email] == 1}

    def _name_anonymous(self, holders: Sequence[int]) -> None:
        """Before version 1.0 there were no users. Beside named ones, nobody is a deleted user."""
        found = [at for at in holders if self._is_anonymous(at)]
        for at, place in self._places(found, set()).items():
            self.names[at][None] = place
        if found:
            named = [self.names[at][None] for at in found]
            self.warnings.append(one_person_each(named, "The annotations name no user"))

    def _is_anonymous(self, at: int) -> bool:
        holding = self._holdings[at]
        named = (other for other, h in enumerate(self._holdings) if h.logins.keys() - {None})
        return (
            holding.logins.keys() == {None}
            and all(len(entry.authors) < 2 for entry in holding.entries)
            and not any(self._kinship(at, other).has_copies for other in named)
        )

    def _kinship(self, a: int, b: int) -> Kinship:
        return self._kinships[min(a, b), max(a, b)]

    def _split(self, login: _Login, holders: Sequence[int]) -> bool:
        if len(holders) < 2:
            return False
        done = {at: self._done_by(login, at) for at in holders}
        pairs = {(holders[a], holders[b]) for a, b in sharing(done.values())}
        pairs |= {p for p, kin in self._kinships.items() if kin.other_install and {*p} <= {*done}}
        apart = {pair for pair in pairs if self._are_two_people(login, *pair, done)}
        if len({_emails(self._holdings[at]).get(login) for at in holders} - {None}) > 1:
            apart |= {pair for pair in pairs if not self._kinships[pair].has_copies}
        for at, place in self._places(holders, apart).items() if apart else ():
            is_alone = len(self._holdings[at].logins) == 1
            self.names[at][login] = place if is_alone else f"{login} in {place}"
        # A later export of the same work may have gained a second login.
        for (a, b), kinship in sorted(self._kinships.items()) if apart else ():
            if kinship.has_copies and a in done and b in done:
                self.names[b][login] = self.names[a][login]
        return bool(apart)

    def _done_by(self, login: _Login, at: int) -> set[TaskId]:
        records = zip(self._tasks[at], self._holdings[at].entries, strict=True)
        return {task for task, entry in records if login in entry.authors}

    def _are_two_people(
        self, login: _Login, a: int, b: int, done: Mapping[int, set[TaskId]]
    ) -> bool:
        """Each install numbers its own users, and nobody does the same work twice over."""
        kinship, both = self._kinships[a, b], (self._holdings[a], self._holdings[b])
        if kinship.has_copies:
            return False
        emails = {_emails(h).get(login) for h in both}
        is_named = isinstance(login, str) or (len(emails) == 1 and None not in emails)
        if kinship.other_install and not is_named:
            return True
        n_twice = len(done[a] & done[b])
        is_most = 2 * n_twice > min(len(done[a]), len(done[b]))
        does_most = all(2 * h.logins[login] > h.logins.total() for h in both)
        return does_most and (is_most or (n_twice > 0 and self._is_only_login))

    def _places(self, holders: Sequence[int], apart: set[tuple[int, int]]) -> dict[int, str]:
        """What each export's person is called: after its folder, if that holds no other."""
        owners = [holding.owner for holding in self._holdings]
        if not apart:
            done = [self._done_by(None, at) for at in holders]
            pairs = ((holders[a], holders[b]) for a, b in sharing(done))
            apart = {pair for pair in pairs if not self._kinships[pair].has_copies}
        mixed = {owners[a] for a, b in apart if owners[a] == owners[b]}
        places: dict[int, str] = {}
        for at in holders:
            copied = (places[other] for other in places if self._kinship(other, at).same_tasks)
            own = self._holdings[at].name if owners[at] in mixed else owners[at]
            places[at] = next(copied, own)
        return places

    def _check_one_person_each(self) -> None:
        for (a, b), kinship in self._kinships.items():
            one, other = self._holdings[a], self._holdings[b]
            if one.owner != other.owner and 2 * len(kinship.same_tasks) > min(
                len(self._voters(a)), len(self._voters(b))
            ):
                raise InputError(
                    f"{one.name} and {other.name} hold the same annotations, which "
                    "--annotator-per-file would count for two people. Leave out the older file."
                )
        voters: dict[str, dict[TaskId, set[object]]] = defaultdict(lambda: defaultdict(set))
        for at, holding in enumerate(self._holdings):
            source = next((a for a in range(at) if self._is_copy(a, at)), at)
            for task, authors in self._voters(at).items():
                voters[holding.owner][task].update((source, author) for author in authors)
        for owner in _crowded(voters):
            raise several_people(owner)

    def _is_copy(self, a: int, b: int) -> bool:
        return (a, b) in self._kinships and self._kinships[a, b].has_copies

    def _voters(self, at: int) -> dict[TaskId, set[_Login]]:
        found: dict[TaskId, set[_Login]] = defaultdict(set)
        for task, entry in zip(self._tasks[at], self._holdings[at].entries, strict=True):
            for author in entry.authors:
                found[task].add(author)
        return found


def _crowded(voters: Mapping[str, Mapping[TaskId, set[object]]]) -> Iterator[str]:
    for owner, tasks in voters.items():
        if 2 * sum(len(found) > 1 for found in tasks.values()) > len(tasks):
            yield owner


def _emails(holding: Holding) -> Mapping[Any, str]:
    return holding.export.emails if isinstance(holding.export, JsonExport) else {}
