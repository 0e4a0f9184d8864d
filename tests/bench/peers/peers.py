"""Times the peers on the reference workloads, or exports a workload's weights and batch.

peers.py time WORKLOAD --peer torch|torch-nhwc|torch-compile|jax --threads N
peers.py export DIR [--seed N]
"""

import argparse
import json
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import save_file

import workloads

CHECKED_STEPS = 5


def torch_step(work: workloads.Workload, peer: str) -> Callable[[], float]:
    model, x, y = work.model, work.x, work.y
    if peer == "torch-nhwc" and x.ndim == 4:
        model = model.to(memory_format=torch.channels_last)
        x = x.contiguous(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(model.parameters(), 1e-3, fused=True)

    def forward() -> torch.Tensor:
        return work.loss(model(x), y)

    run = torch.compile(forward) if peer == "torch-compile" else forward

    def step() -> float:
        optimizer.zero_grad()
        loss = run()
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def time_peer(name: str, peer: str, threads: int, seconds: float, seed: int) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    work = workloads.build(name, seed)
    if peer == "jax":
        from jax_step import make_step

        step = make_step(name, work)
    else:
        step = torch_step(work, peer)
    losses = [step() for _ in range(CHECKED_STEPS)]
    samples: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(samples) < 10 or time.perf_counter() < deadline:
        start = time.perf_counter()
        step()
        samples.append(time.perf_counter() - start)
    step_us = round(statistics.median(samples) * 1e6, 1)
    print(json.dumps({"workload": name, "peer": peer, "threads": threads, "step_us": step_us, "losses": losses}))


def export(folder: Path, seed: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in workloads.WORKLOADS:
        work = workloads.build(name, seed)
        save_file(work.model.state_dict(), folder / f"{name}.weights.safetensors")
        save_file({"x": work.x, "y": work.y}, folder / f"{name}.batch.safetensors")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    timing = commands.add_parser("time")
    timing.add_argument("workload", choices=workloads.WORKLOADS)
    timing.add_argument("--peer", choices=["torch", "torch-nhwc", "torch-compile", "jax"], default="torch")
    timing.add_argument("--threads", type=int, default=1)
    timing.add_argument("--seconds", type=float, default=1.5)
    timing.add_argument("--seed", type=int, default=0)
    exporting = commands.add_parser("export")
    exporting.add_argument("folder", type=Path)
    exporting.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.command == "time":
        time_peer(args.workload, args.peer, args.threads, args.seconds, args.seed)
    else:
        export(args.folder, args.seed)


if __name__ == "__main__":
    main()
