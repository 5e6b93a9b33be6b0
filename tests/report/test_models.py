"""How good the model is, for every kind of question."""

import json

import numpy as np
import pytest

import ls_misc
from ls_misc.quality.names import Names
from ls_misc.report import build_report, render_html, render_json
from ls_misc.report.models.scoring import report_on_models
from ls_misc.report.models.text import model_lines
from ls_misc.run import Run
from tests.live import choice
from tests.questions import drawn, every_kind
from tests.questions.helpers import PETS, aggregate, annotation, choices, item, task, ticks, view
from tests.questions.shapes.samples import SAMPLES

CLASSES = ["cat", "dog", "bird"]


def predicted(version, result, **fields):
    result = ticks(pet=result) if isinstance(result, str) else result
    return {"model_version": version, "result": result, **fields}


def report_of(config, tasks):
    """Whatever the figures are, they can be written in every form."""
    report = build_report(Run(decision=aggregate(config, *tasks, ground_truth="trust")))
    assert "How good is the model?" in render_html(report)
    assert json.loads(render_json(report))["models"]
    assert list(model_lines(report.models))
    return report


def versions(report, question=None):
    (one,) = (one for one in report.models.questions if question in (None, one.question))
    return {model.version: model for model in one.versions.rows}


def mistakes(model):
    return {mistake.text: mistake.count for mistake in model.mistakes}


def simulated(n_tasks, people, models, seed=0):
    """Each task's truth, votes and models' answers, given how often each is right."""
    rng = np.random.default_rng(seed)

    def say(truth, accuracy):
        return CLASSES[truth if rng.random() < accuracy else (truth + rng.integers(1, 3)) % 3]

    return [
        (
            CLASSES[truth],
            [say(truth, p) for p in people],
            {v: say(truth, models[v]) for v in models},
        )
        for truth in rng.integers(3, size=n_tasks)
    ]


def tasks_of(rows):
    return [
        task(number, *votes, predictions=[predicted(*entry) for entry in answers.items()])
        for number, (_, votes, answers) in enumerate(rows, 1)
    ]


def test_a_project_without_other_models_has_no_such_part():
    ours = [predicted("ls-misc", "cat")]
    decision = aggregate(PETS, task(1, "cat", "cat", predictions=ours))
    report = build_report(Run(decision=decision))
    assert (report.models.questions, report.models.notes) == ([], [])
    assert "How good is the model?" not in render_html(report)


def test_figures_worked_by_hand():
    truth = annotation(9, "bird", ground_truth=True)
    tasks = [
        task(1, "cat", "cat", "dog", predictions=[predicted("m", "dog")]),
        task(2, "dog", "dog", "dog", predictions=[predicted("m", "dog")]),
        task(3, "bird", "cat", truth, predictions=[predicted("m", "bird")]),
        task(4, "cat", "cat"),
    ]
    report = report_of(PETS, tasks)
    model = versions(report)["m"]
    assert (model.tasks, report.models.questions[0].tasks, model.blind) == (3, 4, None)
    assert model.scores.consensus.model.value == pytest.approx(2 / 3)
    truth, others = model.scores.ground_truth, model.scores.others
    assert (truth.tasks, truth.model.value, truth.annotator.value) == (1, 1, 0.5)
    # Eight votes are left out in turn. The ground truth is neither left out nor among the rest.
    assert others.model.value == pytest.approx((1 + 3 + 1) / 8)
    assert others.annotator.value == pytest.approx((1 + 3 + 0) / 8)
    assert mistakes(model) == {"gives “dog” for “cat”": 1}
    assert model.verdict.answer == "unknown"


def test_a_model_as_good_as_the_people_scores_as_they_do_and_could_replace_one():
    report = report_of(PETS, tasks_of(simulated(400, [0.85] * 3, {"poor": 0.6, "peer": 0.85})))
    peer, poor = versions(report).values()
    assert (peer.version, peer.verdict.answer, poor.verdict.answer) == ("peer", "yes", "no")
    others = peer.scores.others
    assert others.model.value == pytest.approx(others.annotator.value, abs=0.03)
    assert poor.scores.others.model.high < others.annotator.low
    assert "“peer” could replace an annotator" in [finding.title for finding in report.attention]


