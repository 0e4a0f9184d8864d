#!/usr/bin/env python3
"""usage: reference.py [--write]

docs/reference.md holds each public name with its signatures, the comments above its declarations, and its options
or members. This checks that every name has a comment and a section and that the page is current, or writes the page.
"""

import difflib
import re
import sys
from fnmatch import fnmatch
from pathlib import Path

from declarations import Declaration, declarations_in

ROOT = Path(__file__).resolve().parents[2]
INCLUDE = ROOT / "include/statigrad"
PAGE = ROOT / "docs/reference.md"
ONLY_REFUSING = ("misnamed_options", "axis_arguments")
# Only an optimizer uses these members of a plugin, and the row of `Plugin` explains them.
PLUGIN_HOOKS = ("elementwise", "apply", "keeps_state", "flush", "checkpoint")
SENTINELS = {"as_kernel": "By default the kernel", "no_padding": "By default none"}

# A title, the page that explains it, and the headers. A header goes to the first section that names it.
SECTIONS = [
    ("Hold data", "tensors", "tensor/tensor tensor/* model/weight model/scalar model/generator support/*"),
    ("Evaluate and train", "training", "eval/predict eval/train eval/grad eval/compile expr/state"),
    ("Write a layer", "layers", "expr/layer model/model model/*"),
    ("Use ready-made layers", "layers", "nn/linear nn/convolution nn/pooling nn/normalization nn/*"),
    ("Compute element by element", "operators", "ops/arithmetic ops/compare ops/pointwise ops/piecewise ops/power "
     "ops/exponential ops/trigonometric ops/hyperbolic ops/gamma ops/rounding ops/remainder ops/standard_names "
     "ops/activation"),
    ("Reduce and sort", "operators", "ops/reduce ops/product ops/argmax ops/variance ops/norm ops/softmax ops/cumsum "
     "ops/sorting"),
    ("Reshape, slice and index", "operators", "ops/reshape ops/permute ops/broadcast ops/slice ops/run_time_shapes "
     "ops/concat ops/pad ops/roll ops/diagonal ops/indexing"),
    ("Make ranges and random numbers", "operators", "ops/iota ops/ranges ops/full_like ops/one_hot ops/random "
     "ops/multinomial"),
    ("Multiply, convolve and attend", "operators", "ops/matmul ops/einsum ops/vector_products ops/convolution "
     "ops/im2col ops/max_pool ops/resample ops/grid_sample ops/attention ops/rotary"),
    ("Measure a loss", "operators", "ops/loss ops/cross_entropy"),
    ("Optimize", "training", "optim/presets optim/lbfgs optim/optimizer optim/*"),
    ("Load batches", "training", "data/*"),
    ("Solve and decompose", "linalg", "ops/linalg/* transforms/conjugate_gradient"),
    ("Use complex numbers and Fourier transforms", "fft", "fft/complex fft/*"),
    ("Differentiate and map functions", "derivatives", "transforms/derivatives transforms/vmap ops/stop_gradient "
     "eval/gradcheck"),
    ("Loop and branch", "control-flow", "transforms/* eval/any_expr"),
    ("Look into a model", "inspection", "inspect/* ops/named tensorboard/* graph/shape_error"),
    ("Save and load", "files", "io/model io/checkpoint io/*"),
    ("Import and export ONNX", "onnx", "onnx/save onnx/*"),
    ("Share memory with your code", "embedding", "interop/* dlpack/* ops/strided_leaf"),
    ("Use a GPU or a cluster", "gpu", "gpu/* mpi/*"),
    ("Add your own ops and types", "custom-ops", "ops/custom* ops/primitive ops/shape_rule expr/* eval/laws"),
]  # fmt: skip

INTRODUCTION = """# Reference

Every public name of `namespace statigrad`. A parameter without a type takes any array: a tensor, a weight, an
expression, a number or [one of your own](embedding.md#your-arrays), unless its name says that it is something else.
Give `options` by name, in the order listed, as in `conv2d<{.stride = 2, .padding = 1}>(x, w)`.
The last column names the header to include, where `statigrad.hpp` is not enough.
`tests/structure/reference.py --write` makes this page from the headers.

Later releases keep these names working, through `statigrad.hpp` and the headers that the manual tells you to include.
These may change:

- the other headers' paths, whatever is in `detail`, and the name of the namespace `outside_adl`;
- members whose names begin with `statigrad_` or `Statigrad`, those of `Dim`, and template parameters not shown here;
- the position of an option: new ones may come anywhere in a list.
"""


