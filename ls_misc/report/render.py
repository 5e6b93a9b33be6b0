"""A report as one self-contained page, or as JSON."""

import json
from dataclasses import fields, is_dataclass
from functools import cache

import jinja2

from ls_misc.engine.quality.accuracy import MIN_JUDGED
from ls_misc.polls.habits import HABITS
from ls_misc.report.feedback import Feedback
from ls_misc.report.figures import PAGE_ONLY, Report
from ls_misc.report.models.text import ANSWERS, NAMELESS, model_headline, prelabel_caveat
from ls_misc.report.page import render_page, templates
from ls_misc.report.result_text import amount, interval, points
from ls_misc.settings import DOUBTFUL


def render_json(report: Report | Feedback) -> str:
    return json.dumps(report, default=_plain, allow_nan=False, indent=1) + "\n"


def _plain(value: object) -> object:
    """Return a dataclass as a dict, and anything else as text: an id from Python has any type."""
    if not is_dataclass(value):
        return str(value)
    return {f.name: getattr(value, f.name) for f in fields(value) if f.metadata != PAGE_ONLY}


def render_html(report: Report, notice: str | None = None) -> str:
    """Return the page, which needs no network. A ``notice`` is shown at its top."""
    return render_page(_templates(), "report", "previews.css", report=report, notice=notice)


def render_feedback(feedback: Feedback) -> str:
    return render_page(
        _templates(), "feedback", "previews.css", script_file="report.js", feedback=feedback
    )


@cache
def _templates() -> jinja2.Environment:
    environment = templates()
    environment.filters["titled"] = lambda label, titles: titles.get(label, label)
    environment.globals.update(
        HABITS=HABITS,
        MIN_JUDGED=MIN_JUDGED,
        DOUBTFUL=DOUBTFUL,
        ANSWERS=ANSWERS,
        NAMELESS=NAMELESS,
        prelabel_caveat=prelabel_caveat,
        model_headline=model_headline,
        amount=amount,
        interval=interval,
        points=points,
    )
    return environment
