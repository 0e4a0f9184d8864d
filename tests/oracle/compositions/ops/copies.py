"""Ops that join, pad and index."""

from compositions.block import csv
from compositions.registry import op
from compositions.shapes import Dim, replace


@op(weight=3)
def concat(block, x):
    axis = block.axis(x)
    if block.draw.chance(0.25):
        y, shape = block.operand(x.shape), replace(x.shape, axis, Dim(2), x.shape[axis])
        block.emit(shape, f"sg::stack<{axis}>({x}, {y})", f"torch.stack([{x}, {y}], {axis})", x, y)
        return

    def fits(y):
        return len(y.shape) == len(x.shape) and replace(y.shape, axis) == replace(x.shape, axis)

    parts = [x, *(block.pick(fits) for _ in range(block.draw.randint(1, 2)))]
    block.draw.shuffle(parts)
    shape = replace(x.shape, axis, sum((part.shape[axis] for part in parts[1:]), parts[0].shape[axis]))
    block.emit(shape, f"sg::concat<{axis}>({csv(parts)})", f"torch.cat([{csv(parts)}], {axis})", *parts)


@op(weight=2)
def pad(block, x):
    axis = block.axis(x)
    if block.draw.chance(0.3):
        shape = replace(x.shape, axis, x.shape[axis] * Dim(2))
        block.emit(shape, f"sg::tile<{axis}, 2>({x})", f"torch.cat([{x}, {x}], {axis})", x)
        return
    before, after = block.draw.randint(0, 2), block.draw.randint(-1, 2)
    widths = [0, 0] * (len(x.shape) - 1 - axis) + [before, after]
    dim = x.shape[axis].map(f"#+{before + after}")
    block.draw.require(dim != Dim(0))
    cpp = f"sg::pad<{csv(widths)}>({x}, 0.25)"
    block.emit(replace(x.shape, axis, dim), cpp, f"F.pad({x}, {widths}, value=0.25)", x)


@op(weight=3)
def index(block, x):
    axis, count = block.axis(x), block.program.dim()
    shape = replace(x.shape, axis, count)
    name = block.draw.choice(["index_select", "gather", "index_add", "scatter_add"])
    operands = [block.leaf([count] if name.startswith("index") else shape, bound=x.shape[axis])]
    if name.endswith("add"):
        operands.append(block.operand(shape))
        shape = x.shape
    cpp = f"sg::{name}<{axis}>({x}, {csv(operands)})"
    block.emit(shape, cpp, f"{x}.{name}({axis}, {csv(operands)})", x, *operands)
