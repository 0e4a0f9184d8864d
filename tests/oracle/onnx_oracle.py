"""Checks the importer of ONNX on that project's node tests, and on what PyTorch's two exporters make of small networks.

A node test must pass or be refused. Each imported network is exported again, and run in ONNX Runtime.
"""

import argparse
import logging
import os
import re
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import onnx

from onnx_checks import networks, nodes
from onnx_checks.imports import Importer

FLAGS = "-O0 -march=native"
FEWEST_OPS = 135
EXPORTS = [("torchscript", 13), ("torchscript", 17), ("torchscript", 20), ("dynamo", 18), ("dynamo", 21)]


def report(kind, jobs, shown):
    for job in jobs:
        if job.verdict in shown:
            print(f"{job.verdict.upper()}: {job.label}: {job.remark}", flush=True)
    tally = Counter(job.verdict for job in jobs)
    print(f"{kind}: {tally['passed']} passed, {tally['refused']} refused, {tally['failed']} failed")
    return tally


def check_nodes(folder, options):
    by_op = nodes.jobs_by_op()
    jobs = [job for own in by_op.values() for job in own if re.search(options.only, job.label)]
    Importer(folder, options.flags, options.export_nodes).check(jobs, batch_size=24, processes=options.jobs)
    tally = report(f"node tests of ONNX {onnx.__version__}", jobs, {"failed", "refused" if options.verbose else ""})
    whole = {op for op, own in by_op.items() if op and all(job.verdict == "passed" for job in own)}
    if not options.only:
        print(f"{len(whole)} op types pass all of their cases. These do not: {' '.join(sorted(by_op.keys() - whole))}")
    return not tally["failed"] and bool(options.only or len(whole) >= FEWEST_OPS)


def check_networks(folder, options):
    jobs = [job for job in networks.jobs(networks.NETWORKS, EXPORTS) if re.search(options.only, job.label)]
    Importer(folder, options.flags, not options.no_export).check(jobs, batch_size=1, processes=options.jobs)
    return report("networks", jobs, {"failed", "refused"})["passed"] == len(jobs)


def main():
    checks = {"nodes": check_nodes, "networks": check_networks}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=checks)
    parser.add_argument("--only", default="", metavar="REGEX", help="the cases whose labels match")
    parser.add_argument("--export-nodes", action="store_true", help="export the node tests again too")
    parser.add_argument("--no-export", action="store_true", help="do not export the networks again")
    parser.add_argument("--verbose", action="store_true", help="say why each case is refused")
    parser.add_argument("--flags", default=FLAGS)
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the headers and programs there")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        root = (options.keep or Path(scratch)).resolve()
        results = [check(root / name, options) for name, check in checks.items() if options.part in (None, name)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
