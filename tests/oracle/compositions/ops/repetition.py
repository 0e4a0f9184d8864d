"""Statements that tempt the elimination of common subexpressions."""

import re

from compositions.registry import op


@op(weight=3)
def repeat(block, _):
    """An earlier statement again, with another operand or number: the same type, but not the same value."""
    block.draw.require(bool(block.emitted))
    shape, cpp, py, operands = block.draw.choice(block.emitted)
    old = block.draw.choice(operands)
    block.draw.require(old.bound is None)
    new = block.operand(old.shape)
    cpp, py = (re.sub(rf"\b{old}\b", new.name, text).replace("0.3", "0.45") for text in (cpp, py))
    block.emit(shape, cpp, py, *(new if value is old else value for value in operands))
