"""Imports point one way."""

import ast
from importlib import import_module
from pathlib import Path

import pytest

from ls_misc.questions.base import Question
from ls_misc.questions.regions.answers import Drawing, RegionOutcome
from ls_misc.questions.regions.shapes import SHAPES, Shape, shape_class

PACKAGE = Path(__file__).parent.parent / "ls_misc"
# A module may import from its own package and from the layers below it.
LAYERS = [
    {"__main__"},
    {"cli"},
    {"__init__"},
    {"api", "demo", "listener"},
    {"workflows"},
    {"report"},
    {"output", "files"},
    {"run"},
    {"state", "studio"},
    {"quality"},
    {"decide"},
    {"collect"},
    {"questions"},
    {"polls"},
    {"settings"},
    {"engine", "records"},
    {"errors", "progress", "wording"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
ONLY_IN = {
    "click": ("cli/",),
    "flask": ("listener/",),
    "httpx": ("studio/", "demo/server.py", "listener/alerts/receivers.py"),
    "label_studio_sdk": (),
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


# The tables that pick a question's figures and a shape's sketch.
MAY_TEST_CLASSES = ("questions/", "quality/kinds.py", "report/sketches/__init__.py")


def subclasses(base):
    return {base.__name__}.union(*map(subclasses, base.__subclasses__()))


def class_tests(tree):
    """The expressions that name the classes in each test of a value's class."""
    for node in ast.walk(tree):
        if isinstance(node, ast.MatchClass):
            yield node.cls
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("isinstance", "issubclass"):
            yield node.args[1]
        elif isinstance(node, ast.Compare) and ast.unparse(node.left).startswith("type("):
            yield from node.comparators


def test_only_questions_test_the_class_of_a_question():
    import_module("ls_misc.questions.config.parse")  # It imports every kind.
    bases = Question, *map(shape_class, SHAPES), Shape, RegionOutcome, Drawing
    kinds = set().union(*map(subclasses, bases))
    assert {"Ranker", "Relations", "Brush"} <= kinds
    found = [
        f"{where}:{node.lineno} tests for {node.id}"
        for path in PACKAGE.rglob("*.py")
        if not (where := path.relative_to(PACKAGE).as_posix()).startswith(MAY_TEST_CLASSES)
        for tested in class_tests(ast.parse(path.read_text(encoding="utf-8")))
        for node in ast.walk(tested)
        if isinstance(node, ast.Name) and node.id in kinds
    ]
    assert found == [], "ask the question instead: see the docstring of Question"
