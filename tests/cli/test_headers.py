"""Every header compiles alone and links from two translation units, under g++ and clang."""

import re
import shutil
from functools import cache

import pytest
from embedding_support import call, in_parallel, output
from support import ROOT

LIBRARY = ROOT / "include/maniera"
COMPILERS = ["g++", "clang++"]
# Precompiled, so that the headers that include them are checked quickly.
HUBS = [
    "core/error.hpp",
    "chess/game.hpp",
    "io/file.hpp",
    "backend/operations.hpp",
    "maia/predict.hpp",
    "models/style.hpp",
]


@cache
def pkg_config(option):
    packages = ["libzstd", "minizip", "libutf8proc", "ompi-c"]
    return [flag for package in packages for flag in call("pkg-config", option, package).stdout.split()]


def compile_command(compiler):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    warnings = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"]
    # libstdc++ 12 uses a deprecated function of its own in stable_sort.
    warnings += ["-Wno-deprecated-declarations"] if compiler == "clang++" else []
    third_party = [re.sub("^-I", "-isystem", flag) for flag in pkg_config("--cflags")]
    return [compiler, "-std=c++20", "-Iinclude", "-DOMPI_SKIP_MPICXX", *warnings, *third_party]


@cache
def seen_by(header):
    """The header, and all of ours that it includes."""
    seen, pending = set(), [header]
    while pending:
        if (name := pending.pop()) not in seen:
            seen.add(name)
            pending += re.findall(r'#include "maniera/(.+\.hpp)"', (LIBRARY / name).read_text())
    return seen


def headers():
    names = {str(path.relative_to(LIBRARY)) for path in LIBRARY.rglob("*.hpp")}
    if call("pkg-config", "--exists", "ompi-c").returncode != 0:
        names = {name for name in names if "backend/mpi.hpp" not in seen_by(name)}
    return sorted(names, key=lambda name: (len(seen_by(name)), name))


def chains():
    """(hub, headers), where each header includes those before it and the hub. It then finds nothing declared
    that it would not have brought itself, so compiling a chain proves as much as compiling each alone."""
    found = []
    for name in headers():
        below = {other for other in seen_by(name) if name not in seen_by(other)}
        hub = next((hub for hub in reversed(HUBS) if hub in below), None)
        fitting = [chain for its_hub, chain in found if its_hub == hub and chain[-1] in below]
        if fitting:
            max(fitting, key=lambda chain: len(seen_by(chain[-1]))).append(name)
        else:
            found.append((hub, [name]))
    return found


def source_of(names):
    return "".join(f'#include "maniera/{name}"\n' for name in names)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_each_header_compiles_alone(compiler, tmp_path):
    command = compile_command(compiler)
    stubs = {hub: tmp_path / hub.replace("/", "_") for hub in HUBS}

    def precompile(hub):
        stubs[hub].write_text(source_of([hub]))
        output(*command, "-xc++-header", stubs[hub], "-o", f"{stubs[hub]}.gch")

    def check(chain):
        hub, names = chain
        start = ["-include", stubs[hub]] if hub else []
        result = call(*command, *start, "-fsyntax-only", "-xc++", "-", input=source_of(names))
        return result.stderr or ("" if result.returncode == 0 else f"failed: {names}")

    in_parallel(precompile, HUBS)
    problems = "".join(in_parallel(check, chains()))
    assert not problems, problems


@pytest.mark.parametrize("compiler", COMPILERS)
def test_headers_link_from_two_translation_units(compiler, tmp_path):
    command = compile_command(compiler)
    # That one is meant for a single file.
    names = [name for name in headers() if name != "backend/cpu/instantiate.hpp"]
    output(*command, "-c", "-xc++", "-", "-o", tmp_path / "first.o", input=source_of(names))
    shutil.copy(tmp_path / "first.o", tmp_path / "second.o")
    (tmp_path / "main.cpp").write_text("int main() {}\n")
    output(compiler, "main.cpp", "first.o", "second.o", "-pthread", *pkg_config("--libs"), cwd=tmp_path)


def test_every_macro_has_our_prefix():
    macros = [
        name
        for path in LIBRARY.rglob("*.*")
        for name in re.findall(r"#\s*(?:define|undef)\s+(\w+)", path.read_text())
    ]
    assert macros and [name for name in macros if not name.startswith("MANIERA_")] == []
