"""Runs clang-tidy once on each source file. The CUDA kernels are read as the emulator compiles them."""

import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nanobind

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
ON_THE_EMULATOR = ["tests/unit/cuda_test.cpp", "tests/unit/emulator_test.cpp", "bench/gpu_*.cpp"]
SUITES = ("model_tests", "kernel_tests_asan", "unit_tests_asan", "thread_tests_tsan", "emulated_tests")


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


def files_of(patterns: list[str]) -> list[Path]:
    return [path for pattern in patterns for path in sorted(ROOT.glob(pattern))]


def built_elsewhere() -> dict[str, str]:
    """The files that the CMake build does not compile."""
    bindings = ROOT / "examples/bindings"
    cache = subprocess.check_output(["em-config", "CACHE"], text=True).strip()
    python = [f"-isystem{folder}" for folder in (nanobind.include_dir(), sysconfig.get_path("include"))]
    flags = {
        bindings / "python/native.cpp": ["clang++", "-std=c++20", *python],
        bindings / "web/unicode.cpp": ["clang++", "--target=wasm32-emscripten", f"--sysroot={cache}/sysroot"],
        ROOT / "tests/bindings/main_job.c": ["clang", "-std=c99"],
    }
    return {str(file): shlex.join([*own, f"-I{bindings}/c", "-c", str(file)]) for file, own in flags.items()}


def main() -> None:
    built = {
        entry["file"]: re.sub(r"--param=\S+|-fno-gnu-unique", "", entry["command"])
        for entry in json.loads(Path("build/compile_commands.json").read_text())
        if "nvcc" not in entry["command"].split()[0]
    }
    FOLDER.mkdir(exist_ok=True)
    commands = {}

    def add_like(target: str, text: str) -> None:
        """A file of this text, with the flags of that target."""
        for file in (file for file in built if f"/{target}.dir/Unity/" in file):
            (joined := FOLDER / f"{target}.cpp").write_text(text)
            # In a namespace, main() is an ordinary function.
            flags = [
                "-Wno-return-type",
                "-Wno-unused-function",
                f"-I{ROOT}/bench",
                f"-I{ROOT}/examples",
                '-DMODELS=""',
            ]
            commands[str(joined)] = f"{built[file].replace(file, str(joined))} {shlex.join(flags)}"

    emulated = files_of(ON_THE_EMULATOR)
    plain = [path for path in files_of(JOINED) if path not in emulated and path.stem != "counting_runtime"]
    of_c = [path for path in files_of(["examples/bindings/c/*.cpp"]) if path.stem != "safetensors_only"]
    front_ends = [*files_of(["examples/cli/*.cpp"]), *of_c]
    add_like("model_tests", join(plain))
    add_like("maniera_commands", "".join(f'#include "{path}"\n' for path in front_ends))
    add_like("emulated_tests", join(emulated))
    covered = (*SUITES, "maniera_commands", "maniera_c_play", "maniera_c_jobs")
    for file, command in built.items():
        if Path(file) not in plain + emulated and not any(target in file for target in covered):
            commands[file] = command
    commands |= built_elsewhere()
    entries = [
        {"directory": str(ROOT / "build"), "file": file, "command": text} for file, text in commands.items()
    ]
    (FOLDER / "compile_commands.json").write_text(json.dumps(entries))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        sys.exit(0 if all(list(pool.map(tidy, commands))) else 1)


if __name__ == "__main__":
    main()
