"""Builds each workload with -march=native and without it, and holds what the choice of kernels at run time may cost.

Run it with the peers' Python, which writes the data. The two builds take turns, and the least time of each counts.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path

from footprint import COMPILER, HERE, ROOT, missed, report, usage_of

WORKLOADS = ["tiny", "mlp", "cnn", "autoencoder", "resnet", "gpt", "pinn", "forces", "fluid", "lstm", "mobile", "unet"]
PORTABLE = [word for word in COMPILER if not word.startswith("-march")]
MOST_COMPILE_TIME = 1.6
LEAST_SPEED = 0.8


def compare(name: str, folder: Path, args: argparse.Namespace) -> None:
    compilers = {folder / "native": COMPILER, folder / "portable": PORTABLE}
    flags = ["-O3", "-DNDEBUG", f"-I{ROOT}/include", f"-I{ROOT}/tests", f"-DWORKLOAD={name.capitalize()}"]

    def build(program: Path) -> float:
        return usage_of([*compilers[program], *flags, HERE / "step_time.cpp", "-lz", "-o", program])[0]

    def train(program: Path) -> dict:
        command = [str(program), name, "--data", str(args.data or folder), "--threads", str(args.threads)]
        return json.loads(subprocess.check_output(command))

    builds = [[build(program) for program in compilers] for _ in range(args.builds)]
    native, portable = map(min, zip(*builds, strict=True))
    report(f"{name}: compile time, times the {native:.1f} s with -march=native", portable / native, MOST_COMPILE_TIME)

    runs = [[train(program) for program in compilers] for _ in range(args.runs)]
    native, portable = (min(run["step_us"] for run in own) for own in zip(*runs, strict=True))
    speed = native / portable
    report(f"{name}: step, times the speed of the {native:.1f} us with -march=native", speed, least=LEAST_SPEED)
    losses = zip(*(run["losses"][:2] for run in runs[0]), strict=True)
    if not all(math.isclose(a, b, rel_tol=1e-3) for a, b in losses):
        missed.append(f"{name}: the losses differ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=WORKLOADS)
    parser.add_argument("--data", type=Path, help="a folder that `peers.py export` has written")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--builds", type=int, default=2)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if not args.data:
            subprocess.run([sys.executable, HERE / "peers/peers.py", "export", folder], check=True)
        for name in args.workloads:
            compare(name, Path(folder), args)
    sys.exit(f"missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
