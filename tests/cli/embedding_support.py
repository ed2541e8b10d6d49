import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest
from support import ROOT

LIBRARY = ROOT / "include/maniera"


def call(*command, cwd=ROOT, **options):
    return subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, **options)


def output(*command, **options):
    result = call(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def in_parallel(function, items):
    with ThreadPoolExecutor(
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    ) as pool:
        return list(pool.map(function, items))


def exported(network_file, folder):
    path = folder / "model.safetensors"
    output(ROOT / "build/bin/maniera", "export", network_file, "--out", path)
    return path


def includes(name, library=LIBRARY):
    return re.findall(r'#include "maniera/(.+?)"', (library / name).read_text())


@cache
def seen_by(header, library=LIBRARY):
    """The header, and all of ours that it includes."""
    seen, pending = set(), [header]
    while pending:
        if (name := pending.pop()) not in seen:
            seen.add(name)
            pending += includes(name, library)
    return seen


def headers(library=LIBRARY):
    """Those that this machine can compile, each after all that it includes."""
    names = {str(path.relative_to(library)) for path in library.rglob("*.hpp")}
    if call("pkg-config", "--exists", "ompi-c").returncode != 0:
        names = {name for name in names if "backend/mpi.hpp" not in seen_by(name, library)}
    return sorted(names, key=lambda name: (len(seen_by(name, library)), name))


def source_of(names):
    return "".join(f'#include "maniera/{name}"\n' for name in names)


@cache
def pkg_config(option):
    packages = ["libzstd", "libzip", "libutf8proc", "ompi-c"]
    return [flag for package in packages for flag in call("pkg-config", option, package).stdout.split()]


def compile_command(compiler, library=LIBRARY):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    warnings = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"]
    # libstdc++ 12 uses a deprecated function of its own in stable_sort.
    warnings += ["-Wno-deprecated-declarations"] if compiler == "clang++" else []
    third_party = [re.sub("^-I", "-isystem", flag) for flag in pkg_config("--cflags")]
    return [compiler, "-std=c++20", f"-I{library.parent}", "-DOMPI_SKIP_MPICXX", *warnings, *third_party]
