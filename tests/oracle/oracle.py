"""Compares values, shapes and gradients with PyTorch's, on seeded random configurations of every op.

Each module in families/ draws the configurations of some ops; configuration.py says how to write one.
"""

import argparse
import importlib
import os
import shlex
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch

from configuration import GENERATORS, Generator
from trial import Trial, draw_trial

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TRIALS_PER_PROGRAM = 20
SECOND_ORDER_EVERY = 4

PROGRAM = """#include "reference.hpp"

{functions}
int main() {{
  int number = 0;
  for (const auto configuration : {{{names}}}) {{
    std::printf("%s\\f", oracle::faults_of(configuration, "{reference}", number++).c_str());
    std::fflush(stdout);
  }}
}}
"""

SAMPLE = """// Written by `./dev oracle --samples {family}`.
// clang-format off
#include "oracle/reference.hpp"
#include "support/catch.hpp"

{functions}
TEST_CASE("a sample of the oracle agrees with PyTorch: {family}") {{
{checks}}}
"""


def functions_of(trials: list[Trial]) -> str:
    return "\n".join(trial.source(number) for number, trial in enumerate(trials))


def write_reference(path: Path, trials: list[Trial]) -> None:
    path.write_text("".join(trial.reference(number) for number, trial in enumerate(trials)))


def write_sample(family: str) -> None:
    """One small configuration of each generator, which the ordinary tests run without Python."""
    members = [generator for generator in GENERATORS if generator.family == family]
    trials = [
        draw_trial(generator, "sample", second_order=(number + 1) % SECOND_ORDER_EVERY == 0, small=True)
        for number, generator in enumerate(members)
    ]
    reference = Path("tests/oracle/samples", f"{family}.txt")
    write_reference(ROOT / reference, trials)
    checks = "".join(
        f'  CHECK_THAT(oracle::faults_of(configuration_{number}, "{reference}", {number}), Equals(""));\n'
        for number in range(len(trials))
    )
    (HERE / f"{family}_test.cpp").write_text(
        SAMPLE.format(family=family, functions=functions_of(trials), checks=checks)
    )


class Workshop:
    """Compiles and runs trials in a folder, with one precompiled header."""

    def __init__(self, folder: Path, flags: str) -> None:
        self.folder, self.header = folder, folder / "common.hpp"
        eigen = subprocess.check_output(["pkg-config", "--cflags", "eigen3"], text=True).replace("-I", "-isystem")
        self.compiler = [os.environ.get("CXX", "c++"), "-std=c++20", f"-I{ROOT}/include", f"-I{HERE}"]
        self.compiler += shlex.split(f"{eigen} {flags}")
        self.header.write_text('#include "reference.hpp"\n')
        subprocess.run([*self.compiler, "-x", "c++-header", self.header, "-o", f"{self.header}.gch"], check=True)

    def failures(self, name: str, trials: list[Trial]) -> int:
        program = self.folder / name
        source, reference = program.with_suffix(".cpp"), program.with_suffix(".txt")
        names = ", ".join(f"configuration_{number}" for number in range(len(trials)))
        source.write_text(PROGRAM.format(functions=functions_of(trials), names=names, reference=reference))
        write_reference(reference, trials)
        command = [*self.compiler, "-include", self.header, source, "-o", program]
        if (built := subprocess.run(command, check=False, capture_output=True, text=True)).returncode != 0:
            lines = [line for line in built.stderr.splitlines() if "error" in line or line.startswith(str(source))]
            print(f"{source} does not compile:", *(line[:400] for line in lines[:20]), sep="\n", flush=True)
            return len(trials)
        *answers, _ = subprocess.run([program], check=False, stdout=subprocess.PIPE, text=True).stdout.split("\f")
        faults = [*answers, "the program crashed"]
        for number, (trial, fault) in enumerate(zip(trials, faults, strict=False)):
            if fault:
                print(f"{trial.source(number)}FAILED: {fault}\n", flush=True)
        return len(trials) - answers.count("")


def compare(generators: list[Generator], options: argparse.Namespace) -> bool:
    draws = [(generator, turn) for generator in generators for turn in range(options.rounds * generator.weight)]
    trials = [
        draw_trial(generator, f"{options.seed}.{turn}", second_order=(turn + 1) % SECOND_ORDER_EVERY == 0)
        for generator, turn in draws
    ]
    programs = [trials[first : first + TRIALS_PER_PROGRAM] for first in range(0, len(trials), TRIALS_PER_PROGRAM)]
    print(f"Compiling {len(trials)} configurations", flush=True)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        names = (f"program_{number}" for number in range(len(programs)))
        failures = sum(pool.map(Workshop(folder, options.flags).failures, names, programs))
    print(f"{len(trials) - failures} of {len(trials)} configurations agree with PyTorch {torch.__version__}")
    return failures == 0


def main() -> int:
    jobs = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", len(os.sched_getaffinity(0))))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="families or generators; by default all")
    parser.add_argument("--rounds", type=int, default=4, help="draws of each generator, times its weight")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=jobs)
    parser.add_argument("--flags", default="-O0 -march=native", help="for the compiler, which is $CXX")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the programs there")
    parser.add_argument("--samples", action="store_true", help="rewrite the families' committed samples instead")
    options = parser.parse_args()

    torch.set_num_threads(1)
    warnings.simplefilter("ignore", UserWarning)  # about empty arrays
    for module in sorted(HERE.glob("families/*.py")):
        importlib.import_module(f"families.{module.stem}")
    if unknown := set(options.names) - {name for each in GENERATORS for name in (each.family, each.name)}:
        parser.error(f"there is no family or generator named {', '.join(sorted(unknown))}")
    chosen = [each for each in GENERATORS if not options.names or {each.family, each.name} & set(options.names)]
    if not options.samples:
        return 0 if compare(chosen, options) else 1
    for family in {each.family for each in chosen}:
        write_sample(family)
    return 0


if __name__ == "__main__":
    sys.exit(main())
