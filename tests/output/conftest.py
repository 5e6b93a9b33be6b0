import json
import socket

import pytest

from tests.live import run
from tests.questions.drawn import BOXES, on_image
from tests.questions.helpers import annotation

PETS = on_image(BOXES)


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Aggregate ``(data, result)`` tasks that two people agree on. Gives the command's output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket, "socket", lambda *_, **__: pytest.fail("it used the network"))

    def write(form, *tasks, config=PETS, options=(), ok=True):
        export = [
            {"id": n, "data": data, "annotations": [annotation(who, result) for who in (1, 2)]}
            for n, (data, result) in enumerate(tasks, 1)
        ]
        (tmp_path / "in.json").write_text(json.dumps(export))
        (tmp_path / "config.xml").write_text(config or "", encoding="utf-8")
        options = [*options, *["--label-config", "config.xml"] * bool(config)]
        output = run("aggregate", "in.json", "--format", form, "-o", "out", *options, ok=ok).output
        assert {p.name for p in tmp_path.iterdir()} == {"in.json", "config.xml", *["out"] * ok}
        return output

    return write


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
