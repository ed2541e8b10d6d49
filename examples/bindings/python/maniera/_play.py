"""Models, their predictions, and games against them."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._inputs import Moves, Position, StrPath, asked, is_a, positions_before_moves, whole

if TYPE_CHECKING:
    import chess
    import chess.pgn

Precision: TypeAlias = Literal["fp32", "bf16", "int16", "int8", "auto"]

MODELS = Path(__file__).parent / "share/maniera/models"
_native.set_models_folder(os.fsencode(MODELS))


@dataclass(frozen=True, eq=False)
class Prediction:
    policy: dict[str, float]
    """The probability of each legal move in UCI, likeliest first. Empty at mate and stalemate."""
    wdl: NDArray[np.float64]
    """A win, a draw and a loss for the side to move."""


class Predictions:
    """Of many positions. Those of position i are `moves[offsets[i]:offsets[i + 1]]`, likeliest first."""

    def __init__(self, columns: _native.Columns) -> None:
        letters, self.probabilities, self.offsets, wdl = columns
        self.moves: NDArray[np.str_] = letters.view("U5")
        self.wdl = wdl.reshape(-1, 3)

    @property
    def best(self) -> NDArray[np.str_]:
        """Each position's likeliest move, or "" if it has none."""
        return np.where(np.diff(self.offsets) > 0, np.append(self.moves, "")[self.offsets[:-1]], "")

    def __len__(self) -> int:
        return len(self.wdl)

    def __getitem__(self, number: int) -> Prediction:
        number = range(len(self))[operator.index(number)]
        own = slice(*self.offsets[number : number + 2])
        policy = zip(self.moves[own].tolist(), self.probabilities[own].tolist(), strict=True)
        return Prediction(dict(policy), self.wdl[number])

    def __iter__(self) -> Iterator[Prediction]:
        return map(self.__getitem__, range(len(self)))


class Session:
    """One game. `Model.session` starts it."""

    def __init__(self, native: _native.Session) -> None:
        self._native = native

    def play(self, move: str | chess.Move) -> None:
        """In SAN or UCI, for either side. An illegal move changes nothing."""
        self._native.play(str(move).encode())

    def undo(self) -> None:
        self._native.undo()

    def choose(self) -> str:
        """Draws a move without playing it. The draw follows from the seed and the position."""
        return self._native.choose()

    def predict(self) -> Prediction:
        return Predictions(self._native.predict())[0]

    @property
    def fen(self) -> str:
        return self._native.state()[0]

    @property
    def ending(self) -> str | None:
        """Such as "checkmate" or "repetition"; None while the game goes on."""
        return self._native.state()[1]


class Model:
    """A Maia or a Maia-3, from `load`. Threads may share it."""

    def __init__(self, native: _native.Model) -> None:
        self._native = native

    def predict(
        self,
        position: Position | None = None,
        *,
        fen: str | None = None,
        moves: Moves | None = None,
        rating: int | None = None,
        opponent_rating: int | None = None,
    ) -> Prediction:
        """After `moves` from the position, which by default is the start. Ratings are for a Maia-3."""
        return Predictions(self._native.predict([asked(position, fen, moves, rating, opponent_rating)]))[0]

    def predict_batch(
        self,
        positions: Iterable[Position] | chess.pgn.Game,
        *,
        rating: int | None = None,
        opponent_rating: int | None = None,
    ) -> Predictions:
        """A game of python-chess stands for the position before each move, with the ratings in its tags."""
        if is_a(positions, "chess.pgn", "Game"):
            if rating is not None or opponent_rating is not None:
                raise TypeError("a game's ratings are those of its tags WhiteElo and BlackElo")
            positions = positions_before_moves(
                cast("chess.pgn.Game", positions), self.setting("kind") == "maia3"
            )
        elif isinstance(positions, str | Mapping):
            raise TypeError("predict_batch takes a list of positions; predict takes one")
        given = list(cast("Iterable[Position]", positions))
        if any(one is None for one in given):
            raise TypeError("a position is None; the start is {}")
        return Predictions(
            self._native.predict([asked(one, None, None, rating, opponent_rating) for one in given])
        )

    def session(
        self,
        position: Position | None = None,
        *,
        fen: str | None = None,
        moves: Moves | None = None,
        temperature: float = 1,
        seed: int = 0,
        rating: int | None = None,
        opponent_rating: int | None = None,
    ) -> Session:
        """At temperature 1 it chooses each move as often as it expects it, and at 0 the likeliest."""
        return Session(
            self._native.session(
                asked(position, fen, moves, rating, opponent_rating),
                float(temperature),
                whole("seed", seed, bits=64),
            )
        )

    def setting(self, key: str) -> str | None:
        """What its file says, such as "kind" or "license"."""
        return self._native.setting(key.encode())


def load(
    source: StrPath | bytes = MODELS / "base-small.safetensors",
    *,
    threads: int = 0,
    precision: Precision = "fp32",
) -> Model:
    """Opens a model's file, its bytes, or a name such as "maia3-5m". With 0 threads it takes all cores."""
    is_path = not isinstance(source, bytes)
    return Model(_native.load(os.fsencode(source), is_path, whole("threads", threads), precision.encode()))
