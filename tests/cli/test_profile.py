import json
import subprocess
from xml.etree import ElementTree

import pytest
from support import ROOT, answer, refusal


def profile(folder, *arguments):
    files = ["--trace", folder / "trace.json", "--roofline", folder / "plot.svg"]
    return answer("profile", *arguments, "--steps", 2, *files)


def flops_of(report, operation, direction):
    rows = report["operations"]
    return sum(row["flops"] for row in rows if (row["operation"], row["pass"]) == (operation, direction))


def test_the_table_the_trace_and_the_plot_agree(tmp_path):
    report = profile(tmp_path, "maia-train", "--batch-size", 8)
    # Twelve convolutions, of 4 tiles with 36 products for each pair of channels.
    assert flops_of(report, "ResidualBlock", "forward") == pytest.approx(
        12 * 8 * 4 * 36 * 64 * 64 * 2, rel=0.05
    )
    assert flops_of(report, "Linear", "backward") == 2 * 2 * 8 * (2048 * 128 + 128 * 3)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert len(events) == 2 * sum(row["calls"] for row in report["operations"])
    assert sum(event["dur"] for event in events) / 2e6 == pytest.approx(
        sum(row["seconds"] for row in report["operations"]), rel=1e-3
    )
    assert all(a["ts"] + a["dur"] <= b["ts"] + 0.01 for a, b in zip(events, events[1:], strict=False))
    dots = ElementTree.parse(tmp_path / "plot.svg").findall("{*}circle")
    assert len(dots) == sum(row["flops"] > 0 for row in report["operations"])


@pytest.mark.parametrize(
    "workload, operation", [("maia-predict", "Tower"), ("style-small", "TransformerBlock")]
)
def test_other_workloads(tmp_path, workload, operation):
    assert flops_of(profile(tmp_path, workload, "--batch-size", 16), operation, "forward") > 0


@pytest.mark.slow
def test_a_gpu_is_profiled_too(tmp_path):
    if not (program := ROOT / "build/bin/maniera_emulated").exists():
        pytest.skip("the emulator needs the CUDA Toolkit, g++ and x86-64")
    options = "maia-predict --batch-size 1 --steps 1 --device cuda --precision bf16 --json".split()
    report = json.loads(
        subprocess.run([program, "profile", *options], capture_output=True, cwd=tmp_path).stdout
    )
    assert report["device"].startswith("emulator (not a GPU)")
    assert flops_of(report, "ConvStack", "forward") == 2 * 64 * 64 * (9 * (112 + 13 * 64 + 80) + 32)


def test_every_rung_trains_to_the_same_model(tmp_path, model, games):
    command = ["finetune", games, "--player", "sim", "--base", model, "--out", tmp_path / "out", "--steps", 3]
    rungs = refusal(*command, "--conv", "nonsense").split("it has ")[1].strip().split(", ")
    assert rungs[:3] == ["naive", "im2col", "direct"]
    losses = [answer(*command, "--conv", rung)["personal"]["nll"] for rung in rungs]
    assert losses == pytest.approx([losses[0]] * len(rungs), abs=1e-4) and len(set(losses)) > 1
