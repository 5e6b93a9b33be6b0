"""What the admin asked for, as plain frozen values. Importing this module costs nothing."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from datetime import date, datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from ls_misc.errors import InputError

if TYPE_CHECKING:
    from ls_misc.engine.data import Aggregator

# The name of a file that stands for standard input or output.
STANDARD_STREAM = "-"
URL_VARIABLE = "LABEL_STUDIO_URL"
API_KEY_VARIABLE = "LABEL_STUDIO_API_KEY"
# The confidence below which a task is worth a second look.
DOUBTFUL = 0.8
# A scale has at least two steps, so this class order cannot be mistaken for one.
NO_ORDER = ("none",)
POLL_SECONDS = 10.0
POLL_SECONDS_WITH_WEBHOOK = 60.0

ContentMode = Literal["check", "correct", "off"]


@dataclass(frozen=True)
class Network:
    """The httpx transport of requests, if not the usual one, and how time passes."""

    transport: Any = None
    sleep: Callable[[float], None] = time.sleep
    clock: Callable[[], float] = time.monotonic


@dataclass(frozen=True)
class Server:
    """Where Label Studio is, and a personal access token or a legacy one."""

    url: str
    api_key: str = field(repr=False)
    timeout: float = 120.0
    network: Network = Network()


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
    exclude_since
        Pairs such as ``"ana@example.com=2026-03-01"``: what she has saved since then is left out.
    guideline_changed
        A date such as ``"2026-03-01"``. On a task with votes saved since then, only those count.
    gold
        A table or an export with the known answers to some tasks.
    ground_truth
        ``trust`` every flag, ``ignore`` them all, or (``auto``) ignore those set by an import.
    class_order
        The labels of a single choice from lowest to highest, which makes it a scale.
        ``["none"]`` says that no choice is a scale, not even one whose labels are numbers.
    reviewers
        Ids or emails of the users whose annotations are ground truth, flagged or not.
    forget_reviews
        Do not keep the reviews that earlier syncs have found, but for those by ``reviewers``.
    map_labels
        Pairs such as ``"login=access"``: votes for the first label count for the second.
    with_models
        The versions of other models whose predictions count as evidence.
    content
        What the tasks' own content may do: ``check`` the votes, ``correct`` them too, or nothing
        (``off``). ``None`` is ``check`` under ``auto`` or with a ``content_field``, else ``off``.
    content_field
        The data field or column with each task's text or embedding, if not what annotators saw.
    """

    questions: Sequence[str] = ()
    exclude_annotators: Sequence[str] = ()
    exclude_since: Sequence[str] = ()
    guideline_changed: str | date | None = None
    gold: str | Path | None = None
    ground_truth: Literal["auto", "trust", "ignore"] = "auto"
    class_order: Sequence[str] = ()
    reviewers: Sequence[str] = ()
    forget_reviews: bool = False
    map_labels: Sequence[str] = ()
    with_models: Sequence[str] = ()
    content: ContentMode | None = None
    content_field: str | None = None

    def __post_init__(self) -> None:
        if self.content not in (None, *get_args(ContentMode)):
            raise InputError(f"content is check, correct or off, not {self.content!r}.")
        if self.ground_truth not in ("auto", "trust", "ignore"):
            raise InputError(f"ground_truth is auto, trust or ignore, not {self.ground_truth!r}.")
        for name in (one.name for one in fields(self) if one.default == ()):
            values = getattr(self, name)
            if isinstance(values, str):
                raise InputError(f"{name} takes a list, such as [{values!r}].")
            object.__setattr__(self, name, tuple(map(str, values)))
        if not isinstance(self.gold, str | Path | None):
            raise InputError("gold is the path of a file. For a dict, call ls_misc.aggregate.")
        object.__setattr__(self, "gold", str(Path(self.gold).absolute()) if self.gold else None)
        pairs = (f"{name}={moment.isoformat()}" for name, moment in self.cutoffs)
        object.__setattr__(self, "exclude_since", tuple(pairs))
        if self.guideline_changed is not None:
            changed = _guideline_date(self.guideline_changed)
            object.__setattr__(self, "guideline_changed", changed.isoformat())

    def content_under(self, method: str) -> ContentMode:
        """What the content may do under the method of this name."""
        return self.content or ("check" if method == Method.name or self.content_field else "off")

    @property
    def cutoffs(self) -> list[tuple[str, datetime]]:
        """Each annotator of ``exclude_since``, with their moment."""
        return list(map(_cutoff, self.exclude_since))

    @property
    def guideline_changed_at(self) -> float | None:
        """The Unix time of ``guideline_changed``."""
        if self.guideline_changed is None:
            return None
        return _guideline_date(self.guideline_changed).timestamp()

    @property
    def users(self) -> dict[str, str]:
        """Everybody whom the rules name, each with the option that names them."""
        return (
            dict.fromkeys(self.reviewers, "--reviewer")
            | dict.fromkeys(self.exclude_annotators, "--exclude-annotator")
            | {name: "--exclude-since" for name, _ in self.cutoffs}
        )

    @property
    def names_emails(self) -> bool:
        """Whether some user is named by anything but an id."""
        return not all(name.isdecimal() for name in self.users)

    def with_ids(self, emails: Mapping[Any, str]) -> Rules:
        """The same rules with ids in place of emails, given each user id's email."""
        ids = {email.casefold(): str(user) for user, email in emails.items()}
        excluded, reviewers = (
            [ids.get(name.strip().casefold(), name) for name in names]
            for names in (self.exclude_annotators, self.reviewers)
        )
        since = [f"{ids.get(name.casefold(), name)}={moment}" for name, moment in self.cutoffs]
        return replace(self, exclude_annotators=excluded, exclude_since=since, reviewers=reviewers)


