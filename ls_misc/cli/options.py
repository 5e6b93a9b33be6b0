"""Options that several commands share. Each group reaches the command as one settings object."""

import csv
import functools
import inspect
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from ls_misc.errors import InputError
from ls_misc.settings import (
    API_KEY_VARIABLE,
    URL_VARIABLE,
    Job,
    Method,
    Network,
    Rules,
    Server,
    StoppingRule,
)

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def bundle(name: str, build: Callable[..., Any], *options: Decorator) -> Decorator:
    """Add ``options``, and pass the command ``build(their values)`` as the argument ``name``."""
    taken = list(inspect.signature(build).parameters)

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def wrapper(*args: Any, **values: Any) -> Any:
            settings = build(**{key: values.pop(key) for key in taken if key in values})
            return command(*args, **values, **{name: settings})

        decorated: Callable[..., Any] = wrapper
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate


class _Name(click.types.StringParamType):
    envvar_list_splitter = ","

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(value, param, ctx).strip()


class ProjectNumber(click.IntRange):
    def __init__(self) -> None:
        super().__init__(min=1)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not str(value).strip().isdecimal():
            self.fail("give the number that follows /projects/ in its address.", param, ctx)
        return super().convert(value, param, ctx)

    def split_envvar_value(self, rv: str) -> Sequence[str]:
        return rv.replace(",", " ").split()


def _ranks(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    try:
        return None if text is None else tuple(int(rank) for rank in text.split(","))
    except ValueError:
        raise click.BadParameter("give whole numbers and commas, such as 8,40,5.") from None


def comma_separated(
    ctx: click.Context, param: click.Parameter, text: str | None
) -> tuple[str, ...]:
    return tuple(next(csv.reader(text.splitlines(), skipinitialspace=True))) if text else ()


def _web_address(ctx: click.Context, param: click.Parameter, url: str | None) -> str | None:
    if url and not re.fullmatch(r"https?://[^\s@?#{}]+", url):
        raise click.BadParameter("give an address such as https://label-studio.example.com.")
    return url or None


json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")

dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Show what would change, and change nothing."
)

anonymise_option = click.option(
    "--anonymise",
    is_flag=True,
    help="Replace people's names in the report with stand-ins, and say here who is who.",
)

no_images_option = click.option(
    "--no-images", is_flag=True, help="Leave the tasks' pictures out of the report, and fetch none."
)

link_url_option = click.option(
    "--link-url",
    envvar="LS_MISC_LINK_URL",
    show_envvar=True,
    callback=_web_address,
    metavar="URL",
    help="Label Studio's address in links and in tasks, if people do not reach it at --url.",
)


def project_option(**overrides: Any) -> Decorator:
    settings = {"required": True, "help": "The number after /projects/ in its URL.", **overrides}
    return click.option("--project", type=ProjectNumber(), metavar="ID", **settings)


def _server(url: str, api_key: str, timeout: float) -> Server:
    return Server(url, api_key, timeout, click.get_current_context().ensure_object(Network))


server_options = bundle(
    "server",
    _server,
    click.option(
        "--url",
        envvar=URL_VARIABLE,
        show_envvar=True,
        default="",
        metavar="URL",
        help="Label Studio's address.",
    ),
    click.option(
        "--api-key",
        envvar=API_KEY_VARIABLE,
        show_envvar=True,
        default="",
        metavar="TOKEN",
        help="A personal access token or a legacy one.",
    ),
    click.option(
        "--timeout",
        type=click.FloatRange(0, 86400, min_open=True),
        default=Server.timeout,
        show_default=True,
        metavar="SECONDS",
        help="How long to wait for each reply.",
    ),
)

method_options = bundle(
    "method",
    Method,
    click.option(
        "--method",
        "name",
        default=Method.name,
        show_default=True,
        metavar="METHOD",
        help="auto, an aggregator (mv, ds-em, ds-mf, ds-shrunk, mmce-c, mmce-o, bwa, ebcc), or a "
        "completer (tucker, lrtc, lrtc-dense, tenals) with an aggregator, such as tucker+ds-em.",
    ),
    click.option(
        "--ranks",
        callback=_ranks,
        metavar="R1,R2,R3",
        help="The completer's ranks: annotators, tasks and classes for tucker, one for lrtc "
        "and tenals. Without them, the ranks and rounds are chosen from the votes, down to no "
        "completion at all.",
    ),
    click.option("--initial-rank", type=int, metavar="R", help="The rank that tucker starts from."),
    click.option(
        "--rounds",
        type=int,
        metavar="N",
        help="Rounds of completion: 5 with --ranks, and chosen from the votes without.",
    ),
    click.option(
        "--class-prior",
        type=click.Choice(["uniform", "learned"]),
        help="Learn how common each class is, where the paper's methods assume all alike.",
    ),
)

