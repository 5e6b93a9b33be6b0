"""Pooling the votes of projects that hold the same tasks."""

import re

import pytest

from ls_misc.collect.merge import merge_tasks
from ls_misc.errors import InputError
from tests.questions.helpers import PETS, aggregate, annotation, task


def project(first_id, annotator, *votes):
    """A task for each pair of a key and a vote."""
    return [
        task(number, annotation(annotator, pet), data={"key": key})
        for number, (key, pet) in enumerate(votes, first_id)
    ]


def tally(tasks, **rules):
    return [(row.task, row.label, row.votes) for row in aggregate(PETS, *tasks, **rules).rows()]


def test_votes_are_pooled_into_the_targets_tasks():
    others = {
        2: project(10, 2, (["b"], "bird"), ("7", "dog")),
        3: project(20, 3, (7, "dog"), (["b"], "bird")),
    }
    tasks, _, warnings = merge_tasks(project(1, 1, (7, "cat"), (["b"], "bird")), others, "key")
    assert (tally(tasks), warnings) == ([(1, "dog", 3), (2, "bird", 3)], [])


def test_duplicates_are_pooled_and_tasks_that_match_nothing_are_named():
    target = project(1, 1, *((key, "cat") for key in ["a", "twice", "twice", "b", "ours", None]))
    other = project(10, 2, *((key, "cat") for key in ["a", "twice", "b", "theirs", None]))
    other += project(15, 3, ("b", "cat"))
    tasks, duplicates, (twice, nothing, unmatched) = merge_tasks(target, {9: other}, "key")
    assert {task: votes for task, _, votes in tally(tasks)} == {1: 2, 2: 2, 4: 3, 5: 1, 6: 1}
    assert duplicates == {2: [3]}
    assert re.fullmatch(r"1 task had the 'key' of an earlier task.*: 3\.", twice)
    assert re.fullmatch(r"2 tasks of project 9 matched nothing .*: 13, 14\.", nothing)
    assert unmatched == "2 tasks matched nothing in project 9 on 'key': 5, 6."


@pytest.mark.parametrize(
    ("ours", "theirs", "votes"),
    [
        ("/data/upload/6/d57549b9-a.jpg", "/data/upload/7/0badcafe-a.jpg", 2),
        ("/data/upload/6/d57549b9-a.jpg", "http://host:8080/data/upload/7/0badcafe-a.jpg", 2),
        ("upload/6/d57549b9-a.jpg", "/storage-data/uploaded/?filepath=upload/7/0badcafe-a.jpg", 2),
        (["/data/upload/6/d57549b9-a.jpg"], ["/data/upload/7/0badcafe-a.jpg"], 2),
        ("/data/upload/6/d57549b9-a.jpg", "/data/upload/7/d57549b9-b.jpg", 1),
        ("s3://scans/d57549b9-a.jpg", "s3://scans/0badcafe-a.jpg", 1),
    ],
)
def test_the_prefix_of_an_upload_does_not_matter(ours, theirs, votes):
    merged = merge_tasks(project(1, 1, (ours, "cat")), {2: project(10, 2, (theirs, "cat"))}, "key")
    assert tally(merged.tasks) == [(1, "cat", votes)]


def test_a_login_that_labels_every_project_is_an_annotator_in_each():
    others = {2: project(10, 1, ("a", "dog")), 3: project(20, 1, ("a", "dog"))}
    tasks, _, (warning,) = merge_tasks(project(1, 1, ("a", "cat")), others, "key")
    assert tally(tasks) == [(1, "dog", 3)]
    assert "shared login" in warning
    assert tally(tasks, exclude_annotators=["1 in project 3"]) == [(1, "cat", 2)]
    assert tally(tasks, exclude_annotators=["1"]) == []


def test_someone_who_strays_into_another_project_is_still_one_person():
    target = project(1, 1, ("a", "cat"), ("b", "cat"), ("c", "cat"))
    other = project(10, 2, ("a", "cat"), ("b", "cat")) + project(12, 1, ("c", "dog"))
    tasks, _, warnings = merge_tasks(target, {2: other}, "key")
    assert (tally(tasks)[2], warnings) == ((3, "dog", 1), [])


def test_a_field_that_no_task_has_is_refused():
    with pytest.raises(InputError, match=r"data field 'kee'.*--match-on"):
        merge_tasks(project(1, 1, ("a", "cat")), {2: []}, "kee")
