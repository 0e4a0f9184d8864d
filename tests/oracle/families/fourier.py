"""Complex values and Fourier transforms. A complex input or output travels as pairs along a last axis."""

import operator

import torch

from configuration import Code, Configuration, Draw, Input, arguments, generator, spell

NORMS = ["backward", "ortho", "forward"]


def as_pairs(y: torch.Tensor) -> torch.Tensor:
    return torch.view_as_real(y.resolve_conj()) if y.is_complex() else y


def as_complex(x: torch.Tensor) -> torch.Tensor:
    return torch.complex(x[..., 0], x[..., 1])


def pairs(draw: Draw, shape: list[int], low: float = -2) -> Input:
    return draw.tensor([*shape, 2], low)


def signal_shape(draw: Draw, least_rank: int) -> list[int]:
    """One axis may be long enough for a prime that takes Bluestein's algorithm."""
    rank = draw.randint(least_rank, 4)
    limits = [(1, 5)] * rank
    limits[draw.randrange(rank)] = draw.choice([(1, 9), (1, 40), (67, 74)])
    return [draw.extent(name, *limit) for name, limit in zip("abcd", limits, strict=False)]


@generator("fft", "rfft", "irfft", weight=4)
def transform(draw, name):
    name = draw.choice(["fft", "ifft"] if name == "fft" else [name]) + draw.choice(["", "2", "n"])
    count = {"t": 1, "2": 2, "n": draw.randint(1, 3)}[name[-1]]
    shape = signal_shape(draw, count)
    options = {}
    if draw.chance(0.6):
        lengths = [draw.choice([*shape, draw.randint(1, 12)]) for _ in range(count)]
        options |= {"n": lengths[0]} if name[-1] == "t" else {"s": [-1 if draw.chance(0.2) else n for n in lengths]}
    if draw.chance(0.6):
        axes = draw.axes(len(shape), count)
        options["dim"] = axes[0] if name[-1] == "t" else axes
    norm = draw.choice(NORMS)
    spelled = spell(options | {"norm": Code(f"sg::fft::Norm::{norm}")})
    is_complex = not name.startswith("r") and draw.chance(0.8)
    cpp = f"sg::fft::{name}<{spelled}>({'sg::view_as_complex(x)' if is_complex else 'x'})"
    return Configuration(
        cpp if name.startswith("ir") else f"sg::view_as_real({cpp})",
        lambda x: as_pairs(getattr(torch.fft, name)(as_complex(x) if is_complex else x, **options, norm=norm)),
        {"x": draw.tensor([*shape, 2] if is_complex else shape, -1, 1)},
    )


@generator()
def fftfreq(draw):
    name, length, spacing = draw.choice(["fftfreq", "rfftfreq"]), draw.extent("n", 1, 30), draw.choice([1, 0.25])
    return Configuration(
        f"sg::fft::{name}<{arguments(length, draw.scalar)}>({spacing}) * sg::sum(x)",
        lambda x: getattr(torch.fft, name)(length, spacing, dtype=draw.dtype) * x.sum(),
        {"x": draw.tensor([length])},
    )


@generator()
def fftshift(draw):
    name, shape = draw.choice(["fftshift", "ifftshift"]), signal_shape(draw, 1)
    axes = draw.axes(len(shape), draw.randint(0, len(shape)))
    return Configuration(
        f"sg::view_as_real(sg::fft::{name}<{arguments(*axes)}>(sg::view_as_complex(x)))",
        lambda x: as_pairs(getattr(torch.fft, name)(as_complex(x), axes or None)),
        {"x": pairs(draw, shape)},
    )


OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