rule_options = bundle(
    "rules",
    Rules,
    click.option(
        "--question",
        "questions",
        multiple=True,
        metavar="NAME",
        help="Only this question. Repeatable.",
    ),
    click.option(
        "--exclude-annotator",
        "exclude_annotators",
        multiple=True,
        metavar="ID|EMAIL",
        help="Leave out this annotator. Repeatable.",
    ),
    click.option(
        "--exclude-since",
        multiple=True,
        metavar="ID|EMAIL=DATE",
        help="Leave out what this annotator has saved from this date on, such as 7=2026-03-01 "
        "(UTC) or 7=2026-03-01T14:00+01:00. Repeatable.",
    ),
    click.option(
        "--guideline-changed",
        metavar="DATE",
        help="On a task with votes saved from this date on, only those count. The other tasks "
        "come up for review.",
    ),
    click.option(
        "--reviewer",
        "reviewers",
        type=_Name(),
        envvar="LS_MISC_REVIEWERS",
        show_envvar=True,
        multiple=True,
        metavar="ID|EMAIL",
        help="This user's annotations are ground truth. Repeatable.",
    ),
    click.option(
        "--gold",
        type=click.Path(exists=True, dir_okay=False),
        help="A table or an export with known answers, by task id or by --match-on. They win on "
        "their tasks, and annotators are scored against them.",
    ),
    click.option(
        "--forget-reviews",
        is_flag=True,
        help="End the reviews that earlier syncs found, except those by a --reviewer.",
    ),
    click.option(
        "--ground-truth",
        type=click.Choice(["auto", "trust", "ignore"]),
        default=Rules.ground_truth,
        show_default=True,
        help="Which ground-truth flags count. auto ignores those that an import set.",
    ),
    click.option(
        "--class-order",
        callback=comma_separated,
        metavar="LOW,...,HIGH",
        help="The order of the labels, for a choice that is a scale. Or none, for labels that are "
        "numbers but no scale.",
    ),
    click.option(
        "--map-label",
        "map_labels",
        multiple=True,
        metavar="OLD=NEW",
        help="Count votes for OLD as NEW, after a rename or to merge classes. Repeatable.",
    ),
    click.option(
        "--with-model",
        "with_models",
        multiple=True,
        metavar="VERSION",
        help="Count this model's predictions as evidence. In a table, this annotator is a model. "
        "Repeatable.",
    ),
    click.option(
        "--content",
        type=click.Choice(["check", "correct", "off"]),
        help="Learn from the tasks' own text. check breaks ties and sets the confidence, and "
        "correct may also replace a label.  [default: check under auto, else off]",
    ),
    click.option(
        "--content-field",
        metavar="FIELD",
        help="Learn from this data field or column, and not from the text that annotators saw. "
        "It holds a text, or a list of numbers such as an embedding.",
    ),
)

min_votes_option = click.option(
    "--min-votes",
    type=click.IntRange(1),
    metavar="N",
    help="The votes that a task needs for a prediction.  [default: 2, or 1 if the task is "
    "finished with one]",
)

merge_project_option = click.option(
    "--merge-project",
    "merge_projects",
    type=ProjectNumber(),
    multiple=True,
    metavar="ID",
    help="Pool this project's votes too. Repeatable.",
)

match_on_option = click.option(
    "--match-on",
    metavar="FIELD",
    help="Tasks with the same value in this data field are one task, wherever they stand.",
)

_JOB = (method_options, rule_options, min_votes_option, merge_project_option, match_on_option)
job_options = bundle("job", Job, project_option(), *_JOB)
# For a command that passes ``project`` itself.
unnamed_job_options = bundle("job", Job, *_JOB)


state_dir_option = click.option(
    "--state-dir",
    envvar="LS_MISC_STATE_DIR",
    show_envvar=True,
    type=click.Path(path_type=Path, readable=False),
    metavar="FOLDER",
    help="Where state and locks are kept.  [default: the user's state folder]",
)


def _target(target_confidence: float | None, max_votes: int | None) -> StoppingRule | None:
    if target_confidence is not None:
        return StoppingRule(
            target_confidence, StoppingRule.max_votes if max_votes is None else max_votes
        )
    if max_votes is not None:
        raise InputError(
            "--max-votes needs a goal as well, such as --target-confidence 0.9.",
            option="--max-votes",
        )
    return None


target_options = bundle(
    "target",
    _target,
    click.option(
        "--target-confidence",
        type=float,
        metavar="P",
        help="Send tasks less certain than this back to the label stream for one more vote.",
    ),
    click.option(
        "--max-votes",
        type=int,
        metavar="N",
        help=f"Stop asking once a task has this many votes.  [default: {StoppingRule.max_votes}]",
    ),
)
