"""Single and multiple choices, in all their forms."""

import random

import pytest

from ls_misc.errors import TooLargeError
from ls_misc.polls.classes import MAX_CLASSES
from ls_misc.questions.kinds.single_choice import SingleChoice
from tests.questions.helpers import (
    PETS,
    aggregate,
    annotation,
    branch,
    choices,
    item,
    left_out,
    pushed,
    row,
    task,
    ticks,
    view,
    warnings,
)

COLOURS = view(choices("colours", "red", "green", "blue", choice="multiple"))
NOT_OFFERED = "label not in the labeling config"
# Simulated annotators: two good ones are outnumbered by three poor ones.
SKILLS = (0.95, 0.9, 0.4, 0.4, 0.4)


def menu(*values):
    return {"options": [{"value": value} for value in values]}


def test_a_tie_is_flagged_and_does_not_depend_on_order():
    votes = [annotation(1, "cat"), annotation(2, "dog")]
    forwards, backwards = (row(aggregate(PETS, task(1, *v))) for v in (votes, votes[::-1]))
    assert forwards == backwards
    assert (forwards.label, forwards.confidence, forwards.status) == ("cat", 0.5, "tie")


@pytest.mark.parametrize("method", ["mv", "ds-em", "auto"])
def test_a_lone_vote_is_no_consensus(method):
    tasks = [task(1, "cat", "cat"), task(2, annotation(4, "dog"))]
    decision = aggregate(PETS, *tasks, method=method)
    assert [row.status for row in decision.rows()] == ["consensus", "single-vote"]
    assert list(decision.needing(2).proposals()) == [1]


def test_the_alias_is_pushed_even_for_votes_that_hold_the_title():
    config = view(choices("tone", '<Choice value="Positive" alias="P"/>', "Negative"))
    votes = [ticks(tone=label) for label in ("P", "Positive", "Negative")]
    assert pushed(aggregate(config, task(1, *votes))) == {"tone": ["P"]}


def test_a_label_that_left_the_config_is_reported_and_never_pushed():
    decision = aggregate(PETS, task(1, "fish", "fish", "cat"), task(2, "fish"))
    assert (pushed(decision), list(decision.proposals())) == ({"pet": ["cat"]}, [1])
    assert left_out(decision) == {NOT_OFFERED: 3}
    assert "'pet' does not offer 'fish'" in warnings(decision)


def test_two_answers_to_a_single_choice_are_no_vote():
    decision = aggregate(PETS, task(1, "cat dog", "bird"))
    assert row(decision).label == "bird"
    assert left_out(decision) == {"several answers to a single choice": 1}


def test_an_empty_single_choice_is_an_abstention():
    decision = aggregate(PETS, task(1, [], "", "cat"))
    assert (row(decision).votes, left_out(decision)) == (1, {"no answer": 2})


def test_nothing_ticked_is_a_vote_for_none():
    skip = annotation(1, ticks(colours="red"), was_cancelled=True)
    one = task(1, skip, [], ticks(colours=""), ticks(colours="red"), drafts=[{"user": 5}])
    decision = aggregate(COLOURS, one)
    assert row(decision)[2:6] == ("", pytest.approx(2 / 3), 3, "consensus")
    assert decision.needing(2).proposals()[1].result == []
    assert left_out(decision) == {"skipped": 1, "draft": 1}


def test_each_option_of_a_multiple_choice_is_decided_apart():
    votes = [ticks(colours=c) for c in ("red green", "blue red", "green blue red", "red", "green")]
    decision = aggregate(COLOURS, task(1, *votes))
    assert row(decision).label == "green; red"
    assert row(decision).confidence == pytest.approx(4 / 5 * 3 / 5 * 3 / 5)
    probabilities = decision.outcomes["colours"].probabilities.on_item(0)
    assert probabilities == pytest.approx({"blue": 0.4, "green": 0.6, "red": 0.8})


def test_an_option_with_even_votes_is_left_out_and_makes_a_tie():
    decision = aggregate(COLOURS, task(1, ticks(colours="red blue"), ticks(colours="red")))
    assert (row(decision).label, row(decision).status) == ("red", "tie")


def test_a_multiple_choice_that_nobody_ever_ticked_is_none():
    assert row(aggregate(COLOURS, task(1, [], [])))[2:6] == ("", 1, 2, "consensus")


def test_an_unknown_option_costs_only_itself_but_is_never_a_vote_for_none():
    decision = aggregate(COLOURS, task(1, ticks(colours="red pink"), ticks(colours="pink")))
    assert (row(decision).label, row(decision).votes) == ("red", 1)
    assert left_out(decision) == {NOT_OFFERED: 2}


def test_an_annotation_from_before_a_rename_is_no_vote_for_none():
    decision = aggregate(COLOURS, task(1, ticks(color="red"), ticks(colours="red")))
    assert row(decision).votes == 1
    assert "answer 'color', which the labeling config does not have" in warnings(decision)


@pytest.mark.parametrize("choice", ["single", "multiple"])
def test_nested_choices_come_back_as_the_editor_stores_them(choice):
    tree = branch("warm", "soup", "stew"), branch("cold", "soup")
    config = view(choices("meal", *tree, allowNested="true", choice=choice))
    warm = [item("meal", "choices", [["warm"], ["warm", "soup"], ["warm", "stew"]])]
    cold = [item("meal", "choices", [["cold"], ["cold", "soup"]])]
    assert (
        pushed(aggregate(config, task(1, warm, cold, warm)))["meal"] == warm[0]["value"]["choices"]
    )


