"""Keep fits, so that the same votes give the same answer and similar votes a quick one."""

from __future__ import annotations

import hashlib
import io
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from ls_misc.engine.data import Consensus, Explanation, WarmStart
from ls_misc.polls.fitter import Fit, Fitter, Problem, SavedFit


@dataclass(frozen=True, eq=False)
class KeptFit:
    """A consensus, with a digest of the ``votes`` and the ``settings`` that it came from."""

    settings: str
    votes: str
    consensus: Consensus
    saved: SavedFit | None


@dataclass(frozen=True)
class KeepingFitter(Fitter):
    """A fitter that starts from the ``earlier`` fits, and gathers the ``latest``, by problem.

    Votes that have not changed are not fitted again. A warm start would move their scores a
    little every time, and an unchanged project would never stop getting writes.
    """

    settings: str = ""
    earlier: Mapping[str, KeptFit] = field(default_factory=dict)
    latest: dict[str, KeptFit] = field(default_factory=dict)

    def fit(self, problem: Problem) -> Fit:
        kept, votes = self.earlier.get(problem.name), _digest(problem)
        if kept and kept.settings != self.settings:
            kept = None
        if kept is None or kept.votes != votes:
            start = {problem.name: kept.saved} if kept and kept.saved else {}
            fit = Fitter(self.method, start).fit(problem)
            kept = KeptFit(self.settings, votes, fit.consensus, fit.save())
        self.latest[problem.name] = kept
        return Fit(problem, kept.consensus)


def _digest(problem: Problem) -> str:
    votes = problem.votes
    digest = hashlib.sha256(ascii((votes.shape, votes.ordered, list(problem.classes))).encode())
    for column in (votes.annotators, votes.tasks, votes.labels, votes.gold):
        digest.update(column.tobytes())
    return digest.hexdigest()


def pack_fit(fit: KeptFit) -> bytes:
    """An ``.npz`` archive of plain arrays, with everything else as JSON in ``facts``."""
    consensus, saved = fit.consensus, fit.saved
    arrays: dict[str, Any] = {"probabilities": consensus.probabilities}
    facts: dict[str, Any] = {
        "settings": fit.settings,
        "votes": fit.votes,
        "n_iter": int(consensus.n_iter),
        "converged": bool(consensus.converged),
        "explanation": consensus.explanation and asdict(consensus.explanation),
    }
    if saved:
        start = saved.warm_start
        facts["names"] = [list(saved.tasks), list(saved.annotators), list(saved.classes)]
        facts["notes"] = dict(start.notes)
        arrays |= {f"by_task.{name}": array for name, array in start.by_task.items()}
        arrays |= {f"by_annotator.{name}": array for name, array in start.by_annotator.items()}
    text, archive = json.dumps(facts, default=lambda number: number.tolist()), io.BytesIO()
    np.savez(archive, facts=np.frombuffer(text.encode(), np.uint8), **arrays)
    return archive.getvalue()


def unpack_fit(packed: bytes) -> KeptFit:
    with np.load(io.BytesIO(packed), allow_pickle=False) as archive:
        arrays = dict(archive)

    def group(prefix: str) -> dict[str, Any]:
        return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}

    facts, saved = json.loads(arrays["facts"].tobytes()), None
    if "names" in facts:
        tasks, annotators, classes = facts["names"]
        start = WarmStart(group("by_task."), group("by_annotator."), facts["notes"])
        saved = SavedFit(tasks, annotators, classes, start)
    consensus = Consensus(
        arrays["probabilities"],
        facts["n_iter"],
        facts["converged"],
        facts["explanation"] and Explanation(**facts["explanation"]),
        saved.warm_start if saved else None,
    )
    return KeptFit(facts["settings"], facts["votes"], consensus, saved)
