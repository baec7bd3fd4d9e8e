"""Describes control flow in Graphviz's language, and has Graphviz draw it."""

import subprocess
from collections.abc import Iterator, Sequence
from html import escape

from cruller.frontend.errors import BuildError
from cruller.ir.ops import Op
from cruller.ir.values import Block, Function
from cruller.opt.display import Display

_MOST_COLUMNS, _MOST_LINES = 100, 60


def _line(text: str) -> str:
    return escape(text if len(text) <= _MOST_COLUMNS else text[: _MOST_COLUMNS - 3] + "...") + '<br align="left"/>'


def _edges(block: Block) -> Iterator[tuple[Block, str]]:
    last = block.terminator
    if last.op is Op.SWITCH:
        labels = ["default", *(repr(case).partition(" ")[2] for case in last.operands[2::2])]
    elif last.op is Op.INVOKE:
        labels = ["return", "unwind"]
    else:
        labels = ["true", "false"] if len(last.operands) == 3 else [""] * len(block.successors)
    return zip(block.successors, labels, strict=True)


def _cluster(function: Function, number: int) -> Iterator[str]:
    ids = {block: f"b{number}_{index}" for index, block in enumerate(function.blocks)}
    yield f"subgraph cluster{number} {{ label=<{escape(ascii(function.name)[1:-1])}>"
    for block, (label, *lines) in Display().blocks(function).items():
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES - 2 : -1] = [f"... {len(lines) - _MOST_LINES + 1} more"]
        yield f"{ids[block]} [label=<<b>{_line(label)}</b>{''.join(map(_line, lines))}>]"
        yield from (f'{ids[block]} -> {ids[target]} [label=" {text}"]' for target, text in _edges(block))
    yield "}"


def as_dot(functions: Sequence[Function]) -> bytes:
    """A graph for each function."""
    lines = ["digraph cfg {", 'fontname="monospace"', 'node [shape=box fontname="monospace" fontsize=10]']
    lines.append('edge [fontname="monospace" fontsize=9]')
    lines += [line for number, function in enumerate(functions) for line in _cluster(function, number)]
    return "\n".join([*lines, "}\n"]).encode()


def as_svg(functions: Sequence[Function]) -> bytes:
    try:
        done = subprocess.run(["dot", "-Tsvg"], input=as_dot(functions), capture_output=True)
    except FileNotFoundError:
        raise BuildError("error: --cfg needs the program 'dot': install Graphviz, or write a .dot file") from None
    if done.returncode:
        raise BuildError(f"error: dot failed: {done.stderr.decode(errors='replace')}")
    return done.stdout
