#!/usr/bin/env python3
"""usage: headers_compile_alone.py [--without-mpi] COMPILER [FLAG...]

Each public header must compile as a program's only include, without a warning.

A few widely included headers are precompiled. Each serves only the headers that include it anyway, so it hides no
missing include.
"""

import functools
import re
import subprocess
import sys
import tempfile
from pathlib import Path

INCLUDE = Path("include")
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
SLOW_HEADERS = {"Eigen/Core": 40}  # the time to parse it, where any other takes 1
COST_OF_PRECOMPILING = 3  # as a multiple of parsing


@functools.cache
def closure(header: str) -> frozenset[str]:
    """The header, and all that it includes through ours outside any #if."""
    found, depth = {header}, 0
    if (INCLUDE / header).is_file():
        for line in (INCLUDE / header).read_text().splitlines():
            if line != "#ifndef STATIGRAD_ISA":  # A kernel's includes are always read.
                depth += line.startswith("#if") - line.startswith("#endif")
            if depth == 0 and (included := re.match(r"#include <(.+?)>", line)):
                found |= closure(included[1])
    return frozenset(found)


@functools.cache
def cost(header: str) -> int:
    return sum(SLOW_HEADERS.get(included, 1) for included in closure(header))


def choose_bases(headers: list[str]) -> dict[str, str]:
    """Maps a header to the one that is precompiled for it, by taking whichever saves most until none saves any."""
    bases: dict[str, str] = {}

    def gains(base: str) -> dict[str, int]:
        users = [header for header in headers if base in closure(header)]
        return {user: gain for user in users if (gain := cost(base) - (cost(bases[user]) if user in bases else 0)) > 0}

    def saving(base: str) -> int:
        return sum(gains(base).values()) - COST_OF_PRECOMPILING * cost(base)

    candidates = sorted(frozenset().union(*map(closure, headers)))
    while saving(best := max(candidates, key=saving)) > 0:
        bases.update(dict.fromkeys(gains(best), best))
    return bases


def compiles(command: list[str], header: str, source: Path) -> bool:
    source.write_text(f"#include <{header}>\n")
    if subprocess.run([*command, source], check=False).returncode == 0:
        return True
    print("FAILED", header, flush=True)
    return False


def main() -> int:
    without_mpi = sys.argv[1] == "--without-mpi"
    compiler = [*sys.argv[1 + without_mpi :], *WARNINGS, "-DOMPI_SKIP_MPICXX"]
    headers = sorted(str(path.relative_to(INCLUDE)) for path in INCLUDE.rglob("*.hpp"))
    if without_mpi:
        headers = [header for header in headers if "mpi.h" not in closure(header)]
    bases = choose_bases(headers)

    results = []
    with tempfile.TemporaryDirectory() as scratch:
        for base in dict.fromkeys(map(bases.get, headers)):
            command = [*compiler, "-fsyntax-only"]
            if base:
                # Both compilers look for a precompiled header beside the one that -include names.
                file = Path(scratch, "base.hpp")
                results.append(compiles([*compiler, "-o", f"{file}.gch", "-x", "c++-header"], base, file))
                if not results[-1]:
                    continue
                command += ["-include", str(file)]
            users = [header for header in headers if bases.get(header) == base]
            results += [compiles(command, header, Path(scratch, "alone.cpp")) for header in users]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
