"""Texts, rankings and dates as questions."""

import json
from itertools import pairwise

import pytest

from ls_misc.questions.config.infer import infer_config
from ls_misc.questions.kinds.text import MAX_CHARACTERS
from ls_misc.records.signature import sign
from ls_misc.report import build_report
from ls_misc.report.render import render_html
from ls_misc.run import Run
from tests.questions.drawn import merged
from tests.questions.helpers import (
    aggregate,
    annotation,
    choices,
    item,
    left_out,
    pushed,
    row,
    task,
    ticks,
    view,
)
from tests.questions.written import (
    CONFIG,
    DATA,
    LABELS,
    RESULTS,
    UNTOUCHED,
    labels_of,
    ranked,
    wrote,
)

OUR_OWN = {"our own prediction, unchanged": 1}
PET = choices("pet", "cat", "dog")
RANKER = '<List name="list" value="$list"/><Ranker name="order" toName="list"/>'
ALIKE = ("Call me Ishmael", "Call me Ismael", "Call me Ishmael")
UNLIKE = ("Too dark to see", "Is this a kitten?", "Skip next time")


def box(name, attributes=""):
    return f'<TextArea name="{name}" toName="text" {attributes}/>'


def beside_a_pet(name, *written):
    """A task for each row of texts, in which an empty one is not written."""

    def vote(text):
        return [*ticks(pet="cat"), *[wrote(name, text)] * bool(text)]

    return [
        task(n, *(annotation(who, vote(text), at=n) for who, text in enumerate(texts, 1)))
        for n, texts in enumerate(written, 1)
    ]


@pytest.mark.parametrize("with_config", [True, False])
def test_every_kind_is_merged_into_a_valid_prediction(with_config):
    one = task(1, *RESULTS, data=DATA)
    decision = aggregate(CONFIG if with_config else infer_config([one]), one)
    assert (labels_of(decision), left_out(decision)) == (LABELS, {})
    values = {i["from_name"]: i["value"] for i in merged(decision, CONFIG)}
    assert values["said"] == {"text": ["Well, Ada met Grace today.", "Good night!"]}
    assert values["who"] == {"start": 0, "end": 3, "text": ["Ada King, Countess"]}
    assert values["sorted"] == {"ranker": {"good": ["b", "a"], "bad": ["7"], "_": ["3"]}}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("met Grace", "met grace"),
        ("Countess", "Duchess"),
        ("05.03", "06.03"),
        ('["b", "a", "7"', '["a", "b", "7"'),
        ('"bad": ["7"], "_": ["3"]', '"bad": ["7", "3"], "_": []'),
    ],
)
def test_our_answer_does_not_vote_until_it_is_edited(old, new):
    ours = merged(aggregate(CONFIG, task(1, *RESULTS, data=DATA)), CONFIG)
    edited = json.loads(json.dumps(ours).replace(old, new))
    votes = [[*ours, wrote("notes", "Fine")], edited]
    assert [left_out(aggregate(CONFIG, task(1, v, data=DATA))) for v in votes] == [OUR_OWN, {}]


def test_only_a_real_answer_that_is_added_makes_our_prediction_a_vote():
    ours = sign([RESULTS[0][0], *ticks(pet="cat")])
    on_region = {**RESULTS[0][-1], "id": ours[0]["id"]}
    idle = [wrote("notes", "Fine"), ranked(UNTOUCHED), ranked(_=UNTOUCHED), on_region]
    assert left_out(aggregate(CONFIG, task(1, [*ours, *idle], data=DATA))) == OUR_OWN
    for answer in (wrote("said", "Hello"), ranked("ab73"), item("day", "datetime", "05.03.2021")):
        assert left_out(aggregate(CONFIG, task(1, [*ours, answer], data=DATA))) == {}


@pytest.mark.parametrize(
    ("name", "attributes", "texts", "is_merged"),
    [
        ("extra", "", ALIKE, True),
        ("extra", "", UNLIKE, False),
        ("extra", "", ("Blurry", "", ""), False),
        ("extra", 'required="true"', UNLIKE, True),
        ("myComments", "", ALIKE, False),
        ("commentary", "", ALIKE, True),
    ],
)
def test_a_box_beside_a_choice_is_a_question_or_a_note(name, attributes, texts, is_merged):
    config, tasks = view(PET, box(name, attributes)), beside_a_pet(name, texts, texts)
    decision = aggregate(config, *tasks)
    assert (name in pushed(decision)) == is_merged
    assert decision.polls.ledger.not_aggregated == ({} if is_merged else {name: "TextArea"})
    assert is_merged or decision.scores() == {1: 1.0, 2: 1.0}
    named = aggregate(config, *tasks, questions=[name])
    assert (pushed(named).keys(), named.polls.ledger.not_aggregated) == ({name}, {})


def test_a_box_that_is_all_that_is_asked_is_a_question_whatever_its_name():
    one = task(1, *([wrote("notes", text)] for text in UNLIKE))
    assert row(aggregate(view(box("notes")), one)).label in UNLIKE


