"""The functions of <cmath>, products, sorting, diagonals, ranges and einsum."""

import math

import torch
from torch import nn

from configuration import Configuration, Named, arguments, generator, spell
from directional import sometimes_jvp
from families.pointwise import binary, broadcasting, reduction

DOMAINS = {
    "tan": (-1.3, 1.3),
    "asin": (-0.95, 0.95),
    "acos": (-0.95, 0.95),
    "atanh": (-0.95, 0.95),
    "acosh": (1.1, 9),
    "log2": (0.05, 9),
    "log10": (0.05, 9),
    **dict.fromkeys(["atan", "sinh", "cosh", "asinh", "expm1"], (-5, 5)),
}


@generator(weight=8)
@sometimes_jvp
def elementary(draw):
    name, domain = draw.choice(list(DOMAINS.items()))
    return Configuration(f"sg::{name}(x)", getattr(torch, name), {"x": draw.tensor(draw.shape(), *domain)})


@generator(weight=2)
def gamma(draw):
    name = draw.choice(["lgamma", "digamma"])
    x = draw.tensor(draw.shape(), *draw.choice([(0.1, 3), (0.1, 40), (-2.8, -2.2), (-0.8, -0.2)]))
    # PyTorch's derivative of digamma has only some nine digits.
    is_float = draw.dtype == torch.float32
    draw.require(is_float or name == "lgamma")
    return Configuration(f"sg::{name}(x)", getattr(torch, name), {"x": x}, second_order=is_float)


@generator(weight=2)
def steps(draw):
    name = draw.choice(["floor", "ceil", "trunc", "round", "sign"])
    x = draw.tensor(draw.shape(), -3, 3, decimals=1)
    return Configuration(f"sg::{name}(x) * x * x", lambda x: getattr(torch, name)(x) * x * x, {"x": x})


@generator(weight=3)
def remainder(draw):
    name = draw.choice(["remainder", "fmod"])
    divisors = draw.choice([(0.5, 3, 4), (-3, -0.5, 4)])
    return binary(draw, f"sg::{name}({{}}, {{}})", getattr(torch, name), (-9, 9, 3), divisors)


@generator(weight=2)
def of_two(draw):
    name = draw.choice(["hypot", "fmax", "fmin"])
    return binary(draw, f"sg::{name}({{}}, {{}})", getattr(torch, name), (-2, 2, 4), (-2, 2, 4))


@generator(weight=2)
def hard_activation(draw):
    name = draw.choice(["Hardswish", "Hardsigmoid"])
    # PyTorch's hardsigmoid has no second derivative, and its slope is a float even for doubles.
    draw.require(name == "Hardswish" or draw.dtype == torch.float32)
    x = draw.tensor(draw.shape(0, 3), -4, 4, decimals=draw.randint(0, 1))
    return Configuration(f"sg::{name}<>{{}}(x)", getattr(nn, name)(), {"x": x}, second_order=name == "Hardswish")


@generator()
def prelu(draw):
    # No jvp, and no second order at 0: PyTorch takes the slope 1 for these, and that of the weight for its gradient.
    channels = draw.choice([1, 3, 17])
    shape = draw.shape(0, 3) if channels == 1 else [draw.batch(), channels, *draw.shape(0, 2)]
    layer = draw.layer(f"sg::PReLU<{channels}, 0.25, {draw.scalar}>", nn.PReLU(channels))
    inputs = {"x": draw.tensor(shape, decimals=1), "layer": layer}
    return Configuration("layer(x)", lambda x, layer: layer(x), inputs, second_order=bool(inputs["x"].value.all()))


@generator(weight=3)
@sometimes_jvp
def prod(draw):
    def function(x, axes, keepdim):
        draw.require(math.prod(x.shape[axis] for axis in axes) < 50)
        for axis in sorted((axis % x.ndim for axis in axes), reverse=True):
            x = x.prod(axis, keepdim=keepdim)
        return x

    return reduction(draw, "prod", function, decimals=draw.randint(0, 1))


@generator(weight=3)
@sometimes_jvp
def cumprod(draw):
    shape = draw.shape(1, 4)
    axis = draw.axis(len(shape))
    x = draw.tensor(shape, -1.6, 1.6, decimals=draw.randint(0, 1))
    return Configuration(f"sg::cumprod<{axis}>(x)", lambda x: x.cumprod(axis), {"x": x})


@generator(weight=3)
def sort(draw):
    shape, descending = draw.shape(1, 4), draw.chance(0.5)
    axis, x = draw.axis(len(shape)), draw.tensor(shape, decimals=1)
    call = f"sort<{arguments(axis, {'descending': descending})}>(x)"
    cpp, part = draw.choice([(f"std::get<0>(sg::{call})", 0), (f"std::get<1>(sg::{call})", 1), (f"sg::arg{call}", 1)])
    return Configuration(cpp, lambda x: x.sort(dim=axis, descending=descending, stable=True)[part], {"x": x})


@generator(weight=2)
def topk(draw):
    shape, largest, part = draw.shape(1, 4), draw.chance(0.5), draw.randint(0, 1)
    axis = draw.axis(len(shape))
    k = draw.randint(0, shape[axis])
    cpp = f"std::get<{part}>(sg::topk<{arguments(k, axis, {'largest': largest})}>(x))"
    # PyTorch leaves the order of ties open.
    return Configuration(cpp, lambda x: x.topk(k, axis, largest)[part], {"x": draw.tensor(shape, decimals=7)})


