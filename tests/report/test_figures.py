import json

import krippendorff
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ls_misc.report import render_html, render_json
from tests.report.reports import by_id, choices, pets, report_on, rows_of
from tests.simulate import simulate


def titles(report):
    return [finding.title for finding in report.attention]


def flags_of(report):
    return {key: [flag.text for flag in a.flags] for key, a in by_id(report).items() if a.flags}


def rendered(report):
    """The JSON, once both forms have been seen to render without a stray NaN or None."""
    page = render_html(report)
    assert not [word for word in (">nan", "nan%", "None", "inf%") if word in page]
    return json.loads(render_json(report), parse_constant=pytest.fail)


@pytest.mark.parametrize("method", ["auto", "mv"])
def test_thin_and_constant_annotators(method):
    report = pets(*["cat cat cat - cat", "dog dog dog - cat"] * 5, "- - - dog -", method=method)
    thin, (question,) = by_id(report)[4], report.questions
    assert (thin.too_little_data, thin.accuracy, thin.judged) == (True, None, 0)
    assert flags_of(report) == {5: ["answers “cat” on every task"]}
    assert question.statuses == {"consensus": 10, "single-vote": 1}
    assert sum(question.confidence.histogram) == 10
    assert "1 task has only one vote" not in titles(report)
    assert "2 tasks have only one vote" in titles(pets("cat -", "- dog"))
    assert "too little data" in render_html(report)


def test_attention_names_the_faults_and_puts_them_first():
    votes = simulate(500, 7, 3, votes_per_task=5, accuracy=[0.92] * 6 + [0.33]).votes
    rows = rows_of(votes, lambda label: [["cat", "dog", "bird"][label]])
    for task, row in enumerate(rows):
        if 6 in row:
            row[6] = [{"cat": "dog", "dog": "cat"}.get(row[6][0], "bird")]
        if 5 in row and task >= 300:
            row[5] = [["cat", "dog", "bird"][task % 3]]
    about = {"title": "Pets", "names": {6: "annotator-6@example.com"}, "project": 3}
    report = report_on(choices(["cat", "dog", "bird"]), "choices", rows, **about)
    assert titles(report)[1].startswith("Annotator 5 may be guessing since")
    assert [titles(report)[place] for place in (0, 2, 3)] == [
        "Agreement is low",
        "annotator-6@example.com swaps “cat” and “dog”",
        "Annotator 7 does little better than guessing",
    ]
    assert report.attention[-1].command == "ls-misc review --project 3"
    (question,) = report.questions
    assert question.confused.rows[0].classes == ("cat", "dog")
    assert question.agreement.alpha_without_flagged.value > 0.7
    assert by_id(report)[3].median_seconds == 3
    reasons = " ".join(row.reason for row in question.differs_from_majority.rows)
    assert "The majority includes Annotator 7, who does little better than guessing." in reasons
    assert "annotator-6@example.com answers “dog” on " in reasons


def test_a_small_share_is_never_given_as_none():
    (finding,) = pets(*["cat cat", "dog dog"] * 99, "cat cat", "cat dog", method="mv").attention
    assert "That is <1% of those" in finding.advice


def test_a_good_project_needs_no_attention():
    report = pets(*["cat cat cat", "dog dog dog"] * 20)
    assert not report.attention
    assert "Nothing needs attention" in render_html(report)


def test_a_ground_truth_annotation_earns_its_author_nothing():
    gold = {(task, 3) for task in range(1, 21)}
    people = by_id(pets(*["cat dog cat", "dog dog dog"] * 10, gold=gold))
    assert [people[n].ground_truth_accuracy.value for n in (1, 2)] == [1, 0.5]
    assert (people[3].ground_truth_votes, people[3].judged, people[3].accuracy) == (0, 0, None)
    assert people[3].ground_truth_given == 20
    assert people[2].confusion.counts == [[0, 10], [0, 10]]


def test_disputes_come_least_certain_first_with_their_votes_and_content():
    about = {
        "title": "Pets",
        "task_data": lambda ids: {task: {"text": f"Pet {task}", "size": [1, 2]} for task in ids},
        "task_url": "http://127.0.0.1/data?task={}",
    }
    votes = ["cat cat cat", "cat dog cat", "cat dog -", "cat dog dog"]
    report = pets(*votes, gold={(4, 1)}, method="mv", **about)
    (question,) = report.questions
    assert [(row.task, row.status) for row in question.disputed.rows] == [
        (3, "tie"),
        (2, "consensus"),
    ]
    tallies = question.disputed.rows[1].votes.rows
    assert [(t.answer, t.annotators.rows) for t in tallies] == [
        ("cat", ["Annotator 1", "Annotator 3"]),
        ("dog", ["Annotator 2"]),
    ]
    assert report.tasks["2"].fields.rows == [("text", "Pet 2"), ("size", "[1, 2]")]
    assert report.tasks["2"].url == "http://127.0.0.1/data?task=2"
    (settled,) = question.differs_from_majority.rows
    assert (settled.task, settled.label, settled.majority) == (4, "cat", "dog")
    assert settled.reason == "Ground truth settles this task."


