"""What to write, and where. Importing this module costs nothing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ls_misc.errors import InputError
from ls_misc.output import atomic
from ls_misc.output.formats import FORMATS, TABLE_FORMATS, Format
from ls_misc.wording import listing

# Any other unknown ending gets CSV. A file with one of these would not open as its name promises.
_REFUSED_ENDINGS = {".tsv", ".xls", ".xlsx", ".gz", ".zip"}


@dataclass(frozen=True, kw_only=True)
class Defaults:
    """What a command writes where no option says.

    Attributes
    ----------
    json_format
        The format that the ending ``.json`` chooses without ``--per-task`` or ``--per-vote``.
    rows_have_data
        A row for each answer has its task's data too, and in CSV the probabilities.
    all_tasks
        ``label-studio`` has every task, and the consensus as a prediction. Otherwise it has only
        the tasks with a consensus, which is their annotation.
    """

    json_format: str
    rows_have_data: bool
    all_tasks: bool


AGGREGATE = Defaults(json_format="json", rows_have_data=False, all_tasks=True)
EXPORT = Defaults(json_format="label-studio", rows_have_data=True, all_tasks=False)


@dataclass(frozen=True)
class Output:
    """The output options of a command. Without a ``format_name``, the path's ending chooses."""

    path: str | Path
    defaults: Defaults
    format_name: str | None = None
    per_task: bool = False
    min_confidence: float = 0.0
    fields: Sequence[str] = ()
    video_size: tuple[int, int] | None = None
    with_images: bool = False
    per_vote: bool = False

    @property
    def format(self) -> Format:
        if self.format_name:
            return FORMATS[self.format_name]
        ending = Path(self.path).suffix.lower()
        if ending == ".json" and not self.rows_option:
            return FORMATS[self.defaults.json_format]
        by_ending = {known: row for row in FORMATS.values() for known in row.endings}
        if ending in _REFUSED_ENDINGS:
            others = " or ".join(known for known in by_ending if known != ".csv")
            raise InputError(
                f"Cannot write a {ending} file.",
                hint=f"End the name in .csv, which spreadsheets open, or in {others}.",
                option="--output",
            )
        return by_ending.get(ending, FORMATS["csv"])

    @property
    def rows_option(self) -> str | None:
        """The option that asks for other rows than one for each answer, if it was given."""
        if self.per_vote:
            return "--per-vote"
        return "--per-task" if self.per_task else None

    @property
    def has_row_per_answer_or_vote(self) -> bool:
        is_per_task = self.per_task or self.format.always_per_task
        return self.per_vote or (self.format.is_table and not is_per_task)

    def check(self, inputs: Iterable[str | Path] = ()) -> None:
        """Refuse, before the work starts, options that clash or a path that cannot be written."""
        if self.per_task and self.per_vote:
            raise InputError("Give either --per-task or --per-vote.", option="--per-task")
        if self.rows_option and not self.format.is_table:
            raise InputError(
                f"{self.rows_option} makes a table, which {self.format.name} is not.",
                hint=f"Leave it out, or give --format one of {listing(TABLE_FORMATS)}.",
                option=self.rows_option,
            )
        if self.fields and (len(self.fields) != 3 or len({"", *self.fields[1:]}) != 3):
            raise InputError(
                "--fields takes the prompt's field and those of two different answers.",
                hint="Give them as PROMPT,A,B, or as ,A,B if there is no prompt.",
                option="--fields",
            )
        if self.format.name == "mot" and not self.video_size:
            raise InputError(
                "MOT is in pixels, and Label Studio does not store the size of a video.",
                hint="Give it as --video-size WIDTHxHEIGHT.",
                option="--video-size",
            )
        if self.video_size and self.format.name != "mot":
            raise InputError(
                f"--video-size is for video tracks as MOT, which {self.format.name} is not.",
                hint="Leave it out, or give --format mot.",
                option="--video-size",
            )
        if self.with_images and not self.format.has_images:
            others = listing(name for name, row in FORMATS.items() if row.has_images)
            raise InputError(
                f"--with-images is for training on images, which {self.format.name} is not.",
                hint=f"Leave it out, or give --format one of {others}.",
                option="--with-images",
            )
        if self.format.is_folder or self.with_images:
            atomic.check_folder(self.path)
        else:
            atomic.check_output(self.path, inputs)
