"""The stages of AlphaGo's training."""

import json
import math
import signal

import pytest
from go_oracle import as_sgf, random_moves
from safetensors.numpy import load_file
from sgfmill import sgf, sgf_grammar, sgf_moves
from support import ROOT, answer, refusal, run
from test_cuda import emulated
from test_ranks import assert_same_run, trained
from test_runs import disturbed
from training_support import finish, start

TINY = ["--channels", 16, "--depth", 1]
ONE = ["--threads", 1]


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    """Both sides mostly play beside the last move."""
    path = tmp_path_factory.mktemp("go") / "games.sgf"
    path.write_text("".join(as_sgf(9, random_moves(9, 24, seed, locality=0.8)) for seed in range(100)))
    return path


@pytest.fixture(scope="module")
def policy(games):
    """It has learnt next to nothing."""
    path = games.with_name("policy.safetensors")
    answer("go", "train", games, *TINY, "--steps", 20, "--rate", 1e-6, "--out", path)
    return path


def test_a_rollout_policy_learns_and_keeps_its_patterns_in_half_precision(tmp_path, games):
    scores = []
    for store in "single", "half":
        options = ["--steps", 100, "--batch-size", 64, "--store", store, "--out", tmp_path / store]
        answer("go", "rollout", games, *options)
        scores.append(answer("go", "evaluate", games, "--model", tmp_path / store, "--split", "test")["nll"])
    assert scores[0] < math.log(70) - 1.5 and scores[1] == pytest.approx(scores[0], abs=0.002)
    assert (
        run("go", "gtp", "--rollout-model", tmp_path / "half", "--nodes", 5, stdin="genmove b").stdout[0]
        == "="
    )


def test_the_shipped_rollout_policy(data):
    model = ["--model", ROOT / "examples/models/go-rollout.safetensors"]
    assert answer("go", "evaluate", data / "go/alphago-lee-sedol", *model)["accuracy"] > 0.22


@pytest.mark.slow
def test_the_policy_gradient_beats_its_start(tmp_path, policy):
    options = ["--steps", 60, "--batch-size", 16, "--rate", 0.003, "--test-games", 60, *ONE]
    match = answer("go", "reinforce", policy, *options, "--out", tmp_path / "out")["against_start"]
    assert match["wins"] + match["losses"] == 60 and match["share"] > 0.7


@pytest.mark.slow
def test_whole_games_overfit_and_games_are_played_once(tmp_path, policy):
    command = [
        "go",
        "value",
        policy,
        "--games",
        12,
        "--test-games",
        238,
        "--steps",
        150,
        "--batch-size",
        64,
        *ONE,
    ]
    command += ["--rate", 0.01, "--out", tmp_path / "value"]
    assert 8 <= answer(*command, "--komi", 0.5)["positions"] <= 12
    (kept,) = (tmp_path / "value.games").iterdir()
    stamp = kept.stat().st_mtime_ns
    report = answer(*command, "--komi", 0.5, "--whole-games")
    assert report["positions"] > 1000 and report["train_squared_error"] + 0.5 < report["test_squared_error"]
    assert [path.stat().st_mtime_ns for path in kept.parent.iterdir()] == [stamp]

    for tree in sgf_grammar.parse_sgf_collection(kept.read_bytes())[:30]:
        game = sgf.Sgf_game.from_coarse_game_tree(tree)
        board, moves = sgf_moves.get_setup_and_moves(game)
        for colour, point in moves:
            if point:
                board.play(*point, colour)
        assert game.get_winner() == "wb"[board.area_score() > game.get_komi()]
    whole = kept.read_text()
    kept.write_text(whole.split("\n", 1)[1])
    assert answer(*command, "--komi", 0.5, "--whole-games") == report and kept.read_text() == whole


