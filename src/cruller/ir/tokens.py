"""Reads types, constants and attributes from the tokens of LLVM's text."""

import re
from collections.abc import Callable

from cruller.ir import types
from cruller.ir.constants import (
    FALSE,
    TRUE,
    Aggregate,
    BlockAddress,
    Constant,
    Expression,
    Real,
    String,
    Undefined,
    integer,
    zero,
)
from cruller.ir.metadata import unescape
from cruller.ir.ops import CASTS, FAST_MATH_FLAGS, Op
from cruller.ir.types import FloatType, IntType, Type
from cruller.ir.values import IRError, Value

_TOKEN = re.compile(r'[%@!$c]?"[^"]*"|[-\w.$%@!#+]+|;.*|[^ \t\r]')
_SIMPLE_TYPES: dict[str, Type] = {
    type.text: type
    for type in (
        *(types.VOID, types.LABEL, types.METADATA, types.I1, types.I8, types.I16, types.I32, types.I64),
        *(types.HALF, types.FLOAT, types.DOUBLE, *types.OTHER_FLOATS),
    )
}
_FLAGS = FAST_MATH_FLAGS | {
    "nsw",
    "nuw",
    "nusw",
    "exact",
    "disjoint",
    "nneg",
    "samesign",
    "inbounds",
    "volatile",
    "weak",
}
_CONSTANT_WORDS = frozenset({"true", "false", "null", "undef", "poison", "zeroinitializer", "splat", "blockaddress"})
_TYPED_ATTRIBUTES = frozenset({"byval", "sret", "elementtype", "byref", "inalloca", "preallocated"})
OPS = {op.value: op for op in Op}


def name_of(token: str) -> str:
    """`@"a b"` gives `a b`."""
    return unescape(token[2:-1]).decode(errors="surrogateescape") if token[-1] == '"' else token[1:]


def label_of(token: str) -> str:
    """The name of a block whose address is taken. A number would not last."""
    return f"label.{token[1:]}" if token[1:].isdigit() else name_of(token)


