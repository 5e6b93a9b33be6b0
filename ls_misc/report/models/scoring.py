"""Score every model version against the people's votes, and score the people in the same way."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ls_misc.decide.decision import Decision
from ls_misc.engine.data import NO_GOLD, BoolArray, FloatArray, IntArray
from ls_misc.engine.quality.alternative_annotator import alt_test, remaining
from ls_misc.engine.quality.intervals import share_by_task
from ls_misc.errors import TooLargeError
from ls_misc.polls.columns import Column, join, positions
from ls_misc.quality.base import estimate_of
from ls_misc.quality.figures import Listing
from ls_misc.quality.names import Names
from ls_misc.questions.base import compare_columns
from ls_misc.questions.regions.answers import Drawing
from ls_misc.report.models.aligned import AlignedAnswers, align
from ls_misc.report.models.disputes import DisputeFinder
from ls_misc.report.models.figures import (
    Mistake,
    Model,
    ModelReport,
    ModelsOnQuestion,
    Score,
    Scores,
)
from ls_misc.report.models.text import notes_on, verdict_of

_MOST_VERSIONS, _MOST_MISTAKES = 500, 3
# The columns of a comparison.
_HITS, _TRIALS, _LOSS = range(3)


def report_on_models(decision: Decision, names: Names) -> ModelReport:
    """Score the models by a ``decision`` that is the people's own."""
    questions, refused = [], {}
    for question, _ in decision:
        try:
            if aligned := align(question, decision):
                answers = [*aligned.models.answers.names, *aligned.people.answers.names]
                names.classes_of(question.name).add(question, answers)
                questions.append(_Scorer(aligned, names).report(question.name))
        except TooLargeError as error:  # What a model drew must not cost the people their report.
            refused[question.name] = str(error)
    questions = [one for one in questions if one.versions.total]
    return ModelReport(questions, list(notes_on(decision, questions, refused, names)))


class _Baseline(NamedTuple):
    """How some of the people's votes compare with each other. Each array has a row for each vote.

    Attributes
    ----------
    counted
        Which votes count.
    others
        The weights with which to average over the other counted votes on the same item.
    own
        The vote's mean comparison with those others.
    commonest
        The mean loss that always giving the commonest answer would have against those others.
    """

    counted: BoolArray
    others: sparse.csr_array
    own: FloatArray
    commonest: FloatArray


class _ModelAnswers(NamedTuple):
    """How one version's answers compare with the people's.

    Attributes
    ----------
    items, to_consensus
        For each of its answers, the people's item and the comparison with the consensus.
    at, votes, to_votes
        For each vote on those items: the version's answer, the poll's row, and their comparison.
    """

    items: IntArray
    to_consensus: FloatArray
    at: IntArray
    votes: IntArray
    to_votes: FloatArray


