"""From a data frame of simulated votes to a table to train on, and a report."""

import random
import sys
from pathlib import Path

import pandas as pd

import ls_misc

folder = Path(sys.argv[1])
draw, pets = random.Random(0), ["bird", "cat", "dog"]
truth = {task: draw.choice(pets) for task in range(200)}
care = {"annotator-1": 0.9, "annotator-2": 0.9, "annotator-3": 0.8, "annotator-4": 0.0}
votes = pd.DataFrame(
    {"task": task, "worker": worker, "label": pet if draw.random() < share else draw.choice(pets)}
    for task, pet in truth.items()
    for worker, share in care.items()
)

result = ls_misc.aggregate(votes, gold={task: truth[task] for task in range(10)})
print(result.annotator_frame()[["annotator", "votes", "accuracy", "flags"]])
print(result.agreement_frame()[["question", "alpha", "alpha_low", "alpha_high"]])

result.to_frame(min_confidence=0.9).to_parquet(folder / "train.parquet")
result.write_report(folder / "report.html")
