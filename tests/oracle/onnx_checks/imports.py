"""Takes ONNX models through the importer and the compiler, and compares what they compute."""

import itertools
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy

from onnx_checks.exports import run_in_onnx_runtime
from workshop import ROOT, compiler_command

PROGRAM = """{includes}
int main(int, char** argv) {{
  void (*const jobs[])(const std::string&, const std::string&) = {{{jobs}}};
  return runner::report(jobs[std::atoi(argv[1])], argv[2], argv[3]);
}}
"""


@dataclass
class Job:
    label: str
    write: object  # Takes the path of the model, and writes it there.
    runs: list  # pairs of inputs and outputs
    rtol: float = 1e-3
    atol: float = 1e-7
    verdict: str = ""  # "passed", "refused" or "failed"
    remark: str = ""

    def end(self, verdict, remark=""):
        self.verdict, self.remark = verdict, remark


def difference(actual, expected, rtol, atol):
    """What is wrong with these outputs, or nothing."""
    if len(actual) != len(expected):
        return f"{len(actual)} outputs, not {len(expected)}"
    for number, (own, wanted) in enumerate(zip(actual, map(numpy.asarray, expected), strict=True)):
        if (own.dtype, own.shape) != (wanted.dtype, wanted.shape):
            return f"output {number} is {own.dtype}{list(own.shape)}, not {wanted.dtype}{list(wanted.shape)}"
        close = numpy.isclose(own, wanted, rtol, atol, equal_nan=True) if own.dtype.kind == "f" else own == wanted
        if not close.all():
            return f"output {number} has {own[~close][:4]}, not {wanted[~close][:4]}"
    return ""


class Importer:
    """A folder with the importer and a precompiled header. With `exports`, each model is written as ONNX again."""

    def __init__(self, folder, flags, exports):
        self.folder, self.exports, self.numbers = folder, exports, itertools.count()
        self.compiler = compiler_command(f"{flags} -DEXPORTS" if exports else flags)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "common.hpp").write_text('#include "onnx_checks/runner.hpp"\n')
        commands = [
            [*self.compiler, "-x", "c++-header", folder / "common.hpp", "-o", folder / "common.hpp.gch"],
            [*compiler_command("-O0"), ROOT / ".cmake/onnx_importer.cpp", "-o", folder / "importer"],
        ]
        if any([process.wait() for process in list(map(subprocess.Popen, commands))]):
            raise SystemExit("The importer does not compile.")

    def check(self, jobs, batch_size, processes):
        imported = list(filter(None, map(self.generate, jobs)))  # PyTorch's exporters take one thread at a time.
        with ThreadPoolExecutor(processes) as pool:
            batches = (imported[first : first + batch_size] for first in range(0, len(imported), batch_size))
            list(pool.map(self.compile_and_run, batches))

    def generate(self, job):
        folder = self.folder / f"Net{next(self.numbers)}"
        folder.mkdir(exist_ok=True)
        job.write(folder / "model.onnx")
        command = [self.folder / "importer", folder / "model.onnx", folder.name, folder / "net.hpp"]
        done = subprocess.run(command, check=False, capture_output=True, text=True, timeout=60)
        if done.returncode == 0:
            return job, folder
        return job.end("refused" if done.returncode == 1 else "failed", done.stderr.split("model.onnx: ")[-1].strip())

    def compile_and_run(self, batch):
        jobs = []
        for _, folder in batch:
            aliases = re.findall(r"^  using (\w+) = sg::Tensor", (folder / "net.hpp").read_text(), re.MULTILINE)
            jobs.append(f"runner::run<{', '.join([folder.name, *(f'{folder.name}::{each}' for each in aliases)])}>")
        source, program = batch[0][1] / "main.cpp", batch[0][1] / "main"
        includes = "".join(f'#include "{folder}/net.hpp"\n' for _, folder in batch)
        source.write_text(PROGRAM.format(includes=includes, jobs=",\n".join(jobs)))
        command = [*self.compiler, "-include", self.folder / "common.hpp", source, "-o", program]
        built = subprocess.run(command, check=False, capture_output=True, text=True)
        if built.returncode == 0:
            for number, (job, folder) in enumerate(batch):
                fault = next(filter(None, (self.run(program, number, job, folder, run) for run in job.runs)), "")
                job.end("failed" if fault else "passed", fault and f"{folder.name}: {fault}")
            program.unlink()
        elif len(batch) == 1:
            errors = [line[:600] for line in built.stderr.splitlines() if "error" in line]
            batch[0][0].end("failed", "\n".join([f"{batch[0][1].name} does not compile", *errors[:2]]))
        else:
            # The errors name the layers at fault, or else one half has them.
            blamed = [each for each in batch if re.search(rf"\b{each[1].name}(\b|_)", built.stderr)]
            others = [each for each in batch if each not in blamed]
            for part in [*([each] for each in blamed), others] if blamed else [batch[::2], batch[1::2]]:
                if part:
                    self.compile_and_run(part)

    def run(self, program, number, job, folder, run):
        inputs, expected = run
        for earlier in folder.glob("run.*"):
            earlier.unlink()
        for position, array in enumerate(inputs):
            numpy.save(folder / f"run.input.{position}.npy", array)
        done = subprocess.run([program, str(number), folder, "run"], check=False, capture_output=True, text=True)
        if done.returncode:
            return f"status {done.returncode}: {done.stdout}{done.stderr}"
        count = len(list(folder.glob("run.output.*")))
        actual = [numpy.load(folder / f"run.output.{position}.npy") for position in range(count)]
        fault = difference(actual, expected, job.rtol, job.atol)
        if fault or not self.exports:
            return fault
        try:
            fault = difference(
                list(run_in_onnx_runtime(folder / "exported.onnx", inputs).values()), expected, job.rtol, job.atol
            )
        except Exception as error:  # ONNX Runtime's have no common base.
            fault = str(error)[:600]
        return fault and f"exported again: {fault}"
