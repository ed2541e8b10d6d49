"""Sets our Maia training step beside PyTorch's, taking turns so that both see the same machine.

Run it with a Python that has PyTorch, after tests/run.sh has built build/bin/maniera_bench.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


class Peer:
    """A PyTorch process that stays warm between turns."""

    def __init__(self, setting: str, threads: int) -> None:
        command = [sys.executable, str(HERE / "torch_maia.py"), setting, f"--threads={threads}"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.speed(steps=3)

    def speed(self, steps: int) -> float:
        assert self.process.stdin and self.process.stdout
        print(steps, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            sys.exit("the PyTorch peer stopped; is torch installed for this Python?")
        return float(answer)


def our_speed(program: Path) -> float:
    command = [str(program), "--benchmark_filter=maia_training_step/256", "--benchmark_format=json"]
    report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return float(report["benchmarks"][0]["items_per_second"])


def spread(values: list[float], decimals: int) -> str:
    return (
        f"{statistics.median(values):.{decimals}f} ({min(values):.{decimals}f} to {max(values):.{decimals}f})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--settings", nargs="+", default=["eager", "channels-last", "compiled"])
    parser.add_argument("--program", type=Path, default=HERE.parent / "build/bin/maniera_bench")
    options = parser.parse_args()
    if not options.program.exists():
        sys.exit(f"{options.program} is missing; tests/run.sh builds it")

    threads = len(os.sched_getaffinity(0))
    peers = {setting: Peer(setting, threads) for setting in options.settings}
    ours: list[float] = []
    theirs: dict[str, list[float]] = {setting: [] for setting in peers}
    for _ in range(options.rounds):
        ours.append(our_speed(options.program))
        for setting, peer in peers.items():
            theirs[setting].append(peer.speed(steps=4))

    print(f"Batch 256 on {threads} threads; median (range) of {options.rounds} rounds\n")
    print("| Program | Positions a second | maniera's speed over it |\n|---|---|---|")
    print(f"| maniera | {spread(ours, 0)} | |")
    for setting, speeds in theirs.items():
        ratios = [our / their for our, their in zip(ours, speeds, strict=True)]
        print(f"| PyTorch, {setting} | {spread(speeds, 0)} | {spread(ratios, 2)} |")


if __name__ == "__main__":
    main()
