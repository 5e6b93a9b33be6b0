"""Measure what the text adds to real spans: with one annotator a task, and with overlap.

python -m benchmarks span-content REGIONS_FOLDER [SET ...]

With one random annotation of each task, a token is wrong if its label differs from the gold's, and
is ranked by the tagger's chance of the label that it got. A suspect is right if most of its tokens
are wrong. With all annotations, each set goes through ``ls-misc aggregate`` with and without its
content. Last comes the time for simulated short texts.
"""

import argparse
import json
import random
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.common.measure import print_table
from benchmarks.common.simulate_spans import LABELS, simulate_texts
from benchmarks.regions.region_sets import RegionSet
from ls_misc.engine.content.suspect_spans import find_suspects
from ls_misc.engine.content.tagger import Tagger
from ls_misc.engine.content.tokens import TextSpans, Tokens

OUTSIDE = -1
SIZES = (10_000, 100_000)


def packed(by_text: list[list], labels: list[str]) -> TextSpans:
    rows = [(n, a, b, labels.index(x)) for n, spans in enumerate(by_text) for a, b, x in spans]
    return TextSpans.of(rows)


def token_labels(tokens: Tokens, spans: TextSpans) -> np.ndarray:
    labels = np.full(len(tokens), OUTSIDE)
    for first, stop, label in zip(*tokens.within(spans), spans.labels, strict=True):
        labels[first:stop] = label
    return labels


def with_one_annotator(regions: RegionSet) -> list[float]:
    """The share of wrong tokens, the AUROC, the number of suspects, and their share of hits."""
    gold = json.loads((regions.folder / "gold.json").read_text(encoding="utf-8"))
    draw, texts = random.Random(0), [task["data"]["text"] for task in regions.tasks]
    results = [draw.choice(task["annotations"])["result"] for task in regions.tasks]
    values = [[item["value"] for item in result] for result in results]
    marked = [[(one["start"], one["end"], one["labels"][0]) for one in own] for own in values]
    labels = sorted({label for spans in marked for *_, label in spans})
    spans = packed(marked, labels)
    tagger = Tagger.fit(texts, spans, len(labels))
    if tagger is None:
        return [np.nan, 0.5, 0, np.nan]
    tags = tagger.tag(texts)
    given = token_labels(tags.tokens, spans)
    true = token_labels(tags.tokens, packed([gold[str(t["id"])] for t in regions.tasks], labels))
    if_inside = tags.inside * tags.labels[np.arange(len(given)), given]
    chances, is_wrong = np.where(given == OUTSIDE, 1 - tags.inside, if_inside), given != true

    found = find_suspects(tags, spans, np.ones(len(spans.texts), int), np.ones(len(texts), int))
    places = TextSpans.of([(one.text, one.start, one.end, one.suggested) for one in found])
    right = [is_wrong[a:b].mean() > 0.5 for a, b in zip(*tags.tokens.within(places), strict=True)]
    share = 100 * np.mean(right) if found else np.nan
    return [100 * is_wrong.mean(), roc_auc_score(is_wrong, -chances), len(found), share]


def with_overlap(regions: RegionSet) -> list[float]:
    merged = (regions.merge(regions.tasks, "--content", mode) for mode in ("off", "check"))
    return [regions.score(results)["span_f1"] for results in merged]


def cpu_seconds(n_texts: int) -> list[float]:
    """The time to fit a tagger, and to tag every text."""
    simulated = simulate_texts(n_texts)
    texts, spans = [one.text for one in simulated], [one.spans for one in simulated]
    start = time.process_time()
    tagger = Tagger.fit(texts, packed(spans, list(LABELS)), len(LABELS))
    fitted = time.process_time()
    tagger.tag(texts)
    return [fitted - start, time.process_time() - fitted]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*")
    arguments = parser.parse_args()
    folder = arguments.folder
    names = arguments.sets or sorted(path.parent.name for path in folder.glob("*/gold.json"))
    rows = {
        name: [*with_one_annotator(regions), *with_overlap(regions)]
        for name in names
        if "Spans, exact F1" in (regions := RegionSet(folder / name)).families
    }
    rows["Mean"] = list(np.nanmean(list(rows.values()), axis=0))
    columns = {"Wrong tokens, %": 1, "AUROC": 3, "Suspects": 0, "Right, %": 0}
    columns |= {"F1 by votes": 1, "F1 with the text": 1}
    print_table(
        ["Set", *columns],
        (
            [name, *(f"{x:.{n}f}" for x, n in zip(row, columns.values(), strict=True))]
            for name, row in rows.items()
        ),
    )
    print_table(
        ["Simulated texts", "CPU seconds to fit", "To tag"],
        ([f"{n:,}", *(f"{seconds:.1f}" for seconds in cpu_seconds(n))] for n in SIZES),
    )


if __name__ == "__main__":
    main()
