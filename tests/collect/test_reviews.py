"""Which annotations are a reviewer's decision, and what they decide."""

import pytest

from ls_misc.errors import InputError
from ls_misc.records import signature
from ls_misc.records.review_notes import read_note, reviews_in
from ls_misc.records.tasks import Proposal
from tests.questions.helpers import (
    PETS,
    aggregate,
    annotation,
    choices,
    left_out,
    row,
    task,
    ticks,
    view,
)

REVIEWER = 9
TOLD = {"reviewers": [REVIEWER]}
COLOURS = choices("colours", "red", "blue", choice="multiple")
SPANS = '<Labels name="ner" toName="text"><Label value="Name"/></Labels>'
THREE = view(choices("pet", "cat", "dog", "bird"), COLOURS, SPANS)
DATA = {"text": "Tom sleeps"}
SPAN = {
    **{"id": "a", "from_name": "ner", "to_name": "text", "type": "labels"},
    "value": {"start": 0, "end": 3, "text": "Tom", "labels": ["Name"]},
}
FULL = [*ticks(pet="cat", colours="red"), SPAN]
KEPT = {"pet": ("dog", True), "colours": ("red", False), "ner": ("Name", False)}
CLEARED = {"pet": ("dog", True), "colours": ("", True), "ner": ("", True)}


def settled(decision):
    """Each question's label, and whether it is ground truth."""
    return {r.question: (r.label, r.status == "ground-truth") for r in decision.rows()}


def voters(decision):
    return decision.polls.by_question["pet"].annotators.names


def as_synced(decision):
    """The fields of task 1 once a sync has written this decision."""
    proposal = decision.proposals()[1]
    result = proposal.stored_result
    return {"predictions": [{"id": 41, "model_version": "ls-misc", "result": result}]}


def edited(author, result, by=REVIEWER, at=60, **fields):
    return annotation(author, result, edited=at, updated_by=by, **fields)


def on_three(*annotations, **fields):
    unanimous = [annotation(n, FULL, id=1000 + n) for n in (1, 2, 3)]
    return task(1, *unanimous, *annotations, data=DATA, **fields)


@pytest.mark.parametrize(
    ("review", "expected"),
    [
        (annotation(REVIEWER, "dog"), KEPT),
        (annotation(REVIEWER, signature.sign([*ticks(pet="dog"), *FULL[1:]])[:1]), CLEARED),
        (annotation(REVIEWER, "dog", parent_prediction=41), CLEARED),
        (annotation(REVIEWER, "dog", parent_prediction=42), KEPT),
        (annotation(REVIEWER, "dog", parent_annotation=1001), CLEARED),
        (annotation(REVIEWER, "dog", parent_annotation=1004), KEPT),
        (edited(5, "dog"), KEPT),
    ],
    ids=["blank", "signed", "ours", "another model's", "full copy", "bare copy", "in place"],
)
def test_an_empty_question_is_cleared_only_if_the_reviewer_had_it_filled_in(review, expected):
    ours = {"id": 41, "model_version": "ls-misc", "result": []}
    one = on_three(annotation(4, "cat", id=1004), review, predictions=[ours])
    decision = aggregate(THREE, one, **TOLD)
    assert settled(decision) == expected
    passed_over = left_out(decision).get("question that a reviewer passed over")
    assert passed_over == (2 if expected is KEPT else None)


@pytest.mark.parametrize(("control", "vote"), [(COLOURS, ticks(colours="red")), (SPANS, [SPAN])])
def test_an_empty_answer_to_the_only_question_is_a_decision_that_lasts(control, vote):
    annotations = vote, vote, annotation(REVIEWER, [])
    first = aggregate(view(control), task(1, *annotations, data=DATA), **TOLD)
    later = aggregate(view(control), task(1, *annotations, data=DATA, **as_synced(first)))
    assert list(settled(first).values()) == list(settled(later).values()) == [("", True)]


def test_naming_one_question_does_not_make_it_the_only_one():
    one = on_three(annotation(REVIEWER, "dog"))
    assert row(aggregate(THREE, one, questions=["colours"], **TOLD)).label == "red"


