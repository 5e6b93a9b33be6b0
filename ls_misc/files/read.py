"""Read the votes in some files."""

import csv
from collections.abc import Sequence
from pathlib import Path

from ls_misc.errors import InputError
from ls_misc.files.options import FileOptions
from ls_misc.polls.poll import Column, Item, Poll
from ls_misc.questions.collect import Collection
from ls_misc.questions.ledger import Ledger
from ls_misc.questions.single_choice import SingleChoice
from ls_misc.settings import Rules


def read_votes(
    paths: Sequence[str | Path], rules: Rules, options: FileOptions, *, ordinal: bool = False
) -> Collection:
    """Pool the votes in these files."""
    rows = []
    for path in paths:
        with Path(path).open(encoding="utf-8-sig", newline="") as stream:
            table = csv.DictReader(stream)
            if not {"task", "annotator", "label"} <= set(table.fieldnames or ()):
                raise InputError(f"{path} needs the columns task, annotator and label.")
            rows += [(Item(row["task"]), row["annotator"], row["label"]) for row in table]
    if not rows:
        raise InputError("There are no votes to aggregate.")
    poll = Poll.build(*map(Column.of, zip(*rows, strict=True)))
    options_ = rules.class_order or [str(name) for name in poll.answers.names]
    question = SingleChoice(
        name="label", options=options_, ordered=ordinal or bool(rules.class_order)
    )
    ledger = Ledger(
        tasks=len(poll.items.names),
        annotations=len(rows),
        votes=len(poll),
        annotators=len(poll.annotators.names),
    )
    ledger.left_out["replaced by the annotator's later row"] = len(rows) - len(poll)
    return Collection([question], {question.name: poll}, ledger)