class _Scorer:
    """Scores the model versions on one question."""

    def __init__(self, aligned: AlignedAnswers, names: Names) -> None:
        self.names = names
        self.people, consensus, self.models, self.question, self.outcome = aligned
        self.title = names.classes_of(self.question.name).title
        people, models = self.people, self.models
        self.consensus, self.tasks = Column.of(consensus), Column.of(people.tasks).codes
        self.shown = ~self.consensus.holds([None])
        self.n_tasks = len(np.unique(self.tasks[self.shown]))
        items = positions(people.items.names, models.items.names)[models.items.codes]
        self.items = np.where(self.shown[items], items, -1)
        answered = np.isin(people.items.codes, self.items)
        self.everybody = self._baseline(answered)
        # Those who start from any model's answer are no longer a check on each other.
        blind = answered & ~people.prelabelled
        self.blind = self.everybody if (blind == answered).all() else self._baseline(blind)
        gold = people.gold[people.items.codes]
        rows = np.flatnonzero(answered & (gold != NO_GOLD))
        self.to_truth = np.zeros((len(people), 3))
        true_answers = Column(people.answers.names, gold[rows])
        self.to_truth[rows] = self._compare(people.answers.take(rows), true_answers)
        self.disputes = DisputeFinder(aligned, self.items, self.title)

    def report(self, question: str) -> ModelsOnQuestion:
        rows = np.flatnonzero(self.items >= 0)
        rows = rows[np.argsort(self.models.annotators.codes[rows], kind="stable")]
        versions = self.models.annotators.take(rows).compact()
        groups = np.split(rows, np.bincount(versions.codes).cumsum()[:-1])
        by_size = sorted(zip(versions.names, groups, strict=False), key=lambda e: -len(e[1]))
        scored = [self._model(str(name), own) for name, own in by_size[:_MOST_VERSIONS]]
        return ModelsOnQuestion(
            question=question,
            measure=self.question.describe_score(self.outcome),
            tasks=self.n_tasks,
            versions=Listing(len(by_size), sorted(scored, key=_lower_bound, reverse=True)),
            challenges=self.disputes.listing(self.names),
        )

    def _compare(self, given: Column[Any], true: Column[Any]) -> FloatArray:
        """The hits, trials and loss of each pair. On a scale, the loss is the squared error."""
        found = compare_columns(self.question, self.outcome, given, true)
        loss = found.distance if self.question.scale == "nominal" else found.distance**2
        return np.column_stack([found.hits, found.trials, loss])

    def _baseline(self, counted: BoolArray) -> _Baseline:
        answers = self.people.answers
        peers = counted & ~self.people.is_ground_truth & ~self.people.duplicated
        others = remaining(self.people.items.codes, peers)
        pairs = others.tocoo()
        ends = np.sort(answers.codes[np.array([pairs.row, pairs.col])], axis=0)
        compared = self._compare(*(Column(answers.names, codes) for codes in ends))
        own, to_commonest = np.zeros((len(peers), 3)), np.zeros(len(peers))
        np.add.at(own, pairs.row, compared * pairs.data[:, None])
        rows = np.unique(pairs.col).astype(np.int64)
        usual = answers.names[int(np.bincount(answers.codes[rows], minlength=1).argmax())]
        # No drawing fits another task, so the trivial answer for regions is to draw nothing.
        trivial = Drawing() if self.question.is_drawn else usual
        commonest = Column([trivial], np.zeros(len(rows), np.int64))
        to_commonest[rows] = self._compare(commonest, answers.take(rows))[:, _LOSS]
        return _Baseline(counted, others, own, others @ to_commonest)

    def _model(self, version: str, rows: IntArray) -> Model:
        """The figures on the version that gave the answers in these ``rows``."""
        items, answers = self.items[rows], self.models.answers.take(rows)
        agreed, (at, votes) = self.consensus.take(items), join(items, self.people.items.codes)
        to_votes = self._compare(answers.take(at), self.people.answers.take(votes))
        compared = _ModelAnswers(items, self._compare(answers, agreed), at, votes, to_votes)
        n_seen = int(self.people.prelabel.take(votes).holds([version]).sum())
        n_prelabelled = int((~self.blind.counted[votes]).sum())
        n_tasks = len(np.unique(self.tasks[items]))
        left_out, to_others = self._left_out(compared, self.blind)
        losses = (
            self.blind.own[left_out, _LOSS],
            to_others[:, _LOSS],
            self.blind.commonest[left_out],
        )
        who, tasks = self.people.annotators.codes[left_out], self._tasks_of(left_out)
        blind, test = self._scores(compared, self.blind), alt_test(who, tasks, np.array(losses))
        model = Model(
            version=self.names.model(version),
            tasks=n_tasks,
            votes=int((~self.people.is_gold[votes]).sum()),
            seen=n_seen,
            seen_other=n_prelabelled - n_seen,
            scores=self._scores(compared, self.everybody) if n_prelabelled else blind,
            blind=blind if n_prelabelled else None,
            verdict=verdict_of(test, blind.others, n_prelabelled, n_tasks / self.n_tasks),
            mistakes=self._mistakes(answers, agreed, compared.to_consensus),
        )
        # A model that is mostly wrong disputes nothing, however sure it is.
        if not (overall := model.scores.consensus) or (overall.model.high or 0) >= 0.5:
            self.disputes.add_version(
                rows, compared.to_consensus, self._to_people(compared, self.blind)
            )
        return model

    def _tasks_of(self, votes: IntArray) -> IntArray:
        return self.tasks[self.people.items.codes[votes]]

    def _left_out(
        self, compared: _ModelAnswers, baseline: _Baseline
    ) -> tuple[IntArray, FloatArray]:
        """The votes whose item has other votes, and how the model compares with those others."""
        starts = baseline.others.indptr
        rows = compared.votes[starts[compared.votes + 1] > starts[compared.votes]]
        return rows, baseline.others[rows][:, compared.votes] @ compared.to_votes

    def _to_people(self, compared: _ModelAnswers, baseline: _Baseline) -> FloatArray:
        """Compare each answer with the consensus, or with the counted votes if not all count."""
        counted, found = baseline.counted[compared.votes], np.zeros_like(compared.to_consensus)
        np.add.at(found, compared.at[counted], compared.to_votes[counted])
        n_counted = np.bincount(compared.at, counted)[:, None]
        is_whole = n_counted == np.bincount(compared.at)[:, None]
        return np.where(is_whole, compared.to_consensus, found / np.maximum(n_counted, 1))

    def _scores(self, compared: _ModelAnswers, baseline: _Baseline) -> Scores:
        """The scores against the consensus, the ground truth and the other annotators."""
        counted, is_ground_truth = (
            baseline.counted[compared.votes],
            self.people.is_ground_truth[compared.votes],
        )
        known = counted & is_ground_truth
        checked = compared.votes[
            counted & ~is_ground_truth & np.isin(compared.at, compared.at[known])
        ]
        judged = np.bincount(compared.at, counted & ~self.people.is_gold[compared.votes]) > 0
        left_out, to_others = self._left_out(compared, baseline)
        tasks = self._tasks_of(left_out)
        return Scores(
            _score(
                (self.tasks[compared.items[judged]], self._to_people(compared, baseline)[judged])
            ),
            _score(
                (self._tasks_of(compared.votes[known]), compared.to_votes[known]),
                (self._tasks_of(checked), self.to_truth[checked]),
            ),
            _score((tasks, to_others), (tasks, baseline.own[left_out])),
        )

    def _mistakes(self, given: Column[Any], true: Column[Any], found: FloatArray) -> list[Mistake]:
        """The commonest mistakes in the answers that the comparisons ``found`` to be wrong."""
        if self.names.is_anonymous and self.question.inner.result_type == "textarea":
            return []  # They quote the words.
        wrong = np.flatnonzero(found[:, _HITS] < found[:, _TRIALS])
        given_answers, true_answers = (
            [one.names[code] for code in one.codes[wrong].tolist()] for one in (given, true)
        )
        counts = Counter(
            self.question.mistakes(self.outcome, given_answers, true_answers, self.title)
            if len(wrong)
            else ()
        )
        return [Mistake(*entry) for entry in counts.most_common(_MOST_MISTAKES)]


def _score(*sides: tuple[IntArray, FloatArray]) -> Score | None:
    """The model's score and, if a second side is given, the annotators'.

    A side is the task of each comparison, and the comparisons.
    """
    tasks, found = map(np.concatenate, zip(*sides, strict=True))
    if not len(tasks):
        return None
    groups = np.repeat(np.arange(len(sides)), [len(own) for own, _ in sides])
    shares = share_by_task(groups, tasks, found[:, _HITS], found[:, _TRIALS], 2)
    model = estimate_of(shares, 0)
    return Score(len(np.unique(tasks)), model, estimate_of(shares, 1)) if model else None


def _lower_bound(model: Model) -> tuple[float, float]:
    """A key to rank by: the low end of the score's interval, and then the score.

    A few lucky tasks, or votes that began as the model's answer, then do not put a model first.
    """
    blind, whole = (model.blind or model.scores).consensus, model.scores.consensus
    return (blind.model.low or 0) if blind else 0, whole.model.value if whole else 0
