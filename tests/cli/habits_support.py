"""Players who are drawn from a model, and slips worked out with python-chess."""

import json
import random

import chess
from support import run


def game_text(moves, side="White", player="sim", **tags):
    lines = [f'[{name} "{value}"]' for name, value in ({side: player} | tags).items()]
    return "\n".join(lines) + f"\n\n{moves} {tags.get('Result', '*')}\n\n"


def drawn_from(model, games, plies, lapse=None, seed=0):
    """`lapse(board, dice)` may give the player's move in place of the model's draw."""
    dice, boards = random.Random(seed), [chess.Board() for _ in range(games)]
    for _ in range(plies):
        playing = [(number, board) for number, board in enumerate(boards) if any(board.legal_moves)]
        lines = [json.dumps({"moves": [move.uci() for move in board.move_stack]}) for _, board in playing]
        answers = run("predict", model, "--positions", "-", stdin="\n".join(lines)).stdout.splitlines()
        for (number, board), line in zip(playing, answers, strict=True):
            policy = json.loads(line)["policy"]
            move = lapse(board, dice) if lapse and board.turn == (number % 2 == 0) else None
            board.push(move or chess.Move.from_uci(dice.choices(list(policy), list(policy.values()))[0]))
    texts = (chess.Board().variation_san(board.move_stack) for board in boards)
    return "".join(game_text(text, ("White", "Black")[number % 2]) for number, text in enumerate(texts))


def mates(board):
    def is_mate(move):
        board.push(move)
        found = board.is_checkmate()
        board.pop()
        return found

    return {move.uci() for move in board.legal_moves if board.gives_check(move) and is_mate(move)}
