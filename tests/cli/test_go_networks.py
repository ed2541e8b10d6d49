"""Training, scoring and asking Go networks."""

import json
import math
import random
import signal
from xml.etree import ElementTree

import numpy as np
import pytest
from go_oracle import as_sgf, random_moves
from safetensors.numpy import load_file
from sgfmill.common import format_vertex
from support import ROOT, answer, refusal, run
from test_cuda import emulated
from test_ranks import assert_same_run, trained
from test_runs import disturbed
from training_support import finish, start

TINY = ["--channels", 16, "--depth", 1]
PRESETS = {"residual": TINY, "alphago": ["--channels", 16, "--depth", 2], "clark-medium": []}


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    """Both sides nearly always play beside the last move, and the side that has the komi wins."""
    path = tmp_path_factory.mktemp("go") / "games.sgf"
    games = list(dict.fromkeys(tuple(random_moves(9, 24, seed, locality=0.9)) for seed in range(160)))[:150]
    tags = [
        {
            "PB": "Ann",
            "PW": "Bo",
            "DT": f"{2000 + n % 20}-03",
            "RE": "BW"[n % 2] + "+R",
            "KM": 7.5 - 15 * (n % 2 == 0),
        }
        for n in range(150)
    ]
    path.write_text("".join(as_sgf(9, moves, **own) for moves, own in zip(games, tags, strict=True)))
    return path, games


@pytest.fixture(scope="module")
def small(tmp_path_factory, records):
    path = tmp_path_factory.mktemp("go") / "small.safetensors"
    answer(
        "go", "train", records[0], *TINY, "--steps", 120, "--batch-size", 64, "--rate", 0.01, "--out", path
    )
    return path


def test_a_network_learns_moves_and_results(records, small):
    score = answer("go", "evaluate", records[0], "--model", small, "--split", "test")
    assert score["nll"] < math.log(70) - 1.5 and score["value_squared_error"] < 0.3


def test_the_papers_networks_learn(tmp_path, records):
    for preset, most in ("alphago", 3.5), ("clark-medium", 4.1):
        options = ["--preset", preset, *PRESETS[preset], "--steps", 60, "--batch-size", 16, "--rate", 0.003]
        answer("go", "train", records[0], *options, "--out", tmp_path / "out")
        score = answer("go", "evaluate", records[0], "--model", tmp_path / "out", "--split", "test")
        assert score["nll"] < most and score["value_squared_error"] is None
        assert "for 9x9 boards" in refusal("go", "predict", "-", "--model", tmp_path / "out", stdin="(;)")


def test_evaluate_is_the_mean_of_what_predict_says(small):
    moves = [*random_moves(9, 6, seed=1000, locality=1), ("b", None), ("w", (0, 0))]
    text, ranks, chances = as_sgf(9, moves), [], []
    for number, (_, point) in enumerate(moves, 1):
        found = answer("go", "predict", "-", "--move", number, "--model", small, stdin=text)
        assert found["played"] == format_vertex(point) and sum(found["policy"].values()) == pytest.approx(1)
        assert not {format_vertex(move) for _, move in moves[: number - 1]} & found["policy"].keys()
        if point:
            ranks.append(list(found["policy"]).index(found["played"]) + 1)
            chances.append(found["policy"][found["played"]])
    score = answer("go", "evaluate", "-", "--model", small, stdin=text)
    expected = [len(ranks), ranks.count(1) / len(ranks), np.mean(ranks), -np.log(chances).mean()]
    assert [score[key] for key in ("positions", "accuracy", "mean_rank", "nll")] == pytest.approx(
        expected, rel=1e-4
    )


def test_the_parts_the_dates_and_the_players_divide_the_moves(tmp_path, records, small):
    def positions(*options):
        return answer("go", "evaluate", records[0], "--model", small, *options)["positions"]

    moves = [sum(point is not None for _, point in game) for game in records[1]]
    parts = [positions("--split", part) for part in ("train", "validation", "test")]
    assert sum(parts) == sum(moves) == positions("--player", "ANN") + positions("--player", "Bo")
    # A game of some day in March may be from after the tenth.
    assert positions("--until", "2001-03-10") == sum(moves[::20]) == positions("--until", "2000-03")
    assert (
        answer("go", "train", records[0], *TINY, "--steps", 1, "--out", tmp_path / "out")["positions"]
        == parts[0]
    )


def test_what_is_left_out_is_said(tmp_path, records):
    (tmp_path / "first.sgf").write_text("(;PB[Ann]DT[2001-04];B[pd])")
    inputs = [tmp_path / "first.sgf", records[0], records[0], "--player", "Ann", "--player", "Anne"]
    notes = run("go", "train", *inputs, *TINY, "--steps", 1, "--out", tmp_path / "out").stderr
    for note in "1 game on boards other than 9x9", "150 duplicate games", "no games by 'Anne'":
        assert note in notes
    assert (
        answer("go", "evaluate", inputs[0], "--model", tmp_path / "out", "--until", "2001-04-30")["positions"]
        == 1
    )


