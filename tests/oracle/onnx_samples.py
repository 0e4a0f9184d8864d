"""Writes the small ONNX files that the tests and examples import, and what PyTorch or ONNX Runtime makes of them."""

import tempfile
from pathlib import Path

import numpy
import onnx
import safetensors.numpy
import torch
from onnx import TensorProto, helper, numpy_helper

from onnx_checks import networks
from onnx_checks.exports import run_in_onnx_runtime
from workshop import ROOT

SAMPLES = ROOT / "tests/onnx/samples"
READ_BY_THE_IMPORTER = {"pkg.torch.onnx.name_scopes", "pkg.torch.export.graph_signature.InputSpec.kind"}


def export(name, path, exporter, opset, **options):
    """Without the exporters' notes, which name the files of the machine."""
    network = networks.build(name)
    with tempfile.TemporaryDirectory() as scratch:
        networks.export(network, Path(scratch, "model.onnx"), exporter, opset)
        model = onnx.load(Path(scratch, "model.onnx"))
    graph = model.graph
    for part in [model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer]:
        kept = [entry for entry in part.metadata_props if entry.key in READ_BY_THE_IMPORTER]
        part.ClearField("metadata_props")
        part.metadata_props.extend(kept)
        part.ClearField("doc_string")
    Path(f"{path}.data").unlink(missing_ok=True)
    onnx.save(model, path, **options)
    return network


def save_arrays(name, **groups):
    arrays = {f"{role}.{i}": numpy.asarray(x).copy() for role, group in groups.items() for i, x in enumerate(group)}
    safetensors.numpy.save_file(arrays, SAMPLES / f"{name}.safetensors")


def write_network(sample, name, exporter, opset, **options):
    """The arrays have other sizes than the export had."""
    network = export(name, SAMPLES / f"{sample}.onnx", exporter, opset, **options)
    inputs = [x.requires_grad_(x.is_floating_point()) for x in network.example(network.sizes[1])]
    outputs = network.model(*inputs)
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    gradients = torch.autograd.grad(outputs[0].square().sum(), inputs) if name == "cnn" else []
    save_arrays(sample, input=[x.detach() for x in inputs], output=[y.detach() for y in outputs], gradient=gradients)


def write_numbers(name, rows):
    lines = (" ".join(f"{number:.6f}" for number in row) + "\n" for row in rows)
    (ROOT / "tests/examples" / f"{name}.expected").write_text("".join(lines))


def write_embeddings(encoder):
    sums = []
    for sentence in ([3, 7, 1, 4], [2, 9], [5, 5, 8, 19, 0, 6]):
        tokens = torch.tensor([sentence])
        sums.append(encoder(tokens, torch.ones_like(tokens), torch.zeros_like(tokens))[0].sum(0))
    vectors = torch.nn.functional.normalize(torch.stack(sums))
    write_numbers("embed_sentences", torch.cat([vectors[:, :4], vectors @ vectors.T], 1).tolist())


def write_closure():
    model = export("closure", ROOT / "examples/neighbours/closure.onnx", "dynamo", 18).model
    rows = []
    for state in torch.tensor([[0.1, -0.4, 0.7], [-0.5, 0.2, 1.5]], dtype=torch.double):
        slopes = torch.autograd.functional.jacobian(lambda cell: model(cell[None])[0], state)
        rows += torch.cat([model(state[None]).T, slopes], 1).tolist()
    write_numbers("neighbours", rows)


def model_of(nodes, inputs, outputs, initializers=(), domains=()):
    graph = helper.make_graph(nodes, "*/ #error", inputs, outputs, initializers)
    opsets = [helper.make_opsetid("", 19), *(helper.make_opsetid(domain, 1) for domain in domains)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9)


def floats(name, *shape):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def write_odd_names():
    """Every name would be code, or would clash, if it were copied into the source."""
    names = ['w"); std::abort(); //', "class", "errno", "EOF", "a.b", "a_b", "a\n#error b", "é\\", "??/", "forward",
             "sg", "OddNames", "0", "__cplusplus", "w" * 300, "STATIGRAD_LAYER",
             "x.0.weight", "x.1.weight"]  # fmt: skip
    axis, first = '">; int x; //', "return"
    random = numpy.random.default_rng(0)
    weights = [numpy_helper.from_array(random.uniform(-1, 1, (3, 3)).astype("float32"), name) for name in names]
    values = [first, *(f"{name}*/" for name in names)]
    nodes = [
        helper.make_node("MatMul", [values[i], name], [values[i + 1]], name=f"/{name}/{names[i // 2]}/MatMul")
        for i, name in enumerate(names)
    ]
    nodes.append(helper.make_node("Add", [values[-1], "std"], ["$0 #0 @"]))
    inputs = [floats(first, axis, 3), floats("std", axis, 3)]
    onnx.save(model_of(nodes, inputs, [floats("$0 #0 @", axis, 3)], weights), SAMPLES / "odd_names.onnx")
    given = list(random.normal(size=(2, 4, 3)).astype("float32"))
    save_arrays("odd_names", input=given, output=run_in_onnx_runtime(SAMPLES / "odd_names.onnx", given).values())


def write_unsupported():
    nodes = [
        helper.make_node("NonZero", ["x"], ["found"], name="search"),
        helper.make_node("Relu", ["x"], ["positive"]),
        helper.make_node("Secret", ["positive"], ["hidden"], name="own", domain="com.example"),
        helper.make_node("Bernoulli", ["hidden"], ["drawn"]),
        helper.make_node("Elu", ["x"], ["bent"], name="bend", slant=2.0),
    ]
    outputs = [floats(name, 3) for name in ("found", "drawn", "bent")]
    onnx.save(model_of(nodes, [floats("x", 3)], outputs, domains=["com.example"]), SAMPLES / "unsupported.onnx")


write_closure()
write_network("cnn", "cnn", "dynamo", 21, save_as_external_data=True, location="cnn.onnx.data")
write_network("unet", "unet", "torchscript", 17)
write_network("recurrent", "recurrent", "dynamo", 18)
write_embeddings(export("bert", SAMPLES / "encoder.onnx", "torchscript", 14).model)
write_network("bounds", "bounds", "torchscript", 17)
write_odd_names()
write_unsupported()
