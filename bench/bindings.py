"""Batched prediction from Python, beside C++ on positions that it has parsed beforehand.

Run it with a Python that has maniera and chess, after: cmake --build build --target predict_rate
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import chess.pgn
import maniera
from turns import HERE, Server, ratios, spread, take_turns


def boards_in(path: Path) -> Iterator[chess.Board]:
    with path.open() as file:
        while game := chess.pgn.read_game(file):
            board = game.board()
            for move in game.mainline_moves():
                yield board.copy()
                board.push(move)


def seconds_for(model: "maniera.Model", positions: list[object]) -> float:
    start = time.perf_counter()
    model.predict_batch(positions)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("games", type=Path, help="a plain PGN file")
    parser.add_argument("--positions", type=int, default=4800)
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=11)
    options = parser.parse_args()
    model = maniera.load(options.model, threads=options.threads)
    boards = list(islice(boards_in(options.games), options.positions))
    fens, lines = (
        [board.fen() for board in boards],
        [" ".join(map(str, board.move_stack)) for board in boards],
    )
    with_moves = [f"\t{line}" for line in lines]
    forms: dict[str, tuple[list[object], list[str]]] = {
        "FENs": ([*fens], [f"{fen}\t" for fen in fens]),
        "lines of moves": ([{"moves": line} for line in lines], with_moves),
        "python-chess's boards": ([*boards], with_moves),
    }
    print("| Given as | Python, positions a second | C++ | Python over C++ |\n|---|---|---|---|")
    for name, (positions, texts) in forms.items():
        with tempfile.NamedTemporaryFile("w") as file:
            print(*texts, sep="\n", file=file, flush=True)
            native = Server(HERE.parent / "build/bin/predict_rate", options.model, file.name, options.threads)
            contenders = {"Python": partial(seconds_for, model, positions), "C++": partial(native.ask, "")}
            ours, theirs = (times[1:] for times in take_turns(dict(contenders), options.rounds + 1).values())
            native.close()
        rates = " | ".join(f"{len(boards) / statistics.median(times):,.0f}" for times in (ours, theirs))
        print(f"| {name} | {rates} | {spread(ratios(theirs, ours))} |")


if __name__ == "__main__":
    main()
