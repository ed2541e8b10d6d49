"""What a personal model holds beside its network: the book, the teacher, the search and the pace."""

import json
import os
import random
import shutil

import chess
import chess.engine
import chess.pgn
import numpy as np
import pytest
from safetensors.numpy import load_file
from support import PROGRAM, answer, policy, refusal, run, save_with_checksum, settings, simulated_pgn

QUICK = ["--steps", 10, "--rate", 0.001, "--batch-size", 16]


def pupil_games(count=80):
    """2. f4 at first, and 2. d3 in the last 12 games. A capture takes 12 s, and any other move 1."""
    dice = random.Random(0)
    for number in range(count):
        game = node = chess.pgn.Game({"White": "pupil", "TimeControl": "300+2"})
        board, left = chess.Board(), [300.0, 300.0]
        line = ["e2e4", "e7e5", "d2d3" if number >= count - 12 else "f2f4"]
        while board.ply() < 30 and (moves := list(board.legal_moves)):
            move = chess.Move.from_uci(line.pop(0)) if line else dice.choice(moves)
            left[board.turn] += 2 - (12 if board.is_capture(move) else 1) * dice.uniform(0.8, 1.2)
            node = node.add_variation(move)
            node.set_clock(left[board.turn])
            board.push(move)
        yield game


@pytest.fixture(scope="module")
def pupil(tmp_path_factory):
    path = tmp_path_factory.mktemp("pupil") / "pupil.pgn"
    path.write_text("\n\n".join(map(str, pupil_games())))
    return path


@pytest.fixture(scope="module")
def made(tmp_path_factory, pupil, maias):
    path = tmp_path_factory.mktemp("made") / "pupil.safetensors"
    return path, answer("finetune", pupil, "--base", maias, "--out", path, *QUICK)


def test_the_book_is_a_prior_weighted_toward_recent_games(tmp_path, pupil, model):
    out = tmp_path / "out"
    answer("finetune", pupil, "--base", model, "--out", out, *QUICK, "--learn-from", "all")
    weights = 0.5 ** (np.arange(80)[::-1] / 150)
    network, whole = policy(out, "e4 e5", "--without", "book"), policy(out, "e4 e5")
    expected = {move: 2 * share for move, share in network.items()}
    expected["f2f4"] += weights[:-12].sum()
    # The habit then lifts 2. d3, which leaves the others' ratios as they are.
    assert whole["f2f4"] / whole["g1f3"] == pytest.approx(expected["f2f4"] / expected["g1f3"], rel=2e-3)
    assert policy(out, "")["e2e4"] == pytest.approx(
        (weights.sum() + 2 * policy(out, "", "--without", "book")["e2e4"]) / (weights.sum() + 2), rel=1e-4
    )
    assert policy(out, "d4 d5") == policy(out, "d4 d5", "--without", "book")


def test_the_bot_plays_the_move_of_late_unless_told_to_leave_the_book(made):
    board = chess.Board()
    board.push_san("e4"), board.push_san("e5")
    with chess.engine.SimpleEngine.popen_uci([str(PROGRAM), "uci", str(made[0])]) as engine:
        assert engine.play(board, chess.engine.Limit(nodes=1)).move.uci() == "d2d3"
        engine.configure({"Search": True})
        prior = engine.analyse(board, chess.engine.Limit(nodes=50), root_moves=board.legal_moves, multipv=40)
        assert max(prior, key=lambda line: float(line["string"].split()[1]))["pv"][0].uci() == "d2d3"
        engine.configure({"Search": False, "OwnBook": False})
        bare = policy(made[0], "e4 e5", "--without", "book")
        assert engine.play(board, chess.engine.Limit(nodes=1)).move.uci() == max(bare, key=bare.get) != "d2d3"


def test_the_newest_games_may_come_first(tmp_path, model):
    games = list(pupil_games())
    for number, game in enumerate(games):
        game.headers["Date"] = f"2020.{1 + number // 20:02}.01"
    answer(
        "finetune",
        "-",
        "--base",
        model,
        "--out",
        tmp_path / "out",
        *QUICK,
        stdin="\n\n".join(map(str, games[::-1])),
    )
    assert next(iter(policy(tmp_path / "out", "e4 e5"))) == "d2d3"


def test_the_printed_figures_are_those_of_the_saved_parts(tmp_path, pupil, maias):
    out, games = tmp_path / "out", list(pupil_games())
    for number, game in enumerate(games):
        game.headers["Date"] = f"{1900 + number}.01.01"
    text = "\n\n".join(map(str, games))
    result = answer(
        "finetune", "-", "--base", maias, "--out", out, *QUICK, "--split", "future", "--search", 2, stdin=text
    )
    test = "\n\n".join(map(str, games[-8:]))
    for part, without in (
        (result, "pace"),
        (result["without_book"], "book"),
        (result["network_alone"], "book,teacher,search"),
    ):
        found = answer("evaluate", out, "-", "--min-ply", 0, "--without", without, stdin=test)
        assert found == pytest.approx(part["with_openings"]["personal"], rel=1e-5)
    assert (
        result["with_openings"]["personal"]["nll"]
        != result["without_book"]["with_openings"]["personal"]["nll"]
    )
    assert result["search"]["depth"] == 2


