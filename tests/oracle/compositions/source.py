"""Writes a program as C++ that checks itself against an oracle::Reference."""

from compositions.block import Value, csv
from compositions.program import Program


def type_arguments(leaf: Value) -> str:
    return csv(["std::int64_t" if leaf.bound else "T", *(dim.cpp for dim in leaf.shape)])


def indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def output_tuple(program: Program) -> str:
    return f"std::tuple{{{csv(program.outputs)}}}"


def function(program: Program, head: str, qualifier: str = "") -> list[str]:
    """Without its closing brace."""
    parameters = csv(f"auto {x}" for x in program.inputs)
    body = [*program.block.cpp, f"return {output_tuple(program)};"]
    return [f"{head}({parameters}){qualifier} {{", *indented(body)]


def preamble_of(program: Program) -> list[str]:
    """A layer has member templates, so it cannot be a local class."""
    if program.mode != "layer":
        return []
    members = [
        f"using T = {program.draw.scalar};",
        *(f"sg::Weight<{type_arguments(weight)}> {weight};" for weight in program.weights),
        f"STATIGRAD_LAYER(Layer{program.number}, {csv(program.weights)});",
        *function(program, "constexpr auto forward", " const"),
        "}",
    ]
    return [f"struct Layer{program.number} {{", *indented(members), "};"]


def computation(program: Program) -> list[str]:
    """Defines `outputs`."""
    call = f"const auto outputs = f({csv(program.inputs)});"
    match program.mode:
        case "layer":
            freezing = [f'sg::freeze(f.{w}, reference.input<bool>("frozen.{w}").item());' for w in program.weights]
            return [f"Layer{program.number} f;", "reference.load(f);", *freezing, call]
        case "compile":
            return [*function(program, "const auto f = sg::compile([]"), "});", call]
    return [*program.block.cpp, f"const auto outputs = {output_tuple(program)};"]


def check_each(tensors: str, names: list[str]) -> str:
    quoted = csv(f'"{name}"' for name in names)
    return f"reference.check_each({tensors}, {{{quoted}}});"


def gradient_checks(program: Program) -> list[str]:
    loss = program.loss("sg::")
    if program.mode != "layer":
        names = ["loss", *(f"gradient.{x}" for x in program.variables)]
        return [check_each(f"sg::value_and_grad({loss}, {csv(program.variables)})", names)]
    return [
        "auto optimizer = sg::chain(sg::LearningRate{1});",
        check_each(f"std::tuple{{sg::train({loss}, optimizer)}}", ["loss"]),
        "reference.check_state(f);",
    ]


def statements_of(program: Program) -> list[str]:
    return [
        f"using T = {program.draw.scalar};",
        *(f'const auto {x} = reference.input<{type_arguments(x)}>("{x}");' for x in program.inputs),
        *computation(program),
        check_each("sg::predict(outputs)", [f"output.{value}" for value in program.outputs]),
        f"const auto& [{csv(f'o{i}' for i in range(len(program.outputs)))}] = outputs;",
        *gradient_checks(program),
    ]
