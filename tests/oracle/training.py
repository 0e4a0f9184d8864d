"""Writes tests/optim/samples/torch.safetensors: inputs, and the weights that PyTorch trains from them.

tests/optim/torch_test.cpp and tests/docs/reinforcement_test.cpp repeat the same training and compare.
"""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch
from torch import nn, optim
from torch.nn import functional
from torch.optim import lr_scheduler

SAMPLE = Path(__file__).resolve().parents[1] / "optim/samples/torch.safetensors"
STEPS = 20


@dataclass
class Recipe:
    optimizer: Callable
    schedule: Callable | None = None
    clip: Callable | None = None
    l1: float = 0
    batches: int = 1


def sgd(**options: float) -> Callable:
    return lambda weights: optim.SGD(weights, lr=0.1, **options)


def adam(**options: object) -> Callable:
    return lambda weights: optim.Adam(weights, lr=0.05, **options)


def warm_cosine(optimizer: optim.Optimizer) -> lr_scheduler.LRScheduler:
    return lr_scheduler.LambdaLR(optimizer, lambda t: min(t / 2, 1) * (1 + math.cos(math.pi * t / 10)) / 2)


RECIPES = {
    "sgd": Recipe(sgd()),
    "momentum": Recipe(sgd(momentum=0.9, dampening=0.2)),
    "nesterov": Recipe(sgd(momentum=0.8, nesterov=True)),
    "l2": Recipe(sgd(weight_decay=0.3)),
    "l1": Recipe(sgd(), l1=0.05),
    "adagrad": Recipe(optim.Adagrad),
    "rmsprop": Recipe(optim.RMSprop),
    "rmsprop_options": Recipe(lambda w: optim.RMSprop(w, lr=0.02, alpha=0.9, eps=1e-3, weight_decay=0.1, momentum=0.5)),
    "adam": Recipe(optim.Adam),
    "adam_options": Recipe(adam(betas=(0.7, 0.95), eps=1e-3, weight_decay=0.1)),
    "adamw": Recipe(optim.AdamW),
    "step": Recipe(sgd(), schedule=lambda o: lr_scheduler.StepLR(o, 6, 0.5)),
    "cosine": Recipe(sgd(), schedule=lambda o: lr_scheduler.CosineAnnealingLR(o, STEPS, eta_min=0.01)),
    "warm_up": Recipe(sgd(), schedule=lambda o: lr_scheduler.LinearLR(o, 0.25, total_iters=8)),
    "callable": Recipe(sgd(), schedule=lambda o: lr_scheduler.LambdaLR(o, lambda t: 1 / (1 + t))),
    "clip_value": Recipe(sgd(), clip=lambda w: nn.utils.clip_grad_value_(w, 0.3)),
    "clip_norm": Recipe(sgd(), clip=lambda w: nn.utils.clip_grad_norm_(w, 2.0)),
    "accumulate": Recipe(adam(), batches=4),
    "all": Recipe(
        lambda w: optim.AdamW(w, lr=0.05, weight_decay=0.1),
        schedule=warm_cosine,
        clip=lambda w: nn.utils.clip_grad_norm_(w, 1.0),
        batches=2,
    ),
}


def under(prefix: str, model: nn.Module) -> dict[str, torch.Tensor]:
    return {f"{prefix}.{name}": value.clone() for name, value in model.state_dict().items()}


def descend(loss: torch.Tensor, optimizer: optim.Optimizer, max_norm: float = math.inf) -> None:
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], max_norm)
    optimizer.step()


def plugins() -> dict[str, torch.Tensor]:
    start, x, y = nn.Linear(7, 3), torch.randn(STEPS * 4, 7), torch.randn(STEPS * 4, 3)
    tensors = {"x": x, "y": y, **under("start", start)}
    for name, recipe in RECIPES.items():
        model = copy.deepcopy(start)
        optimizer = recipe.optimizer(model.parameters())
        schedule = recipe.schedule and recipe.schedule(optimizer)
        for step, (inputs, targets) in enumerate(zip(x.split(4), y.split(4), strict=True), start=1):
            penalty = recipe.l1 * sum(weight.abs().sum() for weight in model.parameters())
            ((functional.mse_loss(model(inputs), targets) + penalty) / recipe.batches).backward()
            if step % recipe.batches > 0:
                continue
            if recipe.clip:
                recipe.clip(model.parameters())
            optimizer.step()
            optimizer.zero_grad()
            if schedule:
                schedule.step()
        tensors |= under(name, model)
    return tensors


