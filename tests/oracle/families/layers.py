"""Activations, normalisation, embeddings, attention and recurrent layers."""

import math

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.bias import causal_lower_right
from torch.nn.utils import rnn

from configuration import Code, Configuration, Draw, Input, arguments, generator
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


@generator()
@sometimes_jvp
def grouped_query_attention(draw):
    batch, groups, members = draw.extent("batch", 1, 2), draw.randint(1, 3), draw.randint(1, 3)
    queries, keys, features = draw.extent("queries", 1, 5), draw.extent("keys", 5, 10), draw.randint(1, 5)
    inputs = {
        "query": draw.tensor([batch, groups * members, queries, features]),
        "key": draw.tensor([batch, groups, keys, features]),
        "value": draw.tensor([batch, groups, keys, draw.randint(1, 4)]),
    }
    mask = "sg::causal_lower_right(query, key)"
    if draw.chance(0.6):
        inputs[mask := "mask"] = draw.tensor([draw.choice([1, groups * members]), queries, keys])

    def function(query, key, value, mask=None):
        mask = causal_lower_right(int(queries), int(keys))._materialize(query.device) if mask is None else mask
        with sdpa_kernel(SDPBackend.MATH):
            return nn.functional.scaled_dot_product_attention(query, key, value, mask, enable_gqa=True)

    cpp = f"sg::scaled_dot_product_attention<{{.enable_gqa = true}}>(query, key, value, {mask})"
    return Configuration(cpp, function, inputs)


@generator()
@sometimes_jvp
def rotary_embedding(draw):
    length, pairs = draw.extent("length", 1, 5), draw.randint(1, 5)
    options = {"base": draw.choice([10, 10000]), "interleaved": draw.chance(0.5)}
    inputs = {"x": draw.tensor([draw.batch(), length, 2 * pairs]), "positions": draw.tensor([length])}
    if draw.chance(0.3):
        inputs["frequencies"] = draw.tensor([pairs])

    def function(x, positions, frequencies=None):
        if frequencies is None:
            frequencies = options["base"] ** (-torch.arange(pairs, dtype=x.dtype) / pairs)
        real, imaginary = (x[..., ::2], x[..., 1::2]) if options["interleaved"] else x.chunk(2, -1)
        turned = torch.complex(real, imaginary) * torch.exp(1j * positions[:, None] * frequencies)
        return torch.stack([turned.real, turned.imag], -1 if options["interleaved"] else -2).flatten(-2)

    return Configuration(f"sg::rotary_embedding<{arguments(options)}>({', '.join(inputs)})", function, inputs)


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


@generator("LSTM", "GRU")
def stacked_recurrent(draw, name):
    features, hidden = draw.integers(2, 1, 3)
    options = {"num_layers": draw.randint(1, 2), "batch_first": draw.chance(0.5), "bidirectional": draw.chance(0.7)}
    batch, length = draw.extent("batch", 2, 3), draw.extent("length", 2, 4)
    inputs = {"x": draw.tensor([batch, length, features] if options["batch_first"] else [length, batch, features])}
    parts = ["h", "c"][: 2 if name == "LSTM" else 1] if draw.chance(0.6) else []
    passes = options["num_layers"] * (1 + options["bidirectional"])
    inputs |= {part: draw.tensor([passes, batch, hidden]) for part in parts}
    given = ["x", *(["std::make_tuple(h, c)"] if len(parts) == 2 else parts)]
    if has_lengths := draw.chance(0.7):
        inputs["lengths"] = Input(torch.tensor(draw.integers(batch, 1, length)), [batch], differentiable=False)
        given.append("lengths")
    inputs["layer"] = layer_of(draw, name, [features, hidden], options)

    def function(x, *rest):
        state, layer, order = rest[: len(parts)], rest[-1], {"batch_first": options["batch_first"]}
        if has_lengths:
            x = rnn.pack_padded_sequence(x, rest[-2], enforce_sorted=False, **order)
        with torch.backends.mkldnn.flags(enabled=False):
            outputs, last = layer(x, *([state] if len(state) == 2 else state))
        if has_lengths:
            outputs = rnn.pad_packed_sequence(outputs, total_length=length, **order)[0]
        return torch.cat([outputs.flatten(), (last[1] if name == "LSTM" else last).flatten()])

    last = "std::get<1>(std::get<1>(both))" if name == "LSTM" else "std::get<1>(both)"
    join = f"[](auto both) {{ return sg::concat(sg::flatten(std::get<0>(both)), sg::flatten({last})); }}"
    return Configuration(f"sg::share(layer({', '.join(given)}), {join})", function, inputs, second_order=False)
