"""Runs a program in PyTorch at each of its sizes, and works out how closely statigrad must agree."""

import math
from collections.abc import Iterator

import torch

from compositions.block import Value
from compositions.program import MAX_ELEMENTS, Program
from compositions.registry import TORCH_SCOPE
from trial import Case, gradients

Arrays = dict[str, torch.Tensor]


def draw_leaf(program: Program, leaf: Value, sizes: dict[str, int]) -> torch.Tensor:
    """In float, so that both precisions start from the same numbers."""
    shape = [dim.at(sizes) for dim in leaf.shape]
    if leaf.bound:
        return program.draw.indices(shape, max(leaf.bound.at(sizes), 1)).value
    return leaf.scale * torch.randn(shape, generator=program.draw.generator)


def converted(array: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    return array.to(dtype, copy=True) if array.is_floating_point() else array


def results_of(program: Program, sizes: dict, leaves: Arrays, frozen: list[Value], dtype: torch.dtype) -> Arrays:
    """Under the names that source.py checks."""
    scope = TORCH_SCOPE | sizes | {name: converted(array, dtype) for name, array in leaves.items()}
    variables = {leaf: scope[leaf.name].requires_grad_() for leaf in program.weights or program.variables}
    exec("\n".join(program.block.py), scope)
    results = {f"output.{value}": scope[value.name] for value in program.outputs}
    results["loss"] = eval(program.loss("torch."), scope | {f"o{i}": y for i, y in enumerate(results.values())})
    for (leaf, x), gradient in zip(variables.items(), gradients(results["loss"], [*variables.values()]), strict=True):
        if program.weights:
            results[f"after.{leaf}"] = x if leaf in frozen else x - gradient
        else:
            results[f"gradient.{leaf}"] = gradient
    return {name: array.detach().double() for name, array in results.items()}


def largest(array: torch.Tensor) -> float:
    return array.abs().max().item() if array.numel() else 0.0


def tolerances_of(exact: Arrays, rough: Arrays, dtype: torch.dtype) -> dict[str, float] | None:
    """The gap between PyTorch's own float and double shows how much the program magnifies rounding errors.

    None if the gap is so wide, as at a near tie in a maximum, that the reference proves nothing.
    """
    tolerances = {}
    for name, array in exact.items():
        scale, gap = 1 + largest(array), largest(array - rough[name])
        if not (math.isfinite(scale) and gap < 1e-3 * scale):
            return None
        tolerances[name] = 2e-4 * scale + 100 * gap if dtype == torch.float32 else 1e-10 * scale + 1e-5 * gap
    return tolerances


def fits(program: Program, sizes: dict[str, int]) -> bool:
    shapes = ([dim.at(sizes) for dim in value.shape] for value in program.block.leaves + program.block.values)
    return all(math.prod(shape) <= 10 * MAX_ELEMENTS and min(shape, default=0) >= 0 for shape in shapes)


def cases_of(program: Program) -> Iterator[Case]:
    draw = program.draw
    for turn, sizes in enumerate(program.sizes if program.chance_of_name else program.sizes[:2]):
        if not fits(program, sizes):
            continue
        leaves = {leaf.name: draw_leaf(program, leaf, sizes) for leaf in program.block.leaves}
        frozen = [weight for weight in program.weights if turn > 0 and draw.chance(0.4)]
        try:
            exact, rough = (results_of(program, sizes, leaves, frozen, t) for t in (torch.float64, torch.float32))
        except (RuntimeError, IndexError, ValueError, ZeroDivisionError):
            continue  # PyTorch refuses these sizes, as when a window is larger than its image.
        tolerances = tolerances_of(exact, rough, draw.dtype)

        arrays = {x.name: leaves[x.name] for x in program.inputs} | exact
        arrays |= {f"before.{weight}": leaves[weight.name] for weight in program.weights}
        arrays = {name: converted(array, draw.dtype) for name, array in arrays.items()}
        arrays |= {f"frozen.{weight}": torch.tensor(weight in frozen) for weight in program.weights}
        arrays |= {f"packed.{x}": torch.tensor(True) for x in program.inputs if draw.chance(0.5)}
        for name in exact:
            arrays[f"tolerance.{name}"] = torch.tensor(tolerances[name] if tolerances else math.inf).double()
        # PyTorch accepts some empty arrays that the manual does not promise to.
        yield Case(arrays, f"at {sizes}: ", has_values=tolerances is not None, may_throw=0 in sizes.values())
