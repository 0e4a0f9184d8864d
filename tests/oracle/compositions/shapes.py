"""Shapes whose extents may be formulas in the names a, b and c, so that one program runs at many sizes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

NAMES = "abc"


@dataclass(frozen=True)
class Dim:
    """A factor times atoms. An atom is a name, or a formula in brackets, which C++ spells `dynamic`."""

    factor: int
    atoms: tuple[str, ...] = ()

    def __mul__(self, other: "Dim") -> "Dim":
        return Dim(self.factor * other.factor, tuple(sorted(self.atoms + other.atoms)))

    def __add__(self, other: "Dim") -> "Dim":
        if self.atoms == other.atoms:
            return Dim(self.factor + other.factor, self.atoms)
        return Dim(1, (f"({self.py}+{other.py})",))

    def map(self, formula: str) -> "Dim":
        """The formula is Python, with # for this extent."""
        text = formula.replace("#", f"({self.py})")
        return Dim(1, (f"({text})",)) if self.atoms else Dim(eval(text))

    def at(self, sizes: dict[str, int]) -> int:
        return eval(self.py, {}, sizes)

    @property
    def is_static(self) -> bool:
        return not self.atoms

    @property
    def is_dynamic(self) -> bool:
        return any(atom not in NAMES for atom in self.atoms)

    @property
    def py(self) -> str:
        return "*".join([str(self.factor), *self.atoms])

    @property
    def cpp(self) -> str:
        if self.is_dynamic:
            return "sg::dynamic"
        names = [f'sg::dim<"{name}">' for name in self.atoms]
        return " * ".join(names if self.factor == 1 and names else [*names, str(self.factor)])


Shape = tuple[Dim, ...]
ONE = Dim(1)


def product(dims: Iterable[Dim]) -> Dim:
    return math.prod(dims, start=ONE)


def broadcast(x: Shape, y: Shape) -> Shape | None:
    pairs = list(zip((ONE,) * (len(y) - len(x)) + x, (ONE,) * (len(x) - len(y)) + y, strict=True))
    if all(p == q or ONE in (p, q) for p, q in pairs):
        return tuple(q if p == ONE else p for p, q in pairs)
    return None


def replace(shape: Shape, axis: int, *dims: Dim) -> Shape:
    """Puts any number of extents in the place of one."""
    return shape[:axis] + dims + shape[axis + 1 :]
