"""Maia-3 through every command."""

import json
import math
import shutil

import chess
import chess.engine
import numpy as np
import pytest
from maia3_support import MAIA3, expected_lines
from safetensors.numpy import load_file
from support import PROGRAM, answer, policy, refusal, run, save_with_checksum, settings, simulated_pgn

RATINGS = ["--rating", 1100, "--opponent-rating", 2300]
GAME = '[White "a"] [Black "b"] [WhiteElo "1100"] [BlackElo "2300"] 1. e4 d5 2. exd5 *\n'


def rated(text, rating):
    return text.replace("[Result", f'[WhiteElo "{rating}"] [BlackElo "{rating}"] [Result')


@pytest.fixture(scope="module")
def rated_games(tmp_path_factory):
    path = tmp_path_factory.mktemp("rated") / "sim.pgn"
    path.write_text(rated(simulated_pgn("sim", games=60, plies=24), 1234))
    return path


@pytest.fixture(scope="module")
def personal(tmp_path_factory, rated_games):
    path = tmp_path_factory.mktemp("personal") / "sim.safetensors"
    return path, answer(
        "finetune", rated_games, "--base", MAIA3, "--rate", 0.003, "--steps", 60, "--out", path
    )


def check_answers(path):
    lines = expected_lines(path)
    result = run("predict", path, "--positions", path.with_suffix(".jsonl"), "--precision", "fp32")
    for line, text in zip(lines, result.stdout.splitlines(), strict=True):
        assert json.loads(text)["policy"] == pytest.approx(line["policy"], abs=1e-5)
        assert json.loads(text)["wdl"] == pytest.approx(line["wdl"], abs=1e-5)


@pytest.mark.parametrize("form", ["mean", "squares"])
def test_answers_are_pytorchs(form):
    check_answers(MAIA3.with_stem(form))


@pytest.mark.parametrize("form", ["mean", "squares"])
def test_answers_are_those_of_its_authors_code(data, form):
    check_answers(data / f"maia3/{form}.pt")


def test_flags_give_the_ratings_of_the_mover_and_the_other_side():
    line = expected_lines(MAIA3)[1]
    flags = ["--rating", line["rating"], "--opponent-rating", line["opponent_rating"]]
    assert policy(MAIA3, " ".join(line["moves"]), *flags) == pytest.approx(line["policy"], abs=1e-5)
    assert policy(MAIA3, "e4") == policy(MAIA3, "e4", "--rating", 1500, "--opponent-rating", 1500)
    assert policy(MAIA3, "e4", "--rating", 900) == policy(
        MAIA3, "e4", "--rating", 900, "--opponent-rating", 900
    )


def test_by_rating_is_a_prediction_at_each():
    rows = answer("predict", MAIA3, "--moves", "e4", "--by-rating")["by_rating"]
    assert [row["rating"] for row in rows] == list(range(600, 2601, 200))
    assert rows[0]["policy"] == policy(MAIA3, "e4", "--rating", 600) != rows[1]["policy"]
    head, *table = [line.split() for line in run("predict", MAIA3, "--by-rating").stdout.splitlines()]
    move = chess.Board().parse_san(table[0][0]).uci()
    assert float(table[0][-1]) == pytest.approx(100 * policy(MAIA3, "", "--rating", head[-1])[move], abs=0.05)


def test_ratings_are_refused_where_they_would_have_no_effect(tmp_path, model, games):
    for command in (
        ["predict"],
        ["uci"],
        ["analyse", "--moves", "e4"],
        ["evaluate", games, "--player", "sim"],
    ):
        assert "takes no ratings" in refusal(command[0], model, *command[1:], "--rating", 1500, stdin="")
    assert "takes no ratings" in refusal("predict", model, "--by-rating")
    result = run("finetune", games, "--base", model, "--adapter", "rating", "--out", tmp_path / "out")
    assert result.returncode == 1 and "takes no rating" in result.stderr
    assert "no effect" in run("uci", model, stdin="setoption name UCI_Elo value 900\n").stdout
    for wrong in (
        {"rating": "high"},
        {"rating": -1},
        {"Rating": 1500},
        {"rating": 900, "opponent_elo": 1500},
    ):
        assert "rating" in refusal(
            "predict", MAIA3, "--positions", "-", stdin=json.dumps(wrong | {"moves": []})
        )
    assert "cannot hold a Maia-3" in refusal("export", MAIA3, "--out", tmp_path / "out.pb.gz")


