"""Measures compile time, program size and memory, and holds their targets. Run it with the peers' Python."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
COMPILER = [
    "g++", "-std=c++20", "-march=native", "-fopenmp", "-fconstexpr-ops-limit=2147483647",
    "-isystem/usr/include/eigen3",
]  # fmt: skip
BATCH = {"Tiny": 32, "Cnn": 64, "Resnet": 32, "Gpt": 16}
UNITS = {"Tiny": 4, "Cnn": 8, "Resnet": 16, "Gpt": 16}
RESEARCH = ("Pinn", "Forces", "Fluid", "Lstm", "Mobile", "Unet")
# A child's peak memory starts at its parent's, which is why this script does not import torch itself.
ONE_THREAD = {**os.environ, "OMP_NUM_THREADS": "1"}
missed: list[str] = []


def usage_of(command: list) -> tuple[float, float]:
    """The processor seconds and the peak megabytes of a command."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"failed: {command}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def build(workload: str, program: Path, *flags: str) -> tuple[float, float]:
    source = HERE / "trainer.cpp"
    return usage_of([*COMPILER, f"-I{ROOT}/include", *flags, f"-DWORKLOAD={workload}", source, "-o", program])


def train(program: Path, *arguments: int) -> dict:
    return json.loads(subprocess.check_output([program, *map(str, arguments)], env=ONE_THREAD))


def report(what: str, value: float, most: float | None = None, *, least: float | None = None) -> None:
    limits = "".join(f" (at {word} {limit})" for word, limit in (("most", most), ("least", least)) if limit is not None)
    print(f"{what}: {value:.2f}{limits}", flush=True)
    if (most is not None and value > most) or (least is not None and value < least):
        missed.append(what)


def measure_workload(workload: str, program: Path, unit: float) -> None:
    seconds, megabytes = build(workload, program, "-O3", "-s")
    report(f"{workload}: compile time, units", seconds / unit, UNITS[workload])
    report(f"{workload}: compiler's memory, MB", megabytes, 2000)
    report(f"{workload}: stripped size, MB", program.stat().st_size / 1e6, 1 if workload == "Cnn" else None)
    usual, larger = (train(program, BATCH[workload] * times) for times in (1, 10))
    report(f"{workload}: time at ten times the batch, times", train(program, BATCH[workload], 10)["ratio"], 11)
    report(f"{workload}: memory at ten times the batch, times", larger["peak_mb"] / usual["peak_mb"], 11)
    if workload in ("Resnet", "Gpt"):
        report(f"{workload}: peak memory, MB", usual["peak_mb"], 150)
        peer = [sys.executable, HERE / "peers" / "peers.py", "time", workload.lower()]
        report(f"{workload}: PyTorch's peak memory, MB", usage_of(peer)[1])
    if workload == "Tiny":
        for level in ("-O0", "-Og", "-O1"):
            build(workload, program, level, "-g")
            report(f"Tiny: step at {level}, times that at -O3", train(program, 32)["step_us"] / usual["step_us"])


def compare_with_release(folder: Path) -> None:
    """Compiles the programs of release 0.1 against its headers and against today's, in turns."""
    old, new = folder / "old", folder / "new"
    unpack = 'source tests/compatibility/release.sh && cp -r "$release" "$0"'
    subprocess.run(["bash", "-c", unpack, old], cwd=ROOT, check=True)
    (old / "tests/bench/bare.cpp").write_text("#include <statigrad/statigrad.hpp>\nint main() {}\n")
    shutil.copy(HERE / "save_and_load.cpp", old / "tests/bench")
    shutil.copytree(old / "tests/bench", new / "tests/bench")
    (new / "include").symlink_to(ROOT / "include")
    # It includes inner headers, which have moved.
    shutil.copy(HERE / "timing.hpp", new / "tests/bench")

    def seconds(tree: Path, name: str) -> float:
        source = tree / "tests/bench" / ("trainer.cpp" if name in BATCH else f"{name}.cpp")
        flags = ["-O3", f"-I{tree}/include", f"-DWORKLOAD={name}"]
        return usage_of([*COMPILER, *flags, "-c", source, "-o", os.devnull])[0]

    for name in ("bare", "save_and_load", *BATCH):
        rounds = [(seconds(old, name), seconds(new, name)) for _ in range(5)]
        before, now = map(min, zip(*rounds, strict=True))
        report(f"{name}: compile time under release 0.1, seconds", before)
        limit = 0.5 if name == "save_and_load" else 1.1
        report(f"{name}: compile time, times that under release 0.1", now / before, limit)


def seconds_of_a_unit(folder: Path) -> float:
    empty = folder / "empty.cpp"
    empty.write_text("#include <Eigen/Core>\nint main() {}\n")
    return sorted(usage_of([*COMPILER, "-O3", empty, "-o", folder / "empty"])[0] for _ in range(3))[1]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        program, unit = Path(folder, "trainer"), seconds_of_a_unit(Path(folder))
        report("one unit, an empty program that includes <Eigen/Core>, seconds", unit)
        for workload in BATCH:
            measure_workload(workload, program, unit)
        for workload in RESEARCH:
            report(f"{workload}: compile time, units", build(workload, program, "-O3")[0] / unit, 8)
        shallow, deep = (build(f"Stack<{blocks}>", program, "-O3")[0] for blocks in (16, 128))
        report("compile time of 128 blocks, times that of 16", deep / shallow, 8)
        compare_with_release(Path(folder))
    sys.exit(f"missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
