"""Writes the IR as LLVM's text."""

import re
from collections.abc import Iterable, Sequence

from cruller.ir.constants import Aggregate, BlockAddress, Constant, Expression, MetadataOperand
from cruller.ir.metadata import Metadata, escape
from cruller.ir.ops import BINARY, CALLS, CASTS, Op
from cruller.ir.types import VOID, ArrayType, FunctionType, StructType, VectorType
from cruller.ir.values import Block, Function, Global, Instruction, Module, Value, Variable

_PLAIN_NAME = re.compile(r"[-a-zA-Z$._][-a-zA-Z$._0-9]*")


def print_module(module: Module) -> str:
    return Printer().module(module)


def print_instruction(instruction: Instruction) -> str:
    printer = Printer()
    if hasattr(instruction, "block"):
        printer.name_locals(instruction.function)
    return printer.instruction(instruction)


def local_name(block: Block) -> str:
    """How a block is named when its function is printed."""
    printer = Printer()
    printer.name_locals(block.function)
    return printer.names[block]


def _quoted(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else f'"{escape(name.encode(errors="surrogateescape"))}"'


def _words(words: Iterable[str]) -> str:
    return "".join([f"{word} " for word in words if word])


class _Names(dict[Value, str]):
    """Spells constants and globals on first use."""

    def __missing__(self, value: Value) -> str:
        if isinstance(value, Constant):
            text = value.text or self._compound(value)
        elif isinstance(value, Global):
            text = f"@{_quoted(value.name)}"
        else:
            text = f"%<{value.name or 'unplaced'}>"
        self[value] = text
        return text

    def typed(self, values: Iterable[Value]) -> str:
        return ", ".join([f"{value.type.text} {self[value]}" for value in values])

    def _compound(self, value: Constant) -> str:
        type, operands = value.type, value.operands
        if isinstance(value, Expression):
            source = f"{value.element_type}, " if value.op is Op.GEP else ""
            target = f" to {type}" if value.op in CASTS else ""
            return f"{value.op} {_words(value.flags)}({source}{self.typed(operands)}{target})"
        if isinstance(value, BlockAddress):
            return f"blockaddress({self[operands[0]]}, %{_quoted(value.label)})"
        assert isinstance(value, Aggregate)
        if isinstance(type, VectorType):
            if operands.count(operands[0]) == len(operands):
                return f"splat ({self.typed(operands[:1])})"
            return f"<{self.typed(operands)}>"
        if isinstance(type, ArrayType):
            return f"[{self.typed(operands)}]"
        text = f"{{ {self.typed(operands)} }}"
        return f"<{text}>" if isinstance(type, StructType) and type.packed else text


class Printer:
    def __init__(self) -> None:
        self.names = _Names()
        self.node_numbers: dict[Metadata, int] = {}
        self.nodes: list[Metadata] = []
        self.attribute_groups: dict[str, int] = {}

    def number(self, node: Metadata) -> int:
        if node not in self.node_numbers:
            self.node_numbers[node] = len(self.nodes)
            self.nodes.append(node)
        return self.node_numbers[node]

    def group(self, attributes: Sequence[str]) -> str:
        if not attributes:
            return ""
        return f" #{self.attribute_groups.setdefault(' '.join(attributes), len(self.attribute_groups))}"

    def attachments(self, nodes: Iterable[tuple[str, Metadata]], separator: str) -> str:
        return "".join([f"{separator} !{kind} !{self.number(node)}" for kind, node in nodes])

    def module(self, module: Module) -> str:
        lines = [f'target datalayout = "{module.data_layout}"'] if module.data_layout else []
        lines += [f'target triple = "{module.triple}"'] if module.triple else []
        lines += module.other_lines
        lines += map(self.variable, module.variables)
        lines += [f"\n{self.function(value)}" for value in module.globals.values() if isinstance(value, Function)]
        lines += ["", *(f"attributes #{number} = {{ {text} }}" for text, number in self.attribute_groups.items())]
        lines += [f"!{name} = {node.render(self.number)}" for name, node in module.named_metadata.items()]
        # Rendering a node appends those that it refers to.
        lines += [f"!{number} = {node.render(self.number)}" for number, node in enumerate(self.nodes)]
        return "\n".join(lines) + "\n"

    def variable(self, variable: Variable) -> str:
        space = f"addrspace({variable.space})" if variable.space else ""
        text = _words([variable.linkage, space, "constant" if variable.read_only else "global"])
        text += self.names.typed([variable.initializer]) if variable.initializer else variable.value_type.text
        text += variable.suffix + (f", align {variable.alignment}" if variable.alignment else "")
        text += self.attachments(variable.metadata, ",") + self.group(variable.attributes)
        return f"{self.names[variable]} = {text}"

    def name_locals(self, function: Function) -> None:
        values: list[Value] = list(function.arguments)
        for block in function.blocks:
            values.append(block)
            values += block.contents()
        names, taken, count = self.names, set(), 0
        for index, value in enumerate(values):
            if name := value.name:
                while name in taken:
                    name = f"{name}.{index}"
                taken.add(name)
                names[value] = f"%{_quoted(name)}"
            elif value.type is not VOID:
                names[value] = f"%{count}"
                count += 1

    def function(self, function: Function) -> str:
        self.name_locals(function)
        parameters = []
        for argument in function.arguments:
            by_value = f"byval({argument.by_value})" if argument.by_value else ""
            parameters.append(f"{_words([argument.type.text, by_value, *argument.attributes])}{self.names[argument]}")
        head = _words([function.linkage, function.convention, *function.result_attributes])
        head += f"{function.signature.result} {self.names[function]}"
        head += f"({', '.join(parameters + ['...'] * function.signature.variadic)})"
        head += f" {function.unnamed_address}".rstrip() + self.group(function.attributes) + function.suffix
        if function.personality:
            head += f" personality {self.names.typed([function.personality])}"
        attachments = self.attachments(function.metadata, "")
        if function.is_declaration:
            return f"declare{attachments} {head}"
        lines = [f"define {head}{attachments} {{"]
        for block in function.blocks:
            lines.append(f"{self.names[block][1:]}:")
            for instruction in block.contents():
                line = "  " + self.instruction(instruction)
                if instruction.location and instruction.op is not Op.DEBUG_RECORD:
                    line += f", !dbg !{self.number(instruction.location)}"
                if instruction.metadata and instruction.op is not Op.DEBUG_RECORD:
                    line += self.attachments(instruction.metadata.items(), ",")
                lines.append(line)
        return "\n".join(lines) + "\n}"

    def instruction(self, instruction: Instruction) -> str:
        text = self.operation(instruction)
        return text if instruction.type is VOID else f"{self.names[instruction]} = {text}"

    def operation(self, instruction: Instruction) -> str:
        op, operands, names = instruction.op, instruction.operands, self.names
        flags = _words(instruction.flags) if instruction.flags else ""
        if op in BINARY or op in ("icmp", "fcmp"):
            left, right = operands
            predicate = instruction.predicate and instruction.predicate + " "
            return f"{op} {flags}{predicate}{left.type.text} {names[left]}, {names[right]}"
        if op in CALLS:
            return self.call(instruction)
        if op == "phi":
            pairs = ", ".join([f"[ {names[value]}, {names[block]} ]" for value, block in instruction.incoming])
            return f"phi {flags}{instruction.type.text} {pairs}"
        typed = names.typed(operands)
        if op in CASTS:
            return f"{op} {flags}{typed} to {instruction.type.text}"
        ordering = instruction.ordering and " " + instruction.ordering
        tail = ordering + (f", align {instruction.alignment}" if instruction.alignment else "")
        match op:
            case "getelementptr":
                return f"{op} {flags}{instruction.element_type.text}, {typed}"
            case "load":
                return f"load {ordering and 'atomic '}{flags}{instruction.type.text}, {typed}{tail}"
            case "store":
                return f"store {ordering and 'atomic '}{flags}{typed}{tail}"
            case "alloca":
                return f"alloca {instruction.element_type.text}{typed and ', ' + typed}{tail}"
            case "atomicrmw":
                return f"atomicrmw {flags}{instruction.predicate} {typed}{tail}"
            case "extractvalue" | "insertvalue":
                return f"{op} {typed}, {', '.join(map(str, instruction.indices))}"
            case "va_arg":
                return f"va_arg {typed}, {instruction.type}"
            case "ret":
                return f"ret {typed or 'void'}"
            case "switch":
                cases = "".join([f"    {names.typed(operands[at : at + 2])}\n" for at in range(2, len(operands), 2)])
                return f"switch {names.typed(operands[:2])} [\n{cases}  ]"
            case "indirectbr":
                return f"indirectbr {names.typed(operands[:1])}, [{names.typed(operands[1:])}]"
            case "landingpad":
                kinds = ["filter" if isinstance(clause.type, ArrayType) else "catch" for clause in operands]
                clauses = [f"{kind} {names.typed([clause])}" for kind, clause in zip(kinds, operands, strict=True)]
                return " ".join([op, instruction.type.text, *instruction.flags, *clauses])
            case "#dbg":
                record = instruction.metadata["record"].render(self.number)
                return record.format(*(names.typed([operand]) for operand in operands))
        return f"{op} {flags}{typed}".rstrip() + tail

    def call(self, call: Instruction) -> str:
        arguments, callee = call.arguments, call.operands[-1]
        for argument in arguments:
            if type(argument) is MetadataOperand:
                self.names[argument] = f"!{self.number(argument.node)}"
        if any(call.argument_attributes):
            extras = [*call.argument_attributes, *[()] * len(arguments)]
            pairs = zip(arguments, extras, strict=False)
            typed = ", ".join([f"{value.type.text} {_words(words)}{self.names[value]}" for value, words in pairs])
        else:
            typed = self.names.typed(arguments)
        signature = call.element_type
        shown = signature if isinstance(signature, FunctionType) and signature.variadic else call.type
        head = f"{call.op} "
        if call.flags or call.convention or call.result_attributes:
            marker = [flag for flag in call.flags if flag.endswith("tail")]
            flags = [flag for flag in call.flags if flag not in marker]
            head = _words([*marker, call.op, *flags, call.convention, *call.result_attributes])
        text = f"{head}{shown.text} {self.names[callee]}({typed}){self.group(call.attributes)}"
        if call.op is Op.INVOKE:
            normal, unwind = call.operands[-3:-1]
            text += f" to label {self.names[normal]} unwind label {self.names[unwind]}"
        return text
