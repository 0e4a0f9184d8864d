"""Runs the files that statigrad exports in ONNX Runtime."""

from collections import defaultdict

import numpy
import onnx
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as errors

TOLERANCES = {"float32": 1e-5, "float64": 1e-11}


def run_in_onnx_runtime(path, inputs=()):
    """The outputs by name, once the file has passed ONNX's checker."""
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(path, options)
    outputs = session.run(None, {info.name: x for info, x in zip(session.get_inputs(), inputs, strict=True)})
    return {info.name: y for info, y in zip(session.get_outputs(), outputs, strict=True)}


def fault_in(name, actual, case):
    """With the bounds of reference.hpp."""
    expected = case.arrays[name].detach().numpy()
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"{name} is {actual.dtype}{list(actual.shape)}, not {expected.dtype}{list(expected.shape)}"
    sizes = numpy.abs(numpy.nan_to_num(expected.astype(float), posinf=0, neginf=0))
    bound = TOLERANCES.get(expected.dtype.name, 0) * (sizes + max(sizes.sum() / max(sizes.size, 1), 1))
    if f"tolerance.{name}" in case.arrays:
        bound = case.arrays[f"tolerance.{name}"].item()
    with numpy.errstate(invalid="ignore"):
        agrees = (actual == expected) | (numpy.abs(actual.astype(float) - expected) <= bound) | numpy.isinf(bound)
    agrees |= (actual != actual) & (expected != expected)
    return "" if agrees.all() else f"{name} has {actual[~agrees][:4]}, not {expected[~agrees][:4]}"


def faults_of(reference, case, tally):
    """Checks the files that exporting.hpp has written beside a reference."""
    for path in sorted(reference.parent.glob(f"{reference.name}.*")):
        if path.suffix == ".refused":
            print(path.read_text())
            tally["no form"] += 1
            continue
        try:
            outputs = run_in_onnx_runtime(path)
        except errors.NotImplemented as error:
            print(str(error).split(" : ")[-1].split(" node with")[0])
            tally["no kernel"] += 1
            continue
        except Exception as error:  # ONNX Runtime's have no common base.
            return f"{path.name}: {error}"
        terms = defaultdict(list)
        for name, array in outputs.items():
            terms[name.split("#")[0]].append(array)
        if "output.0" in case.arrays:
            terms = {f"output.{position}": [array] for position, array in enumerate(outputs.values())}
        compared = sorted(terms.keys() & case.arrays.keys())
        faults = [fault_in(name, numpy.asarray(sum(terms[name][1:], terms[name][0])), case) for name in compared]
        if any(faults):
            return f"in ONNX Runtime, {next(filter(None, faults))}"
        tally["exported"] += bool(compared)
    return ""
