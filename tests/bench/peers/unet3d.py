"""Times a training step of a 3-d U-Net beside PyTorch's and jitted JAX's, on one core: unet3d.py UNET3D

All start from the same weights, and must give the same losses. A time is the least processor time of a step.
"""

import argparse
import copy
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

import jax
import jax.numpy as jnp
import torch
from jax import Array, lax
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional

from compare import same_losses

TARGET = 1.5
CHECKED_STEPS = 5
GROUPS = 4
LAYOUT = ("NDHWC", "DHWIO", "NDHWC")
Params = dict[str, Array]


def stage(inputs: int, outputs: int) -> nn.Module:
    halves = [
        (nn.Conv3d(n, outputs, 3, padding=1), nn.GroupNorm(GROUPS, outputs), nn.SiLU()) for n in (inputs, outputs)
    ]
    return nn.Sequential(*halves[0], *halves[1])


class Unet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.down1, self.down2, self.bottom = stage(2, 16), stage(16, 32), stage(32, 64)
        self.larger = nn.ConvTranspose3d(64, 32, 2, stride=2)
        self.up2, self.up1, self.head = stage(64, 32), stage(48, 16), nn.Conv3d(16, 2, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        a = self.down1(x)
        b = self.down2(functional.max_pool3d(a, 2))
        c = self.up2(torch.cat([b, self.larger(self.bottom(functional.avg_pool3d(b, 2)))], 1))
        return self.head(self.up1(torch.cat([a, functional.interpolate(c, scale_factor=2, mode="trilinear")], 1)))


def torch_step(start: Unet, x: torch.Tensor, y: torch.Tensor, layout: torch.memory_format) -> Callable[[], float]:
    model = copy.deepcopy(start).to(memory_format=layout)
    x, y = x.contiguous(memory_format=layout), y.contiguous(memory_format=layout)
    optimizer = torch.optim.Adam(model.parameters(), 1e-3, fused=True)

    def step() -> float:
        optimizer.zero_grad()
        loss = functional.mse_loss(model(x), y)
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def jax_unet(p: Params, x: Array) -> Array:
    def conv(name: str, x: Array) -> Array:
        y = lax.conv_general_dilated(x, p[f"{name}.weight"], (1, 1, 1), "SAME", dimension_numbers=LAYOUT)
        return y + p[f"{name}.bias"]

    def norm(name: str, x: Array) -> Array:
        groups = x.reshape(len(x), -1, GROUPS, x.shape[-1] // GROUPS)
        centred = groups - groups.mean((1, 3), keepdims=True)
        scaled = centred * lax.rsqrt((centred**2).mean((1, 3), keepdims=True) + 1e-5)
        return scaled.reshape(x.shape) * p[f"{name}.weight"] + p[f"{name}.bias"]

    def both(name: str, x: Array) -> Array:
        x = jax.nn.silu(norm(f"{name}.1", conv(f"{name}.0", x)))
        return jax.nn.silu(norm(f"{name}.4", conv(f"{name}.3", x)))

    def cells(x: Array) -> Array:
        n, d, h, w, c = x.shape
        return x.reshape(n, d // 2, 2, h // 2, 2, w // 2, 2, c)

    a = both("down1", x)
    b = both("down2", cells(a).max((2, 4, 6)))
    low = both("bottom", cells(b).mean((2, 4, 6)))
    larger = jnp.einsum("ndhwi,xyzoi->ndxhywzo", low, p["larger.weight"]).reshape(b.shape) + p["larger.bias"]
    c = both("up2", jnp.concatenate([b, larger], -1))
    c = jax.image.resize(c, (*a.shape[:-1], c.shape[-1]), "trilinear")
    return conv("head", both("up1", jnp.concatenate([a, c], -1)))


def jax_step(start: Unet, x: torch.Tensor, y: torch.Tensor) -> Callable[[], float]:
    arrays = {name: jnp.array(weight.detach().numpy()) for name, weight in start.named_parameters()}
    params = {name: w.transpose(2, 3, 4, 1, 0) if w.ndim == 5 else w for name, w in arrays.items()}
    batch = [jnp.array(volumes.permute(0, 2, 3, 4, 1).numpy()) for volumes in (x, y)]

    def adam(state: tuple, x: Array, y: Array) -> tuple:
        p, m, v, t = state
        loss, g = jax.value_and_grad(lambda p: ((jax_unet(p, x) - y) ** 2).mean())(p)
        m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
        v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g**2, v, g)
        p = jax.tree.map(lambda p, m, v: p - 1e-3 * m / (1 - 0.9**t) / (jnp.sqrt(v / (1 - 0.999**t)) + 1e-8), p, m, v)
        return (p, m, v, t + 1), loss

    compiled = jax.jit(adam, donate_argnums=0)
    states = [(params, *(jax.tree.map(jnp.zeros_like, params) for _ in range(2)), jnp.float32(1))]

    def step() -> float:
        states[0], loss = compiled(states[0], *batch)
        return float(loss)

    return step


def measure(step: Callable[[], float]) -> dict:
    losses, times = [], []
    for _ in range(2 * CHECKED_STEPS):
        start = time.process_time()
        losses.append(step())
        times.append(time.process_time() - start)
    return {"losses": losses[:CHECKED_STEPS], "step_ms": 1e3 * min(times)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("unet3d")
    parser.add_argument("--batch", type=int, default=2)
    args = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    model, x = Unet(), torch.randn(args.batch, 2, 32, 32, 32)
    y = torch.tanh(x.roll(1, 2) - x)
    with tempfile.TemporaryDirectory() as folder:
        save_file(model.state_dict(), f"{folder}/weights.safetensors")
        save_file({"x": x, "y": y}, f"{folder}/batch.safetensors")
        ours = json.loads(subprocess.check_output([args.unet3d, folder]))
    peers = {
        "PyTorch": measure(torch_step(model, x, y, torch.contiguous_format)),
        "PyTorch, channels last": measure(torch_step(model, x, y, torch.channels_last_3d)),
        "JAX": measure(jax_step(model, x, y)),
    }
    print(f"3-d U-Net at batch {args.batch}: {ours['step_ms']:.1f} ms, target {TARGET}x; losses {ours['losses']}")
    met = []
    for name, peer in peers.items():
        ratio, agrees = peer["step_ms"] / ours["step_ms"], same_losses("unet3d", ours["losses"], peer["losses"])
        print(f"  {ratio:.2f}x {name} ({peer['step_ms']:.1f} ms){'' if agrees else ', LOSSES DIFFER'}")
        met.append(agrees and ratio >= TARGET)
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
