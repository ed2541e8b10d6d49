import io
import json
import random
import subprocess
from itertools import combinations

import chess
import chess.pgn
import lc0_oracle
import numpy as np
import pytest
from mock_engine import pawns_for_white
from quality_oracle import MOCK, grade
from support import ROOT, answer, refusal, run

MORPHY = "kbK5/pp6/1P6/8/8/8/8/R7 w - - 0 1"
QUICK = ["--nodes", "4,12", "--searches", 3]
GAME = """[White "Zoë \\"}{\\" O'Hara"]
[Black "b"]
[Date "1999.12.31"]
[WhiteElo "1234"]
[Result "0-1"]

1. f3 e5 2. g4 Qh4# 0-1
"""


def analyse(model, *arguments, stdin=None):
    return answer("analyse", model, "--threads", 1, *arguments, stdin=stdin)


def by_move(study):
    return {entry["move"]: entry for entry in study["moves"]}


def after(board, move):
    board = board.copy()
    board.push(move)
    return board


def mates_in(board, move, moves):
    board = after(board, move)
    if moves == 1 or board.is_game_over():
        return board.is_checkmate()
    positions = (after(board, reply) for reply in board.legal_moves)
    return all(any(mates_in(then, last, 1) for last in then.legal_moves) for then in positions)


def test_priors_and_values_are_the_networks(model, network):
    board = after(chess.Board(), chess.Move.from_uci("e2e4"))
    policy, _ = lc0_oracle.predict(network, board)
    study = analyse(model, "--moves", "1. e4", "--nodes", 150, "--noise", 0)
    assert (study["fen"], study["searches"]) == (board.fen(), 1)
    assert {move: entry["prior"] for move, entry in by_move(study).items()} == pytest.approx(policy, abs=1e-4)
    assert sum(entry["visits"] for entry in study["moves"]) == 149
    first, *others = analyse(model, "--moves", "1. e4", "--nodes", 2, "--noise", 0)["moves"]
    _, wdl = lc0_oracle.predict(network, after(board, chess.Move.from_uci(first["move"])))
    assert first["value"] == pytest.approx(wdl[2] - wdl[0], abs=1e-4)
    assert {entry["value"] for entry in others} == {None}


def test_proofs_agree_with_python_chess_in_random_endings(model):
    dice = random.Random(0)
    lengths, draws = [], 0
    while len(lengths) < 14:
        board = chess.Board(None)
        for piece, square in zip("KQRkp", dice.sample(range(64), 5), strict=True):
            board.set_piece_at(square, chess.Piece.from_symbol(piece))
        if not board.is_valid() or board.is_game_over():
            continue
        mates = {
            move.uci(): next((n for n in (1, 2) if mates_in(board, move, n)), None)
            for move in board.legal_moves
        }
        if not any(mates.values()):
            continue
        study = analyse(model, "--fen", board.fen(), "--nodes", 700, "--noise", 0)
        lengths.append(min(filter(None, mates.values())))
        assert mates[study["best"]] == lengths[-1], board.fen()
        for move, entry in by_move(study).items():
            assert (entry["mate"] if entry["mate"] in (1, 2) else None) == mates[move], (board.fen(), move)
            if after(board, chess.Move.from_uci(move)).is_stalemate():
                draws += 1
                assert (entry["proven"], entry["value"]) == (True, 0)
    assert set(lengths) == {1, 2} and draws > 0


def test_an_unlikely_best_move_is_flagged(model, tmp_path):
    flags = ["--fen", MORPHY, "--nodes", "1,600", "--searches", 4]
    study = analyse(model, *flags, "--unlikely", 0.2, "--out", tmp_path / "a.pgn")
    best = study["moves"][0]
    assert (study["best"], study["surprising"], best["san"], best["mate"]) == ("a1a6", True, "Ra6", 2)
    assert [entry["share"] for entry in best["inevitability"]][-1] == 1 > best["inevitability"][0]["share"]
    assert not analyse(model, *flags, "--unlikely", 0.99 * best["prior"])["surprising"]
    node = chess.pgn.read_game(io.StringIO((tmp_path / "a.pgn").read_text())).next()
    assert (node.parent.board().fen(), node.san(), node.nags) == (MORPHY, "Ra6", {chess.pgn.NAG_GOOD_MOVE})
    lines = run("analyse", model, *flags, "--unlikely", 0.2, "--threads", 1).stdout.splitlines()
    assert lines[0] == "4 searches to 600 nodes; root noise 0.25, rollouts off"
    assert lines[2].startswith("Ra6") and lines[2].endswith("100% (51-100)  unlikely yet best")


@pytest.mark.parametrize(("noise", "rollouts"), [(0.5, 0), (0, 0.5), (0, 0)])
def test_the_seed_drives_what_is_on(model, noise, rollouts):
    def study(seed):
        return analyse(
            model, *QUICK, "--noise", noise, "--rollouts", rollouts, "--rollout-plies", 6, "--seed", seed
        )

    first = study(1)
    assert first["randomness"] == {"noise": noise, "rollouts": rollouts}
    assert first == study(1) and (first["moves"] != study(2)["moves"]) == bool(noise or rollouts)


