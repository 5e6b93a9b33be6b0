import pytest

from ls_misc.files import read_votes
from ls_misc.settings import FileOptions, Rules


@pytest.fixture
def read(tmp_path):
    """Save each content as a file, and read them all. ``config`` is a labeling config's text."""

    def read(*contents, rules=None, config=None, **options):
        paths = [tmp_path / f"votes-{number}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        if config:
            options["label_config"] = tmp_path / "config.xml"
            options["label_config"].write_text(config, encoding="utf-8")
        return read_votes(paths, rules or Rules(), FileOptions(**options))

    return read
