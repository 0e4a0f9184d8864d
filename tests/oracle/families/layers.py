"""Activations, normalisation, embeddings, attention and recurrent layers."""

import math

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from configuration import Code, Configuration, Draw, arguments, generator
from directional import sometimes_jvp

# With fewer values a variance is often tiny, and its rounding errors then dominate the derivatives.
LEAST_GROUP = 6


def layer_of(draw: Draw, name: str, sizes: list, options: dict):
    """For layers whose arguments have the same order and names on both sides."""
    return draw.layer(f"sg::{name}<{arguments(*sizes, options, draw.scalar)}>", getattr(nn, name)(*sizes, **options))


def applied(x, layer, training: bool = True) -> Configuration:
    return Configuration("layer(x)", lambda x, layer: layer(x), {"x": x, "layer": layer}, training)


@generator("ReLU", "Tanh", "Sigmoid", "GELU", "SiLU", "LeakyReLU", "ELU", "Softplus")
@sometimes_jvp
def activation(draw, name):
    choices: dict[str, list[list]] = {
        "GELU": [[], ["tanh"]],
        "LeakyReLU": [[], [0.3]],
        "ELU": [[], [1.7]],
        "Softplus": [[], [2.5, 6]],
    }
    options = draw.choice(choices.get(name, [[]]))
    # Further out, the second derivative magnifies the rounding of a float tanh a hundred times, in PyTorch too.
    reach = 2 if options == ["tanh"] and draw.dtype == torch.float32 else 5
    x = draw.tensor(draw.shape(0, 3), -reach, reach, decimals=1)
    return Configuration(f"sg::{name}<{arguments(*options)}>{{}}(x)", getattr(nn, name)(*options), {"x": x})


@generator("BatchNorm1d", "BatchNorm2d", weight=3)
@sometimes_jvp
def batch_norm(draw, name):
    channels = draw.choice([1, 2, 3, 17])
    spatial = draw.randint(0, 1) if name == "BatchNorm1d" else int(name[-2])
    shape = [draw.extent("batch", 1, 8), channels, *(draw.extent(axis, 1, 5) for axis in "hwd"[:spatial])]
    draw.require(math.prod(shape) >= LEAST_GROUP * channels)
    options = {
        "eps": draw.choice([1e-5, 0.1]),
        "momentum": draw.choice([0.1, 0.7]),
        "affine": draw.chance(0.75),
        "track_running_stats": draw.chance(0.8),
    }
    layer = layer_of(draw, name, [channels], options)
    if options["track_running_stats"]:
        layer.value.running_mean = draw.numbers([channels], -1, 1)
        layer.value.running_var = draw.numbers([channels], 0.5, 2)
    x = draw.tensor(shape)
    if draw.chance(0.25):
        return Configuration("sg::eval_mode(layer)(x)", lambda x, layer: layer.eval()(x), {"x": x, "layer": layer})
    return applied(x, layer, training=draw.chance(0.8))


@generator("LayerNorm", "RMSNorm", weight=2)
@sometimes_jvp
def layer_norm(draw, name):
    normalized = list(draw.integers(draw.randint(1, 2), 1, 12))
    draw.require(math.prod(normalized) >= LEAST_GROUP)
    options: dict = {"eps": 0.1} if draw.chance(0.5) else {}
    options["elementwise_affine"] = draw.chance(0.75)
    if name == "LayerNorm":
        options["bias"] = draw.chance(0.75)
    return applied(draw.tensor([*draw.shape(0, 2), *normalized]), layer_of(draw, name, [normalized], options))


@generator(weight=2)
@sometimes_jvp
def group_norm(draw):
    groups, size = draw.integers(2, 1, 4)
    spatial = [draw.extent(axis, 1, 5) for axis in "hw"[: draw.randint(0, 2)]]
    draw.require(size * math.prod(spatial) >= LEAST_GROUP)
    options = {"eps": draw.choice([1e-5, 0.1]), "affine": draw.chance(0.75)}
    x = draw.tensor([draw.extent("batch", 1, 3), groups * size, *spatial])
    return applied(x, layer_of(draw, "GroupNorm", [groups, groups * size], options))


