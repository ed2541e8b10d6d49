#!/usr/bin/env python3
"""Prints as JSON what can be counted of the bf16 CUDA kernels without a GPU. A count over its budget fails.

It reads the objects in build/, which it brings up to date; tests/run.sh sets that folder up.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

from machine_code import cuobjdump, instructions_per_mma, kernels_in

BUILD = Path(__file__).resolve().parents[1] / "build"
KERNELS = {
    "conv": ("stack_forward_kernel", "stack_backward_kernel"),
    "weight_gradient": ("stack_weight_sum_kernel",),
    "attention": ("window_attention_kernel", "window_attention_backward_kernel"),
}
MOST = {
    "maia_launches": 80,
    "maia_default_launches": 30,
    "conv_instructions_per_mma": 3,
    "weight_gradient_instructions_per_mma": 4,
    "attention_instructions_per_mma": 10,
    "style_device_gb": 18,
    "most_shared_kb": 99,
    "local_bytes": 0,
}
LEAST = {"maia_wide_share": 0.9, "maia_default_wide_share": 0.9, "style_wide_share": 0.9}


def figures_of(*command: str) -> dict[str, float]:
    lines = subprocess.check_output([BUILD / "bin" / command[0], *command[1:]], text=True).splitlines()
    return {name: json.loads(value) for name, value in map(str.split, lines)}


def machine_code_figures() -> dict[str, float]:
    """Of an H100's code, and of the worst kernel of each kind."""
    library = next(BUILD.rglob("libmaniera_cuda.a"))
    usage = dict(
        re.findall(
            r"Function (\S+):\s+REG:\d+ STACK:(\d+)",
            cuobjdump(BUILD, "-res-usage", "-arch", "sm_90", library),
        )
    )
    figures = {"local_bytes": float(max(map(int, usage.values())))}
    mangled = {
        kind: [name for name in usage if any(part in name for part in parts)]
        for kind, parts in KERNELS.items()
    }
    wanted = ",".join(name for names in mangled.values() for name in names)
    code = kernels_in(cuobjdump(BUILD, "-sass", "-arch", "sm_90", "-fun", wanted, library))
    for kind, names in mangled.items():
        figures[f"{kind}_instructions_per_mma"] = round(
            max(instructions_per_mma(code[name]) for name in names), 2
        )
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--all",
        action="store_true",
        help="also count the traffic of the paper's two recipes, which takes a minute",
    )
    arguments = parser.parse_args()
    command = ["cmake", "--build", str(BUILD), "--target", "gpu_counts", "gpu_traffic"]
    if subprocess.run(command, stdout=sys.stderr).returncode != 0:
        sys.exit("cannot build the counting programs; they need CUDA and the build of tests/run.sh")
    figures = (
        figures_of("gpu_counts")
        | machine_code_figures()
        | figures_of("gpu_traffic", *["all"] * arguments.all)
    )
    over = [name for name, most in MOST.items() if figures[name] > most]
    over += [name for name in LEAST.keys() & figures.keys() if figures[name] < LEAST[name]]
    print(json.dumps(figures | {"over_budget": over}, indent=2))
    sys.exit(bool(over))


if __name__ == "__main__":
    main()