def test_a_box_near_the_line_does_not_flap_as_votes_arrive():
    tasks = beside_a_pet("extra", *[ALIKE, ALIKE, UNLIKE, UNLIKE, ALIKE, ALIKE] * 3, *[UNLIKE] * 20)
    config = view(PET, box("extra"))
    merges = ["extra" in aggregate(config, *tasks[:n]).outcomes for n in range(1, len(tasks) + 1)]
    assert [pair for pair in pairwise(merges) if len(set(pair)) > 1] == [(True, False)]


def test_a_reviewer_corrects_a_text_but_not_by_leaving_a_note():
    def status(**edit):
        before = [*ticks(pet="cat"), wrote("said", "Hello")]
        after = [*ticks(pet="cat"), *(wrote(*pair) for pair in {"said": "Hello", **edit}.items())]
        one = task(1, annotation(1, after, edited=60, updated_by=9), before)
        seen = one.annotations[0]._replace(former=json.dumps(before))
        one = one._replace(annotations=(seen, one.annotations[1]))
        return row(aggregate(CONFIG, one, reviewers=["9"]), "said")[2:6:3]

    assert status(said="Hello there") == ("Hello there", "ground-truth")
    assert status(notes="Good work") == ("Hello", "consensus")


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (wrote("said", "a" * MAX_CHARACTERS, "b"), "text of more than 200,000 characters"),
        (wrote("said", 5), "malformed answer"),
        (ranked("aab"), "malformed answer"),
        (ranked("bza"), "ranked entry that the task does not list"),
        (ranked(ugly="a"), "bucket not in the labeling config"),
        (item("day", "datetime", ["2021"]), "malformed answer"),
    ],
)
def test_an_unusable_answer_is_counted_out(answer, reason):
    decision = aggregate(CONFIG, task(1, *RESULTS, [answer], data=DATA))
    assert (labels_of(decision), left_out(decision)) == (LABELS, {reason: 1})


@pytest.mark.parametrize(
    ("orders", "expected"),
    [
        ([UNTOUCHED, UNTOUCHED, "ab73"], "ab73"),
        (["ab73", "ab73", "b73a"], "ab73"),
        (["ab", "a7b", "ab7"], "ab7"),
    ],
)
def test_a_ranking(orders, expected):
    decision = aggregate(view(RANKER), task(1, *([ranked(o)] for o in orders), data=DATA))
    assert pushed(decision) == {"order": {"order": list(expected)}}


def test_untouched_rankings_alone_leave_a_task_in_doubt():
    tasks = [task(n, *[[ranked(o)]] * 3, data=DATA) for n, o in enumerate([UNTOUCHED, "ab73"], 1)]
    scores = aggregate(view(RANKER), *tasks).needing(2).scores()
    assert scores[1] < 0.5 < 0.9 < scores[2]


def test_dates_that_all_differ_give_the_one_in_the_middle():
    days = ([item("day", "datetime", day)] for day in ("01.01.2022", "30.12.2020", "15.06.2021"))
    # The first annotator has the best record, but not by so much as to outweigh both others.
    usual = [[item("day", "datetime", "01.01.2021")]] * 3
    others = [task(n, *usual) for n in range(2, 40)] + [
        task(40, *usual[:1], *usual[:1], RESULTS[0])
    ]
    found = next(
        r for r in aggregate(CONFIG, task(1, *days), *others).rows() if r.question == "day"
    )
    assert (found.label, found.confidence < 0.5) == ("15.06.2021", True)


def test_the_report_measures_each_kind_and_shows_where_words_differ():
    def votes(n):
        said = f"On day {n} we sailed <b>far</b> to port {n * n}"
        texts = [
            said,
            said,
            said.upper(),
            said.replace("we sailed", "he failed").removeprefix("On"),
        ]
        orders = ["ab73" if n % 2 else "7ba3"] * 3 + [UNTOUCHED]
        day = item("day", "datetime", f"{n:02}.03.2021")
        return [[wrote("said", t), ranked(o), day] for t, o in zip(texts, orders, strict=True)]

    decision = aggregate(CONFIG, *(task(n, *votes(n), data=DATA) for n in range(1, 26)))
    report = build_report(Run(decision=decision))
    said, day, order = (q for q in report.questions if q.agreement.distances)
    accuracy = {a.id: a.accuracy.value for a in said.annotators}
    assert accuracy == pytest.approx({1: 1, 2: 1, 3: 1, 4: 0.8}, abs=1e-4)
    assert said.agreement.distances.mean == pytest.approx(0.1, abs=1e-4)
    assert 0 < said.agreement.alpha.value < day.agreement.alpha.value == 1
    flags = [(a.id, f.kind) for q in (said, order) for a in q.annotators for f in a.flags]
    assert flags == [(4, "below-team"), (4, "untouched")]
    assert any("leaves 100% of their rankings" in finding.title for finding in report.attention)
    page = render_html(report)
    assert '<mark class="missed">On</mark>' in page
    assert '<mark class="relabelled">he failed</mark>' in page
    assert "<b>far</b>" not in page
