"""Linear algebra. The matrices are well conditioned, and where vectors are compared, their values lie well apart."""

import torch
from torch import linalg

from configuration import Code, Configuration, Draw, Input, generator, spell


def batch_of(draw: Draw) -> list[int]:
    return [draw.extent(name, 1, 3) for name in "ab"[: draw.choice([0, 1, 1, 2])]]


def broadcasting(draw: Draw, batch: list[int]) -> list[int]:
    return [1 if draw.chance(0.25) else size for size in batch[draw.choice([0, 0, 1, 2]) :]]


def size_of(draw: Draw, name: str, most: int = 20) -> int:
    """On both sides of the largest size that takes Eigen's fixed-size code."""
    return draw.extent(name, 1, draw.choice([4, 4, 8, most]))


def with_values(draw: Draw, shape: list[int], values: torch.Tensor, is_symmetric: bool = False) -> Input:
    """Random matrices with these singular values or eigenvalues."""
    *batch, rows, columns = shape
    u, v = (linalg.qr(draw.numbers([*batch, size, len(values)], -1, 1, 8).double()).Q for size in (rows, columns))
    return Input(((u * values.double()) @ (u if is_symmetric else v).mT).to(draw.dtype), shape, True)


def conditioned(draw: Draw, shape: list[int], is_symmetric: bool = False) -> Input:
    return with_values(draw, shape, draw.numbers([min(shape[-2:])], 0.8, 1.3), is_symmetric)


def spread(draw: Draw, shape: list[int], is_symmetric: bool = False) -> Input:
    """Close values magnify rounding errors, so in float there are few."""
    count = min(shape[-2:])
    draw.require(count <= 3 or draw.dtype == torch.float64)
    return with_values(draw, shape, torch.arange(count) + (-1.0 if is_symmetric else 1.0), is_symmetric)


def spoil(draw: Draw, a: Input, is_upper_read: bool) -> None:
    """Changes the triangle that must not be read."""
    noise = draw.numbers(a.shape, -1, 1)
    a.value += noise.tril(-1) if is_upper_read else noise.triu(1)


def call(name: str, operands: str = "a", options: dict | None = None) -> str:
    return f"sg::linalg::{name}{f'<{spell(options)}>' if options else ''}({operands})"


def of_results(cpp: str, names: str, formulas: dict, draw: Draw, function, inputs: dict) -> Configuration:
    """One of some formulas in the results of a decomposition, each in C++ and in Python."""
    formula, in_torch = draw.choice(list(formulas.items()))
    parameters = ", ".join(f"[[maybe_unused]] const auto& {name}" for name in names.split())
    cpp = f"std::apply([]({parameters}) {{ return {formula}; }}, {cpp})"
    return Configuration(cpp, lambda *arrays: in_torch(*function(*arrays)), inputs)


def right_hand_side(draw: Draw, a: Input, batch: list[int], left: bool = True, takes_vectors: bool = True) -> Input:
    rows = a.shape[-2]
    if left and takes_vectors and draw.chance(0.4):
        return draw.tensor(a.shape[:-1] if draw.chance(0.6) else [rows], -1, 1)
    matrix = [rows, draw.extent("k", 1, 4)]
    b = draw.tensor(broadcasting(draw, batch) + (matrix if left else matrix[::-1]), -1, 1)
    draw.require(not takes_vectors or b.value.shape != a.value.shape[:-1])  # PyTorch would take it for vectors.
    return b


@generator(weight=3)
def solve(draw):
    batch, n, left = batch_of(draw), size_of(draw, "n"), draw.chance(0.75)
    a = conditioned(draw, [*broadcasting(draw, batch), n, n])
    inputs = {"a": a, "b": right_hand_side(draw, a, batch, left)}
    return Configuration(call("solve", "a, b", {"left": left}), lambda a, b: linalg.solve(a, b, left=left), inputs)


@generator(weight=2, is_sampled=False)
def solve_triangular(draw):
    batch, n = batch_of(draw), size_of(draw, "n")
    options = {"upper": draw.chance(0.5), "left": draw.chance(0.6), "unitriangular": draw.chance(0.3)}
    a = draw.tensor([*broadcasting(draw, batch), n, n], -1, 1)
    a.value = a.value / n + 1.5 * torch.eye(n)
    inputs = {"a": a, "b": right_hand_side(draw, a, batch, options["left"], takes_vectors=False)}
    cpp = call("solve_triangular", "a, b", options)
    return Configuration(cpp, lambda a, b: linalg.solve_triangular(a, b, **options), inputs)


