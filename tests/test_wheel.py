import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_wheel_does_the_main_job_outside_the_checkout(live, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)

    def python(*arguments):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.check_output(command, cwd=tmp_path, env=os.environ | live.env, text=True)

    assert python("-c", "import ls_misc; print(ls_misc.__file__)").startswith(str(tmp_path))
    project, (task,) = live.pets("cat cat dog")
    python("-m", "ls_misc", "sync", "--project", project)
    python("-m", "ls_misc", "report", "--project", project, "--output", "report.html")
    assert live.labels(project) == {task: "cat"}
    assert "<style" in (tmp_path / "report.html").read_text(encoding="utf-8")
