"""Compares the reader with python-chess, move by move, on files of PGN (plain or zstd).

python-chess writes each game that it can read as bare UCI moves. Both files must then give the same store.
"""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

import chess
import chess.pgn

PROGRAM = Path(__file__).resolve().parents[1] / "build/bin/maniera"
KEPT_TAGS = ("Site", "White", "Black", "WhiteElo", "BlackElo", "Result", "Date", "TimeControl", "FEN")


def rewritten(text: str) -> str:
    stream, lines = io.StringIO(text), []
    while game := chess.pgn.read_game(stream):
        if game.errors or not game.variations:
            continue
        lines += [f'[{tag} "{game.headers[tag]}"]' for tag in KEPT_TAGS if tag in game.headers]
        for node in game.mainline():
            if not node.move:
                break
            lines.append(
                node.move.uci() + (f" {{[%clk {node.clock()}]}}" if node.clock() is not None else "")
            )
    return "\n".join(lines)


def store_of(games: Path, folder: Path) -> bytes:
    subprocess.run([PROGRAM, "prepare", games, "--out", folder / "store"], check=True, capture_output=True)
    return (folder / "store").read_bytes()


def main() -> None:
    files = [Path(name) for name in sys.argv[1:]]
    differing = 0
    for file in files:
        text = subprocess.run(["zstd", "-dcf", file], check=True, capture_output=True).stdout.decode()
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            (folder / "games").write_text(rewritten(text))
            if store_of(file, folder) != store_of(folder / "games", folder):
                print(f"{file} differs", flush=True)
                differing += 1
    print(f"{len(files) - differing} files agree")
    sys.exit(differing > 0)


if __name__ == "__main__":
    main()
