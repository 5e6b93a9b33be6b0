"""The lone votes that a confident model disputes."""

import numpy as np

from ls_misc.engine.data import NO_GOLD, FloatArray, IntArray
from ls_misc.engine.fusion.tally import TOLERANCE
from ls_misc.polls.poll import Poll
from ls_misc.quality.figures import Listing
from ls_misc.quality.names import Names
from ls_misc.questions.similarity import Title
from ls_misc.report.models.aligned import AlignedAnswers
from ls_misc.report.models.figures import DisputedVote
from ls_misc.settings import DOUBTFUL
from ls_misc.wording import shortened

_MOST_LISTED, _LONGEST_ANSWER = 100, 400
# A model's accuracy with one answer is shrunk toward its overall accuracy, by this many answers.
_PRIOR_ANSWERS = 10


class DisputeFinder:
    """Collects each version's confidence in its answers, and then lists the disputed votes.

    ``items`` has the people's item for each of the models' answers.
    """

    def __init__(self, aligned: AlignedAnswers, items: IntArray, title: Title) -> None:
        self._aligned, self._items, self._title = aligned, items, title
        self._differs, self._has_score = np.zeros((2, len(items)), bool)
        self._confidence = np.zeros(len(items))

    def add_version(self, rows: IntArray, to_consensus: FloatArray, to_blind: FloatArray) -> None:
        """Record how sure a version is of the answers in ``rows``.

        That is the prediction's score, or else how often people agree when the version gives that
        answer. The comparisons have the columns hits, trials and loss.
        """
        models, (hits, trials, _) = self._aligned.models, to_consensus.T
        self._differs[rows] = trials - hits > trials / TOLERANCE
        hits, trials, _ = to_blind.T
        codes = np.unique(models.answers.codes[rows], return_inverse=True)[1]
        # Leave each answer's own item out of the accuracy.
        won, tried = (np.bincount(codes, each)[codes] - each for each in (hits, trials))
        usual = hits.sum() / (trials.sum() + 1)
        record = (won + _PRIOR_ANSWERS * usual) / (tried + _PRIOR_ANSWERS)
        scores = models.score[rows]
        are_probabilities = (scores > 0).any() and not ((scores < 0) | (scores > 1)).any()
        self._has_score[rows] = are_probabilities & ~np.isnan(scores)
        self._confidence[rows] = np.where(self._has_score[rows], scores, record)

    def listing(self, names: Names) -> Listing[DisputedVote]:
        """List the disputed votes, surest first, unless most confident models back the vote."""
        people, items = self._aligned.people, self._items
        is_lone = (people.votes_per_item == 1) & (people.gold == NO_GOLD)
        sure = np.flatnonzero(is_lone[items] & (self._confidence >= DOUBTFUL))
        rows = sure[self._differs[sure]]
        n_against, n_sure = (np.bincount(items[r], minlength=len(is_lone)) for r in (rows, sure))
        rows = rows[(2 * n_against >= n_sure)[items[rows]]]
        rows = rows[np.argsort(-self._confidence[rows], kind="stable")]
        rows = rows[np.sort(np.unique(items[rows], return_index=True)[1])]
        listed = rows[:_MOST_LISTED].tolist()
        return Listing(len(rows), [self._row(r, int(n_against[items[r]]), names) for r in listed])

    def _row(self, row: int, n_against: int, names: Names) -> DisputedVote:
        people, models = self._aligned.people, self._aligned.models
        task, part = people.items.names[self._items[row]]
        vote = int(people.items.codes.searchsorted(self._items[row]))

        def answer_text(poll: Poll, at: int) -> str:
            answer = poll.answers.names[poll.answers.codes[at]]
            return shortened(self._title(self._aligned.question.show(answer)), _LONGEST_ANSWER)

        return DisputedVote(
            task=names.task(task),
            item=None if part is None else str(getattr(part, "id", part)),
            annotator=names.person(people.annotators.names[people.annotators.codes[vote]]),
            vote=answer_text(people, vote),
            version=names.model(str(models.annotators.names[models.annotators.codes[row]])),
            answer=answer_text(models, row),
            confidence=round(float(self._confidence[row]), 4),
            basis="score" if self._has_score[row] else "record",
            others=n_against - 1,
        )
