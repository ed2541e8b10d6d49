"""--precision on the CPU, and what a start loads."""

import os
import platform
import subprocess

import numpy as np
import pytest
from lc0_oracle import random_network, serialise
from support import PROGRAM, answer, refusal, run

ROUNDED = ["bf16", "int16", "int8"]


@pytest.fixture(scope="module")
def wide_model(tmp_path_factory):
    """Narrower convolutions are never rounded."""
    path = tmp_path_factory.mktemp("wide") / "wide.pb.gz"
    path.write_bytes(serialise(random_network(np.random.default_rng(0), 16)))
    return path


@pytest.mark.parametrize("precision", ROUNDED)
def test_a_prediction_is_rounded_only_on_request(wide_model, precision):
    exact = answer("predict", wide_model)["policy"]
    assert exact == answer("predict", wide_model, "--precision", "fp32")["policy"]
    rounded = answer("predict", wide_model, "--precision", precision)["policy"]
    assert rounded != exact and rounded == pytest.approx(exact, abs=0.01)


def test_training_defaults_to_auto_repeats_its_bits_and_is_tested_in_fp32(tmp_path, wide_model, games):
    def tuned(*options):
        out = tmp_path / "out.safetensors"
        command = ["finetune", games, "--player", "sim", "--base", wide_model, "--out", out, "--steps", 20]
        return answer(*command, *options), out.read_bytes()

    assert tuned() == tuned("--precision", "auto")
    exact, exact_bytes = tuned("--precision", "fp32")
    for precision in ROUNDED[:2]:
        report, saved = tuned("--precision", precision)
        assert saved != exact_bytes and report["base"] == exact["base"]
        assert report["personal"]["nll"] == pytest.approx(exact["personal"]["nll"], abs=0.003)


def test_a_precision_that_the_device_lacks_is_told(wide_model, monkeypatch):
    assert "is for the CPU" in refusal(
        "predict", wide_model, "--precision", "int8", "--device", "cuda", status=2
    )
    assert "int4" in refusal("predict", wide_model, "--precision", "int4", status=2)
    assert "no effect on the CPU" in run("predict", wide_model, "--precision", "tf32").stderr
    monkeypatch.setenv("MANIERA_ISA", "portable")
    assert "no instruction for bf16" in run("predict", wide_model, "--precision", "bf16").stderr
    assert run("predict", wide_model, "--precision", "auto").stderr == ""


def test_the_official_maia_loses_little(data):
    def score(precision):
        command = ["evaluate", data / "maia/maia-1100.pb.gz", data / "amateurs/amateur-15.pgn.zst"]
        return answer(*command, "--precision", precision)["nll"]

    exact = score("fp32")
    assert 0 < abs(score("int8") - exact) < 0.005 and 0 < abs(score("int16") - exact) < 0.001


@pytest.mark.skipif(platform.system() != "Linux", reason="asks glibc's loader")
def test_a_prediction_loads_no_library_that_it_does_not_need(wide_model):
    environment = os.environ | {"LD_DEBUG": "files"}
    loaded = subprocess.run(
        [PROGRAM, "predict", wide_model], env=environment, capture_output=True, text=True
    ).stderr
    assert "libz.so" in loaded
    assert [name for name in ("libcurl", "libmpi", "libcrypto", "libzip") if name in loaded] == []
