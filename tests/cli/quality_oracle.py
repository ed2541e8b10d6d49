"""Move quality worked out with python-chess and NumPy, and games that have evaluations."""

import io
import sys

import chess.pgn
import numpy as np
from mock_engine import pawns_for_white
from support import ROOT

MOCK = f"{sys.executable} {ROOT / 'tests/cli/mock_engine.py'}"


def parse_games(text):
    stream = io.StringIO(text)
    return list(iter(lambda: chess.pgn.read_game(stream), None))


def annotated(text, pawns=pawns_for_white):
    """With pawns(board) as each move's [%eval]."""
    games = parse_games(text)
    for game in games:
        board = game.board()
        for node in game.mainline():
            board.push(node.move)
            node.comment = f"[%eval {pawns(board):.2f}]"
    return "\n\n".join(map(str, games)) + "\n"


def own_moves(text, player, min_ply):
    """The node after each of the player's moves."""
    for game in parse_games(text):
        side = game.headers["White"] == player
        yield from (
            node for ply, node in enumerate(game.mainline()) if node.turn() != side and ply >= min_ply
        )


def swings(text, player, min_ply):
    """The mover's centipawns before and after each move."""
    return [
        np.clip(
            [at.eval().pov(not node.turn()).score(mate_score=10**5) for at in (node.parent, node)],
            -1000,
            1000,
        )
        for node in own_moves(text, player, max(min_ply, 1))
    ]


def grade(swing):
    pawns = [-10, -5, -3, -2, -1, 1, 2, 3, 5, 10]
    before, after = np.interp(swing / 100, pawns, [17, 29, 36, 39, 45, 63, 68, 71, 76, 85])
    loss = round(before - after, 6)
    return "blunder" if loss > 10 else "small error" if loss > 2 else "best"
