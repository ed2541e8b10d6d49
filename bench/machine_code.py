"""Reads the machine code of the CUDA kernels with NVIDIA's cuobjdump and nvdisasm."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Instruction:
    address: int
    text: str

    @property
    def is_mma(self) -> bool:
        return "HMMA" in self.text


def cuobjdump(build: Path, *arguments: str | Path) -> str:
    wheels = build.glob("venv/lib/*/site-packages/nvidia/*/bin")
    path = os.pathsep.join([os.environ["PATH"], *map(str, wheels)])
    for tool in ("cuobjdump", "nvdisasm"):
        if shutil.which(tool, path=path) is None:
            raise SystemExit(f"{tool} is missing; the full CUDA Toolkit has it, and tests/run.sh installs it")
    result = subprocess.run(
        ["cuobjdump", *arguments],
        env=os.environ | {"PATH": path},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return result.stdout


def kernels_in(listing: str) -> dict[str, list[Instruction]]:
    """By mangled name."""
    kernels = {}
    for part in listing.split("Function : ")[1:]:
        lines = re.findall(r"/\*([0-9a-f]{4,})\*/\s+([^;]+);", part)
        kernels[part.split()[0]] = [Instruction(int(address, 16), text) for address, text in lines]
    return kernels


def inner_loop(code: list[Instruction]) -> list[Instruction]:
    """The shortest loop that holds an mma, or the whole kernel if none does."""
    loops = [[each for each in code if "NOP" not in each.text]]
    for last in code:
        if branch := re.search(r"\bBRA\b.*\b(0x[0-9a-f]+)", last.text):
            loops.append([each for each in code if int(branch[1], 16) <= each.address <= last.address])
    return min((loop for loop in loops if any(each.is_mma for each in loop)), key=len)


def instructions_per_mma(code: list[Instruction]) -> float:
    loop = inner_loop(code)
    return len(loop) / sum(each.is_mma for each in loop)
