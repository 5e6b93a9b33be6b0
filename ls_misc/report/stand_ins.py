"""Keep people's names out of a report.

The figures are made with stand-ins for names. What is left to do afterwards is the ids, and the
text that we did not write around a name: titles, task data and warnings.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ls_misc.decide.decision import Decision
from ls_misc.records.tasks import AnnotatorId
from ls_misc.report.build import Origin, build_report
from ls_misc.report.figures import QuestionReport, Report
from ls_misc.report.rewrite import Path, rewritten

_WITHHELD = "A remark on the files or the logins is left out of the report, as it may name people."

_NOUN = "Annotator"
# Consonants spell no word, and nobody's name.
_LETTERS, _SHORT, _LONG = "BCDFGHJKLMNPRSTVWXZ", 3, 8
# Anything shorter is as likely to be an ordinary word or a number.
_SHORTEST_NAME = 3
_WORD = re.compile(r"[^\W_]+")
_ON_PEOPLE = re.compile(r"(?i)annotator|reviewer|login|\buser|\b(file|folder|column)|@|\w[./]\w")
# A task whose number is taken in another export is called after its own file.
_TASK_IN_FILE = re.compile(r"(?<=\d in ).+")
_GROUPS = {"values", "name", "version"}
_CONTENT = {"tasks", "sketch", "about", "label", "answer", "vote", "mistakes"}
_NOT_TEXT = {"address", "url", "medium", "standing"}


def _code(key: object, length: int = _SHORT) -> str:
    digest = hashlib.sha256(ascii(str(key)).encode()).digest()
    return "".join(_LETTERS[byte % len(_LETTERS)] for byte in digest[:length])


class Anonymous(NamedTuple):
    """A report, and what only its maker may see: each stand-in's person, and some warnings."""

    report: Report
    who_is_who: dict[str, str]
    withheld: list[str]


def build_anonymously(decision: Decision, method: str, origin: Origin) -> Anonymous:
    polls = decision.polls.by_question.values()
    keys = [key for poll in polls for key in poll.without_gold().annotators.names]
    keys += [*origin.names, *filter(None, origin.work.annotators.names if origin.work else ())]
    stand_ins = _StandIns(
        {key: [origin.names.get(key, ""), *origin.other_names.get(key, ())] for key in keys}
    )
    # A file is often called after the person whose work it holds.
    title = stand_ins.in_title(origin.title) if origin.project else "Votes"
    report = build_report(decision, method, replace(origin, title=title, names=stand_ins.names))
    who = {one.name: origin.names.get(one.id) or str(one.id) for one in report.people}
    withheld = list(filter(stand_ins.may_be_in, report.summary.lesser_warnings))
    return Anonymous(stand_ins.cleared(report, withheld), dict(sorted(who.items())), withheld)


class _StandIns:
    """``spellings`` has what else each person goes by, such as their name and their email.

    A stand-in depends only on the id, so it stays the same as people come and go.
    """

    def __init__(self, spellings: Mapping[AnnotatorId, Iterable[str]]) -> None:
        uses = Counter(map(_code, spellings))
        self.names = {
            key: f"{_NOUN} {_code(key, _SHORT if uses[_code(key)] == 1 else _LONG)}"
            for key in spellings
        }
        self._by_word: dict[str, dict[str, str]] = defaultdict(dict)
        for key, known in spellings.items():
            for name in (str(key), *known):
                login = name.partition("@")[0]
                forms = [f for f in (name, login) if len(f) >= _SHORTEST_NAME and not f.isdecimal()]
                for word in _WORD.findall(login.casefold()):
                    self._by_word[word] |= dict.fromkeys(forms, self.names[key])

    def cleared(self, report: Report, withheld: Collection[str]) -> Report:
        """The report, which was made with these ``names``, with no other trace of the people."""
        classes = {word for one in report.questions for word in _words_of_classes(one)}

        def masked(real: str, stand_in: str) -> str:
            # Somebody's email may be billing@, beside a class "Billing". The length stays, because
            # marks know their place in a text by counting.
            return r"\g<0>" if real.casefold() in classes else "•" * len(real)

        def change(path: Path, value: Any) -> Any:
            if path[-1] == "id" or path == ("attention", "annotators"):
                return self.names.get(value, value)
            if not isinstance(value, str) or path[-1] in _NOT_TEXT:
                return value
            if path[-1] == "task":
                return _task(value)
            if path[-1] in _GROUPS and path[0] in ("results", "models"):
                return self._replaced(value, lambda real, stand_in: stand_in)
            if not _CONTENT.isdisjoint(path):
                return self._replaced(value, masked)
            return _WITHHELD if value in withheld else value

        copy = rewritten(report, change)
        tasks = {_task(task): content for task, content in copy.tasks.items()}
        # An option that acts on a person has their id in it.
        attention = [replace(f, command=None) if f.annotators else f for f in copy.attention]
        return replace(copy, tasks=tasks, attention=attention)

    def may_be_in(self, warning: str) -> bool:
        """Whether it speaks of people or files at all, as a bare id cannot be told from a count."""
        return bool(_ON_PEOPLE.search(warning) or self._named_in(warning))

    def _named_in(self, text: str) -> list[tuple[str, str]]:
        """Each spelling that the text has, the longest first, with its stand-in."""
        folded = text.casefold()
        words = self._by_word.keys() & _WORD.findall(folded)
        found = {
            p for word in words for p in self._by_word[word].items() if p[0].casefold() in folded
        }
        return sorted(found, key=lambda pair: (-len(pair[0]), pair))

    def _replaced(self, text: str, by: Callable[[str, str], str]) -> str:
        for real, stand_in in self._named_in(text):
            text = re.sub(rf"(?i)(?<![^\W_]){re.escape(real)}(?![^\W_])", by(real, stand_in), text)
        return text

    def in_title(self, title: str) -> str:
        """A title may call somebody by a part of their name, which several may share."""

        def stand_in(found: re.Match[str]) -> str:
            word = found[0]
            people = set(self._by_word.get(word.casefold(), {}).values())
            if not people or len(word) < _SHORTEST_NAME or word.isdecimal() or word == _NOUN:
                return word
            return people.pop() if len(people) == 1 else "•••"

        return _WORD.sub(stand_in, self._replaced(title, lambda real, stand_in: stand_in))


def _words_of_classes(question: QuestionReport) -> list[str]:
    rows = question.distribution.rows if question.distribution else ()
    names = [*(row.label for row in rows), *question.titles.values()]
    return _WORD.findall(" ".join(names).casefold())


def _task(task: str) -> str:
    return _TASK_IN_FILE.sub(lambda file: f"file {_code(file[0])}", task)
