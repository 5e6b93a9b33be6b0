"""Named votes, and warm starts that follow their names."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ls_misc.engine.data import NO_GOLD, Consensus, Votes, WarmStart
from ls_misc.polls.classes import decide_classes
from ls_misc.polls.columns import Column, join, natural_key, positions
from ls_misc.polls.fitter import Fitter, Problem
from ls_misc.polls.poll import Item, Poll


def poll_of(*votes, **arrays):
    tasks, annotators, answers = zip(*votes, strict=True)
    columns = [Item(task) for task in tasks], annotators, answers
    return Poll.build(*map(Column.of, columns), **arrays)


def listed(poll):
    columns = [
        [c.names[code] for code in c.codes] for c in (poll.items, poll.annotators, poll.answers)
    ]
    return [(item.task, *rest) for item, *rest in zip(*columns, strict=True)]


def test_whole_numbers_sort_by_value_and_before_text():
    assert sorted(["b", 10, "9", "a10"], key=natural_key) == ["9", 10, "a10", "b"]


@given(st.permutations([(2, "x", "cat"), (2, "y", "dog"), (10, "x", "ant"), ("a", "y", "cat")]))
def test_a_poll_is_the_same_in_any_order(votes):
    poll = poll_of(*votes)
    assert listed(poll) == [(2, "x", "cat"), (2, "y", "dog"), (10, "x", "ant"), ("a", "y", "cat")]
    assert poll.answers.names == ["ant", "cat", "dog"]


def test_an_answer_can_be_held_to_those_that_were_given():
    class Stubborn:
        def aggregate(self, votes):
            return Consensus(np.tile([0.7, 0.1, 0.2], (votes.n_tasks, 1)))

    poll = poll_of((1, "x", "ant"), (2, "x", "cat"), (3, "x", "cat"), (3, "y", "dog"))
    assert decide_classes("pet", poll, Fitter(Stubborn())).answers == ["ant"] * 3
    held = decide_classes("pet", poll, Fitter(Stubborn()), among_votes=True)
    assert held.answers == ["ant", "cat", "dog"]
    np.testing.assert_allclose(held.confidence, [0.7, 0.1, 2 / 3])


def test_the_later_of_two_votes_stands_with_its_own_flag():
    flags = np.array([False, False, True])
    poll = poll_of((2, "x", "cat"), (1, "x", "ant"), (2, "x", "dog"), is_ground_truth=flags)
    assert listed(poll) == [(1, "x", "ant"), (2, "x", "dog")]
    assert (poll.answers.names, poll.gold.tolist()) == (["ant", "dog"], [NO_GOLD, 1])


@given(st.lists(st.integers(0, 4)), st.lists(st.integers(0, 4)).map(sorted))
def test_join_finds_every_pair_of_equal_keys(left, right):
    found = join(np.array(left, int), np.array(right, int))
    pairs = [(i, j) for i, a in enumerate(left) for j, b in enumerate(right) if a == b]
    assert list(zip(*found, strict=True)) == pairs


class Remembers:
    """Keeps each task's index, and hands back the warm start that it is given."""

    def aggregate(self, votes):
        return self.resume(votes, WarmStart({"index": np.arange(votes.n_tasks, dtype=float)}))

    def resume(self, votes, warm_start):
        return Consensus(votes.counts / 1, warm_start=warm_start)


def problem(tasks, classes):
    indices = np.arange(len(tasks))
    return Problem("pet", Votes(0 * indices, indices, 0 * indices), tasks, ["x"], classes, indices)


def test_a_warm_start_follows_its_tasks_and_needs_the_same_classes():
    first = Fitter(Remembers(), earlier={})
    first.fit(problem(["a", "b"], ["cat"]))
    fitter = Fitter(Remembers(), earlier=first.latest)

    def start(classes):
        return fitter.fit(problem(["b", "new", "a"], classes)).consensus.warm_start.by_task["index"]

    np.testing.assert_array_equal(start(["cat"]), [1, np.nan, 0])
    np.testing.assert_array_equal(start(["dog"]), [0, 1, 2])


@given(*[st.lists(st.integers(0, 6), unique=True)] * 2)
def test_names_are_found_among_those_of_the_last_run(old, new):
    assert positions(old, new).tolist() == [old.index(n) if n in old else -1 for n in new]


def test_a_part_of_a_poll_keeps_what_was_set_aside_and_what_is_a_models():
    def poll_of(*votes):
        tasks, annotators = zip(*votes, strict=True)
        columns = list(map(Item, tasks)), annotators, ["cat"] * len(votes)
        return Poll.build(*map(Column.of, columns))

    people = poll_of((1, "a"), (1, "b"), (2, "a"), (2, "b"), (2, "c"))
    counted = people.setting_aside(people.annotators.holds(["b"]))
    poll = counted.with_models(poll_of((2, "model")))
    assert (poll.votes_per_item.tolist(), poll.n_cast.tolist()) == ([1, 3], [2, 3])
    second = poll.take(poll.items.codes.nonzero()[0])
    assert (second.n_cast.tolist(), second.is_model.tolist()) == ([3], [False, False, True])