def test_a_model_with_a_say_is_still_scored_by_the_people_alone():
    tasks = tasks_of(simulated(200, [0.75] * 2, {"m": 0.95}))
    alone, heard = (aggregate(PETS, *tasks, with_models=named) for named in ((), ("m",)))
    assert alone.outcomes["pet"].answers != heard.outcomes["pet"].answers
    reports = [build_report(Run(decision=one)).models for one in (alone, heard)]
    assert reports[0] == reports[1]


def test_a_yes_says_what_limits_it():
    rows = simulated(500, [0.99, 0.99, 0.6, 0.6], {"m": 0.7})
    rows[400:] = [(truth, votes, {}) for truth, votes, _ in rows[400:]]
    verdict = versions(report_of(PETS, tasks_of(rows)))["m"].verdict
    assert verdict.reason.startswith("It keeps up with 2 of 4 annotators, but falls behind 2.")
    assert verdict.reason.endswith("That holds for the 80% of the tasks that it answers.")


def test_with_two_people_it_must_keep_up_with_both():
    rows = simulated(400, [0.8, 0.8], {"peer": 0.85})
    verdict = versions(report_of(PETS, tasks_of(rows)))["peer"].verdict
    assert (verdict.answer, "tentative" in verdict.reason) == ("yes", True)
    rows = [(truth, [truth, votes[1]], {"m": votes[1]}) for truth, votes, _ in rows]
    for truth, _, answers in rows[::5]:  # It sides with the second, or else with neither.
        answers["m"] = answers["m"] if answers["m"] != truth else CLASSES[CLASSES.index(truth) - 1]
    verdict = versions(report_of(PETS, tasks_of(rows)))["m"].verdict
    assert (verdict.answer, verdict.winning_rate) == ("unknown", 0.5)


def test_always_giving_the_commonest_answer_never_passes():
    tasks = [
        task(n, *["cat" if n % 25 else "dog"] * 3, predictions=[predicted("idle", "cat")])
        for n in range(1, 501)
    ]
    assert versions(report_of(PETS, tasks))["idle"].verdict.answer == "no"


def prelabelled(rows, saw):
    """Whoever ``saw(task, annotator)`` version "shown" submits its answer."""

    def vote(number, who, label, shown):
        if saw(number, who):
            return annotation(who, shown, parent_prediction=number)
        return annotation(who, label)

    return [
        task(
            number,
            *(vote(number, who, label, answers["shown"]) for who, label in enumerate(votes, 1)),
            predictions=[
                predicted(version, label, id=number + 10_000 * (version != "shown"))
                for version, label in answers.items()
            ],
        )
        for number, (_, votes, answers) in enumerate(rows, 1)
    ]


def test_votes_cast_with_its_answer_in_view_give_no_verdict():
    rows = simulated(200, [0.97] * 3, {"shown": 0.7, "hidden": 0.97})
    report = report_of(PETS, prelabelled(rows, lambda number, who: True))
    shown, hidden = (versions(report)[name] for name in ("shown", "hidden"))
    assert (shown.seen, shown.seen_other, hidden.seen, hidden.seen_other) == (600, 0, 0, 600)
    assert (shown.scores.consensus.model.value, shown.blind.consensus) == (1, None)
    assert (shown.verdict.answer, hidden.verdict.answer) == ("unknown", "unknown")
    said = "People saw its answer first on 600 of 600 votes, which flatters it. No vote was blind."
    assert said in render_html(report)


@pytest.mark.parametrize(
    ("saw", "verdict"), [(lambda n, who: who < 3, "unknown"), (lambda n, who: n % 2, "no")]
)
def test_blind_votes_give_the_true_figure(saw, verdict):
    rows = simulated(400, [0.97] * 3, {"shown": 0.7})
    model = versions(report_of(PETS, prelabelled(rows, saw)))["shown"]
    assert model.blind.consensus.model.low < 0.7 < model.blind.consensus.model.high
    assert model.scores.others.model.low > 0.78
    assert model.verdict.answer == verdict


