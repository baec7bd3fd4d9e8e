"""Makes a failing kernel small. Any edit may be tried, since the model refuses those that leave it undefined."""

from dataclasses import replace

from random_kernels.operations import cast, literal
from random_kernels.runtime import Undefined
from random_kernels.syntax import Action, walk


def _simpler(expression):
    """Expressions of the same type that are smaller, and vary among no more work-items."""
    if not expression.operands:
        return
    yield from (literal(value, expression.type) for value in (0, 1))
    for operand in expression.operands:
        if operand.type == expression.type or (operand.type.is_integer and expression.type.is_integer):
            yield cast(operand, expression.type)
    yield from _with_simpler_operand(expression)


def _with_simpler_operand(node):
    for position, operand in enumerate(node.operands):
        for simpler in _simpler(operand):
            yield replace(node, operands=(*node.operands[:position], simpler, *node.operands[position + 1 :]))


def _statements(program):
    """Without the final return of each function."""
    return [statement for function in program.functions for statement in walk(function.body[:-1])]


class _Shrinker:
    def __init__(self, program, fails):
        self.program, self.fails, self.size = program, fails, len(program.case().source)
        self.tried = set()

    def attempt(self, program):
        try:
            case = program.case()
        except Undefined:
            return False
        key = case.source, case.size, case.local, case.offset
        is_smaller = len(case.source) < self.size or program.functions is self.program.functions
        if key in self.tried or not is_smaller:
            return False
        self.tried.add(key)
        if not self.fails(case):
            return False
        self.program, self.size = program, len(case.source)
        return True

    def delete_runs(self):
        length = len(_statements(self.program))
        while length := length // 2:
            position = len(_statements(self.program))
            while position > 0:
                position = max(position - length, 0)
                run = _statements(self.program)[position : position + length]
                self.attempt(self.program.with_changes(dict.fromkeys(run, ())))

    def edit_statements(self, edits):
        position = 0
        while position < len(statements := _statements(self.program)):
            statement = statements[position]
            if not any(self.attempt(self.program.with_changes({statement: edit})) for edit in edits(statement)):
                position += 1

    def reduce_launch(self):
        for changes in [{"offset": None}, {"size": self.program.local or self.program.size}]:
            self.attempt(replace(self.program, **changes))


def shrink(program, fails):
    """A smaller program of whose `Case` `fails` is still true."""
    shrinker, size = _Shrinker(program, fails), None
    while size != shrinker.size:
        size = shrinker.size
        shrinker.delete_runs()
        shrinker.edit_statements(lambda statement: () if isinstance(statement, Action) else statement.blocks)
        shrinker.reduce_launch()
        shrinker.edit_statements(lambda statement: ((each,) for each in _with_simpler_operand(statement)))
    return shrinker.program
