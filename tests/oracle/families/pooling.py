"""Pooling and upsampling, each as a function and as a layer."""

import math

from torch import nn

from configuration import Code, Configuration, Draw, arguments, generator, spell
from families.products import image_size, per_axis


def function_or_layer(draw: Draw, rank: int, function: str, layer: str, module: nn.Module) -> Configuration:
    x = draw.tensor(
        [draw.batch(), draw.choice([1, 2, 3, 17, 40]), *image_size(draw, rank, 7 if rank == 3 else 11)], decimals=1
    )

    def finite(x):
        y = module(x)
        draw.require(math.isfinite(y.sum().item()))  # Dilation can leave a window that holds only padding.
        return y

    if draw.chance(0.5):
        return Configuration(f"sg::{function}(x)", finite, {"x": x})
    return Configuration("layer(x)", lambda x, _: finite(x), {"x": x, "layer": draw.layer(f"sg::{layer}", module)})


@generator("max_pool1d", "avg_pool1d")
@generator("max_pool2d", "avg_pool2d", weight=4)
def pool(draw, name):
    rank, layer = int(name[-2]), f"{name[:3].title()}Pool{name[-2:]}"
    kernel = per_axis(draw, rank, 1, 4)
    options = {"stride": per_axis(draw, rank, 1, 3)} if draw.chance(0.8) else {}
    options["padding"] = per_axis(draw, rank, 0, 2)
    if name.startswith("max"):
        options |= {"dilation": per_axis(draw, rank, 1, 2), "ceil_mode": draw.chance(0.5)}
    else:
        options |= {"ceil_mode": draw.chance(0.5), "count_include_pad": draw.chance(0.5)}
    return function_or_layer(
        draw,
        rank,
        f"{name}<{spell({'kernel': kernel} | options)}>",
        f"{layer}<{arguments(kernel, options, draw.scalar)}>",
        getattr(nn, layer)(kernel, **options),
    )


@generator("adaptive_avg_pool1d", "adaptive_avg_pool2d", weight=2)
def adaptive_pool(draw, name):
    rank, layer = int(name[-2]), f"AdaptiveAvgPool{name[-2:]}"
    size = 1 if draw.chance(0.2) else per_axis(draw, rank, 1, 7)
    cpp = f"{layer}<{arguments(size, draw.scalar)}>"
    return function_or_layer(draw, rank, f"{name}<{spell(size)}>", cpp, getattr(nn, layer)(size))


@generator("nearest", "bilinear", weight=2)
def upsample(draw, name):
    options = draw.choice([{"size": draw.integers(2, 1, 14)}, {"scale_factor": draw.integers(2, 1, 3)}]) | {
        "mode": name
    }
    if name == "bilinear":
        options["align_corners"] = draw.chance(0.5)
    cpp = spell(options | {"mode": Code(f"sg::Interpolation::{name}")})
    return function_or_layer(draw, 2, f"upsample<{cpp}>", f"Upsample<{cpp}, {draw.scalar}>", nn.Upsample(**options))
