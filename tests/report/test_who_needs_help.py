"""The list of flagged annotators on the report's front page."""

from ls_misc.report import render_html
from tests.report.reports import choices, report_on

FIRST = "Complaint about the delivery of a parcel or letter"
SECOND = "Complaint about the amount of an invoice or refund"


def test_swapped_classes_are_named_in_full():
    swapped = {FIRST: SECOND, SECOND: FIRST, "Other": "Other"}
    rows = [{1: [x], 2: [x], 3: [x], 4: [swapped[x]]} for x in list(swapped) * 20]
    page = render_html(report_on(choices(swapped), "choices", rows))
    listed = page.partition('class="helped"')[2].partition("</ul>")[0]
    assert (FIRST in listed, SECOND in listed) == (True, True)
