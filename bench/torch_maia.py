"""Times Maia's training step in PyTorch, doing the work of `maniera finetune --recipe paper`.

The batch is ready in memory, and batch norm takes it as one group: both favour PyTorch.
For each line on standard input, a number of steps, it prints the positions a second.
"""

import argparse
import sys
import time

import torch
from torch import Tensor, nn
from torch.nn import functional

CHANNELS = 64


def conv_block(inputs: int, outputs: int, side: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, side, padding=side // 2, bias=False), nn.BatchNorm2d(outputs)
    )


class ResidualBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            conv_block(CHANNELS, CHANNELS), nn.ReLU(True), conv_block(CHANNELS, CHANNELS)
        )
        self.gates = nn.Sequential(nn.Linear(CHANNELS, 8), nn.ReLU(True), nn.Linear(8, 2 * CHANNELS))

    def forward(self, x: Tensor) -> Tensor:
        y = self.body(x)
        scale, shift = self.gates(y.mean((2, 3)))[:, :, None, None].chunk(2, 1)
        return torch.relu(scale.sigmoid() * y + shift + x)


class Maia(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tower = nn.Sequential(
            conv_block(112, CHANNELS), nn.ReLU(True), *(ResidualBlock() for _ in range(6))
        )
        self.policy = nn.Sequential(
            conv_block(CHANNELS, CHANNELS), nn.ReLU(True), nn.Conv2d(CHANNELS, 80, 3, padding=1), nn.Flatten()
        )
        self.value = nn.Sequential(
            conv_block(CHANNELS, 32, 1),
            nn.ReLU(True),
            nn.Flatten(),
            nn.Linear(2048, 128),
            nn.ReLU(True),
            nn.Linear(128, 3),
        )
        self.locations = torch.randperm(80 * 64)[:1858]

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        x = self.tower(planes)
        return self.policy(x).index_select(1, self.locations), self.value(x.detach())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("setting", choices=["eager", "channels-last", "compiled"])
    parser.add_argument("--threads", type=int, required=True)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.set_flush_denormal(True)

    model = Maia()
    planes = (torch.rand(256, 112, 8, 8) < 0.05).float()
    moves, results = torch.randint(1858, (256,)), torch.randint(3, (256,))
    if options.setting != "eager":
        planes = planes.contiguous(memory_format=torch.channels_last)
        for kernel in model.parameters():
            if kernel.dim() == 4:
                kernel.data = kernel.data.contiguous(memory_format=torch.channels_last)
    forward = torch.compile(model) if options.setting == "compiled" else model
    optimizer = torch.optim.SGD(model.parameters(), 1e-4, momentum=0.9, nesterov=True, weight_decay=1e-4)

    for line in sys.stdin:
        started = time.perf_counter()
        for _ in range(int(line)):
            policy, value = forward(planes)
            optimizer.zero_grad()
            (functional.cross_entropy(policy, moves) + functional.cross_entropy(value, results)).backward()
            optimizer.step()
        print(int(line) * len(planes) / (time.perf_counter() - started), flush=True)


if __name__ == "__main__":
    main()
