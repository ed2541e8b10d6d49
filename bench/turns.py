"""Programs that take turns on one machine, so that its changes of pace hit them all alike."""

import contextlib
import math
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent

Contender = Callable[[], float]


class ContenderError(Exception):
    """No ratio can be given: the one that failed might have been the best."""


class Server:
    """A process that stays warm, and answers each line with the seconds that a piece of work took."""

    def __init__(self, *command: object) -> None:
        self.command = [str(word) for word in command]
        self.process = subprocess.Popen(
            self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def ask(self, question: object) -> float:
        assert self.process.stdin and self.process.stdout
        with contextlib.suppress(BrokenPipeError):
            print(question, file=self.process.stdin, flush=True)
        if not (answer := self.process.stdout.readline()):
            raise ContenderError(f"{' '.join(self.command)} stopped")
        return float(answer)

    def close(self) -> None:
        with contextlib.suppress(BrokenPipeError):
            self.process.communicate()


def take_turns(contenders: dict[str, Contender], rounds: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            times[name].append(seconds := contender())
            if not 0 < seconds < math.inf:
                raise ContenderError(f"{name or 'maniera'} measured {seconds}")
    return times


def ratios(above: list[float], below: list[float]) -> list[float]:
    return [a / b for a, b in zip(above, below, strict=True)]


def spread(values: list[float]) -> str:
    """The median and the range."""
    middle = statistics.median(values)
    style = ",.0f" if middle >= 100 else ".1f" if middle >= 10 else ".2f"
    return f"{middle:{style}} ({min(values):{style}} to {max(values):{style}})"
