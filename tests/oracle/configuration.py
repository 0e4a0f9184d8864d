"""What a module in families/ is written with.

A generator takes a Draw and returns one Configuration: a C++ expression, and the same thing in PyTorch.

    @generator()
    def transpose(draw):
        x = draw.tensor([draw.extent("rows", 1, 5), 3])
        return Configuration("sg::transpose(x)", lambda x: x.T, {"x": x})

A layer is an input like any other: {"x": x, "layer": draw.layer(f"sg::Linear<3, 2, {draw.scalar}>", nn.Linear(3, 2))}.
Its state is matched by name. A configuration that PyTorch refuses is drawn again.
"""

import functools
import json
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

TYPE_NAMES = {torch.float32: "float", torch.float64: "double", torch.int64: "int64", torch.bool: "bool"}


class Named(int):
    """An extent that C++ knows only by its name. Arithmetic on it gives a plain int."""

    name: str


class Code(str):
    """C++ that `spell` leaves as it is."""


def spell(value: object) -> str:
    """A Python value as C++: a dict is designated options, and a list or tuple is in braces."""
    match value:
        case Named():
            return f'sg::dim<"{value.name}">'
        case Code():
            return value
        case dict():
            return "{" + ", ".join(f".{key} = {spell(option)}" for key, option in value.items()) + "}"
        case list() | tuple():
            return "{" + arguments(*value) + "}"
    return json.dumps(value).replace("Infinity", "INFINITY")


def arguments(*values: object) -> str:
    return ", ".join(map(spell, values))


@dataclass
class Input:
    value: torch.Tensor
    shape: Sequence[int]
    differentiable: bool

    def declaration(self, name: str) -> str:
        element = Code(TYPE_NAMES[self.value.dtype].replace("int64", "std::int64_t"))
        return f'const auto {name} = reference.input<{arguments(element, *self.shape)}>("{name}");'


@dataclass
class Layer:
    value: torch.nn.Module
    cpp: str
    sizes: Sequence[int] = ()
    """The arguments of its constructor."""
    differentiable = True

    def declaration(self, name: str) -> str:
        given = f"({arguments(*map(int, self.sizes))})" if self.sizes else ""
        return f"{self.cpp} {name}{given};\n  reference.load({name});"


@dataclass
class Configuration:
    cpp: str
    """An expression in the names of the inputs."""
    function: Callable[..., torch.Tensor]
    """Takes the inputs in order."""
    inputs: dict[str, Input | Layer]
    """At most one is a Layer."""
    training: bool = True
    """If not, or if the output is not floating-point, only `predict` is compared, with the layer in eval mode."""
    second_order: bool = True
    """Whether the gradient for the first input may be differentiated again."""
    definitions: Sequence[str] = ()
    """C++ statements that come before the inputs."""


class RedrawError(Exception):
    """Raised by a generator that does not like what it drew."""


class Draw(random.Random):
    """The random choices of one configuration. It is in float or in double, and has named extents or none."""

    def __init__(self, seed: str) -> None:
        super().__init__(seed)
        self.dtype = self.choice([torch.float32, torch.float64])
        self.scalar = Code(TYPE_NAMES[self.dtype])
        self.has_names = self.chance(0.5)
        self.generator = torch.Generator().manual_seed(self.getrandbits(32))

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def require(self, condition: bool) -> None:
        if not condition:
            raise RedrawError

    def extent(self, name: str, low: int, high: int) -> int:
        """An extent that may be named. Draw each name once."""
        size = self.randint(low, high)
        if not (self.has_names and self.chance(0.7)):
            return size
        named = Named(size)
        named.name = name
        return named

    def batch(self) -> int:
        return self.extent("batch", 0, 0) if self.chance(0.06) else self.extent("batch", 1, 3)

    def shape(self, least_rank: int = 0, most_rank: int = 6) -> list[int]:
        """Now and then one extent is 0, and often one is longer than a vector."""
        rank = self.randint(least_rank, most_rank)
        limits = [(1, 4 if rank < 5 else 3)] * rank
        if rank > 0 and self.chance(0.6):
            limits[self.randrange(rank)] = (0, 0) if self.chance(0.12) else (5, 40)
        return [self.extent(name, *limit) for name, limit in zip("abcdef", limits, strict=False)]

    def axis(self, rank: int) -> int:
        return self.randrange(-rank, rank)

    def axes(self, rank: int, count: int) -> list[int]:
        return [axis - rank * self.randint(0, 1) for axis in self.sample(range(rank), count)]

    def integers(self, count: int, low: int, high: int) -> tuple[int, ...]:
        return tuple(self.randint(low, high) for _ in range(count))

    def numbers(self, shape: Sequence[int], low: float, high: float, decimals: int = 2) -> torch.Tensor:
        uniform = torch.rand([int(size) for size in shape], generator=self.generator, dtype=torch.float64)
        return (low + (high - low) * uniform).round(decimals=decimals).to(self.dtype)

    def tensor(
        self, shape: Sequence[int], low: float = -2, high: float = 2, decimals: int = 2, differentiable: bool = True
    ) -> Input:
        """Few decimals make ties."""
        return Input(self.numbers(shape, low, high, decimals), shape, differentiable)

    def indices(self, shape: Sequence[int], end: int) -> Input:
        return Input(torch.randint(end, [int(size) for size in shape], generator=self.generator), shape, False)

    def mask(self, shape: Sequence[int]) -> Input:
        return Input(self.indices(shape, 2).value.bool(), shape, False)

    def layer(self, cpp: str, module: torch.nn.Module) -> Layer:
        """Gives the module this configuration's type, and random parameters."""
        for parameter in module.to(self.dtype).parameters():
            parameter.data = self.numbers(parameter.shape, -1, 1)
        return Layer(module, cpp)


@dataclass
class Generator:
    family: str
    name: str
    function: Callable[[Draw], Configuration]
    weight: int
    is_sampled: bool


GENERATORS: list[Generator] = []


def generator(*variants: str, weight: int = 1, is_sampled: bool = True) -> Callable:
    """Registers a generator, or one for each variant, which it then takes as `name`. `weight` is its draws a round.

    One that is slow to compile may stay out of the committed sample.
    """

    def register(function: Callable) -> Callable:
        family = function.__module__.rpartition(".")[2]
        forms = {name: functools.partial(function, name=name) for name in variants} or {function.__name__: function}
        GENERATORS.extend(Generator(family, name, form, weight, is_sampled) for name, form in forms.items())
        return function

    return register
