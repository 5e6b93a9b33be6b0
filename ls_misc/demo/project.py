"""Load votes into a new project on the demo's server."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from ls_misc.collect.polls import Polls
from ls_misc.demo import sample
from ls_misc.demo.drawings import MARKERS, Simulation
from ls_misc.errors import InputError
from ls_misc.polls.columns import natural_key
from ls_misc.records import Json
from ls_misc.records.tasks import TaskId
from ls_misc.studio.client import Studio
from ls_misc.wording import listing, plural

logger = logging.getLogger(__name__)

_IMPORT_SIZE = 1000
_TEXT = "task_text"


def load_sample(
    studio: Studio, title: str, messages: Sequence[sample.Message]
) -> tuple[int, dict[TaskId, str]]:
    """Create a project of simulated messages. Returns its id, and each task's true label."""
    users = simulated_users(studio, sorted({name for one in messages for name in one.votes}))
    votes = [[topic_vote(users[name], *m.votes[name]) for name in m.votes] for m in messages]
    project, ids = load_messages(studio, title, messages, votes)
    return project, {task: message.topic for task, message in zip(ids, messages, strict=True)}


def load_messages(
    studio: Studio, title: str, messages: Sequence[sample.Message], votes: Sequence[Sequence[Json]]
) -> tuple[int, list[int]]:
    """Create a project of messages with these annotations. Returns its id and its tasks' ids."""
    tasks = [
        {"data": {"text": message.text}, "annotations": given}
        for message, given in zip(messages, votes, strict=True)
    ]
    return _load(studio, title, _config({"topic": list(sample.TOPICS)}), tasks)


def topic_vote(user: int, topic: str, seconds: float) -> Json:
    return _annotation(user, {"topic": topic}, lead_time=round(seconds, 1))


def simulated_users(studio: Studio, names: Iterable[str]) -> dict[str, int]:
    return _users(studio, "Simulated", names)


def load_drawings(studio: Studio, simulation: Simulation) -> tuple[int, list[int]]:
    """Create a project of simulated regions. Returns its id and its tasks' ids."""
    users = simulated_users(studio, MARKERS)
    tasks = [
        {
            "data": {"content": scene.content},
            "annotations": [
                {
                    "completed_by": users[name],
                    "result": simulation.result(regions),
                    "ground_truth": False,
                }
                for name, regions in marked.items()
            ],
        }
        for scene, marked in simulation.tasks()
    ]
    return _load(studio, simulation.title, simulation.config, tasks)


def without_regions(polls: Polls) -> Polls:
    """``polls`` without the questions on regions, with a warning, or an error if none is left.

    The tasks that :func:`load_votes` makes have no text or image to mark.
    """
    kept = [q for q in polls.questions if not q.needs_regions]
    drawn = [q.name for q in polls.questions if q.is_drawn and q.name in polls.by_question]
    problem = f"The demo cannot load the regions of {listing(drawn)} from a file."
    advice = "`ls-misc aggregate` and `ls-misc report` read them, with no server."
    if not any(question.name in polls.by_question for question in kept):
        raise InputError(f"{problem} {advice}")
    if drawn:
        polls.ledger.warn(f"{problem} {advice}")
    return replace(polls, questions=kept)


def load_votes(studio: Studio, title: str, polls: Polls) -> int:
    """Create a project with these votes, and return its id.

    Each task's ``task`` field holds its id in the file.
    """
    answers: dict[TaskId, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    labels = {}
    for question in polls.questions:
        if poll := polls.by_question.get(question.name):
            labels[question.name] = shown = [question.show(name) for name in poll.answers.names]
            codes = zip(poll.items.codes, poll.annotators.codes, poll.answers.codes, strict=True)
            for item, annotator, answer in codes:
                task, name = poll.items.names[item].task, str(poll.annotators.names[annotator])
                answers[task][name][question.name] = shown[answer]
    names = sorted({name for votes in answers.values() for name in votes}, key=natural_key)
    users = _users(studio, "Annotator", names)
    tasks = [
        {
            "data": {"text": f"Task {task}", "task": task},
            "annotations": [_annotation(users[name], given) for name, given in votes.items()],
        }
        for task, votes in answers.items()
    ]
    return _load(studio, f"Votes from {title}"[:50], _config(labels), tasks)[0]


def _users(studio: Studio, kind: str, names: Iterable[str]) -> dict[str, int]:
    """The id of a user for each name. A user is created unless an earlier demo made one."""
    existing = studio.users()
    ids = {user.name: user.id for user in existing}
    taken = {user.email for user in existing}
    emails = (f"{kind.lower()}.{number}@example.com" for number in count(1))
    users = {}
    for name in names:
        if (user := ids.get(f"{kind} {name}")) is None:
            email = next(email for email in emails if email not in taken)
            body = {"email": email, "username": email, "first_name": kind, "last_name": name[:256]}
            user = studio.request("POST", "api/users/", body=body)["id"]
        users[name] = user
    return users


def _annotation(user: int, answers: Mapping[str, str], **fields: Any) -> Json:
    result = [
        {"from_name": question, "to_name": _TEXT, "type": "choices", "value": {"choices": [label]}}
        for question, label in answers.items()
    ]
    return {"completed_by": user, "result": result, "ground_truth": False, **fields}


def _config(labels: Mapping[str, Sequence[str]]) -> str:
    view = Element("View")
    SubElement(view, "Text", name=_TEXT, value="$text")
    for question, options in labels.items():
        choices = SubElement(view, "Choices", name=question, toName=_TEXT)
        for label in options:
            # A "$" in a value would name a data field. An alias is stored as it stands.
            alias = {"alias": label} if "$" in label else {}
            SubElement(choices, "Choice", alias, value=label.replace("$", "\N{SMALL DOLLAR SIGN}"))
    return tostring(view, encoding="unicode")


def _load(studio: Studio, title: str, config: str, tasks: Sequence[Json]) -> tuple[int, list[int]]:
    """Create a project and import ``tasks``. Returns its id, and the tasks' ids in order."""
    logger.info("Loading %s", plural(len(tasks), "task"))
    overlap = max(len(task["annotations"]) for task in tasks)
    settings = {"title": title, "label_config": config, "maximum_annotations": overlap}
    # As `setup --overlap` does, so that tasks with fewer votes get a prediction too.
    settings["show_collab_predictions"] = False
    project = studio.request("POST", "api/projects/", body=settings)["id"]
    ids = []
    for start in range(0, len(tasks), _IMPORT_SIZE):
        ids += studio.request(
            "POST",
            f"api/projects/{project}/import",
            params={"return_task_ids": "true"},
            body=tasks[start : start + _IMPORT_SIZE],
        )["task_ids"]
    return project, ids
