"""Random statements that need no other work-item. Each maker returns a run of them, or None where it does not fit."""

from dataclasses import replace

from random_kernels import operations as op
from random_kernels.datatypes import CHAR, FLOAT, INT, LONG, UCHAR, UINT, ULONG, USHORT, WIDE
from random_kernels.expressions import Expressions
from random_kernels.operations import assign, binary, cast, chain, element, literal, loop, update, when
from random_kernels.scope import Level
from random_kernels.syntax import Action, Control, Declaration, Expression

MAX_DEPTH = 4
_NESTING = {"branch", "guard", "loop", "sweep", "pointer_walk", "switch", "tangle", "late_use", "exchange", "unflatten"}
_LOOSE_FORMS = (
    "drift * 0.75f + $0 * $1",
    "$0 * $1 - drift * $0 * 0.01f",
    "mad($0, 0.3f, drift) / (1.5f + fabs($1))",
    "sin(drift + $0) * $1 + 0.1f",
    "exp(-fabs($0) * 0.01f) + sqrt(fabs(drift * $1))",
    "log(1.0f + fabs(drift)) * $0 + rsqrt(2.0f + $1 * $1)",
    "dot((float4)($0, $1, drift, 0.3f), (float4)(0.1f, 0.7f, 0.2f, $1))",
    "native_recip(3.0f + fabs($0)) + fmin(drift, $1) * 1.1f",
)
_ATOMIC_RESULTS = {"add": "{} + {}", "inc": "{} + 1", "sub": "{} - {}", "and": "{} & {}", "or": "{} | {}"}
_ATOMIC_RESULTS |= {"xor": "{} ^ {}", "min": "min({}, {})", "max": "max({}, {})"}


