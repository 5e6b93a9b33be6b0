"""A 429 is waited out, and what follows keeps under the hosted edition's limits."""

import time
from email.utils import formatdate

import pytest

from tests.faults import Clock
from tests.live import choice

THROTTLED = {"detail": "Request was throttled."}


@pytest.fixture
def clock(fake):
    clock = Clock()
    fake.server = clock.drive(fake.server)
    return clock


class Hosted:
    """Takes 10 requests a second, 500 a minute, and one import a second."""

    def __init__(self, clock, says_when):
        self.refusals, self._clock, self._says_when = 0, clock, says_when
        self._requests, self._imports = [], []

    def __call__(self, request):
        now, limits = self._clock(), [(self._requests, 10, 1), (self._requests, 500, 60)]
        limits += [(self._imports, 1, 1)] * ("/import/" in request.path)
        waits = [times[-most] + span - now for times, most, span in limits if len(times) >= most]
        if (wait := max(waits, default=0)) > 0:
            self.refusals += 1
            return THROTTLED, 429, {"Retry-After": int(wait) + 1} if self._says_when else {}
        self._requests.append(now)
        self._imports += [now] * ("/import/" in request.path)
        return None


@pytest.mark.parametrize("says_when", [True, False])
def test_clear_completes_under_the_hosted_limits(fake, clock, says_when):
    project, tasks = fake.pets(*["-"] * 650)
    ours = [{"task": task, "result": choice("cat"), "model_version": "ls-misc"} for task in tasks]
    fake.api("POST", f"projects/{project}/import/predictions", ours)
    fake.backend.before = hosted = Hosted(clock, says_when)
    assert fake.json("clear", "--project", project)["removed"] == 650
    assert fake.predictions(project) == []
    assert hosted.refusals == 1
    assert clock.waited < 150


@pytest.mark.parametrize("method", ["GET", "POST"])
@pytest.mark.parametrize(("asked", "seconds"), [("7", 7), ("a date", 100), ("soon", 60), ("", 60)])
def test_the_wait_is_as_asked_or_a_minute(fake, clock, method, asked, seconds):
    def throttle_once(request):
        if request.method == method:
            times.append(clock())
            if len(times) == 1:
                date = formatdate(time.time() + seconds + 1, usegmt=True)
                return THROTTLED, 429, {"Retry-After": date if asked == "a date" else asked}
        return None

    times, fake.backend.before = [], throttle_once
    project, (task,) = fake.pets("cat cat")
    fake.run("sync", "--project", project, "--method", "mv")
    assert fake.labels(project) == {task: "cat"}
    assert seconds - 1 < times[1] - times[0] < seconds + 10


@pytest.mark.parametrize(("asked", "n_writes"), [("1", 6), ("86400", 1), ("inf", 1)])
def test_a_limit_that_lasts_ends_the_run(fake, clock, asked, n_writes):
    reply = (THROTTLED, 429, {"Retry-After": asked})
    fake.backend.before = lambda request: reply if request.method == "POST" else None
    project, _ = fake.pets("cat cat", "dog dog")
    assert "429" in fake.run("sync", "--project", project, ok=False).stderr
    assert len(fake.backend.writes) == n_writes