def test_an_overruled_majority_comes_with_the_reason():
    votes = simulate(400, 5, 3, votes_per_task=5, accuracy=[0.98, 0.98, 0.55, 0.55, 0.55]).votes
    rows = rows_of(votes, lambda label: ["abc"[label]])
    rows.append({1: ["a"], 3: ["b"], 4: ["b"]})
    report = report_on(choices("abc"), "choices", rows)
    (row,) = [row for row in report.questions[0].differs_from_majority.rows if row.task == 401]
    assert (row.label, row.majority) == ("a", "b")
    one, three, four = (f"Annotator {n} ({by_id(report)[n].accuracy.value:.0%})" for n in (1, 3, 4))
    assert row.reason == f"{one} is more often right than {three} and {four}."


@pytest.mark.parametrize(
    ("control", "kind", "scale"),
    [
        ('<Rating name="q" toName="text"/>', "rating", "ordinal"),
        ('<Number name="q" toName="text"/>', "number", "interval"),
    ],
)
def test_alpha_fits_the_scale_of_the_question(control, kind, scale):
    votes = simulate(80, 4, 5, ordered=True).votes
    values = [1, 2, 3, 4, 5] if kind == "rating" else [-2, 0.5, 9, 10, 100]
    report = report_on(control, kind, rows_of(votes, values.__getitem__))
    table = np.full((4, 80), np.nan)
    table[votes.annotators, votes.tasks] = np.take(values, votes.labels)
    (question,) = rendered(report)["questions"]
    expected = krippendorff.alpha(table, level_of_measurement=scale)
    assert question["scale"] == scale
    assert question["agreement"]["alpha"]["value"] == pytest.approx(expected, abs=1e-5)


def test_a_number_shows_who_runs_high():
    rows = [{1: task, 2: task, 3: task + 4} for task in range(20)]
    people = by_id(report_on('<Number name="q" toName="text"/>', "number", rows))
    assert [(people[n].offset, people[n].distance) for n in (1, 3)] == [(-2, 2), (4, 4)]


def test_a_multiple_choice_is_judged_option_by_option():
    rng, colours = np.random.default_rng(0), ["blue", "green", "red"]
    rows = []
    for _ in range(80):
        ticks = {colour for colour in colours if rng.random() < 0.5}
        rows.append({**dict.fromkeys([1, 2, 3], sorted(ticks)), 4: sorted(ticks ^ {"red"})})
    report = report_on(choices(colours, attributes='choice="multiple"'), "choices", rows)
    options = rendered(report)["questions"][0]["agreement"]["options"]["rows"]
    assert [(o["option"], round(o["alpha"]["value"])) for o in options] == [
        ("red", 0),
        ("blue", 1),
        ("green", 1),
    ]
    assert flags_of(report) == {4: ["ticks “red” the wrong way round"]}
    assert [round(by_id(report)[n].accuracy.value) for n in (1, 4)] == [1, 0]


@pytest.mark.parametrize(
    ("tag", "attributes", "n_classes", "value_of"),
    [
        ("Choices", "", 100, lambda k: [f"c{k}"]),
        ("Choices", "", 400, lambda k: [f"c{k}"]),
        ("Choices", 'choice="multiple"', 60, lambda k: [f"c{k}", f"c{k // 2}"]),
        ("Taxonomy", "", 12, lambda k: [[f"c{k}"]]),
        ("Taxonomy", "", 12, lambda k: [[f"c{k}"], [f"c{k // 2}"]]),
    ],
)
def test_many_classes_and_options(tag, attributes, n_classes, value_of):
    votes = simulate(300, 5, n_classes, votes_per_task=4, accuracy=[0.9] * 4 + [0.4]).votes
    control = choices([f"c{k}" for k in range(n_classes)], tag, attributes)
    report = report_on(control, tag.lower(), rows_of(votes, value_of))
    people = by_id(report)
    estimates = [people[n].accuracy.value for n in range(1, 6)]
    assert estimates == pytest.approx([0.9] * 4 + [0.4], abs=0.13)
    assert set(flags_of(report)) == {5}
    assert len(people[1].confusion.counts) <= 10
    assert "rare answer" not in json.dumps(rendered(report)["questions"][0]["confused"])


def test_cut_lists_say_so_and_json_has_every_annotator():
    votes = simulate(1500, 250, 3, accuracy=0.7).votes
    report = report_on(choices("abc"), "choices", rows_of(votes, lambda label: ["abc"[label]]))
    (question,), page = rendered(report)["questions"], render_html(report)
    assert len(question["annotators"]) == 250
    assert len(question["disputed"]["rows"]) == 500
    assert f"least certain of {question['disputed']['total']:,}." in page
    assert "the busiest of 250;" in page
    assert "the 16 of 250 annotators" in page


