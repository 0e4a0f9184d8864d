"""Fourier transforms, and complex arithmetic between them. Programs hold real values, so each op ends in one."""

import torch

from compositions.registry import op, torch_function
from compositions.shapes import Dim, replace
from configuration import Code, spell

ORTHO = Code("sg::fft::Norm::ortho")


@torch_function
def transform(name, x, dim, n=None):
    """PyTorch refuses an empty batch, so the transform gets a line of zeros more."""
    lines = x.movedim(dim, -1)
    padded = torch.cat([lines[None].flatten(0, -2), lines.new_zeros(1, lines.shape[-1])])
    result = getattr(torch.fft, name)(padded, n, norm="ortho")[:-1]
    return result.reshape(*lines.shape[:-1], result.shape[-1]).movedim(-1, dim)


@op(weight=2, cost=2)
def spectral_filter(block, x):
    axis, length, samples = block.axis(x), block.draw.randint(2, 9), block.draw.randint(1, 9)
    bins = block.operand(replace(x.shape, axis, Dim(length // 2 + 1)))
    spectrum = f"sg::fft::rfft<{spell({'n': length, 'dim': axis, 'norm': ORTHO})}>({x})"
    cpp = f"sg::fft::irfft<{spell({'n': samples, 'dim': axis, 'norm': ORTHO})}>({spectrum} * sg::polar(1, {bins}))"
    py = f"transform('irfft', transform('rfft', {x}, {axis}, {length}) * (1j * {bins}).exp(), {axis}, {samples})"
    block.emit(replace(x.shape, axis, Dim(samples)), cpp, py, x, bins)


@op(weight=2)
def complex_transform(block, x):
    axis, y, length = block.axis(x), block.operand(x.shape), block.draw.randint(1, 9)
    name, part = block.draw.choice(["fft", "ifft"]), block.draw.choice(["real", "imag"])
    cpp = f"sg::{part}(sg::fft::{name}<{spell({'n': length, 'dim': axis, 'norm': ORTHO})}>(sg::complex({x}, {y})))"
    py = f"transform('{name}', torch.complex({x}, {y}), {axis}, {length}).{part}"
    block.emit(replace(x.shape, axis, Dim(length)), cpp, py, x, y)