def test_evaluate_takes_the_ratings_of_the_games_or_the_flags():
    def nll(player, *flags, text=GAME):
        return answer("evaluate", MAIA3, "-", "--player", player, "--min-ply", 0, *flags, stdin=text)["nll"]

    first, second = policy(MAIA3, "", *RATINGS)["e2e4"], policy(MAIA3, "e4 d5", *RATINGS)["e4d5"]
    assert nll("a") == pytest.approx(-math.log(first * second) / 2, abs=1e-5)
    assert nll("b") == nll("b", "--rating", 2300, "--opponent-rating", 1100) != nll("b", *RATINGS)
    unrated = run("evaluate", MAIA3, "-", "--player", "a", "--min-ply", 0, stdin=GAME.replace("1100", "?"))
    assert "no rating in 1 game" in unrated.stderr and "takes 1500" in unrated.stderr


def test_uci_elo_is_the_engines_rating_with_either_colour():
    with chess.engine.SimpleEngine.popen_uci([str(PROGRAM), "uci", str(MAIA3)]) as engine:
        assert (engine.options["UCI_Elo"].min, engine.options["UCI_Elo"].max) == (600, 2600)

        def check(board, *flags):
            info = engine.analyse(board, chess.engine.Limit(nodes=1), game=object())
            expected = policy(MAIA3, " ".join(map(str, board.move_stack)), *flags)[info["pv"][0].uci()]
            assert float(info["string"].split()[1]) == pytest.approx(expected, abs=2e-6)
            board.push(info["pv"][0])

        check(board := chess.Board())
        engine.configure({"UCI_Elo": 1100, "UCI_Opponent": "GM 2300 human A Name"})
        check(board, *RATINGS)
        check(board, *RATINGS)
        engine.configure({"UCI_LimitStrength": False, "OpponentElo": 700})
        check(board, "--opponent-rating", 700)
        engine.configure({"Search": True})
        mate = chess.Board("6k1/5ppp/8/8/8/8/8/R3K3 w - - 0 1")
        assert engine.play(mate, chess.engine.Limit(nodes=200)).move.uci() == "a1a8"


def test_analyse_takes_the_ratings_of_the_game():
    quick = ["--nodes", 4, "--searches", 1]
    of_game = answer("analyse", MAIA3, "-", *quick, "--min-ply", 2, stdin=GAME)
    of_line = answer("analyse", MAIA3, "--moves", "e4 d5", *quick, *RATINGS)
    assert of_game["games"][0]["positions"][0]["moves"] == of_line["moves"]
    assert of_line["moves"] != answer("analyse", MAIA3, "--moves", "e4 d5", *quick)["moves"]


def test_a_whole_network_learns_the_player_and_keeps_their_rating(tmp_path, personal, rated_games):
    path, result = personal
    assert result["personal"]["nll"] < result["base"]["nll"] - 0.2 and not result["kept_base"]
    assert (settings(path)["kind"], result["rating"]) == ("maia3", 1234)
    assert policy(path, "a3") == policy(path, "a3", "--rating", 1234) != policy(path, "a3", "--rating", 1500)
    report = answer("report", rated_games, "--model", path, "--base", MAIA3, "--out", tmp_path / "page.html")
    for model in ("base", "personal"):
        assert report[model] == pytest.approx(result[model], rel=1e-4)


def test_training_that_validation_does_not_bear_out_leaves_the_base(tmp_path, personal, rated_games):
    out, base = tmp_path / "out.safetensors", personal[0]
    harmful = ["--recipe", "blended", "--rate", 1, "--steps", 5]
    assert answer("finetune", rated_games, "--base", base, *harmful, "--out", out)["kept_base"]
    assert all(np.array_equal(tensor, load_file(base)[name]) for name, tensor in load_file(out).items())


