"""The tree of a random kernel, and its text in OpenCL C.

A leaf of meaning is a pair of templates, one in OpenCL C and one in Python, in which $0, $1... are the operands.
"""

import re
from dataclasses import dataclass, replace

from random_kernels.datatypes import Type


@dataclass(frozen=True, eq=False)
class Template:
    c: str
    python: str
    operands: tuple = ()

    def text(self, language):
        texts = [operand.text(language) for operand in self.operands]
        return re.sub(r"\$(\d+)", lambda match: texts[int(match[1])], getattr(self, language))


@dataclass(frozen=True, eq=False)
class Expression(Template):
    """Has no side effect, and its text needs no parentheses around it."""

    type: Type = None


@dataclass(frozen=True, eq=False)
class Action(Template):
    """A statement after which control goes on."""

    blocks = ()


@dataclass(frozen=True, eq=False)
class Control:
    """A statement that steers control. By `kind`:

    if           operands: the condition; blocks: then, else
    for, do      operands: the condition; blocks: the body, the step (at most one action)
    switch       operands: the selector; blocks: the cases; `detail` holds their values, None for the default
    label, goto  `detail` is the name
    return       operands: the value, if any
    break, continue
    """

    kind: str
    operands: tuple = ()
    blocks: tuple = ()
    detail: object = None


@dataclass(frozen=True)
class Declaration:
    name: str
    c: str
    python: str = ""


@dataclass(frozen=True)
class Function:
    name: str
    declarations: tuple
    body: tuple
    attributes: str = ""

    def used_declarations(self):
        names, used = words("\n".join(c_lines(self.body))), []
        for declaration in reversed(self.declarations):
            if declaration.name in names:
                used.insert(0, declaration)
                names |= words(declaration.c)
        return used

    def c_body(self):
        lines = [declaration.c for declaration in self.used_declarations() if declaration.c]
        return [f"    {line}" for line in [*lines, *c_lines(self.body)]]


def words(text):
    return set(re.findall(r"\w+", text))


def walk(block):
    for statement in block:
        yield statement
        for inner in statement.blocks:
            yield from walk(inner)


def substitute(block, changes):
    """The block with each statement among the keys of `changes` replaced by a run of others."""
    result = []
    for statement in block:
        if statement in changes:
            result += changes[statement]
        else:
            blocks = tuple(substitute(inner, changes) for inner in statement.blocks)
            result.append(statement if blocks == statement.blocks else replace(statement, blocks=blocks))
    return tuple(result)


def c_lines(block):
    for statement in block:
        if isinstance(statement, Action):
            yield statement.text("c") + ";"
        else:
            yield from _control_lines(statement)


def _control_lines(statement):
    operand = "".join(each.text("c") for each in statement.operands)
    blocks = [[f"    {line}" for line in c_lines(block)] for block in statement.blocks]
    step = "".join(blocks[-1]).strip(" ;") if blocks else ""
    match statement.kind:
        case "if":
            return [f"if ({operand}) {{", *blocks[0], *(["} else {", *blocks[1]] if blocks[1] else []), "}"]
        case "for":
            return [f"for (; {operand}; {step}) {{", *blocks[0], "}"]
        case "do":
            return ["do {", *blocks[0], f"}} while ({step + ', ' if step else ''}{operand});"]
        case "switch":
            heads = ["default:;" if value is None else f"case {value}:;" for value in statement.detail]
            cases = [line for head, lines in zip(heads, blocks, strict=True) for line in [head, *lines]]
            return [f"switch ({operand}) {{", *cases, "}"]
        case "label":
            return [f"{statement.detail}:;"]
        case _:
            return [f"{statement.kind} {statement.detail or operand}".strip() + ";"]
