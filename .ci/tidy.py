"""Runs clang-tidy, which would take several times as long if it were run plainly on each file.

It sees each folder's headers once, in a unit of their own. Sources share a precompiled header, tidy_scope.cpp keeps the
checks to the code that they report on, and a unit that has passed before with the same inputs is skipped.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from commands import CACHE, output_of, passes

JOBS = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", len(os.sched_getaffinity(0))))
LIBRARY = Path(__file__).resolve().parent.parent / "include"
PLUGIN_SOURCE = Path(".ci/tidy_scope.cpp")
CUDA_HEADERS = Path("/usr/local/cuda/include")
NEED_CUDA = Path("tests/gpu/cuda_mock")
IMPORTED = Path("build/imported")
IMPORTER_SOURCE = Path(".cmake/onnx_importer.cpp")
PRECOMPILED = ("statigrad/statigrad.hpp", "statigrad/io.hpp", "support/catch.hpp")


@functools.cache
def compiler_flags() -> list[str]:
    folders = shlex.split(output_of("pkg-config", "--cflags-only-I", "eigen3", "stb", "mpi-cxx"))
    folders.append("-I" + output_of("llvm-config-19", "--includedir").strip())
    folders += [f"-I{folder}" for folder in [CUDA_HEADERS] if folder.is_dir()]
    system = [folder.replace("-I", "-isystem", 1) for folder in folders]
    ours = ["-Iinclude", "-Itests", "-Iexamples", f"-isystem{IMPORTED}"]
    return ["-std=c++20", "-fopenmp", "-fconstexpr-steps=2147483647", "-DOMPI_SKIP_MPICXX", *ours, *system]


@functools.cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


@functools.cache
def settings() -> bytes:
    """All that the findings depend on, besides a unit's own inputs."""
    files = [Path(__file__), PLUGIN_SOURCE, Path(".clang-tidy")]
    return b"".join([output_of("clang-tidy-19", "--version").encode(), *map(digest, files)])


class Product:
    """A file that Clang makes when the first unit needs it."""

    def __init__(self, path: Path, *arguments: str | Path) -> None:
        self.path, self.arguments, self.lock, self.tried = path, arguments, threading.Lock(), False

    def exists(self) -> bool:
        with self.lock:
            if not self.tried and not self.path.exists():
                self.tried = True
                self.path.parent.mkdir(parents=True, exist_ok=True)
                passes("clang++-19", *self.arguments, "-o", self.path)
        return self.path.exists()


@dataclass
class Unit:
    """A translation unit, and the headers whose findings it reports besides its own."""

    source: Path
    headers: list[Path]

    def run(self, plugin: Product, *flags: str) -> subprocess.CompletedProcess[str]:
        pattern = "|".join(f"{header}$" for header in self.headers) or "^$"
        options = ["--quiet", "--config-file=.clang-tidy", f"--load={plugin.path}", f"--header-filter={pattern}"]
        flags = (*compiler_flags(), f"-fplugin-arg-scope-{pattern}", *flags)
        command = ["clang-tidy-19", *options, str(self.source), "--", *flags]
        return subprocess.run(command, check=False, capture_output=True, text=True)

    def is_tidy(self, inputs: list[Path], plugin: Product, precompiled: Product) -> bool:
        fingerprint = hashlib.sha256(b"".join([settings(), repr(self.headers).encode(), *map(digest, inputs)]))
        stamp = CACHE / "passed" / fingerprint.hexdigest()
        if inputs and stamp.exists():
            return True

        # Checks see nothing of what is precompiled, so a unit of headers does without.
        uses_library = not self.headers and any(path.is_relative_to(LIBRARY) for path in inputs)
        flags = ["-include-pch", str(precompiled.path)] if uses_library and precompiled.exists() else []
        if not plugin.exists():
            return False
        result = self.run(plugin, *flags)
        if result.returncode != 0:
            print(result.stdout or result.stderr, end="", flush=True)
            return False
        stamp.parent.mkdir(parents=True, exist_ok=True)
        stamp.touch()
        return True


def inputs_of(units: list[Unit], scratch: Path) -> list[list[Path]]:
    """The files that each unit reads. A unit that cannot be preprocessed has none."""
    commands = [
        {
            "directory": str(Path.cwd()),
            "file": str(unit.source),
            "arguments": ["clang++-19", *compiler_flags(), "-c", str(unit.source), "-o", str(number)],
        }
        for number, unit in enumerate(units)
    ]
    database = scratch / "commands.json"
    database.write_text(json.dumps(commands))
    scan = ["clang-scan-deps-19", "-j", str(JOBS), f"--compilation-database={database}"]
    rules = subprocess.run(scan, check=False, stdout=subprocess.PIPE, text=True).stdout
    inputs: list[list[Path]] = [[] for _ in units]
    for rule in rules.replace("\\\n", "").splitlines():
        target, *files = shlex.split(rule)
        inputs[int(target.rstrip(":"))] = [Path(file) for file in files]
    return inputs


def finds_planted_faults(plugin: Product, scratch: Path) -> bool:
    """A plugin that hid our own code from the checks would let everything pass."""
    header, source = scratch / "planted.hpp", scratch / "planted.cpp"
    header.write_text("typedef int InHeader;\n")
    source.write_text('#include "planted.hpp"\ntypedef int InSource;\n')
    if plugin.exists() and Unit(source, [header]).run(plugin).stdout.count("[modernize-use-using") == 2:
        return True
    print(f"lint: with {PLUGIN_SOURCE}, clang-tidy misses a planted fault", flush=True)
    return False


def import_models() -> None:
    """Writes the headers that sources include for the committed ONNX files: <OddNames.hpp> for odd_names.onnx."""
    importer = IMPORTED / "importer"
    IMPORTED.mkdir(parents=True, exist_ok=True)
    output_of("ccache", "g++", "-std=c++20", "-Iinclude", "-c", str(IMPORTER_SOURCE), "-o", f"{importer}.o")
    output_of("g++", f"{importer}.o", "-o", str(importer))
    for model in map(Path, output_of("git", "ls-files", "*.onnx", ":!*unsupported*").split()):
        name = model.stem.title().replace("_", "")
        output_of(str(importer), str(model), name, str(IMPORTED / f"{name}.hpp"))


def are_tidy(files: list[Path]) -> bool:
    import_models()
    files = [file for file in files if CUDA_HEADERS.is_dir() or not file.is_relative_to(NEED_CUDA)]
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(JOBS) as pool:
        scratch = Path(name)
        units = []
        for folder in ("include", "tests", "examples"):
            if headers := [file for file in files if file.suffix == ".hpp" and file.is_relative_to(folder)]:
                source = scratch / f"{folder}.cpp"
                source.write_text("".join(f"#include <{header.relative_to(folder)}>\n" for header in headers))
                units.append(Unit(source, headers))
        units += [Unit(file, []) for file in files if file.suffix == ".cpp"]

        common = scratch / "common.hpp"
        common.write_text("".join(f"#include <{header}>\n" for header in PRECOMPILED))
        precompiled = Product(scratch / "common.pch", *compiler_flags(), "-fpch-instantiate-templates", common)
        library = CACHE / "plugins" / f"{hashlib.sha256(settings()).hexdigest()}.so"
        plugin = Product(library, *compiler_flags(), "-fno-openmp", "-shared", "-fPIC", PLUGIN_SOURCE)

        check = functools.partial(Unit.is_tidy, plugin=plugin, precompiled=precompiled)
        # A list, since `all` would stop at the first failure and cancel the other units.
        return all(list(pool.map(check, units, inputs_of(units, scratch)))) and finds_planted_faults(plugin, scratch)
