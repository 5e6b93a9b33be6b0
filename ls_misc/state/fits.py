"""A stored fit as bytes, and the settings that it is good for."""

import io
import json
from dataclasses import asdict
from typing import Any

import numpy as np

from ls_misc.engine.data import Consensus, Explanation, WarmStart
from ls_misc.engine.uncertainty import Uncertainty
from ls_misc.polls.fitter import StoredFit

# The layouts of auto's fits up to release 0.2.0. They open as fits of no votes, to be made again.
_OVERCONFIDENT = ("auto-1", "auto-2")

# These options act only once the votes are fitted.
_AFTER_FITTING = ("content", "content_field")


def fit_settings(*settings: object) -> str:
    """Return the options that a fit depends on, but for defaults, so a new option outdates none."""
    options = ((option, vars(type(one)())) for one in settings for option in vars(one).items())
    changed = (option for option, defaults in options if option not in defaults.items())
    return ascii(sorted(option for option in changed if option[0] not in _AFTER_FITTING))


def pack_fit(fit: StoredFit) -> bytes:
    """Return an ``.npz`` archive of plain arrays, with everything else as JSON in ``facts``."""
    consensus = fit.consensus
    arrays: dict[str, Any] = {"probabilities": consensus.probabilities}
    facts: dict[str, Any] = {
        "settings": fit.settings,
        "votes": fit.votes,
        "n_iter": int(consensus.n_iter),
        "converged": bool(consensus.converged),
        "explanation": asdict(consensus.explanation) if consensus.explanation else None,
    }
    if uncertainty := consensus.uncertainty:
        arrays |= {f"uncertainty.{name}": array for name, array in vars(uncertainty).items()}
    if start := consensus.warm_start:
        facts["names"] = [list(fit.tasks), list(fit.annotators), list(fit.classes)]
        facts["notes"] = dict(start.notes)
        arrays |= {f"by_task.{name}": array for name, array in start.by_task.items()}
        arrays |= {f"by_annotator.{name}": array for name, array in start.by_annotator.items()}
    text, archive = json.dumps(facts, default=lambda number: number.tolist()), io.BytesIO()
    np.savez(archive, facts=np.frombuffer(text.encode(), np.uint8), **arrays)
    return archive.getvalue()


def unpack_fit(packed: bytes) -> StoredFit:
    with np.load(io.BytesIO(packed), allow_pickle=False) as archive:
        arrays = dict(archive)

    def group(prefix: str) -> dict[str, Any]:
        return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}

    facts = json.loads(arrays["facts"].tobytes())
    names = facts.get("names", ())
    why = Explanation(**facts["explanation"]) if facts["explanation"] else None
    start = WarmStart(group("by_task."), group("by_annotator."), facts["notes"]) if names else None
    if start and start.notes.get("layout") in _OVERCONFIDENT:
        facts["votes"], start = "", None
    uncertainty = Uncertainty(**parts) if (parts := group("uncertainty.")) else None
    consensus = Consensus(
        arrays["probabilities"], facts["n_iter"], facts["converged"], why, start, uncertainty
    )
    return StoredFit(facts["settings"], facts["votes"], consensus, *names)
