"""Statements that are drawn in C++ and in PyTorch at once."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from compositions.registry import OPS
from compositions.shapes import Dim, Shape
from configuration import RedrawError

if TYPE_CHECKING:
    from compositions.program import Program

MAX_LEAVES = 12
MAX_TREE = 45  # Outside a traced function, an expression's type grows with each use.


def csv(items: Iterable) -> str:
    return ", ".join(map(str, items))


@dataclass(eq=False)
class Value:
    name: str
    shape: Shape
    tree: int = 1
    """The nodes in its C++ type."""
    uses: int = 0
    bound: Dim | None = None
    """A leaf with a bound holds indices below it."""
    scale: float = 1.0
    """The standard deviation of any other leaf."""

    def __str__(self) -> str:
        return self.name


class Block:
    """The statements of a program, or of a lambda inside it."""

    def __init__(self, program: "Program", parent: "Block | None" = None, parameters: Sequence[Value] = ()) -> None:
        self.program, self.draw, self.parameters = program, program.draw, parameters
        self.nest: list[Block] = [*parent.nest, self] if parent else [self]
        self.is_traced = parent is not None or program.mode in ("compile", "layer")
        self.values = list(parameters)
        self.leaves: list[Value] = []  # those made here or in an inner block
        self.cpp: list[str] = []
        self.py: list[str] = []
        self.emitted: list[tuple] = []

    def leaf(self, shape: Sequence[Dim], bound: Dim | None = None, scale: float = 1.0) -> Value:
        """A new input of the program."""
        self.program.require_small(shape)
        self.draw.require(len(self.nest[0].leaves) < MAX_LEAVES)
        value = Value(self.program.fresh_name("x"), tuple(shape), bound=bound, scale=scale)
        for block in self.nest:
            block.leaves.append(value)
        return value

    def pick(self, fits: Callable[[Value], bool] = lambda _: True) -> Value:
        """Prefers recent and unused values, which makes long chains."""
        values = [value for value in self.values if fits(value)]
        self.draw.require(bool(values))
        return self.draw.choices(values, [(1 if value.uses else 4) * (i + 2) for i, value in enumerate(values)])[0]

    def operand(self, shape: Sequence[Dim], scale: float = 1.0) -> Value:
        """A value of this shape, old or new."""
        old = [value for value in self.values if value.shape == tuple(shape)]
        return self.draw.choice(old) if old and self.draw.chance(0.6) else self.leaf(shape, scale=scale)

    def axis(self, x: Value) -> int:
        self.draw.require(bool(x.shape))
        return self.draw.randrange(len(x.shape))

    def axes(self, x: Value) -> list[int]:
        self.draw.require(bool(x.shape))
        return sorted(self.draw.sample(range(len(x.shape)), self.draw.randint(1, min(len(x.shape), 3))))

    def emit(self, shape: Sequence[Dim], cpp: str, py: str, *operands: Value) -> Value:
        value = self.define(shape, cpp, operands)
        self.emitted.append((shape, cpp, py, operands))
        if not self.is_traced and self.program.mode == "any" and self.draw.chance(0.3):
            cpp, value.tree = f"oracle::erase({cpp})", 1
        self.cpp.append(f"auto {value} = {cpp};")
        self.py.append(f"{value} = {py}")
        return value

    def emit_call(self, shapes: Sequence[Shape], cpp: str, py: str, *operands: Value) -> None:
        """For a statement that takes a lambda, or has several results."""
        values = [self.define(shape, cpp, operands) for shape in shapes]
        self.cpp.append(f"auto {values[0]} = {cpp};" if len(values) == 1 else f"auto [{csv(values)}] = {cpp};")
        self.py.append(f"{csv(values)} = {py}")

    def define(self, shape: Sequence[Dim], cpp: str, operands: Sequence[Value]) -> Value:
        self.program.require_small(shape)
        tree = 1 + sum(value.tree * len(re.findall(rf"\b{value}\b", cpp)) for value in set(operands))
        self.draw.require(self.is_traced or tree <= MAX_TREE)
        for value in operands:
            value.uses += 1
        self.values.append(Value(self.program.fresh_name("v"), tuple(shape), tree))
        return self.values[-1]

    def grow(self, count: int) -> None:
        names = sorted(OPS)
        # An op may give up halfway, and must then leave nothing behind.
        lists = [self.program.ops, self.values, self.cpp, self.py, self.emitted, *(each.leaves for each in self.nest)]
        while count > 0:
            [name] = self.draw.choices(names, [OPS[name].weight for name in names])
            lengths = [len(items) for items in lists]
            try:
                OPS[name].function(self, self.pick())
            except RedrawError:
                for items, length in zip(lists, lengths, strict=True):
                    del items[length:]
            else:
                self.program.ops.append(name)
                count -= OPS[name].cost