def split_default(parameter: str) -> tuple[str, str]:
    declarator, _, default = parameter.partition(" = ")
    return declarator, default


def name_in(parameter: str) -> str:
    return re.split(r"[ .&*]", split_default(parameter)[0])[-1]


def plain(text: str) -> str:
    return re.sub(r"\b(detail|statigrad|ir|std::filesystem)::", "", text)


def spell_template(own: Declaration) -> str:
    """The parameters that a user gives: those that are neither deduced nor the library's own."""
    shown = []
    for parameter in own.template:
        (declarator, default), name = split_default(parameter), name_in(parameter)
        is_deduced = any(re.search(rf"\b{name}\b", split_default(each)[0]) for each in own.parameters)
        if name == "Options":
            shown.append("options")
        elif not (is_deduced or default == "void" or "RunTimeShape" in declarator or name in ("", "class")):
            shown.append(name + "..." * ("..." in declarator) + (f" = {plain(default)}" if default else ""))
    return f"<{', '.join(shown)}>" if shown else ""


def spell_parameter(parameter: str, own: Declaration) -> str:
    (declarator, default), name = split_default(parameter), name_in(parameter)
    if "bool_constant" in declarator:
        return "keepdim?"
    kind = re.sub(r"^const (?!char)|&|\.(?!\.*>)", "", declarator.removesuffix(name)).strip()
    is_generic = any(re.search(rf"\b{name_in(each)}\b", kind) for each in own.template) or "auto" in kind
    # A few ops take their one operand as a pack, so that a function of the user's wins against them.
    is_pack = declarator.endswith(f"... {name}") and not re.match(r"const X&\.\.\. (x|labels)", declarator)
    says_nothing = is_generic or "detail::" in kind or plain(kind).lower().endswith(name)
    spelled = name if says_nothing else f"{plain(kind)} {name}".strip()
    return spelled + "..." * is_pack + (f" = {plain(default)}" if default else "")


def signature_of(own: Declaration, name: str) -> str:
    if own.kind not in ("function", "macro"):
        return name + spell_template(own)
    parameters = ", ".join(spell_parameter(each, own) if each != "..." else "members..." for each in own.parameters)
    # The operands that a function takes as one pack are named in its comment, or else are two.
    if parameters == "operands...":
        call = re.search(rf"`{own.name}(?:<.*?>)?\((.*?)\)`", own.comment)
        parameters = call[1] if call else "a, b"
    parameters = re.sub(r", (\w+)\?", r"[, \1]", parameters)
    return f"{name}{spell_template(own)}({parameters})"


def include_for(header: str) -> str:
    folder = "linalg" if header.startswith(("ops/linalg/", "transforms/conjugate_gradient")) else header.split("/")[0]
    return f"`{folder}.hpp`<br>" if (INCLUDE / f"{folder}.hpp").exists() else ""


def with_lines(text: str) -> str:
    """The indented lines of a comment are a list, each of a name, a gap, and what it is."""
    listed = re.sub(r" ?\n(.+?)(?:  +(.+?))?\n ?", lambda m: f"\n`{m[1]}`: {m[2]}\n" if m[2] else f"\n{m[1]}\n", text)
    return re.sub(r"\n+", "<br>", listed)


