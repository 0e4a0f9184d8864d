"""Whole random programs, which is where fusion goes wrong. registry.py says how an op joins them."""

import importlib
from pathlib import Path

from compositions.cases import cases_of
from compositions.program import Program
from compositions.source import preamble_of, statements_of
from trial import Trial

for module in sorted(Path(__file__).parent.glob("ops/*.py")):
    importlib.import_module(f"compositions.ops.{module.stem}")


def trial_of(program: Program) -> Trial:
    title = f"compositions --seed {program.seed} --first {program.number} --count 1"
    return Trial(title, statements_of(program), cases_of(program), preamble_of(program))
