"""Go by other means: sgfmill's board with plain flood fills on top, and GNU Go."""

import os
import random
import shutil
import subprocess

import numpy as np
import pytest
from sgfmill import boards, common, sgf
from support import ROOT

TOOL = ROOT / "build/bin/go_tool"
OTHER = {"b": "w", "w": "b"}


def tool(job, text=b""):
    data = text.encode() if isinstance(text, str) else text
    output = subprocess.run([TOOL, job], input=data, capture_output=True, check=True).stdout
    return [line.split("\t") for line in output.decode().splitlines()]


def cells(size):
    """sgfmill's points, which count rows from the bottom, in our order."""
    return [(row, column) for row in reversed(range(size)) for column in range(size)]


def digits(board):
    return "".join({"b": "0", "w": "1", None: "2"}[board.get(*point)] for point in cells(board.side))


def beside(board, point, steps=((0, 1), (1, 0), (0, -1), (-1, 0))):
    near = ((point[0] + down, point[1] + right) for down, right in steps)
    return [each for each in near if 0 <= min(each) and max(each) < board.side]


def chain(board, point):
    """Its stones and its liberties."""
    stones, liberties = [point], set()
    for stone in stones:
        for near in beside(board, stone):
            if board.get(*near) is None:
                liberties.add(near)
            elif board.get(*near) == board.get(*point) and near not in stones:
                stones.append(near)
    return stones, liberties


def after(board, ko, colour, point):
    """The board and its ko point after a move, or None if the move is illegal."""
    if point == ko or board.get(*point):
        return None
    board = board.copy()
    ko = board.play(*point, colour)
    return (board, ko) if board.get(*point) else None


def is_eye(board, colour, point):
    corners = beside(board, point, ((1, 1), (1, -1), (-1, 1), (-1, -1)))
    cuts = sum(board.get(*corner) == OTHER[colour] for corner in corners)
    walled = all(board.get(*near) == colour for near in beside(board, point))
    return walled and cuts <= (1 if len(corners) == 4 else 0)


def random_moves(size, length, seed, locality=0.0):
    """Legal moves that fill no eye. With `locality`, that share of them answers the last one."""
    dice = random.Random(seed)
    board, ko, moves = boards.Board(size), None, []
    for number in range(length):
        colour, points = "bw"[number % 2], dice.sample(cells(size), size * size)
        if moves and moves[-1][1] and dice.random() < locality:
            points = beside(board, moves[-1][1]) + points
        legal = (p for p in points if not is_eye(board, colour, p) and after(board, ko, colour, p))
        point = None if dice.random() < 0.02 else next(legal, None)
        board, ko = after(board, ko, colour, point) if point else (board, None)
        moves.append((colour, point))
    return moves


def as_sgf(size, moves, **tags):
    game = sgf.Sgf_game(size)
    for name, value in tags.items():
        game.root.set(name, value)
    for colour, point in moves:
        game.extend_main_sequence().set_move(colour, point)
    return game.serialise().decode()


def positions(size, moves):
    """The board, the ko point and the mover before each move."""
    board, ko = boards.Board(size), None
    for colour, point in moves:
        yield board, ko, colour
        board, ko = after(board, ko, colour, point) if point else (board, None)


def planes(board, ko, colour, past):
    """AlphaGo's 48 planes without the ladders, then Clark and Storkey's 8."""
    result = np.zeros((56, board.side**2), int)
    result[[3, 55]] = 1
    enemies = digits(board).count("1" if colour == "b" else "0")
    for cell, point in enumerate(cells(board.side)):
        stone = board.get(*point)
        found = [2 if stone is None else int(stone != colour)]
        if stone:
            liberties = len(chain(board, point)[1])
            age = [move for _, move in reversed(past)].index(point)
            found += [4 + min(age, 7), 11 + min(liberties, 8), 47 + 3 * found[0] + min(liberties, 3)]
        elif played := after(board, ko, colour, point):
            stones, liberties = chain(played[0], point)
            captured = enemies - digits(played[0]).count("1" if colour == "b" else "0")
            found += [20 + min(captured, 7), 35 + min(len(liberties), 8)]
            found += [27 + min(len(stones), 8)] * (len(liberties) == 1)
            found += [46] * (not is_eye(board, colour, point))
        result[found + [54] * (point == ko), cell] = 1
    return result


def gnugo(commands):
    """Its answer to each GTP command, or None for a refusal."""
    program = shutil.which("gnugo", path=os.environ["PATH"] + ":/usr/games")
    if not program:
        pytest.skip("needs GNU Go")
    output = subprocess.run(
        [program, "--mode", "gtp", "--positional-superko"],
        input="\n".join(commands) + "\n",
        capture_output=True,
        text=True,
    ).stdout
    return [part[1:].split() if part[0] == "=" else None for part in output.strip().split("\n\n")]


def named(bits, size):
    return {common.format_vertex(point) for point, bit in zip(cells(size), bits, strict=True) if bit == "1"}
