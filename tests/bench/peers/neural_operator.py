"""Times a training step of the Fourier neural operator beside PyTorch's and jitted JAX's, on one core.

    neural_operator.py OPERATOR_STEP [--grids 128 1024]

All start from the same weights and batch, and must give the same first five mean squared errors. Each peer runs with
the channels last and with the channels first. A time is the least processor time of a step, with Adam, in 1.5 seconds.
"""

import argparse
import functools
import math
import os
import sys
import tempfile
import time
from collections.abc import Callable

import jax
import jax.numpy as jnp
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional

import jax_step
from compare import measure, same_losses
from peers import CHECKED_STEPS, torch_step
from workloads import Workload

BATCH, WIDTH, MODES, LAYERS = 20, 32, 16, 4
TARGET = 1.5


class FourierLayer(nn.Module):
    def __init__(self, channels_last: bool) -> None:
        super().__init__()
        self.mixing = nn.ParameterDict({part: 0.1 * torch.randn(MODES, WIDTH, WIDTH) for part in ("real", "imag")})
        self.local, self.channels_last = nn.Linear(WIDTH, WIDTH), channels_last

    def forward(self, x: Tensor) -> Tensor:
        mixing = torch.complex(self.mixing["real"], self.mixing["imag"])
        if self.channels_last:
            mixed = torch.einsum("bki,kio->bko", torch.fft.rfft(x, dim=1)[:, :MODES], mixing)
            return functional.gelu(torch.fft.irfft(mixed, x.shape[1], dim=1) + self.local(x))
        mixed = torch.einsum("bik,kio->bok", torch.fft.rfft(x)[..., :MODES], mixing)
        local = functional.conv1d(x, self.local.weight[..., None], self.local.bias)
        return functional.gelu(torch.fft.irfft(mixed, x.shape[2]) + local)


class NeuralOperator(nn.Module):
    def __init__(self, channels_last: bool) -> None:
        super().__init__()
        self.lift, self.project, self.channels_last = nn.Linear(1, WIDTH), nn.Linear(WIDTH, 1), channels_last
        self.layers = nn.Sequential(*(FourierLayer(channels_last) for _ in range(LAYERS)))

    def forward(self, u: Tensor) -> Tensor:
        if self.channels_last:
            return self.project(self.layers(self.lift(u[..., None])))[..., 0]
        x = self.layers(self.lift.weight * u[:, None] + self.lift.bias[:, None])
        return functional.conv1d(x, self.project.weight[..., None], self.project.bias)[:, 0]


def jax_operator(p: jax_step.Params, u: jax.Array, channels_last: bool) -> jax.Array:
    axis, field, spectrum = (1, "bx{}", "bk{}") if channels_last else (2, "b{}x", "b{}k")

    def local(name: str, x: jax.Array) -> jax.Array:
        y = jnp.einsum(f"{field},io->{field}".format(*"io"), x, p[f"{name}.weight"])
        return y + jnp.expand_dims(p[f"{name}.bias"], axis - 1)

    x = local("lift", jnp.expand_dims(u, 3 - axis))
    for layer in (f"layers.{i}" for i in range(LAYERS)):
        mixing = jax.lax.complex(p[f"{layer}.mixing.real"], p[f"{layer}.mixing.imag"])
        low = jax.lax.slice_in_dim(jnp.fft.rfft(x, axis=axis), 0, MODES, axis=axis)
        mixed = jnp.einsum(f"{spectrum},kio->{spectrum}".format(*"io"), low, mixing)
        x = jax.nn.gelu(jnp.fft.irfft(mixed, u.shape[1], axis) + local(f"{layer}.local", x), approximate=False)
    return local("project", x).squeeze(3 - axis)


def workload(points: int, channels_last: bool = True) -> Workload:
    torch.manual_seed(0)
    x = torch.randn(BATCH, points).cumsum(1) / points**0.5
    return Workload(NeuralOperator(channels_last), x, x.roll(points // 8, 1), functional.mse_loss)


def time_steps(step: Callable[[], float]) -> dict:
    losses = [step() for _ in range(CHECKED_STEPS)]
    least, deadline = math.inf, time.process_time() + 1.5
    while (start := time.process_time()) < deadline:
        step()
        least = min(least, time.process_time() - start)
    return {"losses": losses, "step_us": 1e6 * least}


def compare(program: str, points: int) -> bool:
    work = workload(points)
    with tempfile.TemporaryDirectory() as folder:
        save_file(work.model.state_dict(), f"{folder}/weights.safetensors")
        save_file({"x": work.x, "y": work.y}, f"{folder}/batch.safetensors")
        ours = measure([program, folder])
    print(f"{points} points: {ours['step_us']:.0f} us, target {TARGET}x")
    met = True
    for layout, channels_last in (("last", True), ("first", False)):
        jax_step.MODELS[layout] = functools.partial(jax_operator, channels_last=channels_last)
        steps = {
            "PyTorch": torch_step(workload(points, channels_last), "torch", "cpu"),
            "JAX": jax_step.make_step(layout, work),
        }
        for name, step in steps.items():
            peer = time_steps(step)
            ratio, agrees = peer["step_us"] / ours["step_us"], same_losses("operator", ours["losses"], peer["losses"])
            remark = "" if agrees else ", LOSSES DIFFER"
            print(f"  {ratio:.2f}x {name} with channels {layout} ({peer['step_us']:.0f} us){remark}", flush=True)
            met &= agrees and ratio >= TARGET
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("operator_step")
    parser.add_argument("--grids", type=int, nargs="+", default=[128, 1024])
    args = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    met = [compare(args.operator_step, points) for points in args.grids]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
