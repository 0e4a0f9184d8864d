"""Transformations: ops that take a function, which is drawn too."""

import torch

from compositions.block import Block, Value, csv
from compositions.lambdas import define_lambda, draw_body, leaves_to_pass, result_like
from compositions.registry import op, torch_function
from compositions.shapes import Shape
from trial import gradients


def emit_transform(block: Block, name: str, shapes: list[Shape], f: str, operands: list[Value]) -> None:
    """For `sg::NAME(f, operands...)`, whose PyTorch side is the torch_function `torch_NAME`."""
    block.emit_call(shapes, f"sg::{name}({f}, {csv(operands)})", f"torch_{name}({f}, {csv(operands)})", *operands)


@torch_function
def torch_scan(f, carry, rows, *operands):
    outputs = []
    for row in rows:
        carry, output = f(carry, row, *operands)
        outputs.append(output)
    if not outputs:
        _, output = f(carry, rows.new_zeros(rows.shape[1:]), *operands)
        return carry, output.new_zeros(0, *output.shape)
    return carry, torch.stack(outputs)


@op(weight=2, cost=3)
def scan(block, rows):
    block.draw.require(bool(rows.shape) and block.program.typical(rows.shape[0]) <= 20)
    first = block.pick() if block.draw.chance(0.5) else block.operand(rows.shape[1:])
    other = block.pick()
    body = draw_body(block, first.shape, rows.shape[1:], other.shape)
    output, carry = body.pick(), result_like(body, body.parameters[0])
    passed = leaves_to_pass(block, body)
    f = define_lambda(block, body, [carry, output], passed)
    emit_transform(block, "scan", [first.shape, (rows.shape[0], *output.shape)], f, [first, rows, other, *passed])


@op(weight=1, cost=3)
def cond(block, x):
    other, test = block.pick(), block.pick()
    bodies = [draw_body(block, x.shape, other.shape) for _ in range(2)]
    results = [result_like(body, body.parameters[0]) for body in bodies]
    passed = leaves_to_pass(block, *bodies)
    yes, no = (define_lambda(block, body, [result], passed) for body, result in zip(bodies, results, strict=True))
    operands = [x, other, *passed]
    cpp = f"sg::cond(sg::sin(sg::sum({test})) > 0.1, {yes}, {no}, {csv(operands)})"
    # Both branches run in PyTorch, as statigrad checks the shapes of both.
    py = f"[{no}({csv(operands)}), {yes}({csv(operands)})][bool(torch.sin({test}.sum()) > 0.1)]"
    block.emit_call([x.shape], cpp, py, test, *operands)


@torch_function
def torch_vjp(f, x, cotangent, *operands):
    # The copy keeps the derivative partial where x is among the other operands too.
    x = x.clone().requires_grad_()
    y = f(x, *operands)
    return y, gradients(y * cotangent, [x], create_graph=True)[0]


@torch_function
def torch_jvp(f, x, tangent, *operands):
    """The vjp is linear in its cotangent, and its transpose is the jvp."""
    cotangent = torch.zeros_like(f(x, *operands), requires_grad=True)
    y, pulled = torch_vjp(f, x, cotangent, *operands)
    return y, gradients(pulled * tangent, [cotangent], create_graph=True)[0]


@op(weight=2, cost=3)
def derivative(block, x):
    other = block.pick()
    body = draw_body(block, x.shape, other.shape)
    last, p = body.values[-1], body.parameters[0]
    y = body.emit(last.shape, f"sg::sin({last} + sg::mean({p}))", f"torch.sin({last} + {p}.mean())", last, p)
    rest = [other, *leaves_to_pass(block, body)]
    f = define_lambda(block, body, [y], rest[1:])
    match block.draw.choice(["grad_of", "grad_of", "jvp", "vjp"]):
        case "grad_of":
            cpp, py = f"sg::grad_of({f})({x}, {csv(rest)})", f"torch_vjp({f}, {x}, 1, {csv(rest)})[1]"
            block.emit_call([x.shape], cpp, py, x, *rest)
        case "jvp":
            emit_transform(block, "jvp", [y.shape, y.shape], f, [x, block.operand(x.shape), *rest])
        case "vjp":
            emit_transform(block, "vjp", [y.shape, x.shape], f, [x, block.operand(y.shape), *rest])
