"""What all our pages share: styles, filters and a Content-Security-Policy."""

import base64
import hashlib

import jinja2

from ls_misc import wording
from ls_misc.report.attention import RELIABLE, TENTATIVE, grade


def templates(*packages: str) -> jinja2.Environment:
    """Load the report's templates, and those of ``packages``. Every value is escaped."""
    loaders = map(jinja2.PackageLoader, ("ls_misc.report", *packages))
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(list(loaders)),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # Folding constants takes longer than it saves in one rendering.
    )
    environment.filters.update(
        thousands="{:,}".format,
        about=wording.about,
        span=wording.span,
        ago=wording.ago,
        day=wording.day,
        decimal=wording.decimal,
        duration=wording.duration,
        grade=grade,
        percent=wording.percent,
        plural=wording.plural,
        rate=wording.rate,
        shortened=wording.shortened,
    )
    environment.globals.update(RELIABLE=RELIABLE, TENTATIVE=TENTATIVE)
    return environment


def render_page(
    environment: jinja2.Environment,
    name: str,
    own_style: str,
    may_fetch: str = "'none'",
    script_file: str | None = None,
    **values: object,
) -> str:
    """Render ``name``.html with its script inlined, under a policy that blocks any other code."""

    def asset(file: str) -> str:
        assert environment.loader
        return environment.loader.get_source(environment, file)[0]

    style = "".join(map(asset, ["theme.css", "report.css", own_style]))
    script = asset(script_file or f"{name}.js")
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        f"img-src data:; connect-src {may_fetch}; base-uri 'none'; form-action 'none'"
    )
    template = environment.get_template(f"{name}.html")
    page = template.render(values, style=style, script=script, policy=policy)
    # Label Studio stores half an emoji where a text was cut short, and UTF-8 has no form for that.
    return page.encode(errors="replace").decode()


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
