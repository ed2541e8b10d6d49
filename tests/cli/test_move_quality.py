import os
import random
import shutil

import chess.engine
import numpy as np
import pytest
from lc0_oracle import predict, random_network, serialise
from mock_engine import choice
from quality_oracle import MOCK, annotated, grade, own_moves, swings
from support import answer, refusal, run, simulated_pgn

STOCKFISH = shutil.which("stockfish", path=os.environ["PATH"] + ":/usr/games")
SPECIAL_MOVES = """[White "sim"]
[FEN "r3k3/1P6/8/8/5p2/8/4P3/4K2R w Kq - 0 1"]

1. e4 fxe3 2. O-O Ra7 3. b8=N Kd8 4. Nc6+ Kd7 5. Nxa7 *
"""


@pytest.fixture(scope="module")
def few(tmp_path_factory):
    path = tmp_path_factory.mktemp("few") / "sim.pgn"
    path.write_text(simulated_pgn("sim", games=4, plies=40) + "\n" + SPECIAL_MOVES)
    return path


def noisy(text, spread):
    dice = random.Random(text)
    return annotated(text, lambda board: dice.gauss(0, spread))


def test_engine_move_matching_counts_its_best_moves(few):
    nodes = list(own_moves(few.read_text(), "sim", 2))
    matches = sum(choice(node.parent.board()) == node.move.uci() for node in nodes)
    assert matches > 0
    assert answer("evaluate", "--engine", MOCK, few, "--player", "sim", "--min-ply", 2) == {
        "positions": len(nodes),
        "accuracy": pytest.approx(matches / len(nodes)),
        "engine": "Mock <i>1</i>",
        "depth": 8,
    }


@pytest.mark.skipif(not STOCKFISH, reason="needs Stockfish")
def test_stockfish_matches_a_game_that_it_played_through_python_chess():
    board = chess.Board()
    with chess.engine.SimpleEngine.popen_uci(STOCKFISH) as engine:
        while board.ply() < 40 and not board.is_game_over():
            moves = sorted(board.legal_moves, key=str)
            board.push(engine.play(board, chess.engine.Limit(depth=4)).move if board.turn else moves[0])
    text = f'[White "fish"]\n\n{chess.Board().variation_san(board.move_stack)} *\n'
    options = ["--engine", "stockfish", "--engine-depth", 4, "--min-ply", 0]
    result = answer("evaluate", "-", "--player", "fish", *options, stdin=text)
    assert (result["positions"], result["accuracy"]) == ((board.ply() + 1) // 2, 1)


@pytest.mark.parametrize(
    ("engine", "timeout", "message"),
    [
        ("no-such-engine", 60, "cannot start 'no-such-engine'"),
        (" ", 60, "command is empty"),
        ("true", 60, "ended before 'uciok'"),
        (f"{MOCK} silent", 0.2, "did not say 'uciok' within 0.2 s"),
        (f"{MOCK} hangs", 0.7, "did not say"),
        (f"{MOCK} babbles", 0.7, "did not say"),
        (f"{MOCK} dies", 60, "ended before 'bestmove'; it said 'out of cheese'"),
        (f"{MOCK} illegal", 60, "no legal move"),
        (f"{MOCK} scoreless", 60, "gave no score"),
    ],
)
def test_a_faulty_engine_is_an_error(few, model, engine, timeout, message):
    options = ["--models", model.parent, "--blunders", "--engine", engine, "--engine-timeout", timeout]
    assert message in refusal("identify", few, "--player", "sim", *options)


def test_blunders_only_scores_the_blunders(tmp_path, few, network):
    networks = {"first": network, "second": random_network(np.random.default_rng(1))}
    for name, weights in networks.items():
        (tmp_path / f"{name}.pb.gz").write_bytes(serialise(weights))
    text = noisy(few.read_text(), 1)
    graded = zip(own_moves(text, "sim", 1), swings(text, "sim", 1), strict=True)
    blunders = [node for node, swing in graded if grade(swing) == "blunder"]
    result = answer("identify", "-", "--player", "sim", "--models", tmp_path, "--blunders", stdin=text)
    assert result["positions"] == len(blunders) > 5 and len(result["ranking"]) == 2
    for entry in result["ranking"]:
        chances = [predict(networks[entry["player"]], n.parent.board())[0][n.move.uci()] for n in blunders]
        assert entry["nll"] == pytest.approx(-np.mean(np.log(chances)), rel=1e-3)


def test_an_engine_fills_in_only_what_comments_lack(tmp_path, few):
    def ranking(text, *options):
        command = ["identify", "-", "--player", "sim", "--candidates", tmp_path, "--centipawn-loss"]
        return answer(*command, *options, stdin=text)

    for name in "ab":
        (tmp_path / f"{name}.pgn").write_text(noisy(simulated_pgn(name, 2), 1))
    commented = annotated(few.read_text())
    assert ranking(few.read_text(), "--engine", MOCK) == ranking(commented)
    assert ranking(commented, "--engine", f"{MOCK} dies") == ranking(commented)


def test_centipawn_baseline_is_the_distance_between_histograms(tmp_path):
    def histogram(text, player):
        losses = np.clip([before - after for before, after in swings(text, player, 0)], 0, 500)
        counts = np.histogram(losses, bins=50, range=(0, 500))[0]
        return counts / np.linalg.norm(counts)

    texts = {name: noisy(simulated_pgn(name, 8), spread) for name, spread in dict(a=0.1, b=1, c=6).items()}
    for name, text in {**texts, "bare": simulated_pgn("bare", 3)}.items():
        (tmp_path / f"{name}.pgn").write_text(text)
    query = noisy(simulated_pgn("x", 8), 0.1)
    command = ["identify", "-", "--player", "x", "--candidates", tmp_path, "--centipawn-loss"]
    ranking = answer(*command, stdin=query)["ranking"]
    assert ranking[0]["player"] == "a"
    assert {entry["player"]: -entry["score"] for entry in ranking} == pytest.approx(
        {name: np.linalg.norm(histogram(text, name) - histogram(query, "x")) for name, text in texts.items()},
        abs=1e-5,
    )
    assert "left out, no move of 'bare'" in run(*command, stdin=query).stderr


def test_missing_evaluations_and_misused_options_are_explained(few, model):
    identify = ["identify", few, "--player", "sim"]
    assert "add --engine" in refusal(*identify, "--models", model.parent, "--blunders")
    assert "add --engine" in refusal(*identify, "--candidates", few.parent, "--centipawn-loss")
    assert "not a folder" in refusal(*identify, "--candidates", few, "--centipawn-loss")
    assert "--models" in refusal(*identify, "--candidates", few.parent, "--blunders", status=2)
    assert "--blunders" in refusal(*identify, "--models", model.parent, "--engine", MOCK, status=2)
    assert "not both" in refusal("evaluate", model, few, "--player", "sim", "--engine", MOCK, status=2)
    assert "GAMES" in refusal("evaluate", model, "--player", "sim", status=2)