class Reference:
    def __init__(self) -> None:
        self.problems: list[str] = []
        self.by_header = {
            str(path.relative_to(INCLUDE).with_suffix("")): list(declarations_in(path))
            for path in sorted(INCLUDE.glob("*/**/*.hpp"))
            if path.stem not in ONLY_REFUSING and not path.is_relative_to(INCLUDE / "backend")
        }
        everything = [own for declarations in self.by_header.values() for own in declarations]
        self.types = {own.name: own for own in everything if own.kind in ("struct", "using")}
        self.public = [own for own in everything if self.is_public(own)]

    @staticmethod
    def is_public(own: Declaration) -> bool:
        return "detail" not in own.namespace + own.name and (own.namespace != "" or own.kind == "macro")

    @staticmethod
    def qualified(own: Declaration) -> str:
        return re.sub(r"statigrad(::|$)|(::)?outside_adl", "", own.namespace).removesuffix("::") + "::" + own.name

    def spell_field(self, own: Declaration, argument: str = "") -> str:
        default = own.rest
        if copied := re.fullmatch(r"(\w+)\{\}\.(\w+)", default):
            default = next(each.rest for each in self.types[copied[1]].members if each.name == copied[2])
        if chosen := re.fullmatch(r"\w+ \? (.*) : (.*)", default):
            default = chosen[1 if argument == "true" else 2]
        note = re.sub(r"(?<!\.)\.$", "", own.comment.replace("Stands for", "By default")) or SENTINELS.get(default, "")
        is_computed = re.search(r"sizeof|\(.*[A-Z:]|\w\(\)", default)
        is_placeholder = is_computed or note.startswith(("By default", "It must be given"))
        spelled = f"`{own.name}`" if is_placeholder or not default else f"`{own.name} = {plain(default)}`"
        return spelled + (f" ({note[0].lower()}{note[1:]})" if note else "")

    def options_of(self, own: Declaration) -> str:
        found = re.search(r"detail::(\w+Options)(?:<(.*?)>)?", " ".join(own.template + own.parameters))
        if not found:
            return ""
        options = self.types[found[1]]
        if options.kind == "using":
            options = self.types[re.findall(r"\w+", options.rest)[0]]
        fields = (each for each in options.members if each.kind == "variable")
        return "Options: " + ", ".join(self.spell_field(each, found[2]) for each in fields) + "."

    def members_of(self, own: Declaration) -> str:
        if own.kind == "enum":
            return "Values: " + ", ".join(f"`{value}`" for value in own.rest.split(", ")) + "."
        is_plugin = any(each.name in ("elementwise", "apply") for each in own.members)
        spelled = [
            self.spell_field(each) if each.kind == "variable" else f"`{signature_of(each, each.name)}`"
            for each in own.members
            if each.kind in ("variable", "function", "using")
            and not re.search(r"detail::(Filling|\w*Probe)", "".join(each.parameters))
            and not re.match(r"[Ss]tatigrad|std$|~|forward$", each.name)
            and not (is_plugin and each.name in PLUGIN_HOOKS)
            and not (
                each.name in (own.name, "operator=")
                and re.fullmatch(rf"(const )?{own.name}&+.*|", "".join(each.parameters))
            )
        ]
        return "Members: " + ", ".join(dict.fromkeys(spelled)) + "." if spelled and own.name != "Dim" else ""

    def row(self, first: Declaration, header: str) -> str:
        name = self.qualified(first).removeprefix("::")
        # Complex operands, and those of mixed types, have overloads that say nothing new.
        overloads = [first] + [
            own
            for other, declarations in self.by_header.items()
            for own in declarations
            if self.is_public(own) and self.qualified(own) == self.qualified(first)
            if other.startswith("fft/") == header.startswith("fft/") and own.template[-2:] != ["class A", "class B"]
        ]
        spelled = dict.fromkeys(signature_of(own, name) for own in overloads)
        signatures = [each for each in spelled if not any(other.startswith(each[:-1] + "[") for other in spelled)]
        comments = dict.fromkeys(own.comment for own in overloads)
        text = " ".join(filter(None, [*comments, self.options_of(first), self.members_of(first)]))
        source = f"{include_for(header)}[source](../include/statigrad/{header}.hpp)"
        cells = ["<br>".join(f"`{each}`" for each in signatures), with_lines(text), source]
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    def page(self) -> str:
        lines, left, seen = [INTRODUCTION], list(self.by_header), set()
        lines += [f"- [{title}](#{title.lower().replace(',', '').replace(' ', '-')})" for title, _, _ in SECTIONS]
        for title, guide, patterns in SECTIONS:
            lines += [
                "",
                f"## {title}",
                "",
                f"See [the guide]({guide}.md).",
                "",
                "| name | what it is | |",
                "|---|---|---|",
            ]
            for pattern in patterns.split():
                for header in [header for header in left if fnmatch(header, pattern)]:
                    left.remove(header)
                    for own in filter(self.is_public, self.by_header[header]):
                        if own.comment and self.qualified(own) not in seen:
                            seen.add(self.qualified(own))
                            lines.append(self.row(own, header))
        missing = [own.name for own in self.public if self.qualified(own) not in seen]
        self.problems += [f"{name} has no comment, or is in no section" for name in missing]
        return "\n".join(lines) + "\n"


def main() -> int:
    reference = Reference()
    page = reference.page()
    if sys.argv[1:] == ["--write"]:
        PAGE.write_text(page)
    faults = [*reference.problems, *difflib.unified_diff(PAGE.read_text().splitlines(), page.splitlines(), lineterm="")]
    print(*faults, sep="\n", end="\n" * bool(faults))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
