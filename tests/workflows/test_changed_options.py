"""A run that would undo the last one's work says so before it writes."""

import pytest

from ls_misc.cli import main
from ls_misc.settings import Job
from ls_misc.state.options import options_of
from tests.fake_studio import fake  # noqa: F401
from tests.live import OVERLAP_OF_2

DIFFER = "The options differ from the last run's"


@pytest.fixture
def server(fake):  # noqa: F811
    return fake


@pytest.fixture
def sync(server):
    project, _ = server.pets("cat", "dog", "bird", "cat cat dog", **OVERLAP_OF_2)

    def sync(*options, ok=True):
        return server.run("sync", "--project", project, "--method", "mv", *options, ok=ok)

    return sync


@pytest.mark.parametrize("options", [[], ["--full"]])
def test_it_names_the_option_and_the_writes_before_the_first(server, sync, caplog, options):
    assert DIFFER not in sync("--min-votes", 1).stderr
    said = []
    server.backend.before = lambda r: said.append(caplog.text) if r.method != "GET" else None
    result = sync(*options)
    assert "--min-votes was 1 and is now not set. This run will remove 3 predictions." in said[0]
    assert "had another --min-votes." in result.stdout
    server.annotate(1, 2, "cat")
    assert "last run" not in sync().output


def test_neither_a_dry_run_nor_a_failed_one_counts_as_the_last(server, sync):
    sync("--min-votes", 1)
    assert "would remove 3 predictions" in sync("--dry-run").stderr
    server.backend.before = lambda r: r.method != "GET" and ({"detail": "Invalid token."}, 401)
    assert "will remove 3" in sync(ok=False).stderr
    server.backend.before = lambda r: None
    assert "will remove 3" in sync().stderr


def test_other_options_that_change_no_prediction_need_no_word(sync):
    sync()
    assert "last run" not in sync("--min-votes", 3, "--ground-truth", "ignore").output


def test_the_same_people_in_another_order_or_spelling_are_no_change(server, sync):
    exclude = "--exclude-annotator"
    sync("--min-votes", 1, exclude, server.annotator(3), exclude, server.annotator(2))
    server.edit(1, 1, "dog")
    same = sync("--min-votes", 1, exclude, "annotator-2@example.com", exclude, server.annotator(3))
    assert "1 updated" in same.stdout
    assert "last run" not in same.output


def test_a_new_reviewer_is_no_mistake_to_warn_of(server, sync):
    sync()
    result = sync("--reviewer", server.annotator(3))
    assert "1 updated" in result.stdout
    assert "last run" not in result.output


def test_every_option_of_a_job_goes_by_its_flag():
    flags = {flag for param in main.commands["sync"].params for flag in param.opts}
    assert {"--method", "--reviewer", "--match-on"} < set(options_of(Job(project=1))) <= flags
