"""Times `maniera identify` against synthetic galleries, and takes its peak memory.

Each gallery hides the query's own profile among random ones, so the search must also find it.
Run it with build/venv/bin/python; 100,000 players need 0.8 GB of disk.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

MANIERA = Path(__file__).resolve().parents[1] / "build/bin/maniera"


def write_gallery(path: Path, enrolled: Path, others: int, choices_each: int) -> None:
    rng, real = np.random.default_rng(0), load_file(enrolled)
    width = real["dense"].shape[1]
    values = rng.normal(0, float(real["dense"].std()), 65536).astype(np.float16)
    positions = np.sort(rng.integers(0, 2**32, (others, choices_each), np.uint32))
    # Behind a player's length in bytes, each choice is a position, then a move and one game.
    choices = np.full((others, choices_each + 1, 2), 1 << 16, np.uint32)
    choices[:, 0], choices[:, 1:, 0] = (8 * choices_each, 0), positions
    synthetic = {
        "counts": np.tile(np.array([100, 0], np.uint32), (others, 1)),
        "digests": np.zeros((others, 2), np.uint32),
        "dense": values[rng.integers(0, 65536, (others, width), np.uint16)],
        "names": np.frombuffer(
            "".join(f"synthetic-{number}\n" for number in range(others)).encode(), np.uint8
        ),
        "choices": choices.reshape(-1).view(np.uint8),
    }
    tensors = {name: np.concatenate([synthetic[name], real[name]]) for name in sorted(synthetic)}
    with safe_open(enrolled, "numpy") as file:
        metadata = {key: value for key, value in sorted(file.metadata().items()) if key != "checksum"}
    checksum = zlib.crc32("".join(f"{key}\0{value}\0" for key, value in metadata.items()).encode())
    for name, tensor in tensors.items():
        checksum = zlib.crc32(tensor.data, zlib.crc32(f"{name}\0".encode(), checksum))
    save_file(tensors, path, metadata | {"checksum": str(checksum)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games")
    parser.add_argument("player")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 10_000, 100_000])
    parser.add_argument("--choices", type=int, default=400, help="of each synthetic player")
    options = parser.parse_args()
    query = [options.games, "--player", options.player, "--max-games", "100"]

    print("| Players | File, MB | Seconds | Peak memory, MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        enrolled, gallery = Path(folder, "enrolled"), Path(folder, "gallery")
        subprocess.run(
            [MANIERA, "style", "enroll", *query, "--gallery", enrolled], check=True, capture_output=True
        )
        for size in options.sizes:
            # In another process, because a child's peak memory starts from its parent's.
            writer = multiprocessing.Process(
                target=write_gallery, args=(gallery, enrolled, size - 1, options.choices)
            )
            writer.start()
            writer.join()
            started = time.perf_counter()
            command = [MANIERA, "identify", *query, "--candidates", gallery, "--json", "--top", "1"]
            search = subprocess.Popen(command, stdout=subprocess.PIPE)
            _, status, usage = os.wait4(search.pid, 0)
            seconds = time.perf_counter() - started
            report = json.load(search.stdout) if status == 0 and search.stdout else {}
            if (report.get("answer"), report.get("candidates")) != (options.player, size):
                sys.exit(f"the search among {size} players failed")
            stored, peak = gallery.stat().st_size / 1e6, usage.ru_maxrss * 1024 / 1e6
            print(f"| {size:,} | {stored:,.0f} | {seconds:.2f} | {peak:,.0f} |")


if __name__ == "__main__":
    main()
