"""A UCI engine that counts material and moves, and plays the first move by name, or has a given fault."""

import sys
import time

import chess


def pawns_for_white(board):
    values = {chess.PAWN: 1, chess.KNIGHT: 3, chess.BISHOP: 3, chess.ROOK: 5, chess.QUEEN: 9}
    mobility = board.legal_moves.count() * (0.03 if board.turn else -0.03)
    return mobility + sum(
        value * (len(board.pieces(piece, chess.WHITE)) - len(board.pieces(piece, chess.BLACK)))
        for piece, value in values.items()
    )


def choice(board):
    return min(move.uci() for move in board.legal_moves)


def search(board, fault):
    if fault == "dies":
        sys.exit("out of cheese")
    if fault == "hangs":
        time.sleep(60)
    while fault == "babbles":
        print("info nodes 1")
    if fault != "scoreless":
        print("info depth 1 score cp 777")
        print(
            "info depth 2 multipv 1 score cp", round(pawns_for_white(board) * (100 if board.turn else -100))
        )
        print("info depth 2 multipv 2 score mate -1\ninfo string score cp 5")
    print("bestmove", "a1a1" if fault == "illegal" else choice(board))


def main(fault=None):
    for line in sys.stdin:
        start, _, moves = line.strip().partition(" moves ")
        if start == "uci" and fault != "silent":
            print("id name Mock <i>1</i>\nuciok")
        elif start == "isready":
            print("readyok")
        elif start.startswith("position"):
            board = chess.Board(start.partition(" fen ")[2] or chess.STARTING_FEN)
            for move in moves.split():
                board.push_uci(move)
        elif start.startswith("go depth"):
            search(board, fault)
        sys.stdout.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
