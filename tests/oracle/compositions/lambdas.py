"""Draws the functions that transformations take."""

from collections.abc import Sequence

from compositions.block import Block, Value, csv
from compositions.shapes import Shape, broadcast

MAX_DEPTH = 2


def draw_body(block: Block, *shapes: Shape) -> Block:
    """A few statements on parameters of these shapes."""
    block.draw.require(len(block.nest) <= MAX_DEPTH)
    body = Block(block.program, block, [Value(block.program.fresh_name("p"), shape) for shape in shapes])
    body.grow(block.draw.randint(1, 3))
    return body


def result_like(body: Block, x: Value) -> Value:
    """A value of the shape of x that depends on the body's last one."""
    last = body.values[-1]
    if last.shape == x.shape and body.draw.chance(0.5):
        return last
    if broadcast(last.shape, x.shape) == x.shape:
        return body.emit(x.shape, f"sg::tanh({x} * 0.6 + {last})", f"torch.tanh({x} * 0.6 + {last})", x, last)
    return body.emit(x.shape, f"{x} * sg::cos(sg::mean({last}))", f"{x} * torch.cos({last}.mean())", x, last)


def leaves_to_pass(block: Block, *bodies: Block) -> list[Value]:
    """The bodies' leaves, or none: inside a traced function, a lambda may capture them instead."""
    return [] if block.is_traced and block.draw.chance(0.4) else [leaf for body in bodies for leaf in body.leaves]


def define_lambda(block: Block, body: Block, results: Sequence[Value], passed: Sequence[Value]) -> str:
    """Gives the name of a function of the body's parameters, and then of the passed leaves."""
    name, parameters = block.program.fresh_name("f"), [*body.parameters, *passed]
    capture = "&" if any(leaf not in passed for leaf in body.leaves) else ""
    result = results[0] if len(results) == 1 else f"std::tuple{{{csv(results)}}}"
    block.cpp.append(f"auto {name} = [{capture}]({csv(f'const auto& {each}' for each in parameters)}) {{")
    block.cpp += [*(f"  {line}" for line in [*body.cpp, f"return {result};"]), "};"]
    block.py.append(f"def {name}({csv(parameters)}):")
    block.py += [f"    {line}" for line in [*body.py, f"return {csv(results)}"]]
    return name
