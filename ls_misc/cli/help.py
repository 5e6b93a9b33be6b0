"""Show a command's options in sections, with the everyday ones first."""

import click

_EVERYDAY = "Options"
# An option that no section lists is an everyday one.
_SECTIONS = {
    "Which votes count": (
        "--reviewer",
        "--gold",
        "--min-votes",
        "--question",
        "--exclude-annotator",
        "--exclude-since",
        "--guideline-changed",
        "--map-label",
        "--class-order",
        "--merge-project",
        "--match-on",
        "--ground-truth",
        "--forget-reviews",
    ),
    "Evidence besides the votes": ("--content", "--content-field", "--with-model"),
    "Server and saved options": (
        "--url",
        "--api-key",
        "--timeout",
        "--link-url",
        "--state-dir",
        "--config",
        "--unset",
    ),
    "Method (the default needs no settings)": (
        "--method",
        "--class-prior",
        "--ranks",
        "--rounds",
        "--initial-rank",
    ),
    "Reading a table (for when it is not recognised)": (
        "--layout",
        "--task-column",
        "--annotator-column",
        "--label-column",
        "--question-column",
        "--annotator-columns",
        "--no-vote",
        "--label-separator",
        "--sheet",
        "--encoding",
    ),
}


class SectionedHelp(click.Command):
    """A command whose help lists its options by section."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = (param for param in self.get_params(ctx) if isinstance(param, click.Option))
        by_flag = {max(option.opts, key=len): option for option in options}
        sections = {
            title: [by_flag.pop(flag) for flag in flags if flag in by_flag]
            for title, flags in _SECTIONS.items()
        }
        for title, listed in {_EVERYDAY: list(by_flag.values()), **sections}.items():
            if rows := [row for option in listed if (row := option.get_help_record(ctx))]:
                with formatter.section(title):
                    formatter.write_dl(rows)
