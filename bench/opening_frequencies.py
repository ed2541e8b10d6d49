"""Compares how often `maniera uci` plays each opening move with how often a player did.

The engine is asked many times, at Temperature 1, in every early line that the player often faced.
The distance is the total variation: the share of the engine's moves that would have to change for the
frequencies to agree. Run it with build/venv/bin/python.
"""

import argparse
import subprocess
from collections import Counter, defaultdict
from pathlib import Path
from random import Random
from typing import TextIO

import chess
import chess.pgn

MANIERA = Path(__file__).resolve().parents[1] / "build/bin/maniera"
Line = tuple[str, ...]
Book = dict[Line, Counter[str]]


def players_book(pgn: TextIO, player: str, plies: int, least: int) -> Book:
    book: Book = defaultdict(Counter)
    while game := chess.pgn.read_game(pgn):
        names = [game.headers[side].lower() for side in ("White", "Black")]
        if player.lower() in names and game.board() == chess.Board():
            moves = [move.uci() for move in game.mainline_moves()][:plies]
            for ply in range(names.index(player.lower()), len(moves), 2):
                book[tuple(moves[:ply])][moves[ply]] += 1
    common = [item for item in book.items() if item[1].total() >= least]
    return dict(sorted(common, key=lambda item: -item[1].total()))


def engines_book(model: Path, lines: list[Line], draws: int) -> Book:
    script = "".join(f"position startpos moves {' '.join(line)}\n" + "go\n" * draws for line in lines)
    command = [str(MANIERA), "uci", str(model), "--temperature", "1", "--seed", "0", "--threads", "1"]
    replies = subprocess.run(command, input=script, stdout=subprocess.PIPE, text=True, check=True).stdout
    moves = [reply.split()[1] for reply in replies.splitlines() if reply.startswith("bestmove")]
    return {line: Counter(moves[i * draws : (i + 1) * draws]) for i, line in enumerate(lines)}


def resampled(book: Book, draws: int | None, dice: Random) -> Book:
    return {
        line: Counter(dice.choices(list(moves), list(moves.values()), k=draws or moves.total()))
        for line, moves in book.items()
    }


def distance(player: Book, engine: Book) -> float:
    """The mean over lines, weighted by how often the player faced each."""
    total = 0.0
    for line, played in player.items():
        drawn = engine[line]
        gaps = (abs(played[move] / played.total() - drawn[move] / drawn.total()) for move in played | drawn)
        total += played.total() * sum(gaps) / 2
    return total / sum(played.total() for played in player.values())


def print_commonest(player: Book, engines: dict[str, Book], lines: int) -> None:
    print("| After | Move | Player |", " | ".join(engines), "|\n" + "|---" * (3 + len(engines)) + "|")
    for line in list(player)[:lines]:
        board = chess.Board()
        after = " ".join(board.san_and_push(chess.Move.from_uci(move)) for move in line) or "the start"
        for move, _ in player[line].most_common(2):
            shares = [f"{book[line][move] / book[line].total():.1%}" for book in (player, *engines.values())]
            print(f"| {after} | {board.san(chess.Move.from_uci(move))} |", " | ".join(shares), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", type=argparse.FileType(errors="replace"), help="plain PGN, or -")
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--player", required=True)
    parser.add_argument("--plies", type=int, default=10)
    parser.add_argument("--least", type=int, default=30, help="times that the player must have faced a line")
    parser.add_argument("--draws", type=int, default=400, help="moves asked of the engine in each line")
    options = parser.parse_args()
    player = players_book(options.games, options.player, options.plies, options.least)
    if not player:
        parser.error(f"{options.player} faced no line {options.least} times")
    engines = {model.name: engines_book(model, list(player), options.draws) for model in options.models}
    print_commonest(player, engines, lines=4)
    print(f"\nDistance over {len(player)} lines and {sum(moves.total() for moves in player.values())} moves:")
    for name, book in engines.items():
        print(f"{distance(player, book):6.1%}  {name}")
    dice = Random(0)
    noise = [
        distance(resampled(player, None, dice), resampled(player, options.draws, dice)) for _ in range(20)
    ]
    print(f"{sum(noise) / len(noise):6.1%}  sampling noise alone")


if __name__ == "__main__":
    main()
