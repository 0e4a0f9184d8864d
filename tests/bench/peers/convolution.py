"""Sets the convolutions that tests/bench/convolution.cpp times beside PyTorch's, each in its faster layout.

Times are the least processor time on one thread, in milliseconds.
"""

import argparse
import itertools
import json
import math
import subprocess
import sys
import time
from collections.abc import Callable

import torch

ALLOWED_RATIO = 1.5
SECONDS = 0.1
LAYOUTS = {"nchw": torch.contiguous_format, "nhwc": torch.channels_last}


def least_milliseconds(action: Callable[[], object]) -> float:
    least, calls, deadline = math.inf, 0, time.thread_time() + SECONDS
    while calls < 5 or time.thread_time() < deadline:
        start = time.thread_time()
        action()
        least, calls = min(least, time.thread_time() - start), calls + 1
    return least * 1e3


def torch_times(case: dict, layout: torch.memory_format) -> list[float]:
    layer = torch.nn.Conv2d(*case["layer"]).to(memory_format=layout)
    x = torch.randn(case["input"]).contiguous(memory_format=layout).requires_grad_()
    incoming = torch.randn_like(layer(x))
    with torch.no_grad():
        forward = least_milliseconds(lambda: layer(x))
    return [forward, least_milliseconds(lambda: torch.autograd.grad(layer(x), [x, *layer.parameters()], incoming))]


def measure(program: str, number: int, rounds: int) -> tuple[str, torch.Tensor] | None:
    """The case's name, and its times by library, layout and direction. The libraries take turns."""
    times = []
    for _ in range(rounds):
        if not (line := subprocess.check_output([program, str(number)], text=True)):
            return None
        case = json.loads(line)
        times.append([[case[name] for name in LAYOUTS], [torch_times(case, layout) for layout in LAYOUTS.values()]])
    return case["name"], torch.tensor(times).amin(0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built tests/bench/convolution")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    torch.set_num_threads(1)
    print(f"{'':14}{'forward':>40}{'forward and backward':>40}")
    print(f"{'':14}" + "".join(f"{title:>10}" for title in ["NCHW", "NHWC", "PyTorch", "speed"] * 2))
    worst = 0.0
    for number in itertools.count():
        if (result := measure(options.program, number, options.rounds)) is None:
            break
        name, (ours, theirs) = result
        ratios = ours.amin(0) / theirs.amin(0)
        row = torch.stack([*ours, theirs.amin(0), 1 / ratios]).T.flatten()
        print(f"{name:14}" + "".join(f"{value:10.2f}" for value in row), flush=True)
        worst = max(worst, ratios.max().item())
    print(f"The slowest has {1 / worst:.2f}x PyTorch's speed, and must have {1 / ALLOWED_RATIO:.2f}x.")
    return 0 if worst <= ALLOWED_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
