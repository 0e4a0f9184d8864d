"""Compares the neural ODE's gradients and step time with jitted JAX's, on one core: ode.py ODE_STEP

JAX is timed on the loss and its gradients alone; our step also runs Adam.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import timeit

import jax
import jax.numpy as jnp
import numpy as np
from safetensors.numpy import load_file, save_file

DT = 0.05
SHAPES = {"0.weight": (32, 2), "0.bias": (32,), "2.weight": (2, 32), "2.bias": (2,)}


def loss(p, start, target):
    def field(y):
        return jnp.tanh(y @ p["0.weight"].T + p["0.bias"]) @ p["2.weight"].T + p["2.bias"]

    def step(y, _):
        k1 = field(y)
        k2 = field(y + DT / 2 * k1)
        k3 = field(y + DT / 2 * k2)
        y = y + DT / 6 * (k1 + 2 * k2 + 2 * k3 + field(y + DT * k3))
        return y, y

    return ((jax.lax.scan(step, start, length=200)[1] - target) ** 2).mean()


def main() -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
    random = np.random.default_rng(0)
    weights = {name: random.uniform(-0.3, 0.3, shape).astype("f") for name, shape in SHAPES.items()}
    data = {"start": random.normal(size=(16, 2)).astype("f"), "target": random.normal(size=(200, 16, 2)).astype("f")}
    with tempfile.TemporaryDirectory() as folder:
        save_file(weights, f"{folder}/weights.safetensors")
        save_file(data, f"{folder}/data.safetensors")
        our_us = float(subprocess.check_output([sys.argv[1], folder]))
        ours = load_file(f"{folder}/gradients.safetensors")

    arguments = jax.device_put((weights, data["start"], data["target"]))
    step = jax.jit(jax.value_and_grad(loss))
    theirs = step(*arguments)[1]
    their_us = 1e6 * statistics.median(
        timeit.repeat(lambda: jax.block_until_ready(step(*arguments)), number=1, repeat=300)
    )
    error = max(np.abs(ours[name] - theirs[name]).max() / np.abs(theirs[name]).max() for name in SHAPES)
    print(f"neural ODE: {our_us:.0f} us, {their_us / our_us:.2f}x JAX ({their_us:.0f} us); gradient error {error:.1e}")
    sys.exit(0 if error < 1e-4 and our_us <= their_us else 1)


if __name__ == "__main__":
    main()
