import json
import os
import subprocess

import pytest
from maia3_support import MAIA3
from support import ROOT, answer, refusal, run, simulated_pgn

pytestmark = pytest.mark.slow
EMULATED = ROOT / "build/bin/maniera_emulated"


def emulated(*arguments, **environment):
    if not EMULATED.exists():
        pytest.skip("the emulator needs the CUDA Toolkit, g++ and x86-64")
    command = [EMULATED, *map(str, arguments), "--json"]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_without_a_gpu_the_cpu_is_used_and_checked(model, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")  # Hides any that the machine has.
    report = answer("doctor", "--quick")
    assert [path["device"][:3] for path in report["paths"]] == ["CPU"] and report["failed"] == 0
    assert report["no_gpu_because"] in refusal("doctor", "--device", "cuda")
    assert "no effect on the CPU" in run("predict", model, "--kernels", "cudnn").stderr


def test_the_real_libraries_have_every_function_that_we_call():
    report = answer("doctor", "--quick")
    if "no CUDA back end" in (report["no_gpu_because"] or ""):
        pytest.skip("this build has no CUDA back end, so it loads no library")
    assert report["missing_library"] is None


@pytest.mark.parametrize(
    "way",
    [["--recipe", "paper", "--rate", 0.01], ["--adapter", 1, "--rate", 0.0001]],
    ids=["paper", "adapter"],
)
def test_finetune_on_the_device_gives_what_the_cpu_gives(tmp_path, model, way):
    (tmp_path / "games.pgn").write_text(simulated_pgn("sim", games=25, plies=14))
    command = [
        "finetune",
        tmp_path / "games.pgn",
        "--player",
        "sim",
        "--base",
        model,
        "--out",
        tmp_path / "out",
    ]
    command += [*way, "--steps", 3, "--batch-size", 2]
    result, expected = emulated(*command, "--device", "cuda"), answer(*command)
    assert "disagree" not in result.stderr and expected["personal"]["nll"] != expected["base"]["nll"]
    for which in ("base", "personal"):
        assert json.loads(result.stdout)[which] == pytest.approx(expected[which], abs=1e-4)


def test_wrong_kernels_are_noticed_and_left(model):
    broken = {"MANIERA_EMULATOR_BROKEN_MMA": "1"}
    result = emulated("predict", model, "--device", "cuda", "--kernels", "unfused", **broken)
    assert "the unfused kernels disagree with the reference" in result.stderr
    assert result.stderr.endswith("taking the cudnn path\n")
    assert json.loads(result.stdout)["policy"] == pytest.approx(answer("predict", model)["policy"], abs=1e-5)

    doctor = emulated(
        "doctor", "--quick", "--device", "cuda", "--kernels", "fused", "--precision", "bf16", **broken
    )
    failed = [entry["check"] for entry in json.loads(doctor.stdout)["paths"][0]["failed"]]
    assert doctor.returncode == 1 and any(name.startswith("tower") for name in failed)


def test_a_failing_part_of_the_gpu_check_loses_no_other(tmp_path):
    emulated("--version")

    def check(parts, **environment):
        command = [ROOT / "bench/gpu_check.sh", "--emulated", "--only", parts, tmp_path]
        return subprocess.run(command, capture_output=True, env=os.environ | environment).returncode

    assert (check("maia,recipe", PYTHON="false"), check("recipe"), check("recipes")) == (1, 0, 2)
    log = (tmp_path / "gpu_check.log").read_text()
    assert "FAILED: maia, with status 1" in log and log.count("4 steps of 2 in") == log.count("EMULATED") == 2


def test_the_kernels_keep_their_budgets():
    emulated("--version")
    result = subprocess.run([ROOT / "bench/gpu_budget.py"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    figures = json.loads(result.stdout)
    assert figures["maia_launches"] > figures["maia_default_launches"] > 5 and figures["style_device_gb"] > 5


def test_players_share_the_device_side_by_side(tmp_path, model):
    (players := tmp_path / "players").mkdir()
    for name in "ab":
        (players / f"{name}.pgn").write_text(simulated_pgn(name, games=20, plies=12))
    command = ["finetune", players, "--base", model, "--steps", 3, "--batch-size", 1, "--recipe", "paper"]
    result = emulated(*command, "--rate", 0.01, "--device", "cuda", "--out", tmp_path / "gpu")
    expected = answer(*command, "--rate", 0.01, "--out", tmp_path / "cpu")["players"]
    assert result.returncode == 0 and expected[0]["personal"] != expected[0]["base"], result.stderr
    for actual, on_cpu in zip(json.loads(result.stdout)["players"], expected, strict=True):
        assert actual["personal"] == pytest.approx(on_cpu["personal"], abs=1e-4)


def test_maia3_on_the_device_gives_what_the_cpu_gives(tmp_path):
    (tmp_path / "games.pgn").write_text(simulated_pgn("sim", games=25, plies=12))
    command = ["finetune", tmp_path / "games.pgn", "--base", MAIA3.with_stem("squares"), "--recipe", "paper"]
    command += ["--rate", 0.01, "--steps", 3, "--batch-size", 2, "--out", tmp_path / "out"]
    result, expected = emulated(*command, "--device", "cuda"), answer(*command, "--precision", "fp32")
    assert "disagree" not in result.stderr and expected["personal"]["nll"] != expected["base"]["nll"]
    for which in ("base", "personal"):
        assert json.loads(result.stdout)[which] == pytest.approx(expected[which], abs=1e-4)