@generator()
def embedding(draw):
    count, features = draw.integers(2, 1, 9)
    options = {"padding_idx": draw.axis(count)} if draw.chance(0.5) else {}
    return applied(draw.indices(draw.shape(0, 3), count), layer_of(draw, "Embedding", [count, features], options))


@generator(weight=3)
@sometimes_jvp
def attention(draw):
    batch = [draw.extent(name, 1, 3) for name in "ab"[: draw.randint(0, 2)]]
    queries, keys, features = draw.extent("queries", 1, 5), draw.extent("keys", 1, 10), draw.extent("features", 1, 5)
    inputs = {
        "query": draw.tensor([*batch, queries, features]),
        "key": draw.tensor([*batch, keys, features]),
        "value": draw.tensor([*batch, keys, draw.randint(1, 4)]),
    }
    options = {"is_causal": draw.chance(0.4)} | ({"scale": 0.3} if draw.chance(0.3) else {})
    if not options["is_causal"] and draw.chance(0.7):
        inputs["mask"] = draw.choice([draw.mask, draw.tensor])([draw.choice([1, queries]), keys])

    def function(*operands):
        with sdpa_kernel(SDPBackend.MATH):  # the only one with second derivatives
            return nn.functional.scaled_dot_product_attention(*operands, **options)

    cpp = f"sg::scaled_dot_product_attention<{arguments(options)}>({', '.join(inputs)})"
    return Configuration(cpp, function, inputs)


@generator(weight=2)
@sometimes_jvp
def multihead_attention(draw):
    heads = draw.randint(1, 3)
    width = heads * draw.randint(1, 2)
    batch, queries, keys = draw.extent("batch", 1, 3), draw.extent("queries", 1, 4), draw.extent("keys", 1, 5)
    options = {"bias": draw.chance(0.7), "batch_first": draw.chance(0.5)}
    is_causal = draw.chance(0.4)
    cpp = f"sg::MultiheadAttention<{arguments(width, heads, options | {'is_causal': is_causal}, draw.scalar)}>"
    inputs = {
        name: draw.tensor([batch, length, width] if options["batch_first"] else [length, batch, width], -1, 1)
        for name, length in {"query": queries, "key": keys, "value": keys}.items()
    }
    inputs["mask"] = draw.mask([queries, keys])
    inputs["mask"].value[:, 0] = False  # PyTorch gives NaN for a query that sees nothing
    inputs["layer"] = draw.layer(cpp, nn.MultiheadAttention(width, heads, **options))

    def function(query, key, value, mask, layer):
        return layer(query, key, value, attn_mask=mask | torch.ones_like(mask).triu(1) if is_causal else mask)[0]

    return Configuration("layer(query, key, value, mask)", function, inputs)


@generator("LSTM", "GRU", weight=2)
@sometimes_jvp
def recurrent(draw, name):
    features, hidden = draw.integers(2, 1, 4)
    batch, length, batch_first = draw.extent("batch", 1, 3), draw.extent("length", 1, 6), draw.chance(0.5)
    inputs = {"x": draw.tensor([batch, length, features] if batch_first else [length, batch, features])}
    parts = ["h", "c"][: 2 if name == "LSTM" else 1] if draw.chance(0.5) else []
    inputs |= {part: draw.tensor([1, batch, hidden]) for part in parts}
    inputs["layer"] = layer_of(draw, name, [features, hidden], {"batch_first": batch_first})
    state = ["std::make_tuple(h, c)"] if len(parts) == 2 else parts
    path = draw.choice([[0], [0], [1, draw.randint(0, 1)] if name == "LSTM" else [1]])

    def function(x, *rest):
        *given, layer = rest
        with torch.backends.mkldnn.flags(enabled=False):
            result = layer(x, *([tuple(given)] if len(given) == 2 else given))
        for position in path:
            result = result[position]
        return result

    cpp = f"layer({arguments(*map(Code, ['x', *state]))})"
    for position in path:
        cpp = f"std::get<{position}>({cpp})"
    return Configuration(cpp, function, inputs)
