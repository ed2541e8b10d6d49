"""Times training steps in PyTorch that do the work of ours.

The batch is ready on the device, windows are full, and batch norm takes the batch as one group: all of
which favour PyTorch. For each line on standard input, a number of seconds to spend, it prints the seconds
of a step.
"""

import argparse
import sys
import time
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_maia3 import Maia3, random_inputs
from torch_models import DENSE_INPUTS, SMALL, GoNetwork, Maia, StyleEncoder, StyleSizes


def random_planes(*shape: int) -> Tensor:
    return (torch.rand(shape) < 0.05).float()


class MovesAndResults(nn.Module):
    def forward(self) -> Tensor:
        policy, value = self.model(self.inputs)
        return functional.cross_entropy(policy, self.moves) + functional.cross_entropy(value, self.results)


class MaiaLoss(MovesAndResults):
    def __init__(self, batch: int, tiny: bool) -> None:
        super().__init__()
        self.model, self.inputs = Maia(8, 1) if tiny else Maia(), random_planes(batch, 112, 8, 8)
        self.moves, self.results = torch.randint(1858, (batch,)), torch.randint(3, (batch,))
        self.optimizer = torch.optim.SGD(
            self.parameters(), 1e-4, 0.9, nesterov=True, weight_decay=1e-4, fused=True
        )


class DefaultLoss(MaiaLoss):
    """The default recipe: frozen batch norms, legal moves only, and AdamW."""

    def __init__(self, batch: int, tiny: bool, capturable: bool) -> None:
        super().__init__(batch, tiny)
        self.model.eval()
        self.illegal = (torch.rand(batch, 1858) > 0.02).scatter(1, self.moves[:, None], False)
        self.optimizer = torch.optim.AdamW(self.parameters(), 3e-4, fused=True, capturable=capturable)

    def forward(self) -> Tensor:
        policy, value = self.model(self.inputs)
        legal = policy.masked_fill(self.illegal, -torch.inf)
        return functional.cross_entropy(legal, self.moves) + functional.cross_entropy(value, self.results)


class Maia3Loss(nn.Module):
    """Legal moves only, and AdamW."""

    def __init__(self, batch: int) -> None:
        super().__init__()
        self.model = Maia3()
        self.inputs, self.ratings = random_inputs(batch)
        self.moves, self.results = torch.randint(4096, (batch,)), torch.randint(3, (batch,))
        self.illegal = (torch.rand(batch, 4096) > 0.01).scatter(1, self.moves[:, None], False)
        self.optimizer = torch.optim.AdamW(self.parameters(), 5e-5, fused=True)

    def forward(self) -> Tensor:
        policy, value = self.model(self.inputs, self.ratings)
        legal = policy.masked_fill(self.illegal, -torch.inf)
        return functional.cross_entropy(legal, self.moves) + functional.cross_entropy(value, self.results)


class GoLoss(MovesAndResults):
    """With AdamW and no mask, which is less work than ours."""

    def __init__(self) -> None:
        super().__init__()
        self.model, self.inputs = GoNetwork(), random_planes(128, 48, 19, 19)
        self.moves, self.results = torch.randint(361, (128,)), torch.randint(3, (128,))
        self.optimizer = torch.optim.AdamW(self.parameters(), 3e-4, fused=True)


class Ge2eLoss(nn.Module):
    def __init__(self, players: int, games: int, sizes: StyleSizes) -> None:
        super().__init__()
        self.model, self.inputs = StyleEncoder(sizes), random_planes(players * games * sizes.window, 34, 8, 8)
        self.affine, self.shape = nn.Parameter(torch.tensor([10.0, -5.0])), (players, games, -1)
        self.owners = torch.arange(players).repeat_interleave(games)
        self.optimizer = torch.optim.SGD(self.parameters(), 0.01, 0.9, fused=True)

    def forward(self) -> Tensor:
        x = self.model(self.inputs).view(self.shape)
        sums = x.sum(1, keepdim=True)
        own = (x * functional.normalize(sums - x, dim=-1)).sum(-1).view(-1, 1)
        cosines = (
            (x.flatten(0, 1) @ functional.normalize(sums[:, 0]).T)
            .float()
            .scatter(1, self.owners[:, None], own)
        )
        return functional.cross_entropy(self.affine[0] * cosines + self.affine[1], self.owners)


