"""Reads a module from the text that LLVM prints."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from cruller.ir.body_parser import BodyParser, is_convention
from cruller.ir.metadata import Metadata
from cruller.ir.tokens import Tokens, label_of, name_of
from cruller.ir.types import POINTER, Type, function_type, struct_type
from cruller.ir.values import Function, Global, IRError, Module, Value, Variable

_TOP_LEVEL = re.compile(r"^[^\s;].*", re.MULTILINE)
_GLOBAL_NAME = re.compile(r'@(?:"[^"]*"|[-\w.$]+)')
_TYPE_NAME = re.compile(r'%?"[^"]*"|%[-\w.$]+')
_BLOCK_ADDRESS = re.compile(rf"blockaddress\(({_GLOBAL_NAME.pattern}), (%\"[^\"]*\"|%[-\w.$]+)\)")
_ALIAS = re.compile(r"= (?:[a-z_()]+ )*(?:alias|ifunc) ")
_LINKAGE_WORDS = re.compile(
    r"private|internal|available_externally|(linkonce|weak)(_odr)?|common|appending|extern(al|_weak)"
    r"|dso_\w+|default|hidden|protected"
)


def parse_module(text: str) -> Module:
    return ModuleSource(text).module()


class ModuleSource:
    """Indexes a module's text once, so that parts of it can be parsed at a cost in their own size.

    `functions` and `variables` give the span of each name's text; `defined` has the functions with a body.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.functions: dict[str, tuple[int, int]] = {}
        self.variables: dict[str, tuple[int, int]] = {}
        self.defined: set[str] = set()
        self.named_metadata: dict[str, Metadata] = {}
        self._target = {"datalayout": "", "triple": ""}
        self._other_lines: list[str] = []
        self._aliases: set[str] = set()
        self._types: dict[str, str | Type] = {}
        self._groups: dict[str, str | tuple[str, ...]] = {}
        self._nodes: dict[int, str | Metadata] = {}
        self._labels: dict[str, list[str]] = {}  # by function, the blocks whose addresses are taken
        for function, block in _BLOCK_ADDRESS.findall(text) if "blockaddress(" in text else ():
            self._labels.setdefault(name_of(function), []).append(block)
        at = 0
        while match := _TOP_LEVEL.search(text, at):
            with self._located(match.start()):
                at = self._index(match[0].rstrip(), match.start())

    def _index(self, line: str, start: int) -> int:
        end = start + len(line)
        left, _, right = line.partition(" = ")
        if line[0] == "!" and left[1:].isdigit():
            self._nodes[int(left[1:])] = right
        elif line[0] == "!":
            self.named_metadata[left[1:]] = Metadata(right, self.node)
        elif line[0] == "%":
            self._types[left] = right.removeprefix("type ")
        elif line.startswith("attributes "):
            self._groups[left.split()[1]] = right[1:-1]
        elif line.startswith("target "):
            self._target[left.split()[1]] = right.strip('"')
        elif line.startswith(("@", "define ", "declare ")) and (token := _GLOBAL_NAME.search(line)):
            name = name_of(token[0])
            if line.startswith("define "):
                end = self.text.index("\n}", start) + 2
                self.defined.add(name)
            if line[0] == "@" and _ALIAS.match(line, token.end() + 1):
                self._aliases.add(name)
                self._other_lines.append(line)
            else:
                (self.variables if line[0] == "@" else self.functions)[name] = start, end
        elif line.startswith(("source_filename", "module asm", "$")):
            self._other_lines.append(line)
        else:
            raise IRError(f"unexpected {line[:40]!r}")
        return end

    @contextmanager
    def _located(self, start: int, tokens: Tokens | None = None) -> Iterator[None]:
        try:
            yield
        except (IRError, ValueError, LookupError, TypeError, RecursionError) as error:
            if isinstance(error, IRError) and str(error).startswith("line "):
                raise
            line = self.text.count("\n", 0, start) + 1 + (tokens.lines_read if tokens else 0)
            reason = error if isinstance(error, IRError) else f"malformed IR ({error})"
            raise IRError(f"line {line}: {reason}") from None

    def node(self, number: int) -> Metadata:
        found = self._nodes[number]
        if isinstance(found, str):
            found = self._nodes[number] = Metadata(found, self.node)
        return found

    def _plain_tokens(self, text: str) -> Tokens:
        return Tokens(text, self._named_type, lambda token, type: Value(type))

    def parse_type(self, text: str) -> Type:
        """The type that a text starts with."""
        return self._plain_tokens(text).type()

    def _named_type(self, token: str) -> Type:
        found = self._types[token]
        if isinstance(found, str):
            found = self._types[token] = struct_type(()) if found == "opaque" else self._plain_tokens(found).type()
        return found

    def _spelled(self, line: str) -> str:
        """The line with its structs written out, since the module will have no names for them."""
        return _TYPE_NAME.sub(lambda name: self._named_type(name[0]).text if name[0] in self._types else name[0], line)

    def _attribute_group(self, token: str) -> tuple[str, ...]:
        found = self._groups[token]
        if isinstance(found, str):
            tokens, words = self._plain_tokens(found), []
            while tokens.peek() != "\n":
                words.append(tokens.word())
            found = self._groups[token] = tuple(words)
        return found

    def references(self, name: str) -> set[str]:
        """The functions and variables that one of them names, found without parsing it."""
        start, end = self.functions.get(name) or self.variables[name]
        names = {name_of(token) for token in set(_GLOBAL_NAME.findall(self.text, start, end)[1:])}
        return {name for name in names if name in self.functions or name in self.variables}

    def module(self, roots: Iterable[str] | None = None, bodies: bool = True) -> Module:
        """A new module with all that `roots` reach, or everything. Without `bodies`, functions are only declared."""
        module = Module()
        module.triple, module.data_layout = self._target["triple"], self._target["datalayout"]
        module.named_metadata, module.other_lines = (
            dict(self.named_metadata),
            list(map(self._spelled, self._other_lines)),
        )
        self.load(module, [*self.variables, *self.functions] if roots is None else roots, bodies)
        return module

    def load(self, module: Module, roots: Iterable[str], bodies: bool = True) -> None:
        """Adds `roots` and all that they reach to a module. Where it has a name already, its own definition
        stays, and a function that it only declares takes the body from here."""
        _Loader(self, module, bodies).load(roots)


