"""Imports point one way."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "ls_misc"
# A module may import from its own package and from the layers below it.
LAYERS = [
    {"__main__"},
    {"cli"},
    {"__init__"},
    {"api", "demo", "listener"},
    {"workflows"},
    {"output", "report"},
    {"run"},
    {"files", "state", "studio"},
    {"quality"},
    {"decide"},
    {"collect"},
    {"questions"},
    {"polls"},
    {"settings"},
    {"engine", "records"},
    {"errors", "wording"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
ONLY_IN = {
    "click": ("cli/",),
    "flask": ("listener/",),
    "httpx": ("studio/", "demo/server.py"),
    "label_studio_sdk": ("output/formats/training/", "studio/connection.py", "records/rle.py"),
    "sqlite3": ("state/",),
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def faults_in(path):
    where = path.relative_to(PACKAGE).as_posix()
    own = where.split("/")[0].removesuffix(".py")
    for library, *inside in imports(path):
        if not where.startswith(ONLY_IN.get(library, "")):
            yield f"{where} imports {library}"
        other = inside[0] if library == "ls_misc" else own
        if other not in (own, "__version__") and DEPTH[other] <= DEPTH[own]:
            yield f"{where} imports {other}"


@pytest.mark.parametrize(
    "part", sorted({p.stem for p in PACKAGE.iterdir()} - {"__pycache__", "py"})
)
def test_imports_point_down(part):
    assert part in DEPTH, "give it a place in LAYERS"
    paths = [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]
    assert [fault for path in paths for fault in faults_in(path)] == []
