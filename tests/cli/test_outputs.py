"""No run costs the user their games, or another run its work."""

import gzip
import json
import os
import signal
import subprocess

import pytest
from support import PROGRAM, answer, refusal, simulated_pgn
from training_support import finish, start, wait_for

GAMES = simulated_pgn("Ann", 2)
FORMS = {
    "a.pgn": b"e4 e5",
    "b.txt": GAMES.encode("utf-16"),
    "c": gzip.compress(GAMES.encode()),
    "d.json": json.dumps({"games": [{"pgn": GAMES}]}).encode(),
}


def test_no_output_replaces_games(tmp_path, games, model, few_players):
    commands = [
        ["prepare", games, "--out"],
        ["finetune", games, "--base", model, "--out"],
        ["finetune", games, "--base", model, "--out", tmp_path / "out", "--metrics"],
        ["pretrain", games, "--out"],
        ["report", games, "--model", model, "--base", model, "--all-games", "--out"],
        ["analyse", model, "--out"],
        ["style", "train", few_players, "--out"],
    ]
    answer("prepare", games, "--out", tmp_path / "store")
    for name, content in (FORMS | {"store": (tmp_path / "store").read_bytes()}).items():
        (tmp_path / name).write_bytes(content)
        for command in commands[name == "store" :]:
            assert "would replace a file of games" in refusal(*command, tmp_path / name), (name, command)
        assert (tmp_path / name).read_bytes() == content


def test_a_command_may_replace_its_own_output(tmp_path, games, model):
    for command in (
        ["prepare", games, "--out", tmp_path / "s"],
        ["analyse", model, "--nodes", 2, "--out", tmp_path / "a.pgn"],
        ["export", model, "--out", tmp_path / "m.pb.gz"],
    ):
        assert answer(*command) == answer(*command)


def test_a_store_is_not_lost_to_a_pattern(tmp_path, games, few_players):
    for name, source in (("a", games), ("b", few_players)):
        answer("prepare", source, "--out", tmp_path / name)
    assert "games that the inputs lack" in refusal("prepare", "--out", tmp_path / "a", tmp_path / "b")
    both = ["prepare", tmp_path / "a", tmp_path / "b", "--out", tmp_path / "c"]
    assert answer(*both) == answer(*both)


def test_players_side_by_side_are_interrupted_and_resumed_to_the_same_models(tmp_path, model, few_players):
    command = [
        "finetune",
        few_players,
        "--base",
        model,
        "--steps",
        30,
        "--batch-size",
        4,
        "--checkpoint-every",
        5,
    ]
    finish(start(*command, "--out", tmp_path / "in_turn"))
    beside = [*command, "--out", tmp_path / "beside", "--resume", "--side-by-side"]
    first = start(*beside, 3)
    wait_for(lambda: any((tmp_path / "beside").glob("*.checkpoint")), first)
    first.send_signal(signal.SIGINT)
    assert "interrupted" in finish(first, 130)[1]
    answer(*beside, 2)
    in_turn, together = (
        [path.read_bytes() for path in sorted((tmp_path / out).iterdir())] for out in ("in_turn", "beside")
    )
    assert len(together) == 8 and in_turn == together


def test_enrolments_at_once_are_all_kept(tmp_path, few_players):
    runs = [
        start("style", "enroll", few_players / f"sim-{n}.pgn", "--gallery", tmp_path / "g") for n in range(4)
    ]
    assert sorted(json.loads(finish(process)[0])["players"] for process in runs) == [1, 2, 3, 4]
    assert os.listdir(tmp_path) == ["g"]


@pytest.mark.parametrize("kind", ["finetune", "pretrain", "style small"])
def test_a_second_run_on_one_output_is_refused(tmp_path, training, kind):
    command = [*training[kind], "--out", tmp_path / "out", "--steps"]
    first = start(*command, 1_000_000, "--checkpoint-every", 1)
    try:
        wait_for((tmp_path / "out.checkpoint").exists, first)
        assert "another run is writing" in finish(start(*command, 2), 1)[1]
        assert not (tmp_path / "out.checkpoint.old").exists()
    finally:
        first.kill()
    finish(first, -signal.SIGKILL)
    finish(start(*command, 2))


@pytest.mark.parametrize("closed", [[2], [0, 2], [1, 2]])
def test_closed_streams_do_not_lead_into_a_file(tmp_path, closed):
    (tmp_path / "in.pgn").write_text(GAMES + '[White "Ann"] 1. e5 *')
    answer("prepare", tmp_path / "in.pgn", "--out", tmp_path / "expected")
    command = [PROGRAM, "prepare", tmp_path / "in.pgn", "--out", tmp_path / "store"]
    status = subprocess.run(command, preexec_fn=lambda: list(map(os.close, closed))).returncode
    assert (
        status == (1 in closed) and (tmp_path / "store").read_bytes() == (tmp_path / "expected").read_bytes()
    )
