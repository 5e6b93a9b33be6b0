"""What a report calls the classes of one question.

Label Studio stores an option's alias, if it has one. Figures give that *label*, for scripts.
Sentences, sketches and the page give the *title*, which is what annotators see.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from ls_misc.quality.stand_ins import StandIns
from ls_misc.questions.base import Question
from ls_misc.questions.similarity import Title


class ClassNames:
    """The label and the title of each class, and of each answer that was added.

    Parameters
    ----------
    titles
        What annotators see for each option that is stored as something else.
    stand_ins, public
        With stand-ins, they replace every text but the ``public`` options.

    Attributes
    ----------
    by_label
        The titles that differ from their labels, for the page.
    """

    def __init__(
        self,
        titles: Mapping[str, str] = {},
        stand_ins: StandIns | None = None,
        public: Iterable[str] = (),
    ) -> None:
        self.option_titles, self.by_label = titles, dict(titles)
        self._stand_ins = stand_ins
        self._labels = {option: option for option in public}

    def label(self, stored: str) -> str:
        if self._stand_ins is None or not stored:
            return stored
        return self._labels.get(stored) or f"Answer {self._stand_ins.code(stored)}"

    def title(self, stored: str) -> str:
        label = self.label(stored)
        return self.by_label.get(label, label)

    def add(self, question: Question, answers: Iterable[Any]) -> None:
        """Learn the names of answers that consist of several options, such as "cat; dog"."""
        if not (self.option_titles or self._stand_ins):
            return
        for answer in filter(None, answers):
            namers: list[Title] = [str, self.label, self.title]
            forms = (question.inner.texts_of(answer, name) for name in namers)
            for stored, label, title in zip(*forms, strict=True):
                self._labels.setdefault(stored, label)
                if title != label:
                    self.by_label.setdefault(label, title)
