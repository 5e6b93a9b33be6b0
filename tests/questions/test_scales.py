"""Ratings, numbers and pairwise comparisons."""

import pytest

from tests.questions.helpers import aggregate, choices, item, left_out, pushed, row, task, view


def decided(tag, votes, **attributes):
    results = [[item("q", tag.lower(), vote)] for vote in votes]
    return aggregate(view(choices("q", tag=tag, **attributes)), task(1, *results))


def test_ratings_are_ordered_classes():
    decision = decided("Rating", [10, 2, 9, 9.0], maxRating=10)
    (fit,) = decision.fits
    assert (fit.problem.classes, fit.problem.votes.ordered) == (["2", "9", "10"], True)
    assert pushed(decision) == {"q": 9}


def test_a_tie_of_ratings_goes_to_the_middle():
    found = row(decided("Rating", [5, 1, 3]))
    assert (found.label, found.status) == ("3", "tie")


def test_a_rating_that_the_editor_cannot_show_is_never_pushed():
    decision = decided("Rating", [6, 6, 3.5, 0, "many", 2])
    assert pushed(decision) == {"q": 2}
    reasons = {"label not in the labeling config": 3, "no answer": 1, "malformed answer": 1}
    assert left_out(decision) == reasons


@pytest.mark.parametrize(
    ("votes", "attributes", "expected"),
    [
        ([10, 11, 12, 1000], {}, 11),
        ([3, 3, 7], {}, 3),
        ([0.1, 0.1, 0.1], {}, 0.1),
        ([0, 0], {}, 0),
        ([1e-7, 3e-7], {}, 2e-7),
        ([1.2, 1.4], {}, 1.3),
        ([2**53 - 1, 2**53 - 1], {}, 2**53 - 1),
        ([1, 3, 3, 5], {"min": 1, "step": 2}, 3),
        ([0.1, 0.5], {"step": 0.1}, 0.3),
        ([10, 10], {"max": 10, "step": 6}, 6),
        ([4, 4], {"step": 0}, 4),
    ],
)
def test_a_number_is_robust_and_one_that_the_editor_accepts(votes, attributes, expected):
    decision = decided("Number", votes, **attributes)
    assert repr(pushed(decision)["q"]) == row(decision).label == repr(expected)


def test_two_numbers_far_apart_are_a_tie():
    config = view(choices("q", tag="Number"))
    votes = [(n, n) for n in range(20)] + [(2, 90)]
    tasks = [task(n, *([item("q", "number", v)] for v in pair)) for n, pair in enumerate(votes)]
    *agreed, split = aggregate(config, *tasks).rows()
    assert {found.status for found in agreed} == {"consensus"}
    assert (split.status, split.confidence < 0.5 < agreed[0].confidence) == ("tie", True)


def test_numbers_out_of_range_or_not_numbers_are_reported():
    decision = decided("Number", [-1, 11, "nan", 1e300, True, 5], min=0, max=10)
    assert pushed(decision) == {"q": 5}
    reasons = {"number outside the labeling config's range": 2, "malformed answer": 3}
    assert left_out(decision) == reasons


def test_a_pairwise_answer_is_written_in_the_form_that_bulk_import_takes():
    decision = decided("Pairwise", ["right", "left", "right", "none", "up"], toName="text,other")
    (entry,) = decision.needing(2).proposals()[1].result
    assert (entry["to_name"], entry["value"]) == ("text", {"selected": "right"})
    assert left_out(decision) == {"no answer": 1, "malformed answer": 1}
