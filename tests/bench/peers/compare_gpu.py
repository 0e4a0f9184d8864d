"""Times the project's training step on a GPU beside each peer's, and checks that all give the same losses.

    compare_gpu.py GPU_STEP [WORKLOAD...]

GPU_STEP is run as `GPU_STEP WORKLOAD --data DIR --steps N`, first with an empty cache of kernels. The peers are eager
PyTorch, PyTorch under a CUDA graph, and jitted JAX, all without TF32. Every step ends by reading its loss.
With --counts it times nothing and needs no GPU: it compares two losses with PyTorch's on the CPU, and prints what a
step launches and copies, and what its kernels take on an H100.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compare import ENV, NOT_FOR, PEERS_SCRIPT, TARGET, measure, same_losses

SMALL = {"tiny", "pinn", "forces", "fluid"}  # These must be 1.5x the fastest peer, and the others 1.0x eager PyTorch.
COLD_SECONDS, CACHED_SECONDS = 10, 1


def ours(args: argparse.Namespace, data: str, name: str, steps: int) -> dict:
    command = [args.gpu_step, name, "--data", data, "--steps", str(steps)]
    return measure(["env", f"STATIGRAD_CACHE_DIR={data}/{name}.kernels", "CUDA_CACHE_DISABLE=1", *command])


def count(args: argparse.Namespace, data: str, name: str) -> bool:
    own = ours(args, data, name, steps=2)
    theirs = measure([*PEERS_SCRIPT, "time", name, "--steps", "2"])
    agrees = same_losses(name, own["losses"], theirs["losses"])
    compiled = subprocess.run([args.counts, f"{data}/{name}.kernels"], check=False, stdout=subprocess.PIPE, text=True)
    print(
        f"{name}: {own['launches']} launches, {own['waits']} waits, {own['copied_bytes']} bytes copied,"
        f" {own['traffic_bytes'] / 1e6:.1f} MB of operands;"
        f" {compiled.stdout.strip()}{'' if agrees else ', LOSSES DIFFER'}",
        flush=True,
    )
    return agrees and compiled.returncode == 0


def compare(args: argparse.Namespace, data: str, name: str) -> bool:
    cold = ours(args, data, name, steps=1)["first_step_s"]
    own = ours(args, data, name, steps=5)
    peers = {
        peer: measure([*PEERS_SCRIPT, "time", name, "--peer", peer, "--device", "cuda", "--seconds", "1"])
        for peer in dict.fromkeys(["torch", *args.peers])
        if name not in NOT_FOR.get(peer, ())
    }
    ratios = {peer: result["step_us"] / own["step_us"] for peer, result in peers.items()}
    agrees = all(same_losses(name, own["losses"], result["losses"]) for result in peers.values())
    print(
        f"{name}: {own['step_us']:.1f} us in {own['launches']} launches,",
        ", ".join(f"{ratio:.2f}x {peer}" for peer, ratio in ratios.items()) + ";",
        f"first step {cold} s cold, {own['first_step_s']} s cached{'' if agrees else ', LOSSES DIFFER'}",
        flush=True,
    )
    is_fast = min(ratios.values()) >= 1.5 if name in SMALL else ratios["torch"] >= 1
    return agrees and is_fast and cold <= COLD_SECONDS and own["first_step_s"] <= CACHED_SECONDS


def attempt(args: argparse.Namespace, data: str, name: str) -> bool:
    """A program that fails does not keep the other workloads from running."""
    try:
        return (count if args.counts else compare)(args, data, name)
    except subprocess.CalledProcessError as error:
        print(f"{name}: FAILED: {error}", flush=True)
        return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("gpu_step")
    parser.add_argument("workloads", nargs="*", default=list(TARGET))
    parser.add_argument("--peers", nargs="+", default=["torch", "torch-graph", "jax"], help="these, and torch")
    parser.add_argument("--counts", type=Path, metavar="COMPILE_FOR_CUDA", help="the program of that name")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as data:
        subprocess.run([*PEERS_SCRIPT, "export", data], env=ENV, check=True)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0)) if args.counts else 1) as pool:
            met = list(pool.map(lambda name: attempt(args, data, name), args.workloads))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
