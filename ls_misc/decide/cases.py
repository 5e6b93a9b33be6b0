"""Read votes as the cases in which a change of guideline shows. See ``engine/quality/steps.py``."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ls_misc.collect.polls import Polls
from ls_misc.engine.content.tokens import TextSpans, Tokens, tokenise
from ls_misc.engine.data import BoolArray, IntArray
from ls_misc.engine.quality.steps import Cases
from ls_misc.engine.regions.runs import ranges
from ls_misc.polls.columns import Column, join
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Poll
from ls_misc.questions.base import Question
from ls_misc.questions.regions.question import drawn_among

# The label of a word that is in no span, and of an answer that has no class.
NO_LABEL = ""
# The labels of a number, by the side of the median that it is on.
LOW, HIGH = "low", "high"
# Only the start of a long text is read.
_TOKENS_OF_A_TEXT = 2000
# A sample has at most about this many votes, and this many characters in their texts.
_SAMPLED_VOTES, _SAMPLED_CHARACTERS = 20_000, 1_000_000


@dataclass(frozen=True, eq=False)
class CaseReader:
    """The votes on a question, with the superseded ones, and each item's text, if any."""

    question: Question
    poll: Poll[Any]
    texts: list[str]

    @classmethod
    def of(cls, question: Question, outcome: Outcome, polls: Polls) -> CaseReader:
        poll, content = outcome.cast, polls.content.get(question.name)
        if superseded := polls.superseded.get(question.name):
            poll = superseded.followed_by(poll)
        # Shapes on a picture do not lie on the words of a caption.
        if any("text" not in drawn.shape.objects for drawn in drawn_among([question])):
            content = None
        values = map((content.values if content else {}).get, poll.tasks)
        return cls(question, poll, [text if isinstance(text, str) else "" for text in values])

    @cached_property
    def labels(self) -> Column[str]:
        """The labels of all distinct answers, one after the other. Code 0 is ``NO_LABEL``."""
        found = Column.of([NO_LABEL, *(label for own in self._by_answer for label in own)])
        return Column(found.names, found.codes[1:])

    @cached_property
    def _by_answer(self) -> list[list[str]]:
        """The labels of each distinct answer. A text, a date or a ranking has none."""
        inner, answers = self.question.inner, self.poll.answers
        if inner.has_classes:
            return [list(inner.labels_of(answer)) or [NO_LABEL] for answer in answers.names]
        if not inner.is_plain:
            return [[] for _ in answers.names]
        median = np.median(np.array(answers.names, float)[answers.codes])
        return [[HIGH if number > median else LOW] for number in answers.names]

    @cached_property
    def _label_answers(self) -> IntArray:
        """The answer that each entry of ``labels`` belongs to."""
        return np.repeat(np.arange(len(self._by_answer)), list(map(len, self._by_answer)))

    def n_parts(self, votes: BoolArray) -> int:
        """Into how many parts to cut these votes, so that each is quick to read."""
        lengths = np.fromiter(map(len, self.texts), int)[self.poll.items.codes[votes]]
        return 1 + int(max(len(lengths) / _SAMPLED_VOTES, lengths.sum() / _SAMPLED_CHARACTERS))

    def sample(self, votes: BoolArray) -> IntArray:
        """The rows of these votes, or of those on evenly spread items if they are many."""
        items = np.unique(self.poll.items.codes[votes])[:: self.n_parts(votes)]
        return np.flatnonzero(votes & np.isin(self.poll.items.codes, items))

    def overall(self, rows: IntArray) -> Cases:
        """A case for each label of these votes, all in one context."""
        votes, entries = join(self.poll.answers.codes[rows], self._label_answers)
        return self._cases(rows[votes], np.zeros(len(votes), np.int64), self.labels.codes[entries])

    def by_word(self, rows: IntArray) -> Cases:
        """A case for each word of these votes' texts, with its span's label or else the vote's."""
        items, text_of_vote = np.unique(self.poll.items.codes[rows], return_inverse=True)
        tokens, words = self._words(items)
        if not self.question.is_drawn:
            labelled = self.overall(rows)
            case, token = join(items.searchsorted(labelled.items), tokens.texts)
            return labelled.select(case)._replace(contexts=words[token])
        # Each vote gets its own copy of its text's tokens, to lay its spans over.
        vote, token = join(text_of_vote, tokens.texts)
        labels = np.zeros(len(vote), np.int64)
        if len(vote):
            spans = self._spans(rows)
            first, stop = Tokens(vote, tokens.starts[token], tokens.ends[token]).within(spans)
            span, inside = ranges(first, stop - first)
            labels[inside] = spans.labels[span]
        return self._cases(rows[vote], words[token], labels)

    def spelled(self, contexts: IntArray, rows: IntArray) -> list[str]:
        """The word that each of these contexts stands for in the texts of these votes."""
        items = np.unique(self.poll.items.codes[rows])
        tokens, words = self._words(items)
        firsts = ((words == context).argmax() for context in contexts)
        return [
            self.texts[items[tokens.texts[t]]][tokens.starts[t] : tokens.ends[t]] for t in firsts
        ]

    def _words(self, items: IntArray) -> tuple[Tokens, IntArray]:
        """The tokens of these items' texts, and a hash of each one's word."""
        texts = [self.texts[item] for item in items.tolist()]
        if not any(texts):
            nothing = np.zeros(0, np.int64)
            return Tokens(nothing, nothing, nothing), nothing
        tokens, features = tokenise(texts, _TOKENS_OF_A_TEXT)
        words, *_ = features.T
        return tokens, words

    def _spans(self, rows: IntArray) -> TextSpans:
        """The marks of these votes. A span's text is the position of its vote in ``rows``."""
        answers, codes = self.poll.answers, {name: at for at, name in enumerate(self.labels.names)}
        spans = []
        for number, answer in enumerate(answers.codes[rows].tolist()):
            for mark, label in zip(answers.names[answer], self._by_answer[answer], strict=False):
                start, end = mark.place.shape
                spans.append((number, start, end, codes[label]))
        return TextSpans.of(spans)

    def _cases(self, votes: IntArray, contexts: IntArray, labels: IntArray) -> Cases:
        poll = self.poll
        items, annotators = poll.items.codes[votes], poll.annotators.codes[votes]
        return Cases(votes, items, annotators, poll.saved_at[votes], contexts, labels)
