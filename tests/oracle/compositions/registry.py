"""How an op or a transformation joins the compositions. Every module in ops/ is loaded.

An op gets a Block and one of its values. It emits a statement: the result's shape, the C++, the PyTorch, and the
operands. If it does not apply, `block.draw.require` fails, and another op is drawn.

    @op(weight=2)
    def transpose(block, x):
        block.draw.require(len(x.shape) == 2)
        block.emit(x.shape[::-1], f"sg::transpose({x})", f"{x}.T", x)

A pointwise op is one line in a table of ops/pointwise.py. A transformation draws a function first, as those in
ops/transforms.py do. `./dev oracle compositions --using transpose` runs only programs that have the op.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch


@dataclass
class Op:
    function: Callable
    weight: int
    """How often it is tried, relative to the others."""
    cost: int
    """How many of a program's 5 to 15 ops it counts as."""


OPS: dict[str, Op] = {}
TORCH_SCOPE: dict[str, object] = {"torch": torch, "F": torch.nn.functional}


def op(weight: int, cost: int = 1) -> Callable:
    def register(function: Callable) -> Callable:
        assert function.__name__ not in OPS, f"two ops are named {function.__name__}"
        OPS[function.__name__] = Op(function, weight, cost)
        return function

    return register


def torch_function(function: Callable) -> Callable:
    """Lets the PyTorch side of a statement call this function by its name."""
    TORCH_SCOPE[function.__name__] = function
    return function
