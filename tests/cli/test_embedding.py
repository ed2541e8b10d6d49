"""examples/embed.cpp, built as its first lines say."""

import os
import platform
import re

import chess
import lc0_oracle
import numpy as np
import pytest
from embedding_support import call, exported, output
from support import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    program = tmp_path_factory.mktemp("embed") / "embed"
    command = "g++ -std=c++20 -O2 -fno-exceptions -fno-rtti -pthread -Iinclude examples/embed.cpp"
    output(*command.split(), "-o", program)
    return program


def test_it_is_small(built):
    assert built.stat().st_size < 1_000_000


# 16 channels take the fused tower, and 12 do not.
@pytest.mark.parametrize("channels", [12, 16])
@pytest.mark.parametrize("isa", ["", "avx2", "portable"])
def test_it_prints_the_five_likeliest_moves(built, tmp_path, channels, isa):
    network = lc0_oracle.random_network(np.random.default_rng(1), channels)
    (tmp_path / "net.pb.gz").write_bytes(lc0_oracle.serialise(network))
    result = call(built, exported(tmp_path / "net.pb.gz", tmp_path), env=os.environ | {"MANIERA_ISA": isa})
    if "this processor cannot run" in result.stderr:
        pytest.skip(result.stderr)
    assert (result.returncode, result.stderr) == (0, "")
    assert re.fullmatch(r"(([a-h][1-8]){2} \d\.\d{3}\n){5}", result.stdout)
    policy, _ = lc0_oracle.predict(network, chess.Board())
    printed = dict(map(str.split, result.stdout.splitlines()))
    assert list(printed) == sorted(policy, key=policy.get, reverse=True)[:5]
    assert all(float(text) == pytest.approx(policy[move], abs=6e-4) for move, text in printed.items())


@pytest.mark.skipif(platform.machine() != "x86_64", reason="looks for x86 instructions")
def test_it_holds_wide_vectors_only_in_the_kernels_that_are_chosen_for_them(built):
    functions = re.split(r"\n(?=[0-9a-f]+ <)", output("objdump", "-d", built))
    for register, homes in ("zmm", "avx512"), ("ymm", "avx2|avx512"):
        users = [code for code in functions if f"%{register}" in code]
        assert sum(len(re.findall(rf"vfmadd.*%{register}", code)) for code in users) > 100
        assert all(re.search(homes, code.partition("\n")[0]) for code in users)


def test_bad_input_gets_a_message_and_status_1(built, model, tmp_path):
    cut = tmp_path / "cut.safetensors"
    cut.write_bytes(exported(model, tmp_path).read_bytes()[:-10])
    for arguments, cause in [
        ([], "usage"),
        ([tmp_path / "absent"], "No such file"),
        ([model], "not a safetensors file"),
        ([cut], "truncated"),
        ([ROOT / "examples/models/style-small.safetensors"], "not a 'maia'"),
    ]:
        result = call(built, *arguments)
        assert (result.returncode, result.stdout) == (1, "") and cause in result.stderr, result.stderr
