"""Layers whose sizes are named extents, which their constructors are given."""

import math

import torch
from torch import nn

from configuration import Configuration, Draw, Named, arguments, generator
from directional import sometimes_jvp
from families.layers import LEAST_GROUP, applied


def size(draw: Draw, name: str, value: int) -> int:
    """Mostly named, whether or not the activations' extents are."""
    if draw.chance(0.2):
        return value
    named = Named(value)
    named.name = name
    return named


def sized_layer(draw: Draw, name: str, sizes: list, options: dict | None = None):
    spelled = [*sizes] if options is None else [*sizes, options]
    plain = [int(each) for each in sizes]
    layer = draw.layer(f"sg::{name}<{arguments(*spelled, draw.scalar)}>", getattr(nn, name)(*plain, **options or {}))
    layer.sizes = [each for each in sizes if isinstance(each, Named)]
    draw.require(bool(layer.sizes))
    return layer


@generator()
@sometimes_jvp
def sized_linear(draw):
    inputs, outputs = size(draw, "in", draw.randint(1, 20)), size(draw, "out", draw.randint(1, 20))
    return applied(draw.tensor([*draw.shape(0, 2), inputs]), sized_layer(draw, "Linear", [inputs, outputs]))


@generator(weight=2)
@sometimes_jvp
def sized_convolution(draw):
    axes, groups = draw.randint(1, 3), draw.choice([1, 1, 2])
    name = f"{draw.choice(['Conv', 'ConvTranspose'])}{axes}d"
    inputs, outputs = (size(draw, side, groups * draw.choice([1, 3, 16])) for side in ("in", "out"))
    options = {"stride": draw.randint(1, 2), "padding": draw.randint(0, 1), "groups": groups, "bias": draw.chance(0.7)}
    x = draw.tensor([draw.extent("batch", 1, 2), inputs, *(draw.extent(axis, 3, 5) for axis in "dhw"[:axes])], -1, 1)
    return applied(x, sized_layer(draw, name, [inputs, outputs, draw.choice([1, 3])], options))


@generator(weight=2)
@sometimes_jvp
def sized_normalization(draw):
    name = draw.choice(["BatchNorm1d", "BatchNorm2d", "GroupNorm", "LayerNorm", "RMSNorm"])
    channels = size(draw, "channels", 2 * draw.randint(3, 9))
    spatial = [draw.extent(axis, 2, 4) for axis in ("hw" if name == "BatchNorm2d" else "h")]
    batch = draw.extent("batch", 1, 4)
    draw.require(batch * math.prod(spatial) >= LEAST_GROUP)
    is_last = name in ("LayerNorm", "RMSNorm")
    options = {"elementwise_affine" if is_last else "affine": draw.chance(0.75)}
    x = draw.tensor([batch, *spatial, channels] if is_last else [batch, channels, *spatial])
    return applied(x, sized_layer(draw, name, [2, channels] if name == "GroupNorm" else [channels], options))


@generator()
def sized_embedding(draw):
    count, features = size(draw, "count", draw.randint(1, 9)), size(draw, "features", draw.randint(1, 9))
    options = {"padding_idx": draw.axis(count)} if draw.chance(0.5) else {}
    return applied(draw.indices(draw.shape(0, 2), count), sized_layer(draw, "Embedding", [count, features], options))


@generator()
def sized_recurrent(draw):
    features, hidden = size(draw, "in", draw.randint(1, 4)), size(draw, "hidden", draw.randint(1, 4))
    x = draw.tensor([draw.extent("length", 1, 5), draw.extent("batch", 1, 3), features])
    layer = sized_layer(draw, draw.choice(["LSTM", "GRU"]), [features, hidden], {})

    def function(x, layer):
        with torch.backends.mkldnn.flags(enabled=False):
            return layer(x)[0]

    return Configuration("std::get<0>(layer(x))", function, {"x": x, "layer": layer})
