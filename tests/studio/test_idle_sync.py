"""A scheduled sync mostly finds nothing new, and most of its time then goes on imports."""

import os
import subprocess
import sys

from tests.fake_studio import fake_studio

HEAVY = {
    *("scipy.sparse", "scipy.special", "scipy.linalg", "scipy.optimize", "tensorly"),
    *("label_studio_sdk", "pydantic", "pandas", "pyarrow", "openpyxl", "flask", "jinja2"),
    *("rapidfuzz", "regex", "shapely"),
}
LIST_MODULES = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"


def test_a_sync_that_finds_nothing_new_loads_no_heavy_module():
    with fake_studio() as fake:
        project, _ = fake.pets(*["cat cat dog", "dog dog dog"] * 10)
        fake.run("sync", "--project", project)
        script = f"{LIST_MODULES}; import ls_misc.__main__"
        command = [sys.executable, "-c", script, "sync", "--project", str(project)]
        printed = subprocess.check_output(command, env=os.environ | fake.env, text=True)
    assert "0 created, 0 updated, 0 removed, 20 unchanged" in printed
    loaded = set(printed.splitlines()[-1].split())
    assert "ls_misc.engine.auto" in loaded
    assert not loaded & HEAVY
