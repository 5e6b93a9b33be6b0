"""The quality report: its figures as plain data, and those as a page or as JSON.

Start at ``build``, which turns a run into a ``figures.Report``. ``measures`` takes each question's
figures from the ``quality`` package, and ``attention`` draws the findings from them. ``render``
writes the report as JSON, or through ``templates`` as a page. ``feedback`` builds the page for one
annotator.
"""

from ls_misc.report.build import build_report
from ls_misc.report.figures import Report
from ls_misc.report.render import render_html, render_json

__all__ = ["Report", "build_report", "render_html", "render_json"]
