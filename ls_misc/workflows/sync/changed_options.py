"""Say what a run is about to undo, when its options are not those of the last run."""

import logging
from collections.abc import Iterable, Mapping

from ls_misc.errors import InputError
from ls_misc.records.tasks import Task
from ls_misc.settings import Rules
from ls_misc.studio.plan import Plan
from ls_misc.wording import plural

logger = logging.getLogger(__name__)


def announce_change(
    last: Mapping[str, str], now: Mapping[str, str], plan: Plan, *, dry_run: bool
) -> list[str]:
    """Log which options changed and what the plan writes, and return the summary's warnings.

    An option that the last run did not know counts as unchanged. So do reviewers who were only
    added: the project records them, so nobody has to repeat that flag.
    """
    changed = [flag for flag, value in now.items() if last.get(flag, value) != value]
    if "--reviewer" in changed and _reviewers(last) <= _reviewers(now):
        changed.remove("--reviewer")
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


def protect_reviews(last: Mapping[str, str], rules: Rules, tasks: Iterable[Task]) -> None:
    """Refuse to drop a reviewer whose reviews have no review note, as none had in release 0.1.0."""
    dropped = _reviewers(last) - set(rules.reviewers)
    if rules.forget_reviews or not dropped:
        return
    settled = (t for t in tasks if any(p.score == 1 and not p.review_note for p in t.predictions))
    authors = {str(a.annotator) for task in settled for a in task.annotations if not a.cancelled}
    if reviewers := sorted(authors & dropped):
        flags = " ".join(f"--reviewer {reviewer}" for reviewer in reviewers)
        raise InputError(
            f"This run would undo reviews that the last one took from {flags}. Give that once "
            "more, which makes them permanent, or end them with --forget-reviews.",
            option="--forget-reviews",
        )


def _reviewers(options: Mapping[str, str]) -> set[str]:
    return set(options.get("--reviewer", "").split(",")) - {"", "not set"}