def challenges(report):
    rows = report.models.questions[0].challenges.rows
    return [(row.task, row.vote, row.answer, row.basis) for row in rows]


def test_lone_votes_that_a_confident_model_disputes_are_listed():
    def sure(label, score, version="m"):
        return predicted(version, label, score=score)

    tasks = [
        *(task(n, "cat", "cat", predictions=[sure("cat", 0.9)]) for n in range(10, 20)),
        task(1, "cat", predictions=[sure("dog", 0.85)]),
        task(2, "cat", predictions=[sure("bird", 0.99)]),
        task(3, "cat", predictions=[sure("dog", 0.6)]),
        task(4, "cat", "cat", predictions=[sure("dog", 0.99)]),
        task(5, annotation(1, "cat", ground_truth=True), predictions=[sure("dog", 0.99)]),
        task(6, "cat", predictions=[sure("dog", 0.9), sure("cat", 0.9, "b"), sure("cat", 1, "c")]),
    ]
    report = report_of(PETS, tasks)
    assert challenges(report) == [(2, "cat", "bird", "score"), (1, "cat", "dog", "score")]
    (finding,) = (one for one in report.attention if one.kind == "model-disputes")
    assert finding.title == "A confident model disputes 2 lone votes"
    assert 'href="#q1-challenges"' in (page := render_html(report))
    assert 'id="q1-challenges"' in page


@pytest.mark.parametrize("score", [None, 0, 97, -0.2])
def test_without_a_usable_score_confidence_is_the_record_with_that_answer(score):
    pairs = [("cat", "dog"), ("cat", "bird"), *[("dog", "dog")] * 40]
    pairs += [("bird", "bird"), ("cat", "bird")] * 8
    tasks = [
        task(number, vote, predictions=[predicted("m", answer, score=score)])
        for number, (vote, answer) in enumerate(pairs, 1)
    ]
    assert challenges(report_of(PETS, tasks)) == [(1, "cat", "dog", "record")]


def test_what_cannot_be_scored_is_said():
    config = view(choices("pet", *CLASSES), choices("size", "big", "small"))
    vote = ticks(pet="cat", size="big")
    first = [predicted(None, "cat"), predicted("odd", "fish"), predicted("broken", [{"a": 1}])]
    second = [predicted(None, "fish")]
    tasks = [task(1, vote, predictions=first), task(2, vote, predictions=second)]
    report = report_of(config, [*tasks, task(3, predictions=[predicted("later", "cat")])])
    assert [(name, model.tasks) for name, model in versions(report).items()] == [("", 1)]
    faulty, silent, unanswered = report.models.notes
    assert "(no version name) (1), “odd” (1)" in faulty
    assert silent.endswith("so no score: “broken”, “later”, “odd”.")
    assert unanswered == "No model has an answer to compare on size."


def test_hundreds_of_versions_are_bounded():
    tasks = [task(n, "cat", "cat", predictions=[predicted(f"v{n}", "cat")]) for n in range(520)]
    report = report_of(PETS, tasks)
    assert len(versions(report)) == 500
    assert "only the 500 of 520 versions" in report.models.notes[0]
    assert render_html(report).count("1 of 520 tasks") == 50
    assert len(list(model_lines(report.models))) < 15


def test_every_kind_of_choice_and_number():
    results = every_kind.RESULTS
    answers = [predicted("same", every_kind.CONSENSUS), predicted("third", results[2])]
    tasks = [task(n, *results, data=every_kind.DATA, predictions=answers) for n in (1, 2)]
    report = report_of(every_kind.CONFIG, tasks)
    found = {one.question: versions(report, one.question) for one in report.models.questions}
    assert {m["same"].scores.consensus.model.value for m in found.values() if "same" in m} == {1}
    assert {name: mistakes(m["third"]) for name, m in found.items() if m.get("third")} == {
        **{name: {} for name in found.keys() - {"why"}},
        "tone": {"gives “Negative” for “Positive”": 2},
        "colours": {"gives “Green” for “Blue”": 2},
        "flags": {"adds “Spam”": 2},
        "stars": {"gives “5” for “6”": 2},
        "weight": {"is too high": 2},
        "thing": {"gives “Fruit / Other” for “Fruit”": 2},
    }
    assert {"side", "sharpness", "stamps", "better", "meal", "reply", "places"} < found.keys()


