import subprocess
import sys

import pytest

from ls_misc.engine.aggregators.dawid_skene import DawidSkene
from ls_misc.engine.auto import Auto
from ls_misc.engine.choice import ChoosingMiSC
from ls_misc.engine.completers.tucker import Tucker
from ls_misc.engine.loop import MiSC
from ls_misc.engine.methods import AGGREGATORS, COMPLETERS, build_method, name_of
from ls_misc.errors import InputError


def test_the_default_is_auto():
    assert isinstance(build_method(), Auto)


def test_each_option_reaches_its_part():
    method = build_method(
        "tucker+ds-em", ranks=(8, 40, 5), initial_rank=20, rounds=3, class_prior="learned"
    )
    assert method == MiSC(DawidSkene(class_prior="learned"), Tucker((8, 40, 5), 20), rounds=3)


def test_without_ranks_a_mixed_strategy_chooses_them_and_keeps_the_other_options():
    method = build_method("tucker+ds-em", initial_rank=20, rounds=3, class_prior="learned")
    assert method == ChoosingMiSC(DawidSkene(class_prior="learned"), Tucker(None, 20), rounds=3)


@pytest.mark.parametrize(
    "name", ["", "ds", "tucker", "ds-em+tucker", "tucker+auto", "tucker+mv+mv"]
)
def test_an_unknown_name_lists_the_known_ones(name):
    with pytest.raises(
        InputError, match=r"no method .*mv, ds-em.*tucker, lrtc, lrtc-dense, tenals"
    ):
        build_method(name)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("auto", {"ranks": (8, 40, 5)}, r"auto does not take --ranks.*--method tucker\+ds-em"),
        ("ds-em", {"rounds": 3}, "does not take --rounds"),
        ("lrtc-dense+mv", {"ranks": (3,)}, "does not take --ranks"),
        ("lrtc+mv", {"initial_rank": 3}, "does not take --initial-rank"),
        ("tucker+mv", {"class_prior": "learned"}, "does not take --class-prior"),
        ("ds-em", {"class_prior": "flat"}, "uniform or learned, not 'flat'"),
        ("tucker+mv", {"ranks": (8, 40)}, "three ranks .* not 8,40"),
        ("tucker+mv", {"ranks": (0, 4, 2)}, "at least 1"),
        ("tenals+mv", {"ranks": (8, 40, 5)}, "tenals takes one rank"),
        ("lrtc+mv", {"ranks": (-1,)}, "lrtc takes one rank of at least 1"),
        ("tucker+mv", {"initial_rank": 0}, "--initial-rank must be at least 1"),
        ("tucker+mv", {"rounds": 0}, "--rounds must be at least 1"),
    ],
)
def test_a_wrong_option_names_the_fix(name, options, message):
    with pytest.raises(InputError, match=message):
        build_method(name, **options)


def test_dawid_skene_imports_no_library_that_only_other_methods_need():
    script = """
import sys
from ls_misc.engine.data import Votes
from ls_misc.engine.methods import AGGREGATORS, COMPLETERS, build_method, name_of
build_method("ds-em").aggregate(Votes([0], [0], [0]))
print(*{"scipy.optimize", "scipy.special", "tensorly"} & set(sys.modules))
"""
    assert not subprocess.check_output([sys.executable, "-c", script]).strip()


def test_a_built_method_knows_its_name():
    names = ["auto", *AGGREGATORS, *(f"{completer}+ds-mf" for completer in COMPLETERS)]
    assert [name_of(build_method(name)) for name in names] == names
    assert name_of(build_method("tucker+mv", ranks=(2, 2, 2))) == "tucker+mv"
