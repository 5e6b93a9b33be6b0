"""Preferences: JSON Lines with a prompt, the chosen answer and the rejected one."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from itertools import compress, count
from typing import NamedTuple

from ls_misc.decide.decision import SCORE_DECIMALS, Decision
from ls_misc.errors import InputError
from ls_misc.output.atomic import atomic_write
from ls_misc.output.examples import all_tags, named_tags
from ls_misc.output.formats.base import Writer
from ls_misc.output.options import Output
from ls_misc.output.selection import Selection
from ls_misc.output.serialise import write_json_lines
from ls_misc.polls.outcome import Outcome
from ls_misc.questions.base import Question
from ls_misc.questions.sides import Side, pairs_among, sides_of
from ls_misc.questions.variables import is_fetched, look_up, variables_in
from ls_misc.records import Json
from ls_misc.records.tasks import TaskId
from ls_misc.run import Run
from ls_misc.wording import listing

_PROMPT_NAMES = ("prompt", "question", "instruction", "query")
# Fields such as model_a and left_model say whose the answers are.
_NAME_OF_MODEL = re.compile(
    r"((left|right)_?)?model(_?(name|id|[ab12]|left|right))*", re.IGNORECASE
)
_FIELDS_LISTED = 30


class _Fields(NamedTuple):
    """The fields of the tasks' data that hold a comparison. ``prompt`` is empty if none does."""

    prompt: str
    a: str
    b: str


class Preferences(Writer):
    def takes(self, question: Question) -> bool:
        return bool(sides_of(question))

    def check(self, decision: Decision) -> None:
        names = [question.name for question, _ in decision if self.takes(question)]
        if len(names) > 1:
            raise InputError(
                f"The questions {listing(names)} each compare two answers.",
                hint="Choose one with --question.",
                option="--question",
            )
        if not names:
            raise InputError(
                "Preferences need a Pairwise question, or a single choice whose options say A, B "
                f"or tie, which is not clear of {listing(decision.outcomes)}.",
                hint="Give the options such aliases in the labeling config. For files, pass it as "
                "--label-config, or else rename the options, as in --map-label 'Top one=A'.",
                option="--format",
            )

    def write(self, output: Output, run: Run, selection: Selection) -> Selection:
        ((question, outcome, kept),) = selection
        data, sides = run.data_of(selection.tasks), sides_of(question)
        known = dict.fromkeys(field for one in data.values() for field in one)
        if not known:
            raise InputError("The files hold no task data. Export the project again, as JSON.")
        fields = _Fields(*output.fields) if output.fields else _find(question, run, known)
        for field in filter(None, fields):
            if all(_value(field, one) is None for one in data.values()):
                raise _refusal(f"No task has a value for {field}.", known)
        rows, ties, incomplete = [], set[TaskId](), set[TaskId]()
        votes = _votes_by_side(question, outcome, sides)
        for item in compress(count(), kept.tolist()):
            task, winner = outcome.poll.tasks[item], sides[question.show(outcome.answers[item])]
            prompt, a, b = (_value(field, data.get(task, {})) if field else "" for field in fields)
            loser: Side = "B" if winner == "A" else "A"
            # Two grades of one side may tie, and that side still lead.
            leads = votes[item][winner] > max(votes[item][loser], votes[item]["tie"])
            if winner == "tie" or (outcome.status[item] == "tie" and not leads):
                ties.add(task)
            elif None in (prompt, a, b):
                incomplete.add(task)
            else:
                answers = {"A": a, "B": b}
                rows.append(
                    {
                        "prompt": prompt,
                        "chosen": answers[winner],
                        "rejected": answers[loser],
                        "task": task,
                        "confidence": round(float(outcome.confidence[item]), SCORE_DECIMALS),
                        "status": outcome.status[item],
                        "votes_chosen": votes[item][winner],
                        "votes_rejected": votes[item][loser],
                        "votes_tie": votes[item]["tie"],
                    }
                )
        if not rows:
            raise InputError(
                "No task has a winner and both its answers, so there is nothing to write.",
                hint="Collect more votes, or use --per-task in place of this format.",
                option="--format",
            )
        with atomic_write(output.path) as stream:
            write_json_lines(stream, rows)
        decided = selection.without_tasks("with no winner", ties)
        return decided.without_tasks("on a task that lacks the prompt or an answer", incomplete)


def _votes_by_side(
    question: Question, outcome: Outcome, sides: Mapping[str, Side]
) -> Mapping[int, Counter[Side]]:
    """Count the people's votes for each side, by item."""
    poll, counts = outcome.cast, defaultdict[int, Counter[Side]](Counter)
    votes = zip(poll.items.codes.tolist(), poll.votes(), strict=True)
    for item, answer in compress(votes, (~poll.is_model & ~poll.is_gold).tolist()):
        counts[item][sides[question.show(answer)]] += 1
    return counts


def _value(field: str, data: Json) -> object:
    """Return a text, or a list of messages. Imports turn some texts into numbers."""
    value = data[field] if field in data else look_up(field, data)
    return str(value) if isinstance(value, int | float) else value


def _find(question: Question, run: Run, known: Collection[str]) -> _Fields:
    """Return the fields, if the labeling config or their names leave no doubt."""
    shown = [
        (tag, variable.removeprefix("$"))
        for tag in all_tags(run.label_config)
        if not tag.get("toname") and tag.kind not in ("style", "choice")
        for variable in variables_in(tag.get("value") or tag.text)
    ]
    if any(is_fetched(tag.attributes) and tag.kind != "image" for tag, _ in shown):
        raise _refusal("The tasks hold only links to their texts, which are not fetched.", known)
    fields = list(dict.fromkeys(field for _, field in shown) if run.label_config else known)
    of_object = {tag.get("name"): field for tag, field in shown}
    if question.result_type == "pairwise":
        control = named_tags(run.label_config).get(question.name)
        objects = control.get("toname").split(",") if control else []
        compared = tuple(of_object[name] for name in map(str.strip, objects) if name in of_object)
        pairs = {compared} if len(compared) == 2 else set()
    else:
        pairs = {(a, b) for a, b in pairs_among(fields) if not _NAME_OF_MODEL.fullmatch(a)}
        pairs |= {(of_object[a], of_object[b]) for a, b in pairs_among(of_object)}
        # Annotators may well call the first one A, whatever its field is called.
        if shown and any(fields.index(a) > fields.index(b) for a, b in pairs):
            pairs = set()
    if len(pairs) != 1:
        problem = f"It is not clear which two fields {question.name} compares, and which is A."
        raise _refusal(problem, known, or_config=not run.label_config)
    ((a, b),) = pairs
    others = [
        field for field in fields if field not in (a, b) and not _NAME_OF_MODEL.fullmatch(field)
    ]
    if "prompt" in others:
        return _Fields("prompt", a, b)
    in_full = [field for tag, field in shown if tag.kind != "header"]
    if len(others) == 1 and others[0] in (*_PROMPT_NAMES, *in_full):
        return _Fields(others[0], a, b)
    raise _refusal(f"It is not clear which field is the prompt of {a} and {b}.", known)


def _refusal(problem: str, known: Collection[str], *, or_config: bool = False) -> InputError:
    config = ", or pass the project's --label-config" if or_config else ""
    return InputError(
        problem,
        hint=f"Name the fields with --fields PROMPT,A,B, where A is the left answer and PROMPT may "
        f"be empty{config}. The tasks have {listing(known, _FIELDS_LISTED)}.",
        option="--fields",
    )
