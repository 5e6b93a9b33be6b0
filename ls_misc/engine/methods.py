"""Build a method from its name: an aggregator, or ``completer+aggregator``.

To add a method, write an ``Aggregator`` in ``aggregators/`` or a ``Completer`` in ``completers/``,
as a dataclass. Name it in ``AGGREGATORS`` or ``COMPLETERS``, and in the help of ``--method``.
"""

import dataclasses
import pkgutil
from collections.abc import Mapping
from typing import Any

from ls_misc.engine.choice import ChoosingMiSC
from ls_misc.engine.data import Aggregator
from ls_misc.engine.loop import MiSC
from ls_misc.engine.posterior import ClassPrior
from ls_misc.errors import InputError

# The default. It alone discounts habits, and only its confidence is a chance of being right.
AUTO = "auto"
# Named and not imported, so that a run pays only for the libraries that its method needs.
_AUTO_PATH = "auto.method:Auto"
AGGREGATORS = {
    "mv": "aggregators.majority_vote:MajorityVote",
    "ds-em": "aggregators.dawid_skene:DawidSkene",
    "ds-mf": "aggregators.dawid_skene:MeanFieldDawidSkene",
    "ds-shrunk": "aggregators.shrunk_dawid_skene:ShrunkDawidSkene",
    "mmce-c": "aggregators.minimax_entropy:MinimaxEntropy",
    "mmce-o": "aggregators.minimax_entropy:OrdinalMinimaxEntropy",
    "bwa": "aggregators.bwa:BWA",
    "ebcc": "aggregators.ebcc:EBCC",
}
COMPLETERS = {
    "tucker": "completers.tucker:Tucker",
    "lrtc": "completers.lrtc:LRTC",
    "lrtc-dense": "completers.dense_lrtc:DenseLRTC",
    "tenals": "completers.tenals:TenALS",
}

_EXAMPLE_METHOD_FOR = {
    "ranks": "tucker+ds-em",
    "initial_rank": "tucker+ds-em",
    "rounds": "tucker+ds-em",
    "class_prior": "ds-em",
}


def build_method(
    name: str = AUTO,
    *,
    ranks: tuple[int, ...] | None = None,
    initial_rank: int | None = None,
    rounds: int | None = None,
    class_prior: ClassPrior | None = None,
) -> Aggregator:
    """The method called ``name``. An option left as None takes the method's default.

    A mixed strategy without ``ranks`` chooses them, and its rounds, from the votes.

    Raises ``InputError`` for an unknown name, an option that the method does not take, or a value
    that no votes could make right. Ranks too high for the votes are refused by ``aggregate``.
    """
    if class_prior not in (None, "uniform", "learned"):
        raise InputError(
            f"--class-prior is uniform or learned, not {class_prior!r}.", option="--class-prior"
        )
    options = {
        "ranks": None if ranks is None else tuple(ranks),
        "initial_rank": initial_rank,
        "rounds": rounds,
        "class_prior": class_prior,
    }
    unused = {option: value for option, value in options.items() if value is not None}
    method: Aggregator = _assemble(name, unused)
    if unused:
        option = next(iter(unused))
        raise InputError(
            f"--method {name} does not take --{option.replace('_', '-')}. Leave it out, or choose "
            f"a method that does, such as --method {_EXAMPLE_METHOD_FOR[option]}.",
            option="--" + option.replace("_", "-"),
        )
    return method


def name_of(method: object) -> str:
    """The name by which :func:`build_method` builds this method, or else that of its class."""
    if isinstance(method, MiSC | ChoosingMiSC):
        completer, aggregator = name_of(method.completer), name_of(method.aggregator)
        if completer in COMPLETERS and aggregator in AGGREGATORS:
            return f"{completer}+{aggregator}"
    kind = type(method)
    paths = {AUTO: _AUTO_PATH, **AGGREGATORS, **COMPLETERS}
    names = {f"ls_misc.engine.{path}": name for name, path in paths.items()}
    return names.get(f"{kind.__module__}:{kind.__name__}", kind.__name__)


def _assemble(name: str, unused: dict[str, Any]) -> Any:
    """Build each part of the method, removing from ``unused`` the options that it takes."""
    match name.split("+"):
        case ["auto"]:
            return _load(_AUTO_PATH)()
        case [aggregator] if aggregator in AGGREGATORS:
            return _build(_load(AGGREGATORS[aggregator]), unused)
        case [completer, aggregator] if completer in COMPLETERS and aggregator in AGGREGATORS:
            loop = MiSC if "ranks" in unused else ChoosingMiSC
            parts = {
                "aggregator": _build(_load(AGGREGATORS[aggregator]), unused),
                "completer": _build(_load(COMPLETERS[completer]), unused),
            }
            return _build(loop, unused, parts)
        case _:
            raise InputError(
                f"There is no method {name!r}. --method takes auto, an aggregator "
                f"({', '.join(AGGREGATORS)}), or a completer ({', '.join(COMPLETERS)}) followed by "
                "an aggregator, such as tucker+ds-em.",
                option="--method",
            )


def _load(path: str) -> Any:
    return pkgutil.resolve_name(f"ls_misc.engine.{path}")


def _build(kind: Any, unused: dict[str, Any], parts: Mapping[str, Any] | None = None) -> Any:
    names = [field.name for field in dataclasses.fields(kind)]
    return kind(**(parts or {}), **{name: unused.pop(name) for name in names if name in unused})
