"""Small PyTorch models of the kinds that people export, each with example inputs and its dynamic axes."""

import functools
from dataclasses import dataclass, field

import torch
import transformers
from torch import nn
from torch.nn import functional

from onnx_checks.imports import Job


@dataclass
class Network:
    model: nn.Module
    inputs: dict  # by name; `draw(**sizes)` gives one
    axes: dict = field(default_factory=dict)  # for each input, {axis: name}
    sizes: tuple = ({"batch": 2}, {"batch": 3})  # The first are those of the export.
    # The older exporter writes the length into nn.MultiheadAttention, and then only the first sizes fit.
    traced_runs: int = 3

    def example(self, sizes):
        return tuple(draw(**sizes) for draw in self.inputs.values())


class Residual(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.conv1, self.conv2 = (nn.Conv2d(width, width, 3, padding=1, bias=False) for _ in range(2))
        self.bn1, self.bn2 = nn.BatchNorm2d(width), nn.BatchNorm2d(width)

    def forward(self, x):
        return functional.relu(x + self.bn2(self.conv2(functional.relu(self.bn1(self.conv1(x))))))


class Cnn(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 5, 2, 2), nn.BatchNorm2d(8), nn.ReLU6(), nn.MaxPool2d(3, 2, 1))
        self.blocks = nn.Sequential(Residual(8), Residual(8), Residual(8))
        self.depthwise = nn.Conv2d(8, 8, 3, padding=1, groups=8)
        self.gate = nn.Conv2d(8, 8, 1)
        self.head = nn.Linear(8, 5)

    def forward(self, image):
        x = functional.hardswish(self.depthwise(self.blocks(self.stem(image))))
        x = x * functional.hardsigmoid(self.gate(functional.adaptive_avg_pool2d(x, 1)))
        x = functional.avg_pool2d(functional.silu(x), 2)
        return functional.log_softmax(self.head(x.flatten(2).mean(2).view(x.size(0), -1)), 1)


class Unet(nn.Module):
    def __init__(self):
        super().__init__()

        def block(before, after):
            conv = nn.Conv2d(before, after, 3, padding=1, padding_mode="reflect")
            return nn.Sequential(conv, nn.GroupNorm(2, after), nn.GELU())

        self.down = nn.ModuleList([block(2, 4), block(4, 8), block(8, 8)])
        self.up = nn.ModuleList([block(16, 8), block(8, 4)])
        self.widen = nn.ConvTranspose2d(8, 4, 2, 2)
        self.norm = nn.InstanceNorm2d(4, affine=True)
        self.out = nn.Conv2d(4, 1, 1)

    def forward(self, field):
        fine = self.down[0](field)
        middle = self.down[1](functional.max_pool2d(fine, 2))
        coarse = self.down[2](functional.avg_pool2d(middle, 2))
        x = self.up[0](torch.cat([functional.interpolate(coarse, scale_factor=2, mode="bilinear"), middle], 1))
        x = self.up[1](torch.cat([self.widen(x), fine], 1))
        x = x + functional.interpolate(middle[:, :4], size=x.shape[2:], mode="nearest")
        return self.out(functional.leaky_relu(self.norm(x), 0.2))


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(11, 6)
        self.lstm = nn.LSTM(6, 5, num_layers=2, bidirectional=True, batch_first=True)
        self.gru = nn.GRU(10, 7, batch_first=True)
        self.head = nn.Linear(7, 3)

    def forward(self, tokens):
        x, (_, cells) = self.lstm(self.embedding(tokens))
        x, _ = self.gru(x)
        return self.head(x[:, -1]), cells


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        layer = nn.TransformerEncoderLayer(16, 4, 24, dropout=0, activation="gelu", batch_first=True, norm_first=True)
        self.encoder = nn.TransformerEncoder(layer, 3, enable_nested_tensor=False)
        self.position = nn.Parameter(torch.randn(32, 16))

    def forward(self, x):
        length = x.size(1)
        hidden = torch.triu(torch.full((length, length), float("-inf")), 1)
        return self.encoder(x + self.position[:length], mask=hidden, is_causal=False)


class Bounds(nn.Module):
    """Sizes whose signs, and bounds whose places, are known only at run time."""

    def forward(self, x, y):
        length, other = x.size(1), y.size(1)
        margin = 4 - length % 4
        blocks = functional.pad(x, (0, (4 - length % 4) % 4)).reshape(x.size(0), -1, 4)
        assigned = x.clone()
        assigned[:, 1:] = 2 * x[:, :-1]
        return (
            functional.pad(x, (0, margin)).cumsum(1)[:, :-margin],
            x[:, : other - length],
            x[:, other - length :],
            x[:, : length - 3],
            blocks.sum(2),
            assigned,
            x + torch.div(other - length, 2, rounding_mode="trunc"),
            functional.interpolate(torch.cat([x, y, x], 1)[None], scale_factor=1 / 3),
        )


class FirstOutput(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, input_ids, attention_mask):
        return self.model(input_ids=input_ids, attention_mask=attention_mask, use_cache=False)[0]


