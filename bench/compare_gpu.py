"""Sets our training steps on a GPU beside our cuDNN path and PyTorch. gpu_check.sh runs it."""

import argparse
import importlib.util
import subprocess
import sys
from functools import partial

from turns import HERE, Contender, ContenderError, Server, ratios, spread, take_turns

WORKS = ["maia", "default", "style"]
OURS = ["bf16 fused", "tf32 fused", "fp32 fused", "bf16 unfused", "bf16 cudnn"]


def style_players() -> int:
    """The paper's 40, or as many as let our step and PyTorch's fit on the card together."""
    query = ["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    return max(2, min(40, int(subprocess.check_output(query).split()[0]) // 1900))


def compare(program: str, work: str, tiny: bool) -> list[str]:
    """Returns what failed."""
    players = 2 if tiny or work != "style" else style_players()
    budget = 0.01 if tiny else 0.3
    ours = Server(program, "timings", *["tiny"] * tiny)
    failures = []
    # The other steps are measured on fewer paths; the style step needs 18 GB and a second to start.
    paths = OURS if work == "maia" else [OURS[0], OURS[-1]]

    def seconds_of(path: str) -> float:
        return ours.ask(f"{work} {path} {players} {budget}")

    # Alone first, so that a peer that fails or hangs takes none of our figures with it.
    contenders: dict[str, Contender] = {}
    for path in paths:
        try:
            print(f"{work} step, maniera, {path}: {1e3 * seconds_of(path):.4g} ms", flush=True)
            contenders[f"maniera, {path}"] = partial(seconds_of, path)
        except ContenderError as error:
            failures.append(f"{work} step, maniera, {path}: {error}")
            ours = Server(program, "timings", *["tiny"] * tiny)
    has_peer = importlib.util.find_spec("torch") is not None
    if not has_peer:
        print("skipped: the comparison, for want of PyTorch")
    options = (
        ["--device=cpu", "--tiny", "--players=2", "--games=2"]
        if tiny
        else ["--device=cuda", f"--players={players}"]
    )
    for setting in ("channels-last", "compiled") if has_peer and contenders else ():
        peer = Server(
            sys.executable,
            HERE / "torch_steps.py",
            work.replace("style", "paper"),
            setting,
            "--bf16",
            *options,
        )
        # One peer at a time: two of the style encoder's would not fit beside ours.
        name = "PyTorch, bf16, " + ("compiled, CUDA graph" if setting == "compiled" else "eager")
        try:
            peer.ask(0)
            times = take_turns(contenders | {name: partial(peer.ask, budget)}, rounds=3)
        except ContenderError as error:
            failures.append(f"{work} step, {name}: {error}")
            continue
        finally:
            peer.close()
        first = next(iter(times.values()))
        print(f"\n| {work} step | Milliseconds | Over the first row |\n|---|---|---|")
        for row, seconds in times.items():
            print(
                f"| {row} | {spread([1e3 * each for each in seconds])} | {spread(ratios(seconds, first))} |"
            )
        contenders = dict(list(contenders.items())[:1])
    ours.close()
    return failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("size", nargs="?", choices=["tiny"])
    parser.add_argument("--only", nargs="+", choices=WORKS, default=WORKS)
    options = parser.parse_args()
    failures = [
        line for work in options.only for line in compare(options.program, work, options.size == "tiny")
    ]
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
