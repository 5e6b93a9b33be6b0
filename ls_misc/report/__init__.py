"""The quality report: its figures as plain data, and those as a page or as JSON."""

from ls_misc.report.build import build_report
from ls_misc.report.figures import Report
from ls_misc.report.render import render_html, render_json

__all__ = ["Report", "build_report", "render_html", "render_json"]
