"""Convolution, pooling and upsampling."""

from compositions.block import Block, Value, csv
from compositions.registry import op
from compositions.shapes import Dim, Shape
from configuration import spell


def image_shape(block: Block, x: Value, formula: str) -> Shape:
    shape = tuple(dim.map(formula) for dim in x.shape[2:])
    block.draw.require(all(block.program.typical(dim) > 0 for dim in shape))
    return shape


@op(weight=12)
def conv(block, x):
    block.draw.require(len(x.shape) in (3, 4) and x.shape[1].is_static)
    choice, rank, channels = block.draw.choice, len(x.shape) - 2, x.shape[1].factor
    groups = choice([1, 1, 1, channels, 2 - channels % 2])
    out = choice([1, 3, 8, 16, 16, 32, channels]) if groups == 1 else groups * choice([1, 1, 2])
    # The first window has kernels of its own.
    windows = [(3, 1, 1, 1), (choice([1, 2, 3]), choice([1, 2]), choice([0, 1]), choice([1, 1, 2]))]
    kernel, stride, padding, dilation = choice(windows)
    shrink = dilation * (kernel - 1) - 2 * padding
    if block.draw.chance(0.2):
        name, leading, formula = f"conv_transpose{rank}d", [channels, out // groups], f"(#-1)*{stride}+{shrink + 1}"
    else:
        name, leading, formula = f"conv{rank}d", [out, channels // groups], f"(#+{-shrink - 1})//{stride}+1"
    image = x.shape[2:] if stride == 1 and shrink == 0 else image_shape(block, x, formula)
    fan_in = channels / groups * kernel**rank
    operands = [x, block.operand([Dim(extent) for extent in leading + [kernel] * rank], fan_in**-0.5)]
    if block.draw.chance(0.6):
        operands.append(block.operand([Dim(out)]))
    options = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    cpp = f"sg::{name}<{spell(options)}>({csv(operands)})"
    block.emit((x.shape[0], Dim(out), *image), cpp, f"F.{name}({csv(operands)}, **{options})", *operands)


@op(weight=8)
def pool(block, x):
    draw = block.draw
    draw.require(len(x.shape) == 4)
    match name := draw.choice(["max_pool2d", "avg_pool2d", "upsample", "adaptive_avg_pool2d"]):
        case "upsample":
            mode, image = draw.choice(["nearest", "bilinear"]), [dim * Dim(2) for dim in x.shape[2:]]
            cpp = f"sg::upsample<{{.scale_factor = 2, .mode = sg::Interpolation::{mode}}}>({x})"
            py = f"F.interpolate({x}, scale_factor=2, mode='{mode}')"
        case "adaptive_avg_pool2d":
            size = draw.randint(1, 3)
            image, cpp, py = [Dim(size)] * 2, f"sg::{name}<{size}>({x})", f"F.{name}({x}, {size})"
        case _:
            kernel, stride, padding = draw.choice([2, 3]), draw.choice([1, 2]), draw.choice([0, 1])
            image = image_shape(block, x, f"(#+{2 * padding - kernel})//{stride}+1")
            cpp = f"sg::{name}<{spell({'kernel': kernel, 'stride': stride, 'padding': padding})}>({x})"
            py = f"F.{name}({x}, {kernel}, {stride}, {padding})"
    block.emit((*x.shape[:2], *image), cpp, py, x)
