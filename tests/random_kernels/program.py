"""A random kernel with its parameters and its launch: the form that the shrinker edits and the model runs."""

import struct
from dataclasses import dataclass, replace
from functools import partial

from random_kernels import model, runtime
from random_kernels.case import Case, initial_value
from random_kernels.datatypes import Type
from random_kernels.syntax import substitute, words

RECORD = "typedef struct { uchar tag; uint words[3]; ushort part; ulong wide; } Record;"
RECORD_FORMAT = "B3IHQ"


@dataclass(frozen=True)
class Scalar:
    name: str
    type: Type
    value: int | float | tuple
    space = "private"

    def c(self):
        return f"{self.type} {self.name}"

    def in_model(self, names):
        return self.value

    def description(self, names):
        if self.type.count > 1:
            return {"bytes": struct.pack(f"{self.type.count}{self.type.code}", *self.value).hex()}
        return {"scalar": self.type.scalar, "value": self.value}


@dataclass(frozen=True)
class RecordValue:
    """A struct by value."""

    name: str
    fields: tuple
    space = "private"

    def c(self):
        return f"Record {self.name}"

    def in_model(self, names):
        return runtime.Private(struct.pack(RECORD_FORMAT, *self.fields))

    def description(self, names):
        return {"bytes": struct.pack(RECORD_FORMAT, *self.fields).hex()}


@dataclass(frozen=True)
class Buffer:
    name: str
    type: Type
    space: str = "global"
    written: bool = True
    pattern: str = "noise"
    salt: int = 0
    edge: str | None = "end"
    restrict: bool = False

    def c(self):
        constness = "" if self.written or self.space == "constant" else "const "
        return f"{self.space} {constness}{self.type} *{'restrict ' * self.restrict}{self.name}"

    def in_model(self, names):
        initial = partial(initial_value, self.type, self.pattern, self.salt)
        if self.written:
            return runtime.Memory("global", initial, low=0)
        limit = 2000 if self.space == "constant" else runtime.MAX_INDEX
        return runtime.Input("global", initial, -limit, limit)

    def touched(self, names):
        """The indices that the buffer must have."""
        indices = [0, *names[self.name].values]
        return range(min(indices), max(indices) + 1)

    def description(self, names):
        touched = self.touched(names)
        contents = {"pattern": self.pattern, "salt": self.salt, "range": [touched.start, touched.stop]}
        return {"scalar": self.type.scalar, "count": self.type.count, "edge": self.edge, **contents}


@dataclass(frozen=True)
class Alias:
    """A second argument inside an earlier buffer, `shift` elements from its start."""

    name: str
    buffer: Buffer
    shift: int
    space = "global"

    @property
    def type(self):
        return self.buffer.type

    def c(self):
        return f"global {self.type} *{self.name}"

    def in_model(self, names):
        memory = names[self.buffer.name]
        memory.values[self.shift] = memory.initial(self.shift)  # a sub-buffer cannot be empty
        return runtime.Shifted(memory, self.shift)

    def description(self, names):
        return {"inside": self.buffer.name, "offset": self.shift * self.type.bits // 8}


@dataclass(frozen=True)
class LocalArray:
    name: str
    type: Type
    length: int
    is_argument: bool
    space = "local"

    def c(self):
        return f"local {self.type} *{self.name}"

    def in_model(self, names):
        return runtime.Memory("local", None, 0, self.length - 1)

    def description(self, names):
        return {"local": self.length * self.type.count * self.type.bits // 8}


@dataclass(frozen=True)
class Program:
    functions: tuple  # the kernel is the last
    parameters: tuple
    size: tuple
    local: tuple | None
    offset: tuple | None
    options: str
    sub_group_size: int

    def with_changes(self, changes):
        """See `substitute`. Functions that nothing calls any more go too."""
        functions, called = [], {self.functions[-1].name}
        for function in reversed(self.functions):
            if function.name in called:
                functions.insert(0, replace(function, body=substitute(function.body, changes)))
                called |= words("\n".join(functions[0].c_body()))
        return replace(self, functions=tuple(functions))

    def case(self):
        """Runs the model, which raises `Undefined` unless the kernel has one right result."""
        names = model.execute(self)
        bodies = [function.c_body() for function in self.functions]
        used = words("\n".join(line for body in bodies for line in body)) | {"result"}
        used |= {each.buffer.name for each in self.parameters if isinstance(each, Alias) and each.name in used}
        parameters = [each for each in self.parameters if each.name in used]
        arguments = [each for each in parameters if getattr(each, "is_argument", True)]
        source = self._source(bodies, parameters, arguments, names)
        descriptions = {each.name: each.description(names) for each in arguments}
        case = Case(source, self.options, self.size, self.local, self.offset, descriptions)
        buffers = case.buffers(case.arguments())
        for name, array in buffers.items():
            for index, value in names[name].values.items():
                array[index - descriptions[name]["range"][0]] = value
        case.expect(buffers)
        return case

    def _source(self, bodies, parameters, arguments, names):
        *helpers, kernel = self.functions
        lines = []
        for helper, body in zip(helpers, bodies, strict=False):
            head = ", ".join(["uint first, int second, uint *lent", *(each.c() for each in parameters)])
            lines += [f"{helper.attributes}uint {helper.name}({head}) {{", *body, "}"]
        lines.append(f"{kernel.attributes}kernel void {kernel.name}({', '.join(each.c() for each in arguments)}) {{")
        for each in parameters:
            if each not in arguments:
                lines.append(f"    local {each.type} {each.name}[{each.length}];")
            elif isinstance(each, Buffer) and (start := each.touched(names).start):
                lines.append(f"    {each.name} += {-start};")
        text = "\n".join([*lines, *bodies[-1], "}", ""])
        text = text.replace("ARGUMENTS", ", ".join(each.name for each in parameters))
        views = sorted(word for word in words(text) if word.startswith("any_"))
        head = [f"typedef {view.removeprefix('any_')} __attribute__((may_alias)) {view};" for view in views]
        return "\n".join(["#pragma OPENCL FP_CONTRACT OFF", *head, *[RECORD] * ("Record" in text), text])
