"""Sets the softmax, normalisation and attention that tests/bench/fused.cpp times beside PyTorch's kernels.

Times are the least processor time on one thread, in milliseconds.
"""

import argparse
import json
import subprocess
from collections.abc import Callable
from functools import partial

import torch
from torch import nn

from convolution import least_milliseconds


def attention(length: int, is_causal: bool) -> tuple[Callable, list[tuple[int, ...]]]:
    shape = (2048 // length, 4, length, 64)
    return partial(nn.functional.scaled_dot_product_attention, is_causal=is_causal), [shape] * 3


CASES = {
    "softmax": (nn.Softmax(-1), [(2048, 512)]),
    "layer norm": (nn.LayerNorm(512), [(2048, 512)]),
    "batch norm": (nn.BatchNorm2d(32), [(32, 32, 32, 32)]),
    "causal attention, 64": attention(64, True),
    "causal attention, 1024": attention(1024, True),
    "attention, 1024": attention(1024, False),
}


def torch_times(function: Callable, shapes: list[tuple[int, ...]]) -> list[float]:
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    variables = [*inputs, *(function.parameters() if isinstance(function, nn.Module) else [])]
    incoming = torch.rand_like(function(*inputs))
    with torch.no_grad():
        forward = least_milliseconds(lambda: function(*inputs))
    return [forward, least_milliseconds(lambda: torch.autograd.grad(function(*inputs), variables, incoming))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built tests/bench/fused")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    torch.set_num_threads(1)
    rounds = []
    for _ in range(options.rounds):
        lines = map(json.loads, subprocess.check_output([options.program], text=True).splitlines())
        ours = {line["name"]: line["times"] for line in lines}
        rounds.append([[ours[name], torch_times(*case)] for name, case in CASES.items()])
    print(f"{'':24}{'forward':>30}{'forward and backward':>30}")
    print(f"{'':24}" + "".join(f"{title:>10}" for title in ["ours", "PyTorch", "speed"] * 2))
    for name, (ours, theirs) in zip(CASES, torch.tensor(rounds).amin(0), strict=True):
        row = torch.stack([ours, theirs, theirs / ours]).T.flatten()
        print(f"{name:24}" + "".join(f"{value:10.2f}" for value in row))


if __name__ == "__main__":
    main()
