"""Windows with three axes, the modes of padding and of interpolation, and grid_sample."""

import torch
from torch import nn
from torch.nn import functional

from configuration import Code, Configuration, arguments, generator, spell
from families.layers import batch_norm
from families.pooling import adaptive_pool, function_or_layer, pool
from families.products import convolution, image_size


@generator("conv3d", "ConvTranspose3d", weight=2)
@generator("conv_transpose3d", "Conv3d", weight=2, is_sampled=False)
def convolution_of_volumes(draw, name):
    return convolution(draw, 3, "transpose" in name.lower(), as_layer=name[0].isupper())


@generator("circular_conv", "reflect_conv", "replicate_conv", weight=2, is_sampled=False)
def convolution_with_padding_mode(draw, name):
    return convolution(draw, draw.randint(1, 3), False, draw.chance(0.5), name.removesuffix("_conv"))


@generator(is_sampled=False)
def transposed_with_padding_mode(draw):
    """PyTorch has no such op, so its autograd transposes the convolution."""
    rank, mode = draw.randint(1, 3), draw.choice(["circular", "reflect", "replicate"])
    stride, padding, kernel = draw.randint(1, 2), draw.randint(0, 2), draw.integers(rank, 1, 4)
    x = draw.tensor([draw.extent("batch", 1, 2), 2, *image_size(draw, rank, 5)], -1, 1)
    options = {"stride": stride, "padding": padding, "padding_mode": Code(f"sg::PadMode::{mode}")}

    def function(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
        whole = getattr(functional, f"conv_transpose{rank}d")(x, w, stride=stride)
        size = [extent - 2 * padding for extent in whole.shape[2:]]
        draw.require(min(size) > 0)
        interior = whole.new_zeros([*whole.shape[:2], *size])
        return torch.func.vjp(lambda y: functional.pad(y, [padding] * 2 * rank, mode), interior)[1](whole)[0]

    inputs = {"x": x, "w": draw.tensor([2, 3, *kernel], -1, 1)}
    return Configuration(f"sg::conv_transpose{rank}d<{spell(options)}>(x, w)", function, inputs)


@generator("max_pool3d", weight=2)
@generator("avg_pool3d", "adaptive_avg_pool3d", weight=2, is_sampled=False)
def pool_of_volumes(draw, name):
    return adaptive_pool(draw, name) if name.startswith("adaptive") else pool(draw, name)


@generator("BatchNorm3d", is_sampled=False)
def norm_of_volumes(draw, name):
    configuration = batch_norm(draw, name=name)
    # The bias's second derivative is exactly 0, and in float PyTorch's sum over a volume misses that by 1e-5.
    configuration.second_order &= draw.dtype == torch.float64
    return configuration


@generator("trilinear")
@generator("nearest_1d_or_3d", "linear_1d", is_sampled=False)
def upsample(draw, name):
    mode = name.partition("_")[0]
    rank = {"nearest": draw.choice([1, 3]), "linear": 1, "trilinear": 3}[mode]
    key, most = draw.choice([("size", 9), ("scale_factor", 3)])
    options = {key: draw.integers(rank, 1, most) if rank > 1 and draw.chance(0.7) else draw.randint(1, most)}
    options["mode"] = mode
    if mode != "nearest":
        options["align_corners"] = draw.chance(0.5)
    cpp = spell(options | {"mode": Code(f"sg::Interpolation::{mode}")})
    return function_or_layer(draw, rank, f"upsample<{cpp}>", f"Upsample<{cpp}, {draw.scalar}>", nn.Upsample(**options))


@generator(is_sampled=False)
def wide_padding(draw):
    mode, widths = draw.choice(["replicate", "replicate", "reflect", "circular"]), draw.integers(6, 0, 5)
    x = draw.tensor([draw.extent("batch", 1, 2), draw.choice([1, 2]), *image_size(draw, 3, 6)])
    cpp = f"sg::pad<sg::PadMode::{mode}, {arguments(*widths)}>(x)"
    return Configuration(cpp, lambda x: functional.pad(x, widths, mode), {"x": x})


@generator("reflection_grid", weight=2)
@generator("zeros_grid", "border_grid", weight=2, is_sampled=False)
def grid_sample(draw, name):
    rank, batch = draw.randint(2, 3), draw.batch()
    x = draw.tensor([batch, draw.choice([1, 2, 17]), *image_size(draw, rank, 5)])
    points = [draw.extent("points", 1, 9), *draw.integers(rank - 1, 1, 3)]
    reach = draw.choice([1.3, 1.3, 6])
    grid = draw.tensor([batch, *points, rank], -reach, reach, decimals=6)  # so that none lies on the edge of a cell
    mode, padding, aligns = draw.choice(["bilinear"] * 3 + ["nearest"]), name.removesuffix("_grid"), draw.chance(0.5)
    options = {"mode": Code(f"sg::Interpolation::{mode}"), "padding_mode": Code(f"sg::PadMode::{padding}")}
    return Configuration(
        f"sg::grid_sample<{spell(options | {'align_corners': aligns})}>(x, grid)",
        lambda x, grid: functional.grid_sample(x, grid, mode, padding, aligns),
        {"x": x, "grid": grid},
        second_order=False,  # PyTorch has none.
    )
