"""Votes that were lost because the labeling config no longer offers their label.

Other unusable answers are random mistakes. These are all the votes for one class, so the votes
that remain are biased against that class. A task's confidence is therefore capped at the share of
its votes that were counted.
"""

from __future__ import annotations

import difflib
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ls_misc.polls.poll import Poll
from ls_misc.questions.base import Question
from ls_misc.questions.options import show_label
from ls_misc.questions.renaming import labels_in, write_pair
from ls_misc.records.tasks import AnnotatorId, TaskId
from ls_misc.wording import listing, plural

_LABELS_SHOWN = 10


class LostVote(NamedTuple):
    """A vote that was lost, in whole or in part. Its times are 0 where they are unknown."""

    task: TaskId
    annotator: AnnotatorId
    labels: Sequence[str]
    is_ground_truth: bool
    cast_at: float = 0.0
    saved_at: float = 0.0


@dataclass(frozen=True)
class Loss:
    """The votes that one question lost, as a warning.

    Attributes
    ----------
    tasks
        How many tasks lost votes, and were not settled by ground truth.
    options
        The ``--map-label`` options that mend the loss, with ``NEW`` for a name that is unknown.
    """

    question: str
    labels: Sequence[str]
    tasks: int
    options: str

    @classmethod
    def of(
        cls, question: Question, poll: Poll | None, lost: Sequence[LostVote], tasks: int
    ) -> Loss:
        labels = sorted({label for vote in lost for label in vote.labels})
        new_labels = _new_labels(question, poll, max(vote.cast_at for vote in lost))
        pairs = (
            write_pair(old, _likely_new_name(old, new_labels))
            for old in labels[:_LABELS_SHOWN]
            if old
        )
        options = " ".join(f"--map-label {shlex.quote(pair)}" for pair in pairs)
        return cls(question.name, labels, tasks, options)

    @property
    def title(self) -> str:
        return f"{plural(self.tasks, 'task')} lost votes to a label that is no longer offered"

    @property
    def advice(self) -> str:
        """The cause and the fix, as text that ``options`` should follow."""
        names = listing(map(repr, self.labels), _LABELS_SHOWN)
        effect = ", and their tasks are marked lost-votes and held in doubt" if self.tasks else ""
        mend = "If a class was renamed or merged, this mends it, with its present name after the =:"
        return (
            f"Question {self.question!r} does not offer {names}, so those votes are left "
            f"out{effect}. {mend if self.options else 'Give every option an alias.'}"
        )

    def __str__(self) -> str:
        lead = f"{self.title}. " if self.tasks else ""
        return f"{lead}{self.advice} {self.options}".rstrip()


def counted_shares(poll: Poll | None, lost: Sequence[LostVote]) -> dict[TaskId, float]:
    """For each task that lost votes, return the share of its annotators who lost none.

    A task with usable ground truth is left out, and one that lost its ground truth gets 0.
    """
    affected: dict[TaskId, set[AnnotatorId]] = defaultdict(set)
    for vote in lost:
        affected[vote.task].add(vote.annotator)
    voters = {task: set(names) for task, names in affected.items()}
    settled = set()
    for task, annotator, is_ground_truth in _votes_on(poll, affected) if poll else ():
        voters[task].add(annotator)
        if is_ground_truth:
            settled.add(task)
    shares = {t: 1 - len(affected[t]) / len(voters[t]) for t in affected if t not in settled}
    return shares | {vote.task: 0.0 for vote in lost if vote.is_ground_truth}


def _votes_on(
    poll: Poll, tasks: Mapping[TaskId, Any]
) -> Iterator[tuple[TaskId, AnnotatorId, bool]]:
    items, annotators = poll.items, poll.annotators
    for row in np.flatnonzero(np.array([item.task in tasks for item in items.names])[items.codes]):
        task, annotator = (
            items.names[items.codes[row]].task,
            annotators.names[annotators.codes[row]],
        )
        yield task, annotator, bool(poll.is_ground_truth[row])


def _new_labels(question: Question, poll: Poll | None, since: float) -> list[str]:
    """The options that nobody chose as long as the lost labels were being chosen."""
    earlier = poll.answers.take(np.flatnonzero(~(poll.cast_at > since))).compact() if poll else None
    used = {x for answer in (earlier.names if earlier else ()) for x in labels_in(question, answer)}
    offered = (option for options in question.label_sets for option in options.options)
    return [label for label in dict.fromkeys(map(show_label, offered)) if label not in used]


def _likely_new_name(old: str, new_labels: Sequence[str]) -> str:
    """Return the only new label under the old one's parent, or else one spelt much like it."""
    siblings = [new for new in new_labels if new.rpartition(" / ")[0] == old.rpartition(" / ")[0]]
    names = {new.rpartition(" / ")[2].casefold(): new for new in siblings or new_labels}
    if len(siblings) == 1:
        return siblings[0]
    alike = difflib.get_close_matches(old.rpartition(" / ")[2].casefold(), names, 1, cutoff=0.8)
    return names[alike[0]] if alike else "NEW"