@generator(weight=2)
def searchsorted(draw):
    shape, right = draw.shape(0, 3), draw.chance(0.5)
    sequence = draw.tensor([*shape[:-1] * draw.chance(0.5), draw.extent("length", 0, 20)], decimals=1)
    sequence.value = sequence.value.sort().values
    inputs = {"sequence": sequence, "x": draw.tensor(shape, decimals=1)}
    cpp = f"sg::searchsorted<{spell({'right': right})}>(sequence, x)"
    return Configuration(cpp, lambda sequence, x: torch.searchsorted(sequence, x, right=right), inputs)


@generator(weight=3)
def roll(draw):
    shape = draw.shape(1, 4)
    axes = draw.axes(len(shape), draw.randint(0, len(shape)))
    shifts = draw.integers(max(len(axes), 1), -9, 9)
    cpp = f"sg::roll<{arguments(*axes)}>(x, {arguments(*shifts)})"
    if draw.chance(0.6):  # Only in a traced function are the shifts constants.
        cpp = f"sg::share(x, [](auto v) {{ return {cpp.replace('(x,', '(v,')}; }})"
    return Configuration(cpp, lambda x: x.roll(shifts, axes or None), {"x": draw.tensor(shape)})


@generator(weight=3)
@sometimes_jvp
def diagonal(draw):
    shape = draw.shape(2, 4)
    options = [draw.randint(-3, 3), *draw.axes(len(shape), 2)]
    cpp = f"sg::diagonal<{arguments(*options)}>(x)"
    return Configuration(cpp, lambda x: x.diagonal(*options), {"x": draw.tensor(shape)})


@generator(weight=4)
def matrix_parts(draw):
    ranks = {"tril": (2, 4), "triu": (2, 4), "diag": (1, 2), "diag_embed": (1, 3), "trace": (2, 2)}
    name = draw.choice(list(ranks))
    offset = [] if name == "trace" else [draw.randint(-3, 3)]
    x = draw.tensor(draw.shape(*ranks[name]))
    # The gradient of PyTorch's trace of a tall matrix goes on below the diagonal.
    function = (lambda x: x.diagonal().sum()) if name == "trace" else getattr(torch, name)
    return Configuration(f"sg::{name}<{arguments(*offset)}>(x)", lambda x: function(x, *offset), {"x": x})


@generator(weight=2)
@sometimes_jvp
def vector_products(draw):
    if draw.chance(0.3):
        a, b = (draw.tensor([draw.extent(name, 0, 20)]) for name in "ab")
        return Configuration("sg::outer(a, b)", torch.outer, {"a": a, "b": b})
    shapes = broadcasting(draw, 2)
    draw.require(len(shapes[0]) == len(shapes[1]) < 5)
    axis = draw.randint(0, len(shapes[0]))
    a, b = (draw.tensor([*shape[:axis], 3, *shape[axis:]]) for shape in shapes)
    return Configuration(f"sg::cross<{axis}>(a, b)", lambda a, b: torch.linalg.cross(a, b, dim=axis), {"a": a, "b": b})


@generator(weight=3)
def ranges(draw):
    name = draw.choice(["arange", "eye", "linspace"])
    shape = [draw.extent(axis, 0, 20) for axis in "ab"[: 2 if name == "eye" else 1]]
    ends = draw.numbers([2 * (name == "linspace")], -3, 3).double().round(decimals=2).tolist()
    # Without its length, a name is that of the other operand.
    lengths = [int(size) for size in shape if isinstance(size, Named)] * draw.chance(0.5)
    cpp = f"sg::{name}<{arguments(draw.scalar, *shape)}>({arguments(*ends, *lengths)}) * x"
    value = getattr(torch, name)(*ends, *shape, dtype=draw.dtype)
    return Configuration(cpp, lambda x: value * x, {"x": draw.tensor(shape)})


@generator()
def one_hot(draw):
    classes = draw.randint(1, 20)
    labels = draw.indices(draw.shape(0, 3), classes)
    return Configuration(f"sg::one_hot<{classes}>(x)", lambda x: nn.functional.one_hot(x, classes), {"x": labels})


@generator(weight=10)
@sometimes_jvp
def einsum(draw):
    extents = {letter: draw.extent(letter, 1, 4) for letter in draw.sample("ijkBz", draw.randint(2, 5))}
    hidden = draw.shape(0, 2) if draw.chance(0.4) else None
    terms, inputs = [], {}
    for name in "abcd"[: draw.choice([1, 2, 2, 2, 3, 4])]:
        letters = draw.choices(list(extents), k=draw.randint(0, 4))
        own = {letter: 1 if draw.chance(0.1) else size for letter, size in extents.items()}
        shape = [own[letter] for letter in letters]
        if hidden is not None and draw.chance(0.8):
            at = draw.randint(0, len(letters))
            letters.insert(at, "...")
            shape[at:at] = [1 if draw.chance(0.2) else size for size in hidden[draw.choice([0, 0, 1]) :]]
        terms.append("".join(letters))
        inputs[name] = draw.tensor(shape, -1, 1)
    equation = ",".join(terms)
    if draw.chance(0.7):
        used = [label for label in [*extents, "..."] if label in equation]
        equation += "->" + "".join(draw.sample(used, draw.randint(0, len(used))))
    cpp = f'sg::einsum<"{equation}">({", ".join(inputs)})'
    return Configuration(cpp, lambda *operands: torch.einsum(equation, *operands), inputs)
