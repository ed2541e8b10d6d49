import re

from support import ROOT

LAYERS = ["core", "backend", "autograd", "nn", "optim", "chess", "io", "models", "tasks"]
LIBRARY = ROOT / "include/maniera"


def includes(path):
    return re.findall(r'#include "maniera/(.+)"', path.read_text())


def test_each_folder_uses_only_those_above_it():
    assert sorted(folder.name for folder in LIBRARY.iterdir()) == sorted(LAYERS)
    for rank, layer in enumerate(LAYERS):
        allowed = {"core", "chess"} if layer == "chess" else set(LAYERS[: rank + 1])
        for path in (LIBRARY / layer).rglob("*.*"):
            assert {name.split("/")[0] for name in includes(path)} <= allowed, path


def test_models_and_our_own_format_need_no_third_party_library():
    pending = [*(LIBRARY / "models").iterdir(), LIBRARY / "io/safetensors.hpp", LIBRARY / "backend/cpu.hpp"]
    seen = set()
    while pending:
        if (path := pending.pop()) not in seen:
            seen.add(path)
            assert not re.search(r"#include <(zlib|zstd|nlohmann|CLI)", path.read_text()), path
            pending += [LIBRARY / name for name in includes(path)]
