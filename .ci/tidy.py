"""Runs clang-tidy once on each source file. The CUDA kernels are read as the emulator compiles them."""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path.cwd()
FOLDER = ROOT / "build/tidy"
# Most of clang-tidy's time goes to the library's headers, so these files are read as one.
JOINED = [
    "examples/[0-9]*.cpp",
    "examples/embed.cpp",
    "examples/deep_pink/*.cpp",
    "bench/*.cpp",
    "tests/unit/*.cpp",
    "tests/embedding/**/*.cpp",
    "tests/fuzz/*.cpp",
    "tests/support/*_tool.cpp",
]
NEED_THE_EMULATOR = {
    "cuda_test.cpp",
    "emulator_test.cpp",
    "gpu_check.cpp",
    "gpu_traffic.cpp",
    "gpu_counts.cpp",
    "counting_runtime.cpp",
}
SUITES = ("model_tests", "kernel_tests_asan", "unit_tests_asan", "thread_tests_tsan")


def join(sources: list[Path]) -> str:
    """All their includes, and then each in a namespace of its own."""
    includes, bodies = [], []
    for number, source in enumerate(sources):
        for line, name in re.findall(r'^(#include ["<](.+)[">])', source.read_text(), re.M):
            includes.append(
                f'#include "{source.parent / name}"' if (source.parent / name).is_file() else line
            )
        bodies.append(f'namespace file_{number} {{\n#include "{source}"\n}}')
    return "\n".join([*(f"{line}  // NOLINT" for line in dict.fromkeys(includes)), *bodies, ""])


def tidy(file: str) -> bool:
    command = ["clang-tidy", "--quiet", "-p", str(FOLDER), "--config-file", ".clang-tidy", file]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def main() -> None:
    sources = [path for pattern in JOINED for path in sorted(ROOT.glob(pattern))]
    sources = [path for path in sources if path.name not in NEED_THE_EMULATOR]
    joined = FOLDER / "joined.cpp"
    FOLDER.mkdir(exist_ok=True)
    joined.write_text(join(sources))
    commands = {str(joined): ""}
    for entry in json.loads(Path("build/compile_commands.json").read_text()):
        file, command = entry["file"], re.sub(r"--param=\S+|-fno-gnu-unique", "", entry["command"])
        if "model_tests" in file:
            # In a namespace, main() is an ordinary function.
            commands[str(joined)] = (
                command.replace(file, str(joined)) + " -Wno-return-type -Wno-unused-function"
            )
            commands[str(joined)] += " " + shlex.join(
                [f"-I{ROOT / 'bench'}", f"-I{ROOT / 'examples'}", '-DMODELS=""']
            )
        if (
            "nvcc" not in command.split()[0]
            and Path(file) not in sources
            and not any(s in file for s in SUITES)
        ):
            commands[file] = command
    entries = [
        {"directory": str(ROOT / "build"), "file": file, "command": text} for file, text in commands.items()
    ]
    (FOLDER / "compile_commands.json").write_text(json.dumps(entries))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        sys.exit(0 if all(list(pool.map(tidy, commands))) else 1)


if __name__ == "__main__":
    main()
