"""Make a report from a few lines of votes."""

from xml.sax.saxutils import quoteattr

from ls_misc.collect.tasks import collect
from ls_misc.decide.pipeline import decide
from ls_misc.polls.fitter import Fitter
from ls_misc.questions.config.parse import parse_config
from ls_misc.records.tasks import Annotation, Task
from ls_misc.report import build_report
from ls_misc.run import ProjectRun, Run
from ls_misc.settings import Method, Rules
from ls_misc.studio.client import Project


def choices(labels, tag="Choices", attributes=""):
    options = "".join(f"<Choice value={quoteattr(label)}/>" for label in labels)
    return f'<{tag} name="q" toName="text" {attributes}>{options}</{tag}>'


def report_on(control, kind, rows, *, gold=(), method="ds-shrunk", **about):
    """``rows`` has ``{annotator: value}`` for each task, and ``gold`` has (task, annotator) pairs.

    Tasks are numbered from 1, and annotator ``n`` takes ``n`` seconds over each.
    """
    tasks = [
        Task(
            task,
            tuple(
                Annotation(
                    id=task * 100 + number,
                    annotator=annotator,
                    result=({"from_name": "q", "type": kind, "value": {kind: value}},),
                    ground_truth=(task, annotator) in gold,
                    created_at=1e9 + 600 * task,
                    updated_at=1e9 + 600 * task,
                    lead_time=float(annotator),
                )
                for number, (annotator, value) in enumerate(row.items())
            ),
            {},
        )
        for task, row in enumerate(rows, 1)
    ]
    config = parse_config(f'<View><Text name="text" value="$text"/>{control}</View>')
    polls = collect(tasks, config, Rules(ground_truth="trust"))
    decision = decide(polls, Fitter(Method(method).build()))
    return report_from(decision, tasks, **about)


def report_from(
    decision, tasks=(), *, project=None, stand_ins=None, grouping=None, task_data=None, **fields
):
    """The report on a decision, as on files or on the ``project`` that has these tasks."""
    fields = {"decision": decision, "title": "Test", **fields}
    run = ProjectRun(project=Project(project), tasks=tasks, **fields) if project else Run(**fields)
    return build_report(run, stand_ins=stand_ins, grouping=grouping, task_data=task_data)


def pets(*votes, **options):
    """A task for each string such as ``"cat - dog"``, whose n-th word is annotator n's vote."""
    rows = [{n: [word] for n, word in enumerate(line.split(), 1) if word != "-"} for line in votes]
    return report_on(choices(["cat", "dog", "bird"]), "choices", rows, **options)


def rows_of(votes, value_of):
    """Simulated votes as rows, with annotators numbered from 1."""
    rows = [{} for _ in range(votes.n_tasks)]
    for annotator, task, label in zip(votes.annotators, votes.tasks, votes.labels, strict=True):
        rows[task][int(annotator) + 1] = value_of(int(label))
    return rows


def by_id(report):
    return {annotator.id: annotator for annotator in report.questions[0].annotators}