def test_a_reviewer_who_later_empties_their_answer_has_cleared_it():
    first = aggregate(THREE, on_three(annotation(REVIEWER, FULL, id=5)), **TOLD)
    emptied = on_three(edited(REVIEWER, "dog", id=5), **as_synced(first))
    second = aggregate(THREE, emptied)
    third = aggregate(THREE, on_three(edited(REVIEWER, "dog", id=5), **as_synced(second)))
    assert settled(second) == settled(third) == CLEARED


def test_each_image_is_passed_over_on_its_own():
    per_image = choices("colours", "red", "blue", choice="multiple", perItem="true")
    config = f'<View><Image name="text" valueList="$pages"/>{per_image}</View>'
    red, blue = ticks(colours="red")[0], ticks(colours="blue")[0]
    both = [{**red, "item_index": 0}, {**red, "item_index": 1}]
    review = annotation(REVIEWER, [{**blue, "item_index": 0}])
    decision = aggregate(config, task(1, both, both, review, data={"pages": ["a", "b"]}), **TOLD)
    assert [r.label for r in decision.rows()] == ["blue", "red"]


@pytest.mark.parametrize("second", [REVIEWER, 8])
def test_a_later_review_overrules_only_the_questions_that_it_answers(second):
    reviews = (
        annotation(REVIEWER, ticks(pet="bird", colours="blue"), at=10),
        annotation(second, "dog", at=20),
    )
    decision = aggregate(THREE, on_three(*reviews), reviewers=[8, REVIEWER])
    assert settled(decision) == {**KEPT, "colours": ("blue", True)}


def test_a_new_review_settles_a_task_whose_earlier_review_has_lost_its_label():
    one = task(1, "cat", annotation(REVIEWER, "wolf", at=10), annotation(REVIEWER, "dog", at=20))
    assert row(aggregate(PETS, one, **TOLD))[2:6] == ("dog", 1, 2, "ground-truth")


@pytest.mark.parametrize(
    "flagged",
    [
        annotation(3, "bird", at=60, ground_truth=True),
        edited(4, "bird", by=3, ground_truth=True),
    ],
)
def test_an_excluded_users_flag_does_not_erase_a_review(flagged):
    one = task(1, "cat", "cat", annotation(REVIEWER, "dog", at=10), flagged)
    decision = aggregate(PETS, one, exclude_annotators=[3], **TOLD)
    assert settled(decision) == {"pet": ("dog", True)}


def test_a_correction_is_the_reviewers_decision_and_not_the_colleagues_vote():
    one = task(1, "cat", "cat", edited(3, "dog"))
    decision = aggregate(PETS, one, exclude_annotators=[3], **TOLD)
    assert (settled(decision), voters(decision)) == ({"pet": ("dog", True)}, [1, 2, REVIEWER])
    assert voters(aggregate(PETS, one)) == [1, 2, 3]


def test_a_correction_among_an_imports_flags_counts():
    flagged = [annotation(n, "cat", ground_truth=True) for n in (1, 2)]
    decision = aggregate(PETS, task(1, *flagged, edited(3, "dog", ground_truth=True)), **TOLD)
    assert settled(decision) == {"pet": ("dog", True)}


@pytest.mark.parametrize(
    "touched",
    [
        [annotation(3, "dog", updated_by=REVIEWER), annotation(4, "cat")],
        [edited(3, "dog", ground_truth=True), annotation(4, "cat")],
        [edited(3, "dog"), edited(4, "cat", at=60.3)],
        [edited(3, "dog", last_action="accepted"), annotation(4, "cat")],
    ],
    ids=["imported", "flagged", "by a script", "accepted"],
)
def test_saving_a_colleagues_annotation_is_not_always_correcting_it(touched):
    decision = aggregate(PETS, task(1, "cat", "cat", *touched), ground_truth="ignore", **TOLD)
    assert (settled(decision), voters(decision)) == ({"pet": ("cat", False)}, [1, 2, 3, 4])


