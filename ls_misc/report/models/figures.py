"""The figures on other models, as plain data. The report's JSON has them field for field."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ls_misc.quality.figures import Estimate, Listing
from ls_misc.records.tasks import TaskId


@dataclass(frozen=True)
class Score:
    """How well the ``model`` matches on some ``tasks``, and how well annotators do on them."""

    tasks: int
    model: Estimate
    annotator: Estimate | None = None


@dataclass(frozen=True)
class Scores:
    """A model's scores against the consensus, the ground truth, and the ``others``.

    For ``others`` each annotator is left out in turn, and both are compared with the rest.
    """

    consensus: Score | None
    ground_truth: Score | None
    others: Score | None


@dataclass(frozen=True)
class Verdict:
    """Whether a model could replace an annotator, with the test's figures if it was run."""

    answer: Literal["yes", "no", "unknown"]
    reason: str
    annotators: int = 0
    winning_rate: float | None = None
    advantage_probability: float | None = None
    epsilon: float | None = None


@dataclass(frozen=True)
class Mistake:
    """``text`` follows the model's name in a sentence."""

    text: str
    count: int


@dataclass(frozen=True, kw_only=True)
class Model:
    """One version on one question.

    Of the people's ``votes`` on the ``tasks`` that it answers, some were cast after its answer was
    ``seen``, and some after another model's. If there are any, ``blind`` leaves them out.
    """

    version: str
    tasks: int
    votes: int
    seen: int
    seen_other: int
    scores: Scores
    blind: Scores | None
    verdict: Verdict
    mistakes: Sequence[Mistake]


@dataclass(frozen=True, kw_only=True)
class DisputedVote:
    """A lone ``vote``, the surest model that disputes it, and how many ``others`` do.

    The confidence is the prediction's score, or else the model's record with that answer.
    """

    task: TaskId
    item: str | None
    annotator: str
    vote: str
    version: str
    answer: str
    confidence: float
    basis: Literal["score", "record"]
    others: int


@dataclass(frozen=True, kw_only=True)
class ModelsOnQuestion:
    """The models on a question that people answered on ``tasks``, best ``versions`` first."""

    question: str
    measure: str
    tasks: int
    versions: Listing[Model]
    challenges: Listing[DisputedVote]


@dataclass(frozen=True)
class ModelReport:
    """``notes`` say what could not be scored."""

    questions: Sequence[ModelsOnQuestion]
    notes: Sequence[str]
