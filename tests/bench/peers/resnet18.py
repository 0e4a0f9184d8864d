"""Times predict of ResNet-18 on one image beside PyTorch's faster layout: resnet18.py RESNET18"""

import math
import os
import statistics
import subprocess
import sys
import tempfile
import timeit

import torch
from safetensors.torch import save_file
from torch import nn


def conv_norm(cin, cout, kernel, stride=1):
    return nn.Sequential(nn.Conv2d(cin, cout, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(cout))


class Block(nn.Module):
    def __init__(self, cin, cout):
        super().__init__()
        self.first, self.second = conv_norm(cin, cout, 3, cout // cin), conv_norm(cout, cout, 3)
        self.skip = nn.Identity() if cin == cout else conv_norm(cin, cout, 1, 2)

    def forward(self, x):
        return torch.relu_(self.second(torch.relu_(self.first(x))).add_(self.skip(x)))


@torch.inference_mode()
def time_torch(model, layout):
    image = torch.ones(1, 3, 224, 224).contiguous(memory_format=layout)
    model = model.to(memory_format=layout)
    return 1e6 * statistics.median(timeit.repeat(lambda: model(image), number=1, repeat=40)), model(image)[0, 0].item()


def build():
    torch.manual_seed(0)
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    stem = conv_norm(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000)
    return nn.Sequential(*stem, *map(Block, widths, widths[1:]), *head).eval()


def main() -> None:
    model = build()
    met = True
    with tempfile.NamedTemporaryFile() as weights:
        save_file(model.state_dict(), weights.name)
        for threads in (1, 2):
            environment = {**os.environ, "OMP_NUM_THREADS": str(threads)}
            ours, logit = map(float, subprocess.check_output([sys.argv[1], weights.name], env=environment).split())
            torch.set_num_threads(threads)
            theirs, expected = min(time_torch(model, way) for way in (torch.contiguous_format, torch.channels_last))
            print(f"ResNet-18 on {threads} thread(s): {ours:.0f} us, {theirs / ours:.2f}x PyTorch ({theirs:.0f} us)")
            met &= ours <= theirs and math.isclose(logit, expected, abs_tol=1e-4)
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
