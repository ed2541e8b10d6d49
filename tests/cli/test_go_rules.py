"""Go's rules and a network's planes, beside sgfmill and GNU Go."""

import random

import numpy as np
import pytest
from go_oracle import as_sgf, cells, digits, gnugo, named, planes, positions, random_moves, tool
from sgfmill.common import format_vertex, move_from_vertex

LADDER_CAPTURE, LADDER_ESCAPE = 3 + 44, 3 + 45


def play(colour, point):
    return f"play {colour} {format_vertex(point)}"


@pytest.mark.parametrize(("size", "length", "stride"), [(9, 200, 1), (12, 260, 9), (19, 520, 65)])
def test_stones_scores_and_planes_match_sgfmill(size, length, stride):
    moves = random_moves(size, length, seed=size)
    ours = tool("positions", as_sgf(size, moves, KM=6.5))
    used = np.zeros(56, bool)
    for ply, ((board, ko, colour), fields) in enumerate(zip(positions(size, moves), ours, strict=True)):
        assert (fields[0], float(fields[2])) == (digits(board), board.area_score() - 6.5)
        if ply % stride == 0:
            found = np.array([list(map(int, plane)) for plane in fields[3:-1]])
            found[44:46] = 0
            assert np.array_equal(found, planes(board, ko, colour, moves[:ply])), ply
            used |= found.any(1)
    assert used.sum() > 45


def test_legal_moves_match_gnu_go_under_superko():
    barred_by_superko = 0
    for seed in range(12):
        moves = random_moves(9, 220, seed)
        ours = tool("positions", as_sgf(9, moves))
        steps = [line for move in moves for line in (f"all_legal {move[0]}", play(*move))]
        answers = gnugo(["boardsize 9", *steps])[1:]
        for fields, legal, played in zip(ours, answers[::2], answers[1::2], strict=True):
            assert named(fields[1], 9) == set(legal)
            by_the_board = set().union(*(named(plane, 9) for plane in fields[3 + 20 : 3 + 28]))
            barred_by_superko += len(by_the_board - set(legal))
            if played is None:
                break
    assert barred_by_superko > 0


def test_fixed_handicaps_match_gnu_go():
    ours = tool("handicaps")
    steps = [f"boardsize {row[0]}\nclear_board\nfixed_handicap {len(row) - 1}" for row in ours]
    assert len(ours) == 63 and [set(row[1:]) for row in ours] == list(map(set, gnugo(steps)[2::3]))


def test_ladders_match_gnu_go():
    """White's D4 runs up to the right, toward a few scattered stones."""
    dice, caught = random.Random(0), []
    start = [
        (colour, move_from_vertex(name, 19))
        for colour, name in zip("wbbb", ("D4", "C4", "D3", "E3"), strict=True)
    ]
    path = [point for point in cells(19) if min(point) > 6 and abs(point[0] - point[1]) < 5]
    games = [start + [(dice.choice("bw"), point) for point in dice.sample(path, 2)] for _ in range(60)]
    steps = [
        line for moves in games for line in ("clear_board", *(play(*m) for m in moves), "ladder_attack D4")
    ]
    atari = ("b", move_from_vertex("D5", 19))
    for moves, answer in zip(games, gnugo(steps)[7::8], strict=True):
        before, after = tool("positions", as_sgf(19, [*moves, atari, ("w", None)]))[-2:]
        caught.append(answer[0] == "1")
        assert ("D5" in named(before[LADDER_CAPTURE], 19)) == caught[-1], moves
        assert ("E4" in named(after[LADDER_ESCAPE], 19)) != caught[-1], moves
    assert 10 < sum(caught) < 50
