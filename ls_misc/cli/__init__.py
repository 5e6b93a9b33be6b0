"""The ``ls-misc`` command, and the one place where errors become messages.

Every module in ``commands`` defines one ``command``. It imports the library inside the command's
function, so that ``--help`` waits for neither NumPy nor httpx.
"""

import atexit
import errno
import gc
import importlib
from typing import Any

import click

from ls_misc import __version__
from ls_misc.cli.config.command import Configured
from ls_misc.cli.output import printable, show_progress
from ls_misc.errors import LsMiscError

# The modules in ``commands``, in the order in which an admin meets them.
_COMMANDS = (
    *("demo", "setup", "sync", "listen", "report", "review", "export", "publish"),
    *("aggregate", "clear", "unlisten"),
)


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except LsMiscError as error:
            raise click.ClickException(printable(str(error))) from None
        except MemoryError:
            raise click.ClickException(
                "The machine ran out of memory. Free some, or use --method ds-em or --method mv."
            ) from None
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise  # click ends quietly when the reader of our output has gone.
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{where}{error.strerror or error}.") from None


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
@click.pass_context
def main(ctx: click.Context) -> None:
    """Consensus labels, agreement and annotator quality for Label Studio.

    \b
    Example:
      export LABEL_STUDIO_URL=http://localhost:8080 LABEL_STUDIO_API_KEY=...
      ls-misc sync --project 3
    """
    ctx.with_resource(show_progress())
    # Modules and votes live until the end. Searching them for garbage, all the while and again at
    # exit, took a quarter of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


for _name in _COMMANDS:
    main.add_command(Configured(importlib.import_module(f"{__name__}.commands.{_name}").command))
