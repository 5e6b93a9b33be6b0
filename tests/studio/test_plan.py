import pytest
from hypothesis import given
from hypothesis import strategies as st

from ls_misc.records import signature
from ls_misc.records.tasks import Prediction, Proposal
from ls_misc.studio.plan import make_plan
from tests.live import choice

answers = st.tuples(st.sampled_from(["cat", "dog"]), st.floats(0, 1))
task_ids = st.integers(1, 5)


def stored(prediction_id, task, proposal):
    return Prediction(prediction_id, task, signature.digest(proposal.result), proposal.score, 0)


def test_only_a_noticeable_change_of_score_is_written():
    existing = [stored(task, task, Proposal(choice("cat"), 0.80)) for task in (1, 2, 3)]
    wanted = {1: ("cat", 0.83), 2: ("cat", 0.87), 3: ("dog", 0.80)}
    plan = make_plan({t: Proposal(choice(label), s) for t, (label, s) in wanted.items()}, existing)
    assert plan.unchanged == existing[:1]
    assert [prediction.task for prediction, _ in plan.rescore] == [2]
    assert [prediction.task for prediction, _ in plan.relabel] == [3]


@pytest.mark.parametrize(("old", "new"), [(0.69, 0.70), (0.70, 0.6999)])
def test_any_step_across_the_tabs_limit_is_written(old, new):
    existing, wanted = (
        [stored(1, 1, Proposal(choice("cat"), old))],
        {1: Proposal(choice("cat"), new)},
    )
    assert make_plan(wanted, existing, limit=0.7).tasks_written == {1}
    assert make_plan(wanted, existing, limit=0.8).tasks_written == set()


@given(st.dictionaries(task_ids, answers), st.lists(st.tuples(task_ids, answers)))
def test_after_any_plan_each_task_has_one_prediction_and_nothing_is_left_to_do(wanted, found):
    proposals = {task: Proposal(choice(label), score) for task, (label, score) in wanted.items()}
    server = {
        index: stored(index, task, Proposal(choice(label), score))
        for index, (task, (label, score)) in enumerate(found)
    }
    plan = make_plan(proposals, server.values())
    for prediction in plan.remove:
        del server[prediction.id]
    for prediction, proposal in plan.relabel + plan.rescore:
        server[prediction.id] = stored(prediction.id, prediction.task, proposal)
    server |= {-task: stored(-task, task, proposal) for task, proposal in plan.create.items()}

    assert sorted(prediction.task for prediction in server.values()) == sorted(proposals)
    assert make_plan(proposals, server.values()).tasks_written == set()
