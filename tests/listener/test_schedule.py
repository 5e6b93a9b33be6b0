from itertools import pairwise

import pytest

from ls_misc.listener.schedule import (
    BACKOFF_WITH_EVENT,
    LONGEST_WAIT,
    QUIET,
    REST,
    SECOND_LOOK,
    Schedule,
)


def checks(events, *, until, poll=60, takes=0.0):
    """When each check begins, for events at these times."""
    schedule, events, began, now = Schedule(), sorted(events), [], 0.0
    while now < until:
        if events and events[0] <= max(now, schedule.due):
            now = max(now, events[0])
            schedule.note_event(events.pop(0))
        elif (now := max(now, schedule.due)) < until:
            schedule.begin(now)
            began.append(now)
            schedule.succeed(now := now + takes, poll)
    return began


def test_it_checks_at_the_start_and_on_the_timer():
    assert checks([], until=25, poll=10) == [0, 10, 20]


def test_a_burst_is_one_check_and_a_second_look():
    burst = [5 + n / 100 for n in range(11)]
    assert checks(burst, until=30) == pytest.approx([0, 5.1 + QUIET, 5.1 + SECOND_LOOK])


def test_a_steady_stream_starves_nothing():
    began = checks([n / 100 for n in range(1000)], until=10)
    assert max(b - a for a, b in pairwise(began)) < LONGEST_WAIT + 0.02


def test_events_during_a_long_run_are_one_more_run():
    assert checks([1 + n / 25 for n in range(50)], until=30, takes=5) == [0, 5 + REST]


def test_events_do_not_put_off_the_timer():
    schedule = Schedule()
    on_timer = []
    for now in range(12):
        schedule.note_event(now)
        on_timer.append(schedule.begin(now))
        schedule.succeed(now, poll=10)
    assert [now for now, due in enumerate(on_timer) if due] == [0, 10]


def test_failures_back_off_and_the_lag_grows_until_one_check_succeeds():
    schedule, now, waits = Schedule(), 0.0, []
    schedule.note_event(now)
    for _ in range(8):
        schedule.begin(now)
        schedule.fail(now)
        waits.append(schedule.due - now)
        now = schedule.due
    assert waits == [1, 2, 4, 8, 16, 32, 60, 60]
    assert schedule.lag(now) == now

    schedule.note_event(now - 59)
    assert schedule.due == now - 60 + BACKOFF_WITH_EVENT
    schedule.begin(now)
    schedule.succeed(now, poll=10)
    assert (schedule.lag(now), schedule.due) == (0, now + 10)
