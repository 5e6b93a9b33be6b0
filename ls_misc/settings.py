"""What the admin asked for, as plain frozen values. Importing this module costs nothing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from ls_misc.errors import InputError

if TYPE_CHECKING:
    from ls_misc.engine.data import Aggregator

URL_VARIABLE = "LABEL_STUDIO_URL"
API_KEY_VARIABLE = "LABEL_STUDIO_API_KEY"
# The confidence below which a task is worth a second look.
DOUBTFUL = 0.8
# A scale has at least two steps, so this class order cannot be mistaken for one.
NO_ORDER = ("none",)


@dataclass(frozen=True)
class Server:
    """Where Label Studio is, and a personal access token or a legacy one."""

    url: str
    api_key: str = field(repr=False)
    timeout: float = 120.0


@dataclass(frozen=True)
class Method:
    """An aggregator, or ``completer+aggregator``, by name. ``None`` leaves a default."""

    name: str = "auto"
    _: KW_ONLY
    ranks: tuple[int, ...] | None = None
    initial_rank: int | None = None
    rounds: int | None = None
    class_prior: Literal["uniform", "learned"] | None = None

    @property
    def needs_order(self) -> bool:
        """Whether the method works only on classes that form a scale."""
        return self.name.endswith("mmce-o")

    def build(self) -> Aggregator:
        from ls_misc.engine.methods import build_method

        return build_method(
            self.name,
            ranks=self.ranks,
            initial_rank=self.initial_rank,
            rounds=self.rounds,
            class_prior=self.class_prior,
        )


@dataclass(frozen=True, kw_only=True)
class Rules:
    """Which votes count.

    Attributes
    ----------
    questions
        Only these questions. Empty means all that can be aggregated.
    exclude_annotators
        Ids or emails.
    ground_truth
        ``trust`` every flag, ``ignore`` them all, or (``auto``) ignore those set by an import.
    class_order
        The labels of a single choice from lowest to highest, which makes it a scale.
        ``["none"]`` says that no choice is a scale, not even one whose labels are numbers.
    reviewers
        Ids or emails of the users whose annotations are ground truth, flagged or not.
    """

    questions: Sequence[str] = ()
    exclude_annotators: Sequence[str] = ()
    ground_truth: Literal["auto", "trust", "ignore"] = "auto"
    class_order: Sequence[str] = ()
    reviewers: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.ground_truth not in ("auto", "trust", "ignore"):
            raise InputError(f"ground_truth is auto, trust or ignore, not {self.ground_truth!r}.")
        for name in ("questions", "exclude_annotators", "class_order", "reviewers"):
            values = getattr(self, name)
            if isinstance(values, str):
                raise InputError(f"{name} takes a list, such as [{values!r}].")
            object.__setattr__(self, name, tuple(map(str, values)))

    @property
    def names_emails(self) -> bool:
        """Whether some user is named by anything but an id."""
        return not all(name.isdecimal() for name in (*self.exclude_annotators, *self.reviewers))

    def with_ids(self, emails: Mapping[Any, str]) -> Rules:
        """The same rules with ids in place of emails, given each user id's email."""
        ids = {email.casefold(): str(user) for user, email in emails.items()}
        excluded, reviewers = (
            [ids.get(name.casefold(), name) for name in names]
            for names in (self.exclude_annotators, self.reviewers)
        )
        return replace(self, exclude_annotators=excluded, reviewers=reviewers)


@dataclass(frozen=True, kw_only=True)
class Job:
    """Everything that decides which predictions a project should have.

    Attributes
    ----------
    min_votes
        An answer with fewer votes, and no ground truth, gets no prediction.
    merge_projects, match_on
        Other projects whose votes are pooled in, by equal values of this task data field.
    """

    project: int
    method: Method = Method()
    rules: Rules = Rules()
    min_votes: int = 2
    merge_projects: Sequence[int] = ()
    match_on: str | None = None

    def __post_init__(self) -> None:
        if self.min_votes < 1:
            raise InputError(f"--min-votes must be at least 1, not {self.min_votes}.")
        if bool(self.merge_projects) != bool(self.match_on):
            raise InputError(
                "--merge-project and --match-on go together: name the projects to pool, and the "
                "task data field that is equal for the same task in each."
            )
        if self.project in self.merge_projects:
            raise InputError(
                f"Project {self.project} is always read. Leave it out of --merge-project."
            )
