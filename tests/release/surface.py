"""List the names that a user's scripts may rely on, by using whichever ls-misc is imported."""

import csv
import dataclasses
import inspect
import json
import random
import re
import warnings
from itertools import product

import click
from prometheus_client.parser import text_string_to_metric_families

import ls_misc
from ls_misc.cli import main
from ls_misc.demo.run import DemoSummary
from tests.listener.process import Listener, eventually
from tests.live import choice, run
from tests.release import projects
from tests.release.stored import recorded

AGGREGATORS = ["mv", "ds-em", "ds-mf", "ds-shrunk", "mmce-c", "mmce-o", "bwa", "ebcc"]
COMPLETERS = ["", "tucker+", "lrtc+", "tenals+"]
# Objects whose keys are labels, ids or sentences.
KEYED_BY_DATA = {
    *("data", "fields", "left_out", "not_aggregated", "not_exported", "probabilities", "raised"),
    *("known_answers", "titles"),
}
# Users get these from us, and never make one.
RESULTS = ("Aggregation", "Analysis", "Summary", "SyncSummary", "TaskResult")
FRAMES = ("to_frame", "annotator_frame", "agreement_frame", "model_frame")


def documented(names, manual):
    """Those of :func:`of_python`'s names whose members and arguments the manual shows."""
    code = " ".join(re.findall(r"`+([^`]+)`+", manual))
    # The manual says that a summary has the fields that --json prints.
    fields = (field.name for field in dataclasses.fields(ls_misc.SyncSummary))
    shown = {*re.findall(r"\w+", code), *fields}
    for name in names:
        is_method = name.endswith(" has aggregate")
        if is_method or set(re.findall(r"[.(](\w+)", name)) <= shown:
            yield name


def of_python():
    for name in ls_misc.__all__:
        public = getattr(ls_misc, name)
        yield name
        is_made_by_users = inspect.isfunction(public.__init__) and name not in RESULTS
        if inspect.isfunction(public) or is_made_by_users:
            yield from _parameters(name, public)
        if inspect.isclass(public):
            bases = (base.__name__ for base in public.__mro__[1:])
            yield from (f"{name} is {b}" for b in bases if b in {*ls_misc.__all__, "Exception"})
            yield from _members(name, public)
    votes = ls_misc.Votes([0], [0], [0])
    yield from (f"Votes.{name}" for name in vars(votes) if not name.startswith("_"))
    for name in ("auto", *map("".join, product(COMPLETERS, AGGREGATORS))):
        yield f"Method({name}) has {ls_misc.Method(name).build().aggregate.__name__}"


def _members(name, public):
    declared = (member for base in public.__mro__ for member in inspect.get_annotations(base))
    for member in {*dir(public), *declared}:
        if not member.startswith("_"):
            yield f"{name}.{member}"
            if inspect.isfunction(method := getattr(public, member, None)):
                yield from _parameters(f"{name}.{member}", method)


