"""Turns a drawn configuration into C++, and into the arrays that PyTorch makes of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import torch

from configuration import TYPE_NAMES, Configuration, Draw, Generator, Layer, RedrawError

ATTEMPTS = 2000
SAMPLE_ELEMENTS = range(20, 500)


@dataclass
class Case:
    """The inputs of one run, and what PyTorch made of them."""

    arrays: dict[str, torch.Tensor] = field(default_factory=dict)
    label: str = ""
    has_values: bool = True
    """If not, the tolerances are infinite, and only types and shapes are compared."""
    may_throw: bool = False

    def reference(self, number: int) -> str:
        """In the format that reference.hpp reads."""
        lines = []
        for name, array in self.arrays.items():
            elements = array.detach().flatten().numpy(force=True)
            words = map(str, elements if array.is_floating_point() else elements.astype(int))
            head = [number, name, TYPE_NAMES[array.dtype], array.ndim, *array.shape]
            lines.append(" ".join([*map(str, head), *words]) + "\n")
        return "".join(lines)

    def add_state(self, prefix: str, configuration: Configuration) -> None:
        for operand in configuration.inputs.values():
            if isinstance(operand, Layer):
                self.arrays |= {f"{prefix}.{key}": array.clone() for key, array in operand.value.state_dict().items()}


@dataclass
class Trial:
    title: str
    statements: list[str]
    cases: Iterable[Case]
    preamble: Sequence[str] = ()
    """C++ that must stand outside a function."""

    def source(self, number: int) -> str:
        head = f"static void configuration_{number}(oracle::Reference& reference) {{"
        lines = [f"// {self.title}", *self.preamble, head, *(f"  {statement}" for statement in self.statements), "}"]
        return "".join(f"{line}\n" for line in lines)


def functions_of(trials: list[Trial]) -> str:
    return "\n".join(trial.source(number) for number, trial in enumerate(trials))


def gradients(output: torch.Tensor, variables: list[torch.Tensor], create_graph: bool = False) -> list[torch.Tensor]:
    if not output.requires_grad or not variables:
        return [torch.zeros_like(variable) for variable in variables]
    return list(torch.autograd.grad(output.sum(), variables, create_graph=create_graph, materialize_grads=True))


def variables_of(configuration: Configuration) -> dict[str, torch.Tensor]:
    """The tensors that get a gradient, by the name of that gradient."""
    variables = {}
    for position, operand in enumerate(operand for operand in configuration.inputs.values() if operand.differentiable):
        if isinstance(operand, Layer):
            variables |= {f"gradient.{position}.{key}": array for key, array in operand.value.named_parameters()}
        else:
            variables[f"gradient.{position}"] = operand.value.requires_grad_()
    return variables


def run(configuration: Configuration, draw: Draw, title: str, second_order: bool) -> Trial:
    case, inputs, cpp = Case(), configuration.inputs, configuration.cpp
    trial = Trial(title, list(configuration.definitions), [case])
    layers = [name for name, operand in inputs.items() if isinstance(operand, Layer)]
    for name in layers:
        inputs[name].value.train(configuration.training)
    case.arrays |= {name: operand.value for name, operand in inputs.items() if name not in layers}
    case.add_state("before", configuration)
    variables = variables_of(configuration)
    output = configuration.function(*(operand.value for operand in inputs.values()))
    has_gradients = configuration.training and output.is_floating_point() and bool(variables)

    names, first = ", ".join(inputs), next(iter(inputs.values()))
    if second_order and has_gradients and configuration.second_order and first.value is variables.get("gradient.0"):
        # Squaring gives linear ops a second derivative too.
        parameters = ", ".join(f"const auto& {name}" for name in inputs)
        trial.statements.append(f"const auto square = []({parameters}) {{ const auto y = {cpp}; return y * y; }};")
        cpp = f"sg::grad_of(square)({names})"
        [output] = gradients(output * output, [first.value], create_graph=True)
    elif not layers and draw.chance(0.3):
        # A literal is a constant inside a traced function, and an input outside.
        trial.statements.append(f"const auto traced = [](auto all) {{ const auto& [{names}] = all; return {cpp}; }};")
        cpp = f"sg::share(std::make_tuple({names}), traced)"

    trial.statements += [operand.declaration(name) for name, operand in inputs.items()]
    if has_gradients:
        incoming = (draw.numbers(output.shape, 0.5, 2) * draw.numbers(output.shape, -1, 1, 8).sign()).to(output.dtype)
        case.arrays |= {"incoming": incoming, "weighted_output": output * incoming}
        case.arrays |= zip(variables, gradients(output * incoming, list(variables.values())), strict=True)
        wanted = ", ".join(name for name, operand in inputs.items() if operand.differentiable)
        trial.statements.append(f"reference.check_gradients({cpp}, {wanted});")
    else:
        case.arrays["output"] = output
        trial.statements.append(f"reference.check_prediction({cpp});")
    case.add_state("after", configuration)
    trial.statements += [f"reference.check_state({name});" for name in layers]
    return trial


def draw_trial(generator: Generator, seed: str, second_order: bool, small: bool = False) -> Trial:
    """The trial depends on nothing but the arguments, so adding a generator changes no other's."""
    title = f"{generator.family}/{generator.name} {seed}"
    refusal = None
    for attempt in range(ATTEMPTS):
        draw = Draw(f"{title} {attempt}")
        try:
            trial = run(generator.function(draw), draw, title, second_order)
        except (RedrawError, RuntimeError, IndexError) as error:
            refusal = error
            continue
        sizes = [array.numel() for case in trial.cases for array in case.arrays.values()]
        if not small or (sum(sizes) in SAMPLE_ELEMENTS and min(sizes) > 0):
            return trial
    raise RuntimeError(f"{title}: no configuration is valid and small enough") from refusal
