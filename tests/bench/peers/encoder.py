"""Times predict of an encoder of all-MiniLM-L6-v2's shape beside ONNX Runtime: encoder.py ENCODER [LENGTH...]

ONNX Runtime gets the fused operators that its optimiser for transformers makes of a BERT, and also the standard ones,
to fuse by itself. The quicker of the two counts.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import save_file

WIDTH, HEADS, INNER, LAYERS, EPSILON = 384, 12, 1536, 6, 1e-12
TABLES = {"token": 30522, "position": 512, "segment": 2}
CONTRIB = "com.microsoft"
ROUNDS = 3


def random_weights():
    shapes = {f"{name}.weight": (rows, WIDTH) for name, rows in TABLES.items()}
    norms = ["norm"]
    for block in (f"blocks.{i}" for i in range(LAYERS)):
        norms += [f"{block}.norm1", f"{block}.norm2"]
        for name, shape in {
            "attention.in_proj_": (3 * WIDTH, WIDTH),
            "attention.out_proj.": (WIDTH, WIDTH),
            "up.": (INNER, WIDTH),
            "down.": (WIDTH, INNER),
        }.items():
            shapes |= {f"{block}.{name}weight": shape, f"{block}.{name}bias": shape[:1]}
    shapes |= {f"{norm}.{part}": (WIDTH,) for norm in norms for part in ("weight", "bias")}
    random = np.random.default_rng(0)
    weights = {name: 0.05 * random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    for norm in norms:
        weights[f"{norm}.weight"] += 1
    return weights


class OnnxEncoder:
    def __init__(self, weights, is_fused):
        self.weights, self.is_fused, self.nodes, self.constants = weights, is_fused, [], []
        token, position, segment = (self.op("Gather", weights[f"{name}.weight"], name) for name in TABLES)
        x = self.norm("norm", self.op("Add", token, segment), position)
        for block in (f"blocks.{i}" for i in range(LAYERS)):
            mixed = self.attention(f"{block}.attention.in_proj_", x)
            x = self.norm(f"{block}.norm1", x, self.linear(f"{block}.attention.out_proj.", mixed))
            inner = self.op("Gelu", self.linear(f"{block}.up.", x), domain=CONTRIB)
            x = self.norm(f"{block}.norm2", x, self.linear(f"{block}.down.", inner))
        inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "length"]) for name in TABLES]
        output = helper.make_tensor_value_info(x, TensorProto.FLOAT, [1, "length", WIDTH])
        graph = helper.make_graph(self.nodes, "encoder", inputs, [output], self.constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB, 1)]
        self.model = helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()

    def op(self, kind, *operands, **attributes):
        """Adds a node, whose operands are names or arrays, and returns the name of its result."""
        names = []
        for operand in operands:
            if not isinstance(operand, str):
                self.constants.append(numpy_helper.from_array(operand, f"constant{len(self.constants)}"))
            names.append(operand if isinstance(operand, str) else self.constants[-1].name)
        self.nodes.append(helper.make_node(kind, names, [f"value{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def linear(self, prefix, x, first_row=None, end_row=None):
        weight, bias = (self.weights[prefix + name][first_row:end_row] for name in ("weight", "bias"))
        return self.op("Add", self.op("MatMul", x, weight.T), bias)

    def norm(self, name, x, y):
        affine = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        if self.is_fused:
            return self.op("SkipLayerNormalization", y, x, *affine, epsilon=EPSILON, domain=CONTRIB)
        return self.op("LayerNormalization", self.op("Add", y, x), *affine, epsilon=EPSILON)

    def attention(self, prefix, x):
        if self.is_fused:
            weight, bias = self.weights[prefix + "weight"], self.weights[prefix + "bias"]
            return self.op("Attention", x, weight.T, bias, num_heads=HEADS, domain=CONTRIB)

        def heads(third, order):
            projected = self.linear(prefix, x, third * WIDTH, (third + 1) * WIDTH)
            split = self.op("Reshape", projected, np.array([1, -1, HEADS, WIDTH // HEADS]))
            return self.op("Transpose", split, perm=order)

        scores = self.op("MatMul", heads(0, [0, 2, 1, 3]), heads(1, [0, 2, 3, 1]))
        shares = self.op("Softmax", self.op("Div", scores, np.array((WIDTH // HEADS) ** 0.5, np.float32)))
        mixed = self.op("Transpose", self.op("MatMul", shares, heads(2, [0, 2, 1, 3])), perm=[0, 2, 1, 3])
        return self.op("Reshape", mixed, np.array([1, -1, WIDTH]))

    def session(self, threads):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.intra_op_num_threads = threads
        return onnxruntime.InferenceSession(self.model, options, providers=["CPUExecutionProvider"])


def time_theirs(session, length):
    """The median microseconds, found as by timing.hpp, and the states."""
    positions = np.arange(length)[None]
    inputs = {"token": 7 * positions, "position": positions, "segment": 0 * positions}
    samples = []
    while len(samples) < 10 or sum(samples) < 0.3:
        start = time.perf_counter()
        (states,) = session.run(None, inputs)
        samples.append(time.perf_counter() - start)
    time.sleep(0.1)  # Its threads spin for a while, which would slow whatever comes next.
    return 1e6 * statistics.median(samples), states.ravel()


def time_ours(program, weights_path, length, threads):
    environment = {**os.environ, "OMP_NUM_THREADS": str(threads)}
    numbers = np.array(subprocess.check_output([program, weights_path, str(length)], env=environment).split(), float)
    return numbers[0], numbers[1:]


def main() -> None:
    program, lengths = sys.argv[1], [int(length) for length in sys.argv[2:]] or [12, 32, 128, 256]
    weights = random_weights()
    encoders = [OnnxEncoder(weights, is_fused) for is_fused in (True, False)]
    met = True
    with tempfile.NamedTemporaryFile() as file:
        save_file(weights, file.name)
        for threads in (1, 2):
            sessions = [encoder.session(threads) for encoder in encoders]
            for length in lengths:
                ours = theirs = float("inf")
                for _ in range(ROUNDS):
                    microseconds, states = time_ours(program, file.name, length, threads)
                    ours = min(ours, microseconds)
                    for session in sessions:
                        microseconds, expected = time_theirs(session, length)
                        theirs = min(theirs, microseconds)
                        np.testing.assert_allclose(states, expected, atol=1e-4)
                print(
                    f"{length} tokens on {threads} thread(s): {ours:.0f} us,",
                    f"{theirs / ours:.2f}x ONNX Runtime's speed ({theirs:.0f} us)",
                )
                met &= ours <= theirs
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
