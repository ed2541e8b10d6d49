import gzip
import json
import random
import re
import shutil
import zlib

import chess
import chess.pgn
import lc0_oracle
import numpy as np
import pytest
from safetensors import safe_open
from support import answer, refusal, run


def read_games(path):
    with open(path) as file:
        return list(iter(lambda: chess.pgn.read_game(file), None))


def test_games_counts_as_python_chess_does(games):
    plies = sum(game.end().ply() for game in read_games(games))
    expected = {"games": 150, "plies": plies, "skipped": 0, "reasons": {}, "players": {"sim": 150}}
    assert answer("games", games) == answer("games", games.parent) == expected
    assert answer("games", "-", stdin=games.read_text()) == expected


def test_games_succeeds_when_all_are_skipped_and_keeps_names_as_text():
    assert answer("games", "-", stdin='[White "a"]\n1. e5 *')["reasons"] == {"illegal move": 1}
    assert answer("games", "-", stdin='[White "<b>\\"\x1b"]\n1. e4 *')["players"] == {'<b>"\x1b': 1}


def test_predictions_match_numpy_along_a_random_game(network, model):
    dice, board, boards = random.Random(4), chess.Board(), []
    for san in "Nf3 Nf6 Ng1 Ng8 e4 Nf6 e5 d5 exd6 e6 dxc7 Be7 Nf3 O-O Be2 a6".split():
        boards.append(board.copy())
        board.push_san(san)
    while board.ply() < 120 and not board.is_game_over():
        boards.append(board.copy())
        board.push(dice.choice(list(board.legal_moves)))
    lines = "".join(json.dumps({"moves": list(map(str, each.move_stack))}) + "\n" for each in boards)
    replies = run("predict", model, "--positions", "-", stdin=lines).stdout.splitlines()
    for each, reply in zip(boards, map(json.loads, replies), strict=True):
        policy, wdl = lc0_oracle.predict(network, each)
        assert reply["policy"] == pytest.approx(policy, abs=1e-4)
        assert reply["wdl"] == pytest.approx(wdl, abs=1e-4)


def test_predict_takes_san_and_knows_mate(model):
    assert answer("predict", model, "--moves", "1. e4 e5") == answer("predict", model, "--moves", "e2e4 e7e5")
    assert answer("predict", model, "--moves", "f3 e5 g4 Qh4#")["policy"] == {}


def test_evaluate_matches_numpy(network, model, games):
    some = read_games(games)[:6]
    chances, matches = [], []
    for game in some:
        for node in game.mainline():
            board = node.parent.board()
            if board.ply() >= 13 and game.headers["White" if board.turn else "Black"] == "sim":
                policy, _ = lc0_oracle.predict(network, board)
                chances.append(policy[node.move.uci()])
                matches.append(chances[-1] == max(policy.values()))
    score = answer(
        "evaluate", model, "-", "--player", "sim", "--min-ply", 13, stdin="\n\n".join(map(str, some))
    )
    expected = {"positions": len(chances), "accuracy": np.mean(matches), "nll": -np.log(chances).mean()}
    assert score == pytest.approx(expected, abs=1e-4)


@pytest.fixture(scope="module")
def tuned(tmp_path_factory, model, games):
    path = tmp_path_factory.mktemp("tuned") / "sim.safetensors"
    return path, answer(
        "finetune",
        games,
        "--player",
        "sim",
        "--base",
        model,
        "--out",
        path,
        "--rate",
        0.01,
        "--steps",
        120,
        "--learn-from",
        "train",
    )


def test_finetune_beats_its_base_on_held_out_games(tuned):
    _, report = tuned
    assert report["personal"]["accuracy"] > report["base"]["accuracy"] + 0.1
    assert report["personal"]["nll"] < report["base"]["nll"]
    assert sum(report["games"].values()) == 150


def test_safetensors_opens_a_saved_model_and_zlib_confirms_its_checksum(tuned):
    with safe_open(tuned[0], "numpy") as file:
        metadata = file.metadata()
        assert (metadata["format_version"], metadata["channels"], metadata["blocks"]) == ("1", "12", "2")
        assert file.get_tensor("stem.conv.weight").shape == (3, 3, 112, 12)
        content = "".join(
            f"{key}\0{metadata[key]}\0" for key in sorted(metadata) if key != "checksum"
        ).encode()
        content += b"".join(
            name.encode() + b"\0" + file.get_tensor(name).tobytes() for name in sorted(file.keys())
        )
    assert metadata["checksum"] == str(zlib.crc32(content))


def test_the_nearest_base_is_chosen_and_a_seed_repeats_a_run(tmp_path, tuned, model, games):
    bases = tmp_path / "bases"
    bases.mkdir()
    for name, source in (("a.pb.gz", model), ("personal.safetensors", tuned[0]), ("c.pb.gz", model)):
        shutil.copy(source, bases / name)
    answer("export", tuned[0], "--out", bases / "personal.pb.gz")
    # Without its remarks, the personal model passes for a general one that happens to be near.
    (bases / "b.pb.gz").write_bytes(
        gzip.decompress((bases / "personal.pb.gz").read_bytes()).replace(b"maniera\n", b"someone\n")
    )
    saved = []
    for seed in (0, 0, 1):
        out = tmp_path / "out.safetensors"
        options = ["--recipe", "paper", "--steps", 2, "--seed", seed]
        report = answer("finetune", games, "--player", "sim", "--base", bases, "--out", out, *options)
        assert report["base_model"] == str(bases / "b.pb.gz")
        assert seed != 0 or report["base"] == pytest.approx(tuned[1]["personal"], abs=0.02)
        saved.append(out.read_bytes())
    assert saved[0] == saved[1] != saved[2]


