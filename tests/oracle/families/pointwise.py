"""Pointwise ops and reductions."""

import math
import operator

import torch

from configuration import Configuration, Draw, arguments, generator

DOMAINS = {"sqrt": (0.05, 9), "rsqrt": (0.05, 9), "log": (0.05, 9), "log1p": (-0.9, 3), "erf": (-4.5, 4.5)}
OPERATORS = {"add": "+", "sub": "-", "mul": "*", "truediv": "/"}
COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}


def broadcasting(draw: Draw, count: int) -> list[list[int]]:
    """Shapes that broadcast to one."""
    shape = draw.shape()
    tails = [shape if draw.chance(0.6) else shape[draw.randint(0, len(shape)) :] for _ in range(count)]
    return [[1 if draw.chance(0.25) else size for size in tail] for tail in tails]


def binary(draw: Draw, pattern: str, function, left: tuple, right: tuple) -> Configuration:
    """Either side may be a number. `left` and `right` give the range and the decimals of each."""
    a, b = (draw.tensor(shape, *side) for shape, side in zip(broadcasting(draw, 2), (left, right), strict=True))
    if draw.chance(0.6):
        return Configuration(pattern.format("a", "b"), function, {"a": a, "b": b})
    is_left = draw.chance(0.5)
    number = draw.numbers([], *(left if is_left else right))
    literal = f"({number.item():g})"
    if is_left:
        return Configuration(pattern.format(literal, "b"), lambda b: function(number, b), {"b": b})
    return Configuration(pattern.format("a", literal), lambda a: function(a, number), {"a": a})


@generator("abs", "sqrt", "rsqrt", "exp", "log", "log1p", "sin", "cos", "erf")
def unary(draw, name):
    x = draw.tensor(draw.shape(), *DOMAINS.get(name, (-5, 5)), decimals=0 if name == "abs" else 2)
    return Configuration(f"sg::{name}(x)", getattr(torch, name), {"x": x})


@generator(*OPERATORS)
def arithmetic(draw, name):
    return binary(draw, f"-{{}} {OPERATORS[name]} {{}}", lambda a, b: getattr(operator, name)(-a, b), (-2, 2), (0.5, 3))


@generator(weight=2)
def comparison(draw):
    name, symbol = draw.choice(list(COMPARISONS.items()))
    return binary(draw, f"{{}} {symbol} {{}}", getattr(operator, name), (-2, 2, 0), (-2, 2, 0))


@generator("minimum", "maximum")
def choice(draw, name):
    return binary(draw, f"sg::{name}({{}}, {{}})", getattr(torch, name), (-2, 2, 0), (-2, 2, 0))


@generator()
def atan2(draw):
    return binary(draw, "sg::atan2({}, {})", torch.atan2, (-2, 2, 3), (-2, 2, 3))


@generator()
def power(draw):
    return binary(draw, "sg::pow({}, {})", torch.pow, (0.3, 3), (-2, 3))


@generator(weight=2)
def constant_power(draw):
    exponent = draw.choice([-2, -1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 4])
    x = draw.tensor(draw.shape(), -2 if exponent in range(5) else 0.3, 2, decimals=1)
    return Configuration(f"sg::pow(x, {exponent})", lambda x: x**exponent, {"x": x})


@generator()
def clamp(draw):
    x, low, high = (draw.tensor(shape, decimals=0) for shape in broadcasting(draw, 3))
    if draw.chance(0.4):
        return Configuration("sg::clamp(x, -1, 0.5)", lambda x: x.clamp(-1, 0.5), {"x": x})
    return Configuration("sg::clamp(x, low, high)", torch.clamp, {"x": x, "low": low, "high": high})


@generator()
def where(draw):
    mask, a, b = broadcasting(draw, 3)
    inputs = {"a": draw.tensor(a), "b": draw.tensor(b), "mask": draw.mask(mask)}
    if draw.chance(0.5):
        return Configuration("sg::where(mask, a, b)", lambda a, b, mask: torch.where(mask, a, b), inputs)
    cpp = "sg::where((~mask & (a < b)) | (a > 1), a, 3)"
    return Configuration(cpp, lambda a, b, mask: torch.where(~mask & (a < b) | (a > 1), a, 3), inputs)


@generator()
def cast(draw):
    types = {"float": torch.float32, "double": torch.float64, "std::int64_t": torch.int64, "bool": torch.bool}
    name, dtype = draw.choice(list(types.items()))
    x = draw.tensor(draw.shape(), decimals=1)
    return Configuration(f"sg::cast<{name}>(x)", lambda x: x.to(dtype), {"x": x}, second_order=False)


def reduction(draw: Draw, name: str, function, *options: str, decimals: int = 2) -> Configuration:
    """`function(x, axes, keepdim)` is given all axes where C++ is given none."""
    shape = draw.shape(1)
    axes, keep = draw.axes(len(shape), draw.randint(0, len(shape))), draw.chance(0.5)
    operands = ", ".join(["x", *options, *["sg::keepdim"] * keep])
    return Configuration(
        f"sg::{name}<{arguments(*axes)}>({operands})",
        lambda x: function(x, axes or list(range(len(shape))), keepdim=keep),
        {"x": draw.tensor(shape, decimals=decimals)},
    )


@generator("sum", "mean", "logsumexp", weight=2)
def smooth_reduction(draw, name):
    return reduction(draw, name, getattr(torch, name))


@generator("max", "min")
def extreme(draw, name):
    return reduction(draw, name, getattr(torch, f"a{name}"), decimals=0)


@generator("argmax", "argmin")
def position_of_extreme(draw, name):
    def function(x, axes, keepdim):
        axes = sorted(axis % x.ndim for axis in axes)
        found = getattr(torch, name)(x.movedim(axes, list(range(len(axes)))).flatten(0, len(axes) - 1), 0)
        return found.reshape(x.sum(axes, keepdim=keepdim).shape)

    return reduction(draw, name, function, decimals=0)


@generator(weight=2)
def var(draw):
    correction = draw.randint(0, 1)

    def function(x, axes, keepdim):
        draw.require(math.prod(x.shape[axis] for axis in axes) > correction)
        return x.var(axes, correction=correction, keepdim=keepdim)

    return reduction(draw, "var", function, *["sg::correction<0>"] * (correction == 0))


@generator(weight=2)
def norm(draw):
    order = draw.choice([2, 2, 2, 0, 1, 3, 2.5, math.inf, -math.inf])

    def function(x, axes, keepdim):
        return torch.linalg.vector_norm(x, order, axes, keepdim)

    options = [f"sg::ord<{arguments(order)}>"] * (order != 2)
    return reduction(draw, "norm", function, *options, decimals=3)


@generator("softmax", "log_softmax", "cumsum")
def along_axis(draw, name):
    shape = draw.shape(1)
    axis = draw.axis(len(shape))
    return Configuration(f"sg::{name}<{axis}>(x)", lambda x: getattr(x, name)(axis), {"x": draw.tensor(shape, -4, 4)})
