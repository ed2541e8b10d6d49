"""Another project uses maniera in three ways, and the installed program works without its checkout."""

import json
import shutil
from pathlib import Path

import chess
import lc0_oracle
import pytest
from bindings_support import install_and_move, without_checkout
from embedding_support import call, exported, output
from support import ROOT

pytestmark = pytest.mark.slow
BARE_MACHINE = [
    f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON"
    for name in ("ZLIB", "BZip2", "nlohmann_json", "PkgConfig", "CLI11", "CUDAToolkit")
]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    output("cpack", "--config", ROOT / "build/CPackConfig.cmake", "-B", folder, cwd=folder)
    (archive,) = folder.glob("maniera-*.tar.gz")
    output("tar", "xf", archive, cwd=folder)
    return folder / archive.name.removesuffix(".tar.gz")


def configuration(folder, *options):
    shutil.copytree(ROOT / "tests/embedding/consumer", folder / "source", dirs_exist_ok=True)
    return ["cmake", "-S", folder / "source", "-B", folder / "build", "-G", "Ninja", *options]


def consume(folder, network, model_file, *options):
    """Builds and checks the consumer. Returns its folder of models, and its further lines."""
    output(*configuration(folder, *options))
    assert "CMAKE_CUDA_COMPILER" not in (folder / "build/CMakeCache.txt").read_text()
    output("cmake", "--build", folder / "build")
    assert [path.name for path in (folder / "build").rglob("*.o")] == ["main.cpp.o"]
    best, models, *rest = output(folder / "build/consumer", model_file).splitlines()
    policy, _ = lc0_oracle.predict(network, chess.Board())
    move, probability = best.split()
    assert move == max(policy, key=policy.get) and float(probability) == pytest.approx(policy[move], abs=1e-4)
    assert (Path(models) / "style-small.safetensors").is_file()
    return Path(models), rest


def test_find_package_from_an_archive(prefix, tmp_path, network, model):
    has_cuda = "maniera_cuda" in output("cmake", "--build", "build", "--target", "help")
    components = "-DCOMPONENTS=" + ("io;download;cuda" if has_cuda else "io;download")
    models, rest = consume(
        tmp_path, network, model, "-DFROM=package", f"-DCMAKE_PREFIX_PATH={prefix}", components
    )
    assert models.is_relative_to(prefix)
    assert len(rest) == has_cuda
    assert [path for path in prefix.rglob("*.cmake") if str(ROOT) in path.read_text()] == []


def test_only_the_optional_targets_need_other_packages(prefix, tmp_path):
    command = configuration(tmp_path, "-DFROM=package", f"-DCMAKE_PREFIX_PATH={prefix}", *BARE_MACHINE)
    output(*command)
    for component in "io", "download", "cuda":
        result = call(*command, f"-DCOMPONENTS={component}")
        assert result.returncode != 0 and f"There is no maniera::{component}" in result.stderr


def test_fetch_content_from_a_git_url(tmp_path, network, model):
    # A new repository, so that changes that are not yet committed are tested too.
    origin = tmp_path / "origin"
    shutil.copytree(ROOT, origin, ignore=shutil.ignore_patterns("build*", ".*", "__pycache__"))
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for command in ["init", "-b", "main"], ["add", "."], [*identity, "commit", "-m", "All"]:
        output("git", *command, cwd=origin)
    options = ["-DFROM=git", f"-DURL={origin.as_uri()}", *BARE_MACHINE]
    models, _ = consume(tmp_path, network, exported(model, tmp_path), *options)
    assert models.is_relative_to(tmp_path / "build")


def test_add_subdirectory(tmp_path, network, model):
    consume(tmp_path, network, model, "-DFROM=folder", f"-DCHECKOUT={ROOT}", "-DCOMPONENTS=io")
    output("cmake", "--install", tmp_path / "build", "--prefix", tmp_path / "theirs")
    assert not (tmp_path / "theirs").exists()


def test_the_installed_program_runs_the_main_job_with_its_own_models(tmp_path, games):
    prefix = install_and_move(tmp_path)
    program = [*without_checkout(tmp_path), prefix / "bin/maniera"]
    finetune = [
        *program,
        "finetune",
        games,
        "--player",
        "sim",
        "--base",
        "shipped",
        "--out",
        "me.safetensors",
    ]
    embed = [*program, "style", "embed", games, "--player", "sim", "--out", "me.csv"]

    result = json.loads(output(*finetune, "--steps", "40", "--json", cwd=tmp_path))
    assert result["personal"]["nll"] < result["base"]["nll"]
    assert json.loads(output(*embed, "--json", cwd=tmp_path))["width"] == 256

    for name, command in ("base-small", finetune), ("style-compact", embed):
        installed = prefix / f"share/maniera/models/{name}.safetensors"
        installed.write_bytes(installed.read_bytes()[:-10])
        result = call(*command, cwd=tmp_path)
        assert result.returncode == 1 and f"share/maniera/models/{name}" in result.stderr, result.stderr
