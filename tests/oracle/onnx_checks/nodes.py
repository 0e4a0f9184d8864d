"""ONNX's own node tests, read from the `onnx` package."""

import copy
import json
from collections import defaultdict
from pathlib import Path

import onnx
from onnx import TensorProto, numpy_helper

from onnx_checks.imports import Job

CASES = Path(onnx.__file__).parent / "backend/test/data/node"
OUR_TYPES = {getattr(TensorProto, name) for name in "BOOL UINT8 INT8 INT16 INT32 INT64 FLOAT DOUBLE".split()}

# The inputs that decide a shape or an option.
DECIDING = {
    "AffineGrid": [1], "CenterCropPad": [1], "ConstantOfShape": [0], "CumProd": [1], "CumSum": [1], "Dropout": [1, 2],
    "Expand": [1], "Loop": [0, 1], "MaxUnpool": [2], "OneHot": [1], "Pad": [1, 3], "Range": [0, 1, 2], "Reshape": [1],
    "Resize": [2, 3], "Slice": [1, 2, 3, 4], "Split": [1], "SplitToSequence": [1], "Squeeze": [1], "Tile": [1],
    "TopK": [1], "Unsqueeze": [1], "Upsample": [1],
}  # fmt: skip

# The inputs that are weights in a real model, where they make the op a layer.
WEIGHTS = {
    "BatchNormalization": [1, 2, 3, 4], "Conv": [1, 2], "ConvTranspose": [1, 2], "GRU": [1, 2, 3], "Gather": [0],
    "Gemm": [1, 2], "GroupNormalization": [1, 2], "InstanceNormalization": [1, 2], "LSTM": [1, 2, 3, 7],
    "LayerNormalization": [1, 2], "MatMul": [1], "PRelu": [1], "RMSNormalization": [1], "RNN": [1, 2, 3],
}  # fmt: skip


def deciding_names(graph):
    names = set()
    for node in reversed(graph.node):
        positions = [1] if node.op_type.startswith("Reduce") else DECIDING.get(node.op_type, [])
        if names & set(node.output) and node.op_type not in ("Shape", "Size"):
            positions = range(len(node.input))
        names |= {node.input[position] for position in positions if position < len(node.input)} - {""}
    return names


def job_of(label, folder, model, constants):
    def arrays(pattern):
        files = sorted(folder.glob(f"test_data_set_0/{pattern}_*.pb"), key=lambda file: int(file.stem.split("_")[1]))
        return [numpy_helper.to_array(onnx.load_tensor(file)) for file in files]

    model, inputs = copy.deepcopy(model), []
    for info, array in zip(list(model.graph.input), arrays("input"), strict=True):
        if info.name in constants:
            model.graph.input.remove(info)
            model.graph.initializer.append(numpy_helper.from_array(array, info.name))
        else:
            inputs.append(array)
    tolerances = json.loads((folder / "data.json").read_text()) if (folder / "data.json").exists() else {}
    return Job(label, lambda path: onnx.save(model, path), [(inputs, arrays("output"))], **tolerances)


def jobs_by_op():
    """The cases in element types that we have. Those of several nodes, such as expanded functions, are under ""."""
    jobs = defaultdict(list)
    for folder in sorted(CASES.iterdir()):
        model = onnx.load(folder / "model.onnx")
        graph = model.graph
        if not all(info.type.tensor_type.elem_type in OUR_TYPES for info in [*graph.input, *graph.output]):
            continue
        op = graph.node[0].op_type if len(graph.node) == 1 and "_expanded" not in folder.name else ""
        constants = deciding_names(graph)
        jobs[op].append(job_of(folder.name, folder, model, constants))
        if op in WEIGHTS:
            weights = {name for position, name in enumerate(graph.node[0].input) if position in WEIGHTS[op]}
            jobs[op].append(job_of(f"{folder.name} with weights", folder, model, constants | weights))
    return jobs
