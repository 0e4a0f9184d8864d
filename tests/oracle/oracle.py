"""Compares values, shapes and gradients with PyTorch's, on seeded random configurations of every op, and on whole
random programs.

Each module in families/ draws the configurations of some ops; configuration.py says how to write one. The programs
are named `compositions`; compositions/registry.py says how an op joins them. CXX chooses the compiler, and RUNNER an
emulator for what it builds.
"""

import argparse
import dataclasses
import importlib
import itertools
import os
import sys
import tempfile
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch

from compositions import trial_of
from compositions.program import Program
from compositions.registry import OPS
from configuration import GENERATORS, Generator
from directional import sometimes_jvp
from trial import Trial, draw_trial, functions_of
from workshop import HERE, ROOT, Workshop

SECOND_ORDER_EVERY = 4
CONFIGURATION_FLAGS = "-O0 -march=native"
GPU_FLAGS = f"{CONFIGURATION_FLAGS} -DTEST_ON_GPU"
ONNX_FLAGS = f"{CONFIGURATION_FLAGS} -DTEST_ONNX"
README_FLAGS = "-O3 -march=native -fopenmp"
# The settings of programs that hold the library. reference.hpp turns the traps on.
HOSTS = {
    "readme": README_FLAGS,
    "fast-math": f"{README_FLAGS} -ffast-math",
    "traps": "-O1 -march=native -fopenmp -DORACLE_TRAPS",
}
REMARKS = {
    "failed": "failed",
    "unjudged": "had no run with reliable values from PyTorch",
    "compared": "runs that agreed",
    "shapes only": "runs without reliable values, whose shapes agreed",
    "refused": "runs in which statigrad refused an empty array",
    "exported": "ONNX files that agreed in ONNX Runtime",
    "no kernel": "ONNX files that passed the checker, but have an op that ONNX Runtime lacks for their element type",
    "no form": "programs that save_onnx refuses",
}

SAMPLE = """// Written by `./dev oracle --samples {family}`.
// clang-format off
#include "oracle/reference.hpp"
#include "support/catch.hpp"

namespace {family}_sample {{

{functions}
TEST_CASE("a sample of the oracle agrees with PyTorch: {family}") {{
{checks}}}

}}  // namespace {family}_sample
"""


def write_sample(family: str) -> None:
    """One small configuration of each generator, which the ordinary tests run without Python."""
    members = [generator for generator in GENERATORS if generator.family == family and generator.is_sampled]
    trials = [
        draw_trial(generator, "sample", second_order=(number + 1) % SECOND_ORDER_EVERY == 0, small=True)
        for number, generator in enumerate(members)
    ]
    reference = Path("tests/oracle/samples", f"{family}.txt")
    arrays = (case.reference(number) for number, trial in enumerate(trials) for case in trial.cases)
    (ROOT / reference).write_text("".join(arrays))
    checks = "".join(
        f'  CHECK_THAT(oracle::faults_of(configuration_{number}, "{reference}", {number}), Equals(""));\n'
        for number in range(len(trials))
    )
    (HERE / f"{family}_test.cpp").write_text(
        SAMPLE.format(family=family, functions=functions_of(trials), checks=checks)
    )


def draw_configurations(generators: list[Generator], options: argparse.Namespace) -> list[Trial]:
    return [
        draw_trial(generator, f"{options.seed}.{turn}", second_order=(turn + 1) % SECOND_ORDER_EVERY == 0)
        for generator in generators
        for turn in range(options.rounds * generator.weight)
    ]


def draw_compositions(options: argparse.Namespace) -> list[Trial]:
    # The numbers end, in case an op never applies.
    programs = (Program(options.seed, options.first + offset) for offset in range(500 * options.count))
    wanted = (program for program in programs if options.using in (None, *program.ops))
    return [trial_of(program) for program in itertools.islice(wanted, options.count)]


def compare(kind: str, trials: list[Trial], options: argparse.Namespace, batch_size: int, flags: str) -> bool:
    batches = [trials[first : first + batch_size] for first in range(0, len(trials), batch_size)]
    print(f"Compiling {len(trials)} {kind}", flush=True)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        workshop = Workshop((options.keep or Path(scratch)).resolve() / kind.replace(" ", "_"), options.flags or flags)
        names = (f"program_{number}" for number in range(len(batches)))
        tally = sum(pool.map(workshop.test, names, batches), Counter())
    print(f"{tally['agreed']} of {len(trials)} {kind} agree with PyTorch {torch.__version__}")
    for key, meaning in REMARKS.items():
        if tally[key]:
            print(f"  {meaning}: {tally[key]}")
    return tally["agreed"] > 0 and not tally["failed"]


def argument_parser() -> argparse.ArgumentParser:
    jobs = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", len(os.sched_getaffinity(0))))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="families, generators or `compositions`; by default all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=jobs)
    parser.add_argument("--flags", help=f"replace {CONFIGURATION_FLAGS}, and for compositions those of the hosts")
    parser.add_argument("--gpu", dest="flags", action="store_const", const=GPU_FLAGS, help="run it all on sg::Gpu")
    parser.add_argument("--onnx", dest="flags", action="store_const", const=ONNX_FLAGS, help="export it all too")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the programs there")
    group = parser.add_argument_group("configurations")
    group.add_argument("--rounds", type=int, default=4, help="draws of each generator, times its weight")
    group.add_argument("--jvp", action="store_true", help="compare each derivative along a direction instead")
    group.add_argument("--samples", action="store_true", help="rewrite the families' committed samples instead")
    group = parser.add_argument_group("compositions")
    group.add_argument("--count", type=int, default=32, help="how many programs")
    group.add_argument("--first", type=int, default=0, help="the number of the first")
    group.add_argument("--host", choices=HOSTS, action="append", help="run them with these settings; by default all")
    group.add_argument("--using", choices=sorted(OPS), help="only programs that have this op")
    return parser


def main() -> int:
    parser = argument_parser()
    options = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", UserWarning)  # about empty arrays
    for module in sorted(HERE.glob("families/*.py")):
        importlib.import_module(f"families.{module.stem}")
    known = {"compositions", *(name for each in GENERATORS for name in (each.family, each.name))}
    names = set(options.names) or known
    if unknown := names - known:
        parser.error(f"there is no family or generator named {', '.join(sorted(unknown))}")
    chosen = [each for each in GENERATORS if {each.family, each.name} & names]

    if options.samples:
        for family in {each.family for each in chosen}:
            write_sample(family)
        return 0
    results = []
    if options.jvp:
        chosen = [dataclasses.replace(each, function=sometimes_jvp(each.function, chance=1)) for each in chosen]
    if chosen:
        trials = draw_configurations(chosen, options)
        results.append(compare("configurations", trials, options, batch_size=20, flags=CONFIGURATION_FLAGS))
    if "compositions" in names:
        hosts = {"custom": options.flags} if options.flags else {host: HOSTS[host] for host in options.host or HOSTS}
        for host, flags in hosts.items():
            trials = draw_compositions(options)  # again for each host, since a run uses up their cases
            results.append(compare(f"{host} compositions", trials, options, batch_size=8, flags=flags))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