def network(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 4), nn.Tanh(), nn.Linear(4, outputs))


def sac() -> dict[str, torch.Tensor]:
    agent = nn.Module()
    agent.actor = nn.ModuleDict({"body": network(3, 4)})
    agent.critics, agent.targets = (nn.ModuleDict({"q1": network(5, 1), "q2": network(5, 1)}) for _ in range(2))
    agent.log_alpha = nn.Parameter(torch.tensor(-1.0))
    widths = {"state": 3, "action": 2, "reward": 1, "next_state": 3, "noise": 2, "next_noise": 2}
    data = {name: torch.randn(6, width) for name, width in widths.items()} | {"done": torch.rand(6, 1).round()}
    before = under("sac.before", agent)

    def act(state: torch.Tensor, noise: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        mean, log_deviation = agent.actor.body(state).chunk(2, dim=1)
        raw = mean + log_deviation.exp() * noise
        density = torch.distributions.Normal(mean, log_deviation.exp()).log_prob(raw)
        return raw.tanh(), (density - torch.log(1 - raw.tanh() ** 2 + 1e-6)).sum(1, keepdim=True)

    def values(critics: nn.ModuleDict, state: torch.Tensor, action: torch.Tensor) -> list[torch.Tensor]:
        return [q(torch.cat([state, action], 1)) for q in critics.values()]

    # Adam's first step hides a gradient's size, and plain descent shows it.
    with torch.no_grad():
        action, log_p = act(data["next_state"], data["next_noise"])
        future = torch.minimum(*values(agent.targets, data["next_state"], action)) - agent.log_alpha.exp() * log_p
        target = data["reward"] + 0.99 * (1 - data["done"]) * future
    loss = sum(functional.mse_loss(q, target) for q in values(agent.critics, data["state"], data["action"]))
    descend(loss, sgd()(agent.critics.parameters()))
    action, log_p = act(data["state"], data["noise"])
    loss = (
        agent.log_alpha.exp().detach() * log_p - torch.minimum(*values(agent.critics, data["state"], action))
    ).mean()
    descend(loss, sgd()(agent.actor.parameters()))
    descend(-(agent.log_alpha * (log_p.detach() - 2)).mean(), sgd()([agent.log_alpha]))
    for slow, fast in zip(agent.targets.parameters(), agent.critics.parameters(), strict=True):
        slow.data.lerp_(fast.data, 0.005)
    return before | under("sac.after", agent) | {f"sac.{name}": value for name, value in data.items()}


def ppo() -> dict[str, torch.Tensor]:
    agent = nn.ModuleDict({"policy": network(3, 2), "value": network(3, 1)})
    state, action, returns = torch.randn(6, 3), torch.randint(2, (6,)), torch.randn(6, 1)
    before = under("ppo.before", agent)
    optimizer = adam()(agent.parameters())
    with torch.no_grad():
        old = torch.distributions.Categorical(logits=agent.policy(state)).log_prob(action)
        advantage = (returns - agent.value(state)).squeeze(1)
    was_clipped = False
    for _ in range(4):
        policy = torch.distributions.Categorical(logits=agent.policy(state))
        ratio = (policy.log_prob(action) - old).exp()
        gain = torch.minimum(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage)
        was_clipped |= bool((gain < ratio * advantage).any())
        loss = 0.5 * functional.mse_loss(agent.value(state), returns) - gain.mean() - 0.01 * policy.entropy().mean()
        descend(loss, optimizer, max_norm=0.5)
    assert was_clipped
    data = {"ppo.state": state, "ppo.action": functional.one_hot(action, 2).double(), "ppo.returns": returns}
    return before | under("ppo.after", agent) | data


if __name__ == "__main__":
    torch.set_default_dtype(torch.float64)
    torch.manual_seed(1)
    safetensors.torch.save_file(plugins() | sac() | ppo(), SAMPLE)
