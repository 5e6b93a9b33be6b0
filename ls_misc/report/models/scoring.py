"""Score every model version by the people's votes, beside the people themselves."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ls_misc.decide.decision import Decision
from ls_misc.engine.data import NO_GOLD, BoolArray, FloatArray, IntArray
from ls_misc.engine.quality.intervals import share_by_task
from ls_misc.engine.quality.replacement import alt_test, remaining
from ls_misc.errors import TooLargeError
from ls_misc.polls.columns import Column, join, positions
from ls_misc.polls.regions import Drawing
from ls_misc.quality.base import estimate_of
from ls_misc.quality.figures import Listing
from ls_misc.quality.names import Names
from ls_misc.questions.base import compare_columns
from ls_misc.report.models.challenges import Challenges
from ls_misc.report.models.exam import Exam, exam_on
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
            if exam := exam_on(question, decision):
                answers = [*exam.models.answers.names, *exam.people.answers.names]
                names.classes_of(question.name).add(question, answers)
                questions.append(_Examiner(exam, names).report(question.name))
        except TooLargeError as error:  # What a model drew must not cost the people their report.
            refused[question.name] = str(error)
    questions = [one for one in questions if one.versions.total]
    return ModelReport(questions, list(notes_on(decision, questions, refused, names)))


class _Panel(NamedTuple):
    """Some ``counted`` votes. The rest has a row for each vote, and compares it with the others."""

    counted: BoolArray
    others: sparse.csr_array
    own: FloatArray
    commonest: FloatArray


class _Paper(NamedTuple):
    """One version's answers on some ``items``, and the people's ``votes`` there, ``at`` each."""

    items: IntArray
    to_consensus: FloatArray
    at: IntArray
    votes: IntArray
    to_votes: FloatArray


class _Examiner:
    def __init__(self, exam: Exam, names: Names) -> None:
        self.names = names
        self.people, consensus, self.models, self.question, self.outcome = exam
        self.title = names.classes_of(self.question.name).title
        people, models = self.people, self.models
        self.consensus, self.tasks = Column.of(consensus), Column.of(people.tasks).codes
        self.shown = ~self.consensus.holds([None])
        self.n_tasks = len(np.unique(self.tasks[self.shown]))
        items = positions(people.items.names, models.items.names)[models.items.codes]
        self.items = np.where(self.shown[items], items, -1)
        answered = np.isin(people.items.codes, self.items)
        self.everybody = self._panel(answered)
        # Those who start from any model's answer are no longer a check on each other.
        blind = answered & ~people.prelabelled
        self.blind = self.everybody if (blind == answered).all() else self._panel(blind)
        gold = people.gold[people.items.codes]
        rows = np.flatnonzero(answered & (gold != NO_GOLD))
        self.to_truth = np.zeros((len(people), 3))
        truths = Column(people.answers.names, gold[rows])
        self.to_truth[rows] = self._compare(people.answers.take(rows), truths)
        self.challenges = Challenges(exam, self.items, self.title)

    def report(self, question: str) -> ModelsOnQuestion:
        rows = np.flatnonzero(self.items >= 0)
        rows = rows[np.argsort(self.models.annotators.codes[rows], kind="stable")]
        versions = self.models.annotators.take(rows).compact()
        groups = np.split(rows, np.bincount(versions.codes).cumsum()[:-1])
        busiest = sorted(zip(versions.names, groups, strict=False), key=lambda e: -len(e[1]))
        scored = [self._model(str(name), own) for name, own in busiest[:_MOST_VERSIONS]]
        return ModelsOnQuestion(
            question=question,
            measure=self.question.describe_score(self.outcome),
            tasks=self.n_tasks,
            versions=Listing(len(busiest), sorted(scored, key=_least_merit, reverse=True)),
            challenges=self.challenges.listing(self.names),
        )

    def _compare(self, given: Column[Any], true: Column[Any]) -> FloatArray:
        """The hits, trials and loss of each pair. On a scale, the loss is the squared error."""
        found = compare_columns(self.question, self.outcome, given, true)
        loss = found.distance if self.question.scale == "nominal" else found.distance**2
        return np.column_stack([found.hits, found.trials, loss])

    def _panel(self, counted: BoolArray) -> _Panel:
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
        # No drawing fits another task, so what takes no effort there is to draw nothing.
        idle = Drawing() if self.question.is_drawn else usual
        commonest = Column([idle], np.zeros(len(rows), np.int64))
        to_commonest[rows] = self._compare(commonest, answers.take(rows))[:, _LOSS]
        return _Panel(counted, others, own, others @ to_commonest)

    def _model(self, version: str, rows: IntArray) -> Model:
        items, answers = self.items[rows], self.models.answers.take(rows)
        agreed, (at, votes) = self.consensus.take(items), join(items, self.people.items.codes)
        to_votes = self._compare(answers.take(at), self.people.answers.take(votes))
        paper = _Paper(items, self._compare(answers, agreed), at, votes, to_votes)
        n_seen = int(self.people.prelabel.take(votes).holds([version]).sum())
        n_prompted = int((~self.blind.counted[votes]).sum())
        n_tasks = len(np.unique(self.tasks[items]))
        left_out, to_others = self._left_out(paper, self.blind)
        gaps = self.blind.own[left_out, _LOSS], to_others[:, _LOSS], self.blind.commonest[left_out]
        who, tasks = self.people.annotators.codes[left_out], self._tasks_of(left_out)
        blind, test = self._scores(paper, self.blind), alt_test(who, tasks, np.array(gaps))
        model = Model(
            version=self.names.model(version),
            tasks=n_tasks,
            votes=int((~self.people.is_gold[votes]).sum()),
            seen=n_seen,
            seen_other=n_prompted - n_seen,
            scores=self._scores(paper, self.everybody) if n_prompted else blind,
            blind=blind if n_prompted else None,
            verdict=verdict_of(test, blind.others, n_prompted, n_tasks / self.n_tasks),
            mistakes=self._mistakes(answers, agreed, paper.to_consensus),
        )
        # A model that is mostly wrong disputes nothing, however sure it is.
        if not (overall := model.scores.consensus) or (overall.model.high or 0) >= 0.5:
            self.challenges.hear(rows, paper.to_consensus, self._to_people(paper, self.blind))
        return model

    def _tasks_of(self, votes: IntArray) -> IntArray:
        return self.tasks[self.people.items.codes[votes]]

    def _left_out(self, paper: _Paper, panel: _Panel) -> tuple[IntArray, FloatArray]:
        """The votes that leave others on their item, and how the model compares with those."""
        starts = panel.others.indptr
        rows = paper.votes[starts[paper.votes + 1] > starts[paper.votes]]
        return rows, panel.others[rows][:, paper.votes] @ paper.to_votes

    def _to_people(self, paper: _Paper, panel: _Panel) -> FloatArray:
        """Item by item: with the consensus or, where not all votes count, with those that do."""
        counted, found = panel.counted[paper.votes], np.zeros_like(paper.to_consensus)
        np.add.at(found, paper.at[counted], paper.to_votes[counted])
        n_counted = np.bincount(paper.at, counted)[:, None]
        is_whole = n_counted == np.bincount(paper.at)[:, None]
        return np.where(is_whole, paper.to_consensus, found / np.maximum(n_counted, 1))

    def _scores(self, paper: _Paper, panel: _Panel) -> Scores:
        counted, is_ground_truth = (
            panel.counted[paper.votes],
            self.people.is_ground_truth[paper.votes],
        )
        known = counted & is_ground_truth
        checked = paper.votes[counted & ~is_ground_truth & np.isin(paper.at, paper.at[known])]
        judged = np.bincount(paper.at, counted & ~self.people.is_gold[paper.votes]) > 0
        left_out, to_others = self._left_out(paper, panel)
        tasks = self._tasks_of(left_out)
        return Scores(
            _score((self.tasks[paper.items[judged]], self._to_people(paper, panel)[judged])),
            _score(
                (self._tasks_of(paper.votes[known]), paper.to_votes[known]),
                (self._tasks_of(checked), self.to_truth[checked]),
            ),
            _score((tasks, to_others), (tasks, panel.own[left_out])),
        )

    def _mistakes(self, given: Column[Any], true: Column[Any], found: FloatArray) -> list[Mistake]:
        if self.names.is_anonymous and self.question.inner.result_type == "textarea":
            return []  # They quote the words.
        wrong = np.flatnonzero(found[:, _HITS] < found[:, _TRIALS])
        ours, truths = (
            [one.names[code] for code in one.codes[wrong].tolist()] for one in (given, true)
        )
        counts = Counter(
            self.question.mistakes(self.outcome, ours, truths, self.title) if len(wrong) else ()
        )
        return [Mistake(*entry) for entry in counts.most_common(_MOST_MISTAKES)]


def _score(*sides: tuple[IntArray, FloatArray]) -> Score | None:
    """From the tasks and comparisons of the model, and then perhaps of the annotators."""
    tasks, found = map(np.concatenate, zip(*sides, strict=True))
    if not len(tasks):
        return None
    groups = np.repeat(np.arange(len(sides)), [len(own) for own, _ in sides])
    shares = share_by_task(groups, tasks, found[:, _HITS], found[:, _TRIALS], 2)
    model = estimate_of(shares, 0)
    return Score(len(np.unique(tasks)), model, estimate_of(shares, 1)) if model else None


def _least_merit(model: Model) -> tuple[float, float]:
    """The low end of its interval, so that a few lucky or flattering tasks do not put it first."""
    blind, whole = (model.blind or model.scores).consensus, model.scores.consensus
    return (blind.model.low or 0) if blind else 0, whole.model.value if whole else 0
