"""Apply ``--with-model``, and warn of a model that has no usable predictions."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ls_misc.collect.polls import Polls
from ls_misc.errors import InputError
from ls_misc.records.tasks import MODEL_VERSION
from ls_misc.wording import listing


def check_not_ours(versions: Sequence[str]) -> None:
    if MODEL_VERSION in versions:
        raise InputError(
            f"--with-model cannot take {MODEL_VERSION}: those predictions are the consensus, which "
            "would vote for itself. Name another model's version.",
            option="--with-model",
        )


def choose_models(polls: Polls, versions: Iterable[str]) -> Polls:
    """The polls, to be decided with these models. An absent one is no error, as it may come."""
    chosen, faults = tuple(dict.fromkeys(versions)), polls.model_faults
    polls = replace(polls, with_models=chosen)
    polls.ledger.warn(*filter(None, [absent_models(polls)]))
    if faulty := [f"{version} ({faults[version]:,})" for version in chosen if faults.get(version)]:
        polls.ledger.warn(
            "Some of the models' answers are malformed, or are labels that the question does not "
            f"have, and are left out: {listing(faulty)}."
        )
    return polls


def absent_models(polls: Polls) -> str | None:
    """A warning that names the chosen models without any prediction, if there are any."""
    present = sorted(polls.model_faults)
    if not (absent := [version for version in polls.with_models if version not in present]):
        return None
    found = f"The versions that have are {listing(map(repr, present), 20)}"
    return (
        f"--with-model {listing(absent)} has no prediction on any annotated task. "
        f"{found if present else 'Nor has any other model'}."
    )
