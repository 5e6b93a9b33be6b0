"""Pooling the votes of projects that hold the same tasks."""

import re

import pytest

from ls_misc.errors import InputError
from ls_misc.tally.merge import merge_tasks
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
    tasks, warnings = merge_tasks(project(1, 1, (7, "cat"), (["b"], "bird")), others, "key")
    assert (tally(tasks), warnings) == ([(1, "dog", 3), (2, "bird", 3)], [])


def test_tasks_that_match_nothing_or_several_are_named():
    target = project(1, 1, *((key, "cat") for key in ["a", "twice", "twice", "b", "ours", None]))
    other = project(10, 2, *((key, "cat") for key in ["a", "twice", "b", "b", "theirs", None]))
    tasks, (nothing, several, unmatched) = merge_tasks(target, {9: other}, "key")
    assert [votes for _, _, votes in tally(tasks)] == [2, 1, 1, 1, 1, 1]
    assert re.fullmatch(r"2 tasks of project 9 matched nothing .*: 14, 15\.", nothing)
    assert re.fullmatch(r"3 tasks of project 9 .* several tasks share.*: 11, 12, 13\.", several)
    assert unmatched == "2 tasks matched nothing in project 9 on 'key': 5, 6."


def test_a_login_that_labels_every_project_is_an_annotator_in_each():
    others = {2: project(10, 1, ("a", "dog")), 3: project(20, 1, ("a", "dog"))}
    tasks, (warning,) = merge_tasks(project(1, 1, ("a", "cat")), others, "key")
    assert tally(tasks) == [(1, "dog", 3)]
    assert "shared login" in warning
    assert tally(tasks, exclude_annotators=["1 in project 3"]) == [(1, "cat", 2)]
    assert tally(tasks, exclude_annotators=["1"]) == []


def test_someone_who_strays_into_another_project_is_still_one_person():
    target = project(1, 1, ("a", "cat"), ("b", "cat"), ("c", "cat"))
    other = project(10, 2, ("a", "cat"), ("b", "cat")) + project(12, 1, ("c", "dog"))
    tasks, warnings = merge_tasks(target, {2: other}, "key")
    assert (tally(tasks)[2], warnings) == ((3, "dog", 1), [])


def test_a_field_that_no_task_has_is_refused():
    with pytest.raises(InputError, match=r"data field 'kee'.*--match-on"):
        merge_tasks(project(1, 1, ("a", "cat")), {2: []}, "kee")
