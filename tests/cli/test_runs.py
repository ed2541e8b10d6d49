"""No run is lost, and no file is spoilt."""

import json
import resource
import shutil
import signal

import pytest
from safetensors import safe_open
from support import answer, refusal, simulated_pgn
from training_support import finish, start, wait_for


def stamp(path):
    return path.exists() and path.stat().st_mtime_ns


def disturbed(command, out, number):
    checkpoint = out.with_name(out.name + ".checkpoint")
    before = stamp(checkpoint)
    process = start(*command, "--out", out, "--checkpoint-every", 3, "--resume")
    wait_for(lambda: stamp(checkpoint) != before, process)
    process.send_signal(number)
    return checkpoint, finish(process, -number if number == signal.SIGKILL else 128 + number)[1]


@pytest.mark.parametrize(
    "name",
    ["finetune", "finetune adapter", "pool", "finetune paper", "pretrain", "style small", "style paper"],
)
def test_a_disturbed_run_ends_on_the_same_bits(tmp_path, training, name):
    command = [*training[name], "--steps", 40 if name == "finetune paper" else 240]
    calm, out = tmp_path / "calm", tmp_path / "out"
    expected = json.loads(finish(start(*command, "--out", calm, "--metrics", tmp_path / "calm.log"))[0])
    disturbed(command, out, signal.SIGKILL)
    assert "add --resume" in disturbed(command, out, signal.SIGINT)[1]
    disturbed(command, out, signal.SIGTERM)
    result = json.loads(
        finish(start(*command, "--out", out, "--metrics", tmp_path / "out.log", "--resume"))[0]
    )
    assert result.pop("resumed_from_step") >= 9 and expected.pop("resumed_from_step") == 0
    assert result | {"out": 0} == expected | {"out": 0} and out.read_bytes() == calm.read_bytes()
    assert (tmp_path / "out.log").read_text() == (tmp_path / "calm.log").read_text()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["calm", "calm.log", "out", "out.log"]


def test_the_second_training_on_all_games_resumes_too(tmp_path, training):
    command = [*training["finetune"], "--steps", 300, "--learn-from", "all"]
    assert json.loads(finish(start(*command, "--out", tmp_path / "calm"))[0])["trained_on"] == "all"
    checkpoint = tmp_path / "out.checkpoint"
    process = start(*command, "--out", tmp_path / "out", "--checkpoint-every", 10)
    wait_for(lambda: checkpoint.exists() and b'"2.step"' in checkpoint.read_bytes(), process)
    process.kill()
    finish(process, -signal.SIGKILL)
    assert (
        json.loads(finish(start(*command, "--out", tmp_path / "out", "--resume"))[0])["resumed_from_step"]
        > 300
    )
    assert (tmp_path / "out").read_bytes() == (tmp_path / "calm").read_bytes()


def test_another_run_cannot_take_over_a_checkpoint(tmp_path, games, model):
    options = ["--out", tmp_path / "out", "--steps", 9999, "--resume", "--player", "sim"]
    checkpoint, _ = disturbed(
        ["finetune", games, "--base", model, "--steps", 9999], tmp_path / "out", signal.SIGINT
    )
    saved = checkpoint.read_bytes()
    assert "--seed was not given and is now 1" in refusal(
        "finetune", games, "--base", model, *options, "--seed", 1
    )
    assert "--steps was 9999 and is now 5" in refusal(
        "finetune", games, "--base", model, *options[:3], 5, *options[4:]
    )
    (tmp_path / "other.pgn").write_text(games.read_text() + simulated_pgn("sim", games=1, seed=5))
    assert "the data was 150 games" in refusal("finetune", tmp_path / "other.pgn", "--base", model, *options)
    (tmp_path / "other.pgn").write_text(games.read_text().replace("????.??.??", "2020.01.01", 1))
    assert "the data was" in refusal("finetune", tmp_path / "other.pgn", "--base", model, *options)
    answer("export", model, "--out", tmp_path / "base.safetensors")
    assert "the base was 1 model" in refusal(
        "finetune", games, "--base", tmp_path / "base.safetensors", *options
    )
    assert "the command was finetune" in refusal("pretrain", games, *options[:5])
    checkpoint.write_bytes(saved[:-1] + bytes([saved[-1] ^ 1]))
    assert "checksum" in refusal("finetune", games, "--base", model, *options)
    checkpoint.write_bytes(saved)
    answer("finetune", games, "--base", model, *options[:3], 2)
    assert (tmp_path / "out.checkpoint.old").read_bytes() == saved


@pytest.mark.parametrize("name", ["finetune paper", "pretrain", "style paper"])
def test_outputs_are_checked_before_training(tmp_path, training, name):
    command = [*training[name], "--steps", 10**9]
    assert "cannot write" in finish(start(*command, "--out", tmp_path / "missing/out"), 1)[1]
    assert "cannot write" in finish(start(*command, "--out", tmp_path / "out", "--metrics", tmp_path), 1)[1]
    source = command[2] / "sim-0.pgn" if name == "style paper" else command[1]
    (tmp_path / "link").symlink_to(source)
    assert "is also an input" in finish(start(*command, "--out", tmp_path / "link"), 1)[1]


def test_a_full_disk_leaves_the_last_good_files(tmp_path, training, model):
    command = [*training["pretrain"], "--steps", 9999]
    out = shutil.copy(model, tmp_path / "out")
    checkpoint, _ = disturbed(command, out, signal.SIGINT)
    saved = checkpoint.read_bytes()
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))  # noqa: E731
    process = start(*command, "--out", out, "--resume", "--checkpoint-every", 1, preexec_fn=limit)
    assert "out.checkpoint: File too large" in finish(process, 1)[1]
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
        "out": model.read_bytes(),
        "out.checkpoint": saved,
    }


def test_divergence_leaves_a_finite_checkpoint(tmp_path, training):
    command = [*training["finetune paper"][:-1], 10, "--steps", 999, "--checkpoint-every", 1]
    assert "not finite" in finish(start(*command, "--out", tmp_path / "out"), 1)[1]
    assert [path.name for path in tmp_path.iterdir()] == ["out.checkpoint"]
    with safe_open(tmp_path / "out.checkpoint", "numpy") as file:
        assert all(abs(file.get_tensor(name)).max() < float("inf") for name in file.keys())
