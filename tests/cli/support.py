import json
import random
import subprocess
import zlib
from pathlib import Path

import chess
import chess.pgn
from safetensors import safe_open
from safetensors.numpy import save_file

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = ROOT / "build/bin/maniera"


def run(*arguments, stdin=None):
    return subprocess.run([PROGRAM, *map(str, arguments)], input=stdin, capture_output=True, text=True)


def answer(*arguments, stdin=None):
    result = run(*arguments, "--json", stdin=stdin)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def refusal(*arguments, status=1, stdin=None):
    result = run(*arguments, stdin=stdin)
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    assert result.stderr.startswith("maniera: ") and result.stderr.count("\n") == 1, result.stderr
    return result.stderr


def policy(model, moves, *flags):
    return answer("predict", model, "--moves", moves, *flags)["policy"]


def settings(path):
    with safe_open(path, "numpy") as file:
        return file.metadata()


def save_with_checksum(tensors, metadata, path):
    content = b"".join(
        f"{key}\0{value}\0".encode() for key, value in sorted(metadata.items()) if key != "checksum"
    )
    content += b"".join(f"{name}\0".encode() + tensor.tobytes() for name, tensor in sorted(tensors.items()))
    save_file(tensors, path, metadata | {"checksum": str(zlib.crc32(content))})


def simulated_pgn(player, games, plies=30, habit=None, seed=0, devotion=0.8):
    """Random games in which the player mostly follows a private ranking of the squares."""
    liking = random.Random(habit or player).sample(range(64), 64)
    dice = random.Random(f"{player} {seed}")
    texts = []
    for number in range(games):
        side = number % 2 == 0
        board = chess.Board()
        while board.ply() < plies and (moves := list(board.legal_moves)):
            dice.shuffle(moves)
            if board.turn == side and dice.random() < devotion:
                moves.sort(key=lambda move: liking[move.to_square ^ (0 if side else 56)])
            board.push(moves[0])
        game = chess.pgn.Game.from_board(board)
        game.headers["White" if side else "Black"] = player
        texts.append(str(game))
    return "\n\n".join(texts) + "\n"
