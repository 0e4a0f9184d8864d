"""Losses."""

from torch.nn import functional

from configuration import Code, Configuration, Draw, arguments, generator
from directional import sometimes_jvp

REDUCTIONS = ["mean", "sum", "none"]


def loss(name: str, inputs: dict, options: dict) -> Configuration:
    """The inputs after the first two are passed to PyTorch by their names."""
    spelled = options | {"reduction": Code(f"sg::Reduction::{options['reduction']}")}

    def function(x, target, *rest):
        return getattr(functional, name)(x, target, **dict(zip(list(inputs)[2:], rest, strict=True)), **options)

    return Configuration(f"sg::{name}<{arguments(spelled)}>({', '.join(inputs)})", function, inputs)


def weight_for(draw: Draw, shape: list[int]):
    return draw.tensor(shape, 0.2, 2, differentiable=False)


@generator("mse_loss", "l1_loss", "huber_loss")
@sometimes_jvp
def regression(draw, name):
    shape = draw.shape(0, 3)
    options = {"reduction": draw.choice(REDUCTIONS)} | ({"delta": 0.75} if name == "huber_loss" else {})
    return loss(name, {"x": draw.tensor(shape, decimals=1), "target": draw.tensor(shape, decimals=1)}, options)


@generator(weight=2)
@sometimes_jvp
def kl_div(draw):
    shape = draw.shape(1, 3)
    options = {"reduction": draw.choice([*REDUCTIONS, "batchmean"]), "log_target": draw.chance(0.5)}
    # PyTorch's gradient for a target of 0 is not finite.
    has_zeros = draw.chance(0.5)
    target = draw.tensor(shape, 0 if has_zeros else 0.1, 1, decimals=1, differentiable=not has_zeros)
    return loss("kl_div", {"x": draw.tensor(shape, -3, 0), "target": target}, options)


@generator(weight=2)
@sometimes_jvp
def binary_cross_entropy(draw):
    shape = draw.shape(1, 3)
    inputs = {"x": draw.tensor(shape, -6, 6, decimals=1), "target": draw.tensor(shape, 0, 1, decimals=1)}
    for name in ["weight", "pos_weight"][: draw.randint(0, 2)]:
        inputs[name] = weight_for(draw, draw.choice([shape, shape[-1:]]))
    return loss("binary_cross_entropy_with_logits", inputs, {"reduction": draw.choice(REDUCTIONS)})


@generator("labels", "probabilities", weight=3)
@sometimes_jvp
def cross_entropy(draw, name):
    samples, classes = draw.shape(0, 3), draw.extent("classes", 2, 11)
    draw.require(0 not in samples)
    shape = [*samples[:1], classes, *samples[1:]]
    options: dict = {"ignore_index": draw.randrange(classes)} if name == "labels" and draw.chance(0.5) else {}
    options |= {"reduction": draw.choice(REDUCTIONS), "label_smoothing": draw.choice([0.0, 0.2])}
    target = draw.indices(samples, classes) if name == "labels" else draw.tensor(shape, 0, 1)
    draw.require(bool((target.value != options.get("ignore_index", -1)).any()))
    inputs = {"x": draw.tensor(shape, -4, 4), "target": target}
    if draw.chance(0.5):
        inputs["weight"] = weight_for(draw, [classes])
    return loss("cross_entropy", inputs, options)
