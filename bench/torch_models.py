"""Our models in PyTorch, as peers to time. Their weights are random."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional


def conv_block(inputs: int, outputs: int, side: int = 3) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, side, padding=side // 2, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(True)]


class ResidualBlock(nn.Module):
    def __init__(self, channels: int, hidden: int) -> None:
        super().__init__()
        self.body = nn.Sequential(*conv_block(channels, channels), *conv_block(channels, channels)[:2])
        self.gates = nn.Sequential(
            nn.Linear(channels, hidden), nn.ReLU(True), nn.Linear(hidden, 2 * channels)
        )

    def forward(self, x: Tensor) -> Tensor:
        y = self.body(x)
        scale, shift = self.gates(y.mean((2, 3)))[:, :, None, None].chunk(2, 1)
        return torch.relu(scale.sigmoid() * y + shift + x)


def tower(planes: int, channels: int, blocks: int, hidden: int = 8) -> list[nn.Module]:
    return [*conv_block(planes, channels), *(ResidualBlock(channels, hidden) for _ in range(blocks))]


class Maia(nn.Module):
    def __init__(self, channels: int = 64, blocks: int = 6) -> None:
        super().__init__()
        self.tower = nn.Sequential(*tower(112, channels, blocks))
        self.policy = nn.Sequential(
            *conv_block(channels, channels), nn.Conv2d(channels, 80, 3, padding=1), nn.Flatten()
        )
        self.value = nn.Sequential(
            *conv_block(channels, 32, 1), nn.Flatten(), nn.Linear(2048, 128), nn.ReLU(True), nn.Linear(128, 3)
        )
        self.register_buffer("locations", torch.randperm(80 * 64)[:1858])

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        x = self.tower(planes)
        return self.policy(x).index_select(1, self.get_buffer("locations")), self.value(x.detach())


class GoNetwork(nn.Module):
    def __init__(self, channels: int = 48, blocks: int = 6) -> None:
        super().__init__()
        self.tower = nn.Sequential(*tower(48, channels, blocks, channels // 4))
        self.policy = nn.Sequential(nn.Conv2d(channels, 1, 1, bias=False), nn.Flatten())
        self.value = nn.Sequential(
            nn.Linear(channels, 2 * channels), nn.ReLU(True), nn.Linear(2 * channels, 3)
        )

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        x = self.tower(planes)
        return self.policy(x), self.value(x.mean((2, 3)))


@dataclass
class StyleSizes:
    """The defaults are the paper's. No channels means the dense move encoder."""

    channels: int = 64
    blocks: int = 6
    width: int = 1024
    layers: int = 12
    heads: int = 8
    head_width: int = 64
    mlp_width: int = 2048
    embedding: int = 512
    window: int = 32


SMALL = StyleSizes(0, 0, 256, 1, 2, 32, 384, 256, 3)
DENSE_INPUTS = 24 * 64 + 10


class TransformerBlock(nn.Module):
    def __init__(self, sizes: StyleSizes) -> None:
        super().__init__()
        width, inner, self.heads = sizes.width, sizes.heads * sizes.head_width, sizes.heads
        self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * inner, bias=False))
        self.out = nn.Linear(inner, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, sizes.mlp_width),
            nn.GELU(),
            nn.Linear(sizes.mlp_width, width),
        )

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(x).view(*x.shape[:2], 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        x = x + self.out(functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class StyleEncoder(nn.Module):
    def __init__(self, sizes: StyleSizes) -> None:
        super().__init__()
        channels = sizes.channels
        if channels == 0:
            self.moves = nn.Sequential(nn.Linear(DENSE_INPUTS, sizes.width), nn.ReLU(True))
        else:
            self.moves = nn.Sequential(
                *tower(34, channels, sizes.blocks),
                *conv_block(channels, channels),
                *conv_block(channels, 320),
                nn.AdaptiveAvgPool2d(1),
                nn.Flatten(),
                nn.Linear(320, sizes.width),
            )
        self.positions = nn.Parameter(torch.randn(sizes.window, sizes.width), requires_grad=channels == 0)
        self.blocks = nn.Sequential(*(TransformerBlock(sizes) for _ in range(sizes.layers)))
        self.embed = nn.Sequential(
            nn.LayerNorm(sizes.width), nn.Linear(sizes.width, sizes.embedding), nn.Tanh()
        )

    def forward(self, moves: Tensor) -> Tensor:
        x = self.moves(moves).view(-1, *self.positions.shape) + self.positions
        return functional.normalize(self.embed(self.blocks(x).mean(1)).float())
