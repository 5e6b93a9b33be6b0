"""What the headings of a table suggest, before its content is asked."""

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
    "|tweet|jpe?g|png|wav"
)
_SUMMARY = re.compile(
    "gold|truth|consensus|majority|final|adjudicated|resolved|agreed|agreement|mean|average|avg"
    "|median|sd|std|sum|total|count|prediction|predicted|confidence"
)
_RESULT = re.compile("label|class|result|outcome|verdict|decision|vote|winner|mode|mv|overall")
# What tells the members of a series apart: rater 1, coder A, fluencyB.
_COUNTER = re.compile(r"\d+|(?<=[\W_])[A-Za-z]$|(?<=[a-z])[A-Z]$")
# Two ways to cut a heading such as ann_2_topic: after its first part, or before its last.
_PARTS = [re.compile(rf"(.*{lazy}[^\W_])[\W_]+([^\W_].*)") for lazy in ("?", "")]


def fold(name: str) -> str:
    """A column name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold()) or name.strip()


def names_a_person(heading: str) -> bool:
    return "@" in heading or _has(_PERSON, heading)


def names_a_task(heading: str) -> bool:
    return _has(_TASK, heading) and not names_a_person(heading)


def names_a_summary(heading: str) -> bool:
    return _has(_SUMMARY, heading)


def names_a_result(heading: str) -> bool:
    """An annotator's column may be headed so too, as in ana_label."""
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
    """The ways in which most headings cross one list with another: heading -> its two parts."""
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
    line = io.StringIO()
    csv.writer(line).writerow(headings)
    return option("annotator-columns", line.getvalue().rstrip())
