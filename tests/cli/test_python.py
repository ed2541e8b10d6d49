"""The wheel, installed outside the checkout. tests/wheel.sh builds it from a git URL, which takes minutes."""

import json
import re
import shutil
import sys
import sysconfig
import zipfile
from pathlib import Path

import nanobind
import pytest
from bindings_support import BASE, example, with_variables, without_checkout
from embedding_support import output
from maia3_support import MAIA3
from support import ROOT, policy

pytestmark = pytest.mark.slow
PACKAGE = ROOT / "examples/bindings/python"
PIP = sys.executable, "-m", "pip", "--disable-pip-version-check"


@pytest.fixture(scope="module")
def wheel(installed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    settings = f"--config-settings=cmake.define.MANIERA_PREFIX={installed}"
    output(*PIP, "wheel", "--no-deps", "--no-build-isolation", settings, "--wheel-dir", folder, PACKAGE)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def python(wheel, tmp_path_factory):
    """Of an environment that has only the wheel and NumPy."""
    folder = tmp_path_factory.mktemp("environment")
    output(sys.executable, "-m", "venv", "--without-pip", folder)
    output(*PIP, "--python", folder / "bin/python", "install", "--no-deps", "--no-index", wheel)
    (packages,) = folder.glob("lib/*/site-packages")
    for part in Path(sysconfig.get_path("purelib")).glob("numpy*"):
        shutil.copytree(part, packages / part.name)
    return folder / "bin/python"


def with_our_tools(**variables):
    return with_variables(PYTHONPATH=sysconfig.get_path("purelib"), **variables)


def test_the_wheel_is_small_typed_and_needs_only_numpy(wheel):
    with zipfile.ZipFile(wheel) as archive:
        sizes = {info.filename: info.compress_size for info in archive.infolist()}
        metadata = archive.read(next(name for name in sizes if name.endswith("METADATA"))).decode()
    assert re.findall(r"Requires-Dist: (\w+)", metadata) == ["numpy"]
    assert {"maniera/py.typed", "maniera/_native.pyi"} <= sizes.keys()
    # This program may hold CUDA's kernels, which one that pip compiles does not.
    assert sum(sizes.values()) - sizes["maniera/bin/maniera"] < 11_000_000


def test_the_example_and_the_command_need_no_checkout(python, games, few_players, tmp_path):
    (tmp_path / "games.pgn").write_text("[Event".join(games.read_text().split("[Event")[:31]))
    (tmp_path / "players").symlink_to(few_players)
    hidden = without_checkout(tmp_path)
    printed = output(*hidden, python, "-c", example("python.md", "python"), cwd=tmp_path).splitlines()
    assert float(printed[0]) == pytest.approx(policy(BASE, "e4 e5")["g1f3"], abs=1e-5)
    assert printed[-1].startswith("Match(player='sim-")
    identify = python.with_name("maniera"), "identify", "games.pgn", "--candidates", "players", "--json"
    assert json.loads(output(*hidden, *identify, cwd=tmp_path))["ranking"][0]["player"] in printed[-1]


def test_the_package_at_work(python, games, model, few_players, tmp_path):
    shutil.copy(ROOT / "tests/bindings/in_python.py", tmp_path)
    given = json.dumps(list(map(str, [games, model, few_players, MAIA3])))
    command = python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "in_python.py"
    assert " passed" in output(*command, cwd=tmp_path, env=with_our_tools(GIVEN=given), timeout=600)


def test_the_stub_names_what_the_module_has(python):
    code = "from maniera import _native as n\nfor o in n, n.Model, n.Session, n.Games: print(*vars(o))"
    names = {
        name for name in output(python, "-c", code, cwd=python.parent).split() if not name.startswith("_")
    }
    stub = (PACKAGE / "maniera/_native.pyi").read_text()
    assert names == {"version", *re.findall(r"(?:def|class) (\w+)", stub)}


def test_without_a_prefix_it_compiles_the_library_and_the_program(tmp_path):
    options = f"-Dnanobind_DIR={nanobind.cmake_dir()}", f"-DPython_EXECUTABLE={sys.executable}"
    output("cmake", "-S", PACKAGE, "-B", tmp_path, "-G", "Ninja", *options)
    planned = output("ninja", "-C", tmp_path, "-t", "commands")
    assert (
        all(name in planned for name in ("bin/maniera", "libmaniera.a", "_native."))
        and "01_tape" not in planned
    )
