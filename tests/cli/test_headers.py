"""Every header compiles alone, and together they link from two translation units under g++ and clang."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from embedding_support import (
    CORES,
    LIBRARY,
    call,
    compile_command,
    headers,
    output,
    pkg_config,
    seen_by,
    source_of,
)

pytestmark = pytest.mark.slow


def bytes_of(names):
    return sum((LIBRARY / name).stat().st_size for name in names)


def test_each_header_compiles_alone(tmp_path):
    """A header is compiled on top of the largest one that it includes, precompiled. It finds nothing there that
    it would not have brought itself, so that proves as much as compiling it alone."""
    # The other test sees the warnings, and the forwarding headers, which have no code of their own.
    command = [*compile_command("clang++"), "-w", "-fpch-instantiate-templates", "-fno-crash-diagnostics"]
    names = [name for name in headers() if not name.startswith("tasks/")]
    bases = {}
    for name in names:
        below = [other for other in bases if other in seen_by(name)]
        bases[name] = max(below, key=lambda other: bytes_of(seen_by(other)), default=None)

    def check(name):
        stub, base = tmp_path / name.replace("/", "-"), bases[name]
        stub.write_text(source_of([name]))
        end = [
            "-xc++-header",
            stub,
            *(["-o", f"{stub}.pch"] if name in bases.values() else ["-fsyntax-only"]),
        ]
        # Clang 14 misreads some chains of precompiled headers, so a failure is tried on a shorter one.
        while base and call(*command, "-include-pch", jobs[base].result(), *end).returncode != 0:
            base = bases[base]
        if not base:
            output(*command, *end)
        return f"{stub}.pch"

    jobs = {}
    with ThreadPoolExecutor(CORES) as pool:
        for name in names:
            jobs[name] = pool.submit(check, name)
        assert len([job.result() for job in jobs.values()]) > 200


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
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
