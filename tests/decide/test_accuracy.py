"""The count of wrong labels that a summary expects, and the status of split votes."""

import numpy as np
import pytest

import ls_misc
from ls_misc.decide.accuracy import ExpectedWrong
from ls_misc.decide.summary import Summary
from ls_misc.wording import about, span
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
    wrong = found.summary.expected_wrong
    assert (wrong.answers, wrong.wrong_answers) == (70, pytest.approx(doubt, abs=0.01))
    assert 0 <= wrong.wrong_answers_low < doubt < wrong.wrong_answers_high <= 70
    likely = span(wrong.wrong_answers_low, wrong.wrong_answers_high)
    line = f"Expected wrong: {about(doubt)} of 70 answers (likely {likely})"
    assert line in found.summary.lines()


@pytest.mark.parametrize("n_annotators", [1, 3])
def test_no_count_is_given_where_nothing_can_be_compared(n_annotators):
    votes = [(t, t % n_annotators, "xy"[t % 2]) for t in range(70)]
    summary = ls_misc.aggregate(votes).summary
    assert summary.expected_wrong is None
    assert any("unknown, as no vote can be compared" in line for line in summary.lines())


def test_corrections_of_lone_votes_give_no_count_and_leave_the_others_alone(tmp_path):
    rows = [(task, "ann", "abcd"[task % 4]) for task in range(300)]
    corrections = [(task, "lead", "abcd"[(task + 1) % 4]) for task in range(20)]
    path = tmp_path / "votes.csv"
    lines = (f"{task},{who},{label}\n" for task, who, label in rows + corrections)
    path.write_text("task,annotator,label\n" + "".join(lines))
    result = ls_misc.read(path, rules=ls_misc.Rules(reviewers=["lead"]))
    assert result.summary.expected_wrong is None
    unreviewed = ls_misc.aggregate(rows).tasks[299].confidence
    assert result.to_frame()["label_confidence"].iloc[-1] == pytest.approx(unreviewed, abs=0.05)


def test_a_question_with_nothing_to_compare_is_named_and_left_out_of_the_count():
    config = view(choices("pet", "cat", "dog"), choices("size", "big", "small"))
    tasks = [task(n, ticks(pet="cat", size="big"), ticks(pet="cat")) for n in range(1, 9)]
    wrong = Summary.of(aggregate(config, *tasks, method="auto")).expected_wrong
    assert (wrong.answers, wrong.not_compared) == (8, ("size",))
    assert str(wrong).endswith("; unknown for size, with nothing to compare")


def test_the_range_of_lone_votes_is_wide_while_few_tasks_are_shared():
    def spread(n_shared):
        lone = [(t, t % 2, "xy"[t % 3 > 0]) for t in range(1000)]
        second = [(t, 1 - t % 2, "xy"[(t % 3 > 0) ^ (t % 5 == 4)]) for t in range(n_shared)]
        wrong = ls_misc.aggregate(lone + second).summary.expected_wrong
        return (wrong.wrong_answers_high - wrong.wrong_answers_low) / wrong.wrong_answers

    assert spread(5) > 2 * spread(500)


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
