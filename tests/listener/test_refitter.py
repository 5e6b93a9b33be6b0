"""When the whole project is fitted, and what the overview says until then."""

from itertools import pairwise

import pytest

from ls_misc.listener import refitter
from ls_misc.listener.refitter import IDLE, LONGEST_WAIT, PAUSE, FitSchedule
from tests.listener.process import eventually


def fits(changes, *, until, warm_takes=0.0, cold_takes=0.0):
    """When each fit begins and whether it is cold, for changes at these times."""
    schedule, changes, began, now = FitSchedule(), list(changes), [], 0.0
    while True:
        if changes and changes[0] <= max(now, schedule.due):
            now = max(now, changes[0])
            schedule.note_change(changes.pop(0), is_fitted=False)
        elif (now := max(now, schedule.due)) < until:
            is_cold = schedule.begin(now)
            began.append((now, is_cold))
            takes = cold_takes if is_cold else warm_takes
            schedule.end(now := now + takes, takes, is_cold=is_cold)
        else:
            return began


def test_a_burst_gets_one_warm_fit_and_then_one_cold_fit():
    assert fits([1, 2, 3], until=1000) == [(3 + PAUSE, False), (3 + IDLE, True)]


def test_a_steady_stream_does_not_starve_the_fit():
    began = fits(range(600), until=600)
    assert len(began) == 9
    assert all(b - a <= LONGEST_WAIT + 1 for (a, _), (b, _) in pairwise(began))


@pytest.mark.parametrize("gap", [1, 10, 40])
def test_long_fits_keep_to_their_share_of_a_core(gap):
    began = fits(range(0, 10_000, gap), until=10_000, warm_takes=10, cold_takes=50)
    assert 0.04 < sum(50 if is_cold else 10 for _, is_cold in began) / 10_000 <= 0.075


def test_it_is_up_to_date_only_once_the_whole_fit_has_followed(fake, listen, monkeypatch):
    monkeypatch.setattr(refitter, "PAUSE", 3600)
    project, tasks = fake.pets("cat cat dog", "dog dog", *["dog dog dog"] * 100)
    listener = listen(project)
    listener.shown("Up to date")
    fake.edit(tasks[0], 1, "dog")
    listener.send()
    eventually(lambda: listener.status().updated)
    assert (fake.labels(project)[tasks[0]], listener.status().awaits_fit) == ("dog", True)
    assert "Updating the figures" in listener.get("/").text

    monkeypatch.setattr(refitter, "PAUSE", 0)
    fake.annotate(tasks[1], 3, "cat")
    listener.send()
    eventually(lambda: listener.watchers.figures()[0].annotations == 306)
    listener.shown("Up to date")
    assert not listener.status().awaits_fit