def test_shares_add_up_and_their_intervals_solve_wilsons_equation(model):
    study = analyse(model, "--nodes", "20,5", "--searches", 30, "--noise", 0.6)
    assert study["nodes"] == [5, 20]
    for i in range(2):
        entries = [move["inevitability"][i] for move in study["moves"]]
        assert sum(entry["share"] for entry in entries) == pytest.approx(1)
        assert 0 < max(entry["share"] for entry in entries) < 1
        for entry in entries:
            assert entry["interval"][0] < entry["interval"][1]
            for end in entry["interval"]:
                assert (end - entry["share"]) ** 2 == pytest.approx(1.96**2 * end * (1 - end) / 30, abs=1e-5)


def test_several_models_separate_training_from_play(model, tmp_path):
    for seed in (1, 2):
        network = lc0_oracle.random_network(np.random.default_rng(seed))
        (tmp_path / f"{seed}.pb.gz").write_bytes(lc0_oracle.serialise(network))
    assert analyse(model, *QUICK)["disagreement"][0]["training"] is None
    assert analyse(model, "--also", model, *QUICK, "--noise", 0)["disagreement"][1]["training"] == 0
    study = analyse(tmp_path, "--also", model, "--nodes", 10, "--searches", 10, "--noise", 0.4)
    choices = [
        (number, move["move"])
        for move in study["moves"]
        for number, share in enumerate(move["inevitability"][0]["by_model"])
        for _ in range(round(10 * share))
    ]
    pairs = list(combinations(choices, 2))
    within, across = (np.mean([a[1] != b[1] for a, b in pairs if (a[0] == b[0]) == same]) for same in (1, 0))
    assert len(choices) == 30 and 0 < within < across
    assert study["disagreement"] == [
        pytest.approx({"nodes": 10, "play": within, "training": across - within})
    ]
    best = study["moves"][0]["inevitability"][0]
    trials = [1.96**2 * end * (1 - end) / (end - best["share"]) ** 2 for end in best["interval"]]
    assert trials == pytest.approx([30 / (1 + 9 * (1 - within / across))] * 2, rel=1e-3)


def test_a_game_is_annotated(model, tmp_path):
    out = tmp_path / "notes.pgn"
    (study,) = analyse(model, "-", *QUICK, "--out", out, stdin=GAME)["games"]
    original, annotated = (chess.pgn.read_game(io.StringIO(text)) for text in (GAME, out.read_text()))
    assert study["white"] == 'Zoë "}{" O\'Hara' and annotated.headers == original.headers
    assert not annotated.errors and "root noise 0.25" in " ".join(annotated.comment.split())
    assert list(annotated.mainline_moves()) == list(original.mainline_moves())
    assert max(map(len, out.read_text().splitlines())) < 80
    for ply, (node, position) in enumerate(zip(annotated.mainline(), study["positions"], strict=True)):
        assert (position["ply"], position["played"]) == (ply, node.uci())
        assert node.parent.variations[-1].uci() == position["best"]
        assert f"prior {by_move(position)[node.uci()]['prior']:.1%}" in " ".join(node.comment.split())
    assert study["positions"][3]["moves"][0]["mate"] == 1
    alone = analyse(model, "--moves", "f3 e5", *QUICK, "--out", out)
    assert alone["moves"] == study["positions"][2]["moves"]
    line = chess.pgn.read_game(io.StringIO(out.read_text())).mainline_moves()
    assert [move.uci() for move in line] == ["f2f3", "e7e5", alone["best"]]
    assert "2... Qh4#" in run("analyse", model, "-", *QUICK, stdin=GAME).stdout


def test_what_a_game_says_is_kept(model, tmp_path):
    text = """[Event "Club"] [Annotator "Zoë"] [White "a"] [Black "b"] [Opening "Barnes"]

{Before it all} 1. f3?! { [%eval -0.6] [%clk 0:01:00] a {nested} remark } 1... e5 $1 ; to the end }
2. g4?? (2. e4 {better} Bc5 (2... Nf6) 3. ♘e2) {after the line} Qh4# { [%eval #-1] } 0-1"""
    analyse(model, "-", *QUICK, "--out", tmp_path / "a.pgn", stdin=text)
    game = chess.pgn.read_game(io.StringIO((tmp_path / "a.pgn").read_text()))
    first, second, third, _ = nodes = list(game.mainline())
    assert not game.errors and [game.headers[tag] for tag in ("Event", "Annotator", "Opening")] == [
        "Club",
        "Zoë",
        "Barnes",
    ]
    assert [node.nags for node in nodes[:3]] == [{6}, {1}, {4}]
    assert (first.eval().white().score(), first.clock()) == (-60, 60)
    words = ["Before it all", "a (nested) remark", "to the end", "after the line"]
    assert all(
        part in " ".join(node.comment.split()) for part, node in zip(words, [game, *nodes], strict=False)
    )
    line = second.variations[1]
    assert (line.san(), line.comment.strip(), [node.san() for node in line.variations]) == (
        "e4",
        "better",
        ["Bc5", "Nf6"],
    )
    assert line.next().next().san() == "Ne2" and "prior" in third.comment

    record = {
        "players": {"white": {"name": "a"}},
        "moves": "e4 e5",
        "clocks": [6100, 372500],
        "analysis": [{"eval": 20}],
    }
    analyse(model, "-", *QUICK, "--out", tmp_path / "a.pgn", stdin=json.dumps(record | {"id": "x"}))
    nodes = list(chess.pgn.read_game(io.StringIO((tmp_path / "a.pgn").read_text())).mainline())
    assert [node.clock() for node in nodes] == [61, 3725] and nodes[0].eval().white().score() == 20


