"""Make this folder's fixtures, by running the release on simulated votes.

    python tests/release/make.py RELEASE

RELEASE is a checkout of commit ef60a25. The script needs a throw-away Label Studio, named as for
the tests by LS_MISC_TEST_URL and LS_MISC_TEST_TOKEN.
"""

import gzip
import json
import os
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent


def record(live, name, project, *options):
    """Sync a project, accept some predictions, and keep what the server and the state then hold."""

    def accept(tasks):
        body = {"selectedItems": {"all": False, "included": tasks}, "model_version": "ls-misc"}
        live.api("POST", "dm/actions", body, id="predictions_to_annotations", project=project)

    with tempfile.TemporaryDirectory() as folder:
        sync = ("sync", "--project", project, "--state-dir", folder, *options)
        live.run(*sync)
        tasks = [prediction["task"] for prediction in live.predictions(project)]
        # These two outlive the predictions that they came from.
        accept(tasks[:2])
        live.run("clear", "--project", project, "--state-dir", folder)
        live.run(*sync)
        accept(tasks[2:8])
        summary = live.json(*sync)
        state = next(Path(folder).glob("*.sqlite3")).read_bytes()
    held = {
        "url": live.url,
        "options": options,
        "summary": summary,
        "users": [{"id": u["id"], "email": u["email"]} for u in live.api("GET", "users/")],
        "project": live.api("GET", f"projects/{project}/"),
        "tasks": live.api("GET", "tasks/", project=project, fields="all")["tasks"],
    }
    del held["project"]["created_by"]
    (HERE / f"{name}.json.gz").write_bytes(gzip.compress(json.dumps(held).encode(), mtime=0))
    (HERE / f"{name}.sqlite3.gz").write_bytes(gzip.compress(state, mtime=0))


def main(release):
    sys.path[:0] = [str(release), str(HERE.parent.parent)]
    os.environ["PYTHONPATH"] = str(release)
    os.chdir(release)
    import ls_misc
    from tests.live import Live
    from tests.release import projects, surface

    assert Path(ls_misc.__file__).is_relative_to(release)
    live = Live(os.environ["LS_MISC_TEST_URL"], os.environ["LS_MISC_TEST_TOKEN"], "")
    record(live, "every-kind", projects.every_kind(live))
    options = ("--method", "tucker+ds-em", "--ranks", "2,2,2", "--question", "pet")
    excluded = ("--exclude-annotator", "annotator-4@example.com")
    record(live, "nothing-ticked", projects.nothing_ticked(live), *options, *excluded)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LS_MISC_STATE_DIR"] = folder
        names = {
            "python": surface.of_python(),
            "flags": surface.of_flags(),
            "files": surface.of_file_commands(Path(folder)),
            "server": surface.of_server_commands(live, Path(folder)),
        }
        listed = {part: sorted(set(found)) for part, found in names.items()}
    (HERE / "surface.json").write_text(json.dumps(listed, indent=0) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
