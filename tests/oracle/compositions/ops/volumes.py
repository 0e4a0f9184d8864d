"""Windows with three axes, and the modes of padding."""

from compositions.block import Block, Value, csv
from compositions.ops.windows import image_shape
from compositions.registry import op
from compositions.shapes import ONE, Dim
from configuration import Code, spell


def as_volume(block: Block, x: Value) -> Value:
    """Few programs have five axes, so an image gets a depth."""
    block.draw.require(len(x.shape) in (4, 5))
    if len(x.shape) == 5:
        return x
    axis = block.draw.choice([0, 1, 1, 2])
    return block.emit(
        (*x.shape[:axis], ONE, *x.shape[axis:]), f"sg::unsqueeze<{axis}>({x})", f"{x}.unsqueeze({axis})", x
    )


@op(weight=5)
def conv3d(block, x):
    x, choice = as_volume(block, x), block.draw.choice
    block.draw.require(x.shape[1].is_static)
    channels, out = x.shape[1].factor, choice([1, 3, 16])
    if block.draw.chance(0.25):
        w = block.operand([Dim(extent) for extent in (channels, out, 2, 2, 2)], channels**-0.5)
        cpp, py = f"sg::conv_transpose3d<{{.stride = 2}}>({x}, {w})", f"F.conv_transpose3d({x}, {w}, stride=2)"
        block.emit((x.shape[0], Dim(out), *(dim * Dim(2) for dim in x.shape[2:])), cpp, py, x, w)
        return
    mode, stride = choice(["zeros", "zeros", "circular", "replicate"]), choice([1, 1, 2])
    operands = [block.operand([Dim(extent) for extent in (out, channels, 3, 3, 3)], (27 * channels) ** -0.5)]
    if block.draw.chance(0.6):
        operands.append(block.operand([Dim(out)]))
    options = spell({"stride": stride, "padding": 1, "padding_mode": Code(f"sg::PadMode::{mode}")})
    padded = f"{x}" if mode == "zeros" else f"F.pad({x}, [1] * 6, '{mode}')"
    py = f"F.conv3d({padded}, {csv(operands)}, stride={stride}, padding={int(mode == 'zeros')})"
    volume = x.shape[2:] if stride == 1 else image_shape(block, x, "(#-1)//2+1")
    block.emit((x.shape[0], Dim(out), *volume), f"sg::conv3d<{options}>({x}, {csv(operands)})", py, x, *operands)


@op(weight=4)
def pool3d(block, x):
    x = as_volume(block, x)
    match name := block.draw.choice(["max_pool3d", "avg_pool3d", "nearest", "trilinear", "adaptive_avg_pool3d"]):
        case "nearest" | "trilinear":
            volume = [dim * Dim(2) for dim in x.shape[2:]]
            cpp = f"sg::upsample<{{.scale_factor = 2, .mode = sg::Interpolation::{name}}}>({x})"
            py = f"F.interpolate({x}, scale_factor=2, mode='{name}')"
        case "adaptive_avg_pool3d":
            volume, cpp, py = [Dim(2)] * 3, f"sg::{name}<2>({x})", f"F.{name}({x}, 2)"
        case "max_pool3d":
            volume = image_shape(block, x, "(#-1)//2+1")
            cpp, py = f"sg::{name}<{{.kernel = 3, .stride = 2, .padding = 1}}>({x})", f"F.{name}({x}, 3, 2, 1)"
        case _:
            volume, cpp, py = image_shape(block, x, "#//2"), f"sg::{name}<{{.kernel = 2}}>({x})", f"F.{name}({x}, 2)"
    block.emit((*x.shape[:2], *volume), cpp, py, x)


@op(weight=3)
def grid_sample(block, x):
    block.draw.require(len(x.shape) in (4, 5))
    points = [Dim(block.draw.choice([1, 2, 5])) for _ in x.shape[2:]]
    grid = block.leaf((x.shape[0], *points, Dim(len(points))))  # A computed grid could lie on the edges of cells.
    padding = block.draw.choice(["zeros", "border", "reflection"])
    cpp = f"sg::grid_sample<{{.padding_mode = sg::PadMode::{padding}}}>({x}, {grid})"
    py = f"F.grid_sample({x}, {grid}, padding_mode='{padding}', align_corners=False)"
    block.emit((*x.shape[:2], *points), cpp, py, x, grid)
