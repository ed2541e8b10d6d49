"""Every header compiles alone under clang, and together they link from two translation units under g++."""

import re
import shutil

import pytest
from embedding_support import (
    LIBRARY,
    call,
    compile_command,
    headers,
    in_parallel,
    output,
    pkg_config,
    seen_by,
    source_of,
)

pytestmark = pytest.mark.slow
CPP_INCLUDE = r"#include <(\w+|nlohmann/json.hpp)>"


def errors_as_modules(texts, folder):
    """Compiles all headers in one pass as clang's modules, where each sees only what it includes. The
    standard library is one module that all see, since clang cannot merge copies of it."""
    shared = sorted({name for text in texts.values() for name in re.findall(CPP_INCLUDE, text)})
    (folder / "shared.hpp").write_text("".join(f"#include <{name}>\n" for name in shared))
    for name, text in texts.items():
        (folder / "maniera" / name).parent.mkdir(parents=True, exist_ok=True)
        start = '#include "shared.hpp"\n#line 1\n' if name.endswith(".hpp") else ""
        (folder / "maniera" / name).write_text(start + text)
    files = ["shared.hpp", *(f"maniera/{name}" for name in texts if name.endswith(".hpp"))]
    modules = "".join(f'module m{i} {{ header "{file}" export * }}\n' for i, file in enumerate(files))
    (folder / "module.modulemap").write_text(f"module all {{\n{modules}}}\n")
    return call(
        *compile_command("clang++", folder / "maniera"),
        *"-w -fmodules -fno-implicit-module-maps -fmodule-name=all -Xclang -emit-module".split(),
        *"-Xclang -fmodules-local-submodule-visibility -c -xc++ module.modulemap -o all.pcm".split(),
        cwd=folder,
    ).stderr


def library_texts():
    return {name: (LIBRARY / name).read_text() for header in headers() for name in sorted(seen_by(header))}


def test_each_header_includes_what_it_uses_of_ours(tmp_path):
    assert errors_as_modules(library_texts(), tmp_path) == ""


def test_a_missing_include_is_noticed(tmp_path):
    texts = {"a.hpp": "inline int one() { return 1; }", "b.hpp": "inline int two() { return one() + 1; }"}
    assert "declaration here is not visible" in errors_as_modules(texts, tmp_path)


def test_each_header_includes_what_it_uses_of_the_standard_library():
    texts = library_texts()
    used = {
        name: set(re.findall(r"\bstd::((?:ranges::|views::)?\w+)", re.sub(r"//.*", "", text)))
        for name, text in texts.items()
    }
    names = sorted(set().union(*used.values()))
    standard = sorted({name for text in texts.values() for name in re.findall(CPP_INCLUDE, text)})
    # Other headers declare these without defining them.
    homes = {name: name for name in standard if name in names}
    homes |= {
        name: "fstream" if "fstream" in name else "sstream"
        for name in names
        if re.search("(f|string)stream", name)
    }

    def given_by(header):
        probes = "".join(f"namespace n{i} {{ using std::{name}; }}\n" for i, name in enumerate(names))
        flags = "-w -H -ferror-limit=0 -fno-spell-checking -fdelayed-template-parsing -fsyntax-only".split()
        result = call(
            *compile_command("clang++"), *flags, "-xc++", "-", input=f"#include <{header}>\n{probes}"
        )
        missing = re.findall(
            r"<stdin>:(\d+):\d+: error: (?!using declaration cannot refer to a namespace)", result.stderr
        )
        opened = re.findall(r"^\.+ .*/(?:stl_)?(\w+)(?:\.h)?$", result.stderr, re.M)
        return {
            name
            for line, name in enumerate(names, 2)
            if str(line) not in missing and homes.get(name, header) in [header, *opened]
        }

    given = dict(zip(standard, in_parallel(given_by, standard), strict=True))
    assert "vector" in given["vector"] and "map" not in given["vector"]
    for header in headers():
        included = {name for file in seen_by(header) for name in re.findall(CPP_INCLUDE, texts[file])}
        assert used[header].difference(*(given[name] for name in included)) == set(), header


def test_headers_link_from_two_translation_units(tmp_path):
    command = compile_command("g++")
    # That one is meant for a single file.
    names = [name for name in headers() if name != "backend/cpu/instantiate.hpp"]
    output(*command, "-c", "-xc++", "-", "-o", tmp_path / "first.o", input=source_of(names))
    shutil.copy(tmp_path / "first.o", tmp_path / "second.o")
    (tmp_path / "main.cpp").write_text("int main() {}\n")
    output("g++", "main.cpp", "first.o", "second.o", "-pthread", *pkg_config("--libs"), cwd=tmp_path)


def test_every_macro_has_our_prefix():
    macros = [
        name
        for path in LIBRARY.rglob("*.*")
        for name in re.findall(r"#\s*(?:define|undef)\s+(\w+)", path.read_text())
    ]
    assert macros and [name for name in macros if not name.startswith("MANIERA_")] == []
