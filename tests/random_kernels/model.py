"""Runs a random kernel without OpenCL: it becomes a Python generator, which yields where work-items meet."""

import itertools
import math
import traceback
from types import SimpleNamespace

from random_kernels import runtime
from random_kernels.datatypes import Type
from random_kernels.runtime import Moment, Undefined
from random_kernels.syntax import Action

MAX_JUMPS = 4000  # in one call, by one work-item
_FILE = "<model>"


class Translation:
    """Python has no goto: a function is a loop over numbered blocks, and a jump names the block to go on with."""

    def __init__(self, functions):
        self.lines = []  # text or a jump, with the statement that it came from
        self.blocks, self.count = {}, itertools.count(1)
        for function in functions:
            self._function(function)

    def _emit(self, text, statement=None, depth=3):
        self.lines.append((" " * depth + text, statement, None))

    def _jump(self, target, statement, condition="True"):
        self.lines.append((f"   if {condition}: block = @; continue", statement, target))

    def _mark(self, target):
        self.blocks[target] = next(self.count)
        self._emit(f"if block <= {self.blocks[target]}:", depth=2)
        self._emit("pass")

    def _function(self, function):
        self._emit(f"def {function.name}(item, first=None, second=None, lent=None):", depth=0)
        for line in ["yield from ()", "block = 0", *(each.python for each in function.used_declarations())]:
            self._emit(line, depth=1)
        self._emit(f"for _ in range({MAX_JUMPS}):", depth=1)
        self._mark(function.name)
        self._block(function.body, {})
        self._emit("return")
        self._emit("raise Undefined('no end')", depth=1)

    def _block(self, block, exits):
        for statement in block:
            if isinstance(statement, Action):
                self._emit(statement.text("python"), statement)
            else:
                self._control(statement, exits)

    def _control(self, statement, exits):
        operand = "".join(each.text("python") for each in statement.operands)
        top, middle, end = object(), object(), object()
        match statement.kind:
            case "if":
                self._jump(middle, statement, f"not {operand}")
                self._block(statement.blocks[0], exits)
                self._jump(end, statement)
                self._mark(middle)
                self._block(statement.blocks[1], exits)
            case "for" | "do":
                self._mark(top)
                self._jump(end, statement, f"not {operand}" if statement.kind == "for" else "False")
                self._block(statement.blocks[0], {"break": end, "continue": middle})
                self._mark(middle)
                for step in statement.blocks[1]:
                    self._emit(step.text("python"), statement)
                self._jump(top, statement, operand if statement.kind == "do" else "True")
            case "switch":
                cases = {value: object() for value in statement.detail}
                self._emit(f"selector = {operand}", statement)
                for value in cases.keys() - {None}:
                    self._jump(cases[value], statement, f"selector == {value}")
                self._jump(cases.get(None, end), statement)
                for target, block in zip(cases.values(), statement.blocks, strict=True):
                    self._mark(target)
                    self._block(block, exits | {"break": end})
            case "label":
                self._mark(statement.detail)
            case "return":
                self._emit(f"return {operand}", statement)
            case _:
                self._jump(statement.detail or exits.get(statement.kind, "nowhere"), statement)
        if statement.blocks:
            self._mark(end)

    def code(self):
        texts = []
        for text, statement, target in self.lines:
            if target is not None and target not in self.blocks:
                raise _blame(Undefined("a jump to nowhere"), statement)
            texts.append(text if target is None else text.replace("@", str(self.blocks[target])))
        return compile("\n".join(texts), _FILE, "exec")

    def statement_of(self, error):
        numbers = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == _FILE]
        return self.lines[numbers[-1] - 1][1] if numbers else None


def _blame(error, statement):
    error.statement = statement
    return error


def _grid(size):
    """Every position, with dimension 0 fastest."""
    return [position[::-1] for position in itertools.product(*map(range, size[::-1]))]


def _padded(values, filler):
    return (*(values or ()), filler, filler, filler)[:3]


def _groups(program):
    """Each group's work-items. Without a local size no two are known to share a group."""
    size, full, offset = _padded(program.size, 1), _padded(program.local, 1), _padded(program.offset, 0)
    counts, width = [-(-each // step) for each, step in zip(size, full, strict=True)], program.sub_group_size
    for number, group in enumerate(_grid(counts)):
        local_size = [min(full[d], size[d] - group[d] * full[d]) for d in range(3)]
        total = math.prod(local_size)
        yield [
            SimpleNamespace(
                work_dim=len(program.size),
                global_id=[offset[d] + group[d] * full[d] + local_id[d] for d in range(3)],
                global_offset=offset,
                global_size=size,
                group_id=group,
                num_groups=counts,
                local_id=local_id,
                local_size=local_size,
                sub_group_id=linear // width,
                sub_group_local_id=linear % width,
                sub_group_size=min(width, total - linear // width * width),
                num_sub_groups=-(-total // width),
                moments=dict.fromkeys(("global", "local"), Moment(linear, number, linear // width)),
            )
            for linear, local_id in enumerate(_grid(local_size))
        ]


def _advance(item, answer=None):
    """Runs to the next meeting: its scope, its name, a number that tells it from others, and what the item brings."""
    try:
        item.meeting = item.thread.send(answer)
    except StopIteration:
        item.meeting = ("work_group", "end", 0, None, None)


def _meet(items):
    scope, name, _, detail, _ = items[0].meeting
    if any(item.meeting[:3] != items[0].meeting[:3] for item in items):
        raise Undefined("work-items wait at different places")
    answers = [None] * len(items)
    if name == "barrier":
        counter = "group_barriers" if scope == "work_group" else "sub_group_barriers"
        for item, space in itertools.product(items, detail):
            item.moments[space] = item.moments[space]._replace(**{counter: getattr(item.moments[space], counter) + 1})
    elif name != "end":
        answers = runtime.collective(name, [item.meeting[4] for item in items], Type(detail))
    for item, answer in zip(items, answers, strict=True):
        _advance(item, answer)
    return name != "end"


def _run_group(items, kernel, width):
    for item in items:
        item.thread = kernel(item)
        _advance(item)
    while True:
        for first in range(0, len(items), width):
            while items[first].meeting[0] == "sub_group":
                _meet(items[first : first + width])
        if not _meet(items):
            return


def execute(program):
    """The memory of each buffer after the launch, by name."""
    translation = Translation(program.functions)
    names = dict(vars(runtime))
    exec(translation.code(), names)
    for parameter in program.parameters:
        names[parameter.name] = parameter.in_model(names)
    try:
        for items in _groups(program):
            names |= {each.name: each.in_model(names) for each in program.parameters if each.space == "local"}
            _run_group(items, names[program.functions[-1].name], program.sub_group_size)
    except (Undefined, NameError) as error:  # the latter reads an unset variable
        raise _blame(Undefined(str(error)), translation.statement_of(error)) from error
    return names
