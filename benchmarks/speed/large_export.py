"""Time and peak memory of `aggregate` on a large simulated export.

python -m benchmarks large-export --megabytes 1024
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

from benchmarks.common.measure import run_python

LABELS = ["positive", "negative", "neutral", "mixed"]
N_ANNOTATORS = 50
VOTES_PER_TASK = 5
TIME = "2026-01-15T09:30:00.000000Z"


def simulated_votes(rng):
    truth = rng.choice(LABELS)
    for annotator in rng.sample(range(1, N_ANNOTATORS + 1), VOTES_PER_TASK):
        yield annotator, truth if rng.random() < 0.7 else rng.choice(LABELS)


def bare_task(task, rng):
    """Only the fields that a vote needs: the most votes that a file of a given size can hold."""
    head = {"from_name": "sentiment", "to_name": "text", "type": "choices"}
    annotations = [
        {
            "id": task * VOTES_PER_TASK + offset,
            "completed_by": annotator,
            "result": [{**head, "value": {"choices": [label]}}],
        }
        for offset, (annotator, label) in enumerate(simulated_votes(rng))
    ]
    return [{"id": task, "data": {"text": f"Review {task}"}, "annotations": annotations}]


def full_task(task, rng):
    """With the fields that Label Studio 1.23 writes."""
    (record,) = bare_task(task, rng)
    unset = ["draft_created_at", "import_id", "last_action", "updated_by", "last_created_by"]
    for annotation in record["annotations"]:
        annotation["result"][0] |= {"id": f"{rng.getrandbits(40):010x}", "origin": "manual"}
        annotation |= dict.fromkeys([*unset, "parent_prediction", "parent_annotation"])
        annotation |= dict.fromkeys(["was_cancelled", "ground_truth", "bulk_created"], False)
        annotation |= {"created_at": TIME, "updated_at": TIME, "lead_time": rng.uniform(1, 30)}
        annotation |= {"unique_id": f"{rng.getrandbits(128):036x}", "task": task, "project": 1}
        annotation |= {"prediction": {}, "result_count": 1}
    rest = {"drafts": [], "predictions": [], "meta": {}, "created_at": TIME, "updated_at": TIME}
    return [record | rest]


def minimal_rows(task, rng):
    """JSON-MIN: a record for each annotation."""
    return [
        {"text": f"Review {task}", "id": task, "sentiment": label, "annotator": annotator}
        | {"annotation_id": task * VOTES_PER_TASK + offset, "created_at": TIME, "updated_at": TIME}
        | {"lead_time": rng.uniform(1, 30)}
        for offset, (annotator, label) in enumerate(simulated_votes(rng))
    ]


FORMS = {"json": full_task, "json-bare": bare_task, "json-min": minimal_rows}


def write_export(path, form, n_bytes):
    """Returns the number of tasks."""
    rng, n_tasks, written = random.Random(0), 0, 0
    with path.open("w") as stream:
        while written < n_bytes:
            n_tasks += 1
            records = json.dumps(FORMS[form](n_tasks, rng), separators=(",", ":"))[1:-1]
            written += stream.write(("," if written else "[") + records)
        stream.write("]")
    return n_tasks


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1024)
    parser.add_argument("--form", choices=FORMS, default="json")
    parser.add_argument("--method", default="ds-em")
    parser.add_argument("--peer", action="store_true", help="also measure json.load of the file")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        export = Path(folder, "export.json")
        n_tasks = write_export(export, arguments.form, arguments.megabytes * 2**20)
        print(f"{arguments.form}: {arguments.megabytes:,} MiB, {n_tasks * VOTES_PER_TASK:,} votes")
        ours = ["-m", "ls_misc", "aggregate", export, "--method", arguments.method]
        commands = {"ls-misc aggregate": [*ours, "--output", Path(folder, "labels.csv")]}
        if arguments.peer:
            load = "import json, sys; json.load(open(sys.argv[1]))"
            commands["json.load alone"] = ["-c", load, export]
        for name, command in commands.items():
            run = run_python(*command)
            print(f"{name}: {run.seconds:.1f} s of CPU, peak memory {run.peak_mib:,.0f} MiB")
