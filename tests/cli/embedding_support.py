import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

from support import ROOT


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