def test_only_an_engine_or_a_proof_makes_a_move_best(model, tmp_path):
    def printed(*flags):
        text = run(
            "analyse",
            model,
            "-",
            *QUICK,
            "--max-ply",
            2,
            *flags,
            "--unlikely",
            1,
            "--out",
            tmp_path / "a.pgn",
            stdin=GAME,
        ).stdout
        return text + (tmp_path / "a.pgn").read_text()

    assert "best" not in printed() and "$1" not in printed() and "best a3" in printed("--engine", MOCK)
    assert (
        chess.pgn.read_game(io.StringIO((tmp_path / "a.pgn").read_text())).next().eval().white().score()
        == -60
    )
    studies = [analyse(model, *flags, *QUICK) for flags in ([], ["--moves", "f3 e5 g4"], ["--engine", MOCK])]
    assert [study["best_by"] for study in studies] == ["search", "proof", "engine"] and studies[2][
        "best"
    ] == "a2a3"


def test_the_chance_of_a_blunder_is_the_models(model):
    study = analyse(model, "--moves", "f3 e5", *QUICK)
    assert study["blunder_chance"] == pytest.approx(by_move(study)["g2g4"]["prior"])
    board = chess.Board("3qk3/8/8/3p4/4P3/8/8/3QK3 w - - 0 1")
    study = analyse(model, "--fen", board.fen(), *QUICK, "--engine", MOCK)
    grades = {
        move.uci(): grade(np.array([pawns_for_white(board), pawns_for_white(after(board, move))]) * 100)
        for move in board.legal_moves
    }
    grades[study["best"]] = "best"
    chance = sum(entry["prior"] for move, entry in by_move(study).items() if grades[move] == "blunder")
    assert study["blunder_chance"] == pytest.approx(chance) and 0 < chance < 1


def test_games_and_plies_can_be_chosen(model, games):
    flags = ["--player", "sim", "--game", 2, "--min-ply", 2, "--max-ply", 5]
    (study,) = analyse(model, games, *QUICK, *flags)["games"]
    assert study["black"] == "sim" and [position["ply"] for position in study["positions"]] == [3, 5]


def test_a_full_tree_is_reported(model):
    result = run("analyse", model, "--threads", 1, "--nodes", 50000, "--noise", 0, "--memory", 1, "--json")
    assert "raise --memory" in result.stderr
    assert sum(move["visits"] for move in json.loads(result.stdout)["moves"]) < 2000


def test_bad_input_is_named(model, games, tmp_path):
    for arguments, cause in [
        (["--moves", "f3 e5 g4 Qh4"], "checkmate"),
        (["--moves", "e5"], "illegal move 'e5'"),
        (["--also", tmp_path / "absent"], "cannot open"),
        (["--out", tmp_path / "absent/a.pgn"], "cannot write"),
        (["--out", model], "also an input"),
        ([games, "--out", games], "also an input"),
        ([games, "--game", 151], "no game 151"),
        ([games, "--min-ply", 99], "no moves to analyse"),
        (["-"], "no games"),
    ]:
        assert cause in refusal("analyse", model, *arguments, stdin="")
    for arguments in (
        ["--nodes", "0"],
        ["--nodes", "5,x"],
        ["--noise", 2],
        ["--game", 1],
        [games, "--fen", MORPHY],
    ):
        assert arguments[-2] in refusal("analyse", model, *arguments, status=2)


def test_the_deep_pink_example_trains_ranks_and_predicts(games, tmp_path):
    def deep_pink(command, *arguments, status=0):
        line = [ROOT / "build/bin/deep_pink", command, tmp_path / "pink.safetensors", *map(str, arguments)]
        result = subprocess.run(line, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        return result.stdout if status == 0 else result.stderr

    assert "cannot open" in deep_pink("test", games, status=1)
    assert "usage" in deep_pink("train", games, 0, status=2)
    deep_pink("train", games, 15)
    assert float(deep_pink("test", games).split("random move ")[1].split("%")[0]) > 55
    *policy, choice = deep_pink("predict", MORPHY).splitlines()
    board = chess.Board(MORPHY)
    assert {board.parse_san(line.split()[0]) for line in policy} == set(board.legal_moves)
    assert sum(float(line.split()[1]) for line in policy) == pytest.approx(1, abs=1e-4)
    assert choice.startswith("depth 3: Ra6")
    assert "different openings" in deep_pink("match", games, 150, status=1)
