"""Turns some of a generator's configurations into their derivative along a random direction."""

import functools
from collections.abc import Callable

import torch

from configuration import Configuration, Draw, Input


def sometimes_jvp(generate: Callable[..., Configuration], chance: float = 0.25) -> Callable[..., Configuration]:
    """The direction is for the first input. The gradients that are then compared are second derivatives."""

    @functools.wraps(generate)
    def wrapped(draw: Draw, **variant: str) -> Configuration:
        plain = generate(draw, **variant)
        (name, first), *others = plain.inputs.items()
        is_drawn = isinstance(first, Input) and first.differentiable and draw.chance(chance)
        if not is_drawn or "direction" in plain.inputs:
            return plain

        def function(x, direction, *rest):
            return torch.autograd.functional.jvp(lambda x: plain.function(x, *rest), x, direction, create_graph=True)[1]

        # PyTorch's jvp is a second derivative already, and it gets the third derivative of normalisation wrong.
        first.differentiable = not any("Norm" in type(operand.value).__name__ for _, operand in others)
        inputs = {name: first, "direction": draw.tensor(first.shape), **dict(others)}
        parameters = ", ".join(f"const auto& {operand}" for operand in plain.inputs)
        definition = f"static constexpr auto function = []({parameters}) {{ return {plain.cpp}; }};"
        cpp = f"std::get<1>(sg::jvp(function, {', '.join(inputs)}))"
        definitions = [*plain.definitions, definition]
        return Configuration(cpp, function, inputs, plain.training, second_order=False, definitions=definitions)

    return wrapped