def _moment(text: str) -> datetime | None:
    """Read a date. One without a zone is UTC, so that a rule means the same on every machine."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d([T ]\S+)?", text := text.strip()):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
            return moment.replace(tzinfo=moment.tzinfo or timezone.utc)
    return None


def _guideline_date(given: object) -> datetime:
    if moment := _moment(str(given)):
        return moment
    raise InputError(
        f"--guideline-changed takes a date, not {given!r}. Write it as 2026-03-01, which is UTC, "
        "or as 2026-03-01T14:00+01:00.",
        option="--guideline-changed",
    )


def _cutoff(pair: str) -> tuple[str, datetime]:
    name, _, text = pair.rpartition("=")
    if name.strip() and (moment := _moment(text)):
        return name.strip(), moment
    raise InputError(
        f"--exclude-since takes an annotator and a date, not {pair!r}. Write it as "
        "ana@example.com=2026-03-01, which is UTC, or as 7=2026-03-01T14:00+01:00.",
        option="--exclude-since",
    )


@dataclass(frozen=True, kw_only=True)
class Job:
    """Everything that decides which predictions a project should have.

    Attributes
    ----------
    min_votes
        An answer with fewer votes, and no ground truth, gets no prediction. By default an answer
        needs two, unless its task is finished with one.
    merge_projects, match_on
        Other projects whose votes are pooled in, and the data field that is equal for the same
        task, there or within the project.
    """

    project: int
    method: Method = Method()
    rules: Rules = Rules()
    min_votes: int | None = None
    merge_projects: Sequence[int] = ()
    match_on: str | None = None

    def __post_init__(self) -> None:
        if self.min_votes is not None and self.min_votes < 1:
            raise InputError(
                f"--min-votes must be at least 1, not {self.min_votes}.", option="--min-votes"
            )
        if self.merge_projects and not self.match_on:
            raise InputError(
                "--merge-project needs --match-on: name the task data field that is equal for the "
                "same task in each project.",
                option="--merge-project",
            )
        if self.project in self.merge_projects:
            raise InputError(
                f"Project {self.project} is always read. Leave it out of --merge-project.",
                option="--merge-project",
            )

    @property
    def projects_read(self) -> list[int]:
        return [self.project, *self.merge_projects]


@dataclass(frozen=True)
class StoppingRule:
    """Ask for votes on a task until it reaches ``confidence`` or has ``max_votes`` of them."""

    confidence: float
    max_votes: int = 7

    def __post_init__(self) -> None:
        if not 0 < self.confidence < 1:
            raise InputError(
                f"--target-confidence lies between 0 and 1, such as 0.9, not {self.confidence:g}.",
                option="--target-confidence",
            )
        if self.max_votes < 2:
            raise InputError(
                f"--max-votes must be at least 2, not {self.max_votes}.", option="--max-votes"
            )


@dataclass(frozen=True, kw_only=True)
class Watch:
    """A job to keep current, and how to hear of its changes.

    Attributes
    ----------
    public_url
        Where Label Studio reaches the listener. Without it, no webhook is registered.
    link_url
        Where readers of the report reach Label Studio, if not where we do.
    poll
        Seconds between checks. ``None`` picks by whether our webhook is in place.
    publish, min_confidence
        Whether to keep the project's published copy current, and the limit for that copy.
    export
        The ``min_confidence`` and ``per_task`` that the file of options gives ``export``.
    """

    server: Server
    job: Job
    target: StoppingRule | None = None
    public_url: str | None = None
    link_url: str | None = None
    no_images: bool = False
    anonymise: bool = False
    poll: float | None = None
    state_dir: Path | None = None
    publish: bool = False
    min_confidence: float = 0.0
    export: Mapping[str, Any] = field(default_factory=dict, compare=False)


@dataclass(frozen=True, kw_only=True)
class Listening:
    """What the listener watches, and where it answers.

    Attributes
    ----------
    secret
        Empty means the one in the state folder.
    options_error
        Why the latest edit of the options is not in force.
    """

    watches: Sequence[Watch]
    host: str = "127.0.0.1"
    port: int = 9090
    secret: str = field(default="", repr=False)
    notify_urls: Sequence[str] = field(default=(), repr=False)
    options_error: str | None = None


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """How to read files of votes.

    Attributes
    ----------
    label_config
        A file with the labeling config of the project that the exports came from.
    layout
        A table has a row for each vote (``long``) or a column for each annotator (``wide``).
    sheet
        The sheet of a workbook that holds the votes.
    annotator_columns
        The columns of a wide table that vote: headings, or patterns with ``*``.
    no_votes
        What a table's cells hold, besides nothing, where an annotator gave no label.
    label_separator
        What stands between the labels in a table's cell, which makes it a multiple choice.
    match_on
        The data field, or the column, whose value is equal for the same task.
    annotator_per_file
        Each file, or each folder, is the work of one person.
    """

    label_config: Path | None = None
    layout: Literal["long", "wide"] | None = None
    task_column: str | None = None
    annotator_column: str | None = None
    label_column: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    question_column: str | None = None
    annotator_columns: Sequence[str] = ()
    no_votes: Sequence[str] = ()
    label_separator: str | None = None
    match_on: str | None = None
    annotator_per_file: bool = False
