"""Short ways to write configs, annotations and tasks, and to aggregate them."""

from datetime import datetime, timezone
from itertools import count

from ls_misc.collect.tasks import collect
from ls_misc.decide.pipeline import decide
from ls_misc.engine.methods import build_method
from ls_misc.polls.fitter import Fitter
from ls_misc.questions.config.parse import parse_config
from ls_misc.records.parse import parse_task
from ls_misc.settings import Rules

_ids = count(1)


def choices(name, *options, tag="Choices", **attributes):
    """A control. An option is a value, or the XML of a ``<Choice>``."""
    attributes = {"name": name, "toName": "text", **attributes}
    listed = "".join(o if o.startswith("<") else f'<Choice value="{o}"/>' for o in options)
    opening = " ".join(f'{key}="{value}"' for key, value in attributes.items())
    return f"<{tag} {opening}>{listed}</{tag}>"


def branch(value, *children):
    return (
        f'<Choice value="{value}">'
        + "".join(child if child.startswith("<") else branch(child) for child in children)
        + "</Choice>"
    )


def view(*controls):
    return '<View><Text name="text" value="$text"/>' + "".join(controls) + "</View>"


PETS = view(choices("pet", "cat", "dog", "bird"))


def item(name, kind, answer, index=None):
    value = {"selected" if kind == "pairwise" else kind: answer}
    where = {} if index is None else {"item_index": index}
    return {"from_name": name, "to_name": "text", "type": kind, "value": value, **where}


def ticks(**answers):
    """A result that answers choices: ``ticks(pet="cat", colours="red blue")``."""
    return [item(name, "choices", labels.split()) for name, labels in answers.items()]


def moment(seconds):
    return datetime.fromtimestamp(1_700_000_000 + seconds, timezone.utc).isoformat()


def annotation(annotator, result, at=0, edited=None, **fields):
    """An annotation as Label Studio sends it. ``result`` may be just a pet."""
    return {
        "id": next(_ids),
        "completed_by": annotator,
        "result": ticks(pet=result) if isinstance(result, str) else result,
        "created_at": moment(at),
        "updated_at": moment(at if edited is None else edited),
        **fields,
    }


def task(number, *annotations, data=None, **fields):
    """A task. A bare result is by the annotator whose number is its position, from 1."""
    listed = [a if isinstance(a, dict) else annotation(n, a) for n, a in enumerate(annotations, 1)]
    return parse_task({"id": number, "data": data or {}, "annotations": listed, **fields})


def aggregate(config, *tasks, method="mv", ordinal=False, **rules):
    config = parse_config(config) if isinstance(config, str) else config
    polls = collect(tasks, config, Rules(**rules), ordinal=ordinal)
    return decide(polls, Fitter(build_method(method)))


def row(decision, question=None):
    """The only row, or the only one of a question."""
    (only,) = (row for row in decision.rows() if question in (None, row.question))
    return only


def answers(result):
    """A result as ``{name: answer}``, with ``(name, index)`` for an answer per item."""
    return {
        (e["from_name"], e["item_index"]) if "item_index" in e else e["from_name"]: answer
        for e in result
        for answer in e["value"].values()
    }


def pushed(decision, number=1, min_votes=1):
    return answers(decision.needing(min_votes).proposals()[number].result)


def warnings(decision):
    return "\n".join(decision.polls.ledger.warnings)


def left_out(decision):
    return dict(decision.polls.ledger.left_out)
