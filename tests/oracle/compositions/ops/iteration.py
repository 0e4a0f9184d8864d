"""vmap, recompute, and the loops that decide when they stop."""

import torch

from compositions.block import Block, Value, csv
from compositions.lambdas import define_lambda, draw_body, leaves_to_pass, result_like
from compositions.registry import op, torch_function


def draw_map(block: Block, x: Value) -> tuple[str, list[Value]]:
    """A function from the shape of x to that shape, and its operands."""
    other = block.pick()
    body = draw_body(block, x.shape, other.shape)
    result = result_like(body, body.parameters[0])
    passed = leaves_to_pass(block, body)
    return define_lambda(block, body, [result], passed), [x, other, *passed]


@torch_function
def torch_vmap(f, rows, *operands):
    if not len(rows):
        return f(rows.sum(0), *operands)[None][:0]
    return torch.stack([f(row, *operands) for row in rows])


@op(weight=4, cost=3)
def vmap(block, rows):
    block.draw.require(bool(rows.shape) and block.program.typical(rows.shape[0]) <= 20)
    other = block.pick()
    body = draw_body(block, rows.shape[1:], other.shape)
    output = body.values[-1]
    operands = [rows, other, *leaves_to_pass(block, body)]
    f = define_lambda(block, body, [output], operands[2:])
    cpp, py = f"sg::vmap({f})({csv(operands)})", f"torch_vmap({f}, {csv(operands)})"
    block.emit_call([(rows.shape[0], *output.shape)], cpp, py, *operands)


@op(weight=2, cost=2)
def recompute(block, x):
    f, operands = draw_map(block, x)
    block.emit_call([x.shape], f"sg::recompute({f})({csv(operands)})", f"{f}({csv(operands)})", *operands)


@torch_function
def torch_while(f, fuel, x, *operands):
    f(x, *operands)  # statigrad checks the body's shapes even if it never runs.
    while fuel > 0:
        x, fuel = f(x, *operands), fuel - 1
    return x


@op(weight=1, cost=3)
def while_loop(block, x):
    """Takes 0 to 3 steps."""
    test = block.pick()
    body = draw_body(block, x.shape)
    f = define_lambda(block, body, [result_like(body, body.parameters[0])], body.leaves)
    goes_on = "[](auto s, const auto&...) { return std::get<1>(s) > 0; }"
    step = (
        f"[](auto s, const auto&... rest) {{ return std::tuple{{decltype({f}){{}}(std::get<0>(s), rest...), "
        "std::get<1>(s) - 1}; }"
    )
    first = f"std::tuple{{{x}, 2 * sg::sin(sg::sum({test})) + 0.7}}"
    cpp = f"std::get<0>(sg::while_loop<3>({csv([goes_on, step, first, *body.leaves])}))"
    py = f"torch_while({csv([f, f'2 * torch.sin({test}.sum()) + 0.7', x, *body.leaves])})"
    block.emit_call([x.shape], cpp, py, x, test, *body.leaves)


@torch_function
def torch_fixed_point(x):
    y = x
    for _ in range(40):
        y = 0.3 * torch.cos(y) + torch.sin(x)
    return y


@op(weight=1, cost=2)
def fixed_point(block, x):
    contraction = "[](auto y, auto p) { return 0.3 * sg::cos(y) + sg::sin(p); }"
    block.emit_call([x.shape], f"sg::fixed_point({contraction}, {x}, {x})", f"torch_fixed_point({x})", x)


@op(weight=1, cost=2)
def cg(block, b):
    x = block.operand(b.shape)
    cpp = f"sg::linalg::cg([](auto y, auto p) {{ return (3 + sg::sin(p)) * y; }}, {b}, {x})"
    block.emit_call([b.shape], cpp, f"{b} / (3 + torch.sin({x}))", b, x)
