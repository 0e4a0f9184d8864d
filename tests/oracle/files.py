"""Checks the file formats against NumPy, PyTorch and safetensors: they write, statigrad copies, and they read.

With --samples, writes the small files in tests/io/samples instead, which let the ordinary tests do without Python.
"""

import argparse
import gzip
import itertools
import json
import os
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import safetensors.numpy
import safetensors.torch
import torch
from torch import nn

ROOT = Path(__file__).resolve().parents[2]
TENSOR_TYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float32", "float64"]
FILE_TYPES = [*TENSOR_TYPES, "uint16", "uint32", "uint64", "float16"]
IDX_CODES = {"uint8": 8, "int8": 9, "int16": 11, "int32": 12, "float32": 13, "float64": 14}
SHAPES = [(), (0,), (1000,), (2, 3, 4), (3, 0, 2)]
ODD_NAME = '"é\\\n'


class Network(nn.Module):
    """The twin of tests/io/model.hpp, after two steps of training."""

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.norm = nn.Linear(2, 3), nn.BatchNorm1d(3)
        self.blocks = nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 3))
        for _ in range(2):
            self.norm(torch.randn(4, 3))


class Copier:
    """Runs files.cpp in the working directory."""

    def __init__(self) -> None:
        flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "eigen3", "zlib"], text=True).split()
        source = [f"-I{ROOT}/include", f"-I{ROOT}/tests", ROOT / "tests/oracle/files.cpp"]
        subprocess.run([os.environ.get("CXX", "c++"), "-std=c++20", *source, *flags, "-o", "copier"], check=True)
        self.process = subprocess.Popen(["./copier"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.count = 0

    def attempt(self, kind: str, rank: int, source: str, target: str) -> str:
        Path(target).unlink(missing_ok=True)
        print(kind, rank, source, target, file=self.process.stdin, flush=True)
        self.count += 1
        return self.process.stdout.readline().strip()

    def copy(self, kind: str, rank: int, source: str, target: str) -> str:
        answer = self.attempt(kind, rank, source, target)
        assert answer == "ok", answer
        return target


def random_array(random: np.random.Generator, dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    """Random bits, so that extremes, subnormals and NaNs all turn up."""
    if dtype == "bool":
        return np.asarray(random.random(shape) < 0.5)
    return np.frombuffer(random.bytes(int(np.prod(shape)) * np.dtype(dtype).itemsize), dtype).reshape(shape).copy()


def idx_bytes(array: np.ndarray) -> bytes:
    header = struct.pack(f">HBB{array.ndim}I", 0, IDX_CODES[array.dtype.name], array.ndim, *array.shape)
    return header + array.astype(array.dtype.newbyteorder(">")).tobytes()


def write_npy(path: str, array: np.ndarray, version: int) -> None:
    with open(path, "wb") as file:
        np.lib.format.write_array(file, array, (version, 0))


def spellings(array: np.ndarray) -> Iterator[str]:
    """Writes the array in every way that there is, and yields each file's name."""
    for version, order, endian in itertools.product((1, 2, 3), "CF", "<>"):
        write_npy("in.npy", array.astype(array.dtype.newbyteorder(endian), order=order), version)
        yield "in.npy"
    for save in (np.savez, np.savez_compressed):
        save("in.npz", text=np.array(["not a number"]), x=array)
        yield "in.npz"
    safetensors.numpy.save_file({"a": np.ones(3, "uint8"), "x": array}, "in.safetensors", {"note": ODD_NAME})
    yield "in.safetensors"
    for is_zip in (True, False) if array.dtype.name in TENSOR_TYPES else (True,):
        tensor = torch.from_numpy(array)
        # The same elements as a view with gaps, an offset and another order.
        backwards = list(reversed(range(array.ndim)))
        spread = torch.from_numpy(np.stack([array.T] * 2, -1))[..., 1].permute(backwards)
        for x in (tensor, spread):
            torch.save({"epoch": 3, "x": x, "more": [x, 0.5]}, "in.pt", _use_new_zipfile_serialization=is_zip)
            yield "in.pt"
    if array.dtype.name in IDX_CODES:
        for wrap in (bytes, gzip.compress):
            Path("in.idx").write_bytes(wrap(idx_bytes(array)))
            yield "in.idx"


def assert_same(actual: np.ndarray, expected: np.ndarray) -> None:
    np.testing.assert_array_equal(actual, expected, strict=True)


def check_formats(copier: Copier, random: np.random.Generator) -> None:
    for dtype, shape in itertools.product(FILE_TYPES, SHAPES):
        array = random_array(random, dtype, shape)
        kind = dtype if dtype in TENSOR_TYPES else "float64"
        for source in spellings(array):
            assert_same(np.load(copier.copy(kind, array.ndim, source, "out.npy")), array.astype(kind))
        np.save("in.npy", array)
        for target in ("out.npz", "small.npz", "out.safetensors"):
            copier.copy(kind, array.ndim, "in.npy", target)
            written = np.load(target) if target.endswith("npz") else safetensors.numpy.load_file(target)
            assert_same(written["x"], array.astype(kind))
            assert_same(written[ODD_NAME], np.ones(3, bool))


def check_conversions(copier: Copier, random: np.random.Generator) -> None:
    """An integer type takes exactly the values that it keeps; a floating-point one all that stay finite."""
    edges = [0, 1, 2, -1, 0.5, 127, 128, -129, 255, 256, 2**15, 2**31, -(2**31), 2.0**63, -(2.0**63), 1e39, np.nan]
    for source, kind in itertools.product(FILE_TYPES, TENSOR_TYPES):
        for value in [*np.array(edges).astype(source), *random_array(random, source, (3,))]:
            np.save("in.npy", value)
            expected = np.asarray(value).astype(kind)
            fits = np.isfinite(expected) == np.isfinite(value) if "float" in kind else expected.item() == value.item()
            answer = copier.attempt(kind, 0, "in.npy", "out.npy")
            assert answer == "ok" if fits else "does not fit" in answer, (value, source, kind, answer)
            if fits:
                assert_same(np.load("out.npy"), expected)


def check_half_precision(copier: Copier) -> None:
    for dtype in (torch.float16, torch.bfloat16):
        every_value = torch.arange(-(2**15), 2**15).to(torch.int16).view(dtype)
        safetensors.torch.save_file({"x": every_value}, "in.safetensors")
        assert_same(np.load(copier.copy("float32", 1, "in.safetensors", "out.npy")), every_value.float().numpy())


def write_shards(state: dict, name: str, write) -> str:
    files = {key: f"{name}-{number % 2}.shard" for number, key in enumerate(state)}
    for file in set(files.values()):
        write({key: state[key] for key in state if files[key] == file}, file)
    Path(f"{name}.index").write_text(json.dumps({"metadata": {"total_size": 0}, "weight_map": files}, indent=1))
    return f"{name}.index"


def model_spellings(model: nn.Module) -> Iterator[str]:
    safetensors.torch.save_file(model.state_dict(), "in.safetensors")
    yield "in.safetensors"
    for protocol, is_zip, keep_vars in itertools.product((2, 3, 4, 5), (True, False), (True, False)):
        state = model.state_dict(keep_vars=keep_vars)
        torch.save(state, "in.pt", pickle_protocol=protocol, _use_new_zipfile_serialization=is_zip)
        yield "in.pt"
    for write in (safetensors.torch.save_file, torch.save):
        yield write_shards(model.state_dict(), "in", write)


def check_models(copier: Copier) -> None:
    for dtype in (torch.float32, torch.float64, torch.float16, torch.bfloat16):
        model, reloaded = Network().to(dtype), Network()
        for source in model_spellings(model):
            written = safetensors.torch.load_file(copier.copy("model", 0, source, "out.safetensors"))
            reloaded.load_state_dict(written, strict=True)
            expected = {key: x.float() if x.is_floating_point() else x for key, x in model.state_dict().items()}
            torch.testing.assert_close(written, expected, rtol=0, atol=0)
    for whole, reason in ((Network(), "__main__.Network"), (torch.jit.script(nn.Linear(2, 2)), "TorchScript")):
        whole.save("in.pt") if reason == "TorchScript" else torch.save(whole, "in.pt")
        assert reason in copier.attempt("model", 0, "in.pt", "out.safetensors")


def check_csv(copier: Copier, random: np.random.Generator) -> None:
    for delimiter, columns, names in itertools.product(",;\t ", (1, 3), ("", "abc")):
        table = random.normal(size=(200, columns)) * 10.0 ** random.integers(-30, 30, (200, columns))
        np.savetxt("in.csv", table, delimiter=delimiter, header=delimiter.join(names[:columns]))
        assert_same(np.load(copier.copy("csv", 2, "in.csv", "out.npy")), table)


def write_samples() -> None:
    matrix = np.array([[1, -2, 3], [400, 5, -6]])
    write_npy("v1_float32.npy", matrix.astype("<f4"), 1)
    write_npy("v2_fortran_big_int16.npy", matrix.astype(">i2", order="F"), 2)
    write_npy("v3_float16.npy", matrix.astype("<f2"), 3)
    np.save("scalar.npy", np.float64(2.5))
    np.savez("plain.npz", x=matrix, flags=np.array([True, False]))
    np.savez_compressed("compressed.npz", x=matrix, flags=np.array([True, False]))
    Path("int16.idx").write_bytes(idx_bytes(matrix.astype("int16")))
    Path("float64.idx.gz").write_bytes(gzip.compress(idx_bytes(matrix.astype("float64")), mtime=0))
    types = {
        "f16": torch.float16,
        "bf16": torch.bfloat16,
        "f64": torch.float64,
        "f8": torch.float8_e5m2,
        "x": torch.int32,
    }
    safetensors.torch.save_file({name: torch.tensor(matrix).to(t) for name, t in types.items()}, "types.safetensors")
    model = Network()
    model.stem.weight.data = torch.tensor(matrix).float().reshape(3, 2)
    safetensors.torch.save_file(model.state_dict(), "network.safetensors", {"format": "pt"})
    write_shards(model.state_dict(), "network", safetensors.torch.save_file)
    model.stem.weight.data = model.stem.weight.data.T.contiguous().T
    torch.save(model.state_dict(), "network.pt")
    torch.save({"model": model.double().state_dict(), "epoch": 3}, "old.pt", _use_new_zipfile_serialization=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.manual_seed(args.seed)
    if args.samples:
        os.chdir(ROOT / "tests/io/samples")
        write_samples()
        return
    with tempfile.TemporaryDirectory() as folder, np.errstate(all="ignore"):
        os.chdir(folder)
        copier, random = Copier(), np.random.default_rng(args.seed)
        check_formats(copier, random)
        check_conversions(copier, random)
        check_half_precision(copier)
        check_models(copier)
        check_csv(copier, random)
        copier.process.communicate()
        print(f"files: all {copier.count} cases agree with NumPy, PyTorch and safetensors")


if __name__ == "__main__":
    main()