@pytest.mark.parametrize("encoding", [2, 3, 4], ids=["float16", "bfloat16", "float32"])
def test_every_encoding_of_a_layer_is_read(tmp_path, network, encoding):
    def mapped(part, change):
        if isinstance(part, np.ndarray):
            return change(part)
        return (
            [mapped(each, change) for each in part]
            if isinstance(part, list)
            else {key: mapped(each, change) for key, each in part.items()}
        )

    def stored(values):
        return (
            (values.astype("<f4").view("<u4") >> 16).astype("<u2")
            if encoding == 3
            else values.astype(f"<f{encoding}")
        )

    def rounded(values):
        return ((stored(values).astype("<u4") << 16).view("<f4") if encoding == 3 else stored(values)).astype(
            float
        )

    (tmp_path / "net").write_bytes(
        lc0_oracle.serialise(
            mapped(network, lambda v: {3: stored(v).tobytes(), 4: encoding, 5: list(v.shape)})
        )
    )
    expected, _ = lc0_oracle.predict(mapped(network, rounded), chess.Board())
    assert answer("predict", tmp_path / "net")["policy"] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "line",
    [
        {"FEN": chess.STARTING_FEN, "moves": []},
        {"fen": ""},
        {"fen": chess.STARTING_FEN, "Moves": ["e4"]},
        {"fen": chess.STARTING_FEN, "mvoes": ["e4"]},
        {"fen": chess.STARTING_FEN, "move": "e4"},
        {"fen": chess.STARTING_FEN, "mvs": ["e4", "e5"]},
        {"from": chess.STARTING_FEN, "moves": []},
    ],
)
def test_a_misspelt_key_is_not_taken_for_the_start(model, line):
    assert "standard input:1: " in refusal("predict", model, "--positions", "-", stdin=json.dumps(line))


@pytest.mark.parametrize(
    "own_keys",
    [
        {"id": 7, "fen": chess.STARTING_FEN, "moves": [], "move": "e4"},
        {"moves": [], "len": 0, "defence": "Sicilian"},
        {"fen": chess.STARTING_FEN, "legal_moves": ["a3", "a4"], "num_moves": 0},
    ],
)
def test_other_keys_are_the_callers_own(model, own_keys):
    assert answer("predict", model, "--positions", "-", stdin=json.dumps(own_keys)) == answer(
        "predict", model
    )


def test_an_unknown_command_is_called_that():
    for words, nearest in (
        (["fintune", "a.pgn"], "finetune"),
        (["analyze"], "analyse"),
        (["style", "enrol"], "enroll"),
        (["enroll"], "style enroll"),
    ):
        assert re.search(f"unknown command '.*'; the nearest is '{nearest}'", refusal(*words, status=2))


def test_bad_models_get_one_clear_line(tmp_path, network, model, games, tuned):
    serialise, maia = lc0_oracle.serialise, lc0_oracle.MAIA_FORMAT
    for cause, content in {
        "is truncated": model.read_bytes()[:-9],
        "runs past": gzip.decompress(model.read_bytes())[:5000],
        "neither an lc0 network": games.read_bytes(),
        "old text format": b"2\n0.1 0.2\n",
        "unsupported network: its policy head": serialise(network, maia | {4: 3}),
        "unsupported network: it has an attention": serialise(network | {27: {}}),
        "unknown encoding 9": serialise(network | {8: {3: bytes(18), 4: 9}}),
        "a layer has the unknown field 6": serialise(network | {8: {3: bytes(18), 6: 2.0}}),
        "a convolution has the unknown field 7": serialise(network | {11: network[11] | {7: 1}}),
        "a network format has the unknown field 11": serialise(network, maia | {11: 1}),
        "not finite": serialise(network | {8: {3: b"\0\x7c" * 9, 4: 2}}),
        "no residual blocks": serialise(network | {2: []}),
        "'value.hidden' has": serialise(network | {7: network[7][:8]}),
        "is negative": serialise(network | {11: network[11] | {4: -network[11][4]}}),
        "checksum": tuned[0].read_bytes()[:-1] + b"\x01",
    }.items():
        (tmp_path / "bad").write_bytes(content)
        assert cause in refusal("predict", tmp_path / "bad")


def test_bad_input_gets_one_clear_line(tmp_path, model, games):
    tune = ["finetune", games, "--player", "sim", "--base", model, "--out"]
    assert "No such file" in refusal("games", tmp_path / "missing.pgn")
    assert "No such file" in refusal("predict", tmp_path / "missing")
    assert "its JSON ends early" in refusal("games", "-", stdin='{\n  "games": [')
    assert answer("games", "-", stdin='{"Immortal" game} 1. e4 *')["games"] == 1
    assert "binary file" in refusal("games", model)
    assert "most frequent: sim (150)" in refusal("evaluate", model, games, "--player", "nobody")
    assert "illegal move 'Ke2'" in refusal("predict", model, "--moves", "Ke2")
    assert "standard input:2: " in refusal("predict", model, "--positions", "-", stdin='\n{"moves": 3}')
    assert "cannot write" in refusal(*tune, tmp_path / "missing/out.safetensors")
    assert "also an input" in refusal(*tune, games)
    assert "cannot use a GPU" in refusal("predict", model, "--device", "cuda")
    few = ["finetune", "-", *tune[2:], tmp_path / "out.safetensors"]
    assert "too few games" in refusal(*few, stdin='[White "sim"]\n1. e4 *')
    assert list(tmp_path.iterdir()) == []


def test_bad_usage_exits_with_2(model):
    assert "MODEL is required" in refusal("predict", status=2)
    assert "--threads" in refusal("predict", model, "--threads", "-1", status=2)
    assert "nonsense" in refusal("nonsense", status=2)