def _parameters(name, function):
    """Each way to pass each parameter, and which ones a call has to pass."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    yield f"{name} needs {sorted(p.name for p in parameters if p.default is p.empty)}"
    for position, parameter in enumerate(parameters):
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"{name}({parameter.name}) at {position}"
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            yield f"{name}({parameter.name}=)"
        if isinstance(parameter.default, str | int | float | None):
            yield f"{name}({parameter.name}={parameter.default!r})"
        elif parameter.default is not parameter.empty:
            yield f"{name}({parameter.name}) is optional"


def of_flags():
    for name, command in {"ls-misc": main, **main.commands}.items():
        for param in command.params:
            if isinstance(param, click.Argument):
                yield f"{name} takes files"
                continue
            for flag in (f"{name} {flag}" for flag in param.opts + param.secondary_opts):
                yield flag if param.is_flag else f"{flag} VALUE"
                yield from (f"{flag} {value}" for value in getattr(param.type, "choices", ()))
                if param.multiple:
                    yield f"{flag} repeats"
                if param.envvar:
                    yield f"{flag} reads {param.envvar}"
    # The demo takes a minute to start its server, and prints these fields.
    yield from (f"demo --json .{field.name}" for field in dataclasses.fields(DemoSummary))


def of_file_commands(folder):
    export, config, table = folder / "export.json", folder / "config.xml", folder / "votes.json"
    export.write_text(json.dumps(recorded("0.1.0/every-kind")["tasks"]))
    config.write_text(projects.CONFIG, encoding="utf-8")
    table.write_text(json.dumps(list(_a_team_with_faults())))
    every_kind = (export, "--label-config", config, "--method", "mv")
    for form in ("csv", "json", "jsonl", "predictions", "label-studio"):
        yield from _written(run, folder / "out", "aggregate", *every_kind, "--format", form)
    yield from _written(run, folder / "out", "aggregate", table, "--format", "csv")
    yield from _written(run, folder / "out.json", "report", *every_kind)
    yield from _written(run, folder / "out.json", "report", table)

    export.write_text(json.dumps(recorded("0.2.0/regions")["tasks"]))
    config.write_text(projects.REGIONS)
    drawn = (export, "--label-config", config, "--with-model", "tagger")
    for options in (("csv",), ("jsonl",), ("jsonl", "--per-task"), ("coco", "--question", "box")):
        form = (*options[1:], "--format", options[0])
        written = _written(run, folder / "out", "aggregate", *drawn, *form)
        yield from (f"regions {' '.join(options)}: {key}" for key in written)
    written = _written(run, folder / "out.json", "report", *drawn, "--by", "text")
    yield from (f"regions: {key}" for key in written)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        analysis = ls_misc.read(export, label_config=config)
    for frame in FRAMES:
        yield from (f"{frame} column {column}" for column in getattr(analysis, frame)().columns)


def _a_team_with_faults():
    """Simulated votes that fill every part of the report: 5 guesses, and 6 gives ground truth."""
    draw, labels = random.Random(0), ["cat", "dog", "bird"]
    for task in range(300):
        truth = draw.choice(labels)
        errors = enumerate([0, 0, 0.6, 0.6, 1, 0][: 6 if task % 5 == 0 else 5], 1)
        annotations = [
            {
                "id": 10 * task + annotator,
                "completed_by": annotator,
                "result": choice(draw.choice(labels) if draw.random() < error else truth),
                "ground_truth": annotator == 6,
                "created_at": f"2024-01-01T{task // 60:02}:{task % 60:02}:{annotator:02}Z",
            }
            for annotator, error in errors
        ]
        yield {"id": task + 1, "data": {"text": "A pet"}, "annotations": annotations}


def of_server_commands(live, folder):
    project = projects.every_kind(live)
    job = ("--project", project, "--method", "mv")

    def printed(command, *options):
        return _keys(f"{command} --json ", live.json(command, *options))

    yield from printed("setup", *job[:2], "--overlap", 4)
    yield from printed("sync", *job, "--target-confidence", 0.9)
    yield from printed("review", *job[:2], "--audit", 5)
    yield from _written(live.run, folder / "out.json", "report", *job)
    for form in ("csv", "jsonl", "label-studio"):
        yield from _written(live.run, folder / "out", "export", *job, "--format", form)
    with Listener(folder, live.env) as listener:
        listener.start(*job, "--json")
        eventually(lambda: listener.status(project)["runs"])
        eventually(lambda: "ls_misc_agreement{" in listener.request("GET", "/metrics").text)
        yield from _of_listener(listener)
    yield from printed("unlisten", *job[:2])
    yield from printed("clear", *job[:2], "--dry-run")


def _of_listener(listener):
    event = listener.request("POST", "/webhook", json={"action": "ANNOTATION_CREATED"})
    yield from _keys(f"POST /webhook {event.status_code} ", event.json())
    for route in ("/", "/health", "/status", "/metrics", "/report", "/export"):
        reply = listener.request("GET", route)
        kind = reply.headers["Content-Type"].split(";")[0]
        yield f"GET {route} {reply.status_code} {kind}"
        if kind == "application/json":
            yield from _keys(f"GET {route} ", reply.json())
    for family in text_string_to_metric_families(listener.request("GET", "/metrics").text):
        for sample in family.samples:
            labels = dict.fromkeys(sample.labels.keys() - {"outcome", "kind"}, "ID")
            yield f"{family.type} {sample.name} {sorted((sample.labels | labels).items())}"
    yield from _keys("listen --json ", json.loads(listener.log.splitlines()[0]))


def _written(run, path, command, *options):
    """The keys that a command prints, and the keys or columns of the file that it writes."""
    printed = run(command, *options, "--output", path, "--json").stdout
    yield from _keys(f"{command} --json ", json.loads(printed))
    form = options[-1] if "--format" in options else "json"
    text, name = path.read_text(encoding="utf-8-sig"), f"{command} {form} "
    if form == "csv":
        columns = next(csv.reader(text.splitlines()))
        # The first six are always there, so scripts may take them by position.
        yield f"{name}begins {','.join(columns[:6])}"
        yield from (f"{name}column {column}" for column in columns)
    else:
        parsed = list(map(json.loads, text.splitlines())) if form == "jsonl" else json.loads(text)
        yield from _keys(name, parsed)


def _keys(path, value):
    if isinstance(value, list):
        for entry in value:
            yield from _keys(f"{path}[]", entry)
    elif isinstance(value, dict):
        for key, entry in value.items():
            inner = f"{path}.{'ID' if key.isdecimal() else key}"
            yield inner
            if key not in KEYED_BY_DATA:
                yield from _keys(inner, entry)
