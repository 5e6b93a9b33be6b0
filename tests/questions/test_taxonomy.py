"""Paths in a tree, and backing off to where annotators agree."""

import random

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
    view,
)

TREE = (
    branch("Fruit", branch("Apple", "Red", "Green"), "Pear", "Other"),
    branch("Tool", "Saw", "Other"),
    branch("Toy"),
)


def paths(text):
    """``Fruit/Apple Tool`` is two paths."""
    return [item("thing", "taxonomy", [path.split("/") for path in text.split()])]


def decided(*votes, method="mv", **attributes):
    config = view(choices("thing", *TREE, tag="Taxonomy", **attributes))
    return aggregate(config, task(1, *map(paths, votes)), method=method)


@pytest.mark.parametrize(
    ("votes", "label", "confidence", "status"),
    [
        ("Fruit/Pear, Fruit/Pear, Fruit/Other", "Fruit / Pear", 2 / 3, "consensus"),
        ("Fruit/Apple/Red, Fruit/Apple/Green, Fruit/Pear", "Fruit / Apple", 2 / 3, "consensus"),
        ("Fruit/Apple/Red, Fruit/Pear, Fruit/Other", "Fruit", 1, "consensus"),
        ("Fruit/Pear, Fruit/Pear, Fruit/Other, Fruit/Other", "Fruit", 1, "consensus"),
        ("Fruit, Fruit/Pear, Toy", "Fruit", 2 / 3, "consensus"),
        ("Fruit/Other, Tool/Other, Tool/Other", "Tool / Other", 2 / 3, "consensus"),
        ("Tool/Other, Fruit/Other", "Fruit / Other", 1 / 2, "tie"),
        ("Fruit/Pear, Fruit/Other, Tool/Saw, Toy", "Fruit", 1 / 2, "consensus"),
        ("Fruit/Apple/Red", "Fruit / Apple / Red", 1, "single-vote"),
        (
            "Fruit/Pear Toy, Fruit/Pear Tool, Toy Tool/Saw",
            "Fruit / Pear; Tool; Toy",
            8 / 27,
            "consensus",
        ),
        ("Fruit/Pear Fruit/Other, Fruit/Pear, Fruit/Apple", "Fruit / Pear", 2 / 3, "consensus"),
        ("Fruit/Pear Toy, Fruit/Pear", "Fruit / Pear", 1, "tie"),
    ],
)
def test_the_consensus_is_as_deep_as_the_agreement(votes, label, confidence, status):
    found = row(decided(*votes.split(", ")))
    assert (found.label, found.confidence, found.status) == (
        label,
        pytest.approx(confidence),
        status,
    )


@pytest.mark.parametrize("method", ["ds-em", "auto"])
def test_no_method_takes_one_voice_for_agreement(method):
    assert row(decided("Fruit/Apple", "Fruit/Pear", "Fruit/Other", method=method)).label == "Fruit"


def test_the_consensus_has_no_more_paths_than_the_editor_allows():
    decision = decided(
        "Fruit Toy", "Fruit Tool", "Tool Toy", "Fruit Toy", "Fruit Tool", maxUsages=2
    )
    assert pushed(decision) == {"thing": [["Fruit"], ["Tool"]]}


def test_a_path_is_checked_whole_and_an_empty_answer_abstains():
    decision = decided("Tool/Pear", "", "Toy")
    assert pushed(decision) == {"thing": [["Toy"]]}
    assert left_out(decision) == {"label not in the labeling config": 1, "no answer": 1}


def test_a_tree_from_a_url_takes_any_path():
    assert pushed(decided("Far/Away", apiUrl="/tree.json")) == {"thing": [["Far", "Away"]]}


def test_a_tree_can_come_from_the_task():
    data = {"tree": [{"value": "Fruit", "alias": "f", "children": [{"value": "Fig"}]}]}
    config = view(choices("thing", tag="Taxonomy", value="$tree"))
    decision = aggregate(config, task(1, paths("f/Fig"), paths("Fruit/Fig"), data=data))
    assert pushed(decision, min_votes=2) == {"thing": [["f", "Fig"]]}


def test_a_tree_of_thousands_of_paths_is_fitted_with_few_classes():
    rng = random.Random(0)
    tree = [branch(f"g{group}", *(f"s{leaf}" for leaf in range(100))) for group in range(50)]
    truths = [(f"g{rng.randrange(50)}", f"s{rng.randrange(100)}") for _ in range(1500)]

    def simulated_vote(group, leaf):
        return paths(f"{group}/{leaf if rng.random() < 0.8 else f's{rng.randrange(100)}'}")

    tasks = [task(n, *(simulated_vote(*t) for _ in range(3))) for n, t in enumerate(truths)]
    decision = aggregate(view(choices("thing", *tree, tag="Taxonomy")), *tasks, method="ds-em")
    assert len(decision.polls.by_question["thing"].answers.names) > 1500
    assert decision.fits[0].problem.votes.n_classes < 30
    pairs = list(zip(truths, decision.rows(), strict=True))
    assert sum(found.label == " / ".join(truth) for truth, found in pairs) > 0.87 * len(pairs)
    assert sum(found.label == truth[0] for truth, found in pairs) > 0.08 * len(pairs)
