"""Runs that mpirun shares out give what one process gives."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from support import ROOT, answer, simulated_pgn
from training_support import finish, start, wait_for

pytestmark = pytest.mark.slow


def trained(command, out, ranks, **options):
    report = json.loads(finish(start(*command, "--out", out, ranks=ranks, **options))[0])
    return report, {name: tensor for name, tensor in load_file(out).items() if not name.startswith("scorer")}


def ranks_of(launcher):
    return list(map(int, Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()))


def distance(first, second):
    return np.sqrt(sum(((first[name] - second[name]) ** 2).sum() for name in first))


def assert_same_run(weights, expected, early):
    """ReLUs make rounding grow, so the bound is a share of what the second half of the steps changed."""
    assert distance(weights, expected) < 0.02 * distance(early, expected)


@pytest.mark.parametrize(
    "name", ["finetune", "pool", "finetune paper", "pretrain", "style small", "style paper"]
)
def test_ranks_match_one_process_after_40_steps(tmp_path, training, name):
    command = training[name]
    if name == "pool":
        command = [*command[:4], "--batch-size", 256, "--rate", 0.0001]
    if name == "finetune":
        # Adam makes whole steps of the rounding noise in a zero gradient, which other chunks would change.
        command = [*command[:6], "--batch-size", 256, "--rate", 0.0001, "--learn-from", "train"]
    _, early = trained([*command, "--steps", 20], tmp_path / "out", 1)
    _, expected = trained([*command, "--steps", 40], tmp_path / "out", 1)
    for ranks in (2, 4):
        assert_same_run(trained([*command, "--steps", 40], tmp_path / "out", ranks)[1], expected, early)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_ranks_calibrate_as_one_process_does(tmp_path, training, few_players):
    scores = []
    for ranks in (1, 3):
        trained([*training["style small"], "--steps", 2], tmp_path / "out", ranks)
        options = ["--candidates", few_players, "--encoder", tmp_path / "out"]
        report = answer("identify", few_players / "sim-1.pgn", *options)
        scores.append({entry["player"]: entry["score"] for entry in report["ranking"]})
    assert scores[1] == pytest.approx(scores[0], rel=0.01, abs=0.01)


def test_emulated_gpus_sum_through_nccl(tmp_path):
    program = ROOT / "build/bin/maniera_emulated"
    if not program.exists() or b"ncclAllReduce" not in program.read_bytes():
        pytest.skip("the emulator needs the CUDA Toolkit with NCCL, g++ and x86-64")
    (tmp_path / "games.pgn").write_text(simulated_pgn("sim", games=25, plies=14))
    command = [
        "finetune",
        tmp_path / "games.pgn",
        "--base",
        ROOT / "tests/fixtures/stored/maia-1.safetensors",  # The smallest, since the emulator is slow.
        "--recipe",
        "paper",
        "--batch-size",
        66,
        "--rate",
        0.01,
    ]
    _, early = trained([*command, "--steps", 1], tmp_path / "out", 1)
    _, expected = trained([*command, "--steps", 3], tmp_path / "out", 1)
    _, weights = trained([*command, "--steps", 3, "--device", "cuda"], tmp_path / "out", 2, program=program)
    assert_same_run(weights, expected, early)


@pytest.mark.parametrize("victim", [0, 1])
def test_a_killed_rank_ends_the_job_and_other_ranks_finish_it(tmp_path, training, victim):
    command = [*training["pretrain"], "--steps", 60]
    _, early = trained([*training["pretrain"], "--steps", 30], tmp_path / "calm", 1)
    _, expected = trained(command, tmp_path / "calm", 1)
    process = start(*command, "--out", tmp_path / "out", "--checkpoint-every", 2, ranks=2)
    wait_for((tmp_path / "out.checkpoint").exists, process)
    os.kill(ranks_of(process)[victim], signal.SIGKILL)
    err = process.communicate(timeout=60)[1]
    assert process.returncode != 0 and "signal 9" in err and not (tmp_path / "out").exists()
    report, weights = trained([*command, "--resume"], tmp_path / "out", 1 + 2 * victim)
    assert report["resumed_from_step"] >= 2
    assert_same_run(weights, expected, early)


def test_ranks_that_are_told_to_stop_wait_for_a_slow_one_and_save(tmp_path, training):
    command = [*training["pretrain"], "--steps", 9999, "--out", tmp_path / "out", "--checkpoint-every", 5]
    process = start(*command, ranks=2)
    wait_for((tmp_path / "out.checkpoint").exists, process)
    first, second = ranks_of(process)
    for rank, number in ((first, signal.SIGSTOP), (first, signal.SIGTERM), (second, signal.SIGTERM)):
        os.kill(rank, number)
    while "waits for the others" not in (line := process.stderr.readline()):
        assert line
    os.kill(first, signal.SIGCONT)
    step = re.search(r"maniera: interrupted at step (\d+)", finish(process, 128 + signal.SIGTERM)[1])[1]
    assert f'"1.step":"{step}"'.encode() in (tmp_path / "out.checkpoint").read_bytes()


def test_every_ranks_warnings_are_passed_on(tmp_path, with_a_bad_player):
    (with_a_bad_player / "sim-1a.pgn.gz").unlink()
    command = [
        "finetune",
        with_a_bad_player,
        "--steps",
        1,
        "--recipe",
        "one-pass",
        "--out",
        tmp_path / "models",
    ]
    assert finish(start(*command, ranks=2))[1].count("offline") == 2


def test_a_name_in_two_folders_is_one_player(tmp_path, few_players):
    (tmp_path / "more").mkdir()
    (tmp_path / "more/SIM-0.pgn").write_text(simulated_pgn("sim-0", games=3, seed=1))
    rows = answer("style", "embed", few_players, tmp_path / "more", "--out", tmp_path / "v.npy")["rows"]
    assert len(rows) == 8 and rows[0] == {"player": "sim-0", "games": 27}


def test_bad_input_is_told_once(tmp_path, training):
    err = finish(start(*training["finetune"][:3], "nobody", "--out", tmp_path / "out", ranks=3), 1)[1]
    assert err.count("no games by 'nobody'") == 1


@pytest.fixture
def with_a_bad_player(tmp_path, few_players):
    folder = tmp_path / "players"
    shutil.copytree(few_players, folder, ignore=shutil.ignore_patterns("sim-[3-9]*"))
    (folder / "sim-1a.pgn.gz").write_bytes(b"\x1f\x8b\x08")
    return folder


@pytest.mark.parametrize("name", ["finetune", "enroll", "embed"])
def test_many_players_are_shared_out_and_done_once(tmp_path, with_a_bad_player, model, name):
    folder = with_a_bad_player
    command, suffix = {
        "finetune": (["finetune", folder, "--base", model, "--steps", 3, "--recipe", "one-pass"], ""),
        "enroll": (["style", "enroll", folder], ".safetensors"),
        "embed": (["style", "embed", folder], ".csv"),
    }[name]

    def outcome(stem, ranks, status):
        out = tmp_path / (stem + suffix)
        report = json.loads(finish(start(*command, "--out", out, ranks=ranks), status)[0])
        files = [path.read_bytes() for path in (sorted(out.iterdir()) if out.is_dir() else [out])]
        return (
            report["done"],
            report["already_done"],
            [entry["player"] for entry in report["failed"]],
        ), files

    counts, files = outcome("shared", 2, 1)
    assert counts == (3, 0, ["sim-1a"]) and outcome("alone", 1, 1) == (counts, files)
    (folder / "sim-1a.pgn.gz").unlink()
    assert outcome("shared", 1, 0) == ((0, 3, []), files)
    with open(folder / "sim-2.pgn", "a") as file:
        file.write(simulated_pgn("sim-2", games=1, seed=1))
    counts, changed = outcome("shared", 2, 0)
    assert counts == (1, 2, []) and changed != files


def test_a_name_cannot_lead_out_of_the_folder(tmp_path, games, model):
    (tmp_path / "games.pgn").write_text(games.read_text().replace('"sim"', '"../x"'))
    answer("prepare", tmp_path / "games.pgn", "--out", tmp_path / "store")
    answer("finetune", tmp_path / "store", "--base", model, "--steps", 1, "--out", tmp_path / "models")
    assert [path.name for path in (tmp_path / "models").iterdir()] == ["%2e.%2fx.safetensors"]
