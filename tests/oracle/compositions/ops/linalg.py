"""Linear algebra, on well-conditioned matrices that are made of any value."""

import torch

from compositions.registry import op, torch_function

MOST_ROWS = 9
# With # for the matrix, and how many of its axes the result loses. The signs of vectors are arbitrary.
FUNCTIONS = [
    ("sg::linalg::inv(#)", "torch.linalg.inv(#)", 0),
    ("sg::linalg::cholesky(#)", "torch.linalg.cholesky(#)", 0),
    ("sg::linalg::matrix_exp(-#)", "torch.linalg.matrix_exp(-#)", 0),
    ("sg::linalg::det(sg::tanh(#))", "torch.linalg.det(torch.tanh(#))", 2),
    ("std::get<1>(sg::linalg::slogdet(#))", "torch.linalg.slogdet(#)[1]", 2),
    ("std::get<0>(sg::linalg::eigh(#))", "torch.linalg.eigh(#)[0]", 1),
    ("sg::cos(std::get<1>(sg::linalg::eigh(#)))", "torch.linalg.eigh(#)[1].cos()", 0),
    ("sg::cos(std::get<0>(sg::linalg::qr(#)))", "torch.linalg.qr(#)[0].cos()", 0),
    ("std::get<1>(sg::linalg::svd(#))", "torch.linalg.svd(#)[1]", 1),
    ("sg::cos(std::get<2>(sg::linalg::svd(#)))", "torch.linalg.svd(#)[2].cos()", 0),
]
# With # for the matrix and the right-hand sides.
SOLVERS = [
    ("sg::linalg::solve(#)", "torch.linalg.solve(#)"),
    ("sg::linalg::solve_triangular<{.upper = true}>(#)", "torch.linalg.solve_triangular(#, upper=True)"),
    ("std::get<0>(sg::linalg::lstsq(#))", "torch.linalg.lstsq(#, driver='gelsd')[0]"),
]


@torch_function
def definite(x):
    """As in reference.hpp."""
    t = torch.tanh(x)
    return t @ t.mT / (1 + 2 * t.shape[-1]) + torch.diag(torch.arange(1, t.shape[-2] + 1, dtype=t.dtype))


def square_shape(block, x):
    block.draw.require(len(x.shape) > 1 and block.program.typical(x.shape[-2]) <= MOST_ROWS)
    shape = (*x.shape[:-1], x.shape[-2])
    block.program.require_small(shape)
    return shape


@op(weight=1, cost=3)
def matrix_function(block, x):
    shape, (cpp, py, lost) = square_shape(block, x), block.draw.choice(FUNCTIONS)
    cpp, py = cpp.replace("#", f"oracle::definite({x})"), py.replace("#", f"definite({x})")
    block.emit(shape[: len(shape) - lost], cpp, py, x)


@op(weight=1, cost=3)
def linear_system(block, x):
    square_shape(block, x)
    b, (cpp, py) = block.operand(x.shape), block.draw.choice(SOLVERS)
    cpp, py = cpp.replace("#", f"oracle::definite({x}), {b}"), py.replace("#", f"definite({x}), {b}")
    block.emit(x.shape, cpp, py, x, b)
