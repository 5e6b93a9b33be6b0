import os
from typing import Any

import click

from ls_misc.cli.listen_options import address_options, jobs_options, poll_option
from ls_misc.cli.options import link_url_option, server_options, state_dir_option, target_options
from ls_misc.cli.output import stamp_progress
from ls_misc.settings import Listening


@click.command("listen")
@jobs_options
@target_options
@address_options
@poll_option
@state_dir_option
@server_options
@link_url_option
@click.option("--json", "as_json", is_flag=True, help="Write the log as JSON, an object a line.")
def command(as_json: bool, **settings: Any) -> None:
    """Keep projects' predictions current while people annotate.

    It polls for changes. With --public-url it also registers a webhook, and hears of them at
    once. /health is open; /webhook, /status, /metrics and /report need the secret in
    LS_MISC_WEBHOOK_SECRET, which is generated and kept in the state folder if unset.

    \b
    Examples:
      ls-misc listen --project 3
      ls-misc listen --project 3 --project 4 --host 0.0.0.0 \\
        --public-url http://ls-misc.example.com:9090
    """
    from ls_misc.listener.serve import listen

    stamp_progress(as_json)
    listen(Listening(**settings, secret=os.environ.get("LS_MISC_WEBHOOK_SECRET", "")))
