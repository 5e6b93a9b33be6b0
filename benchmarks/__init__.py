"""The benchmarks. ``python -m benchmarks`` lists them.

Each module in a subject's folder is one benchmark, with a function ``main``. The first line of its
docstring is its line in the listing. Code that several subjects need is in ``common``.
"""

import ast
from pathlib import Path

ROOT = Path(__file__).resolve().parent
SUBJECTS = (
    "accuracy",
    "confidence",
    "annotators",
    "models",
    "regions",
    "text",
    "speed",
    "server",
    "paper",
)


def benchmarks_of(subject: str) -> dict[str, Path]:
    """The file of each of the subject's benchmarks, by the name that runs it."""
    return {path.stem.replace("_", "-"): path for path in sorted((ROOT / subject).glob("[!_]*.py"))}


def summary(path: Path) -> str:
    """The first line of a module's docstring, read without importing the module or its peers."""
    docstring = ast.get_docstring(ast.parse(path.read_text(encoding="utf-8"))) or ""
    return docstring.partition("\n")[0]
