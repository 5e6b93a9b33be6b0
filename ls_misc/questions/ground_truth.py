"""Tell the ground truth that an admin marked from the flags that an import left behind.

Label Studio flags every imported annotation as ground truth, unless the import says otherwise. By
hand, only one annotation of a task can be flagged: setting the flag clears it on the others.
"""

import numpy as np
from numpy.typing import NDArray

from ls_misc.engine.data import BoolArray
from ls_misc.questions.ledger import Ledger
from ls_misc.settings import Rules
from ls_misc.text import plural

# The annotations that one import makes for a task are stamped within this many seconds.
_SAME_MOMENT = 1.0


def find_gold(
    rows: NDArray[np.void], by_reviewer: BoolArray, rules: Rules, ledger: Ledger
) -> BoolArray:
    """Which of the roll's rows are ground truth: for each task, the latest that claims to be."""
    claims = np.flatnonzero(
        (_counted_flags(rows, rules, ledger) | by_reviewer) & ~rows["cancelled"]
    )
    newest_first = claims[np.lexsort([rows["id"][claims], rows["updated_at"][claims]])[::-1]]
    gold = np.zeros(len(rows), bool)
    gold[newest_first[np.unique(rows["task"][newest_first], return_index=True)[1]]] = True
    return gold


def _counted_flags(rows: NDArray[np.void], rules: Rules, ledger: Ledger) -> BoolArray:
    flagged: BoolArray = rows["gold"]
    if rules.ground_truth == "ignore" or not flagged.any():
        return np.zeros(len(rows), bool)
    if rules.ground_truth == "trust":
        if contested := int((np.bincount(rows["task"], flagged & ~rows["cancelled"]) > 1).sum()):
            ledger.warnings.append(
                f"Several annotations are flagged as ground truth on {plural(contested, 'task')}, "
                "and the latest was taken. If an import set the flags, use --ground-truth auto."
            )
        return flagged
    gold = _deliberate(rows, flagged)
    if ignored := int((flagged & ~gold).sum()):
        kept = f" {plural(int(gold.sum()), 'flag')} set on purpose did count." if gold.any() else ""
        ledger.warnings.append(
            f"Ignored the ground-truth flag on {plural(ignored, 'annotation')}, because Label "
            f"Studio sets it on whatever is imported. Those are ordinary votes.{kept} "
            "Use --ground-truth trust to count every flag, or --ground-truth ignore for none."
        )
    return gold


def _deliberate(rows: NDArray[np.void], flagged: BoolArray) -> BoolArray:
    tasks, created = rows["task"], rows["created_at"]
    flags = np.bincount(tasks, flagged)
    lone: BoolArray = flagged & (flags[tasks] == 1)
    # An import would have flagged the siblings that came with it, and a later edit is a person's.
    first_unflagged = np.full(len(flags), np.inf)
    np.minimum.at(first_unflagged, tasks[~flagged], created[~flagged])
    by_hand: BoolArray = (first_unflagged[tasks] <= created + _SAME_MOMENT) | (
        rows["updated_at"] > created + _SAME_MOMENT
    )
    n_annotated = np.count_nonzero(np.bincount(tasks))
    imported = flags.max() > 1 or (lone & ~by_hand).sum() > n_annotated / 2
    return lone & by_hand if imported else lone
