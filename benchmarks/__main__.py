"""List the benchmarks by subject, or run one: ``python -m benchmarks [NAME [ARGUMENTS]]``."""

import importlib
import sys

from benchmarks import ROOT, SUBJECTS, benchmarks_of, summary


def print_listing() -> None:
    print("Usage: python -m benchmarks NAME [ARGUMENTS]. NAME --help lists the arguments.")
    for subject in SUBJECTS:
        print(f"\n{subject}: {summary(ROOT / subject / '__init__.py')}")
        for name, path in benchmarks_of(subject).items():
            print(f"  {name:20}{summary(path)}")


def run(name: str, arguments: list[str]) -> None:
    for subject in SUBJECTS:
        if path := benchmarks_of(subject).get(name):
            sys.argv = [f"python -m benchmarks {name}", *arguments]
            importlib.import_module(f"benchmarks.{subject}.{path.stem}").main()
            return
    sys.exit(f"There is no benchmark called {name}. `python -m benchmarks` lists them.")


if __name__ == "__main__":
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        print_listing()
    else:
        run(sys.argv[1], sys.argv[2:])