@generator("inv", "det", "matrix_exp", is_sampled=False)
def of_square_matrix(draw, name):
    n = size_of(draw, "n", 12)
    return Configuration(call(name), getattr(linalg, name), {"a": conditioned(draw, [*batch_of(draw), n, n])})


@generator()
def slogdet(draw):
    n = size_of(draw, "n")
    formulas = {"sign * (logarithm + 3)": lambda sign, logarithm: sign * (logarithm + 3)}
    inputs = {"a": conditioned(draw, [*batch_of(draw), n, n])}
    return of_results(call("slogdet"), "sign logarithm", formulas, draw, linalg.slogdet, inputs)


@generator()
def cholesky(draw):
    n, upper = size_of(draw, "n", 40), draw.chance(0.3)
    a = conditioned(draw, [*batch_of(draw), n, n], is_symmetric=True)
    spoil(draw, a, upper)
    cpp = call("cholesky", options={"upper": upper})
    return Configuration(cpp, lambda a: linalg.cholesky(a, upper=upper), {"a": a})


@generator(weight=2, is_sampled=False)
def eigh(draw):
    n, uplo = size_of(draw, "n", 12), draw.choice("LLU")
    a = spread(draw, [*batch_of(draw), n, n], is_symmetric=True)
    spoil(draw, a, uplo == "U")
    formulas = {  # The signs of the vectors are arbitrary.
        "w * 0.2": lambda w, _: w * 0.2,
        "v * v": lambda _, v: v * v,
        "sg::matmul(v * sg::unsqueeze<-2>(sg::sin(w)), sg::transpose(v))": lambda w, v: v
        * w.sin().unsqueeze(-2)
        @ v.mT,
    }
    cpp = call("eigh", options={"uplo": Code(f"'{uplo}'")})
    return of_results(cpp, "w v", formulas, draw, lambda a: linalg.eigh(a, uplo), {"a": a})


@generator(weight=2, is_sampled=False)
def qr(draw):
    rows, columns, mode = size_of(draw, "m", 12), size_of(draw, "n", 12), draw.choice(["reduced"] * 3 + ["complete"])
    a = conditioned(draw, [*batch_of(draw), rows, columns])
    draw.require(bool(linalg.cond(a.value[..., : int(rows)]).max() < 3))  # The leading columns decide q.
    formulas = {
        "q": lambda q, _: q,
        "r": lambda _, r: r,
        "sg::matmul(q * q, r)": lambda q, r: (q * q) @ r,
    }
    cpp = call("qr", options={"mode": Code(f"sg::linalg::QrMode::{mode}")})
    return of_results(cpp, "q r", formulas, draw, lambda a: linalg.qr(a, mode), {"a": a})


@generator(weight=3)
def svd(draw):
    rows, is_full = size_of(draw, "m", 12), draw.chance(0.3)
    columns = rows if draw.chance(0.3) else size_of(draw, "n", 12)
    formulas = {"s * 0.2": lambda _u, s, _vh: s * 0.2}  # The signs of the vectors are arbitrary, as are any extra ones.
    if not is_full or rows <= columns:
        formulas["u * u"] = lambda u, _s, _vh: u * u
    if not is_full or rows >= columns:
        formulas["vh * vh"] = lambda _u, _s, vh: vh * vh
    if not is_full:
        formulas["sg::matmul(u * sg::unsqueeze<-2>(sg::sin(s)), vh)"] = lambda u, s, vh: u * s.sin().unsqueeze(-2) @ vh
    inputs = {"a": spread(draw, [*batch_of(draw), rows, columns])}
    cpp = call("svd", options={"full_matrices": is_full})
    return of_results(cpp, "u s vh", formulas, draw, lambda a: linalg.svd(a, is_full), inputs)


@generator(weight=2, is_sampled=False)
def lstsq(draw):
    batch, rows, columns = batch_of(draw), size_of(draw, "m", 12), size_of(draw, "n", 12)
    a = conditioned(draw, [*(1 if draw.chance(0.25) else size for size in batch), rows, columns])
    b = draw.tensor(a.shape[:-1] if draw.chance(0.3) else [*batch, rows, draw.extent("k", 1, 3)], -1, 1)
    cpp = f"std::get<0>({call('lstsq', 'a, b')})"
    return Configuration(cpp, lambda a, b: linalg.lstsq(a, b, driver="gelsd").solution, {"a": a, "b": b})
