"""Finds the declarations in a header, with their comments. It relies on clang-format: each starts a line, at the
indentation of its scope."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

BRACKETS = {"(": ")", "<": ">", "{": "}", "[": "]"}


@dataclass
class Declaration:
    name: str
    kind: str  # "function", "variable", "macro", or the keyword: "struct", "class", "enum", "using" or "concept"
    template: list[str]
    parameters: list[str]  # of a function or a macro
    rest: str  # what follows `=`, or an enum's values
    comment: str
    namespace: str = ""
    members: list["Declaration"] = field(default_factory=list)


def enclosed(text: str) -> tuple[list[str], str]:
    """The parts between the commas of the bracket that starts the text, and what follows that bracket."""
    parts, closers, start = [], [], 1
    for position, letter in enumerate(text):
        if letter in BRACKETS:
            closers.append(BRACKETS[letter])
        elif letter == closers[-1]:
            closers.pop()
        if not closers or (letter == "," and len(closers) == 1):
            parts.append(text[start:position].strip())
            start = position + 1
        if not closers:
            break
    return [part for part in parts if part], text[start:].strip()


def parse(statement: str, comment: str) -> Declaration | None:
    text = re.sub(r"\[\[.*?\]\] ?|/\*|\*/", "", statement)
    template: list[str] = []
    if text.startswith("template <"):
        template, text = enclosed(text.removeprefix("template "))
    if macro := re.match(r"#define (STATIGRAD_(?!DETAIL)\w+)\(", text):
        return Declaration(macro[1], "macro", [], enclosed(text[macro.end() - 1 :])[0], "", comment)
    if re.match(r"#|STATIGRAD_|static_assert|friend |using namespace", text) or re.search(r"= delete|\) -> \w+<", text):
        return None
    if named := re.match(r"(struct|class|using|concept|enum)(?: class)? (\w+)(.*)", text):
        kind, name, rest = named.groups()
        is_announced = kind in ("struct", "class") and rest == ";" and not comment
        rest = rest[rest.index("{") + 1 : rest.index("}")].strip() if kind == "enum" and "}" in rest else rest
        return None if rest.startswith("<") or is_announced else Declaration(name, kind, template, [], rest, comment)
    head = re.sub(
        r"decltype\(auto\)|[\w:]+<[^<>]*(sizeof\.\.\.\(\w+\)| != .*)> |std::function<.*>|explicit\(.*\) (?=\w+\()",
        "auto ",
        text,
    )
    if function := re.match(r"[^=({]*?(operator ?(?:\(\)|[^(]+)|[\w:~]+)\(", head):
        parameters = enclosed(head[function.end() - 1 :])[0]
        return Declaration(function[1], "function", template, parameters, "", comment)
    if variable := re.match(r"[^=({]* (\w+)(?: = (.*)|\{.*|);?$", head.removesuffix(";").removesuffix(" =")):
        return Declaration(variable[1], "variable", template, [], variable[2] or "", comment)
    return None


def statements(lines: list[str], indent: str) -> Iterator[tuple[str, str, int]]:
    """Each statement at this indentation up to its body, with its comment and the number of its last line."""
    comment: list[str] = []
    parts: list[str] = []
    optional = "None"  # A pack of at most one parameter gets a question mark.
    for number, line in enumerate(lines):
        code, _, remark = (part.strip() for part in line.partition("///<"))
        code = re.sub(r"\s+// .*", "", code)
        if not parts:
            if line.startswith(f"{indent}/// "):
                said = line.strip().removeprefix("/// ")
                comment.append(f"\n{said.strip()}\n" if said.startswith(" ") else said)
            if not re.match(rf"{indent}[\w\[#~]", line):
                comment = comment if line.strip().startswith("//") else []
                continue
        if at_most_one := re.match(r"requires\(sizeof\.\.\.\((\w+)\) <= 1", code):
            optional = at_most_one[1]
        if not code.startswith("requires") or code.endswith(("{", ";")):
            parts.append(re.sub(rf"\b{optional}&&\.\.\. (\w+)", rf"{optional} \1?", code))
        if (
            code.endswith(("{", ";"))
            or code.startswith(("#", "STATIGRAD_"))
            or re.search(r"([)}] |const |^)\{.*\}$", code)
        ):
            yield " ".join(parts), " ".join([*comment, remark]).strip(), number
            comment, parts, optional = [], [], "None"


def members_of(body: list[str], is_public: bool) -> list[Declaration]:
    members = []
    for statement, comment, number in statements(body, "  "):
        labels = [line for line in body[:number] if re.match(" (public|private|protected):", line)]
        if (labels[-1] == " public:" if labels else is_public) and (member := parse(statement, comment)):
            members.append(member)
    return members


def declarations_in(header: Path) -> Iterator[Declaration]:
    lines = header.read_text().splitlines()
    scopes: list[str] = []
    namespaces, last_opening = [], ""
    for line in lines:
        if opened := re.match(r"(?:inline )?namespace (\S+) \{$", line):
            scopes.append(opened[1])
        elif line.startswith("}  // namespace") or (line == "}" and last_opening.startswith("namespace")):
            scopes = scopes[:-1]
        last_opening = line if line.endswith("{") else last_opening
        namespaces.append("::".join(scopes))
    for statement, comment, number in statements(lines, ""):
        if "namespace " not in statement[:17] and (declaration := parse(statement, comment)):
            declaration.namespace = namespaces[number]
            if declaration.kind in ("struct", "class") and statement.endswith("{"):
                declaration.members = members_of(
                    lines[number + 1 : lines.index("};", number)], declaration.kind == "struct"
                )
            yield declaration
