"""The places where a run looks for ``ls-misc.toml``, moved into the test's own folder."""

from types import SimpleNamespace

import platformdirs
import pytest


@pytest.fixture
def files(tmp_path, monkeypatch):
    """The working folder's file (``here``) and the user's (``users``). Neither exists yet."""
    work, config = tmp_path / "work", tmp_path / "config"
    work.mkdir()
    config.mkdir()
    monkeypatch.chdir(work)
    monkeypatch.delenv("LS_MISC_CONFIG")
    monkeypatch.setattr(platformdirs, "user_config_path", lambda *_: config)
    return SimpleNamespace(here=work / "ls-misc.toml", users=config / "ls-misc.toml")