@pytest.mark.parametrize("size", ["rating", 2])
def test_a_small_file_stands_against_its_base(tmp_path, rated_games, size):
    out, whole, base = (tmp_path / f"{name}.safetensors" for name in ("out", "whole", "base"))
    steps = [] if size == "rating" else ["--rate", 0.003, "--steps", 40]
    result = answer("finetune", rated_games, "--base", MAIA3, "--adapter", size, *steps, "--out", out)
    assert result["adapter"] == str(size) and out.stat().st_size < 20_000
    assert "is an adapter, and needs mean.pt" in refusal("predict", out)
    assert "has other weights" in refusal("predict", out, "--base", MAIA3.with_stem("squares"))
    answer("export", out, "--base", MAIA3, "--out", whole)
    answer("export", MAIA3, "--out", base)
    assert policy(whole, "e4") == policy(out, "e4", "--base", MAIA3)
    change = load_file(whole)["blocks.0.mlp.up.weight"] - load_file(base)["blocks.0.mlp.up.weight"]
    assert np.linalg.matrix_rank(change, tol=1e-5) == (0 if size == "rating" else size)
    report = answer("report", rated_games, "--model", out, "--base", MAIA3, "--out", tmp_path / "page.html")
    assert report["personal"] == pytest.approx(result["personal"], rel=1e-4)


def test_a_teacher_answers_for_the_ratings_of_its_model(tmp_path, rated_games):
    (tmp_path / "bases").mkdir()
    answer("export", MAIA3, "--out", first := tmp_path / "bases/a.safetensors")
    tensors = load_file(first)
    tensors["policy.to.weight"] *= 0.99
    save_with_checksum(tensors, settings(first), first.with_stem("b"))
    out = tmp_path / "out.safetensors"
    assert (
        answer("finetune", rated_games, "--base", first.parent, "--steps", 1, "--out", out)["teachers"] == 2
    )
    assert (
        policy(out, "a3") == policy(out, "a3", "--rating", 1234) != policy(out, "a3", "--without", "teacher")
    )


def test_without_ratings_the_rating_is_fitted_and_no_offset(tmp_path, games):
    result = run(
        "finetune", games, "--base", MAIA3, "--adapter", "rating", "--out", tmp_path / "out", "--json"
    )
    found = json.loads(result.stdout)
    assert found["rating_offset"] == 0 and f"no rating, so the model takes {found['rating']}" in result.stderr
    assert found["rating"] != 1500


def test_identify_ranks_both_kinds_of_model_together(tmp_path, personal, model):
    for path in (personal[0], model, MAIA3):
        shutil.copy(path, tmp_path)
    (tmp_path / "notes.pt").write_text("not a model")
    unknown = rated(simulated_pgn("sim", games=8, seed=1), 1234)
    ranking = answer("identify", "-", "--player", "sim", "--models", tmp_path, stdin=unknown)["ranking"]
    assert len(ranking) == 3 and ranking[0]["player"] == "sim"


def test_pretraining_learns_what_each_rating_plays(tmp_path):
    lines = {900: "1. h4 a5", 2100: "1. e4 c5"}
    text = "".join(
        f'[White "w{n}"] [Black "b{n}"] [WhiteElo "{elo}"] [BlackElo "{elo}"] {lines[elo]} 2. {move} 1-0\n'
        for n, move in enumerate("a3 a4 b3 b4 c3 c4 d3 d4 f3 f4 g3 g4 Nf3 Nc3".split())
        for elo in lines
    )
    out, sizes = tmp_path / "out.safetensors", ["--model", "maia3", "--channels", 32, "--blocks", 1]
    answer("pretrain", "-", *sizes, "--steps", 300, "--batch-size", 16, "--out", out, stdin=text)
    assert policy(out, "", "--rating", 900)["h2h4"] > 0.8 and policy(out, "", "--rating", 2100)["e2e4"] > 0.8
    assert "multiple of 16" in refusal("pretrain", "-", *sizes[:3], 20, "--out", out, status=2, stdin=text)
