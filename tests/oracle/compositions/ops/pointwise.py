"""Pointwise ops, as pairs of C++ and PyTorch in the operands # and @. They must be finite for any operand."""

from compositions.registry import op
from compositions.shapes import ONE, broadcast


def alike(*formulas: str) -> list[tuple[str, str]]:
    return [(formula, formula) for formula in formulas]


UNARY = [
    ("sg::tanh(#)", "torch.tanh(#)"),
    ("sg::sigmoid(#)", "torch.sigmoid(#)"),
    ("sg::relu(#)", "torch.relu(#)"),
    ("sg::sin(#)", "torch.sin(#)"),
    ("sg::abs(#)", "torch.abs(#)"),
    ("sg::silu(#)", "F.silu(#)"),
    ("sg::gelu(#)", "F.gelu(#)"),
    ("sg::leaky_relu(#, 0.25)", "F.leaky_relu(#, 0.25)"),
    ("sg::clamp(#, -0.7, 0.9)", "torch.clamp(#, -0.7, 0.9)"),
    ("sg::exp(-sg::abs(#))", "torch.exp(-torch.abs(#))"),
    ("sg::sqrt(# * # + 1)", "torch.sqrt(# * # + 1)"),
    ("sg::pow(#, 2)", "# ** 2"),
    ("# * sg::stop_gradient(#)", "# * #.detach()"),
    ("sg::ones_like(#) - #", "1 - #"),
    ("sg::cast<T>(sg::cast<double>(#) * 0.3)", "# * 0.3"),
    *alike("-#", "# * 0.3", "# * 1.7", "# + 0.6", "1.1 - #", "# / 3", "# * 0.7 + 0.1", "# * #"),
]
BINARY = [
    *alike("# + @", "# + @", "# - @", "# * @", "# * @", "# / (@ * @ + 1)"),
    ("sg::maximum(#, @)", "torch.maximum(#, @)"),
    ("sg::minimum(#, @)", "torch.minimum(#, @)"),
    ("sg::where(# > 0.1, #, @)", "torch.where(# > 0.1, #, @)"),
    ("sg::where((# < 0.3) & (@ > -0.4), @, 0.5)", "torch.where((# < 0.3) & (@ > -0.4), @, 0.5)"),
    *alike("# * (@ > 0.2)"),
]


@op(weight=10)
def unary(block, x):
    cpp, py = (formula.replace("#", x.name) for formula in block.draw.choice(UNARY))
    block.emit(x.shape, cpp, py, x)


@op(weight=16)
def binary(block, x):
    draw = block.draw
    if draw.chance(0.7):
        y = block.pick(lambda y: y is not x and broadcast(x.shape, y.shape) is not None)
    else:
        shape = [dim if draw.chance(0.7) else ONE for dim in x.shape]
        y = block.leaf(shape[draw.choice([0, 0, 1, 2]) :])
    x, y = draw.sample([x, y], 2)
    cpp, py = (formula.replace("#", x.name).replace("@", y.name) for formula in draw.choice(BINARY))
    block.emit(broadcast(x.shape, y.shape), cpp, py, x, y)
