"""Positions and games in the forms that Python has them. python-chess is never imported, only recognised."""

from __future__ import annotations

import functools
import operator
import os
import sys
from collections.abc import Iterable, Mapping
from typing import IO, TYPE_CHECKING, SupportsIndex, TypeAlias, TypedDict, Union, cast

from ._errors import InputError

if TYPE_CHECKING:
    import chess
    import chess.pgn

    from . import _native

StrPath: TypeAlias = Union[str, "os.PathLike[str]"]  # noqa: UP007
Moves: TypeAlias = Union[str, Iterable[Union[str, "chess.Move"]]]  # noqa: UP007


class Question(TypedDict, total=False):
    fen: str | None
    moves: Moves | None
    rating: int | None
    opponent_rating: int | None


Position: TypeAlias = Union[str, Question, "chess.Board", "chess.pgn.GameNode"]  # noqa: UP007
GameSource: TypeAlias = Union[StrPath, bytes, IO[str], IO[bytes], "chess.pgn.Game"]  # noqa: UP007


def is_a(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


# python-chess takes a third of a prediction's time to write a FEN and moves, so the usual ones are ready.
_SQUARES = [file + rank for rank in "12345678" for file in "abcdefgh"]
_STEPS = [[start + end for end in _SQUARES] for start in _SQUARES]


_state_of = operator.attrgetter(
    *"pawns knights bishops rooks queens kings occupied_co".split(),
    *"turn castling_rights ep_square halfmove_clock fullmove_number".split(),
)


@functools.cache
def _standard_start() -> object:
    return _state_of(sys.modules["chess"].Board())


def _line_of(board: chess.Board) -> tuple[str | None, str]:
    if board.uci_variant != "chess" or board.chess960:
        raise InputError("the board is of a variant; maniera knows standard chess only")
    root = board.root()
    moves = [
        move.uci()
        if move.promotion or move.from_square == move.to_square
        else _STEPS[move.from_square][move.to_square]
        for move in board.move_stack
    ]
    line = " ".join(moves)
    if moves and not _follows(board, root, line):
        raise InputError("the board's turn or castling rights do not follow from its moves; give board.fen()")
    return None if _state_of(root) == _standard_start() else root.fen(en_passant="fen"), line


_CASTLINGS = (1, "a1", "e1"), (1 << 7, "h1", "e1"), (1 << 56, "a8", "e8"), (1 << 63, "h8", "e8")


def _follows(board: chess.Board, root: chess.Board, line: str) -> bool:
    """python-chess keeps a board's moves when these two are set by hand."""
    unmoved = sum(right for right, rook, king in _CASTLINGS if rook not in line and king not in line)
    rights = root.clean_castling_rights() & unmoved
    return board.turn == root.turn ^ len(board.move_stack) % 2 and board.castling_rights == rights


def _text_of(moves: Moves | None) -> str | None:
    if moves is None or isinstance(moves, str):
        return moves
    words = []
    for move in moves:
        if not isinstance(move, str) and not is_a(move, "chess", "Move"):
            raise TypeError(f"a move is a str or python-chess's move, not {type(move).__name__}")
        words.append(str(move))
    return " ".join(words)


def whole(name: str, value: SupportsIndex, least: int = 0, bits: int = 31) -> int:
    if not hasattr(value, "__index__") or not least <= operator.index(value) < 2**bits:
        raise InputError(f"{name} must be a whole number of {least} or more, below 2**{bits}, not {value!r}")
    return operator.index(value)


def positive(name: str, value: SupportsIndex | None) -> int:
    """To the library, 0 is none."""
    return 0 if value is None else whole(name, value, 1)


def asked(
    position: Position | None = None,
    /,
    fen: str | None = None,
    moves: Moves | None = None,
    rating: int | None = None,
    opponent_rating: int | None = None,
) -> _native.Position:
    """`moves` are played from the position."""
    moves = _text_of(moves)
    if position is not None:
        if fen is not None:
            raise TypeError("give a position or a fen, not both")
        earlier: Moves | None = None
        if isinstance(position, str):
            fen = position
        elif isinstance(position, Mapping):
            if unknown := position.keys() - Question.__annotations__.keys():
                raise TypeError(
                    f"a position has no key {min(unknown)!r}, only fen, moves, rating and opponent_rating"
                )
            fen, earlier = position.get("fen"), position.get("moves")
            rating = position.get("rating") or rating
            opponent_rating = position.get("opponent_rating") or opponent_rating
        elif is_a(position, "chess", "Board"):
            fen, earlier = _line_of(cast("chess.Board", position))
        elif is_a(position, "chess.pgn", "GameNode"):
            fen, earlier = _line_of(board_of(cast("chess.pgn.GameNode", position)))
        else:
            raise TypeError(
                f"a position is a FEN, a dict, or python-chess's board or game, not {type(position).__name__}"
            )
        if earlier is not None:
            moves = f"{_text_of(earlier)} {moves or ''}"
    if not isinstance(fen, str | None):
        raise TypeError(f"a FEN is a str, not {type(fen).__name__}")
    return (
        None if fen is None else fen.encode(),
        None if moves is None else moves.encode(),
        positive("rating", rating),
        positive("opponent_rating", opponent_rating),
    )


def _intact(game: chess.pgn.Game) -> chess.pgn.Game:
    if game.errors:
        raise InputError(f"python-chess could not read all of the game: {game.errors[0]}")
    return game


def board_of(node: chess.pgn.GameNode) -> chess.Board:
    """A whole game stands for its end, and a later node for itself."""
    return (_intact(node.game()).end() if node.parent is None else node).board()


def positions_before_moves(game: chess.pgn.Game, with_ratings: bool) -> list[Position]:
    fen, line = _line_of(board_of(game))
    moves = line.split()
    tags = [game.headers.get(tag, "") for tag in ("BlackElo", "WhiteElo")]
    ratings = [int(tag) or None if with_ratings and tag.isdecimal() else None for tag in tags]
    movers = [(game.turn() + ply) % 2 for ply in range(len(moves))]
    return [
        Question(fen=fen, moves=moves[:ply], rating=ratings[mover], opponent_rating=ratings[1 - mover])
        for ply, mover in enumerate(movers)
    ]


def game_sources(games: GameSource | Iterable[GameSource]) -> tuple[list[bytes], bool]:
    """Paths or contents, and whether they are paths."""
    is_one = (
        isinstance(games, str | os.PathLike | bytes)
        or hasattr(games, "read")
        or is_a(games, "chess.pgn", "Game")
    )
    paths, contents, parsed = [], [], []
    for source in cast("Iterable[GameSource]", [games] if is_one else games):
        if isinstance(source, str | os.PathLike):
            paths.append(os.fsencode(source))
        elif isinstance(source, bytes):
            contents.append(source)
        elif is_a(source, "chess.pgn", "Game"):
            parsed.append(str(_intact(cast("chess.pgn.Game", source))))
        elif hasattr(source, "read"):
            content = source.read()
            contents.append(content.encode() if isinstance(content, str) else content)
        else:
            raise TypeError(
                f"games are paths, bytes, open files or python-chess's games, not {type(source).__name__}"
            )
    if parsed:
        contents.append("\n\n".join(parsed).encode())
    if paths and contents:
        raise TypeError("give games as paths or in memory, not both")
    return paths or contents, bool(paths)