class Tokens:
    """A cursor over some lines of text. Each line ends in a newline token."""

    def __init__(self, text: str, named_type: Callable[[str], Type], named_value: Callable[[str, Type], Value]) -> None:
        self.tokens: list[str] = _TOKEN.findall(text)
        if ";" in text:
            self.tokens = [token for token in self.tokens if token[0] != ";"]
        self.tokens += ["\n", "\n"]
        self.at = 0
        self.named_type, self.named_value = named_type, named_value

    @property
    def lines_read(self) -> int:
        return self.tokens[: max(self.at - 1, 0)].count("\n")

    def peek(self) -> str:
        return self.tokens[self.at]

    def next(self) -> str:
        self.at += 1
        return self.tokens[self.at - 1]

    def take(self, token: str) -> bool:
        if self.tokens[self.at] == token:
            self.at += 1
            return True
        return False

    def expect(self, token: str) -> None:
        self.at += 1
        if self.tokens[self.at - 1] != token:
            raise IRError(f"expected {token!r}, found {self.tokens[self.at - 1]!r}")

    def flags(self) -> tuple[str, ...]:
        start = self.at
        while self.tokens[self.at] in _FLAGS:
            self.at += 1
        return tuple(self.tokens[start : self.at])

    def bracketed(self) -> str:
        """The text from a `(` to its partner."""
        start, depth = self.at, 0
        while depth := depth + {"(": 1, ")": -1}.get(self.next(), 0):
            pass
        text = " ".join(self.tokens[start + 1 : self.at - 1])
        return "(" + re.sub(r'("[^"]*")| ([,:)])', lambda m: m[1] or m[2], text) + ")"

    def word(self) -> str:
        """One attribute or keyword, with its argument."""
        word = self.next()
        if word in _TYPED_ATTRIBUTES and self.take("("):
            word += f"({self.type()})"
            self.expect(")")
        elif self.peek() == "(":
            word += self.bracketed()
        elif word in ("align", "cc"):
            word += " " + self.next()
        elif self.take("="):
            word += "=" + self.next()
        return word

    def at_type(self) -> bool:
        token = self.peek()
        simple = token in _SIMPLE_TYPES or token in ("ptr", "target")
        return simple or token[0] in "%<[{" or (token[0] == "i" and token[1:].isdigit())

    def words_before_type(self) -> list[str]:
        words = []
        while not self.at_type():
            words.append(self.word())
        return words

    def attributes_before_value(self) -> tuple[str, ...]:
        words = []
        while ((token := self.peek())[0].isalpha() and token[-1] != '"') or token[0] == '"':
            if token in _CONSTANT_WORDS or token in OPS:
                break
            words.append(self.word())
        return tuple(words)

    def type(self) -> Type:
        token = self.tokens[self.at]
        self.at += 1
        if simple := _SIMPLE_TYPES.get(token):
            return simple
        if token == "ptr":
            return types.pointer_type(self.address_space())
        if token == "<" and self.take("{"):
            fields = self.type_list("}")
            self.expect(">")
            return types.struct_type(fields, packed=True)
        if token in ("<", "["):
            if self.peek() == "vscale":
                raise IRError("scalable vectors are not supported")
            count = int(self.next())
            self.expect("x")
            element = self.type()
            self.expect(">" if token == "<" else "]")
            return types.vector_type(element, count) if token == "<" else types.array_type(element, count)
        if token == "{":
            return types.struct_type(self.type_list("}"))
        if token[0] == "%":
            return self.named_type(token)
        if token == "target":
            return types.opaque_type(token + self.bracketed())
        if token[0] == "i" and token[1:].isdigit():
            return types.int_type(int(token[1:]))
        raise IRError(f"expected a type, found {token!r}")

    def address_space(self) -> int:
        if self.tokens[self.at] != "addrspace":
            return 0
        self.at += 4
        return int(self.tokens[self.at - 2])

    def type_list(self, closer: str) -> list[Type]:
        found = []
        while self.peek() != "..." and not self.take(closer):
            found.append(self.type())
            self.take(",")
        return found

    def typed_value(self) -> Value:
        return self.value(self.type())

    def value_list(self, closer: str) -> list[Value]:
        found = []
        while not self.take(closer):
            found.append(self.typed_value())
            self.take(",")
        return found

    def value(self, type: Type) -> Value:
        token = self.tokens[self.at]
        self.at += 1
        first = token[0]
        if first in "%@":
            return self.named_value(token, type)
        if first in "-0123456789":
            return Real(type, token) if isinstance(type, FloatType) else integer(type, int(token))
        if token in ("true", "false"):
            return TRUE if token == "true" else FALSE
        if token in ("undef", "poison"):
            return Undefined(type, token)
        if token in ("null", "zeroinitializer"):
            return zero(type)
        if token == "splat":
            self.expect("(")
            return Aggregate(type, self.value_list(")") * type.lanes)
        if token == "<" and not isinstance(type, types.VectorType):
            value = self.value(type)
            self.expect(">")
            return value
        if first in "<[{":
            return Aggregate(type, self.value_list({"<": ">", "[": "]", "{": "}"}[token]))
        if token.startswith('c"'):
            return String(unescape(token[2:-1]))
        if token == "blockaddress":
            _, function, _, block, _ = (self.next() for _ in range(5))
            return BlockAddress(self.named_value(function, type), label_of(block))
        if token in OPS:
            return self.expression(OPS[token], type)
        if isinstance(type, IntType) and token.startswith(("u0x", "s0x")):
            return integer(type, int(token[1:], 16))
        raise IRError(f"the constant {token!r} is not supported")

    def expression(self, op: Op, type: Type) -> Constant:
        flags = self.flags()
        if self.peek() == "inrange":  # the part of a table of virtual functions that the address may reach
            flags += (self.word(),)
        self.expect("(")
        if op in CASTS:
            operand = self.typed_value()
            self.expect("to")
            self.type_list(")")
            return Expression(op, type, [operand], flags)
        if op is Op.GEP:
            element_type = self.type()
            self.expect(",")
            return Expression(op, type, self.value_list(")"), flags, element_type)
        return Expression(op, type, self.value_list(")"), flags)
