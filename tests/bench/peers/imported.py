"""Times ResNet-18 and all-MiniLM-L6-v2, imported from ONNX, beside ONNX Runtime on the same file and beside the same
models written by hand, and measures what MiniLM takes to compile: imported.py FOLDER_OF_PROGRAMS

The folder must hold `resnet18` and `encoder`. Each time is the best of a few rounds, in which the three take turns.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import onnxruntime
import safetensors.numpy
import safetensors.torch
import torch
from huggingface_hub import hf_hub_download

import encoder
import resnet18

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from footprint import COMPILER, HERE, ROOT, seconds_of_a_unit, usage_of

ROUNDS = 4
LENGTHS = (12, 32, 128, 256)


def build(folder, model, name, *flags):
    """The program, and the seconds and megabytes that compiling it takes."""
    subprocess.run([folder / "importer", model, name, folder / f"{name}.hpp"], check=True)
    options = ["-O3", f"-I{ROOT}/include", f"-I{folder}", *flags]
    return folder / name, *usage_of([*COMPILER, *options, HERE / "imported.cpp", "-o", folder / name])


def run(threads, *command):
    environment = {**os.environ, "OMP_NUM_THREADS": str(threads)}
    numbers = np.array(subprocess.check_output(list(map(str, command)), env=environment).split(), float)
    return numbers[0], numbers[1:]


def compare(title, model, inputs, imported, by_hand):
    met = True
    for threads in (1, 2):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(model, options)
        expected = session.run(None, inputs)[0].ravel()
        ours = theirs = written = float("inf")
        for _ in range(ROUNDS):
            samples = timeit.repeat(lambda session=session: session.run(None, inputs), number=1, repeat=25)
            theirs = min(theirs, 1e6 * statistics.median(samples))
            time.sleep(0.1)  # Its threads spin for a while.
            microseconds, values = run(threads, *imported)
            ours, written = min(ours, microseconds), min(written, run(threads, *by_hand)[0])
        error = np.abs(values - expected).max()
        print(
            f"{title} on {threads} thread(s): {ours:.0f} us, {theirs / ours:.2f}x ONNX Runtime's speed,",
            f"{written / ours:.2f}x that by hand; the largest difference is {error:.1e}",
            flush=True,
        )
        met &= ours <= theirs and ours <= 1.1 * written and error <= 1e-4
    return met


def measure(programs, folder):
    importer = ROOT / ".cmake/onnx_importer.cpp"
    subprocess.run([*COMPILER, f"-I{ROOT}/include", importer, "-o", folder / "importer"], check=True)
    minilm = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    program, seconds, megabytes = build(folder, minilm, "Encoder")
    units = seconds / seconds_of_a_unit(folder)
    print(f"compiling MiniLM: {seconds:.1f} s, {units:.1f} units, {megabytes:.0f} MB", flush=True)
    results = [units <= 16 and megabytes < 2000]

    weights = folder / "weights.safetensors"
    safetensors.numpy.save_file(encoder.random_weights(), weights)
    for length in LENGTHS:
        tokens = 7 * np.arange(length)[None]
        inputs = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": 0 * tokens}
        commands = [program, minilm, length], [programs / "encoder", weights, length]
        results.append(compare(f"MiniLM, {length} tokens,", minilm, inputs, *commands))

    model, image, path = resnet18.build(), torch.ones(1, 3, 224, 224), folder / "resnet18.onnx"
    safetensors.torch.save_file(model.state_dict(), weights)
    torch.onnx.export(model, (image,), path, input_names=["image"], dynamic_shapes=[{0: "batch"}], verbose=False)
    commands = [build(folder, path, "Cnn", "-DIMPORTS_CNN")[0], path], [programs / "resnet18", weights]
    return all([*results, compare("ResNet-18", path, {"image": image.numpy()}, *commands)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if measure(Path(sys.argv[1]), Path(scratch)) else 1)
