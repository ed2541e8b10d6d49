"""Programs written against release 0.1 still build. Its sources come from the repository's history."""

import re
import shutil

import pytest
from embedding_support import (
    LIBRARY,
    call,
    compile_command,
    exported,
    headers,
    in_parallel,
    output,
    pkg_config,
    seen_by,
    source_of,
)
from support import ROOT

pytestmark = pytest.mark.slow
RELEASE = "0b425c6"
# The listing does not tell what is private, or follow an alias or a base class to its members.
NOT_PUBLIC = (
    r".*_|.*<B>|.*::B|.*detail::.*|.*\(.*|"
    r"maniera::(GradientSum::kernels|PopulationSampler::none_left|ThreadPool::announce|"
    r"Checkpoints::without_prefix|style::(Benchmark::score_model|Comparer::(PatternSums.*|length))|"
    r"DenseMoveEncoder::distinct_inputs|"
    r"reporting::StyleStudy::key_of|Predictor::rank_legal_moves|Finetuner::(T|freeze|compute_step))"
)
ALIASES = {"MaiaBatch": "PolicyBatch", "ResidualState": "Kept"} | {
    f"{part}Transform": f"{part}TransformOf"
    for part in ("Input", "Output", "OutputGradient", "Weight", "WeightGradient")
}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    if call("git", "archive", RELEASE, "include", "examples", "-o", folder / "all.tar").returncode != 0:
        pytest.skip(f"needs a clone that has commit {RELEASE}")
    output("tar", "xf", "all.tar", cwd=folder)
    names = [name for name in headers(folder / "include/maniera") if name != "backend/cpu/instantiate.hpp"]
    (folder / "all.hpp").write_text(source_of(names))
    return folder


def clang(library=LIBRARY):
    return [*compile_command("clang++", library), "-pthread", "-DMANIERA_EXTERN_KERNELS"]


@pytest.fixture(scope="module")
def precompiled(released):
    """Today's headers, by every path that the release had."""
    output(*clang(), "-fpch-instantiate-templates", released / "all.hpp", "-o", released / "all.pch")
    return [*clang(), "-include-pch", released / "all.pch"]


def test_every_released_name_is_declared(released):
    def names_in(library):
        listing = output(*clang(library), "-fsyntax-only", "-Xclang", "-ast-list", released / "all.hpp")
        return {name for name in listing.splitlines() if name.startswith("maniera::")}

    old, new = in_parallel(names_in, [released / "include/maniera", LIBRARY])
    for alias, target in ALIASES.items():
        new |= {name.replace(f"::{target}::", f"::{alias}::") for name in new}
    assert len(old) > 3000 and [name for name in old - new if not re.fullmatch(NOT_PUBLIC, name)] == []


def test_each_released_header_still_brings_all_that_it_brought(released):
    def code_of(name):
        return {other for other in seen_by(name) if not other.startswith("tasks/")}

    old = released / "include/maniera"
    lost = [
        (name, other)
        for name in headers(old)
        for other in seen_by(name, old)
        if other.endswith(".hpp") and not code_of(other) <= code_of(name)
    ]
    assert lost == []


def test_the_released_examples_build_unchanged_and_run(released, precompiled, model, games):
    maia, encoder = exported(model, released), ROOT / "examples/models/style-small.safetensors"
    runs = {
        "08_pgn_to_models": ([games, "sim", model, encoder, "me.safetensors"], "accuracy 0."),
        "deep_pink/main": (None, ""),
        "01_tape": ([], "0.622"),
        "02_own_layer": ([], "finite differences"),
        "03_maia_forward": ([maia, "1. e4"], "e7e5 0."),
        "04_finetune_loop": ([maia], "0."),
        "05_attention_ge2e": (["attention.svg"], "loss"),
        "06_own_kernel": ([], "mine: "),
        "07_bot": ([maia], "e2e4"),
        "embed": ([maia], " 0."),
        "released_kernels": ([], "as the reference"),
    }
    shutil.copy(ROOT / "tests/embedding/released_kernels.cpp", released / "examples")
    libraries = [
        ROOT / "build/examples/libmaniera_kernels.a",
        *pkg_config("--libs"),
        "-lz",
        "-lbz2",
    ]

    def build_and_run(name):
        program, (arguments, expected) = released / "examples" / name, runs[name]
        output(*precompiled, f"{program}.cpp", *libraries, "-o", program)
        assert arguments is None or expected in output(program, *arguments, cwd=released), name

    assert len(list(released.glob("examples/[0-9]*.cpp"))) == 8
    in_parallel(build_and_run, runs)