@generator(weight=4)
def complex_arithmetic(draw):
    symbol, shape = draw.choice(list(OPERATORS)), draw.shape(0, 3)
    other = [1 if draw.chance(0.3) else size for size in shape[draw.randint(0, len(shape)) :]]
    kind = draw.choice(["complex", "complex", "real", "number", "constant"])
    cpp, convert = {
        "complex": ("sg::view_as_complex(w)", as_complex),
        "real": ("w", lambda w: w),
        "number": ("1.5", lambda _: 1.5),
        "constant": ("std::complex(0.5, -1.5)", lambda _: 0.5 - 1.5j),
    }[kind]
    order = draw.choice([1, -1])
    expression = f" {symbol} ".join(["sg::view_as_complex(x)", cpp][::order])
    inputs = {"x": pairs(draw, shape, 0.5)}
    if kind in ("complex", "real"):
        inputs["w"] = pairs(draw, other, 0.5) if kind == "complex" else draw.tensor(other, 0.5)
    return Configuration(
        f"sg::view_as_real({expression})",
        lambda x, w=None: as_pairs(OPERATORS[symbol](*[as_complex(x), convert(w)][::order])),
        inputs,
    )


# Each takes z, of the shape [a, 3, b].
FUNCTIONS = {
    "sg::abs(z) + sg::angle(z)": lambda z: z.abs() + z.angle(),
    "sg::conj(sg::exp(-z))": lambda z: (-z).exp().conj(),
    "sg::log(z) + sg::sqrt(z)": lambda z: z.log() + z.sqrt(),
    "sg::polar(sg::real(z) + 3, sg::imag(z))": lambda z: torch.polar(z.real + 3, z.imag),
    "sg::complex(sg::sum<0>(sg::imag(z)), sg::real(z))": lambda z: torch.complex(z.imag.sum(0), z.real),
    "sg::matmul(z, sg::transpose(sg::conj(z)))": lambda z: z @ z.mH,
    "sg::matmul(sg::transpose(sg::real(z)), z)": lambda z: z.real.mT.to(z.dtype) @ z,
    'sg::einsum<"aib,ajb,ak->ijk">(z, sg::conj(z), sg::select<2, 0>(sg::imag(z)))': lambda z: torch.einsum(
        "aib,ajb,ak->ijk", z, z.conj(), z.imag[..., 0] + 0j
    ),
    "sg::sum<0, 2>(z, sg::keepdim) * sg::mean(z)": lambda z: z.sum((0, 2), keepdim=True) * z.mean(),
    "sg::where(sg::real(z) > 0, z, 2)": lambda z: torch.where(z.real > 0, z, 2),
}
VIEWS = {
    "sg::pad<1, 2>(sg::slice<1, 1, 3>(z))": lambda z: torch.nn.functional.pad(z[:, 1:3], (1, 2)),
    "sg::pad<0, 1>(z, std::complex(1.0, 2.0))": lambda z: torch.cat([z, torch.full_like(z[..., :1], 1 + 2j)], 2),
    "sg::flatten<1>(sg::permute<2, 0, 1>(sg::flip<1>(z)))": lambda z: z.flip(1).permute(2, 0, 1).flatten(1),
    "sg::roll<0, 2>(z, 1, -2)": lambda z: z.roll((1, -2), (0, 2)),
    "sg::index_select<1>(z, sg::argsort<0>(sg::sum<0, 2>(sg::real(z))))": lambda z: z[:, z.real.sum((0, 2)).argsort()],
    "sg::reshape<3, -1>(sg::cumsum<1>(z))": lambda z: z.cumsum(1).reshape(3, -1),
    "sg::concat<1>(z, sg::real(z), sg::tile<1, 2>(z))": lambda z: torch.cat([z, z.real, z, z], 1),
    "sg::stack<1>(sg::select<1, -1>(z), sg::select<1, 0>(z))": lambda z: torch.stack([z[:, -1], z[:, 0]], 1),
    "sg::squeeze<1>(std::get<1>(sg::split<1, 2>(z)))": lambda z: z[:, 2],
    "sg::unflatten<2, 3, 1>(sg::unsqueeze<0>(z * sg::stop_gradient(z)))": lambda z: (z * z.detach())[None, :, :, None],
}


@generator("complex_function", "complex_view", weight=3)
def of_one_array(draw, name):
    cpp, function = draw.choice(list((VIEWS if name == "complex_view" else FUNCTIONS).items()))
    x = pairs(draw, [draw.extent("a", 1, 4), 3, draw.extent("b", 1, 20)])
    return Configuration(
        f"[](const auto& z) {{ return sg::view_as_real({cpp}); }}(sg::view_as_complex(x))",
        lambda x: as_pairs(function(as_complex(x)) + 0j),
        {"x": x},
    )