class _Loader:
    def __init__(self, source: ModuleSource, module: Module, bodies: bool) -> None:
        self.source, self.module, self.bodies = source, module, bodies
        self.seen: dict[str, Global] = {}
        self.pending: list[tuple[Global, Tokens, int, list[str]]] = []

    def load(self, roots: Iterable[str]) -> None:
        for root in roots:
            self.find(root)
        while self.pending:
            value, tokens, start, argument_tokens = self.pending.pop()
            with self.source._located(start, tokens):
                if isinstance(value, Function):
                    body = BodyParser(value, tokens, argument_tokens, self.source.node, self.source._attribute_group)
                    body.parse()
                    for token in self.source._labels.get(value.name, ()):
                        body.block(token).name = label_of(token)
                elif isinstance(value, Variable):
                    self.variable_tail(value, tokens)

    def find(self, name: str) -> Global:
        if name in self.seen:
            return self.seen[name]
        source, present = self.source, self.module.globals.get(name)
        if name in source._aliases:
            present = Global(POINTER, name)
        elif name not in source.functions and name not in source.variables:
            raise IRError(f"@{name} is used but never declared")
        elif present is None or (isinstance(present, Function) and not present.blocks and name in source.defined):
            start, end = source.functions.get(name) or source.variables[name]
            if name in source.defined and not self.bodies:
                end = source.text.index("\n", start)
            tokens = Tokens(source.text[start:end], source._named_type, lambda token, _: self.find(name_of(token)))
            with source._located(start, tokens):
                if name in source.variables:
                    present = self.variable_head(name, tokens, start)
                else:
                    present = self.function_head(name, tokens, start)
        self.seen[name] = present
        return present

    def attachments(self, tokens: Tokens) -> list[tuple[str, Metadata]]:
        found = []
        while tokens.peek()[0] == "!":
            found.append((tokens.next()[1:], self.source.node(int(tokens.next()[1:]))))
        return found

    def variable_head(self, name: str, tokens: Tokens, start: int) -> Variable:
        tokens.at, words, space = 2, [], 0
        while tokens.peek() not in ("global", "constant"):
            if tokens.peek() == "addrspace":
                space = tokens.address_space()
            else:
                words.append(tokens.word())
        read_only = tokens.next() == "constant"
        variable = self.module.globals[name] = Variable(name, tokens.type(), None, space, read_only)
        variable.linkage = " ".join(word for word in words if word != "externally_initialized")
        self.pending.append((variable, tokens, start, []))
        return variable

    def variable_tail(self, variable: Variable, tokens: Tokens) -> None:
        if tokens.peek() not in (",", "\n") and tokens.peek()[0] != "#":
            variable.initializer = tokens.value(variable.value_type)
        while tokens.take(","):
            if tokens.take("align"):
                variable.alignment = int(tokens.next())
            elif tokens.peek()[0] == "!":
                variable.metadata = [*variable.metadata, *self.attachments(tokens)]
            else:
                variable.suffix += ","
                while tokens.peek() not in (",", "\n") and tokens.peek()[0] != "#":
                    variable.suffix += " " + tokens.word()
        if tokens.peek()[0] == "#":
            variable.attributes = self.source._attribute_group(tokens.next())

    def function_head(self, name: str, tokens: Tokens, start: int) -> Function:
        has_body = tokens.next() == "define"
        metadata, words, result = self.attachments(tokens), tokens.words_before_type(), tokens.type()
        tokens.next()
        tokens.expect("(")
        parameters = []
        while tokens.peek() not in ("...", ")"):
            type, attributes = tokens.type(), tokens.attributes_before_value()
            parameters.append((type, attributes, tokens.next() if tokens.peek()[0] == "%" else ""))
            tokens.take(",")
        signature = function_type(result, [type for type, _, _ in parameters], tokens.take("..."))
        tokens.expect(")")

        function = self.seen[name] = self.module.declare(name, result, signature.parameters, signature.variadic)
        for argument, (_, attributes, token) in zip(function.arguments, parameters, strict=True):
            argument.name = "" if not token or token[1:].isdigit() else name_of(token)
            argument.attributes = [word for word in attributes if not word.startswith("byval(")]
            for word in set(attributes) - set(argument.attributes):
                argument.by_value = self.source._plain_tokens(word[len("byval(") :]).type()
        linkage = [word for word in words if _LINKAGE_WORDS.fullmatch(word)]
        function.linkage = " ".join(linkage)
        function.convention = next(filter(is_convention, words), "")
        function.result_attributes = tuple(w for w in words if w not in linkage and w != function.convention)
        function.attributes, function.suffix = [], ""
        while (token := tokens.peek()) not in ("{", "\n") and token[0] != "!":
            if token.endswith("unnamed_addr"):
                function.unnamed_address = tokens.next()
            elif token[0] == "#":
                function.attributes += self.source._attribute_group(tokens.next())
            elif not self.module.triple.startswith("spir") and tokens.take("personality"):  # kernels cannot throw
                personality = tokens.typed_value()
                function.personality = personality if self.bodies else None
            elif token in ("personality", "prefix", "prologue"):
                raise IRError(f"functions with a {token} are not supported")
            else:
                function.suffix += " " + tokens.word()
        function.metadata = metadata + self.attachments(tokens)
        if has_body and self.bodies:
            tokens.expect("{")
            self.pending.append((function, tokens, start, [token for _, _, token in parameters]))
        return function
