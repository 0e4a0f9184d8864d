"""Compiles trials in batches, and runs each of their cases in a process of its own."""

import os
import shlex
import subprocess
from collections import Counter
from pathlib import Path

from onnx_checks import exports
from trial import Trial, functions_of

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TIMEOUT_SECONDS = 120

PROGRAM = """#include "reference.hpp"

{functions}
// The arguments are a configuration's number, and the file with its arrays.
int main(int, char** argv) {{
  void (*const configurations[])(oracle::Reference&) = {{{names}}};
  const int number = std::atoi(argv[1]);
  std::fputs(oracle::faults_of(configurations[number], argv[2], number).c_str(), stdout);
}}
"""


def compiler_command(flags: str) -> list[str]:
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    is_clang = "clang" in subprocess.check_output([*compiler, "--version"], text=True)
    budget = f"-fconstexpr-{'steps' if is_clang else 'ops-limit'}=2147483647"
    eigen = subprocess.check_output(["pkg-config", "--cflags", "eigen3"], text=True).replace("-I", "-isystem")
    includes = [f"-I{folder}" for folder in (ROOT / "include", HERE, HERE.parent)]
    return [*compiler, "-std=c++20", budget, *includes, *shlex.split(f"{eigen} {flags}")]


def faults_of(program: Path, number: int, reference: Path) -> str:
    command = [*shlex.split(os.environ.get("RUNNER", "")), program, str(number), reference]
    try:
        done = subprocess.run(command, check=False, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        return "it hangs"
    return f"it ends with status {done.returncode}\n{done.stderr[:2000]}" if done.returncode else done.stdout


def run(program: Path, number: int, trial: Trial) -> Counter:
    tally = Counter()
    # A case can take megabytes, so the next one replaces it. One that fails is the last.
    reference = program.with_name(f"{program.name}.{number}.txt")
    for case in trial.cases:
        reference.write_text(case.reference(number))
        faults = faults_of(program, number, reference)
        if any(reference.parent.glob(f"{reference.name}.*")):
            faults = faults or exports.faults_of(reference, case, tally)
        if case.may_throw and faults.startswith("it throws"):
            tally["refused"] += 1
        elif faults:
            print(f"{trial.source(number)}FAILED: {case.label}{faults}\n", flush=True)
            return tally + Counter(failed=1)
        else:
            tally["compared" if case.has_values else "shapes only"] += 1
    return tally + Counter(["agreed" if tally["compared"] else "unjudged"])


class Workshop:
    """A folder with one precompiled header."""

    def __init__(self, folder: Path, flags: str) -> None:
        self.folder, self.header, self.compiler = folder, folder / "common.hpp", compiler_command(flags)
        folder.mkdir(parents=True, exist_ok=True)
        self.header.write_text('#include "reference.hpp"\n')
        subprocess.run([*self.compiler, "-x", "c++-header", self.header, "-o", f"{self.header}.gch"], check=True)

    def test(self, name: str, trials: list[Trial]) -> Counter:
        """Counts trials as agreed, failed or unjudged, and their cases as compared, shapes only or refused."""
        program, source = self.folder / name, self.folder / f"{name}.cpp"
        names = ", ".join(f"configuration_{number}" for number in range(len(trials)))
        source.write_text(PROGRAM.format(functions=functions_of(trials), names=names))
        command = [*self.compiler, "-include", self.header, source, "-o", program]
        built = subprocess.run(command, check=False, capture_output=True, text=True)
        if built.returncode == 0:
            return sum((run(program, number, trial) for number, trial in enumerate(trials)), Counter())

        # Compiling each alone finds those at fault, and lets the others run.
        alone = [self.test(f"{name}_{i}", [trial]) for i, trial in enumerate(trials)] if len(trials) > 1 else []
        if any(tally["failed"] for tally in alone):
            return sum(alone, Counter())
        lines = [line[:400] for line in built.stderr.splitlines() if "error" in line or line.startswith(str(source))]
        print("\n".join([f"{functions_of(trials)}FAILED: it does not compile", *lines[:20], ""]), flush=True)
        return Counter(failed=len(trials))
