"""The count of wrong labels that a summary expects, and the status of split votes."""

import numpy as np
import pytest

import ls_misc
from ls_misc.decide.accuracy import ExpectedWrong
from ls_misc.decide.summary import Summary
from ls_misc.wording import about
from tests.questions.helpers import PETS, aggregate, branch, choices, item, task, ticks, view

SPANS = view('<Labels name="who" toName="text"><Label value="PER"/><Label value="ORG"/></Labels>')


def spans(*starts, label="PER"):
    return [
        {
            "id": f"r{start}",
            "from_name": "who",
            "to_name": "text",
            "type": "labels",
            "value": {"start": start, "end": start + 5, "labels": [label]},
        }
        for start in starts
    ]


def pets(*votes):
    return [task(number, *labels.split()) for number, labels in enumerate(votes, 1)]


def test_the_expected_count_is_the_sum_of_the_doubts():
    votes = [(t, a, "xy"[(t % 2) ^ (t % 7 == a)]) for t in range(70) for a in range(3)]
    found = ls_misc.aggregate(votes)
    doubt = sum(1 - result.confidence for result in found.tasks.values())
    assert found.summary.expected_wrong == ExpectedWrong(70, pytest.approx(doubt, abs=0.01))
    assert f"Expected wrong: {about(doubt)} of 70 answers" in found.summary.lines()


@pytest.mark.parametrize("method", ["mv", "ds-em", "tucker+mv"])
def test_no_count_is_given_where_confidence_is_not_a_chance(method):
    summary = Summary.of(aggregate(PETS, *pets("cat cat dog", "dog dog dog"), method=method))
    assert summary.expected_wrong is None
    assert any(line.startswith("Expected wrong: unknown") for line in summary.lines())


def test_regions_are_counted_one_by_one_and_so_are_those_that_are_missing():
    rng = np.random.default_rng(0)
    seen = rng.random((150, 3, 4)) < 0.7
    tasks = [
        task(number, *(spans(*(10 * np.flatnonzero(own)).tolist()) for own in views))
        for number, views in enumerate(seen, 1)
    ]
    decision = aggregate(SPANS, *tasks, method="auto")
    rows = [row for row in decision.rows() if row.region]
    found = ExpectedWrong.of(decision, "auto")
    assert (found.answers, found.regions) == (0, len(rows))
    assert found.wrong_regions == pytest.approx(sum(1 - row.confidence for row in rows), abs=0.01)
    missing = 150 * 4 - len(rows)
    assert missing / 2 < found.missing_regions < 2 * missing


def test_even_votes_are_a_split_though_the_method_has_a_favourite():
    usual = ["cat cat cat", "dog dog dog", "bird bird bird", "cat cat dog", "dog dog bird"] * 6
    decision = aggregate(PETS, *pets(*usual, "cat dog bird", "dog bird"), method="auto")
    assert decision.outcomes["pet"].status == ["consensus"] * 30 + ["split"] * 2
    assert aggregate(PETS, *pets("cat dog bird")).outcomes["pet"].status == ["tie"]


def test_a_multiple_choice_is_split_only_if_an_option_is():
    config = view(choices("pet", "cat", "dog", "bird", choice="multiple"))
    votes = [["cat", "cat", "dog"]] * 8 + [["cat dog", "dog bird", "cat bird"], ["cat", "cat dog"]]
    tasks = [task(n, *(ticks(pet=one) for one in own)) for n, own in enumerate(votes, 1)]
    *_, all_differ, even = aggregate(config, *tasks, method="auto").outcomes["pet"].status
    assert (all_differ, even) == ("consensus", "split")


def test_a_taxonomy_is_split_only_where_it_does_not_back_off():
    config = view(choices("kind", branch("Fruit", "Fig", "Pear"), "Toy", "Tool", tag="Taxonomy"))
    usual = ["Toy Toy Tool", "Tool Tool Toy", "Toy Tool Toy", "Fruit Fruit Fruit"] * 5
    votes = [*usual, "Fruit/Fig Fruit/Pear", "Toy Tool Fruit"]
    tasks = [
        task(n, *([item("kind", "taxonomy", [path.split("/")])] for path in own.split()))
        for n, own in enumerate(votes, 1)
    ]
    statuses = aggregate(config, *tasks, method="auto").outcomes["kind"].status
    assert statuses[-2:] == ["consensus", "split"]


def test_a_region_is_split_by_itself():
    usual = [task(n, *[spans(0) + spans(10, label="ORG")] * 2, spans(0, 10)) for n in range(1, 9)]
    last = task(9, spans(0, 10), spans(0) + spans(10, label="ORG"))
    rows = aggregate(SPANS, *usual, last, method="auto").rows()
    assert [row.status for row in rows if row.task == 9] == ["consensus", "split"]


def test_counts_are_not_given_to_more_digits_than_they_have():
    shown = list(map(about, (0.4, 1.4, 57.3, 1234.5)))
    assert shown == ["fewer than 1", "about 1", "about 57", "about 1,200"]
