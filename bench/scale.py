"""Measures how the program scales: with the games it passes over, with a store's size, and with ranks."""

import argparse
import itertools
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from turns import HERE, ratios, spread, take_turns

PROGRAM = HERE.parent / "build/bin/maniera"
BASE = HERE.parent / "examples/models/base-small.safetensors"


def begin(*words: object, stdin: int | None = None) -> subprocess.Popen[bytes]:
    quiet = subprocess.DEVNULL
    return subprocess.Popen([str(word) for word in words], stdin=stdin, stdout=quiet, stderr=quiet)


def kilobytes(process: subprocess.Popen[bytes], field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    assert found, "the program has stopped"
    return int(found[1])


def fed(pieces: Iterable[bytes], *words: object) -> str:
    """Pipes the pieces in, and tells the program's time and peak memory."""
    with tempfile.NamedTemporaryFile("r") as usage:
        process = begin("time", "-o", usage.name, "-f", "%U %S %M", PROGRAM, *words, stdin=subprocess.PIPE)
        assert process.stdin
        process.stdin.writelines(pieces)
        process.stdin.close()
        assert process.wait() == 0
        user, system, peak = map(float, usage.read().split())
    return f"{user + system:.0f} s of CPU, peak {peak / 1024:.0f} MB"


def renamed(files: list[Path], games: int) -> Iterator[bytes]:
    """So many games, going round the files with new names each time."""
    texts = [subprocess.run(["zstd", "-dcf", file], capture_output=True, check=True).stdout for file in files]
    for lap in itertools.count():
        for text in texts:
            for tag in (b'[White "', b'[Black "'):
                text = text.replace(tag, tag + b"%d " % lap).replace(tag + b'%d ?"' % lap, tag + b'?"')
            if text.count(b"[Event ") >= games:
                yield b"[Event ".join(text.split(b"[Event ")[: games + 1])
                return
            games -= text.count(b"[Event ")
            yield text


def picking(files: list[Path]) -> None:
    for games in (10**6, 10**7):
        pieces = itertools.chain(
            renamed(files[1:], games), [subprocess.check_output(["zstd", "-dcf", files[0]])]
        )
        print(
            f"{games:,} others:", fed(pieces, "evaluate", BASE, "-", "--player", files[0].name.split(".")[0])
        )


def start_up(out: Path, *words: object) -> str:
    """The time until the first step is saved; and in another run, the most private memory in ten seconds."""
    checkpoint = Path(f"{out}.checkpoint")
    command = [PROGRAM, *words, "--out", out, "--steps", 10**6, "--checkpoint-every"]
    started = time.monotonic()
    with begin(*command, 1) as process:
        while not checkpoint.exists():
            assert process.poll() is None
            time.sleep(0.002)
        seconds = time.monotonic() - started
        process.kill()
    checkpoint.unlink()
    private = 0
    with begin(*command, 10**6) as process:
        for _ in range(200):
            time.sleep(0.05)
            private = max(private, kilobytes(process, "RssAnon"))
        process.kill()
    return f"{seconds:.2f} s, {private / 1024:.0f} MB private"


def stores(files: list[Path], folder: Path) -> None:
    player = "0 " + files[0].name.split(".")[0]
    for games in (300_000, 3_000_000):
        store = folder / f"{games}.store"
        if not store.exists():
            print(f"{games:,} games: prepare", fed(renamed(files, games), "prepare", "-", "--out", store))
        print(f"{games:,} games in {store.stat().st_size / 1e6:.0f} MB")
        for name, command in {
            "pretrain": ["pretrain", store],
            "style train": ["style", "train", store],
            "style train, GE2E": ["style", "train", store, "--loss", "ge2e"],
            "finetune": ["finetune", store, "--player", player, "--base", BASE],
        }.items():
            print(f"  {name}: {start_up(folder / 'out', *command)}", flush=True)


def ranks(command: list[str]) -> None:
    os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")

    def seconds(*launcher: object) -> float:
        with tempfile.TemporaryDirectory() as folder:
            started = time.monotonic()
            assert begin(*launcher, PROGRAM, *command, "--threads", 1, "--out", f"{folder}/out").wait() == 0
            return time.monotonic() - started

    times = take_turns({"one": seconds, "two": partial(seconds, "mpirun", "-n", 2)}, 3)
    gain = spread(ratios(times["one"], times["two"]))
    print(f"one process {spread(times['one'])} s; two ranks are {gain} times as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(dest="part", required=True)
    for name in ("picking", "stores"):
        part = parts.add_parser(name)
        part.add_argument(
            "files", nargs="+", type=Path, help="PGN, plain or zstd; the first is named as its player"
        )
    part.add_argument("--keep", type=Path, help="a folder that keeps the stores for another run")
    parts.add_parser("ranks").add_argument("command", nargs=argparse.REMAINDER, help="a training command")
    options = parser.parse_args()
    if options.part == "picking":
        picking(options.files)
    elif options.part == "ranks":
        ranks(options.command)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            stores(options.files, options.keep or Path(scratch))


if __name__ == "__main__":
    main()