def test_the_teacher_is_a_geometric_mean_over_the_base(made, maias):
    path, result = made
    stored = settings(path)
    exponents = {
        stored[f"persona.teacher.{i}.base"]: float(stored[f"persona.teacher.{i}.exponent"])
        for i in range(result["teachers"])
    }
    base = os.path.basename(result["base_model"])
    assert len(exponents) == 3 and sum(exponents.values()) == pytest.approx(0, abs=1e-3)
    assert [name for name, exponent in exponents.items() if exponent < 0] == [base]
    expected = policy(path, "d4 d5", "--without", "teacher")
    for name, exponent in exponents.items():
        theirs = policy(maias / name, "d4 d5")
        expected = {move: share * theirs[move] ** exponent for move, share in expected.items()}
    found = policy(path, "d4 d5")
    assert found == pytest.approx(
        {move: share / sum(expected.values()) for move, share in expected.items()}, rel=2e-3
    )
    assert found != pytest.approx(policy(path, "d4 d5", "--without", "teacher"), rel=0.01)


def test_a_much_worse_model_does_not_teach(tmp_path, pupil, maias, model):
    shutil.copytree(maias, tmp_path / "maias")
    shutil.copy(model, tmp_path / "maias")
    assert (
        answer("finetune", pupil, "--base", tmp_path / "maias", "--out", tmp_path / "out", *QUICK)["teachers"]
        == 3
    )


def test_distilling_moves_one_network_toward_its_teacher_and_caches(
    tmp_path, pupil, maias, made, monkeypatch
):
    monkeypatch.setenv("MANIERA_CACHE", str(tmp_path / "cache"))
    out = tmp_path / "out"
    command = ["finetune", pupil, "--base", maias, "--out", out, *QUICK, "--teacher", "distil"]
    answer(*command)
    assert not [name for name in load_file(out) if name.startswith("persona.")]
    wanted = policy(made[0], "d4 d5 c4 e6")

    def distance(found):
        return sum(share * np.log(share / found[move]) for move, share in wanted.items())

    assert distance(policy(out, "d4 d5 c4 e6")) < 0.85 * distance(
        policy(made[0], "d4 d5 c4 e6", "--without", "teacher")
    )
    first, cached = out.read_bytes(), sorted((tmp_path / "cache/teachers").iterdir())
    cached[0].write_bytes(b"damaged")
    times = [file.stat().st_mtime_ns for file in cached[1:]]
    answer(*command)
    assert out.read_bytes() == first and len(cached) == 3
    assert times == [file.stat().st_mtime_ns for file in cached[1:]]


def test_the_pause_follows_the_players_clocks(made):
    path, result = made
    assert result["pace"]["correlation"] > 0.8 > result["pace"]["clock_alone"]

    def pause(move, *flags):
        script = (
            "position startpos moves e2e4 d7d5 a2a3 a7a6\n"
            + f"go wtime 290000 btime 290000 winc 2000 searchmoves {move}\nstop\n" * 30
        )
        lines = run("uci", path, "--human-pause", "--seed", 0, *flags, stdin=script).stdout.splitlines()
        return np.median([int(line.split()[3]) for line in lines if "pause" in line])

    assert pause("e4d5") > 5000 and pause("h2h3") < 2000 and pause("e4d5", "--without", "pace") < 5000


def test_lc0_gets_the_network_alone_and_the_user_is_told(tmp_path, made):
    result = run("export", made[0], "--out", tmp_path / "out.pb.gz", "--json")
    assert json.loads(result.stdout)["left_out"] == ["book", "teacher", "pace"]
    assert "lc0's format cannot carry the book" in result.stderr
    assert policy(tmp_path / "out.pb.gz", "e4 e5") == pytest.approx(
        policy(made[0], "e4 e5", "--without", "book,teacher"), abs=1e-3
    )
    answer("export", made[0], "--out", tmp_path / "copy.safetensors")
    assert (tmp_path / "copy.safetensors").read_bytes() == made[0].read_bytes()


def test_going_on_from_a_personal_model_counts_no_game_twice(tmp_path, pupil, made):
    answer("finetune", pupil, "--base", made[0], "--out", tmp_path / "out", *QUICK)
    before, after = settings(made[0]), settings(tmp_path / "out")
    for key in "persona.book.counts", "persona.teacher.1.exponent":
        assert before[key] == after[key]


def test_habits_and_the_search_go_on_with_newer_games(tmp_path, pupil, model):
    first, second = tmp_path / "first", tmp_path / "second"
    answer("finetune", pupil, "--base", model, "--out", first, *QUICK, "--search", 1)
    result = answer(
        "finetune", "-", "--base", first, "--out", second, *QUICK, stdin=simulated_pgn("pupil", 20)
    )
    assert result["search"]["depth"] == 1 and next(iter(policy(second, "e4 e5"))) == "d2d3"


def test_the_released_recipes_give_a_network_alone(tmp_path, pupil, maias):
    command = ["finetune", pupil, "--base", maias, "--out", tmp_path / "out", *QUICK]
    for recipe in "blended", "one-pass":
        assert "without_book" not in answer(*command, "--recipe", recipe)
        assert not [key for key in settings(tmp_path / "out") if key.startswith("persona.")]
    assert "need the default recipe" in refusal(*command, "--recipe", "paper", "--search", 2, status=2)
    assert (
        "no teacher to distil"
        in run(*command[:3], maias / "0.safetensors", *command[4:], "--teacher", "distil").stderr
    )


@pytest.mark.parametrize(
    "key, value, cause",
    [
        ("book.counts", "xyz", "malformed list of moves"),
        ("book.counts", "0000000100017c00", "impossible count"),
        ("teacher.1.exponent", "nan", "exponent"),
        ("teacher.3.exponent", "0.1", "lacks the setting"),
        ("search.depth", "99", "depth"),
        ("pace.mean", "1 2", "2 numbers"),
    ],
)
def test_a_malformed_part_is_refused(tmp_path, made, key, value, cause):
    save_with_checksum(load_file(made[0]), settings(made[0]) | {f"persona.{key}": value}, tmp_path / "bad")
    assert cause in refusal("uci", tmp_path / "bad", stdin="")