class SmallLoss(nn.Module):
    """The `small` recipe: 32 of 120 players with 8 games each, and four classes of opening for each game."""

    def __init__(self) -> None:
        super().__init__()
        self.model, self.inputs = StyleEncoder(SMALL), random_planes(256 * SMALL.window, DENSE_INPUTS)
        self.players, self.openings = nn.Linear(256, 120, bias=False), nn.Linear(256, 4 * 1024)
        self.owners, self.classes = torch.randint(120, (32,)), torch.randint(1024, (4 * 256,))
        self.optimizer = torch.optim.AdamW(self.parameters(), 2e-3, weight_decay=0.1, fused=True)

    def forward(self) -> Tensor:
        x = self.model(self.inputs)
        means = functional.normalize(x.view(32, 8, -1).mean(1))
        openings = functional.cross_entropy(self.openings(16 * x).view(-1, 1024), self.classes)
        return functional.cross_entropy(self.players(10 * means), self.owners) + 2 * openings


def captured(step: Callable[[], None]) -> Callable[[], None]:
    """The whole step, optimiser included, as one CUDA graph."""
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return lambda: graph.replay()


def make_step(options: argparse.Namespace) -> Callable[[], None]:
    sizes = StyleSizes(4, 1, 8, 1, 1, 4, 8, 8, 2) if options.tiny else StyleSizes()
    loss: MaiaLoss | Maia3Loss | GoLoss | Ge2eLoss | SmallLoss
    if options.work == "maia":
        loss = MaiaLoss(2 if options.tiny else 256, options.tiny)
    elif options.work == "default":
        loss = DefaultLoss(2 if options.tiny else 128, options.tiny, options.device == "cuda")
    elif options.work == "maia3":
        loss = Maia3Loss(64)
    elif options.work == "go":
        loss = GoLoss()
    else:
        loss = SmallLoss() if options.work == "small" else Ge2eLoss(options.players, options.games, sizes)
    if options.setting != "eager":
        for tensor in (loss.inputs, *loss.parameters()):
            if tensor.dim() == 4:
                tensor.data = tensor.data.contiguous(memory_format=torch.channels_last)
    forward = torch.compile(loss) if options.setting == "compiled" else loss

    def step() -> None:
        loss.optimizer.zero_grad()
        with torch.autocast(options.device, torch.bfloat16, enabled=options.bf16, cache_enabled=False):
            value = forward()
        value.backward()
        if options.work not in ("maia", "maia3", "go"):
            nn.utils.clip_grad_norm_(loss.parameters(), 3)
        loss.optimizer.step()

    return captured(step) if options.device == "cuda" and options.setting == "compiled" else step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=["maia", "default", "maia3", "small", "paper", "go"])
    parser.add_argument("setting", choices=["eager", "channels-last", "compiled"])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--players", type=int, default=40)
    parser.add_argument("--games", type=int, default=20)
    parser.add_argument("--bf16", action="store_true")
    parser.add_argument("--tiny", action="store_true")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.set_flush_denormal(True)
    torch.backends.cudnn.benchmark = True
    with torch.device(options.device):
        step = make_step(options)

    def seconds(steps: int) -> float:
        started = time.perf_counter()
        for _ in range(steps):
            step()
        if options.device == "cuda":
            torch.cuda.synchronize()
        return (time.perf_counter() - started) / steps

    seconds(2)
    latest = seconds(1)
    for line in sys.stdin:
        latest = seconds(1 + int(float(line) / latest))
        print(latest, flush=True)


if __name__ == "__main__":
    main()
