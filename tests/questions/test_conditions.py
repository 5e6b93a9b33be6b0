"""Questions that are shown only after certain answers."""

import pytest

from tests.questions.helpers import (
    aggregate,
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


def when(parent, values="", state="selected"):
    return {"visibleWhen": f"choice-{state}", "whenTagName": parent, "whenChoiceValue": values}


def inside(condition, *controls):
    attributes = " ".join(f'{key}="{value}"' for key, value in condition.items())
    return f"<View {attributes}>{''.join(controls)}</View>"


PET = choices("pet", "cat", '<Choice value="Dog" alias="dog"/>', "bird")
TRICKS = ("tricks", "sit", "beg")
DOG_TRICKS = view(PET, choices(*TRICKS, choice="multiple", **when("pet", "dog")))


@pytest.mark.parametrize(
    ("condition", "voters"),
    [
        (when("pet", "dog"), [2]),
        (when("pet", "Dog"), [2]),
        (when("pet", "cat,dog"), [1, 2]),
        (when("pet"), [1, 2, 3]),
        (when("pet", "dog", "unselected"), [1, 3, 4]),
        (when("pet", "", "unselected"), [4]),
        (when(""), [1, 2, 3]),
        (when("", "dog"), [1, 2, 3]),
        ({"whenChoiceValue": "bird"}, [3]),
        ({"visibleWhen": "no-region-selected"}, [1, 2, 3, 4]),
    ],
)
@pytest.mark.parametrize("on_a_view", [False, True])
def test_only_those_who_saw_a_question_vote_on_it(condition, voters, on_a_view):
    own = choices(*TRICKS, choice="multiple", **({} if on_a_view else condition))
    config = view(PET, inside(condition, f"<View>{own}</View>") if on_a_view else own)
    decision = aggregate(config, task(1, "cat", "dog", "bird", []))
    assert decision.polls.by_question["tricks"].annotators.names == voters


def test_a_condition_that_names_no_control_looks_only_at_choices():
    config = view(PET, choices("thing", "Toy", tag="Taxonomy"), choices(*TRICKS, **when("")))
    toy = [item("thing", "taxonomy", [["Toy"]]), *ticks(tricks="sit")]
    decision = aggregate(config, task(1, toy, ticks(pet="cat", tricks="sit")))
    assert decision.polls.by_question["tricks"].annotators.names == [2]


def test_the_consensus_never_answers_what_it_hides():
    dog = ticks(pet="dog", tricks="sit")
    decision = aggregate(DOG_TRICKS, task(1, "cat", "cat", "cat", dog, dog), task(2, dog, dog))
    assert pushed(decision, 1) == {"pet": ["cat"]}
    assert pushed(decision, 2) == {"pet": ["dog"], "tricks": ["sit"]}
    assert [r.status for r in decision.rows() if r.question == "tricks"] == ["hidden", "consensus"]


def test_an_answer_left_behind_in_a_hidden_question_is_no_vote():
    config = view(PET, inside(when("pet", "dog"), '<Number name="legs" toName="text"/>'))
    decision = aggregate(config, task(1, [*ticks(pet="cat"), item("legs", "number", 0)]))
    assert list(decision.outcomes) == ["pet"]
    assert left_out(decision) == {"answer to a question that was hidden": 1}


def test_hiding_runs_down_a_chain_in_any_order():
    last = choices("where", "mat", **when("trick", "sit"))
    config = view(last, choices("trick", "sit", **when("pet", "dog")), PET)
    dog = ticks(pet="dog", trick="sit", where="mat")
    decision = aggregate(config, task(1, "cat", "cat", dog), task(2, dog))
    assert pushed(decision, 1) == {"pet": ["cat"]}
    assert set(pushed(decision, 2)) == {"pet", "trick", "where"}


def test_a_hidden_answer_counts_as_unselected():
    config = view(
        PET,
        choices("trick", "sit", **when("pet", "dog")),
        choices("lazy", "yes", **when("trick", "sit", "unselected")),
    )
    cat, dog = ticks(pet="cat", lazy="yes"), ticks(pet="dog", trick="sit")
    assert set(pushed(aggregate(config, task(1, cat, cat, dog)))) == {"pet", "lazy"}


def test_conditions_in_a_circle_come_to_an_end():
    config = view(
        choices("a", "x", **when("b", "", "unselected")),
        choices("b", "x", **when("a", "", "unselected")),
    )
    assert pushed(aggregate(config, task(1, ticks(a="x"), ticks(a="x")))) == {"a": ["x"]}


def test_the_editor_ignores_a_condition_on_a_rating_and_so_do_we():
    config = view(PET, choices("stars", tag="Rating", **when("pet", "dog")))
    decision = aggregate(config, task(1, [*ticks(pet="cat"), item("stars", "rating", 2)]))
    assert pushed(decision)["stars"] == 2


def test_a_taxonomy_that_backs_off_hides_what_its_leaf_showed():
    tree = choices("pet", branch("dog", "pug", "collie"), tag="Taxonomy")
    config = view(tree, choices("snores", "yes", **when("pet", "pug")))
    pug, collie = ([item("pet", "taxonomy", [["dog", breed]])] for breed in ("pug", "collie"))
    pug += ticks(snores="yes")
    decision = aggregate(config, task(1, pug, collie), task(2, pug, pug))
    assert pushed(decision, 1) == {"pet": [["dog"]]}
    assert pushed(decision, 2) == {"pet": [["dog", "pug"]], "snores": ["yes"]}


def test_a_condition_can_name_an_option_of_the_task_by_its_title():
    config = view(choices("pet", value="$pets"), choices("trick", "sit", **when("pet", "Dog")))
    data = {"pets": [{"value": "Dog", "alias": "d"}]}
    decision = aggregate(config, task(1, ticks(pet="d", trick="sit"), data=data))
    assert pushed(decision) == {"pet": ["d"], "trick": ["sit"]}


def test_a_condition_holds_image_by_image():
    each = {"toName": "pages", "perItem": "true"}
    config = view(
        '<Image name="pages" valueList="$pages"/>',
        choices("pet", "cat", "dog", **each),
        choices(*TRICKS, choice="multiple", **each, **when("pet", "dog")),
    )
    result = [item("pet", "choices", ["cat"], 0), item("pet", "choices", ["dog"], 1)]
    decision = aggregate(config, task(1, result, data={"pages": ["a", "b"]}))
    assert row(decision, "tricks").item == 1


def test_naming_a_question_brings_the_one_that_shows_it():
    decision = aggregate(DOG_TRICKS, task(1, ticks(pet="dog", tricks="beg")), questions=["tricks"])
    assert pushed(decision) == {"pet": ["dog"], "tricks": ["beg"]}
    assert "Also aggregated pet" in warnings(decision)
