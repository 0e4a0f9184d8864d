"""Reads what tests/onnx/writer.cpp writes with ONNX, ONNX Runtime and TensorBoard: readers.py WRITER"""

import subprocess
import sys
import tempfile
from pathlib import Path

try:
    import numpy
    import onnx
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    from onnx_checks.exports import run_in_onnx_runtime
except ModuleNotFoundError as error:
    print(f"skipped: {error}")
    sys.exit(77)


def check_models(folder):
    runs = sorted(folder.glob("*.output.0.npy"))
    assert len(runs) == 11, runs
    for name, size, *_ in (run.name.split(".") for run in runs):
        inputs, expected = (
            list(map(numpy.load, sorted(folder.glob(f"{name}.{size}.{role}.*")))) for role in ("input", "output")
        )
        outputs = run_in_onnx_runtime(folder / f"{name}.onnx", inputs)
        for (output, actual), wanted in zip(outputs.items(), expected, strict=True):
            tolerance = 1e-5 if wanted.dtype == numpy.float32 else 1e-12
            assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape), (name, size, output)
            numpy.testing.assert_allclose(actual, wanted, tolerance, tolerance, err_msg=f"{name} {size} {output}")

    graph = onnx.load(folder / "decoder.onnx").graph
    assert {tensor.name: tensor.data_type for tensor in graph.initializer} == {
        "tokens.weight": onnx.TensorProto.BFLOAT16,
        "input_1": onnx.TensorProto.FLOAT,
    }
    axes = {
        info.name: [axis.dim_param or axis.dim_value for axis in info.type.tensor_type.shape.dim]
        for info in [*graph.input, *graph.output]
    }
    assert axes == {"input": ["batch", "length"], "output": ["batch", "length", 3]}, axes
    assert "1.running_var" in [tensor.name for tensor in onnx.load(folder / "slopes.onnx").graph.initializer]
    assert (folder / "external.onnx.data").stat().st_size == 32


def check_log(folder):
    log = EventAccumulator(str(folder / "runs/first")).Reload()
    for tag, expected in {"lösung/loss": [25, 6.25, 1.5625], "gradient_norm/": [10, 5, 2.5]}.items():
        assert [(event.step, event.value) for event in log.Scalars(tag)] == list(enumerate(expected)), tag


with tempfile.TemporaryDirectory() as scratch:
    subprocess.run([sys.argv[1], scratch], check=True)
    check_models(Path(scratch))
    check_log(Path(scratch))
