"""Compares identification from all moves, from blunders alone and by centipawn loss.

Of each player's games, the first train a personal model, the first few of those are the centipawn
baseline's reference, and the next ones are asked about in sets. The engine judges each game once.
"""

import argparse
import io
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import chess.engine
import chess.pgn

PROGRAM = Path(__file__).resolve().parents[1] / "build/bin/maniera"


def maniera(*arguments: object) -> dict[str, Any]:
    command = [str(PROGRAM), *map(str, arguments), "--threads", "1", "--json"]
    return dict(json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout))


def first_games(path: Path, count: int) -> list[chess.pgn.Game]:
    with subprocess.Popen(["zstd", "-dcfq", path], stdout=subprocess.PIPE) as unpacked:
        assert unpacked.stdout
        text = io.TextIOWrapper(unpacked.stdout, errors="replace")
        games = [game for _ in range(count) if (game := chess.pgn.read_game(text))]
    if len(games) < count:
        raise SystemExit(f"{path} has fewer than {count} games")
    return games


def annotate(engine: chess.engine.SimpleEngine, game: chess.pgn.Game, depth: int) -> None:
    board = game.board()
    for node in game.mainline():
        board.push(node.move)
        info = engine.analyse(board, chess.engine.Limit(depth=depth), game=game, info=chess.engine.INFO_SCORE)
        node.set_eval(info["score"])


def write(path: Path, games: list[chess.pgn.Game]) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n\n".join(map(str, games)) + "\n")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("players", type=Path, nargs="+", help="game files, each named after its player")
    parser.add_argument("--base", required=True)
    parser.add_argument("--engine", default="/usr/games/stockfish")
    for name, default in dict(depth=8, training=200, reference=20, queries=2, size=10).items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()

    with (
        tempfile.TemporaryDirectory() as scratch,
        chess.engine.SimpleEngine.popen_uci(options.engine) as engine,
    ):
        folder = Path(scratch)
        (folder / "models").mkdir()
        queries = []
        for path in options.players:
            name = path.name.split(".")[0]
            games = first_games(path, options.training + options.queries * options.size)
            for game in games[: options.reference] + games[options.training :]:
                annotate(engine, game, options.depth)
            write(folder / f"references/{name}.pgn", games[: options.reference])
            training = write(folder / "training.pgn", games[: options.training])
            model = folder / f"models/{name}.safetensors"
            maniera(
                "finetune",
                training,
                "--player",
                name,
                "--base",
                options.base,
                "--out",
                model,
                "--recipe",
                "one-pass",
            )
            for start in range(options.training, len(games), options.size):
                queries.append(
                    (name, write(folder / f"{name}-{start}.pgn", games[start : start + options.size]))
                )
        methods: dict[str, list[object]] = {
            "all moves": ["--models", folder / "models"],
            "blunders": ["--models", folder / "models", "--blunders"],
            "centipawn loss": ["--candidates", folder / "references", "--centipawn-loss"],
        }
        for method, flags in methods.items():
            answers = [
                (name, maniera("identify", query, "--player", name, *flags)) for name, query in queries
            ]
            right = sum(answer["ranking"][0]["player"] == name for name, answer in answers)
            moves = sum(answer["positions"] for _, answer in answers) / len(answers)
            print(f"{method}: {right} of {len(answers)} right, from {moves:.0f} moves a query")


if __name__ == "__main__":
    main()
