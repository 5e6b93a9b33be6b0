"""Learn a tagger from a question's spans, and keep the tagger until it is stale.

A sync stores the tagger, which can read new texts too. So most runs fit nothing, and one more
annotation changes no other task's tags.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ls_misc.engine.content.tagger import Tagger
from ls_misc.engine.content.tokens import TextSpans
from ls_misc.engine.data import Consensus, IntArray, WarmStart
from ls_misc.polls.fitter import Fitter, StoredFit
from ls_misc.questions.regions.answers import Naming

# A tagger is stale once this share of the texts are new, gone, or have other spans.
_MOST_CHANGED = 0.1
# Goes before the question's name in the names of stored fits. State files hold this value.
_STORED = "tagger\n"


def tagger_for(
    name: str,
    texts: Sequence[str],
    keys: IntArray,
    spans: TextSpans,
    labels: Sequence[Naming],
    fitter: Fitter,
) -> Tagger | None:
    """Return the stored tagger or a new one. ``None`` if it does not predict unseen spans."""
    examples = keys.copy()  # A hash of each text with its spans.
    places = zip(spans.starts.tolist(), spans.ends.tolist(), spans.labels.tolist(), strict=True)
    np.add.at(examples, spans.texts, np.fromiter(map(hash, places), np.int64))

    settings = ascii([fitter.settings, labels])
    stored = fitter.stored(_STORED + name)
    if not stored or stored.settings != settings or _is_stale(stored, examples):
        tagger = Tagger.fit(texts, spans, len(labels))
        arrays = {"examples": examples, **(tagger.arrays() if tagger else {})}
        # A stored fit keeps named arrays only as a warm start.
        stored = StoredFit(settings, "", Consensus(np.empty((0, 1)), warm_start=WarmStart(arrays)))
    fitter.store(_STORED + name, stored)
    arrays = _arrays_of(stored)
    del arrays["examples"]
    return Tagger(**arrays) if arrays else None


def _is_stale(stored: StoredFit, examples: IntArray) -> bool:
    learnt = _arrays_of(stored)["examples"]
    n_changed = max(len(learnt), len(examples)) - np.isin(examples, learnt).sum()
    return bool(n_changed > _MOST_CHANGED * len(learnt))


def _arrays_of(stored: StoredFit) -> dict[str, Any]:
    return dict((stored.consensus.warm_start or WarmStart()).by_task)
