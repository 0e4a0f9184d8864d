"""Ops that statigrad turns into strides where it can."""

from compositions.block import csv
from compositions.registry import op
from compositions.shapes import ONE, Dim, product, replace


@op(weight=6)
def permute(block, x):
    block.draw.require(len(x.shape) > 1)
    order = block.draw.sample(range(len(x.shape)), len(x.shape))
    block.emit([x.shape[axis] for axis in order], f"sg::permute<{csv(order)}>({x})", f"{x}.permute({order})", x)


@op(weight=2)
def flip(block, x):
    axes = block.axes(x)
    block.emit(x.shape, f"sg::flip<{csv(axes)}>({x})", f"{x}.flip({axes})", x)


@op(weight=2)
def narrow(block, x):
    """All but the last position, by a length that is computed from the extent."""
    axis = block.axis(x)
    block.draw.require(not x.shape[axis].atoms and x.shape[axis].factor > 1)
    shape = [Dim(extent.factor - 1) if i == axis % len(x.shape) else extent for i, extent in enumerate(x.shape)]
    block.emit(
        shape,
        f"sg::narrow<{axis}>({x}, 0, sg::size<{axis}>({x}) - 1)",
        f"{x}.narrow({axis}, 0, {x}.size({axis}) - 1)",
        x,
    )


@op(weight=4)
def slice(block, x):
    axis, step = block.axis(x), block.draw.choice([1, 1, 1, 2, 3])
    begin, end = block.draw.choice([0, 0, 1, 2, -2]), block.draw.choice([None, None, -1, 2, 4])
    dim = x.shape[axis].map(f"len(range(#)[{begin}:{end}:{step}])")
    block.draw.require(dim != Dim(0))
    cpp = f"sg::slice<{axis}, {begin}, {'sg::to_end' if end is None else end}, {step}>({x})"
    block.emit(replace(x.shape, axis, dim), cpp, f"{x}[{':, ' * axis}{begin}:{end}:{step}]", x)


@op(weight=1)
def select(block, x):
    axis, index = block.axis(x), block.draw.choice([0, -1])
    block.emit(replace(x.shape, axis), f"sg::select<{axis}, {index}>({x})", f"{x}.select({axis}, {index})", x)


@op(weight=2)
def flatten(block, x):
    block.draw.require(len(x.shape) > 1)
    first, last = sorted(block.draw.sample(range(len(x.shape)), 2))
    shape = (*x.shape[:first], product(x.shape[first : last + 1]), *x.shape[last + 1 :])
    block.emit(shape, f"sg::flatten<{first}, {last}>({x})", f"{x}.flatten({first}, {last})", x)


@op(weight=4)
def reshape(block, x):
    whole = product(x.shape)
    block.draw.require(not whole.is_dynamic)
    factors, rest = [Dim(1, (atom,)) for atom in whole.atoms], whole.factor
    for prime in (2, 3, 5, 17):
        while rest % prime == 0:
            factors.append(Dim(prime))
            rest //= prime
    shape = [ONE] * block.draw.randint(1, 4)
    for factor in [*factors, Dim(rest)]:
        shape[block.draw.randrange(len(shape))] *= factor
    cpp = f"sg::reshape<{csv(dim.cpp for dim in shape)}>({x})"
    block.emit(shape, cpp, f"{x}.reshape({csv(dim.py for dim in shape)})", x)


@op(weight=2)
def expand(block, x):
    draw = block.draw
    if draw.chance(0.5) or product(x.shape).is_dynamic:
        axis = draw.randint(0, len(x.shape))
        block.emit((*x.shape[:axis], ONE, *x.shape[axis:]), f"sg::unsqueeze<{axis}>({x})", f"{x}.unsqueeze({axis})", x)
        return
    shape = [Dim(draw.choice([2, 3, 16])) if dim == ONE else dim for dim in (ONE,) * draw.randint(0, 1) + x.shape]
    draw.require(bool(shape))
    cpp = f"sg::broadcast_to<{csv(dim.cpp for dim in shape)}>({x})"
    block.emit(shape, cpp, f"{x}.expand({csv(dim.py for dim in shape)})", x)
