#!/usr/bin/env python3
"""usage: check.py PORTABLE_OBJECT NATIVE_OBJECT PORTABLE_FIRST NATIVE_FIRST

Checks the choice of kernels at run time, and two programs that link the same two files in either order.
"""

import math
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

SKIPPED = 77
BYTES = {"sse2": 16, "avx2": 32, "avx512": 64}
# In a mangled name: a namespace of kernels, and one of those that are added to the command line's instruction set.
KERNELS = re.compile(r"\d(isa_[01]+|fallback_[01]+|avx2|avx512)")
ADDED = re.compile(r"4avx2|6avx512")


def output(*command: str, cap: str = "") -> str:
    environment = {**os.environ, "STATIGRAD_MAX_ISA": cap, "OMP_NUM_THREADS": "1"}
    return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout


def train(*command: str, cap: str = "") -> tuple[int, list[float]]:
    width, *losses = output(*command, cap=cap).split()
    return int(width), list(map(float, losses))


def check_symbols(portable: str, native: str) -> None:
    ours, theirs = (set(output("nm", "--defined-only", "-j", file).split()) for file in (portable, native))
    assert any(map(KERNELS.search, ours)) and any(map(KERNELS.search, theirs))
    shared = [name for name in ours & theirs if KERNELS.search(name)]
    assert not shared, f"kernels of both files: {shared}"


def check_instructions(portable: str) -> None:
    """Only the added kernels may use AVX, whose instructions begin with v. They must use their own registers."""
    functions = re.findall(r"^\w+ <(.+)>:\n((?:.+\n)+)", output("objdump", "-d", "--no-show-raw-insn", portable), re.M)
    strays = [name for name, code in functions if "\tv" in code and not ADDED.search(name)]
    assert not strays, f"AVX outside the added kernels: {strays}"
    for namespace, register in (("4avx2", "ymm"), ("6avx512", "zmm")):
        assert any(namespace in name and re.search(f"vfmadd.*{register}", code) for name, code in functions)


def main() -> int:
    portable, native, portable_first, native_first = sys.argv[1:]
    check_symbols(portable, native)
    check_instructions(portable)

    flags = set(Path("/proc/cpuinfo").read_text().split())
    widest = 64 if {"avx512vl", "avx512bw", "avx512dq"} <= flags else 32 if {"avx2", "fma", "bmi2"} <= flags else 16
    width, expected = train(native_first, "natively")
    assert width == widest and expected[-1] < expected[0] / 2
    for cap, most in BYTES.items():
        for command in ([portable_first], [portable_first, "natively"], [native_first], [native_first, "natively"]):
            width, losses = train(*command, cap=cap)
            assert width == min(most, widest), (command, cap)
            assert all(math.isclose(a, b, rel_tol=1e-4) for a, b in zip(losses, expected, strict=True)), (command, cap)

    try:
        train(portable_first, cap="avx3")
        raise AssertionError("an unknown instruction set was accepted")
    except subprocess.CalledProcessError as refusal:
        assert "STATIGRAD_MAX_ISA must be sse2, avx2 or avx512; got avx3" in refusal.stderr

    if not shutil.which("qemu-x86_64"):
        print("skipped: qemu-user is missing")
        return SKIPPED
    # A cap gives the very results of the older processor. Sandy Bridge has AVX, but neither AVX2 nor multiply-add.
    for processor, cap in (("qemu64", "sse2"), ("SandyBridge", "sse2"), ("Haswell", "avx2")):
        result = train("qemu-x86_64", "-cpu", processor, portable_first)
        assert result[0] == BYTES[cap], processor
        assert BYTES[cap] > widest or result == train(portable_first, cap=cap), processor
    return 0


if __name__ == "__main__":
    sys.exit(main())