def test_a_value_network_serves_only_for_values(tmp_path, games, policy):
    value, plain, out = tmp_path / "value", tmp_path / "plain", ["--out", tmp_path / "out"]
    answer("go", "train", games, "--preset", "alphago", *TINY, "--steps", 1, "--out", plain)
    answer(
        "go", "value", plain, "--games", 4, "--test-games", 4, "--steps", 1, "--batch-size", 2, "--out", value
    )
    assert "predicts no moves" in refusal("go", "evaluate", games, "--model", value)
    assert "cannot play" in refusal("go", "reinforce", value, *out)
    assert "for 9x9 boards" in refusal("go", "reinforce", plain, "--size", 19, *out)
    assert "has no value; give --value-model" in refusal("go", "gtp", "--model", plain, stdin="")
    for flags in ["--value-model", value], ["--rollouts", 1]:
        said = run(
            "go", "gtp", "--model", plain, "--nodes", 5, *flags, stdin="boardsize 19\ngenmove b"
        ).stdout
        assert said.startswith("? unacceptable size\n\n= ")
    study = [
        "go",
        "analyse",
        games,
        "--game",
        1,
        "--model",
        policy,
        "--nodes",
        2,
        "--searches",
        1,
        "--rollouts",
        0,
    ]
    own, other = (answer(*study, *flags)["moves"][0] for flags in ([], ["--value-model", value]))
    assert own["prior"] == other["prior"] and own["value"] != other["value"]


def test_self_play_takes_the_full_board(tmp_path, policy):
    common = [policy, "--size", 19, "--steps", 1, "--batch-size", 2, "--test-games", 2]
    assert answer("go", "reinforce", *common, "--out", tmp_path / "a")["steps"] == 1
    answer("go", "value", *common, "--finisher", tmp_path / "a", "--games", 2, "--out", tmp_path / "b")
    assert answer("go", "games", tmp_path / "b.games")["moves"] > 4 * 300


def test_deep_pinks_term_counts_and_needs_pairs(tmp_path, games):
    weights = []
    for balance in 1, 5:
        command = ["go", "train", *TINY, "--balance", balance, "--steps", 2, "--out", tmp_path / "out"]
        answer(*command, games)
        weights.append(list(load_file(tmp_path / "out")["policy.weight"].ravel()))
    assert weights[0] != weights[1]
    assert "an even --batch-size" in refusal_after_notes(*command, games, "--batch-size", 3)
    assert "has a reply" in refusal_after_notes(*command, "-", stdin="(;B[aa];B[bb])")


def refusal_after_notes(*command, stdin=None):
    result = run(*command, stdin=stdin)
    assert result.returncode == 1
    return result.stderr.splitlines()[-1]


def stages(games, policy):
    return {
        "rollout": ["go", "rollout", games, "--batch-size", 16],
        "reinforce": ["go", "reinforce", policy, "--batch-size", 2, "--test-games", 2],
        "value": ["go", "value", policy, "--games", 20, "--test-games", 4],
    }


@pytest.mark.parametrize(("name", "steps"), [("rollout", 200), ("reinforce", 30), ("value", 60)])
def test_a_disturbed_stage_ends_on_the_same_bits(tmp_path, games, policy, name, steps):
    command = [*stages(games, policy)[name], "--steps", steps]
    finish(start(*command, "--out", tmp_path / "calm"))
    for number in signal.SIGKILL, signal.SIGINT:
        disturbed(command, tmp_path / "out", number)
    assert (
        json.loads(finish(start(*command, "--out", tmp_path / "out", "--resume"))[0])["resumed_from_step"]
        >= 6
    )
    assert (tmp_path / "out").read_bytes() == (tmp_path / "calm").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rollout", "reinforce", "value"])
def test_two_ranks_match_one_process(tmp_path, games, policy, name):
    command = [*stages(games, policy)[name], "--precision", "fp32", "--steps", 2]
    expected, found = (trained(command, tmp_path / str(ranks), ranks)[1] for ranks in (1, 2))
    unmoved = trained([*command, "--rate", 1e-9], tmp_path / "1", 1)[1]
    # Adam makes whole steps of the rounding noise in the zero gradients of planes that these games lack.
    for weights in expected, found, unmoved:
        weights.pop("stem.conv.weight", None)
    assert_same_run(found, expected, unmoved)


@pytest.mark.slow
def test_the_emulated_gpu_trains_a_rollout_policy_as_the_cpu_does(tmp_path):
    command = ["go", "rollout", tmp_path / "game.sgf", "--batch-size", 2, "--steps", 3, "--precision", "fp32"]
    (tmp_path / "game.sgf").write_text(as_sgf(9, random_moves(9, 12, seed=1)))
    result = emulated(*command, "--device", "cuda", "--out", tmp_path / "gpu")
    assert result.returncode == 0, result.stderr
    answer(*command, "--out", tmp_path / "cpu")
    answer(*command, "--rate", 1e-9, "--out", tmp_path / "start")
    assert_same_run(*(load_file(tmp_path / name) for name in ("gpu", "cpu", "start")))
