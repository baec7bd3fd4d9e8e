"""The IR as people read it, in a diff or a picture: without metadata, and with names that last from pass to pass."""

import re
from collections.abc import Iterator
from itertools import count

from cruller.ir.ops import Op
from cruller.ir.printer import Printer
from cruller.ir.types import VOID
from cruller.ir.values import Block, Function, Module, Value

_ATTRIBUTE_GROUP = re.compile(r" #\d+$")


class Display:
    """LLVM numbers unnamed values in order, so that one new instruction would change every later line."""

    def __init__(self) -> None:
        self._printer, self._numbers = Printer(), dict[Function, Iterator[int]]()
        self._names: dict[Value, str] = {}

    def _name_locals(self, function: Function) -> None:
        self._printer.name_locals(function)
        numbers = self._numbers.setdefault(function, count())
        for value in (*function.arguments, *(each for block in function.blocks for each in (block, *block.contents()))):
            if not value.name and value.type is not VOID:
                if value not in self._names:
                    self._names[value] = f"%{next(numbers)}"
                self._printer.names[value] = self._names[value]

    def blocks(self, function: Function) -> dict[Block, list[str]]:
        """Each block's label, and then its instructions."""
        self._name_locals(function)
        found = {}
        for block in function.blocks:
            lines = found[block] = [f"{self._printer.names[block][1:]}:"]
            for instruction in block.contents():
                if instruction.op is not Op.DEBUG_RECORD:
                    lines += f"  {_ATTRIBUTE_GROUP.sub('', self._printer.instruction(instruction))}".split("\n")
        return found

    def lines(self, module: Module, only_function: str | None = None) -> list[str]:
        self._printer, lines = Printer(), []
        if not only_function:
            lines += [self._printer.variable(variable).partition(", !")[0] for variable in module.variables]
            lines += [f"declare {function.signature.result} {function}" for function in module.declarations]
        for function in module.functions:
            if only_function in (None, function.name):
                body = [line for block in self.blocks(function).values() for line in block]
                head = f"{function.signature.result} {function}({self._printer.names.typed(function.arguments)})"
                lines += ["", f"define {head} {{", *body, "}"]
        return lines if lines[:1] != [""] else lines[1:]
