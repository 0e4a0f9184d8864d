"""Times the project's training step beside each peer's, in turns, and checks that all do the same work.

    compare.py STEP_TIME [WORKLOAD...] [--threads 1 2]

STEP_TIME is run as `STEP_TIME WORKLOAD --data DIR --threads N`. It loads DIR/WORKLOAD.weights.safetensors
(PyTorch's names) and `x` and `y` from DIR/WORKLOAD.batch.safetensors, trains on that batch with Adam(1e-3), and
prints one JSON line: {"step_us": median time of a whole step, "losses": the first five steps' losses,
"peak_gflops": the speed of bare multiply-adds}.
It times the steps after those five, for 1.5 seconds and at least ten steps, as the peers do.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PEERS_SCRIPT = [sys.executable, str(Path(__file__).with_name("peers.py"))]
TARGET = {"tiny": 3.0, "mlp": 1.0, "cnn": 1.6, "autoencoder": 2.0, "resnet": 1.3, "gpt": 1.3}
TARGET |= {"pinn": 2.5, "forces": 2.5, "fluid": 4.0, "lstm": 1.5, "mobile": 2.5, "unet": 2.5}
NOT_FOR = {"torch-nhwc": {"tiny", "mlp", "gpt", "pinn", "forces", "lstm"}, "jax": {"mobile", "unet"}}
# These two may pin OpenBLAS to an older processor's kernels, which would slow the peers.
ENV = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}


def measure(command: list[str]) -> dict:
    output = subprocess.run(command, env=ENV, check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(output.splitlines()[-1])


def same_losses(name: str, ours: list[float], theirs: list[float]) -> bool:
    # Batch norm amplifies rounding: PyTorch's own two layouts differ by 0.3% on resnet after four steps.
    tolerances = [1e-4] + [2e-2 if name == "resnet" else 1e-3] * (len(theirs) - 1)
    steps = zip(ours, theirs, tolerances, strict=True)
    return len(ours) == len(theirs) and all(math.isclose(a, b, rel_tol=t) for a, b, t in steps)


def compare(args: argparse.Namespace, data: str, name: str, threads: int) -> bool:
    peers = [peer for peer in args.peers if name not in NOT_FOR.get(peer, ())]
    commands = {peer: [*PEERS_SCRIPT, "time", name, "--peer", peer, "--seed", str(args.seed)] for peer in peers}
    commands["ours"] = [args.step_time, name, "--data", data]
    rounds = [
        {who: measure([*c, "--threads", str(threads)]) for who, c in commands.items()} for _ in range(args.rounds)
    ]
    best = {who: min(results[who]["step_us"] for results in rounds) for who in commands}
    fastest = min(peers, key=best.__getitem__)
    ratio = best[fastest] / best["ours"]
    target = args.target or TARGET[name]
    agrees = same_losses(name, rounds[0]["ours"]["losses"], rounds[0][peers[0]]["losses"])
    peak = max(results["ours"]["peak_gflops"] for results in rounds)
    share = int(Path(data, f"{name}.flops").read_text()) / best["ours"] / 1e3 / peak
    print(
        f"{name} on {threads} thread(s): {best['ours']:.1f} us, {ratio:.2f}x {fastest} ({best[fastest]:.1f} us),"
        f" target {target}x, {share:.0%} of the FMA peak of {peak:.0f} GFLOP/s{'' if agrees else ', LOSSES DIFFER'}",
        flush=True,
    )
    return agrees and ratio >= target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step_time")
    parser.add_argument("workloads", nargs="*", default=list(TARGET))
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--peers", nargs="+", default=["torch", "torch-nhwc", "jax"])
    parser.add_argument("--target", type=float, help="one ratio for every workload, in place of their own")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as data:
        subprocess.run([*PEERS_SCRIPT, "export", data, "--seed", str(args.seed)], env=ENV, check=True)
        met = [compare(args, data, name, threads) for name in args.workloads for threads in args.threads]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
