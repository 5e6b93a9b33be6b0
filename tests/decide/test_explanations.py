"""Free wordings beside other questions."""

import json
import random

import pytest

from ls_misc.decide.doubts import doubts
from ls_misc.decide.summary import Summary
from ls_misc.output.dataset import Dataset
from ls_misc.output.selection import Selection
from ls_misc.report import build_report
from ls_misc.run import Run
from tests.questions.drawn import merged, on_text, span
from tests.questions.helpers import aggregate, annotation, choices, pushed, task, ticks, view
from tests.questions.written import wrote

PET, SIZE = choices("pet", "cat", "dog"), choices("size", "big", "small")
BOX = '<TextArea name="box" toName="text" required="true"/>'
CONFIG = view(PET, BOX)
WORDS = [
    "ears",
    "tail",
    "whiskers",
    "bark",
    "purr",
    "paws",
    "collar",
    "fur",
    "snout",
    "leash",
    "claws",
    "eyes",
    "nose",
    "size",
]
CAT, ALSO_CAT, DOG = "It purrs", "Look at those whiskers", "Only dogs fetch sticks"


def vote(pet, text, **others):
    return [*ticks(pet=pet, **others), wrote("box", text)]


def explained(n_tasks=40):
    """Three people, of whom the last differs on every fourth task. Each text names its label."""
    rng = random.Random(0)

    def votes(number):
        truth, other = ("cat", "dog") if number % 2 else ("dog", "cat")
        pets = [truth, truth, truth if number % 4 else other]
        return [vote(pet, " ".join([*rng.sample(WORDS, 6), pet])) for pet in pets]

    return [task(number, *votes(number)) for number in range(1, n_tasks + 1)]


def test_explanations_change_no_score_and_no_finding():
    tasks = explained()
    with_box = aggregate(CONFIG, *tasks, method="auto")
    without = aggregate(CONFIG, *tasks, method="auto", questions=["pet"])
    assert with_box.scores() == without.scores()
    assert doubts(with_box, 0.9) == doubts(without, 0.9)
    assert Summary.of(with_box).expected_wrong == Summary.of(without).expected_wrong
    assert Summary.of(with_box).explanations == ["box"]
    one, other = (build_report(Run(decision=decision)) for decision in (with_box, without))
    assert (one.questions, one.attention) == (other.questions, other.attention)


def test_the_export_has_the_explanations_of_all_who_gave_the_consensus():
    decision = aggregate(CONFIG, *explained())
    columns = Dataset.of(Selection.whole(decision).limited(0), {}).columns
    assert [len(texts) for texts in columns["box_all"]] == [3, 3, 3, 2] * 10
    for pet, chosen, texts in zip(*map(columns.get, ("pet", "box", "box_all")), strict=True):
        assert chosen in texts
        assert all(text.endswith(pet) for text in texts)


def test_an_explanation_is_exported_only_with_its_task():
    sure = Selection.whole(aggregate(CONFIG, *explained(8))).limited(0.9, whole_tasks=True)
    rows = [(row.task, row.question) for row in sure.rows()]
    assert rows == [(n, name) for name in ("pet", "box") for n in (1, 2, 3, 5, 6, 7)]


def test_an_explanation_needs_the_consensus_on_every_question():
    first, second = vote("dog", DOG, size="big"), vote("cat", "Tiny kitten", size="small")
    decision = aggregate(
        view(PET, SIZE, BOX),
        task(1, first, second, vote("cat", CAT, size="big")),
        task(2, first, second, ticks(pet="cat", size="big")),
    )
    assert pushed(decision, 1, min_votes=2)["box"] == [CAT]
    assert pushed(decision, 2, min_votes=2) == {"pet": ["cat"], "size": ["big"]}


@pytest.mark.parametrize(
    ("review", "expected"),
    [
        (annotation(9, vote("dog", DOG)), [DOG]),
        (annotation(9, ticks(pet="dog")), None),
        # The reviewer changed the label of a prediction or an annotation, and left its text.
        (annotation(9, vote("dog", CAT)), None),
        (annotation(3, vote("dog", "A tabby, surely"), edited=60, updated_by=9), None),
    ],
)
def test_a_reviewer_who_overrules_everybody_gets_none_of_their_explanations(review, expected):
    one = task(1, vote("cat", CAT), vote("cat", ALSO_CAT), review)
    answers = pushed(aggregate(CONFIG, one, reviewers=["9"]))
    assert (answers["pet"], answers.get("box")) == (["dog"], expected)


def test_a_region_is_explained_by_those_who_gave_it_its_label():
    def marked(label, text):
        mark = span("Paris", label)
        return [
            mark,
            {**wrote("box"), "id": mark["id"], "value": {**mark["value"], "text": [text]}},
        ]

    config = on_text('<TextArea name="box" toName="text" perRegion="true" required="true"/>')
    person = marked("Person", "The capital, or the prince of Troy")
    votes = (
        person,
        marked("Place", "The capital of France"),
        marked("Place", "Or the city in Texas"),
    )
    decision = aggregate(config, task(1, *votes))
    assert decision.scores() == aggregate(config, task(1, *votes), questions=["entity"]).scores()
    (texts,) = Dataset.of(Selection.whole(decision), {}).columns["box"][0]
    assert texts["all"] == ["The capital of France", "Or the city in Texas"]
    assert json.dumps([texts["value"]]) in json.dumps(merged(decision, config))


@pytest.mark.parametrize(
    "texts",
    [
        ("Call me Ishmael", "Call me Ismael", "Call me Ishmael today"),
        ("Paris", "Paris", "London"),
    ],
)
def test_texts_that_mostly_agree_are_a_question(texts):
    agreed = task(1, *[vote("cat", texts[0])] * 3)
    decision = aggregate(CONFIG, agreed, task(2, *(vote("cat", text) for text in texts)))
    assert list(decision.outcomes) == ["pet", "box"]


def test_a_caption_that_is_all_that_is_asked_is_scored():
    one = task(1, *([wrote("box", text)] for text in (CAT, ALSO_CAT, DOG)))
    decision = aggregate(view(BOX), one)
    assert list(decision.outcomes) == ["box"]
    assert decision.scores()[1] < 0.8


def test_a_caption_beside_a_choice_that_is_seldom_made_is_scored():
    captions = [[wrote("box", text)] for text in (CAT, ALSO_CAT, DOG)]
    decision = aggregate(CONFIG, task(1, *captions), task(2, *captions, vote("cat", CAT)))
    assert decision.proposals().keys() == {1, 2}


def test_explanations_buy_no_votes_on_a_server(live, tmp_path):
    project = live.project(CONFIG, maximum_annotations=3)
    votes = [vote("cat", CAT), vote("cat", ALSO_CAT), vote("cat", "A tabby, surely")]
    annotations = [live.annotation(who, result) for who, result in enumerate(votes, 1)]
    live.add_tasks(project, [{"data": {"text": "A pet"}, "annotations": annotations}] * 10)
    summary = live.json("sync", "--project", project, "--target-confidence", 0.8)
    assert (summary["created"], summary["explanations"]) == (10, ["box"])
    assert (summary["more_votes"]["raised"], summary["more_votes"]["seen_by_all"]) == ({}, 0)
    path = tmp_path / "out.jsonl"
    live.run("export", "--project", project, "--per-task", "--min-confidence", 0.8, "-o", path)
    rows = list(map(json.loads, path.read_text().splitlines()))
    assert [row["box_all"] for row in rows] == [[CAT, ALSO_CAT, "A tabby, surely"]] * 10
