"""Matrix products and convolutions, and their layers."""

import torch
from torch import nn
from torch.nn import functional

from configuration import Code, Configuration, Draw, arguments, generator, spell


def per_axis(draw: Draw, rank: int, low: int, high: int) -> int | tuple[int, ...]:
    return draw.integers(rank, low, high) if rank > 1 else draw.randint(low, high)


def image_size(draw: Draw, rank: int, most: int = 11) -> list[int]:
    return [draw.extent(name, 1, most) for name in ("depth", "height", "width")[-rank:]]


def window(draw: Draw, rank: int) -> dict:
    limits = {"stride": (1, 3), "padding": (0, 2), "dilation": (1, 3)}
    return {name: per_axis(draw, rank, *limit) for name, limit in limits.items()}


@generator(weight=5)
def matmul(draw):
    batch = [draw.extent(name, 1, 3) for name in "abc"[: draw.choice([0, 0, 1, 2, 3])]]
    rows, inner, columns = (draw.extent(name, 0, draw.choice([4, 20, 40])) for name in ("rows", "inner", "columns"))
    inputs = {}
    for name, matrix in (("a", [rows, inner]), ("b", [inner, columns])):
        own = [1 if draw.chance(0.25) else size for size in batch[draw.choice([0, 0, 1]) :]]
        inputs[name] = draw.tensor([inner] if draw.chance(0.2) else own + matrix, -1, 1)
    return Configuration("sg::matmul(a, b)", torch.matmul, inputs)


def convolution(draw: Draw, rank: int, transposed: bool, as_layer: bool, padding_mode: str = "") -> Configuration:
    groups = draw.choice([1, 1, 1, 2, 3, 17])
    channels = [1, 1, 2] if groups > 3 else [1, 2, 3, 5, 17]
    inputs, outputs = groups * draw.choice(channels), groups * draw.choice(channels)
    kernel, has_bias = draw.integers(rank, 1, 4), draw.chance(0.6)
    options = window(draw, rank) | {"groups": groups}
    if transposed:
        options = {"stride": 0, "padding": 0, "output_padding": per_axis(draw, rank, 0, 2)} | options
        extra, stride, dilation = (torch.tensor(options[name]) for name in ("output_padding", "stride", "dilation"))
        draw.require(bool((extra < stride.maximum(dilation)).all()))  # PyTorch may not check this for an empty batch.
    x = draw.tensor([draw.batch(), inputs, *image_size(draw, rank, 6 if transposed or rank == 3 else 11)], -1, 1)
    mode = {"padding_mode": Code(f"sg::PadMode::{padding_mode}")} if padding_mode else {}

    def not_empty(y: torch.Tensor) -> torch.Tensor:
        draw.require(0 not in y.shape[2:])  # PyTorch refuses this only now and then.
        return y

    if as_layer:
        name, options = f"Conv{'Transpose' * transposed}{rank}d", options | {"bias": has_bias}
        size = kernel if rank > 1 else kernel[0]
        cpp = f"sg::{name}<{arguments(inputs, outputs, size, options | mode, draw.scalar)}>"
        module = getattr(nn, name)(inputs, outputs, kernel, **options, padding_mode=padding_mode or "zeros")
        layer = draw.layer(cpp, module)
        return Configuration("layer(x)", lambda x, layer: not_empty(layer(x)), {"x": x, "layer": layer})
    name = f"conv{'_transpose' * transposed}{rank}d"
    weight = [inputs, outputs // groups] if transposed else [outputs, inputs // groups]
    operands = {"x": x, "w": draw.tensor([*weight, *kernel], -1, 1)}
    if has_bias:
        operands["b"] = draw.tensor([outputs])

    def function(x: torch.Tensor, *parameters: torch.Tensor) -> torch.Tensor:
        if not padding_mode:
            return not_empty(getattr(functional, name)(x, *parameters, **options))
        padding = options["padding"] if rank > 1 else [options["padding"]]
        x = functional.pad(x, [width for width in reversed(padding) for _ in range(2)], padding_mode)
        return not_empty(getattr(functional, name)(x, *parameters, **options | {"padding": 0}))

    return Configuration(f"sg::{name}<{spell(options | mode)}>({', '.join(operands)})", function, operands)


@generator("conv2d", "conv_transpose2d", weight=5)
def convolution_of_images(draw, name):
    return convolution(draw, 2, "transpose" in name, as_layer=False)


@generator("conv1d", "conv_transpose1d", "Conv1d", "Conv2d", "ConvTranspose1d", "ConvTranspose2d")
def other_convolutions(draw, name):
    return convolution(draw, int(name[-2]), "transpose" in name.lower(), as_layer=name[0].isupper())


@generator("im2col", "col2im", weight=2)
def patches(draw, name):
    image = [draw.batch(), draw.choice([1, 3, 17]), *image_size(draw, 2)]
    kernel, geometry = draw.integers(2, 1, 3), window(draw, 2)
    options = spell({"kernel": kernel} | geometry)
    positions = functional.conv2d(torch.zeros(1, 1, *image[2:]), torch.zeros(1, 1, *kernel), **geometry).shape[2:]
    columns = [*image[:2], *kernel, *positions]
    if name == "im2col":
        cpp, x = f"sg::im2col<{options}>(x)", draw.tensor(image)
        return Configuration(cpp, lambda x: functional.unfold(x, kernel, **geometry).reshape(columns), {"x": x})
    size = [int(extent) for extent in image[2:]]
    return Configuration(
        f"sg::col2im<{options}, {arguments(*size)}>(x)",
        lambda x: functional.fold(x.flatten(4).flatten(1, 3), size, kernel, **geometry),
        {"x": draw.tensor(columns)},
    )
