"""Exports a small module, with the values of its graph's inputs and output: torch_module.py FILE"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional


class Mixed(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 8, (3, 2), stride=(2, 1), padding=(1, 0), bias=False),
            nn.BatchNorm2d(8),
            nn.ReLU6(inplace=True),
            nn.MaxPool2d(3, 2, 1, ceil_mode=True),
            nn.ConvTranspose2d(8, 8, 3, 2, 1, output_padding=1, groups=2),
            nn.GroupNorm(2, 8),
            nn.AvgPool2d(3, 1, 1),
            nn.Conv2d(8, 8, 2, padding="same"),
            nn.AdaptiveAvgPool2d(2),
        )
        self.table = nn.Embedding(5, 8)
        self.norm = nn.LayerNorm(8)
        self.project = nn.Linear(8, 24)
        self.gain = nn.Parameter(torch.rand(8))

    def forward(self, x: torch.Tensor, ids: torch.Tensor) -> torch.Tensor:
        tokens = self.stem(x).flatten(2).transpose(1, 2) + self.table(ids)
        parts = self.project(self.norm(tokens)).chunk(3, -1)
        q, k, v = (part.view(-1, 4, 2, 4).permute(0, 2, 1, 3) for part in parts)
        y = functional.scaled_dot_product_attention(q, k, v, is_causal=True).reshape(-1, 4, 8)
        y = self.gain * (y * torch.rsqrt(y.pow(2).mean(-1, keepdim=True) + 0.5)).to(torch.float32)
        y = torch.cat([functional.silu(y[..., 1::2]), functional.gelu(1 - y[..., :4])], -1)
        return y.masked_fill(y > 1, -2).softmax(1)


def main(path: Path) -> None:
    torch.manual_seed(0)
    module, given = Mixed().eval(), (torch.randn(2, 3, 9, 8), torch.randint(5, (2, 4)))
    batch = {0: torch.export.Dim("batch")}
    program = torch.export.export(module, given, dynamic_shapes=(batch, batch))
    torch.export.save(program, path)
    signature = program.graph_signature
    stored = {**signature.inputs_to_parameters, **signature.inputs_to_buffers}
    values = {name: program.state_dict[key] for name, key in stored.items()}
    values |= {"x": given[0], "ids": given[1], "y": module(*given)}
    arrays = {name: tensor.detach().numpy() for name, tensor in values.items()}
    np.savez(path.with_suffix(".npz"), allow_pickle=False, **arrays)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
