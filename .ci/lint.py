"""Checks the format and style of the given files, or of all: clang-format, clang-tidy, ruff and mypy.

clang-tidy is slow, so it sees the library's headers once, in a unit of their own, and skips any unit that has
passed before with the same inputs.
"""

import functools
import hashlib
import os
import shlex
import subprocess
import sys
import tempfile
import threading
import venv
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "statigrad-lint"
PYTHON_TOOLS = ["ruff==0.8.4", "mypy==1.14.0"]
JOBS = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", len(os.sched_getaffinity(0))))


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def passes(*command: str | Path) -> bool:
    return subprocess.run(command, check=False).returncode == 0


@functools.cache
def compiler_flags() -> list[str]:
    folders = shlex.split(output_of("pkg-config", "--cflags-only-I", "eigen3", "stb", "mpi-cxx"))
    system = [folder.replace("-I", "-isystem", 1) for folder in folders]
    ours = ["-Iinclude", "-Itests", "-Iexamples"]
    return ["-std=c++20", "-fopenmp", "-fconstexpr-steps=2147483647", "-DOMPI_SKIP_MPICXX", *ours, *system]


@functools.cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


class PrecompiledHeader:
    """What nearly every test includes. It is compiled when the first unit needs it."""

    HEADERS = (Path("include/statigrad/statigrad.hpp"), Path("tests/support/catch.hpp"))

    def __init__(self, folder: Path) -> None:
        self.source, self.lock = folder / "common.hpp", threading.Lock()

    def flags_for(self, inputs: list[Path]) -> list[str]:
        if not all(header in inputs for header in self.HEADERS):
            return []
        compiled = self.source.with_suffix(".pch")
        with self.lock:
            if not self.source.exists():
                self.source.write_text("".join(f'#include "{header.resolve()}"\n' for header in self.HEADERS))
                passes("clang++-19", *compiler_flags(), "-fpch-instantiate-templates", self.source, "-o", compiled)
        return ["-include-pch", str(compiled)] if compiled.exists() else []


@dataclass
class Unit:
    """A translation unit, and the headers whose findings it reports besides its own."""

    source: Path
    headers: list[Path]

    def inputs(self) -> list[Path]:
        rule = output_of("clang++-19", *compiler_flags(), "-M", "-MG", str(self.source))
        return [path for word in shlex.split(rule.replace("\\\n", ""))[1:] if (path := Path(word)).exists()]

    def fingerprint(self, inputs: list[Path]) -> str:
        settings = repr((output_of("clang-tidy-19", "--version"), self.headers)).encode()
        contents = map(digest, [Path(__file__), Path(".clang-tidy"), *inputs])
        return hashlib.sha256(b"".join([settings, *contents])).hexdigest()

    def is_tidy(self, precompiled: PrecompiledHeader) -> bool:
        inputs = self.inputs()
        stamp = CACHE / "passed" / self.fingerprint(inputs)
        if stamp.exists():
            return True
        header_filter = "|".join(f"{header}$" for header in self.headers)
        options = ["--quiet", "--config-file=.clang-tidy", f"--header-filter={header_filter}"]
        command = ["clang-tidy-19", *options, str(self.source), "--", *compiler_flags()]
        if not self.headers:  # Checks of macros and includes see nothing of what is precompiled.
            command += precompiled.flags_for(inputs)
        result = subprocess.run(command, check=False, capture_output=True, text=True)
        if result.returncode != 0:
            print(result.stdout or result.stderr, end="", flush=True)
            return False
        stamp.parent.mkdir(parents=True, exist_ok=True)
        stamp.touch()
        return True


def lint_cpp(files: list[Path]) -> bool:
    formatted = passes("clang-format-19", "--dry-run", "--Werror", *files)
    units = [Unit(file, []) for file in files if file.suffix == ".cpp"]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(JOBS) as pool:
        for folder in ("include", "tests", "examples"):
            if headers := [file for file in files if file.suffix == ".hpp" and file.is_relative_to(folder)]:
                source = Path(scratch, f"{folder}.cpp")
                source.write_text("".join(f"#include <{header.relative_to(folder)}>\n" for header in headers))
                units.insert(0, Unit(source, headers))
        precompiled = PrecompiledHeader(Path(scratch))
        return all([formatted, *pool.map(lambda unit: unit.is_tidy(precompiled), units)])


def python_tools() -> Path:
    """Installs ruff, which Debian 12 lacks, and mypy, once. Returns the folder that holds them."""
    environment = CACHE / "-".join(PYTHON_TOOLS).replace("==", "-")
    if not (environment / "bin/mypy").exists():
        print("Installing", *PYTHON_TOOLS, "into", environment, flush=True)
        venv.create(environment, with_pip=True)
        output_of(str(environment / "bin/pip"), "install", "--disable-pip-version-check", *PYTHON_TOOLS)
    return environment / "bin"


def lint_python(files: list[Path]) -> bool:
    tools = python_tools()
    results = [passes(tools / "ruff", *check, "--quiet", *files) for check in (["check"], ["format", "--diff"])]
    if typed := [file for file in files if not file.is_relative_to("tests")]:
        results.append(passes(tools / "mypy", "--strict", "--no-error-summary", *typed))
    return all(results)


def main() -> int:
    files = [Path(os.path.relpath(Path(name).resolve(), ROOT)) for name in sys.argv[1:]]
    os.chdir(ROOT)
    if missing := [str(file) for file in files if not file.is_file()]:
        sys.exit(f"lint: no such file: {', '.join(missing)}")
    if not files:
        names = output_of("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
        files = [Path(name) for name in names if Path(name).is_file()]
    results = []
    for lint, suffixes in ((lint_python, {".py"}), (lint_cpp, {".cpp", ".hpp"})):
        if chosen := [file for file in files if file.suffix in suffixes]:
            results.append(lint(chosen))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