def test_without_overlap_agreement_is_undefined():
    report = pets("cat -", "- dog", title="Pets", project=3)
    agreement = rendered(report)["questions"][0]["agreement"]
    assert (agreement["alpha"], agreement["fleiss_kappa"], agreement["pairs"]) == (None,) * 3
    assert ">undefined<" in render_html(report)
    assert report.attention[0].level == "act"
    assert report.attention[0].command == "ls-misc setup --project 3 --overlap 3"


def test_a_single_answer_in_use_is_not_perfect_agreement():
    report = pets("cat cat", "cat cat")
    assert report.questions[0].agreement.alpha is None
    assert titles(report) == ["Everybody gives the same answer"]


def test_a_project_without_votes_says_so():
    assert rendered(pets())["attention"][0]["title"] == "There are no votes yet"


KINDS = [
    (choices("abc"), "choices", lambda k: ["abc"[k]]),
    (choices("abc", attributes='choice="multiple"'), "choices", lambda k: list("abc"[:k])),
    ('<Rating name="q" toName="text"/>', "rating", lambda k: k + 1),
    ('<Number name="q" toName="text"/>', "number", lambda k: k * 1e40),
]


@pytest.mark.parametrize(("control", "kind", "value_of"), KINDS)
@settings(max_examples=15)
@given(
    rows=st.lists(st.dictionaries(st.integers(1, 3), st.integers(0, 2), min_size=1), min_size=1),
    copies=st.sampled_from([1, 16]),
    with_gold=st.booleans(),
)
def test_any_small_project_renders(control, kind, value_of, rows, copies, with_gold):
    rows = [{who: value_of(k) for who, k in row.items()} for row in rows * copies]
    gold = {(task, 1) for task in range(1, len(rows) + 1) if with_gold}
    (question,) = rendered(report_on(control, kind, rows, gold=gold))["questions"]
    assert sum(annotator["votes"] for annotator in question["annotators"]) == sum(map(len, rows))


@pytest.mark.parametrize("gold_is_shared", [True, False])
def test_fifty_gold_tasks_tell_two_annotators_apart(gold_is_shared):
    """One is wrong on 1 task in 50, and the other on 13. A third sets the ground truth."""

    def line(task, voters=(1, 2)):
        truth, other = ("cat", "dog") if task % 3 else ("dog", "cat")
        wrong = {1: task % 50 == 49, 2: task % 50 < 13}
        votes = [(other if wrong[n] else truth) if n in voters else "-" for n in (1, 2)]
        return " ".join([*votes, truth if task >= 600 else "-"])

    checked = [(1, 2)] if gold_is_shared else [(1,), (2,)]
    lines = [*map(line, range(600)), *(line(n, who) for who in checked for n in range(600, 650))]
    report = pets(*lines, gold={(task, 3) for task in range(601, 701)}, method="auto")
    good, poor = by_id(report)[1], by_id(report)[2]
    assert (good.accuracy.value, poor.accuracy.value) == pytest.approx((0.98, 0.74), abs=0.05)
    if gold_is_shared:
        assert ([f.kind for f in poor.flags], good.flags) == (["below-team"], ())


def test_a_rare_class_is_named_as_the_cause_of_a_low_alpha():
    report = pets(*["cat cat cat cat"] * 59, "cat dog cat cat", method="auto")
    (finding,) = [f for f in report.attention if f.section == "agreement"]
    assert (finding.level, finding.title) == ("note", "A rare class makes alpha low")
    assert "raw agreement is 99% and Gwet's AC1 is 0.99" in finding.advice
    assert "AC1</dt><dd>0.99" in render_html(report)
    dissenter, runner_up, *_ = report.questions[0].annotators
    assert dissenter.id == 2
    assert dissenter.accuracy.value < runner_up.accuracy.value - 0.01


def test_a_rare_class_that_nobody_agrees_on_still_needs_attention():
    report = pets(*["cat cat cat"] * 200, *["dog cat cat", "cat dog cat", "cat cat dog"] * 5)
    assert [f.level for f in report.attention if f.section == "agreement"] == ["act"]


@pytest.mark.parametrize(
    ("titles", "aliases", "scale"),
    [("cat dog bird", "0 1 2", "nominal"), ("1 2 3", "a b c", "ordinal")],
)
def test_only_numbers_that_annotators_see_make_a_scale(titles, aliases, scale):
    pairs = zip(titles.split(), aliases.split(), strict=True)
    options = "".join(f'<Choice value="{title}" alias="{alias}"/>' for title, alias in pairs)
    rows = [{1: [alias], 2: [alias]} for alias in aliases.split()]
    report = report_on(f'<Choices name="q" toName="text">{options}</Choices>', "choices", rows)
    assert report.questions[0].scale == scale
