"""Fine-tuning, style and identification."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import InputError
from ._inputs import GameSource, StrPath, game_sources, positive, whole
from ._play import Precision


class Progress(NamedTuple):
    stage: str
    done: int
    total: int
    """0 where it is unknown."""
    loss: float | None


OnProgress: TypeAlias = Callable[[Progress], object]


class Score(NamedTuple):
    accuracy: float
    nll: float


@dataclass(frozen=True)
class Report:
    """The scores are of the test games, from ply 10 on."""

    player: str
    out: Path
    base: Score
    personal: Score
    gain_interval: tuple[float, float]
    """Of the accuracy, at 95%; NaN with under ten test games."""
    train_games: int
    validation_games: int
    test_games: int
    test_positions: int
    steps: int


class Match(NamedTuple):
    player: str
    score: float
    probability: float


@dataclass(frozen=True)
class Identification:
    answer: str | None
    """None for "none of these"."""
    probability_of_none: float
    ranking: list[Match]


def _listener(progress: OnProgress | None) -> _native.Listener:
    if progress is None:
        return None
    return lambda stage, done, total, loss: progress(
        Progress(stage, int(done), int(total), None if math.isnan(loss) else loss)
    )


def _path(path: StrPath | None) -> bytes | None:
    return None if path is None else os.fsencode(path)


def _read(
    games: GameSource | Iterable[GameSource], player: str | None, progress: OnProgress | None
) -> _native.Games:
    if not isinstance(player, str | None):
        raise TypeError(f"the player is one name, not {type(player).__name__}")
    return _native.read_games(
        *game_sources(games), None if player is None else player.encode(), _listener(progress)
    )


def finetune(
    games: GameSource | Iterable[GameSource],
    out: StrPath,
    *,
    player: str | None = None,
    base: StrPath | int | None = None,
    steps: int | None = None,
    batch_size: int | None = None,
    rate: float | None = None,
    split: Literal["random", "future"] = "random",
    seed: int = 0,
    resume: bool = False,
    threads: int = 0,
    precision: Precision = "auto",
    progress: OnProgress | None = None,
) -> Report:
    """Saves a personal model as `out`, as the command `maniera finetune` does.

    `base` is a model, a folder of them, a rating or "shipped"; by default the nearest official Maia is
    downloaded. Ctrl-C, or an exception in `progress`, saves a checkpoint from which `resume` goes on.
    """
    if split not in ("random", "future"):
        raise InputError(f"the split is 'random' or 'future', not {split!r}")
    if rate is not None and not rate > 0:
        raise InputError(f"the rate must be positive, not {rate}")
    sizes = positive("steps", steps), positive("batch_size", batch_size)
    recipe = *sizes, float(rate or 0), whole("seed", seed, bits=64), split == "future", bool(resume)
    threads = whole("threads", threads)
    read = _read(games, player, progress)
    start = _path(str(base) if isinstance(base, int) else base)
    before, after, interval, counts = _native.finetune(
        read, start, os.fsencode(out), recipe, threads, precision.encode(), _listener(progress)
    )
    return Report(read.describe()[0], Path(out), Score(*before), Score(*after), interval, *counts)


def style_vector(
    games: GameSource | Iterable[GameSource],
    *,
    player: str | None = None,
    k: int = 0,
    encoder: StrPath | None = None,
    threads: int = 0,
    progress: OnProgress | None = None,
) -> NDArray[np.float32]:
    """The player's unit vector, without their first k moves."""
    return _native.style_vector(
        _read(games, player, progress),
        _path(encoder),
        whole("k", k),
        whole("threads", threads),
        _listener(progress),
    )


def identify(
    games: GameSource | Iterable[GameSource],
    candidates: StrPath,
    *,
    player: str | None = None,
    k: int | None = None,
    encoder: StrPath | None = None,
    threads: int = 0,
    progress: OnProgress | None = None,
) -> Identification:
    """Ranks the players of a folder, a store or a gallery, as the command `maniera identify` does."""
    answer, none, matches = _native.identify(
        _read(games, player, progress),
        os.fsencode(candidates),
        _path(encoder),
        -1 if k is None else whole("k", k),
        whole("threads", threads),
        _listener(progress),
    )
    return Identification(answer, none, [Match(*match) for match in matches])