@pytest.mark.parametrize(("label", "expected"), [("dog", ("cat", False)), ("bird", ("bird", True))])
def test_taking_a_flag_off_is_no_correction_unless_the_answer_changed(label, expected):
    flagged = task(1, "cat", "cat", edited(3, "dog", id=5, ground_truth=True))
    fields = as_synced(aggregate(PETS, flagged, **TOLD))
    for _ in range(2):
        decision = aggregate(PETS, task(1, "cat", "cat", edited(3, label, id=5), **fields), **TOLD)
        assert settled(decision) == {"pet": expected}
        fields = as_synced(decision)


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        (edited(3, "dog", id=5), ("dog", True)),
        (edited(3, "bird", id=5, at=90), ("bird", True)),
        (edited(3, "dog", id=5, by=1, at=90), ("dog", True)),
        (edited(3, "dog", id=5, by=3, at=90), ("dog", True)),
        (edited(3, "bird", id=5, by=3, at=90), ("cat", False)),
        (annotation(REVIEWER, "dog", id=6), ("cat", False)),
    ],
    ids=["as it was", "corrected again", "saved", "saved by its author", "taken back", "deleted"],
)
def test_a_noted_correction_stands_until_it_is_deleted_or_taken_back(now, expected):
    first = aggregate(PETS, task(1, "cat", "cat", edited(3, "dog", id=5)), **TOLD)
    later = task(1, "cat", "cat", now, **as_synced(first))
    assert settled(aggregate(PETS, later)) == {"pet": expected}
    assert settled(aggregate(PETS, later, forget_reviews=True)) == {"pet": ("cat", False)}


def test_a_noted_reviewer_may_think_again_and_outlasts_a_run_that_leaves_them_out():
    annotations = "cat", "cat", annotation(REVIEWER, "dog")
    first = aggregate(PETS, task(1, *annotations), **TOLD)
    without = aggregate(PETS, task(1, *annotations, **as_synced(first)), exclude_annotators=[9])
    assert settled(without) == {"pet": ("cat", False)}
    again = task(1, *annotations, annotation(REVIEWER, "bird", at=60), **as_synced(without))
    assert settled(aggregate(PETS, again)) == {"pet": ("bird", True)}


def test_enterprise_verdicts_need_no_option():
    rejected = [annotation(n, "dog", last_action="rejected", ground_truth=n == 2) for n in (2, 3)]
    decision = aggregate(PETS, task(1, "cat", *rejected))
    assert (row(decision).label, left_out(decision)) == ("cat", {"rejected in review": 2})
    fixed = task(1, "cat", "cat", edited(3, "dog", last_action="fixed_and_accepted"))
    decision = aggregate(PETS, fixed)
    assert (settled(decision), voters(decision)) == ({"pet": ("dog", True)}, [1, 2, REVIEWER])


@pytest.mark.parametrize("option", ["reviewers", "exclude_annotators"])
@pytest.mark.parametrize("author", [1, {"email": "annotator-1@example.com"}])
def test_an_email_that_fits_nobody_in_an_export_is_refused(option, author):
    with pytest.raises(InputError, match=r"typo@example\.com matches nobody"):
        aggregate(PETS, task(1, annotation(author, "cat")), **{option: ["typo@example.com"]})


def test_a_note_keeps_its_form_and_leaves_the_digest_alone():
    entry = {"annotation": 5, "reviewer": 9, "digest": "d", "decides": True, "filled": ["pet"]}
    meta = {"ls-misc": {"reviews": [{**entry, "project": 0}]}}
    note = read_note([{"meta": meta}])
    assert reviews_in(note) == [(5, 9, "d", True, ["pet"], 0)]
    assert Proposal([], 1, review_note=note).stored_result == [{"type": "ls-misc", "meta": meta}]
    for result in ([], FULL):
        stored = Proposal(result, 1, review_note=note).stored_result
        assert signature.digest(stored) == signature.digest(result)


@pytest.mark.parametrize("meta", [None, 3, {"ls-misc": []}, {"ls-misc": {"reviews": [1, {}]}}])
def test_other_meta_is_no_note(meta):
    assert read_note([{"meta": meta}]) == ""
