"""The functions of <cmath>, products, sorting, diagonals, ranges and einsum."""

from compositions.registry import op
from compositions.shapes import Dim, replace

# Each is finite for any operand. A step is far from 0 and from other round numbers, where operands gather.
FUNCTIONS = [
    *(f"$.{name}(#)" for name in ["atan", "asinh"]),
    *(f"$.{name}($.tanh(#) * 0.8)" for name in ["tan", "asin", "acos", "atanh", "sinh", "cosh", "expm1"]),
    *(f"$.{name}($.sigmoid(#) + 1.5)" for name in ["acosh", "log2", "log10"]),
    *(f"$.{name}($.tanh(#) + 0.137) * #" for name in ["floor", "ceil", "round", "sign"]),
    "$.remainder($.tanh(#) + 0.137, 0.77)",
    "$.hypot(#, $.ones_like(#))",
]


@op(weight=3)
def elementary(block, x):
    formula = block.draw.choice(FUNCTIONS).replace("#", x.name)
    block.emit(x.shape, formula.replace("$.", "sg::"), formula.replace("$.", "torch."), x)


@op(weight=1)
def hardswish(block, x):
    block.emit(x.shape, f"sg::hardswish({x})", f"F.hardswish({x})", x)


@op(weight=1)
def prod(block, x):
    axis, name = block.axis(x), block.draw.choice(["prod", "cumprod"])
    shape = replace(x.shape, axis) if name == "prod" else x.shape
    block.emit(shape, f"sg::{name}<{axis}>(sg::cos({x}))", f"{x}.cos().{name}({axis})", x)


@op(weight=1)
def sort(block, x):
    axis = block.axis(x)
    block.emit(x.shape, f"std::get<0>(sg::sort<{axis}>({x}))", f"{x}.sort(dim={axis}, stable=True).values", x)


@op(weight=1)
def searchsorted(block, x):
    cpp = f"sg::cast<T>(sg::searchsorted(sg::linspace<T, 4>(-1.13, 0.91), {x})) * {x}"
    py = f"torch.searchsorted(torch.linspace(-1.13, 0.91, 4, dtype={x}.dtype), {x}.detach().contiguous()) * {x}"
    block.emit(x.shape, cpp, py, x)


@op(weight=2)
def roll(block, x):
    axis, shift = block.axis(x), block.draw.randint(-4, 4)
    block.emit(x.shape, f"sg::roll<{axis}>({x}, {shift})", f"{x}.roll({shift}, {axis})", x)


@op(weight=2)
def matrix_parts(block, x):
    block.draw.require(len(x.shape) > 1)
    name, offset = block.draw.choice(["tril", "triu", "diagonal"]), block.draw.randint(-1, 1)
    if name == "diagonal":
        block.draw.require(x.shape[-1] == x.shape[-2])
        block.emit(x.shape[:-1], f"sg::diagonal<0, -2, -1>({x})", f"{x}.diagonal(0, -2, -1)", x)
    else:
        block.emit(x.shape, f"sg::{name}<{offset}>({x})", f"{x}.{name}({offset})", x)


@op(weight=1)
def diag_embed(block, x):
    block.draw.require(0 < len(x.shape) < 4)
    block.emit((*x.shape, x.shape[-1]), f"sg::diag_embed({x})", f"{x}.diag_embed()", x)


@op(weight=1)
def cross(block, x):
    axis = block.axis(x)
    block.draw.require(x.shape[axis] == Dim(3))
    y = block.operand(x.shape)
    block.emit(x.shape, f"sg::cross<{axis}>({x}, {y})", f"torch.linalg.cross({x}, {y}, dim={axis})", x, y)


@op(weight=2)
def einsum(block, x):
    draw = block.draw
    draw.require(0 < len(x.shape) < 5)
    own = "ijkl"[: len(x.shape)]
    extents = {**dict(zip(own, x.shape, strict=True)), "m": block.program.dim()}
    other = draw.sample(list(extents), draw.randint(1, min(len(extents), 3)))
    y = block.operand([extents[letter] for letter in other], 0.4)
    used = sorted({*own, *other})
    result = draw.sample(used, draw.randint(0, min(len(used), 4)))
    equation = f"{own},{''.join(other)}->{''.join(result)}"
    cpp, py = f'sg::einsum<"{equation}">({x}, {y})', f'torch.einsum("{equation}", {x}, {y})'
    block.emit([extents[letter] for letter in result], cpp, py, x, y)
