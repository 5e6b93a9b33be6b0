"""Which annotations are votes, and which are ground truth."""

import math
import random

import pytest

from ls_misc.errors import InputError
from ls_misc.records import signature
from ls_misc.records.parse import parse_time
from tests.live import run
from tests.questions.helpers import (
    PETS,
    aggregate,
    annotation,
    choices,
    left_out,
    moment,
    pushed,
    row,
    task,
    ticks,
    view,
    warnings,
)

OUR_OWN = "our own prediction, unchanged"
REPLACED = "replaced by the annotator's later annotation"


def gold(annotator, result, **fields):
    return annotation(annotator, result, ground_truth=True, **fields)


def statuses(decision):
    return [row.status for row in decision.rows()]


def test_one_user_is_one_annotator_in_every_form_and_nulls_are_nobody():
    authors = [
        7,
        {"id": 7, "email": "annotator-7@example.com"},
        {"email": "annotator-8@example.com"},
    ]
    decision = aggregate(PETS, task(1, *(annotation(a, "cat") for a in [*authors, None, None])))
    assert decision.polls.by_question["pet"].annotators.names == [7, "annotator-8@example.com"]
    assert left_out(decision) == {REPLACED: 1, "no annotator": 2}


def test_one_author_for_every_vote_is_a_warning():
    assert "Every vote is by one annotator, 1" in warnings(
        aggregate(PETS, task(1, "cat"), task(2, "dog"))
    )
    assert warnings(aggregate(PETS, task(1, "cat", "dog"))) == ""


def test_a_task_that_comes_twice_counts_once_with_each_annotators_latest():
    one = task(
        1, annotation(1, "dog", at=9), annotation(1, "cat"), annotation(2, "dog"), drafts=[{}]
    )
    decision = aggregate(PETS, one, task(2), one)
    ledger = decision.polls.ledger
    assert row(decision)[2:5] == ("dog", 1, 2)
    assert left_out(decision) == {"repeated annotation": 3, REPLACED: 1, "draft": 1}
    assert (ledger.tasks, ledger.unlabelled_tasks, ledger.annotations, ledger.votes) == (2, 1, 6, 2)
    assert "1 task came more than once" in warnings(decision)


@pytest.mark.parametrize("step", [1, -1])
def test_the_newer_version_of_an_annotation_stands_wherever_it_comes(step):
    old = task(1, annotation(1, "cat", id=5))
    new = task(1, annotation(1, "dog", id=5, edited=60), annotation(2, "dog"))
    assert row(aggregate(PETS, *[old, new][::step]))[2:5] == ("dog", 1, 2)


def test_a_later_skip_does_not_withdraw_a_vote():
    decision = aggregate(PETS, task(1, "cat", annotation(1, "dog", at=9, was_cancelled=True)))
    assert (row(decision).label, left_out(decision)) == ("cat", {"skipped": 1})


def test_annotators_are_left_out_by_id_or_by_email_in_any_case():
    one = task(1, "cat", "dog", annotation({"email": "Annotator-3@example.com"}, "dog"))
    decision = aggregate(PETS, one, exclude_annotators=["2", "annotator-3@EXAMPLE.com", "None"])
    assert (row(decision).label, left_out(decision)) == ("cat", {"excluded annotator": 2})
    assert warnings(decision).count("matches nobody") == 1
    assert (
        "--exclude-annotator None matches nobody who has annotated. The annotators are 1, 2, A"
        in warnings(decision)
    )


def test_votes_carry_their_times():
    untimed = {**annotation(1, "cat"), "created_at": None, "updated_at": None}
    one = task(1, annotation(2, "dog", at=30, lead_time=4.5), untimed)
    poll = aggregate(PETS, one).polls.by_question["pet"]
    assert poll.lead_time.tolist() == pytest.approx([math.nan, 4.5], nan_ok=True)
    assert poll.cast_at.tolist() == pytest.approx(
        [math.nan, parse_time(moment(30))], 0, nan_ok=True
    )


def test_the_order_of_tasks_and_annotations_changes_nothing():
    rng = random.Random(0)
    pets = ["cat", "dog", "bird"]
    votes = {
        n: [annotation(rng.randrange(5), rng.choice(pets)) for _ in range(4)] for n in range(60)
    }

    def shuffled():
        tasks = [task(n, *rng.sample(votes[n], 4)) for n in rng.sample(list(votes), 60)]
        return list(aggregate(PETS, *tasks, method="ds-em").rows())

    assert shuffled() == shuffled()


def test_our_prediction_votes_only_once_it_is_edited():
    (ours,) = signature.sign(ticks(pet="cat"))
    accepted = {**ours, "origin": "prediction"}
    edited = {**accepted, "value": {"choices": ["dog"]}}
    another_models = {**accepted, "id": "Ey70nuNdcW"}
    decision = aggregate(PETS, task(1, [accepted], [edited], [another_models]))
    assert decision.polls.by_question["pet"].annotators.names == [2, 3]
    assert left_out(decision) == {OUR_OWN: 1}


@pytest.mark.parametrize(
    ("result", "changes", "votes"),
    [
        ([], {}, 0),
        (ticks(colours="red"), {}, 1),
        ([], {"id": 42}, 1),
        ([], {"model_version": "another"}, 1),
        ([], {"updated_at": moment(20)}, 1),
    ],
)
def test_a_prediction_with_no_item_to_sign_is_known_by_its_id(result, changes, votes):
    ours = {"id": 41, "model_version": "ls-misc", "result": [], "updated_at": moment(0), **changes}
    submitted = annotation(1, result, at=10, parent_prediction=41, lead_time=2.5)
    one = task(1, submitted, predictions=[ours])
    decision = aggregate(view(choices("colours", "red", choice="multiple")), one)
    assert decision.polls.ledger.votes == votes


