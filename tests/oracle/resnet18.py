"""Runs ResNet-18 in PyTorch on the input that `classify_image --arrays FOLDER` has written, and compares the logits."""

import argparse
import sys
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch.nn import functional

TOLERANCE = 1e-3


def resnet18(state: dict[str, torch.Tensor], x: torch.Tensor) -> torch.Tensor:
    def conv_norm(x: torch.Tensor, conv: str, norm: str, stride: int) -> torch.Tensor:
        weight = state[f"{conv}.weight"]
        x = functional.conv2d(x, weight, stride=stride, padding=weight.shape[-1] // 2)
        mean, variance, scale, shift = (
            state[f"{norm}.{key}"] for key in ("running_mean", "running_var", "weight", "bias")
        )
        return functional.batch_norm(x, mean, variance, scale, shift)

    x = functional.max_pool2d(conv_norm(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for block in (f"layer{stage}.{number}" for stage in range(1, 5) for number in range(2)):
        stride = 2 if f"{block}.downsample.0.weight" in state else 1
        skip = conv_norm(x, f"{block}.downsample.0", f"{block}.downsample.1", stride) if stride == 2 else x
        inner = conv_norm(x, f"{block}.conv1", f"{block}.bn1", stride).relu()
        x = (conv_norm(inner, f"{block}.conv2", f"{block}.bn2", 1) + skip).relu()
    return functional.linear(x.mean((2, 3)), state["fc.weight"], state["fc.bias"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--weights", default=Path.home() / ".cache/statigrad/timm/resnet18.a1_in1k/model.safetensors")
    options = parser.parse_args()
    x, logits = (torch.from_numpy(np.load(options.folder / f"{name}.npy")) for name in ("input", "logits"))
    difference = (resnet18(load_file(options.weights), x) - logits).abs().max().item()
    print(f"largest difference from PyTorch {torch.__version__}: {difference:.1e}")
    return 0 if difference <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