def test_finetune_finds_a_player_s_habit(tmp_path, small):
    """Cy plays on the edge."""
    edge = [(row, column) for row in (0, 8) for column in range(0, 9, 2)]
    middle = [(row, column) for row in (3, 5) for column in range(9)]
    dice = random.Random(0)
    turns = (zip(dice.sample(edge, 6), dice.sample(middle, 6), strict=True) for _ in range(200))
    games = [[move for own, other in game for move in (("b", own), ("w", other))] for game in turns]
    (tmp_path / "cy.sgf").write_text("".join(as_sgf(9, moves, PB="Cy") for moves in games))
    options = [
        tmp_path / "cy.sgf",
        "--player",
        "Cy",
        "--base",
        small,
        "--rate",
        0.01,
        "--steps",
        30,
        "--out",
        tmp_path / "cy",
    ]
    report = answer("go", "finetune", *options)
    assert report["nll_change_interval"][1] < -1 and report["base"]["positions"] % 6 == 0
    score = answer("go", "evaluate", *options[:3], "--model", tmp_path / "cy", "--split", "test")
    assert score["nll"] == pytest.approx(report["personal"]["nll"], abs=0.01)
    assert answer("finetune", *options) == report


def test_a_disturbed_run_ends_on_the_same_bits(tmp_path, records):
    command = ["go", "train", records[0], *TINY, "--batch-size", 16, "--steps", 300]
    finish(start(*command, "--out", tmp_path / "calm"))
    for number in signal.SIGKILL, signal.SIGINT:
        disturbed(command, tmp_path / "out", number)
    assert "the data was" in refusal(*command, "--until", 2010, "--out", tmp_path / "out", "--resume")
    assert (
        json.loads(finish(start(*command, "--out", tmp_path / "out", "--resume"))[0])["resumed_from_step"]
        >= 6
    )
    assert (tmp_path / "out").read_bytes() == (tmp_path / "calm").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["calm", "out"]


@pytest.mark.slow
def test_two_ranks_match_one_process(tmp_path, records):
    command = ["go", "train", records[0], *TINY, "--precision", "fp32", "--rate", 0.001, "--steps"]
    early, expected = (trained([*command, steps], tmp_path / "out", 1)[1] for steps in (5, 10))
    assert_same_run(trained([*command, 10], tmp_path / "out", 2)[1], expected, early)


@pytest.mark.slow
def test_the_emulated_gpu_trains_as_the_cpu_does(tmp_path):
    (tmp_path / "game.sgf").write_text(as_sgf(9, random_moves(9, 12, seed=1)))
    command = [
        "go",
        "train",
        tmp_path / "game.sgf",
        *TINY,
        "--batch-size",
        2,
        "--steps",
        3,
        "--precision",
        "fp32",
    ]
    result = emulated(*command, "--device", "cuda", "--out", tmp_path / "gpu")
    assert result.returncode == 0, result.stderr
    answer(*command, "--out", tmp_path / "cpu")
    answer(*command, "--rate", 1e-9, "--out", tmp_path / "start")
    assert_same_run(*(load_file(tmp_path / name) for name in ("gpu", "cpu", "start")))


def test_a_picture_shows_each_weight_s_sign(tmp_path, small):
    assert run("go", "filters", "--model", small, "--filters", 1, "--out", tmp_path / "a.svg").returncode == 0
    fills = [path.get("fill") for path in ElementTree.parse(tmp_path / "a.svg").findall("{*}path")]
    signs = [np.sign(int(fill[1], 16) - int(fill[3], 16)) for fill in fills]
    weights = load_file(small)["stem.conv.weight"][..., 0].ravel()
    assert signs == list(np.sign(weights) * (abs(weights) > abs(weights).max() / 30))


def test_refusals_name_their_cause(tmp_path, records, small):
    games, out = records[0], ["--out", tmp_path / "out"]
    maia = ROOT / "examples/models/base-small.safetensors"
    for cause, *command in [
        (
            "no games by 'Al'; most are by Ann (150)",
            "finetune",
            games,
            "--player",
            "Al",
            "--base",
            small,
            *out,
        ),
        ("no game lies within those dates", "train", games, "--until", 1990, *out),
        ("no game is on a board of 19x19", "train", games, "--size", 19, *out),
        ("is also an input", "train", games, "--out", games),
        ("is also an input", "finetune", games, "--player", "Bo", "--base", small, "--out", small),
        ("holds a 'maia', not a 'go'", "evaluate", games, "--model", maia),
        ("found no game of Go", "evaluate", ROOT / "LICENSE", "--model", small),
        ("choose one with --game", "predict", games),
        ("has only 150 games", "predict", games, "--game", 151),
        ("at most 25", "predict", games, "--game", 2, "--move", 26),
    ]:
        assert cause in refusal("go", *command)
    assert "input:1: move on a stone 'W[aa], move 2'" in refusal("go", "predict", "-", stdin="(;B[aa];W[aa])")
    assert "would replace a file of games" in refusal("go", "train", "-", "--out", games, stdin="(;B[aa])")
    assert "fixed sizes" in refusal("go", "train", games, "--preset", "clark", *TINY, *out, status=2)
    assert answer("games", games)["reasons"] == {"Go in place of chess": 1}
    assert list(tmp_path.iterdir()) == []


def test_the_shipped_network(data):
    score = answer("go", "evaluate", data / "go/alphago-lee-sedol")
    assert score["accuracy"] > 0.35 and (ROOT / "examples/models/go-small.safetensors").stat().st_size < 3e6


def test_the_shipped_network_blocks_an_invasion_of_the_corner():
    policy = answer("go", "predict", "-", stdin="(;B[pd];W[dp];B[pq];W[dd];B[qk];W[qc])")["policy"]
    assert policy["Q17"] + policy["R16"] > 0.8
