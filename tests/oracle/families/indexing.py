"""Reading and adding at positions that are data."""

import torch

from configuration import Configuration, Draw, generator
from directional import sometimes_jvp


def table(draw: Draw) -> tuple[list[int], int, int]:
    """A shape, one of its axes, and a number of indices along that axis."""
    shape = draw.shape(1, 4)
    axis = draw.axis(len(shape))
    draw.require(0 not in shape)
    return shape, axis, draw.extent("count", 0, 7)


def replaced(shape: list[int], axis: int, extent: int) -> list[int]:
    return [extent if position == axis % len(shape) else size for position, size in enumerate(shape)]


def lookup(name: str, axis: int, inputs: dict) -> Configuration:
    cpp = f"sg::{name}<{axis}>({', '.join(inputs)})"
    return Configuration(cpp, lambda x, *rest: getattr(torch, name)(x, axis, *rest), inputs)


@generator("index_select", "index_add")
@sometimes_jvp
def rows(draw, name):
    shape, axis, count = table(draw)
    inputs = {"x": draw.tensor(shape), "index": draw.indices([count], shape[axis])}
    if name == "index_add":
        inputs["source"] = draw.tensor(replaced(shape, axis, count))
    return lookup(name, axis, inputs)


@generator("gather", "scatter_add", weight=2)
@sometimes_jvp
def elements(draw, name):
    shape, axis, count = table(draw)
    picks = replaced([size if draw.chance(0.7) else draw.randint(1, size) for size in shape], axis, count)
    inputs = {"x": draw.tensor(shape), "index": draw.indices(picks, shape[axis])}
    if name == "scatter_add":
        inputs["source"] = draw.tensor(picks)
    return lookup(name, axis, inputs)


@generator()
@sometimes_jvp
def at(draw):
    shape, _, _ = table(draw)
    indices = {name: draw.indices([], size) for name, size in zip("ijk"[: draw.randint(1, 3)], shape, strict=False)}
    inputs = {"x": draw.tensor(shape), **indices}
    return Configuration(f"sg::at({', '.join(inputs)})", lambda x, *index: x[index], inputs)
