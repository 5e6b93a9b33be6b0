"""A team in which everybody checks the pre-labels keeps its votes."""

from benchmarks.common.simulate_prelabels import Person, simulate_team
from ls_misc.decide.habits import discount_rubber_stamps
from ls_misc.polls.habits import Habits
from ls_misc.questions.kinds.single_choice import SingleChoice


def keeps_all_votes(people, model, **settings):
    poll = simulate_team(people, model, hard=0.5, **settings).poll()
    question = SingleChoice.of_labels("label", "012")
    return discount_rubber_stamps(Habits.none_in(poll, discounts=True), question).is_counted.all()


def test_colleagues_who_err_on_the_same_hard_tasks_do_not_outweigh_an_expert():
    people = [Person(0.81), Person(1.0), Person(0.79)]
    assert all(keeps_all_votes(people, 0.9, n_tasks=1000, seed=seed) for seed in range(10))


def test_a_few_disputes_do_not_make_a_quick_expert_a_rubber_stamper():
    # The expert changes one pre-label, and the colleague seven.
    people = [Person(0.98, seconds=1.5), Person(0.87)]
    assert keeps_all_votes(people, 0.97, n_tasks=50, n_classes=2, seed=4)
