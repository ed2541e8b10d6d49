"""Maia-3's 5M shape in PyTorch, as a peer to time. Its weights are random.

Like ours, it projects the ratings once a board. The heads for a move's time and for promotions are left out.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTH, HEADS, TEMPLATES = 256, 8, 64


class RmsNorm(nn.Module):
    """Written out, which ONNX Runtime and the compiler both fuse."""

    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(WIDTH))

    def forward(self, x: Tensor) -> Tensor:
        return x / (x.pow(2).mean(-1, keepdim=True) + 1e-7).sqrt() * self.weight


def normed_layer(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Linear(inputs, outputs), nn.GELU(), nn.LayerNorm(outputs)]


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.codes = nn.Sequential(*normed_layer(WIDTH, 64), *normed_layer(64, HEADS * TEMPLATES))
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH, bias=False), nn.Linear(WIDTH, WIDTH, bias=False)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 2 * WIDTH), nn.GELU(), nn.Linear(2 * WIDTH, WIDTH))
        self.norm1, self.norm2 = RmsNorm(), RmsNorm()

    def forward(self, x: Tensor, templates: Tensor) -> Tensor:
        bias = (self.codes(x.mean(1)).view(-1, TEMPLATES) @ templates).view(-1, HEADS, 64, 64)
        q, k, v = self.qkv(x).view(-1, 64, 3, HEADS, WIDTH // HEADS).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(q, k, v, bias)
        x = self.norm1(x + self.out(mixed.transpose(1, 2).flatten(2)))
        return self.norm2(x + self.mlp(x))


class Maia3(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.pieces = nn.Linear(96, WIDTH, bias=False)
        self.ratings = nn.Sequential(nn.Linear(2, 128, bias=False), nn.Flatten(), nn.Linear(256, WIDTH))
        self.templates = nn.Parameter(0.03 * torch.randn(TEMPLATES, 4096))
        self.blocks, self.norm = nn.ModuleList(Block() for _ in range(8)), nn.LayerNorm(WIDTH)
        self.start, self.end = nn.Linear(WIDTH, WIDTH, bias=False), nn.Linear(WIDTH, WIDTH, bias=False)
        self.value = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH), nn.ReLU(True), nn.Linear(WIDTH, 3)
        )

    def forward(self, pieces: Tensor, ratings: Tensor) -> tuple[Tensor, Tensor]:
        x = self.pieces(pieces) + self.ratings(ratings)[:, None]
        for block in self.blocks:
            x = block(x, self.templates)
        x = self.norm(x)
        policy = self.start(x) @ self.end(x).transpose(1, 2) / WIDTH**0.5
        return policy.flatten(1), self.value(x.detach().mean(1))


def random_inputs(batch: int) -> tuple[Tensor, Tensor]:
    return (torch.rand(batch, 64, 96) < 0.04).float(), torch.rand(batch, 2, 2)