def test_options_come_from_the_task_as_well_as_the_config():
    config = view(choices("reply", "none", "$draft.text", value="$item.options"))
    data = {"item": {"options": [{"value": "Yes", "alias": "y"}]}, "draft": {"text": "Hello"}}
    votes = [ticks(reply=label) for label in ("y", "y", "none", "Hello", "elsewhere")]
    decision = aggregate(config, task(1, *votes, data=data), task(2, ticks(reply="y")))
    assert (row(decision).label, row(decision).votes) == ("y", 4)
    assert left_out(decision) == {NOT_OFFERED: 2}


def test_the_consensus_is_an_option_that_the_task_offers():
    # Annotator 3 says b whenever the others say a, so the method takes their b for an a.
    a, b, c = (ticks(reply=label) for label in "abc")
    tasks = [
        task(n, *(v for v in ((a, a, b), (c, c, c))[n % 2]), data=menu(*"abc")) for n in range(40)
    ]
    lone = task(40, annotation(3, b), data=menu("b", "c"))
    decision = aggregate(view(choices("reply", value="$options")), *tasks, lone, method="ds-em")
    assert decision.fits[0].consensus.labels[40] == 0
    assert pushed(decision, 40)["reply"] != ["a"]
    assert sum(decision.outcomes["reply"].probabilities.on_item(40).values()) == pytest.approx(1)


def accuracy(config, tasks, truths, method):
    decision = aggregate(config, *tasks, method=method)
    assert max(fit.problem.votes.n_classes for fit in decision.fits) < 30
    return sum(r.label == truth for r, truth in zip(decision.rows(), truths, strict=True)) / len(
        tasks
    )


def test_thousands_of_per_task_options_still_tell_good_annotators_from_poor():
    rng, tasks, truths = random.Random(0), [], []
    for number in range(1000):
        truth, *wrong = options = rng.sample([f"{number}{letter}" for letter in "abcd"], 4)
        votes = [truth if rng.random() < skill else rng.choice(wrong) for skill in SKILLS]
        tasks.append(task(number, *(ticks(reply=v) for v in votes), data=menu(*sorted(options))))
        truths.append(truth)
    config = view(choices("reply", value="$options"))
    assert accuracy(config, tasks, truths, "mv") < 0.9
    assert accuracy(config, tasks, truths, "ds-em") > 0.93


def test_hundreds_of_options_of_a_multiple_choice_share_one_fit():
    rng, tasks, truths = random.Random(0), [], []
    tags = [f"t{number:03}" for number in range(500)]
    for number in range(400):
        true = rng.sample(tags, 2)
        votes = [
            [t if rng.random() < skill else rng.choice(tags) for t in true] for skill in SKILLS
        ]
        tasks.append(task(number, *(ticks(tags=" ".join(vote)) for vote in votes)))
        truths.append("; ".join(sorted(true)))
    config = view(choices("tags", *tags, choice="multiple"))
    assert len(aggregate(config, *tasks).fits) == 1
    assert accuracy(config, tasks, truths, "ds-em") > accuracy(config, tasks, truths, "mv") + 0.1


def test_each_image_is_an_item_of_its_own():
    config = view(
        '<Image name="pages" valueList="$pages"/>',
        choices("marks", "stamp", "seal", toName="pages", perItem="true", choice="multiple"),
    )
    first, second, absent = ([item("marks", "choices", ["seal"], index)] for index in (0, 1, 7))
    decision = aggregate(
        config, task(1, first + second, second, second + absent, data={"pages": [*"abc"]})
    )
    assert [(r.item, r.label, r.votes) for r in decision.rows()] == [
        (0, "", 3),
        (1, "seal", 3),
        (2, "", 3),
    ]
    assert pushed(decision) == {("marks", 1): ["seal"]}
    assert left_out(decision) == {"answer for an item that the task does not have": 1}


def test_the_score_is_that_of_the_least_certain_answer():
    config = view(choices("pet", "cat"), choices("size", "big", "small"))
    votes = [ticks(pet="cat", size=size) for size in ("big", "big", "small")]
    assert aggregate(config, task(1, *votes)).needing(2).proposals()[1].score == 0.6667


def test_a_column_of_labels_is_a_scale_if_they_are_numbers_or_have_an_order():
    def order(labels, class_order=()):
        question = SingleChoice.of_labels("label", labels).in_order(class_order)
        return question.ordered and question.options

    assert order(["10", "9", "-1", "9"]) == ["-1", "9", "10"]
    assert order(["high", "low"], class_order=["low", "mid", "high"]) == ["low", "high"]
    assert order(["high", "low"]) is False


def test_numeric_aliases_are_a_scale_only_when_one_is_asked_for():
    titles = {"3": "good", "1": "poor", "2": "fair"}
    question = SingleChoice(name="grade", options=list(titles), titles=titles)
    assert not question.in_order(()).ordered
    for scale in question.in_order(["poor", "fair", "good"]), question.in_order((), ordinal=True):
        assert (scale.ordered, scale.options) == (True, ["1", "2", "3"])


def test_a_column_of_free_text_is_refused():
    with pytest.raises(TooLargeError, match="not free text"):
        SingleChoice.of_labels("label", map(str, range(MAX_CLASSES + 1)))


def test_options_that_nobody_ticked_do_not_wear_down_the_confidence():
    options = [f"o{number}" for number in range(25)]
    tasks = [task(n, *[ticks(tags=options[n % 25])] * 3) for n in range(100)]
    config = view(choices("tags", *options, choice="multiple"))
    assert min(found.confidence for found in aggregate(config, *tasks, method="auto").rows()) > 0.9
