"""What a column's heading says about the column."""

import csv
import io
import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

_WORD = re.compile(r"[^\W\d_]+")
_HUMP = re.compile("(?<=[a-z])(?=[A-Z])")
_PERSON = re.compile(
    r"ann?ota[td](o|eu)r|ann|rater|coder|labell?er|worker|judge|reviewer|reader|expert|grader"
    r"|(e|a)valu?i?a[td]or|assessor|observer|participant|respondent|user"
)
_TASK = re.compile(
    "id|task|item|q|question|example|sample|doc|document|image|img|file|filename|url|text|sentence"
    "|tweet|picture|photo|jpe?g|png|wav"
)
_DETAIL = re.compile(
    "source|dataset|language|lang|topic|domain|genre|category|model|system|title|prompt|context"
    "|author|platform|country|year|age|gender|sex|length|difficulty"
)
_BOOKKEEPING = re.compile(
    "split|batch|round|session|index|unnamed|date|day|time|timestamp|created|updated|submitted"
    "|duration|seconds|secs?|ms|confidence|certainty|sure|notes?|comments?|remarks?|reason"
)
_SUMMARY = re.compile(
    "gold|truth|consensus|majority|final|adjudicated|resolved|agreed|agreement|mean|average|avg"
    "|median|sd|std|sum|total|count|prediction|predicted|confidence"
)
_RESULT = re.compile("label|class|result|outcome|verdict|decision|vote|winner|mode|mv|overall")
# Whole headings that never name an annotator. The empty one is among them.
_NOT_AN_ANNOTATOR = re.compile(
    "id|text|sentence|content|image|url|notes?|comments?|prediction"
    "|(gold|(ground)?truth|true|correct|expected|predicted|consensus|majority|final"
    "|result|outcome|verdict|decision|winner|overall)?(label|answer|class)?"
)
# What tells the members of a series apart: rater 1, coder A, fluencyB.
_COUNTER = re.compile(r"\d+|(?<=[\W_])[A-Za-z]$|(?<=[a-z])[A-Z]$")
# Two ways to cut a heading such as ann_2_topic: after its first part, or before its last.
_PARTS = [re.compile(rf"(.*{lazy}[^\W_])[\W_]+([^\W_].*)") for lazy in ("?", "")]


def fold(name: str) -> str:
    """A column name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold()) or name.strip()


def possible_annotators(headings: Collection[str]) -> list[str]:
    """The headings, but for those of task data, notes, gold labels and summaries."""
    series = set(in_series(headings))
    return [
        heading
        for heading in headings
        if not _NOT_AN_ANNOTATOR.fullmatch(fold(heading))
        and (heading in series or not names_a_summary(heading))
    ]


def names_a_person(heading: str) -> bool:
    return "@" in heading or _has(_PERSON, heading)


def names_a_task(heading: str) -> bool:
    return _has(_TASK, heading) and not names_a_person(heading)


def names_a_detail(heading: str) -> bool:
    """Whether it heads a task's data, or something about the task such as its source."""
    return names_a_task(heading) or _has(_DETAIL, heading) or names_bookkeeping(heading)


def names_bookkeeping(heading: str) -> bool:
    """Whether it heads a note, or says when, how fast or how surely the work was done."""
    return _has(_BOOKKEEPING, heading)


def names_an_id(heading: str) -> bool:
    return _has(re.compile("id"), heading)


def survey_questions(headings: Collection[str]) -> list[str]:
    """The headings that are questions, or numbered tasks such as Q1 and Q2."""
    numbered = set(filter(names_a_task, in_series(headings)))
    return [heading for heading in headings if heading in numbered or "?" in heading]


def names_a_summary(heading: str) -> bool:
    return _has(_SUMMARY, heading)


def names_a_result(heading: str) -> bool:
    """Whether it could head a consensus. It could head an annotator too, as ana_label does."""
    return _has(_RESULT, heading)


def _has(word: re.Pattern[str], heading: str) -> bool:
    return any(map(word.fullmatch, _WORD.findall(_HUMP.sub(" ", heading).casefold())))


def pattern(heading: str) -> str:
    """What rater 1 has in common with rater 2, coder A with coder B, or one email with another."""
    return "@" if "@" in heading else _COUNTER.sub("#", heading)


def in_series(headings: Collection[str]) -> list[str]:
    """The headings that share their pattern with another."""
    uses = Counter(map(pattern, headings))
    return [heading for heading in headings if uses[pattern(heading)] > 1]


def grids(headings: Collection[str]) -> Iterator[dict[str, tuple[str, str]]]:
    """Each way of splitting most headings in two, as rude_1 is, so that both parts recur."""
    splits = [{h: (m[1], m[2]) for h in headings if (m := cut.fullmatch(h))} for cut in _PARTS]
    splits.append({h: (pattern(h), "".join(_COUNTER.findall(h))) for h in in_series(headings)})
    for split in splits:
        firsts, lasts = (Counter(pair[side] for pair in split.values()) for side in (0, 1))
        grid = {name: (a, b) for name, (a, b) in split.items() if min(firsts[a], lasts[b]) > 1}
        if len(grid) >= 4 and 2 * len(grid) > len(headings):
            yield grid


def option(flag: str, value: str) -> str:
    """An option as it is typed in a shell."""
    return f"--{flag} {shlex.quote(value)}"


def columns_option(headings: Iterable[str]) -> str:
    """``--annotator-columns`` with these headings."""
    line = io.StringIO()
    csv.writer(line).writerow(headings)
    return option("annotator-columns", line.getvalue().rstrip())
