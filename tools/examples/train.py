"""Trains a small model whose activation is a CUDA kernel. Save the kernel's file, and the training goes on with the new code.

    python tools/examples/train.py kernels/examples/fused.cu
"""

import argparse
import itertools
from typing import Any

import torch

import cuload


class BiasActivation(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, ops: cuload.Module, x: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        ctx.ops = ops
        ctx.save_for_backward(x, bias)
        y = torch.empty_like(x)
        ops.forward(x, bias, y, width=len(bias), n=x.numel(), threads=x.numel())
        return y

    @staticmethod
    def backward(ctx: Any, dy: torch.Tensor) -> tuple[None, torch.Tensor, torch.Tensor]:
        x, bias = ctx.saved_tensors
        dx = torch.empty_like(x)
        ctx.ops.backward(x, bias, dy.contiguous(), dx, width=len(bias), n=x.numel(), threads=x.numel())
        return None, dx, dx.sum(0)


class Model(torch.nn.Module):
    def __init__(self, ops: cuload.Module, width: int = 128) -> None:
        super().__init__()
        self.ops = ops
        self.hidden = torch.nn.Linear(1, width, bias=False)
        self.bias = torch.nn.Parameter(torch.randn(width))
        self.output = torch.nn.Linear(width, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.output(BiasActivation.apply(self.ops, self.hidden(x), self.bias))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source")
    parser.add_argument("--steps", type=int, help="by default, until Ctrl-C")
    given = parser.parse_args()

    ops = cuload.load(given.source, watch=True)
    ops["frequency"] = 4.0
    print(ops, flush=True)

    torch.manual_seed(0)
    model = Model(ops).cuda()
    optimiser = torch.optim.Adam(model.parameters(), lr=3e-3)
    x = torch.linspace(-2, 2, 1024, device="cuda").unsqueeze(1)
    target = torch.sin(3 * x) * torch.cos(x)

    for step in itertools.islice(itertools.count(1), given.steps):
        if event := ops.poll():  # between two steps, so that both passes run the same code
            print(event, flush=True)
        loss = torch.nn.functional.mse_loss(model(x), target)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if step % 500 == 0:
            print(f"step {step}: loss {loss.item():.5f}, after {ops['passes']} passes at frequency {ops['frequency']}", flush=True)


if __name__ == "__main__":
    main()