@pytest.mark.parametrize(
    ("control", "kind", "vote", "answer", "score", "mistake"),
    [
        ("TextArea", "text", ["the cat sat down"], ["The bat sat down"], 0.75, "gives “bat” for"),
        ("TextArea", "text", ["the cat sat down"], ["the cat sat"], 0.75, "misses “down”"),
        ("DateTime", "datetime", "2020-01-02", "2020-02-01", 0, "is too late"),
        ("Ranker", "ranker", {"q": list("abcd")}, {"q": list("bacd")}, 0.75, "puts in place 2"),
    ],
)
def test_answers_that_are_near_or_far(control, kind, vote, answer, score, mistake):
    target = "list" if control == "Ranker" else "text"
    listed = '<List name="list" value="$list"/>' * (control == "Ranker")
    config = view(f'{listed}<{control} name="q" toName="{target}" required="true"/>')
    vote, answer = ([{**item("q", kind, one), "type": control.lower()}] for one in (vote, answer))
    report = report_of(config, [task(1, vote, vote, predictions=[predicted("m", answer)])])
    model = versions(report)["m"]
    assert (model.scores.consensus.model.value, model.scores.others.annotator.value) == (score, 1)
    assert model.mistakes[0].text.startswith(mistake)


def test_on_a_scale_the_test_tells_near_misses_from_far_ones():
    def stars(count):
        return [item("q", "rating", count)]

    def one(number, low):
        answers = [predicted("near", stars(low + 1)), predicted("far", stars(low + 6))]
        return task(number, stars(low), stars(low + 2), predictions=answers)

    config = view('<Rating name="q" toName="text" maxRating="40"/>')
    found = versions(report_of(config, [one(n, 1 + n % 30) for n in range(60)]))
    assert [found[name].verdict.answer for name in ("near", "far")] == ["yes", "no"]
    assert found["near"].scores.others.model.value == 0


def test_boxes_are_scored_by_f1():
    vote = [drawn.box(0, 0), drawn.box(30, 0), drawn.box(60, 0, "dog")]
    answer = [drawn.box(1, 1), drawn.box(30, 0, "dog"), drawn.box(0, 60), drawn.box(60, 60)]
    tasks = [
        task(1, vote, vote, predictions=[predicted("m", answer)]),
        task(2, [], [], predictions=[predicted("m", [])]),
    ]
    model = versions(report_of(drawn.on_image(drawn.BOXES), tasks))["m"]
    assert model.scores.consensus.model.value == pytest.approx(2 / 7)
    assert mistakes(model) == {"adds “cat”": 2, "gives “dog” for “cat”": 1, "misses “dog”": 1}


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=list(SAMPLES))
def test_every_shape_is_scored(sample):
    answers = [predicted("same", sample.result()), predicted("dog", sample.result(label="Dog"))]
    voted = task(1, sample.result(), sample.result(), data=sample.data, predictions=answers)
    (found,) = report_on_models(aggregate(sample.config, voted), Names()).questions
    same, dog = found.versions.rows
    assert (same.scores.consensus.model.value, dog.scores.others.model.value) == (1, 0)
    assert mistakes(dog) == {"gives “Dog” for “Cat”": 1}


