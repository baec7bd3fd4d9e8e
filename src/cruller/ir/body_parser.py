"""Reads the blocks and instructions of one function."""

from collections.abc import Callable

from cruller.ir.constants import Constant, MetadataOperand
from cruller.ir.metadata import Metadata
from cruller.ir.ops import BINARY, CASTS, Op
from cruller.ir.tokens import OPS, Tokens, name_of
from cruller.ir.types import (
    I1,
    LABEL,
    METADATA,
    POINTER,
    VOID,
    Type,
    function_type,
    member_type,
    struct_type,
    vector_type,
)
from cruller.ir.values import Block, Function, Instruction, IRError, Value

_ORDERINGS = frozenset({"syncscope", "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"})


def is_convention(word: str) -> bool:
    return word.endswith("cc") or word.startswith(("cc ", "spir_", "ptx_"))


class BodyParser:
    def __init__(
        self,
        function: Function,
        tokens: Tokens,
        argument_tokens: list[str],
        node: Callable[[int], Metadata],
        attribute_group: Callable[[str], tuple[str, ...]],
    ) -> None:
        self.function, self.tokens, self.node, self.attribute_group = function, tokens, node, attribute_group
        self.locals: dict[str, Value] = dict(zip(argument_tokens, function.arguments, strict=True))
        self.undefined: set[str] = set()
        self.global_value, tokens.named_value = tokens.named_value, self.named_value
        self.first_number = sum(token[1:].isdigit() for token in argument_tokens)

    def named_value(self, token: str, type: Type) -> Value:
        found = self.locals.get(token)
        if found is None:
            if token[0] == "@":
                found = self.global_value(token, type)
            else:
                found = Block(self.function) if type is LABEL else Value(type)
                self.undefined.add(token)
            self.locals[token] = found
        return found

    def block(self, token: str) -> Block:
        block = self.named_value(token, LABEL)
        if not isinstance(block, Block):
            raise IRError(f"{token} is not a block")
        return block

    def start_block(self, token: str) -> Block:
        block = self.block(token)
        self.undefined.discard(token)
        block.name = "" if token[1:].isdigit() else name_of(token)
        self.function.blocks.append(block)
        return block

    def parse(self) -> None:
        tokens, block = self.tokens, None
        while (token := tokens.next()) != "}":
            if token == "\n":
                continue
            if tokens.take(":"):
                block = self.start_block("%" + token)
                continue
            block = block or self.start_block(f"%{self.first_number}")
            if token[0] != "%":
                block.insert(self.instruction(token))
                continue
            tokens.expect("=")
            instruction = block.insert(self.instruction(tokens.next()))
            if not token[1].isdigit():
                instruction.name = name_of(token)
            if token in self.undefined:
                self.undefined.remove(token)
                for user in list(self.locals[token].users):
                    user.replace_operand(self.locals[token], instruction)
            self.locals[token] = instruction
        if self.undefined:
            raise IRError(f"{min(self.undefined)} is used but never defined")

    def instruction(self, word: str) -> Instruction:
        tokens, marker = self.tokens, ()
        if word[0] == "#":
            return self.debug_record(word)
        if word.endswith("tail"):
            marker, word = (word,), tokens.next()  # type: ignore[assignment]
        op = OPS.get(word)
        if op is None:
            raise IRError(f"the instruction {word!r} is not supported")
        tokens.take("atomic")
        flags = marker + tokens.flags()
        instruction = self.operation(op)
        if flags:
            instruction.flags = flags
        if tokens.peek() in _ORDERINGS:
            words = []
            while tokens.peek() in _ORDERINGS:
                words.append(tokens.word())
            instruction.ordering = " ".join(words)
        while tokens.take(","):
            key, value = tokens.next(), tokens.next()
            if key == "align":
                instruction.alignment = int(value)
            elif key == "!dbg":
                instruction.location = self.node(int(value[1:]))
            elif key[0] == "!":
                instruction.metadata = {**instruction.metadata, key[1:]: self.node(int(value[1:]))}
            else:
                raise IRError(f"{key!r} is not supported on {op}")
        tokens.expect("\n")
        return instruction

    def more_operands(self) -> bool:
        tokens = self.tokens
        if tokens.peek() != ",":
            return False
        following = tokens.tokens[tokens.at + 1]
        return following[0] not in "!0123456789" and following != "align" and tokens.take(",")

    def operands(self) -> list[Value]:
        found = [self.tokens.typed_value()]
        while self.more_operands():
            found.append(self.tokens.typed_value())
        return found

    def operation(self, op: Op) -> Instruction:
        tokens = self.tokens
        if op in BINARY or op in ("icmp", "fcmp"):
            predicate = "" if op in BINARY else tokens.next()
            type = tokens.type()
            left = tokens.value(type)
            tokens.expect(",")
            instruction = Instruction(op, type.with_scalar(I1) if predicate else type, (left, tokens.value(type)))
            if predicate:
                instruction.predicate = predicate
            return instruction
        if op in CASTS:
            operand = tokens.typed_value()
            tokens.expect("to")
            return Instruction(op, tokens.type(), (operand,))
        match op:
            case "call" | "invoke":
                return self.call(op)
            case "landingpad":
                return self.landing_pad()
            case "load":
                type = tokens.type()
                tokens.expect(",")
                return Instruction(op, type, (tokens.typed_value(),))
            case "getelementptr" | "alloca":
                element_type = tokens.type()
                operands = self.operands() if self.more_operands() else []
                type = operands[0].type if op is Op.GEP else POINTER
                for operand in operands:
                    type = operand.type.with_scalar(type.scalar) if operand.type.scalar is not operand.type else type
                instruction = Instruction(op, type, operands)
                instruction.element_type = element_type
                return instruction
            case "phi":
                return self.phi()
            case "switch":
                operands = self.operands()
                tokens.expect("[")
                while not tokens.take("]"):
                    operands += [] if tokens.take("\n") else self.operands()
                return Instruction(op, VOID, operands)
            case "indirectbr":
                address = tokens.typed_value()
                tokens.at += 2
                return Instruction(op, VOID, [address, *tokens.value_list("]")])
            case "ret":
                return Instruction(op, VOID, () if tokens.take("void") else self.operands())
            case "unreachable" | "fence":
                return Instruction(op, VOID)
            case "va_arg":
                operand = tokens.typed_value()
                tokens.expect(",")
                return Instruction(op, tokens.type(), (operand,))
        predicate = tokens.next() if op is Op.ATOMICRMW else ""
        operands, indices = self.operands(), []
        while tokens.peek() == "," and tokens.tokens[tokens.at + 1].isdigit():
            tokens.at += 1
            indices.append(int(tokens.next()))
        instruction = Instruction(op, _result_type(op, operands, indices), operands)
        if predicate or indices:
            instruction.predicate, instruction.indices = predicate, tuple(indices)
        return instruction

    def phi(self) -> Instruction:
        tokens = self.tokens
        type, values, blocks = tokens.type(), [], []
        while tokens.take("["):
            values.append(tokens.value(type))
            tokens.expect(",")
            blocks.append(self.block(tokens.next()))
            tokens.expect("]")
            self.more_operands()
        phi = Instruction(Op.PHI, type, values)
        phi.incoming_blocks = tuple(blocks)
        return phi

    def take_continued(self, word: str) -> bool:
        """LLVM starts a new line before some words of an instruction. No label is taken for one."""
        tokens = self.tokens
        at = tokens.at + (tokens.peek() == "\n")
        if tokens.tokens[at] != word or tokens.tokens[at + 1] == ":":
            return False
        tokens.at = at + 1
        return True

    def landing_pad(self) -> Instruction:
        type, is_cleanup, clauses = self.tokens.type(), self.take_continued("cleanup"), []
        while self.take_continued("catch") or self.take_continued("filter"):
            clauses.append(self.tokens.typed_value())
        pad = Instruction(Op.LANDINGPAD, type, clauses)
        pad.flags = ("cleanup",) if is_cleanup else ()
        return pad

    def call(self, op: Op) -> Instruction:
        tokens = self.tokens
        words, result, signature = tokens.words_before_type(), tokens.type(), None
        if tokens.take("("):
            parameters = tokens.type_list(")")
            signature = function_type(result, parameters, tokens.take("...") and tokens.take(")"))
        callee = self.inline_assembly() if tokens.peek() == "asm" else tokens.value(POINTER)
        tokens.expect("(")
        arguments: list[Value] = []
        argument_attributes = []
        while not tokens.take(")"):
            type = tokens.type()
            argument_attributes.append(tokens.attributes_before_value())
            if type is METADATA and tokens.peek().startswith('!"'):
                arguments.append(Constant(type, tokens.next()))
            elif type is METADATA:
                arguments.append(MetadataOperand(self.node(int(tokens.next()[1:]))))
            else:
                arguments.append(tokens.value(type))
            tokens.take(",")
        call = Instruction(op, result, [*arguments, callee])
        call.element_type = signature or function_type(result, [argument.type for argument in arguments])
        call.argument_attributes = tuple(argument_attributes)
        if words:
            call.convention = next(filter(is_convention, words), "")
            call.result_attributes = tuple(word for word in words if word != call.convention)
        if tokens.peek()[0] == "#":
            call.attributes = self.attribute_group(tokens.next())
        if tokens.take("["):
            if call.callee_name != "llvm.assume":
                raise IRError("operand bundles are not supported")
            while tokens.next() != "]":  # On llvm.assume they are only hints.
                pass
        if op is Op.INVOKE:
            if not self.take_continued("to"):
                raise IRError("an invoke needs a block to return to")
            normal = tokens.typed_value()
            tokens.expect("unwind")
            call.set_operands([*arguments, normal, tokens.typed_value(), callee])
        return call

    def inline_assembly(self) -> Value:
        words = []
        while self.tokens.peek() != "(":
            words.append(self.tokens.next())
        return Constant(POINTER, " ".join(words).replace('" , "', '", "'))

    def debug_record(self, word: str) -> Instruction:
        """Keeps the record as a template, with `{}` for each value."""
        tokens, parts, operands = self.tokens, [word], []
        while tokens.peek() != "\n":
            if tokens.at_type():
                operands.append(tokens.typed_value())
                parts.append("{}")
            elif tokens.peek() == "!" and tokens.tokens[tokens.at + 1] == "{":
                tokens.at += 3
                parts.append("!{{}}")
            else:
                parts.append(tokens.next())
        record = Instruction(Op.DEBUG_RECORD, VOID, operands)
        record.metadata = {"record": Metadata("".join(parts).replace(",", ", "), self.node)}
        return record


def _result_type(op: Op, operands: list[Value], indices: list[int]) -> Type:
    match op:
        case "br" | "store" | "resume":
            return VOID
        case "select" | "atomicrmw":
            return operands[1].type
        case "cmpxchg":
            return struct_type([operands[1].type, I1])
        case "extractelement":
            return operands[0].type.scalar
        case "shufflevector":
            return vector_type(operands[0].type.scalar, operands[2].type.lanes)
        case "extractvalue":
            type = operands[0].type
            for index in indices:
                type = member_type(type, index)
            return type
    return operands[0].type
