"""Compares per-sample gradients and batched Jacobians of `tiny` with jitted JAX's, on one core.

per_sample.py PER_SAMPLE [BATCH]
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
from safetensors.numpy import save_file

LAYERS = {"0": (64, 16), "2": (64, 64), "4": (4, 64)}
TARGET = 2


def model(p, x):
    for name in "02":
        x = jnp.tanh(p[f"{name}.weight"] @ x + p[f"{name}.bias"])
    return p["4.weight"] @ x + p["4.bias"]


def gradients(p, x, y):
    return jax.vmap(jax.grad(lambda p, x, y: ((model(p, x) - y) ** 2).mean()), (None, 0, 0))(p, x, y)


def jacobians(p, x, _):
    return {"x": jax.vmap(jax.jacrev(model, 1), (None, 0))(p, x)}


def microseconds(function, arguments) -> float:
    samples = timeit.repeat(lambda: jax.block_until_ready(function(*arguments)), number=1, repeat=1000)
    return 1e6 * statistics.median(samples)


def main() -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
    batch = int(sys.argv[2]) if len(sys.argv) > 2 else 32
    random = np.random.default_rng(0)
    weights = {}
    for name, shape in LAYERS.items():
        weights[f"{name}.weight"] = random.uniform(-0.2, 0.2, shape).astype("f")
        weights[f"{name}.bias"] = random.uniform(-0.2, 0.2, shape[0]).astype("f")
    data = {"x": random.normal(size=(batch, 16)).astype("f"), "y": random.normal(size=(batch, 4)).astype("f")}
    arguments = jax.device_put((weights, data["x"], data["y"]))
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        save_file(weights, f"{folder}/weights.safetensors")
        save_file(data, f"{folder}/data.safetensors")
        times = map(float, subprocess.check_output([sys.argv[1], folder]).split())
        for function, checked, our_us in zip((gradients, jacobians), ("0.weight", "x"), times, strict=True):
            jitted, name = jax.jit(function), function.__name__
            theirs = jitted(*arguments)[checked]
            error = np.abs(np.load(f"{folder}/{name}.npy") - theirs).max() / np.abs(theirs).max()
            their_us = microseconds(jitted, arguments)
            print(f"{name}: {our_us:.0f} us, {their_us / our_us:.2f}x JAX ({their_us:.0f} us); error {error:.1e}")
            passed = passed and error < 1e-4 and their_us >= TARGET * our_us
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
