"""By a whole fit's estimates, a few tasks are decided as they were among all the others."""

import random

import pytest

from benchmarks.common import simulate_spans
from benchmarks.common.simulate_prelabels import Person, simulate_team
from benchmarks.common.simulate_texts import simulate_texts
from ls_misc.collect.content import origins_in, with_content
from ls_misc.collect.guideline import after_guideline_change
from ls_misc.collect.tasks import collect
from ls_misc.decide.audit import Sample
from ls_misc.decide.pipeline import decide
from ls_misc.engine.methods import build_method
from ls_misc.engine.project_wide import Estimates, NeedsWholeFitError
from ls_misc.polls.fitter import Fitter
from ls_misc.questions.config.parse import parse_config
from ls_misc.records.parse import parse_task
from ls_misc.settings import Rules
from tests.decide import prelabelled
from tests.questions import drawn, every_kind, written
from tests.questions.helpers import PETS, annotation, choices, item, moment, task, ticks, view
from tests.questions.shapes.samples import SAMPLES

N_TASKS = 150
# The chance that each simulated annotator errs.
ERRORS = {1: 0.05, 2: 0.1, 3: 0.2, 4: 0.3, 5: 0.45}


class Project:
    """Simulated tasks with a whole fit, as a listener makes it."""

    def __init__(self, config, tasks, method="auto", sample=None, fits=None, **rules):
        self.config, self.tasks, self.sample = parse_config(config), tasks, sample
        self.rules, self.estimates = Rules(**rules), Estimates()
        self.fitter = Fitter(build_method(method), earlier=fits or {})
        with self.estimates.recording():
            self.decision = self._decide(tasks, self.fitter)

    def _decide(self, tasks, fitter):
        polls = collect(tasks, self.config, self.rules)
        origins = origins_in(self.config, polls.questions, self.rules)
        polls = with_content(polls, origins, lambda: ((t.id, t.data) for t in tasks), "on")
        polls = after_guideline_change(polls, self.rules.guideline_changed_at)
        return decide(polls, fitter, self.sample)

    def proposals_for(self, *tasks):
        with self.estimates.reusing():
            return self._decide(tasks, Fitter(self.fitter.method)).proposals()

    def check(self, n_tasks=30):
        whole = self.decision.proposals()
        for subset in [*([one] for one in self.tasks[:n_tasks]), self.tasks[-7:]]:
            expected = {one.id: whole[one.id] for one in subset if one.id in whole}
            assert self.proposals_for(*subset) == expected


def simulated(result_of, data_of=lambda number: {}, most_votes=4, model=None):
    """Tasks with up to ``most_votes``. ``result_of`` gets the task, and a source of mistakes."""
    draw, tasks = random.Random(0), []

    def result(number, error):
        return result_of(number, lambda: draw.randint(1, 2) * (draw.random() < error))

    for number in range(1, N_TASKS + 1):
        people = draw.sample(list(ERRORS), draw.randint(1, most_votes))
        votes = [annotation(one, result(number, ERRORS[one])) for one in people]
        if number % 10 == 0 and most_votes > 1:
            votes.append(annotation(9, result(number, 0), at=60, ground_truth=True))
        others = [{"id": number, "model_version": model, "result": result(number, 0.03)}]
        tasks.append(task(number, *votes, data=data_of(number), predictions=others * bool(model)))
    return tasks


TEXTS, CLASSES = simulate_texts(N_TASKS + 1, clarity=0.6)


def pet(number, slip):
    return ticks(pet=prelabelled.PETS[("abc".index(CLASSES[number]) + slip()) % 3])


def pets(number, slip):
    return ticks(pet=" ".join({*pet(number, slip)[0]["value"]["choices"], *["dog"] * slip()}))


def text_of(number):
    return {"text": TEXTS[number]}


def mixed(results):
    """Each control's answer is that of one of these results."""

    def result_of(number, slip):
        names = dict.fromkeys(entry["from_name"] for result in results for entry in result)
        picks = {name: results[(number + slip()) % 3] for name in names}
        return [e for name, result in picks.items() for e in result if e["from_name"] == name]

    return result_of