class Statements:
    def __init__(self, function, budget):
        self.function, self.plan, self.budget = function, function.plan, budget
        self.random, self.pick = self.plan.random, self.plan.random.choice

    def expressions(self, scope, level=Level.ITEM):
        return Expressions(self.function, scope, level)

    def some_level(self, scope):
        levels = [Level.GROUP, Level.ITEM, Level.GROUP if scope.level == Level.GROUP else Level.ITEM]
        return self.pick(levels + [Level.SUB_GROUP] * ("sub_groups" in self.plan.features))

    def some_value(self, scope, type):
        level = self.pick([Level.GROUP, Level.ITEM, Level.ITEM, Level.ITEM])
        return self.expressions(scope, level).value(type, self.pick([1, 1, 2, 2, 3]))

    def block(self, scope, length=None):
        statements = []
        for _ in range(length or self.pick([1, 1, 2, 2, 3, 4])):
            if scope.unplaced_labels and scope.jumps[scope.unplaced_labels[-1]] == scope.level and self.pick([0, 0, 1]):
                statements.append(Control("label", detail=scope.unplaced_labels.pop()))
            if self.budget <= 0:
                return statements or self.make_observe(scope)
            self.budget -= 1
            made = None
            while made is None:
                kind = self.plan.choose("statement")
                if kind not in _NESTING or scope.depth < MAX_DEPTH:
                    made = getattr(self, f"make_{kind}")(scope)
            statements += made
        return statements

    def observe(self, value):
        """Folds every bit of a value into the work-item's hash."""
        if value.type.count > 1:
            return [each for n in range(value.type.count) for each in self.observe(op.swizzle(value, [n]))]
        if value.type.is_real:
            value = op.reinterpret(value, UINT if value.type == FLOAT else ULONG)
        if value.type.bits == 64:
            value = binary(cast(value, ULONG), "%", 4294967291)
        return [assign(self.function.hash, chain(self.function.hash, "*", 31, "+", cast(value, UINT)))]

    def make_observe(self, scope):
        if self.random.random() < 0.5:
            return self.observe(self.expressions(scope).load(self.pick([1, 2, 2, 3])))
        return self.observe(self.some_value(scope, self.pick(WIDE)))

    def _variable(self, scope, wanted=lambda known: True):
        found = [each for each in scope.known if each.is_variable and each.level >= scope.level and wanted(each)]
        return self.pick(found) if found else None

    def make_assign(self, scope):
        if not (known := self._variable(scope)):
            return None
        make = self.expressions(scope, min(known.level, self.some_level(scope)))
        if known.is_index:
            return [self.pick([assign(known.value, make.index()), update(known.value, "+", self.pick([1, 2, -1]))])]
        value = make.value(known.value.type, self.pick([0, 1, 2, 3]))
        operator = "+" if value.type.is_real or not value.type.signed else "^"
        return [self.pick([assign(known.value, value), update(known.value, operator, value)])]

    def make_component(self, scope):
        if not (known := self._variable(scope, lambda each: each.value.type.count > 1)):
            return None
        name, type = known.value.c, known.value.type
        positions = self.random.sample(range(type.count), self.pick([1, 1, 2]))
        value = self.expressions(scope, known.level).value(type * len(positions))
        c = f"{name}.s{''.join(map(str, positions))} = $0"
        return [Action(c, f"{name} = with_components({name}, {positions}, $0)", (value,))]

    def _store(self, scope, place):
        value = self.some_value(scope, place.type)
        if not place.type.is_real and self.random.random() < 0.5:
            value = binary(place.load(), "^", value)
        return [place.store(value)]

    def make_store(self, scope):
        return self._store(scope, self.expressions(scope).own_place())

    def make_private_store(self, scope):
        return self._store(scope, self.expressions(scope).private_place())

    def make_vector_store(self, scope):
        if "vectors" not in self.plan.features:
            return None
        count, position = self.plan.run_length, cast(self.function.linear, ULONG)
        value = self.some_value(scope, self.plan.runs.type * count)
        return [Action(f"vstore{count}($1, $0, runs)", "runs.store_vector(item, $0, $1)", (position, value))]

    def make_record_store(self, scope):
        make = self.expressions(scope)
        if self.random.random() < 0.7:
            return self._store(scope, make.record_place("records", 3))
        c, source = "records[$1]", "records.load(item, '4Q', 32 * within($1, 0, 2))"
        if self.random.random() < 0.3:
            c, source = "given", "given.load(item, '4Q', 0)"
        python = f"records.store(item, '4Q', 32 * within($0, 0, 2), {source})"
        return [Action(f"records[$0] = {c}", python, (make.index_below(3), make.index_below(3)))]

    def make_loose(self, scope):
        if not self.function.is_kernel or "loose" not in self.plan.features:
            return None
        c = f'{{ _Pragma("OPENCL FP_CONTRACT ON") drift = {self.pick(_LOOSE_FORMS)}; }}'
        return [Action(c, "$0, $1", (self.some_value(scope, FLOAT), self.some_value(scope, FLOAT)))]

    def make_atomic(self, scope):
        if "atomics" not in self.plan.features:
            return None
        buffer, kind = self.pick([self.plan.counters, self.plan.bins or self.plan.counters]), self.plan.atomic_kind
        operands = (self.expressions(scope).index_below(8), self.some_value(scope, buffer.type))
        c = f"atomic_{kind}(&{buffer.name}[$0]{'' if kind == 'inc' else ', $1'})"
        new = Expression(*[f"({_ATOMIC_RESULTS[kind].format('old', 'operand')})"] * 2, (), LONG)
        change = cast(new, buffer.type).text("python")
        python = f"{buffer.name}.atomic(item, $0, '{kind}', lambda old, operand=$1: {change})"
        if buffer.name not in self.plan.tallied:
            return [Action(c, python, operands)]
        # Whatever the order, the changes in the squares of a counter add up to the same: this checks what is returned.
        wide = new.c.replace("old", "(long)old").replace("operand", "(long)operand")
        c = f"{{ {buffer.type} operand = $1, old = {c.replace('$1', 'operand')}; uint now = {wide}; "
        c += "atomic_add(tally, now * now - (uint)old * (uint)old); }"
        python = f"operand = $1; old = {python}; "
        python += f"tally.atomic(item, 0, 'add', lambda sum: (sum + {change} ** 2 - old**2) % 2**32)"
        return [Action(c, python, operands)]

    def make_branch(self, scope):
        level = self.some_level(scope)
        condition, inner = self.expressions(scope, level).condition(self.pick([1, 1, 2, 3])), scope.nested(level)
        return [when(condition, self.block(inner), self.block(inner) if self.random.random() < 0.4 else ())]

    def make_guard(self, scope):
        """An access that is in bounds only under its condition."""
        make, index = self.expressions(scope), self.function.declare(self.pick([*WIDE, INT, UCHAR, USHORT]))
        start = assign(index, binary(make.index(self.pick([0, 0, 1])), "-", self.pick([0, 0, 1, 2, 5, 17])))
        body = self.observe(element(self.pick(self.plan.inputs), index).load())
        body += self.block(scope.nested(Level.ITEM).knowing(index, Level.ITEM))
        return [start, when(make.in_range(index, make.bound()), body)]

    def loop_scope(self, scope, level):
        inner = scope.nested(level)
        return replace(inner, jumps=scope.jumps | {"break": inner.level, "continue": inner.level})

    def make_loop(self, scope):
        level = self.some_level(scope)
        make, counter = self.expressions(scope, level), self.function.declare(self.pick([*WIDE, INT, INT, CHAR]))
        few = self.pick([literal(self.random.randint(1, 5)), self.plan.strides[1], cast(make.index_below(5), INT)])
        if level == Level.ITEM and self.random.random() < 0.7:
            few = cast(binary(make.value(UINT, 1), "%", self.pick([3, 5])), INT)
        start = self.pick([0, 0, cast(make.index(0), counter.type)]) if counter.type != CHAR else 0
        end = self.function.declare(counter.type)
        set_end = assign(end, binary(start, "+", cast(few, counter.type)) if start else few)
        forms = [
            (start, binary(counter, self.pick(["<", "<", "<=", "!="]), end), update(counter, "+", 1)),
            (start, binary(counter, "<", end), update(counter, "+", 2)),
            (few, binary(counter, ">", 0), update(counter, "-", 1)),
            (binary(few, "*", 3), binary(counter, ">", 0), update(counter, ">>", 1)),
        ]
        first, condition, step = self.pick(forms[:1] + forms)
        kind = "do" if "!=" not in condition.c and step is not forms[2][2] and self.pick([0, 0, 0, 1]) else "for"
        if self.random.random() < 0.2:
            condition = op.logical(condition, "&&", make.condition(1))
        # Work-items may leave a loop of uniform bounds at different times.
        inner = self.loop_scope(scope, self.pick([level, level, Level.ITEM])).knowing(counter, level)
        statements = [set_end, *loop(assign(counter, first), condition, step, self.block(inner), kind)]
        if self.random.random() < 0.4:
            statements += self.block(scope.knowing(counter, inner.level), 1) + self.observe(counter)
        return statements

    def make_sweep(self, scope):
        """The loops of real kernels: down a column, or over an array in steps of the launch's or the group's size."""
        function, make = self.function, self.expressions(scope)
        counter, buffer = function.declare(self.pick(WIDE)), self.pick(self.plan.inputs)
        if self.random.random() < 0.5:
            level, first, stride, end = Level.GROUP, 0, 1, self.pick([literal(9), binary(self.plan.strides[1], "+", 6)])
            index = chain(counter, "*", make.bound(), "+", make.index(self.pick([0, 0, 1])))
        else:
            sweeps = [(function.linear, function.total)]
            first, stride = self.pick(sweeps + ([(function.local_linear, function.items)] if self.plan.grouped else []))
            level, index, end = Level.ITEM, counter, chain(stride, "*", self.pick([1, 2, 5]), "+", self.pick([0, 3]))
        body = self.observe(element(buffer, index).load())
        if self.random.random() < 0.5:
            body += self.block(self.loop_scope(scope, self.pick([level, Level.ITEM])).knowing(counter, level))
        return loop(assign(counter, first), binary(counter, "<", end), update(counter, "+", stride), body)

    def make_pointer_walk(self, scope):
        make, name = self.expressions(scope, self.some_level(scope)), f"p{next(self.plan.numbers)}"
        self.function.declarations.append(Declaration(name, f"global const uint *{name} = in0;", f"{name} = 0"))
        start = Action(f"{name} = in0 + $0", f"{name} = $0; in0.load(item, {name})", (make.index(),))
        stride = self.pick([literal(1), make.bound(), self.plan.strides[0], make.index(0)])
        advance = Action(f"{name} += $0", f"{name} += $0; in0.load(item, {name})", (stride,))
        body = self.observe(Expression(f"(*{name})", f"in0.load(item, {name})", (), UINT))
        body += [self.pick([advance, when(self.expressions(scope).condition(1), [advance])])]
        body += self.block(self.loop_scope(scope, Level.ITEM), 1)
        counter = self.function.declare(INT)
        condition = binary(counter, "<=", cast(make.index_below(4), INT))
        return [start, *loop(assign(counter, 0), condition, update(counter, "+", 1), body)]

    def make_switch(self, scope):
        level = self.some_level(scope)
        make, inner = self.expressions(scope, level), scope.nested(level)
        inner = replace(inner, jumps=scope.jumps | {"break": inner.level})
        selector = binary(cast(self.pick([make.index(1), make.value(UINT, 1)]), UINT), "%", self.pick([3, 5, 7]))
        values = self.random.sample([None, *range(6)], self.random.randint(2, 5))
        cases = [tuple(self.block(inner, 1) + [Control("break")] * self.pick([0, 1, 1])) for _ in values]
        return [Control("switch", (selector,), tuple(cases), tuple(values))]

    def leave(self):
        """What ends the function."""
        function = self.function
        if not function.is_kernel:
            return [Control("return", (function.hash,))]
        stores = [element(self.plan.result, function.linear).store(function.hash)]
        if "loose" in self.plan.features:
            stores.append(element(self.plan.loose, function.linear).store(function.loose))
        return [*stores, Control("return")]

    def make_jump(self, scope, target=None):
        targets = [name for name, level in scope.jumps.items() if level >= scope.level]
        targets += [name for name in targets if name != "return"] * 3
        if not targets or (targets == ["return"] and self.pick([0, 1])):
            return None
        target = target or self.pick(targets)
        condition = self.expressions(scope, min(self.some_level(scope), scope.jumps[target])).condition()
        before = self.observe(literal(self.random.randrange(99))) * self.pick([0, 1])
        if target == "return":
            rare = binary(self.expressions(scope, scope.jumps[target]).value(UINT, 1), "%", 3)
            return [when(op.logical(condition, "&&", op.negation(rare)), before + self.leave())]
        if target in ("break", "continue"):
            return [when(condition, [*before, Control(target)])]
        if target not in scope.unplaced_labels:  # backwards, so it must not be taken for ever
            fuel = self.function.declare(INT)
            condition = op.logical(binary(fuel, "<", self.pick([1, 2, 3])), "&&", condition)
            before.append(update(fuel, "+", 1))
        return [when(condition, [*before, Control("goto", detail=target)])]

    def make_tangle(self, scope):
        """Labels anywhere in a region, inside its loops too, and jumps to them from anywhere else."""
        if "goto" not in self.plan.features:
            return None
        inner = scope.nested(self.some_level(scope))
        labels = [f"label{next(self.plan.numbers)}" for _ in range(self.random.randint(1, 3))]
        inner = replace(inner, jumps=scope.jumps | dict.fromkeys(labels, inner.level), unplaced_labels=list(labels))
        self.budget += 4
        statements = self.make_jump(inner, labels[0]) + self.block(inner, 3)
        while inner.unplaced_labels:
            statements += [Control("label", detail=inner.unplaced_labels.pop()), *self.make_observe(inner)]
        return statements + [each for label in labels if self.pick([0, 1]) for each in self.make_jump(inner, label)]

    def make_late_use(self, scope):
        """A variable that is unset on the paths that never read it."""
        flag, late = self.function.declare(INT), self.function.declare(self.pick(WIDE), None)
        condition = self.expressions(scope, self.some_level(scope)).condition()
        setting = when(flag, [assign(late, self.some_value(scope, late.type))])
        return [
            assign(flag, condition),
            setting,
            *self.block(scope.nested(scope.level)),
            when(flag, self.observe(late)),
        ]

    def make_call(self, scope):
        helpers = [helper for helper, level in self.plan.helpers if level >= scope.level]
        if not helpers or scope.in_exchange:
            return None
        name, make = self.pick(helpers).name, self.expressions(scope, self.some_level(scope))
        c, python = f"hash ^= {name}($0, $1, words, ARGUMENTS)", f"hash ^= yield from {name}(item, $0, $1, words)"
        return [Action(c, python, (make.value(UINT, 1), cast(make.index(), INT)))]

    def spread(self, index, type):
        """A value of the type that differs with the index and the work-item."""
        return self.expressions(None).convert(binary(index, "+", self.function.linear), type)

    def over_array(self, array, visit):
        """A loop that gives `visit` each element of a private array, and its index."""
        counter = self.function.declare(INT)
        place = self.expressions(None).private_place(array, counter)
        return loop(
            assign(counter, 0), binary(counter, "<", array.length), update(counter, "+", 1), visit(place, counter)
        )
