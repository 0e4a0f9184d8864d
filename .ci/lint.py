"""Checks the format and style of the given files, or of all: clang-format, clang-tidy, ruff and mypy."""

import os
import sys
import venv
from pathlib import Path

from commands import CACHE, output_of, passes
from tidy import are_tidy

ROOT = Path(__file__).resolve().parent.parent
PYTHON_TOOLS = ["ruff==0.8.4", "mypy==1.14.0"]
UNTYPED = ("tests/bench", "tests/oracle")  # mypy would need PyTorch and JAX for these.


def lint_cpp(files: list[Path]) -> bool:
    return all([passes("clang-format-19", "--dry-run", "--Werror", *files), are_tidy(files)])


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
    if typed := [file for file in files if not any(map(file.is_relative_to, UNTYPED))]:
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
