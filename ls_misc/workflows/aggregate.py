"""From files of votes to a file of labels, with no server."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TextIO

from ls_misc.errors import InputError, TooFewVotesError
from ls_misc.files import VoteFiles, training, write
from ls_misc.files.atomic import STANDARD_STREAM, atomic_write
from ls_misc.polls.fitter import Fitter
from ls_misc.questions.kinds.regions import Regions
from ls_misc.questions.kinds.selection import Selection
from ls_misc.records import Json
from ls_misc.records.tasks import Proposal, TaskId
from ls_misc.settings import FileOptions, Job, Method, Rules
from ls_misc.tally.decide import Decision, decide
from ls_misc.tally.ledger import Polls
from ls_misc.tally.summary import Summary
from ls_misc.wording import listing, plural

logger = logging.getLogger(__name__)

_BY_EXTENSION = {".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl", ".conll": "conll"}


def aggregate_files(
    paths: Sequence[str | Path],
    output: str | Path,
    *,
    options: FileOptions,
    method: Method,
    rules: Rules,
    file_format: str | None = None,
    min_votes: int = Job.min_votes,
) -> Summary:
    """Write rows, Label Studio's ``predictions`` or tasks, or one of the training formats."""
    file_format = file_format or write.choose_format(output, _BY_EXTENSION)
    training.check_output(file_format, output, [*paths, *filter(None, [options.label_config])])
    fitter = Fitter(method.build())
    with VoteFiles(paths, options) as files:
        polls = files.votes(rules, ordinal=method.needs_order)
        if file_format in ("predictions", "label-studio"):
            _check_controls(polls)
        logger.info("Aggregating %s", plural(polls.ledger.votes, "vote"))
        decision = decide(polls, fitter)
        if file_format in training.FORMATS:
            _write_for_training(file_format, output, decision, files, min_votes)
        else:
            with atomic_write(output) as stream:
                _write(stream, file_format, decision, files, min_votes)
    if str(output) != STANDARD_STREAM:
        logger.info("Wrote %s", output)
    return Summary.of(decision, method.name)


def _write(
    stream: TextIO, file_format: str, decision: Decision, files: VoteFiles, min_votes: int
) -> None:
    if file_format == "csv":
        write.write_rows(stream, decision)
    elif file_format == "jsonl":
        write.write_json_lines(stream, map(write.as_json, decision.rows()))
    elif file_format == "json":
        write.write_json(stream, map(write.as_json, decision.rows()))
    elif file_format == "predictions":
        proposals = _proposals(decision, min_votes)
        ids = files.project_ids(proposals, decision.polls.ledger)
        write.write_json(stream, _predictions({i: proposals[t] for t in ids for i in ids[t]}))
    else:
        drawn = any(isinstance(question, Regions) for question, _ in decision)
        write.write_json(stream, _tasks(_proposals(decision, min_votes), files, annotated=drawn))


def _write_for_training(
    file_format: str, output: str | Path, decision: Decision, files: VoteFiles, min_votes: int
) -> None:
    tasks = files.all_task_data()
    training.write(file_format, output, decision, tasks, markup=files.markup, min_votes=min_votes)
    if n_short := decision.n_voted_tasks - len(decision.scores(min_votes)):
        decision.polls.ledger.warnings.append(
            f"Left out {plural(n_short, 'task')} below --min-votes."
        )


def _check_controls(polls: Polls) -> None:
    if unplaced := [q.name for q in polls.questions if not q.to_name and any(q.controls)]:
        raise InputError(
            f"A prediction names the object that each question is about, and the files do not say "
            f"which that is for {listing(unplaced)}. Pass the project's --label-config."
        )


def _proposals(decision: Decision, min_votes: int) -> Mapping[TaskId, Proposal]:
    proposals = decision.proposals(min_votes)
    if not proposals:
        raise TooFewVotesError(f"No task has {min_votes} votes. Lower --min-votes.")
    warnings = decision.polls.ledger.warnings
    if n_short := decision.n_voted_tasks - len(proposals):
        warnings.append(f"No prediction for {plural(n_short, 'task')} below --min-votes.")
    if nested := [q.name for q, _ in decision if _is_nested_choice(q)]:
        warnings.append(
            f"Label Studio's import drops predictions with nested choices ({listing(nested)}). "
            "`ls-misc sync` can write them."
        )
    return proposals


def _is_nested_choice(question: object) -> bool:
    return isinstance(question, Selection) and question.nested and question.result_type == "choices"


def _predictions(proposals: Mapping[TaskId, Proposal]) -> list[Json]:
    """The body of ``POST /api/projects/ID/import/predictions``."""
    if strange := [repr(task) for task in proposals if not _is_task_id(str(task))]:
        raise InputError(
            f"Predictions need Label Studio's task ids, which {listing(strange, 3)} cannot be. "
            "Use a JSON export of the project."
        )
    return [{"task": int(task), **write.prediction(found)} for task, found in proposals.items()]


def _is_task_id(text: str) -> bool:
    return text.isascii() and text.isdecimal() and len(text) < 19 and not text.startswith("0")


def _tasks(
    proposals: Mapping[TaskId, Proposal], files: VoteFiles, *, annotated: bool
) -> Iterator[Json]:
    """Tasks with their predictions, as the Import button takes them.

    Converters read only annotations, and take an empty list of them for "nothing here".
    """
    found = False
    for task, data in files.all_task_data():
        found = True
        predictions = [write.prediction(proposals[task])] if task in proposals else []
        entry = {"id": task, "data": data, "predictions": predictions}
        if annotated and task in proposals:
            entry["annotations"] = [write.annotation(proposals[task])]
        yield entry
    if not found:
        raise InputError("The files hold no task data to import. Use --format predictions.")
