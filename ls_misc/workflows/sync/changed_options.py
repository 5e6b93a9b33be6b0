"""Say what a run is about to undo, when its options are not those of the last run."""

import logging
from collections.abc import Mapping

from ls_misc.studio.plan import Plan
from ls_misc.wording import plural

logger = logging.getLogger(__name__)


def announce_change(
    last: Mapping[str, str], now: Mapping[str, str], plan: Plan, *, dry_run: bool
) -> list[str]:
    """Log it at once, and return the summary's warnings. Only options known to both compare."""
    changed = [flag for flag, value in now.items() if last.get(flag, value) != value]
    counts = {
        "remove": len(plan.remove),
        "change the answer of": len(plan.relabel),
        "create": len(plan.create),
        "change the score of": len(plan.rescore) + len(plan.deferred),
    }
    writes = [f"{verb} {plural(count, 'prediction')}" for verb, count in counts.items() if count]
    if not (changed and writes):
        return []
    logger.warning(
        "The options differ from the last run's: %s. This run %s %s.",
        "; ".join(f"{flag} was {last[flag]} and is now {now[flag]}" for flag in changed),
        "would" if dry_run else "will",
        " and ".join(writes),
    )
    return [
        f"The last run on this project had another {' and '.join(changed)}. If you did not mean "
        "to change that, keep the right options for every run with `ls-misc setup --save`."
    ]
