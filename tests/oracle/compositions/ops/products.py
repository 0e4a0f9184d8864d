"""Matrix products and attention."""

import math

import torch

from compositions.program import STATIC_EXTENTS
from compositions.registry import op, torch_function
from compositions.shapes import Dim, broadcast, replace
from configuration import spell


@op(weight=7)
def matmul(block, x):
    draw, program = block.draw, block.program
    draw.require(bool(x.shape))
    inner = x.shape[-1]
    scale = max(program.typical(inner), 1) ** -0.5
    match draw.choice(["linear", "right", "left", "earlier", "gram"]):
        case "linear":
            out = Dim(draw.choice(STATIC_EXTENTS))
            w, b = block.operand([out, inner], scale), block.operand([out])
            block.emit((*x.shape[:-1], out), f"sg::linear({x}, {w}, {b})", f"F.linear({x}, {w}, {b})", x, w, b)
            return
        case "gram":
            draw.require(len(x.shape) > 1)
            shape = (*x.shape[:-1], x.shape[-2])
            block.emit(shape, f"sg::matmul({x}, sg::transpose({x})) * 0.2", f"{x} @ {x}.mT * 0.2", x)
            return
        case "left":
            x, y = block.operand([program.dim(), x.shape[-2:][0]], 0.4), x
        case "right":
            y = block.operand([inner, program.dim()][: draw.choice([1, 2, 2, 2])], scale)
        case "earlier":
            y = block.pick(lambda y: y.shape[-2:][:1] == (inner,) and broadcast(x.shape[:-2], y.shape[:-2]) is not None)
    shape = broadcast(x.shape[:-2], y.shape[:-2]) + x.shape[-2:-1] + (y.shape[-1:] if len(y.shape) > 1 else ())
    block.emit(shape, f"sg::matmul({x}, {y})", f"{x} @ {y}", x, y)


@torch_function
def composite_attention(q, k, v, is_causal):
    """PyTorch's fused attention has no second derivative."""
    scores = q @ k.mT / math.sqrt(max(q.shape[-1], 1))
    if is_causal:
        scores = scores.masked_fill(~torch.ones(scores.shape[-2:], dtype=torch.bool).tril(), -math.inf)
    return scores.softmax(-1) @ v


@op(weight=1)
def attention(block, q):
    block.draw.require(len(q.shape) > 1)
    shape = q.shape if block.draw.chance(0.6) else replace(q.shape, len(q.shape) - 2, block.program.dim())
    k, v, is_causal = block.operand(shape), block.operand(shape), block.draw.chance(0.4)
    block.program.require_small((*q.shape[:-1], shape[-2]))
    cpp = f"sg::scaled_dot_product_attention<{spell({'is_causal': is_causal})}>({q}, {k}, {v})"
    block.emit(q.shape, cpp, f"composite_attention({q}, {k}, {v}, {is_causal})", q, k, v)
