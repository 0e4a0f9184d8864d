"""Writes tests/lbfgs/samples/torch.safetensors: the iterates of torch.optim.LBFGS, for tests/lbfgs/torch_test.cpp."""

from collections.abc import Callable
from pathlib import Path

import safetensors.torch
import torch
from torch import nn

SAMPLE = Path(__file__).resolve().parents[1] / "lbfgs/samples/torch.safetensors"
STEPS = 6
RECIPES: dict[str, dict] = {
    "short": {"max_iter": 5},
    "forgetful": {"max_iter": 6, "max_eval": 30, "history_size": 2},
    "timid": {"lr": 0.002, "max_iter": 3, "max_eval": 12},
    "bold": {"lr": 40, "max_iter": 3, "max_eval": 25},
    "tolerant": {"tolerance_grad": 0.05, "tolerance_change": 0.01},
    "fixed": {"lr": 0.3, "max_iter": 4, "line_search_fn": None},
}


def iterates(weights: list[torch.Tensor], loss: Callable[[], torch.Tensor], options: dict) -> torch.Tensor:
    """A row for each step: the loss that it returns, the iterations and evaluations so far, and then the weights."""
    optimizer = torch.optim.LBFGS(weights, **({"line_search_fn": "strong_wolfe"} | options))

    def closure() -> torch.Tensor:
        optimizer.zero_grad()
        value = loss()
        value.backward()
        return value

    rows = []
    for _ in range(STEPS):
        value = optimizer.step(closure).item()
        counts = optimizer.state[weights[0]]
        figures = torch.tensor([value, counts["n_iter"], counts["func_evals"]])
        rows.append(torch.cat([figures, nn.utils.parameters_to_vector(weights).detach()]))
    return torch.stack(rows)


def rosenbrock(options: dict) -> torch.Tensor:
    p = torch.tensor([-1.2, 1, -0.5, 0.8], requires_grad=True)
    return iterates([p], lambda: (100 * (p[1:] - p[:-1] ** 2) ** 2 + (1 - p[:-1]) ** 2).sum(), options)


def regression(start: torch.Tensor, x: torch.Tensor, y: torch.Tensor, options: dict) -> torch.Tensor:
    model = nn.Sequential(nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 2))
    nn.utils.vector_to_parameters(start.clone(), model.parameters())
    return iterates(list(model.parameters()), lambda: nn.functional.mse_loss(model(x), y), options)


def sample() -> dict[str, torch.Tensor]:
    start, x, y = torch.randn(32) / 2, torch.randn(40, 3), torch.randn(40, 2)
    tensors = {"start": start, "x": x, "y": y}
    for name, options in RECIPES.items():
        tensors[f"rosenbrock.{name}"] = rosenbrock(options)
        tensors[f"regression.{name}"] = regression(start, x, y, options)
    return tensors


if __name__ == "__main__":
    torch.set_default_dtype(torch.float64)
    torch.manual_seed(1)
    safetensors.torch.save_file(sample(), SAMPLE)
