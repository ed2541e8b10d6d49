"""Small runs of each training command, and ways to disturb them."""

import os
import shutil
import subprocess
import time

import pytest
from support import PROGRAM, simulated_pgn

TINY_MAIA = "--channels 16 --blocks 1 --se-channels 2 --value-channels 2 --value-hidden 4".split()
TINY_STYLE = "--width 16 --mlp-width 16 --head-width 4 --embedding 8 --games 4 --players 4 --window 4".split()
TINY_PAPER = "--preset paper --channels 16 --blocks 1 --move-channels 4 --layers 1 --heads 2".split()


def write_players(folder, count=8, games=24):
    for number in range(count):
        (folder / f"sim-{number}.pgn").write_text(simulated_pgn(f"sim-{number}", games=games, plies=24))
    return folder


def commands(games, players, model):
    finetune = ["finetune", games, "--player", "sim", "--base", model]
    style = ["style", "train", players, *TINY_STYLE, "--store", "single"]
    return {
        "finetune": [*finetune, "--batch-size", 16, "--rate", 0.003],
        "finetune adapter": [*finetune, "--adapter", 1, "--batch-size", 16, "--rate", 0.001],
        "pool": ["pool", players, "--base", model, "--batch-size", 16, "--rate", 0.001],
        "finetune paper": [*finetune, "--recipe", "paper", "--batch-size", 128, "--rate", 0.001],
        "pretrain": ["pretrain", games, *TINY_MAIA, "--batch-size", 128, "--rate", 0.0003],
        "style small": [*style, "--rate", 0.0003],
        "style paper": [*style, *TINY_PAPER, "--rate", 0.001],
    }


def launcher(ranks):
    if ranks == 1:
        return []
    if not shutil.which("mpirun"):
        pytest.skip("needs Open MPI")
    os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1", OMPI_MCA_pml="ob1")
    os.environ.update(OMPI_MCA_btl="self,vader", OMPI_MCA_mpi_yield_when_idle="1")
    return ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", ranks]


def start(*arguments, ranks=1, program=PROGRAM, **options):
    command = [*launcher(ranks), program, *arguments, "--threads", 1, "--json"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(list(map(str, command)), text=True, **pipes, **options)


def finish(process, status=0):
    out, err = process.communicate(timeout=300)
    assert process.returncode == status, err
    return out, err


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None, process.communicate()
        time.sleep(0.001)
