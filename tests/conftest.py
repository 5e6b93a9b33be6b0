import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def datasets():
    """The folder of public vote sets. Tests that ask for it are skipped when it is absent."""
    folder = Path(os.environ.get("LS_MISC_DATASETS", ROOT.parent / "shared" / "datasets"))
    if not folder.is_dir():
        pytest.skip("set LS_MISC_DATASETS to the folder of public vote sets")
    return folder
