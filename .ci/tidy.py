"""Runs clang-tidy once on each source file. The CUDA kernels are read as the emulator compiles them."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FOLDER = Path("build/tidy")


def tidy(file: str) -> bool:
    command = ["clang-tidy", "--quiet", "-p", str(FOLDER), "--config-file", ".clang-tidy", file]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def main() -> None:
    entries = {}
    for entry in json.loads(Path("build/compile_commands.json").read_text()):
        # kernel_tests_asan repeats the sources of other targets.
        if "nvcc" not in entry["command"].split()[0] and "kernel_tests_asan" not in entry["file"]:
            entries[entry["file"]] = entry | {"command": re.sub(r"--param=\S+", "", entry["command"])}
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / "compile_commands.json").write_text(json.dumps(list(entries.values())))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        sys.exit(0 if all(list(pool.map(tidy, entries))) else 1)


if __name__ == "__main__":
    main()
