"""Name the annotators of pooled exports. A login is one person until the files show otherwise."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import combinations

from ls_misc.collect.matching import overlapping_pairs, shared_logins
from ls_misc.errors import InputError
from ls_misc.files.pooling.export_index import ExportIndex, Overlaps
from ls_misc.records.tasks import AnnotatorId, TaskId
from ls_misc.wording import listing, plural

_Login = AnnotatorId | None
# The positions of two exports, the lower first.
_Pair = tuple[int, int]


def one_person_each(names: Sequence[object], why: str) -> str:
    """The warning that annotators were named after their files."""
    return (
        f"{why}, so each file or folder counts for itself. The annotators are "
        f"{listing(dict.fromkeys(names))}."
    )


def check_one_person(owner: str, votes: Iterable[tuple[Hashable, Hashable]]) -> None:
    """Refuse to take ``votes``, each an item and its voter, for one person's if they are not."""
    n_voters = Counter(item for item, _ in set(votes))
    if 2 * sum(count > 1 for count in n_voters.values()) > len(n_voters):
        raise InputError(
            f"{owner} has the votes of several annotators on most of its tasks, and "
            "--annotator-per-file would keep only one of them.",
            hint="Leave the option out, or give each person a file or a folder.",
            option="--annotator-per-file",
        )


