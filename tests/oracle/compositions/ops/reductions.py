"""Ops that combine the elements along axes."""

from compositions.block import csv
from compositions.registry import op
from compositions.shapes import ONE, replace


@op(weight=7)
def reduce(block, x):
    axes, keepdim = block.axes(x), block.draw.chance(0.6)
    name = block.draw.choice(["sum", "sum", "mean", "max", "min", "logsumexp", "var"])
    shape = [ONE if axis in axes else dim for axis, dim in enumerate(x.shape) if keepdim or axis not in axes]
    cpp_options, py_options = (", sg::correction<0>", ", correction=0") if name == "var" else ("", "")
    theirs = {"max": "amax", "min": "amin"}.get(name, name)
    cpp = f"sg::{name}<{csv(axes)}>({x}{cpp_options}{', sg::keepdim' * keepdim})"
    block.emit(shape, cpp, f"torch.{theirs}({x}, {axes}, keepdim={keepdim}{py_options})", x)


@op(weight=2)
def argmax(block, x):
    axis, name = block.axis(x), block.draw.choice(["argmax", "argmin"])
    cpp = f"sg::cast<T>(sg::{name}<{axis}>({x}, sg::keepdim)) / 8"
    block.emit(replace(x.shape, axis, ONE), cpp, f"{x}.{name}({axis}, keepdim=True).to({x}.dtype) / 8", x)


@op(weight=3)
def along_axis(block, x):
    axis, name = block.axis(x), block.draw.choice(["softmax", "log_softmax", "cumsum"])
    block.emit(x.shape, f"sg::{name}<{axis}>({x})", f"torch.{name}({x}, {axis})", x)
