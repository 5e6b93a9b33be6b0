"""No input gives a traceback. Each test damages a good file in many seeded ways."""

import json
import os
import random
import zipfile
from io import BytesIO

import pytest

from ls_misc.errors import LsMiscError
from ls_misc.output.options import AGGREGATE, Output
from ls_misc.settings import FileOptions, Method, Rules
from ls_misc.workflows.aggregate import aggregate_files
from tests.files.samples import LONG, ROWS, TASKS, WIDE, as_csv, flat_row, workbook
from tests.live import PETS
from tests.questions import every_kind

ROUNDS = int(os.environ.get("LS_MISC_FUZZ_ROUNDS", "80"))
FORMATS = ["csv", "json", "predictions", "label-studio"]
BYTES = [
    *(bytes([byte]) for byte in b'",;\t\r\n\0[]{}:\\ -.09\xff\x81'),
    *(b"\xef\xbb\xbf", b"\\ud800", b"1e999", b"null", b"id", b"task", b"question", b"9" * 5000),
]
VALUES = [None, True, -1, 2**70, 1.5, float("nan"), "", "x", "\ud800", "²", [], {}, [[]], [None]]
VALUES += [["a", 1], [{}], {"id": []}, {"choices": 1}, [{"rating": "x"}, 1], [1, {"number": 1}]]

RICH_TASKS = [
    {
        "id": 1,
        "data": every_kind.DATA,
        "annotations": [
            {"id": n, "completed_by": {"id": n, "email": f"{n}@example.com"}, "result": result}
            for n, result in enumerate(every_kind.RESULTS, 1)
        ],
    }
]
RICH_ROWS = [
    flat_row(1, n, tone=tone, colours=colours, meal=["Salad"], stars=[{"rating": n}])
    | {"thing": [{"taxonomy": [["Fruit"]]}], "better": [{"selected": "left"}], **every_kind.DATA}
    for n, tone, colours in [(1, "P", "Red"), (2, "N", {"choices": ["Red", "Blue"]})]
]
RICH_TABLE = "task,question,a,b\n1,tone,P,N\n1,stars,3,4\n1,weight,2,2.5\n1,thing,Fruit / Pear,T\n"
FILES = {
    "long": LONG,
    "wide": WIDE,
    "questions": RICH_TABLE,
    "json": json.dumps(TASKS),
    "json-min": json.dumps(ROWS),
    "csv": as_csv(RICH_ROWS),
}


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(content) + 1)
        end = start + rng.choice([0, 0, 1, 1, 5, 40])
        copied = content[rng.randrange(len(content) + 1) :][:20]
        content[start:end] = rng.choice([b"", copied, rng.choice(BYTES), rng.choice(BYTES)])
    return bytes(content)


def with_odd_value(value, rng):
    """A copy in which one value, at any depth, is of another kind."""
    if not (isinstance(value, list | dict) and value) or rng.random() < 0.15:
        return rng.choice(VALUES)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy = value.copy()
    copy[key] = with_odd_value(value[key], rng)
    return copy


@pytest.fixture
def fuzz(tmp_path):
    """Aggregate what ``make(rng)`` gives, many times. Some of it must pass, and some not."""
    config, path = tmp_path / "config.xml", tmp_path / "votes"

    def fuzz(make, markup=every_kind.CONFIG):
        config.write_text(markup)
        n_refused = 0
        for seed in range(ROUNDS):
            rng = random.Random(seed)
            path.write_bytes(make(rng))
            settings = {
                "options": FileOptions(label_config=rng.choice([None, config])),
                "method": Method("mv"),
                "rules": Rules(),
            }
            output = Output(os.devnull, AGGREGATE, rng.choice(FORMATS))
            try:
                aggregate_files([path], output, **settings)
            except LsMiscError:
                n_refused += 1
        assert 0 < n_refused < ROUNDS

    return fuzz


@pytest.mark.parametrize("name", FILES)
def test_damaged_text(fuzz, name):
    def make(rng):
        return damaged(FILES[name].encode(rng.choice(["utf-8"] * 3 + ["utf-16"])), rng)

    fuzz(make, every_kind.CONFIG if name in ("questions", "csv") else PETS)


@pytest.mark.parametrize(
    ("records", "save"),
    [(RICH_TASKS, json.dumps), (RICH_ROWS, json.dumps), (RICH_ROWS, as_csv)],
    ids=["json", "json-min", "csv"],
)
def test_values_of_the_wrong_kind(fuzz, records, save):
    def make(rng):
        odd = with_odd_value(records[0], rng)
        text = save([odd if isinstance(odd, dict) else {}, *records[1:]])
        return text.encode(errors="replace")

    fuzz(make)


def test_damaged_workbooks(fuzz):
    with zipfile.ZipFile(BytesIO(workbook(Votes=LONG))) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}

    def make(rng):
        stream, victim = BytesIO(), rng.choice([*parts, "xl/worksheets/sheet1.xml", None])
        with zipfile.ZipFile(stream, "w") as archive:
            for name, part in parts.items():
                archive.writestr(name, damaged(part, rng) if name == victim else part)
        return stream.getvalue() if victim else damaged(stream.getvalue(), rng)

    fuzz(make, PETS)