SENTENCES = simulate_spans.simulate_texts(N_TASKS + 1)


def spans(number, slip):
    text, mistake = SENTENCES[number], ("missed", "mislabelled", "stray")[number % 3]
    found = simulate_spans.with_mistake(text, mistake) if slip() else text.spans
    return simulate_spans.result_of(text.text, found)


def boxes(number, slip):
    places = [(5, 5, 4), (40, 10, 20), (70, 50, 9)][: number % 4]
    marks = [
        drawn.box(x + slip(), y + slip() / 2, ("cat", "dog")[(x + slip()) % 2], width + slip())
        for x, y, width in places
        if slip() < 2
    ]
    marks += [drawn.box(10, 60)] * (slip() == 2)
    moods = [drawn.said_of(one, "mood", "choices", [("calm", "wild")[slip() % 2]]) for one in marks]
    return [*marks, *moods, *([drawn.link(*marks[:2])] if len(marks) > 1 and not slip() else [])]


def points_and_polygons(number, slip):
    head = {"to_name": "image", **drawn.SIZE}
    corners = [[10 + slip(), 10], [40, 10 + slip()], [30 + number % 9, 50 + slip()]]
    click = {"x": 20 + number % 7 + slip(), "y": 30 - slip(), "width": 1}
    return [
        {**head, "id": "a", "from_name": "area", "type": "polygon", "value": {"points": corners}},
        {**head, "id": "b", "from_name": "spot", "type": "keypoint", "value": click},
    ][slip() // 2 :]


def many_answers(number, slip):
    return ticks(pet=f"p{(number % 3 if number % 2 else number) * 3 + slip()}")


MANY = [f"p{number}" for number in range(3 * N_TASKS + 3)]
MOOD = choices("mood", "calm", "wild", toName="image", perRegion="true")
BOXES = drawn.on_image(drawn.BOXES, MOOD)
SHAPES = drawn.on_image(
    '<Polygon name="area" toName="image"/><KeyPoint name="spot" toName="image"/>'
)
TICKS = view(choices("pet", *prelabelled.PETS, choice="multiple"))
WHY = view(
    choices("pet", *prelabelled.PETS), '<TextArea name="why" toName="text" required="true"/>'
)
NUMBER = prelabelled.config_of("number")


def explained(number, slip):
    return [*pet(number, slip), written.wrote("why", TEXTS[(number + 50 * slip()) % N_TASKS][::-1])]


def amount(number, slip):
    return [item("q", "number", number + 7 * slip() + slip() / 2)]


KINDS = {
    "choice": (PETS, pet),
    "choice with content": (PETS, pet, text_of),
    "lone votes with content": (PETS, pet, text_of, 1),
    "multiple choice with content": (TICKS, pets, text_of),
    "many answers": (view(choices("pet", *MANY)), many_answers),
    "many options": (view(choices("pet", *MANY, choice="multiple")), many_answers),
    "form": (every_kind.CONFIG, mixed(every_kind.RESULTS), lambda _: every_kind.DATA),
    "written": (written.CONFIG, mixed(written.RESULTS), lambda _: written.DATA),
    "explanations": (WHY, explained),
    "number": (NUMBER, amount),
    "spans": (simulate_spans.CONFIG, spans, lambda n: {"text": SENTENCES[n].text}),
    "lone spans": (simulate_spans.CONFIG, spans, lambda n: {"text": SENTENCES[n].text}, 1),
    "boxes": (BOXES, boxes),
    "points and polygons": (SHAPES, points_and_polygons),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_question(kind):
    config, *how = KINDS[kind]
    Project(config, simulated(*how)).check(n_tasks=9 if kind == "form" else 30)


@pytest.mark.parametrize("name", SAMPLES)
def test_every_shape(name):
    sample = SAMPLES[name]
    data = {"thing": sample.content() if sample.object != "Video" else "film.mp4"}
    tasks = simulated(lambda _, slip: sample.result(slip())[: 9 * (slip() < 2)], lambda _: data)
    Project(sample.config, tasks[:20]).check(n_tasks=6)


@pytest.mark.parametrize("method", ["mv", "ds-em", "ds-mf", "ds-shrunk", "bwa", "ebcc"])
def test_other_methods(method):
    Project(PETS, simulated(pet), method).check()


@pytest.mark.parametrize("kind", ["choice with content", "number", "spans"])
def test_a_fit_that_was_stored_gives_its_estimates_too(kind):
    config, *how = KINDS[kind]
    tasks = simulated(*how)
    Project(config, tasks, fits=Project(config, tasks[:-2]).fitter.latest).check(n_tasks=9)
    Project(config, tasks, fits=Project(config, tasks).fitter.latest).check(n_tasks=9)


@pytest.mark.parametrize("kind", ["choice", "choice with content", "number", "boxes"])
def test_a_models_answers(kind):
    config, *how = KINDS[kind]
    questions = []
    if kind == "boxes":  # The model must have an answer on every task.
        how, questions = [lambda n, slip: [*boxes(n, slip), drawn.box(80, 5)]], ["thing"]
    project = Project(config, simulated(*how, model="v1"), with_models=["v1"], questions=questions)
    assert project.decision.model_effects[0].heard == ["v1"]
    project.check()


@pytest.mark.parametrize("kind", ["choice with content", "number", "boxes"])
def test_the_audits_correction(kind):
    config, *how = KINDS[kind]
    project = Project(config, simulated(*how), sample=Sample(1, range(10, N_TASKS + 1, 10)))
    assert project.decision.audit.measured
    project.check()


@pytest.mark.parametrize("kind", ["choice", "text"])
@pytest.mark.parametrize(
    ("habit", "person", "model"),
    [
        ("rubber-stamps", Person(stamp=1), 0.7),
        ("copies", Person(copy=1), None),
        ("rushes", Person(guess=0.8), None),
    ],
)
def test_habits(kind, habit, person, model):
    team = simulate_team([*[Person(0.8)] * 4, person], model, overlap=4)
    signs = prelabelled.SIGNS if model else ["times"]
    tasks = list(map(parse_task, prelabelled.raw_tasks(team, kind, signs)))
    project = Project(prelabelled.config_of(kind), tasks)
    assert project.decision.outcomes["q"].habits.set_aside[habit]
    project.check(n_tasks=20)


@pytest.mark.parametrize("kind", ["choice with content", "lone spans", "boxes"])
def test_outdated_answers(kind):
    config, *how = KINDS[kind]
    tasks = simulated(*how)
    for at in range(0, N_TASKS, 3):
        later = [one._replace(updated_at=one.updated_at + 200) for one in tasks[at].annotations]
        tasks[at] = tasks[at]._replace(annotations=tuple(later))
    project = Project(config, tasks, guideline_changed=moment(100))
    assert all(outcome.outdated for _, outcome in project.decision)
    project.check(n_tasks=12)


def test_a_flag_from_an_import_stays_an_ordinary_vote():
    def imported(number, *labels):
        votes = (annotation(n, label, ground_truth=True) for n, label in enumerate(labels, 1))
        return task(number, *votes)

    project = Project(PETS, [imported(1, "cat"), *(imported(n, "cat", "dog") for n in (2, 3, 4))])
    assert project.proposals_for(project.tasks[0]) == {1: project.decision.proposals()[1]}
    assert project.decision.proposals()[1].score < 1


@pytest.mark.parametrize(
    ("votes", "method"),
    [
        ([annotation(1, "cat"), annotation(77, "cat")], "auto"),
        (["cat", "bird"], "auto"),
        (["cat", "dog"], "tucker+ds-em"),
    ],
    ids=["new annotator", "new class", "completion"],
)
def test_what_the_estimates_cannot_decide_is_refused(votes, method):
    tasks = [task(n, "cat", "dog", ("cat", "dog")[n % 2]) for n in range(1, 20)]
    with pytest.raises(NeedsWholeFitError):
        Project(PETS, tasks, method).proposals_for(task(20, *votes))
