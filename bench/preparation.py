"""Do the errors that `maniera habits` prepares against happen in a player's later games?

For each file it tunes a model on some games, asks for the preparation, and counts in the games after them.
Only the first 24 plies are given to the engine, since no line is longer.
"""

import argparse
import io
import json
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import TypedDict

import chess
import chess.pgn

PROGRAM = Path(__file__).resolve().parents[1] / "build/bin/maniera"
PLIES = 24
COLUMNS = ["lines", "arose", "erred", "predicted", "base"]


class Trap(TypedDict):
    fen: str
    move: str
    chance: float
    base_chance: float


def read_games(path: Path, count: int) -> list[chess.pgn.Game]:
    """The latest."""
    texts = subprocess.check_output(["zstd", "-dcf", path], text=True).split("[Event ")[1:]
    return [game for text in texts[-count:] if (game := chess.pgn.read_game(io.StringIO("[Event " + text)))]


def opening_of(game: chess.pgn.Game) -> str:
    short = chess.pgn.Game(game.headers)
    short.add_line(list(game.mainline_moves())[:PLIES])
    return str(short)


def maniera(command: str, games: list[str], *options: object) -> str:
    words = [PROGRAM, command, "-", *options, "--json"]
    return subprocess.run(
        list(map(str, words)), input="\n\n".join(games), capture_output=True, text=True, check=True
    ).stdout


def count_later(player: str, traps: list[Trap], later: list[chess.pgn.Game]) -> dict[str, float]:
    """A position with two prepared moves arises once."""
    sums, places = (
        defaultdict[str, float](float, lines=len(traps)),
        [chess.Board(trap["fen"]).epd() for trap in traps],
    )
    for game in later:
        board = game.board()
        for move in list(game.mainline_moves())[: PLIES + 1]:
            is_theirs = game.headers["White" if board.turn else "Black"] == player
            position = board.epd() if is_theirs else ""
            here = [trap for trap, place in zip(traps, places, strict=True) if place == position]
            sums["arose"] += bool(here)
            for trap in here:
                sums["erred"] += trap["move"] == move.uci()
                sums["predicted"] += trap["chance"]
                sums["base"] += trap["base_chance"]
            board.push(move)
    return sums


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base", type=Path, help="a folder of the official Maias")
    parser.add_argument("files", type=Path, nargs="+", help="each named as its player, oldest game first")
    parser.add_argument("--games", type=int, default=400, help="to prepare from")
    parser.add_argument("--later", type=int, default=200, help="to count in")
    options = parser.parse_args()
    print("| Player |", " | ".join(COLUMNS), "|\n" + "|---" * (1 + len(COLUMNS)) + "|")
    rows = []
    for path in options.files:
        player, games = path.name.split(".")[0], read_games(path, options.games + options.later)
        known, later = games[: options.games], games[options.games :]
        common = ["--player", player, "--base", options.base]
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, "model.safetensors")
            maniera("finetune", list(map(str, known)), *common, "--teacher", "none", "--out", model)
            study = json.loads(maniera("habits", list(map(opening_of, known)), *common, "--model", model))
        rows.append(sums := count_later(player, study["preparation"], later))
        print(f"| {player} |", " | ".join(f"{sums[column]:.0f}" for column in COLUMNS), "|", flush=True)
    print("| All |", " | ".join(f"{sum(row[column] for row in rows):.0f}" for column in COLUMNS), "|")


if __name__ == "__main__":
    main()
