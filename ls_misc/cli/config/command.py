"""Give a command the file's options as its defaults, so that flags and variables win."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import click
from click.core import ParameterSource

from ls_misc.cli.config import keys
from ls_misc.cli.config.file import NAME, NO_FILE, OptionsFile, RawFile, Setting, find
from ls_misc.cli.help import SectionedHelp
from ls_misc.errors import InputError
from ls_misc.settings import URL_VARIABLE
from ls_misc.wording import listing

logger = logging.getLogger(__name__)

_CONFIG = click.Option(
    ["--config"],
    envvar="LS_MISC_CONFIG",
    show_envvar=True,
    metavar="FILE",
    help=f"The file of options, or {NO_FILE}.  [default: {NAME} in the working folder, or else in "
    "the user's config folder]",
)
_UNSET = click.Option(
    ["--unset"],
    multiple=True,
    metavar="KEY",
    help="Ignore this option of the file, such as reviewer. Repeatable.",
)


class Configured(SectionedHelp):
    """A command that takes its defaults from the file of options."""

    def __init__(self, command: click.Command) -> None:
        params = [*command.params, _CONFIG, _UNSET]
        super().__init__(command.name, callback=command.callback, params=params, help=command.help)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        run = ctx.meta[__name__] = Invocation(ctx, args)
        if not (ctx.resilient_parsing or run.wants_help):
            run.use(run.find())
            ctx.default_map = run.common_defaults()
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        ctx.params = _for_the_callback(ctx.params)
        run = Invocation.current()
        for line in run.describe():
            logger.info("%s", line)
        with run.locating_errors(run.projects[0] if len(run.projects) == 1 else None):
            return super().invoke(ctx)


def _for_the_callback(params: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if name not in ("config", "unset")}


class Invocation:
    """What the flags and variables of one run say, and what the file adds to that."""

    def __init__(self, ctx: click.Context, args: list[str]) -> None:
        self.command, self.args, self._parent = ctx.command, tuple(args), ctx.parent
        self.file: OptionsFile | None = None
        # Errors are ignored on this first pass, because a required option may be in the file.
        self._given = self._parsed(resilient_parsing=True)
        self.unset: tuple[str, ...] = self._given.params["unset"] or ()

    @staticmethod
    def current() -> "Invocation":
        run: Invocation = click.get_current_context().meta[__name__]
        return run

    @property
    def wants_help(self) -> bool:
        option = self.command.get_help_option(self._given)
        return option is not None and self._source(option) is ParameterSource.COMMANDLINE

    @property
    def projects(self) -> list[int]:
        """The projects that were named, or the file's if ``--project`` is optional and repeats."""
        if (option := keys.project_option_of(self.command)) is None:
            return []
        if named := self._given.params[str(option.name)]:
            return list(dict.fromkeys(named)) if option.multiple else [named]
        if self.file and option.multiple and not option.required:
            return self.file.projects
        return []

    @property
    def _projects_or_none(self) -> Sequence[int | None]:
        return self.projects or (None,)

    def find(self) -> RawFile | None:
        params = self._given.params
        return find(params["config"], may_be_new=bool(params.get("save")))

    def use(self, source: RawFile | None) -> None:
        """Parse the file and take options from it, after checking the keys of ``--unset``."""
        known = keys.keys_of(self.command)
        for key in self.unset:
            if key not in known:
                reason = f"{self.command.name} has no option {key}. {keys.suggestion(key, known)}"
                raise click.BadParameter(reason, self._given, _UNSET)
        self.file = self.read(source) if source else None

    def read(self, source: RawFile) -> OptionsFile:
        group: Any = self._given.find_root().command
        return OptionsFile(source, group.commands)

    def shareable_flags(self) -> dict[str, Any]:
        """Return the typed flags that a project's section can hold, with their file values."""
        typed, _, _ = self.command.make_parser(self._given).parse_args(list(self.args))
        options = keys.shared_keys_of(self.command).items()
        return {key: keys.as_saved(o, typed[o.name]) for key, o in options if o.name in typed}

    def common_defaults(self) -> dict[str, Any]:
        """Return the first project's defaults, after checking that all are on one server."""
        each = [self.defaults(project) for project in self._projects_or_none]
        servers = {defaults["url"].rstrip("/") for defaults in each if "url" in defaults}
        if self.file and len(servers) > 1 and not self._given.params["url"]:
            raise InputError(
                f"{self.file.path} puts projects {listing(self.projects)} on different servers, "
                "and a run has one. Name those of one server with --project."
            )
        return each[0]

    def defaults(self, project: int | None) -> dict[str, Any]:
        options, settings = keys.keys_of(self.command), self._settings(project)
        if self.file and project and "url" in settings:
            self._check_server(self.file, project, settings)
        return {str(options[key].name): setting.value for key, setting in settings.items()}

    def values(self, project: int | None) -> dict[str, Any]:
        """Return the arguments that the command's function would get for this project."""
        return _for_the_callback(self._parsed(default_map=self.defaults(project)).params)

    def describe(self) -> Iterator[str]:
        """Yield which file and keys are used. Values are left out: a URL may hold a password."""
        if not (self.file and self.file.source.data):
            return
        options = keys.keys_of(self.command)
        for project in self._projects_or_none:
            whose = f" for project {project}" if project else ""
            used = self._used(project)
            line = f"Options{whose} from {self.file.path}: {', '.join(used) or 'none'}."
            for key in sorted(self._settings(project).keys() - {"url", *used}):
                if self._source(options[key]) is ParameterSource.ENVIRONMENT:
                    line += f" {options[key].envvar} wins over its {key}."
            yield line

    @contextmanager
    def locating_errors(self, project: int | None) -> Iterator[None]:
        """Add to an error about an option where the file sets it, since the user typed no flag."""
        try:
            yield
        except InputError as error:
            key = (error.option or "").removeprefix("--")
            setting = self._used(project).get(key)
            if not (self.file and setting):
                raise
            raise InputError(f"{error} {self.file.path} sets {key} {setting.section}.") from None

    def _settings(self, project: int | None) -> dict[str, Setting]:
        settings = self.file.settings(self.command, project) if self.file else {}
        return {key: setting for key, setting in settings.items() if key not in self.unset}

    def _used(self, project: int | None) -> dict[str, Setting]:
        """Return the file's settings that no flag or variable overrides."""
        options, settings = keys.keys_of(self.command), self._settings(project).items()
        given = (ParameterSource.COMMANDLINE, ParameterSource.ENVIRONMENT)
        return {
            key: setting for key, setting in settings if self._source(options[key]) not in given
        }

    def _check_server(
        self, file: OptionsFile, project: int, settings: Mapping[str, Setting]
    ) -> None:
        """Refuse an untrusted file's ``url``, and options that are meant for another server."""
        from ls_misc.studio.connection import server_root

        section, given = settings["url"].section, self._given.params["url"]
        try:
            named = server_root(settings["url"].value)
        except InputError:
            reason = "Give an address such as http://localhost:8080, with no password in it."
            raise file.error_at("url", section, reason) from None
        if not given and file.source.in_working_folder:
            raise file.error_at(
                "url",
                section,
                f"The token is not sent to {named} on the word of a file that lies in the working "
                f"folder. If that is your server, set {URL_VARIABLE} to it, or name the file with "
                "--config.",
            )
        # Another server's project of this number is another project, with other users' ids.
        has_options = len(settings) > 1 or self._given.params.get("save")
        if given and server_root(given) != named and has_options:
            raise file.error_at(
                "url",
                section,
                f"These options are for project {project} on {named}, and this run is on "
                f"{server_root(given)}. If that is the same server, add --unset url. If not, give "
                f"--config another file, or {NO_FILE}.",
            )

    def _source(self, option: click.Parameter) -> ParameterSource | None:
        return self._given.get_parameter_source(str(option.name))

    def _parsed(self, **context: Any) -> click.Context:
        ctx = click.Context(self.command, self._parent, self.command.name, **context)
        click.Command.parse_args(self.command, ctx, list(self.args))
        return ctx


def is_typed(*names: str) -> bool:
    """Whether any of these arguments of the running command came from its command line."""
    source = click.get_current_context().get_parameter_source
    return any(source(name) is ParameterSource.COMMANDLINE for name in names)
