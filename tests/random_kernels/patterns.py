"""Random statements in the patterns that the optimiser looks for, with whatever else between their parts."""

from random_kernels import operations as op
from random_kernels.datatypes import INT, UINT, WIDE
from random_kernels.operations import assign, binary, cast, chain, element, literal, loop, update, when
from random_kernels.scope import Level
from random_kernels.statements import Statements


class PatternStatements(Statements):
    def _touch(self, scope, output, slot):
        """Reads or writes one of the item's own slots, by either name of its buffer."""
        place = self.expressions(scope).place_in(output, slot)
        if self.random.random() < 0.4:
            return self.observe(place.load())
        return [place.store(self.expressions(scope).convert(self.function.hash, place.type))]

    def make_fields(self, scope):
        """Neighbouring elements, which may be joined into one access unless something stands in the way."""
        make, buffer, output = self.expressions(scope), self.pick(self.plan.inputs), self.pick(self.plan.outputs)
        start, count = self.function.declare(self.pick(WIDE)), self.pick([2, 3, 4, 6, 9])
        statements = [assign(start, binary(make.index(self.pick([0, 0, 1])), "*", count))]
        for _ in range(self.random.randint(3, 9)):
            if self.random.random() < 0.4:
                statements += self.observe(element(buffer, binary(start, "+", self.random.randrange(count))).load())
            else:
                statements += self._touch(scope, output, literal(self.random.randrange(output.slots)))
        return statements

    def make_row_walk(self, scope):
        """Each item goes along a row of its own."""
        output, counter = self.pick(self.plan.outputs), self.function.declare(self.pick([INT, UINT]))
        length = self.pick([self.plan.bounds[1], binary(self.plan.strides[1], "+", 7)])
        row = chain(self.expressions(scope).index(0), "*", length, "+", counter)
        body = self.observe(element(self.pick(self.plan.inputs), row).load())
        end = op.builtin("min", cast(length, counter.type), 19)
        if self.random.random() < 0.5:
            end = op.builtin("min", end, output.slots)
            body += self._touch(scope, output, counter) + self._touch(scope, output, self.pick([counter, literal(0)]))
        return loop(assign(counter, 0), binary(counter, "<", end), update(counter, "+", 1), body)

    def make_turned(self, scope):
        """Contiguous along the second dimension."""
        positions = self.function.positions
        if len(positions) < 2:
            return None
        index = chain(positions[0], "*", self.pick([9, 16, 33, self.expressions(scope).bound()]), "+", positions[1])
        return self.observe(element(self.pick(self.plan.inputs), index).load())

    def make_unflatten(self, scope):
        """A row and a column from one id, with checks at the edges."""
        function, type = self.function, self.pick(WIDE)
        width, row, column = self.pick([32, 33, 48, 64, *self.plan.bounds]), *(function.declare(type) for _ in "yx")
        flat = cast(binary(cast(function.x, INT), "-", self.pick([0, 0, 5, 40])), type)
        body = self.observe(element(self.pick(self.plan.inputs), chain(row, "*", 70, "+", column)).load())
        body += self.block(scope.nested(Level.ITEM).knowing(row, Level.ITEM).knowing(column, Level.ITEM), 1)
        inside = op.logical(binary(column, ">", 0), "&&", binary(row, "<", self.pick([2, 9])))
        return [assign(row, binary(flat, "/", width)), assign(column, binary(flat, "%", width)), when(inside, body)]
