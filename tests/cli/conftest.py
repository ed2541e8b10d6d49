import os
from pathlib import Path

import numpy as np
import pytest
from bindings_support import install_and_move
from lc0_oracle import random_network, serialise
from safetensors.numpy import load_file
from support import ROOT, answer, save_with_checksum, settings, simulated_pgn
from training_support import TINY_MAIA, commands, write_players

# The same results on any machine; bench/gpu_check.sh is what tests a real GPU.
os.environ["CUDA_VISIBLE_DEVICES"] = ""
# No test may reach the real source of the official networks, or a chess site.
os.environ["MANIERA_MAIA_URL"] = "file:///nowhere"
os.environ["MANIERA_MAIA3_URL"] = "file:///nowhere"
os.environ["MANIERA_FETCH_URL"] = "file:///nowhere"
os.environ["MANIERA_ENGINE"] = "none"
os.environ["MANIERA_CACHE"] = str(ROOT / "build/cache")


def keep_to_own_core():
    """Two programs that each take every core spend much of their time waiting for their own threads."""
    worker = os.environ.get("PYTEST_XDIST_WORKER")
    if worker and hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, {cores[int(worker.removeprefix("gw")) % len(cores)]})


def pytest_configure(config):
    keep_to_own_core()
    config.addinivalue_line(
        "markers", "slow: left out of tests/run.sh --quick, which builds only the program"
    )


def pytest_collection_modifyitems(items):
    """The files that compile something go first, so that no core waits at the end."""
    first = [
        "test_released",
        "test_docs",
        "test_headers",
        "test_embedding",
        "test_install",
        "test_ranks",
        "test_python",
        "test_web",
    ]
    items.sort(key=lambda item: [*first, item.path.stem].index(item.path.stem))


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("MANIERA_DATA", ROOT.parent / "shared/data"))
    if not (folder / "maia").is_dir():
        pytest.skip("needs real games and the official networks; set MANIERA_DATA")
    return folder


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    return install_and_move(tmp_path_factory.mktemp("installed"))


@pytest.fixture(scope="session")
def network():
    return random_network(np.random.default_rng(0))


@pytest.fixture(scope="session")
def model(tmp_path_factory, network):
    path = tmp_path_factory.mktemp("model") / "tiny.pb.gz"
    path.write_bytes(serialise(network))
    return path


@pytest.fixture(scope="session")
def games(tmp_path_factory):
    path = tmp_path_factory.mktemp("games") / "sim.pgn"
    path.write_text(simulated_pgn("sim", games=150))
    return path


@pytest.fixture(scope="session")
def few_players(tmp_path_factory):
    return write_players(tmp_path_factory.mktemp("few"))


@pytest.fixture(scope="session")
def training(games, few_players, model):
    return commands(games, few_players, model)


@pytest.fixture(scope="session")
def maias(tmp_path_factory):
    """Three networks that differ, and are about as good as each other."""
    folder, games = tmp_path_factory.mktemp("maias"), simulated_pgn("anyone", 30, devotion=0)
    first = folder / "0.safetensors"
    answer("pretrain", "-", *TINY_MAIA, "--steps", 60, "--batch-size", 64, "--out", first, stdin=games)
    tensors, metadata, rng = load_file(first), settings(first), np.random.default_rng(0)
    for number in range(3):
        weight = tensors["policy.logits.weight"]
        changed = {"policy.logits.weight": weight + rng.normal(0, 0.02, weight.shape).astype("f4")}
        save_with_checksum(tensors | changed, metadata, folder / f"{number}.safetensors")
    return folder
