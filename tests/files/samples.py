"""The same few simulated votes in every format that is read."""

import csv
import io
import json

import openpyxl

from tests.live import choice

LONG = """\
task,annotator,label
1,a,cat
1,b,cat
2,a,café
2,b,cat
2,c,café
"""
WIDE = "task,a,b,c\n1,cat,cat,\n2,café,cat,café\n"
VOTES = {("label", *line.split(",")) for line in LONG.splitlines()[1:]}

PET_VOTES = {("pet", 1, 1, "cat"), ("pet", 1, 2, "dog"), ("pet", 2, 1, "dog"), ("pet", 2, 2, "dog")}
TASKS = [
    {
        "id": task,
        "data": {"text": f"Pet {task}"},
        "annotations": [
            {"id": 10 * task + annotator, "completed_by": annotator, "result": choice(label)}
            for _, voted_on, annotator, label in sorted(PET_VOTES)
            if voted_on == task
        ],
    }
    for task in (1, 2)
]


def flat_row(task, annotator, **cells):
    """A record of a JSON-MIN export."""
    tail = {"annotator": annotator, "annotation_id": 10 * task + annotator, "lead_time": 1.5}
    return {"text": f"Pet {task}", "id": task, **cells, **tail}


ROWS = [flat_row(task, annotator, pet=label) for _, task, annotator, label in sorted(PET_VOTES)]


def as_csv(records):
    """JSON-MIN records as the CSV export has them."""
    stream = io.StringIO()
    columns = sorted({name for record in records for name in record})
    writer = csv.DictWriter(stream, columns, quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows(
        {name: json.dumps(v) if isinstance(v, list | dict) else v for name, v in record.items()}
        for record in records
    )
    return stream.getvalue()


def workbook(**sheets):
    """An xlsx file, from each sheet's rows or its text as CSV."""
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in csv.reader(io.StringIO(rows)) if isinstance(rows, str) else rows:
            sheet.append([None if cell == "" else cell for cell in row])
    book.save(stream)
    return stream.getvalue()


def votes_in(polls):
    """Every vote as (question, task, annotator, answer), with the item's index if it has one."""
    votes = set()
    for name, poll in polls.by_question.items():
        columns = (poll.items, poll.annotators, poll.answers)
        entries = ([column.names[code] for code in column.codes] for column in columns)
        for item, annotator, answer in zip(*entries, strict=True):
            votes.add((name, item.task if item.part is None else item, annotator, answer))
    return votes


def warnings_of(polls):
    return "\n".join(polls.ledger.warnings)
