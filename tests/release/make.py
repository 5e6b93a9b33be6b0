"""Make the fixtures of a release, by running it on simulated votes.

    python tests/release/make.py RELEASE

RELEASE is a checkout of the release. What it stored goes into the folder named after its version,
and the names that its docs show go into surface.json. The script needs a throw-away Label Studio,
named as for the tests by LS_MISC_TEST_URL and LS_MISC_TEST_TOKEN.

Each release stores other things, so the script is extended for each. A folder was made by the
script as it stood in the commit that added the folder, and is never made again.
"""

import gzip
import json
import os
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
REVIEWER = "annotator-5@example.com"


def record_regions(live, folder):
    """Sync, accept two predictions, review three tasks, make the tabs, and listen for a while."""
    from tests.listener.process import Listener, eventually
    from tests.listener.receivers import receiving
    from tests.release import projects

    project, config = projects.regions(live), folder / "ls-misc.toml"
    job = ("--project", project, "--state-dir", folder, "--config", config)
    live.annotator(5)
    live.run("setup", *job, "--save", "--reviewer", REVIEWER, "--with-model", "tagger")
    live.run("sync", *job)
    ours = live.predictions(project)
    accepted = {"all": False, "included": [prediction["task"] for prediction in ours[:2]]}
    body = {"selectedItems": accepted, "model_version": "ls-misc"}
    live.api("POST", "dm/actions", body, id="predictions_to_annotations", project=project)
    for prediction in ours[2:5]:
        result = [item for item in prediction["result"] if item.get("from_name") != "box"]
        live.annotate(prediction["task"], 5, result, parent_prediction=prediction["id"])
    live.run("sync", *job)
    tabs = ("--project", project, "--max-confidence", 0.7, "--audit", 10, "--replace-model")
    review = live.json("review", *tabs)
    with receiving() as receiver, Listener(folder, live.env) as listener:
        listener.start(*job, "--notify-url", receiver.url)
        eventually(lambda: any("told" in path.read_text() for path in folder.glob("alerts-*.json")))
        eventually(lambda: list(folder.glob("history-*.json")))
    found = {"summary": live.json("sync", *job), "review": review, "notify_url": receiver.url}
    return {**found, **held_by_server(live, project)}


def record_honeypots(live, folder):
    """Make two of four tasks honeypots, in a project whose stream goes by id."""
    project, tasks = live.pets("cat", "dog", "cat", "dog", show_overlap_first=True)
    (gold := folder / "gold.csv").write_text(f"task,label\n{tasks[0]},cat\n{tasks[1]},dog\n")
    job = ("--project", project, "--state-dir", folder)
    live.run("setup", *job, "--overlap", 2, "--gold", gold, "--honeypots")
    return held_by_server(live, project)


def held_by_server(live, project):
    settings = live.api("GET", f"projects/{project}/")
    users = [user for user in live.api("GET", "users/") if user["email"].startswith("a")]
    return {
        "url": live.url,
        "users": [{"id": user["id"], "email": user["email"]} for user in users],
        "project": {key: settings[key] for key in settings if key not in ("created_by", "token")},
        "tasks": live.api("GET", "tasks/", project=project, fields="all")["tasks"],
        "views": live.api("GET", "dm/views/", project=project),
    }


def save(target, record, live):
    """Keep what the server then holds, and the files that were left in the state folder."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        held = record(live, folder)
        texts = (path for path in folder.iterdir() if path.suffix in (".json", ".toml"))
        held["files"] = {path.name: path.read_text().replace(name, "STATE") for path in texts}
        for state in folder.glob("*.sqlite3"):
            packed = gzip.compress(state.read_bytes(), mtime=0)
            target.with_suffix(".sqlite3.gz").write_bytes(packed)
    target.with_suffix(".json.gz").write_bytes(gzip.compress(json.dumps(held).encode(), mtime=0))


def main(release):
    os.environ |= {"PYTHONPATH": str(release), "LS_MISC_CONFIG": "none"}
    os.chdir(release)
    sys.path.insert(0, str(release))
    import ls_misc

    assert Path(ls_misc.__file__).is_relative_to(release)
    sys.path.insert(0, str(HERE.parent.parent))
    from tests.live import Live
    from tests.release import surface

    live = Live(os.environ["LS_MISC_TEST_URL"], os.environ["LS_MISC_TEST_TOKEN"], "")
    (stored := HERE / ls_misc.__version__).mkdir(exist_ok=True)
    save(stored / "regions", record_regions, live)
    save(stored / "honeypots", record_honeypots, live)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LS_MISC_STATE_DIR"] = folder
        manual = (release / "docs" / "python.md").read_text(encoding="utf-8")
        names = {
            "python": surface.documented(surface.of_python(), manual),
            "flags": surface.of_flags(),
            "files": surface.of_file_commands(Path(folder)),
            "server": surface.of_server_commands(live, Path(folder)),
        }
        listed = {part: sorted(set(found)) for part, found in names.items()}
    (HERE / "surface.json").write_text(json.dumps(listed, indent=0) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
