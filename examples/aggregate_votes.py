"""Aggregate a handful of made-up votes, with no server."""

import ls_misc

votes = [
    ("photo-1", "annotator-1", "cat"),
    ("photo-1", "annotator-2", "cat"),
    ("photo-1", "annotator-3", "dog"),
    ("photo-2", "annotator-1", "dog"),
    ("photo-2", "annotator-2", "dog"),
    ("photo-2", "annotator-3", "dog"),
    ("photo-3", "annotator-2", "bird"),
]

for task, result in ls_misc.aggregate(votes).tasks.items():
    print(f"{task}: {result.label} ({result.status}, confidence {result.confidence:.2f})")
