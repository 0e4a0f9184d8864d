"""Ops that only move elements, and their layers."""

import math

import torch
from torch import nn
from torch.nn import functional

from configuration import Code, Configuration, Draw, Named, arguments, generator, spell


def on_shape(draw: Draw, shape: list[int], name: str, options: list, function) -> Configuration:
    return Configuration(f"sg::{name}<{arguments(*options)}>(x)", function, {"x": draw.tensor(shape)})


def as_layer(draw: Draw, shape: list[int], name: str, options: list, function) -> Configuration:
    layer = draw.layer(f"sg::{name}<{arguments(*options, draw.scalar)}>", nn.Identity())
    return Configuration("layer(x)", lambda x, _: function(x), {"x": draw.tensor(shape), "layer": layer})


def regrouped(draw: Draw, shape: list[int]) -> tuple[list, list[int]]:
    """Another shape of the same size: as C++ spells it, and in numbers. One extent may be -1."""
    groups: list[list[int]] = [[] for _ in range(draw.randint(1, 4))]
    for size in shape:
        for factor in [2, size // 2] if size % 2 == 0 and not isinstance(size, Named) else [size]:
            draw.choice(groups).append(factor)
    spelled = [Code(" * ".join(map(spell, group)) or "1") for group in groups]
    sizes = [math.prod(group) for group in groups]
    if draw.chance(0.6):
        open_axis = draw.randrange(len(groups))
        spelled[open_axis] = sizes[open_axis] = -1
    return spelled, sizes


@generator(weight=2)
def reshape(draw):
    """Permuting first gives strides that may force a copy."""
    shape = draw.shape()
    order = draw.axes(len(shape), len(shape))
    spelled, sizes = regrouped(draw, shape)
    cpp = f"sg::reshape<{arguments(*spelled)}>(sg::permute<{arguments(*order)}>(x))"
    return Configuration(cpp, lambda x: x.permute(order).reshape(sizes), {"x": draw.tensor(shape)})


@generator()
def reshape_layer(draw):
    shape, keep = draw.shape(1, 4), draw.chance(0.7)
    spelled, sizes = regrouped(draw, shape[keep:])
    options = [spelled, {"keep_batch": keep}]
    return as_layer(draw, shape, "Reshape", options, lambda x: x.reshape([*x.shape[:keep], *sizes]))


@generator()
def flatten(draw):
    shape = draw.shape(1)
    axes = [draw.axis(len(shape)), draw.axis(len(shape))]
    form, name = draw.choice([(on_shape, "flatten"), (as_layer, "Flatten")])
    return form(draw, shape, name, axes, lambda x: x.flatten(*axes))


@generator()
def unflatten(draw):
    shape = draw.shape(1, 4)
    axis = draw.axis(len(shape))
    spelled, sizes = regrouped(draw, [shape[axis]])
    draw.require(shape[-len(sizes) :] != sizes)  # The layer passes that through.
    form = draw.choice([(on_shape, "unflatten", [axis, *spelled]), (as_layer, "Unflatten", [axis, spelled])])
    return form[0](draw, shape, *form[1:], lambda x: x.unflatten(axis, sizes))


@generator()
def permute(draw):
    shape = draw.shape()
    order = draw.axes(len(shape), len(shape))
    return on_shape(draw, shape, "permute", order, lambda x: x.permute(order))


@generator()
def transpose(draw):
    shape = draw.shape(1)
    axes = [draw.axis(len(shape)), draw.axis(len(shape))]
    return on_shape(draw, shape, "transpose", axes, lambda x: x.transpose(*axes))


@generator()
def squeeze(draw):
    shape = [1 if draw.chance(0.4) else size for size in draw.shape()]
    axes = draw.axes(len(shape), draw.randint(0, len(shape)))
    # A run-time extent must be 1 if its axis is given, and stays if none is.
    draw.require(all(size == 1 for size in map(shape.__getitem__, axes) if isinstance(size, Named)))
    draw.require(bool(axes) or all(size != 1 for size in shape if isinstance(size, Named)))
    return on_shape(draw, shape, "squeeze", axes, lambda x: x.squeeze(axes) if axes else x.squeeze())


@generator()
def unsqueeze(draw):
    shape = draw.shape(0, 5)
    axis = draw.axis(len(shape) + 1)
    return on_shape(draw, shape, "unsqueeze", [axis], lambda x: x.unsqueeze(axis))


@generator("slice", weight=3)
def python_slice(draw, name):
    shape = draw.shape(1)
    axis, step = draw.axis(len(shape)), draw.randint(1, 3)
    begin, end = draw.integers(2, -shape[axis] - 1, shape[axis] + 1)
    draw.require(len(range(shape[axis])[begin:end]) > 0 or draw.chance(0.15))
    end = None if draw.chance(0.25) else end
    index = (*[slice(None)] * (axis % len(shape)), slice(begin, end, step))
    return on_shape(
        draw, shape, name, [axis, begin, Code("sg::to_end") if end is None else end, step], lambda x: x[index]
    )


@generator()
def select(draw):
    shape = draw.shape(1)
    axis = draw.axis(len(shape))
    position = draw.randint(-shape[axis], shape[axis])
    return on_shape(draw, shape, "select", [axis, position], lambda x: x.select(axis, position))


@generator()
def split(draw):
    shape = draw.shape(1)
    axis = draw.axis(len(shape))
    if isinstance(shape[axis], Named) or draw.chance(0.5):
        low, high = sorted(draw.integers(2, 0, shape[axis]))
        sizes = [low, high - low, shape[axis] - high]
    else:
        sizes = [draw.randint(shape[axis] // 4 + 1, shape[axis] + 1)]
    reverse = f"[](auto... parts) {{ return sg::concat<{axis}>(sg::flip<{axis}>(parts)...); }}"
    return Configuration(
        f"std::apply({reverse}, sg::split<{arguments(axis, *sizes)}>(x))",
        lambda x: torch.cat([part.flip(axis) for part in x.split(sizes if sizes[1:] else sizes[0], axis)], axis),
        {"x": draw.tensor(shape)},
    )


@generator("concat", "stack", weight=2)
def join(draw, name):
    shape, is_stack = draw.shape(name == "concat", 5), name == "stack"
    axis = draw.axis(len(shape) + is_stack)
    inputs = {}
    for part in range(draw.choice([1, 2, 2, 3, 3, 10])):
        own = list(shape)
        if not is_stack and part > 0:
            own[axis] = draw.extent(f"part{part}", 0, 4)
        inputs[f"x{part}"] = draw.tensor(own)
    cpp = f"sg::{name}<{axis}>({', '.join(inputs)})"
    return Configuration(cpp, lambda *parts: getattr(torch, name)(parts, axis), inputs)


@generator()
def flip(draw):
    shape = draw.shape()
    axes = draw.axes(len(shape), draw.randint(0, len(shape)))
    return on_shape(draw, shape, "flip", axes, lambda x: x.flip(axes or list(range(x.ndim))))


@generator()
def broadcast_to(draw):
    target = draw.shape()
    shape = [size if isinstance(size, Named) or draw.chance(0.5) else 1 for size in target]
    while shape and not isinstance(shape[0], Named) and draw.chance(0.4):
        shape.pop(0)
    return on_shape(draw, shape, "broadcast_to", target, lambda x: x.broadcast_to(target))


@generator(weight=2)
def tile(draw):
    shape = draw.shape(1)
    axis, copies = draw.axis(len(shape)), draw.choice([0, 1, 2, 2, 3, 3, 5])
    repeats = [copies if other == axis % len(shape) else 1 for other in range(len(shape))]
    form, name = draw.choice([(on_shape, "tile"), (as_layer, "Tile")])
    return form(draw, shape, name, [axis, copies], lambda x: x.tile(repeats))


@generator(weight=2)
def pad(draw):
    shape = draw.shape(1)
    widths = draw.integers(2 * draw.randint(1, min(len(shape), 3)), -1, 3)
    if draw.chance(0.5):
        return on_shape(draw, shape, "pad", widths, lambda x: functional.pad(x, widths))
    cpp = f"sg::pad<{arguments(*widths)}>(x, 1.5)"
    return Configuration(cpp, lambda x: functional.pad(x, widths, value=1.5), {"x": draw.tensor(shape)})


@generator("reflect", "replicate", "circular")
def pad_from_inside(draw, name):
    shape = draw.shape(3, 4)
    widths = draw.integers(2 * (len(shape) - 2), 0, 3)
    return on_shape(
        draw, shape, "pad", [Code(f"sg::PadMode::{name}"), *widths], lambda x: functional.pad(x, widths, name)
    )