class People:
    """Who is behind the logins of each export. ``tasks`` has the pooled id of each record.

    Attributes
    ----------
    names
        For each export, the new name of each login that is not one person in all of them.
    originals
        For each export, the position of the first one that holds the same work of the same people.
    """

    def __init__(
        self,
        exports: Sequence[ExportIndex],
        overlaps: Overlaps,
        tasks: Sequence[Sequence[TaskId]],
        *,
        per_file: bool,
    ) -> None:
        self._exports, self._overlaps = exports, overlaps
        self._work = [
            [
                (author, task)
                for task, record in zip(ids, export.records, strict=True)
                for author in record.authors
            ]
            for export, ids in zip(exports, tasks, strict=True)
        ]
        self.names: list[dict[_Login, str]] = [{} for _ in exports]
        self.warnings: list[str] = []
        self.originals = list(range(len(exports)))
        for (a, b), overlap in overlaps.items():
            if overlap.has_copies and not (per_file and exports[a].owner != exports[b].owner):
                self.originals[b] = min(self.originals[a], self.originals[b])
        if per_file:
            self._check_one_person_each()
            self.names = [dict.fromkeys(export.logins, export.owner) for export in exports]
            return

        self._check_copies()
        positions: dict[_Login, list[int]] = defaultdict(list)
        for at, export in enumerate(exports):
            for login in export.logins:
                positions[login].append(at)
        self._name_anonymous(positions.pop(None, []))
        shared, split = shared_logins(self._work), []
        for login, found in positions.items():
            if login is not None and (pairs := self._two_people(login, found, shared.get(login))):
                self._split(login, found, pairs)
                split.append(login)
        if split:
            why = f"The files have different people under one login ({listing(split)})"
            named = [name for names in self.names for name in names.values()]
            self.warnings.append(one_person_each(named, why))
        if any(self.names):
            self._check_folders()

    @property
    def emails(self) -> dict[AnnotatorId, str]:
        """Each person's email, unless it is that of a login which several of them share."""
        found = {
            names.get(user, user): email
            for export, names in zip(self._exports, self.names, strict=True)
            for user, email in export.emails.items()
        }
        uses = Counter(found.values())
        return {person: email for person, email in found.items() if uses[email] == 1}

    def _name_anonymous(self, positions: Sequence[int]) -> None:
        """Name the author of each export that has no users, as before Label Studio 1.0.

        Where an export has users too, an annotation without one is a deleted user's.
        """
        with_users = [at for at, one in enumerate(self._exports) if one.logins.keys() - {None}]
        anonymous = [
            at
            for at in positions
            if at not in with_users
            and all(len(record.authors) < 2 for record in self._exports[at].records)
            and not any(self._overlaps.of(at, other).has_copies for other in with_users)
        ]
        names = self._owners(anonymous, self._on_same_tasks(None, anonymous))
        for at, name in names.items():
            self.names[at][None] = name
        if names:
            self.warnings.append(one_person_each([*names.values()], "The annotations name no user"))

    def _on_same_tasks(self, login: _Login, positions: Sequence[int]) -> set[_Pair]:
        """The pairs of exports in which the login annotated a task twice, not counting copies."""
        done = ([task for author, task in self._work[at] if author == login] for at in positions)
        pairs = ((positions[a], positions[b]) for a, b in overlapping_pairs(done))
        return {pair for pair in pairs if not self._overlaps.of(*pair).has_copies}

    def _two_people(
        self, login: AnnotatorId, positions: Sequence[int], shared: set[_Pair] | None
    ) -> set[_Pair]:
        """The pairs of exports in which the login is two people. ``shared`` are some of them."""
        emails = {at: self._exports[at].emails.get(login) for at in positions}
        pairs = set(shared or ())
        if len(set(emails.values()) - {None}) > 1:
            pairs |= self._on_same_tasks(login, positions)
        # Each install numbers its own users, so only a name or an email shows one person in both.
        for (a, b), overlap in self._overlaps.items():
            if overlap.other_install and a in emails and b in emails:
                has_one_email = emails[a] is not None and emails[a] == emails[b]
                if not (isinstance(login, str) or has_one_email):
                    pairs.add((a, b))
        return {pair for pair in pairs if not self._overlaps.of(*pair).has_copies}

    def _split(self, login: AnnotatorId, positions: Sequence[int], pairs: set[_Pair]) -> None:
        """Give the login a name of its own in each export."""
        for at, owner in self._owners(positions, pairs).items():
            is_alone = len(self._exports[at].logins) == 1
            self.names[at][login] = owner if is_alone else f"{login} in {owner}"
        # A later export of the same work may have gained a second login.
        for (a, b), overlap in self._overlaps.items():
            if overlap.has_copies and a in positions and b in positions:
                self.names[b][login] = self.names[a][login]

    def _owners(self, positions: Sequence[int], two_people: set[_Pair]) -> dict[int, str]:
        """What each export's person is called: after its folder, unless that holds two people."""
        owners = [export.owner for export in self._exports]
        mixed = {owners[a] for a, b in two_people if owners[a] == owners[b]}
        names: dict[int, str] = {}
        for at in positions:
            copied = (names[other] for other in names if self._overlaps.of(other, at).same_tasks)
            names[at] = next(copied, self._exports[at].name if owners[at] in mixed else owners[at])
        return names

    def _check_copies(self) -> None:
        """Refuse two versions of an annotation, if a second person may have made the later one.

        The earlier one is then in a file of one login's work, and the later one has the same login
        or names an editor. Otherwise the exports are of a team's project, and the latest stands.
        """
        for (a, b), overlap in self._overlaps.items():
            one, other = self._exports[a], self._exports[b]
            n_logins = len(one.logins), len(other.logins)
            if not overlap.n_changed or min(n_logins) > 1 or one.has_overlap or other.has_overlap:
                continue
            if overlap.has_editor or len(one.logins | other.logins) == 1:
                raise InputError(
                    f"{one.name} and {other.name} hold the same annotations, and differ in "
                    f"{plural(overlap.n_changed, 'answer')}.",
                    hint="If a second person went over a copy of the first one's work, give each "
                    "person a file or a folder, and pass --annotator-per-file\nIf one project was "
                    "exported twice, pass only an export that has all of its latest work.",
                    option="--annotator-per-file",
                )

    def _check_folders(self) -> None:
        """Refuse folders with several annotators, unless work on the same tasks tells all apart.

        Those who share no task may be one person, with another login or on another install.
        """
        folders: dict[str, dict[_Login, list[int]]] = defaultdict(lambda: defaultdict(list))
        for at, export in enumerate(self._exports):
            if len(export.logins) == 1:
                (login,) = export.logins
                folders[export.owner][self.names[at].get(login, login)].append(at)
        files = [own for people in folders.values() if len(people) > 1 for own in people.values()]
        tasks = [{task for at in own for _, task in self._work[at]} for own in files]
        for a, b in combinations(range(len(files)), 2):
            one, other = files[a][0], files[b][0]
            if (self.names[one] or self.names[other]) and tasks[a].isdisjoint(tasks[b]):
                raise InputError(
                    f"{self._exports[one].name} and {self._exports[other].name} may or may not be "
                    "one person's, since a login stands for several people in these files.",
                    hint="Give each person a folder, unless they have one, and pass "
                    "--annotator-per-file",
                    option="--annotator-per-file",
                )

    def _check_one_person_each(self) -> None:
        """Refuse ``--annotator-per-file`` if two files are one person's, or one is several's."""
        for (a, b), overlap in self._overlaps.items():
            one, other = self._exports[a], self._exports[b]
            fewest = min(len({task for _, task in self._work[at]}) for at in (a, b))
            is_untouched = not (overlap.n_changed or overlap.is_resaved)
            if one.owner != other.owner and is_untouched and 2 * len(overlap.same_tasks) > fewest:
                raise InputError(
                    f"{one.name} and {other.name} hold the same annotations, which "
                    "--annotator-per-file would count for two people.",
                    hint="Leave out the older file.",
                    option="--annotator-per-file",
                )
        votes: dict[str, list[tuple[TaskId, tuple[int, _Login]]]] = defaultdict(list)
        for at, export in enumerate(self._exports):
            original = self.originals[at]
            votes[export.owner] += [(task, (original, login)) for login, task in self._work[at]]
        for owner, own in votes.items():
            check_one_person(owner, own)