def test_ground_truth_wins_its_task_and_reaches_the_method():
    decision = aggregate(
        PETS, task(1, "cat", "cat", gold(3, "dog", at=60)), task(2, gold(3, "bird"))
    )
    assert [r[2:6] for r in decision.rows()] == [
        ("dog", 1, 3, "ground-truth"),
        ("bird", 1, 1, "ground-truth"),
    ]
    assert next(decision.rows()).probabilities == {"bird": 0, "cat": 0, "dog": 1}
    assert pushed(decision, 2, min_votes=2) == {"pet": ["bird"]}
    assert decision.fits[0].problem.votes.gold.tolist() == [2, 0]
    assert warnings(decision) == ""


def test_our_prediction_counts_once_a_reviewer_makes_it_ground_truth():
    one = task(1, "dog", gold(2, signature.sign(ticks(pet="cat")), at=60))
    assert row(aggregate(PETS, one))[2:6] == ("cat", 1, 2, "ground-truth")
    assert left_out(aggregate(PETS, one, ground_truth="ignore")) == {OUR_OWN: 1}


def test_ground_truth_outlasts_its_authors_later_annotation():
    one = task(1, gold(1, "cat", edited=30), annotation(1, "dog", at=60))
    assert row(aggregate(PETS, one)).label == "cat"


IMPORTED = task(1, gold(1, "cat"), gold(2, "cat"), gold(3, "dog", at=0.1))


def test_an_imports_flags_are_ordinary_votes_and_the_warning_names_the_option():
    decision = aggregate(PETS, IMPORTED)
    assert row(decision)[2:6] == ("cat", pytest.approx(2 / 3), 3, "consensus")
    assert "flag on 3 annotations" in warnings(decision)
    assert "--ground-truth trust" in warnings(decision)


@pytest.mark.parametrize(
    ("annotations", "deliberate"),
    [
        ([gold(1, "cat"), annotation(2, "dog", at=-60)], True),
        ([gold(1, "cat"), annotation(2, "dog", at=0.5)], True),
        ([gold(1, "cat", edited=60)], True),
        ([gold(1, "cat")], False),
        ([gold(1, "cat"), annotation(2, "dog", at=60)], False),
    ],
)
def test_a_lone_flag_beside_an_import_needs_a_sign_of_a_persons_hand(annotations, deliberate):
    decision = aggregate(PETS, IMPORTED, task(2, *annotations))
    assert (statuses(decision)[1] == "ground-truth") == deliberate


@pytest.mark.parametrize(("n_flagged", "n_gold"), [(2, 2), (3, 0)])
def test_lone_flags_on_most_tasks_are_an_imports(n_flagged, n_gold):
    tasks = [
        task(n, annotation(1, "cat", ground_truth=n < n_flagged), annotation(2, "cat", at=60))
        for n in range(4)
    ]
    assert statuses(aggregate(PETS, *tasks)).count("ground-truth") == n_gold


def test_the_option_overrides_either_way():
    trusted = aggregate(PETS, IMPORTED, ground_truth="trust")
    assert (row(trusted).label, row(trusted).status) == ("dog", "ground-truth")
    assert "the latest was taken" in warnings(trusted)
    ignored = aggregate(PETS, task(1, "cat", "cat", gold(3, "dog")), ground_truth="ignore")
    assert (row(ignored).label, warnings(ignored)) == ("cat", "")


@pytest.mark.parametrize("since", ["2023-11-14T22:15", "2023-11-15 00:15+02:00"])
def test_an_annotator_is_left_out_from_a_moment_on_by_when_they_saved(since):
    late = parse_time("2023-11-14T22:15") - parse_time(moment(0))
    decision = aggregate(
        PETS,
        task(1, annotation(1, "cat", at=late - 1)),
        task(2, annotation(1, "cat", at=late)),
        task(3, annotation(1, "cat", edited=late)),
        task(4, annotation(1, "cat", edited=late, updated_by=2)),
        task(5, annotation(1, "dog"), annotation(1, "cat", at=late)),
        task(6, annotation(2, "cat", at=late)),
        exclude_since=[f"1={since}"],
    )
    assert {r.task: r.label for r in decision.rows()} == {1: "cat", 4: "cat", 5: "dog", 6: "cat"}
    assert left_out(decision) == {"excluded since a date": 3}


def test_leaving_out_from_a_date_needs_dates(tmp_path):
    for wrong in ("1", "1=03/01/2026", "1=2026-02-30", "1=2026-03-01+01:00", "=2026-03-01"):
        with pytest.raises(InputError, match="an annotator and a date"):
            aggregate(PETS, exclude_since=[wrong])
    undated = task(1, annotation(1, "cat", created_at=None, updated_at=None))
    with pytest.raises(InputError, match="without dates"):
        aggregate(PETS, undated, exclude_since=["1=2026-03-01"])
    (tmp_path / "votes.csv").write_text("task,annotator,label\n1,ana,cat\n")
    result = run("aggregate", tmp_path / "votes.csv", "--exclude-since", "ana=2026-03-01", ok=False)
    assert "without dates" in result.stderr
