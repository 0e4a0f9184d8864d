"""Draws a whole program: its statements, outputs and loss, and the sizes at which it runs."""

from collections.abc import Sequence

from compositions.block import Block
from compositions.shapes import NAMES, Dim, product
from configuration import Draw

MAX_RANK = 5
MAX_ELEMENTS = 60_000
# Around the widths of vectors and register tiles.
STATIC_EXTENTS = (1, 2, 2, 3, 3, 4, 4, 5, 6, 8, 9, 16, 17, 32, 33)
# For each run, the values that a name may take. The program is drawn to fit the first.
RUNS = ([3, 4, 5, 6, 7], [2, 8, 16, 19], [1, 1, 2, 5], [1, 2, 9, 35], [0, 1, 4], [3, 48, 131], [3, 5, 8])
# A plain expression, one with AnyExpr pieces, a compiled lambda, or a layer that is trained with some weights frozen.
MODES = ("plain", "plain", "any", "compile", "compile", "layer", "layer")
LOSS_TERMS = ("{0}sum({1})", "{0}sum({1} * {1})", "{0}sum({1} * {1})", "{0}sum({0}sin({1}))")


class Program:
    """It depends only on the seed, its number and the set of ops, and not on the other programs that are drawn."""

    def __init__(self, seed: int, number: int) -> None:
        self.seed, self.number, self.name_count = seed, number, 0
        self.draw = draw = Draw(f"{seed}/{number}")
        self.mode = draw.choice(MODES)
        self.chance_of_name = draw.choice([0, 0.3, 0.6])
        self.sizes = [{name: draw.choice(values) for name in NAMES} for values in RUNS]
        self.ops: list[str] = []

        self.block = block = Block(self)
        block.values.append(block.leaf(self.first_shape()))
        block.grow(draw.randint(5, 15))

        self.outputs = [value for value in block.values if not value.uses][-4:]
        # An output that later statements read too cannot be fused away.
        if (extra := draw.choice(block.values)) not in self.outputs and draw.chance(0.4):
            self.outputs.append(extra)
        self.loss_terms = [draw.choice(LOSS_TERMS) for _ in self.outputs]
        self.variables = [leaf for leaf in block.leaves if leaf.bound is None]
        self.weights = [leaf for leaf in self.variables[1:] if self.mode == "layer" and product(leaf.shape).is_static]
        self.inputs = [leaf for leaf in block.leaves if leaf not in self.weights]
        if self.mode == "layer" and not self.weights:
            self.mode = "compile"

    def first_shape(self) -> list[Dim]:
        while True:
            shape = [self.dim() for _ in range(self.draw.choice([1, 2, 2, 3, 3, 4]))]
            if self.draw.chance(0.35):
                batch, channels = self.dim([1, 2, 3]), Dim(self.draw.choice([1, 3, 4, 16, 16, 32]))
                shape = [batch, channels, *(self.dim([4, 5, 7, 8, 12]) for _ in range(2))]
            if self.typical(product(shape)) <= MAX_ELEMENTS // 4:
                return shape

    def fresh_name(self, letter: str) -> str:
        self.name_count += 1
        return f"{letter}{self.name_count}"

    def dim(self, static: Sequence[int] = STATIC_EXTENTS) -> Dim:
        if self.draw.chance(self.chance_of_name):
            return Dim(1, (self.draw.choice(NAMES),))
        return Dim(self.draw.choice(static))

    def typical(self, dim: Dim) -> int:
        return dim.at(self.sizes[0])

    def require_small(self, shape: Sequence[Dim]) -> None:
        self.draw.require(len(shape) <= MAX_RANK and self.typical(product(shape)) <= MAX_ELEMENTS)

    def loss(self, namespace: str) -> str:
        """In the names o0, o1 and so on, which stand for the outputs."""
        return " + ".join(term.format(namespace, f"o{i}") for i, term in enumerate(self.loss_terms))