def test_answers_on_regions_are_scored_where_the_model_found_the_region():
    config = drawn.on_text(
        choices("tone", "good", "bad", perRegion="true"),
        '<Relations><Relation value="knows"/><Relation value="in"/></Relations>',
    )

    def result(tones, *links):
        spans = {words: drawn.span(words, "Person") for words in tones}
        said = [drawn.said_of(spans[w], "tone", "choices", [tone]) for w, tone in tones.items()]
        return [*spans.values(), *said, *(drawn.link(spans[a], spans[b], r) for a, b, r in links)]

    knows = "Ada", "Grace", "knows"
    vote = result({"Ada": "good", "Grace": "good", "York": "bad", "Paris": "bad"}, knows)
    answer = result({"York": "bad", "Grace": "bad", "Ada": "good"}, knows, ("Ada", "York", "in"))
    data = {"text": drawn.TEXT}
    report = report_of(
        config, [task(1, vote, vote, data=data, predictions=[predicted("m", answer)])]
    )
    models = [versions(report, one.question)["m"] for one in report.models.questions]
    assert [m.scores.consensus.model.value for m in models] == pytest.approx([6 / 7, 2 / 3, 2 / 3])
    assert [m.mistakes[0].text for m in models] == [
        "misses “Person”",
        "gives “bad” for “good”",
        "adds “-> in”",
    ]


def test_the_python_api_has_a_row_for_each_version(tmp_path):
    tasks = [
        {
            "id": number,
            "data": {"text": ""},
            "annotations": [annotation(n, vote) for n, vote in enumerate(votes, 1)],
            "predictions": [predicted(*entry) for entry in answers.items()],
        }
        for number, (_, votes, answers) in enumerate(
            simulated(99, [0.9] * 3, {"a": 0.4, "b": 1}), 1
        )
    ]
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    frame = ls_misc.read(tmp_path / "export.json").model_frame()
    assert frame[["version", "verdict"]].to_numpy().tolist() == [["b", "yes"], ["a", "no"]]
    assert (frame["others_low"] < frame["others"]).all()


def test_known_answers_score_it_where_nobody_has_voted_and_make_no_vote_blind(tmp_path):
    votes = [annotation(who, "cat", parent_prediction=1) for who in (1, 2)]
    tasks = [
        {"id": n, "annotations": votes * (n == 1), "predictions": [predicted("m", "cat", id=n)]}
        for n in (1, 2, 3, 4, 5)
    ]
    (tmp_path / "export.json").write_text(json.dumps([{**one, "data": {}} for one in tasks]))
    (tmp_path / "gold.csv").write_text("task,label\n2,cat\n3,cat\n4,cat\n5,dog\n")
    (tmp_path / "config.xml").write_text(PETS)
    options = {"gold": tmp_path / "gold.csv", "label_config": tmp_path / "config.xml"}
    (row,) = ls_misc.read(tmp_path / "export.json", **options).model_frame().itertuples()
    assert (row.ground_truth, row.seen) == (0.75, 2)
    assert row.consensus == 1  # On the one task that people voted on.


@pytest.mark.server
def test_a_project_with_two_models(live, tmp_path):
    rows = simulated(60, [0.95] * 3, {"good": 1, "poor": 0.4})
    rows += [("cat", ["dog"], {"good": "cat"}), ("cat", [], {"poor": "dog"})]
    project = live.project()
    tasks = [
        {
            "data": {"text": f"Pet {number}"},
            "annotations": [live.annotation(who, vote) for who, vote in enumerate(votes, 1)],
            "predictions": [predicted(v, choice(a), score=0.9) for v, a in answers.items()],
        }
        for number, (_, votes, answers) in enumerate(rows)
    ]
    *_, lone, last = live.add_tasks(project, tasks)
    shown = live.predictions(project, "poor")[-1]
    live.annotate(last, 1, "dog", parent_prediction=shown["id"])
    live.run("sync", "--project", project)
    path = tmp_path / "report.html"
    said = live.run("report", "--project", project, "--output", path).stdout
    assert "Model “good” on pet, 61 of 62 tasks:" in said
    assert "“ls-misc”" not in said
    assert "Could it replace an annotator? Yes." in said
    assert "Could it replace an annotator? No." in said
    assert "People saw its answer first on 1 of 181 votes" in said
    assert "A confident model disputes 1 lone vote" in said
    listed = path.read_text("utf-8").partition('id="q1-challenges"')[2].partition("</section>")[0]
    assert f'href="{live.url}/projects/{project}/data?task={lone}"' in listed
    assert "Pet 60" in listed