class WithTokenTypes(FirstOutput):
    def forward(self, input_ids, attention_mask, token_type_ids):
        return self.model(input_ids=input_ids, attention_mask=attention_mask, token_type_ids=token_type_ids)[0]


class Closure(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(3, 16), nn.Tanh(), nn.Linear(16, 16), nn.Softplus(), nn.Linear(16, 2))

    def forward(self, state):
        return self.layers(state) * torch.exp(-(state[:, :1] ** 2))


def text(model):
    def mask(batch, length):
        return (torch.arange(length) < length - torch.arange(batch)[:, None]).long()

    inputs = {"input_ids": lambda batch, length: torch.randint(20, (batch, length)), "attention_mask": mask}
    has_types = isinstance(model, transformers.BertModel)
    if has_types:
        inputs["token_type_ids"] = lambda batch, length: torch.randint(2, (batch, length))
    return Network(
        (WithTokenTypes if has_types else FirstOutput)(model), inputs, dict.fromkeys(inputs, SEQUENCE), SENTENCES
    )


SEQUENCE = {0: "batch", 1: "length"}
SENTENCES = ({"batch": 2, "length": 5}, {"batch": 3, "length": 9}, {"batch": 1, "length": 2})
IMAGES = ({"batch": 2, "height": 16, "width": 24}, {"batch": 1, "height": 32, "width": 12})
SMALL = {"vocab_size": 20, "hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 4, "intermediate_size": 24}

NETWORKS = {
    "closure": lambda: Network(
        Closure().double(), {"state": lambda batch: torch.randn(batch, 3).double()}, {"state": {0: "batch"}}
    ),
    "cnn": lambda: Network(Cnn(), {"image": lambda batch: torch.randn(batch, 3, 32, 32)}, {"image": {0: "batch"}}),
    "unet": lambda: Network(
        Unet(),
        {"field": lambda batch, height, width: torch.randn(batch, 2, height, width)},
        {"field": {0: "batch", 2: "height", 3: "width"}},
        IMAGES,
    ),
    "recurrent": lambda: Network(
        Recurrent(), {"tokens": lambda batch: torch.randint(11, (batch, 6))}, {"tokens": {0: "batch"}}
    ),
    "transformer": lambda: Network(
        Transformer(), {"x": lambda batch, length: torch.randn(batch, length, 16)}, {"x": SEQUENCE}, SENTENCES, 1
    ),
    "bounds": lambda: Network(
        Bounds(),
        {"x": lambda length, other: torch.randn(2, length), "y": lambda length, other: torch.randn(2, other)},
        {"x": {1: "length"}, "y": {1: "other"}},
        tuple({"length": length, "other": other} for length, other in [(6, 9), (7, 2), (2, 5), (1, 1), (5, 4)]),
        traced_runs=5,
    ),
    "bert": lambda: text(transformers.BertModel(transformers.BertConfig(**SMALL, max_position_embeddings=32))),
    "gpt2": lambda: text(
        transformers.GPT2LMHeadModel(
            transformers.GPT2Config(vocab_size=20, n_embd=16, n_layer=3, n_head=4, n_positions=32)
        )
    ),
    "llama": lambda: text(transformers.LlamaForCausalLM(transformers.LlamaConfig(**SMALL, num_key_value_heads=2))),
}


def build(name):
    """The network with weights far from their first values, so that no two are equal and none is 0 or 1."""
    torch.manual_seed(0)
    network = NETWORKS[name]()
    with torch.no_grad():
        for key, tensor in network.model.state_dict().items():
            if tensor.is_floating_point():
                tensor += 0.2 * (torch.rand_like(tensor) if key.endswith("running_var") else torch.randn_like(tensor))
    network.model.eval()
    return network


def export(network, path, exporter, opset):
    """`exporter` is "torchscript" or "dynamo"."""
    axes = [network.axes.get(name, {}) for name in network.inputs]
    dynamic = {"dynamic_shapes": axes} if exporter == "dynamo" else {"dynamic_axes": network.axes}
    torch.onnx.export(
        network.model,
        network.example(network.sizes[0]),
        path,
        input_names=list(network.inputs),
        opset_version=opset,
        dynamo=exporter == "dynamo",
        verbose=False,
        **dynamic,
    )


def jobs(names, exports):
    """A job for each network and each pair of an exporter and an opset, with PyTorch's own results."""
    for name in names:
        network = build(name)
        runs = []
        for sizes in network.sizes:
            inputs = network.example(sizes)
            with torch.no_grad():
                outputs = network.model(*inputs)
            outputs = outputs if isinstance(outputs, tuple) else (outputs,)
            runs.append(([x.numpy() for x in inputs], [y.numpy() for y in outputs]))
        for exporter, opset in exports:
            # The older exporter has attention from opset 14 on.
            opset = max(opset, 14) if "length" in network.sizes[0] else opset
            write = functools.partial(export, network, exporter=exporter, opset=opset)
            own = runs[: network.traced_runs] if exporter == "torchscript" else runs
            yield Job(f"{name}, {exporter}, opset {opset}", write, own, rtol=1e-4, atol=2e-5)
