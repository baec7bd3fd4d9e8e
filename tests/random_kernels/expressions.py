"""Random expressions. They need only be defined most of the time: the model finds those that are not."""

from dataclasses import replace

from random_kernels import operations as op
from random_kernels.datatypes import CHAR, FLOAT, INT, LONG, NARROW, SHORT, UCHAR, UINT, ULONG, USHORT, WIDE
from random_kernels.operations import Place, binary, cast, chain, choice, element, literal
from random_kernels.scope import Level
from random_kernels.syntax import Expression

VECTORS = (UINT * 2, UINT * 3, UINT * 4, INT * 4, FLOAT * 4, FLOAT * 2, UCHAR * 4, USHORT * 8, ULONG * 2)
COMPARISONS = ("<", "<", "<=", ">", ">=", "==", "!=")


class Expressions:
    """Makes expressions of at most one level, from what a scope knows and a `FunctionPlan` holds."""

    def __init__(self, function, scope, level):
        self.function, self.plan, self.scope, self.level = function, function.plan, scope, level
        self.random, self.pick = self.plan.random, self.plan.random.choice

    def at(self, level):
        return Expressions(self.function, self.scope, min(level, self.level))

    def _known(self, wanted):
        found = [each for each in self.scope.known if each.level <= self.level and wanted(each)]
        closest = [each for each in found if each.level == self.level]
        return self.pick(closest if closest and self.random.random() < 0.75 else found).value if found else None

    def _small(self):
        return self.pick([1, 1, 2, 2, 3, 4, 5, 7, 8, 15, 16, 17, 31, 33, 64])

    def bound(self):
        """Positive, the same for a whole group, and near the size of the launch."""
        if self.random.random() < 0.6:
            return self.pick(self.plan.bounds)
        return literal(self.pick([self._small(), self.random.randint(1, self.plan.size[0] + 2)]))

    def _shift(self):
        return literal(self._small()) if self.random.random() < 0.6 else self.at(Level.GROUP).index(0)

    def index(self, depth=2):
        if depth <= 0 or self.random.random() < 0.15:
            leaf = self._known(lambda each: each.is_index)
            return leaf if self.random.random() < 0.85 else cast(leaf, self.pick(WIDE))
        inner = self.index(depth - 1)
        signed = cast(inner, inner.type if inner.type in (INT, LONG) else self.pick([INT, INT, LONG]))
        match self.plan.choose("index"):
            case "shifted":
                return binary(inner, "+", self._shift())
            case "lowered":
                return binary(signed, "-", cast(self._shift(), signed.type))
            case "summed":
                return binary(signed, self.pick("+-"), cast(self.index(depth - 1), signed.type))
            case "reversed":
                return binary(cast(self.bound(), signed.type), "-", signed)
            case "strided":
                stride = self.pick([2, 2, 3, 4, 5, 8, -1, -2, cast(self.pick(self.plan.strides), signed.type)])
                return binary(signed, "*", stride) if self.random.random() < 0.7 else binary(inner, "<<", 1)
            case "rows":
                row = self.pick([self.at(Level.GROUP).index(0), self.index(0)])
                return chain(row, "*", self.bound(), "+", inner)
            case "narrowed":
                type = self.pick([CHAR, UCHAR, CHAR, UCHAR, SHORT, USHORT])
                return cast(self._near_limit(inner, type), type) if self.random.random() < 0.7 else cast(inner, type)
            case "overflowed":
                return self._overflowed(inner)
            case "clamped":
                return self._clamped(binary(signed, self.pick("+-"), self._small()))
            case "wrapped":
                return binary(binary(self.pick([inner, signed]), "+", self._shift()), "%", self.bound())
            case "masked":
                mask = self.pick([1, 3, 7, 15, 31, 63, 255, -2, -4, -8, -16, 6, 24])
                return binary(binary(inner, self.pick("+-") if mask > 0 else "+", self._shift()), "&", mask)
            case "flipped":
                return binary(inner, self.pick("^^|"), self._shift())
            case "divided":
                return binary(inner, *self.pick([("/", self.bound()), ("/", self._small()), (">>", self.pick([1, 4]))]))
            case "gathered":
                return element(self.pick(self.plan.index_inputs), inner).load()
            case "chosen":
                return choice(self.condition(depth - 1), signed, cast(self.index(depth - 1), signed.type))
            case _:
                return binary(self.value(UINT, depth - 1), "%", self._small())

    def _near_limit(self, index, type):
        """The index moved so that its run of values crosses the end of the type's range."""
        distance = self.random.randint(0, self.plan.size[0])
        return binary(cast(index, ULONG if type.bits == 64 else UINT), "+", type.high - distance)

    def _overflowed(self, index):
        type = self.pick([INT, UINT])
        crossing = cast(cast(self._near_limit(index, type), type), LONG)
        return self.pick(
            [binary(crossing, "%", 251), binary(crossing, ">>", 27), chain(crossing, "+", 1 << 31, "&", 127)]
        )

    def _clamped(self, index):
        last = binary(cast(self.bound(), index.type), "-", 1)
        return self.pick(
            [
                op.builtin("clamp", index, 0, last),
                op.builtin("min", op.builtin("max", index, 0), last),
                op.builtin("min", cast(index, index.type.unsigned), last),
                op.builtin("max", index, self.pick([0, 3])),
                choice(binary(index, "<", 0), 0, choice(binary(index, ">", last), last, index)),
                choice(binary(index, ">", last), binary(index, "-", last), index),
                choice(binary(index, "<", 0), binary(index, "+", last), index),
                op.absolute(index),
            ]
        )

    def in_range(self, index, limit):
        if self.random.random() < 0.5:
            return binary(cast(index, ULONG if index.type.bits == 64 else UINT), "<", limit)
        return op.logical(binary(index, ">=", 0), "&&", binary(index, "<", limit))

    def index_below(self, limit):
        """`limit` is a number or an expression."""
        index = self.at(self.pick([*Level, Level.ITEM])).index(self.pick([0, 1, 2]))
        unsigned, limit = cast(index, UINT), cast(limit, UINT)
        clamped = op.builtin("clamp", cast(index, INT), 0, binary(limit, "-", 1))
        return self.pick([binary(unsigned, "%", limit)] * 3 + [clamped, binary(literal(self._small()), "%", limit)])

    def condition(self, depth=2):
        match self.plan.choose("condition") if depth > 0 else "guard":
            case "guard":
                return binary(self.index(max(depth - 1, 0)), self.pick(COMPARISONS), self.bound())
            case "indices":
                return binary(self.index(depth - 1), self.pick(COMPARISONS), self.index(depth - 1))
            case "range":
                return self.in_range(binary(self.index(depth - 1), "-", self._small()), self.bound())
            case "periodic":
                return chain(self.index(depth - 1), self.pick("%&"), self._small(), self.pick(["==", "!="]), 0)
            case "limit":
                type = self.pick(WIDE + NARROW)
                crossing = cast(cast(self._near_limit(self.index(0), type), type), self.pick([type, type, LONG, ULONG]))
                other = self.pick([self.bound(), type.high - self._small(), type.low + self._small()])
                return binary(crossing, self.pick(COMPARISONS), other)
            case "real":
                return binary(self.value(FLOAT, depth - 1), self.pick(COMPARISONS), self.value(FLOAT, depth - 1))
            case "logical":
                other = self.at(self.pick(list(Level))).condition(depth - 1)
                left, right = self.random.sample([self.condition(depth - 1), other], 2)
                return op.logical(self.pick([left, op.negation(left)]), self.pick(["&&", "||"]), right)
            case _:
                return chain(self.value(UINT, depth), "%", self.pick([2, 3, 5, 19]), self.pick(["==", "!="]), 0)

    def private_place(self, array=None, index=None):
        """An element of a private array: of its own type, of another, or of either of two arrays."""
        arrays = self.function.private_arrays
        array = array or self.pick(arrays)
        size = array.length * array.type.count * array.type.bits // 8
        type, c, memory, operands = array.type, array.name, array.name, ()
        twins = [each for each in arrays if each != array and replace(each, name=c) == array]
        if index is None and self.random.random() < 0.25:
            type = self.pick([UCHAR, SHORT, UINT, ULONG, UINT * 2, UINT * 4])
            c = f"((any_{type} *){c})"
        elif index is None and twins and self.random.random() < 0.3:
            other, operands = self.pick(twins).name, (self.condition(1),)
            c, memory = f"($1 ? {c} : {other})", f"({c} if $1 else {other})"
        stride = type.count * type.bits // 8
        address = f"'{type.count}{type.code}', {stride} * within($0, 0, {size // stride - 1})"
        return Place(type, f"{c}[$0]", memory, address, (index or self.index_below(size // stride), *operands))

    def record_place(self, name, count):
        """A field in an array of `count` structs, or in the one struct if that is None."""
        fields = [("tag", UCHAR, "0"), ("part", USHORT, "16"), ("wide", ULONG, "24")]
        field, type, offset = self.pick(fields + [("words[$0]", UINT, "4 + 4 * within($0, 0, 2)")] * 2)
        operands = (self.index_below(3), self.index_below(count or 1))
        if count is None:
            return Place(type, f"{name}.{field}", name, f"'{type.code}', {offset}", operands)
        address = f"'{type.code}', 32 * within($1, 0, {count - 1}) + {offset}"
        return Place(type, f"{name}[$1].{field}", name, address, operands)

    def own_place(self):
        """Memory that other work-items can reach, in a place that is this one's alone."""
        output = self.pick(self.plan.outputs)
        return self.place_in(output, self.index_below(output.slots))

    def place_in(self, output, slot):
        index = output.index(self.function, cast(slot, INT) if output.slots > 1 else None)
        if output.alias and self.random.random() < 0.5:
            return element(output.alias, index)
        return element(output.buffer, binary(index, "+", output.shift) if output.shift else index)

    def load(self, depth):
        """Of any type."""
        kind, buffer = self.plan.choose("load"), self.pick(self.plan.inputs)
        if kind == "shared" and self.plan.tiles and not self.scope.in_exchange:
            return self.function.tile_place(self.pick(self.plan.tiles), self.index_below(self.function.items)).load()
        if kind == "given":
            return self.record_place("given", None).load()
        if self.level == Level.ITEM and kind in ("private", "record", "own"):
            if kind == "record":
                return self.record_place("records", 3).load()
            return (self.private_place() if kind == "private" else self.own_place()).load()
        index = self.index(depth)
        if kind == "guarded":
            index = binary(index, "-", self.pick([0, 1, 3]))
            if self.level == Level.ITEM and self.random.random() < 0.3:
                array = self.pick(self.function.private_arrays)
                return choice(self.in_range(index, array.length), self.private_place(array, index).load(), 0)
            return choice(self.in_range(index, self.bound()), element(buffer, index).load(), 0)
        if kind == "either":
            operands = (index, self.condition(1))
            return Place(UINT, "($1 ? in0 : in1)[$0]", "(in0 if $1 else in1)", "$0", operands).load()
        if kind == "bytes":
            python = "reinterpret(in0.load(item, $0 >> 2), 'I', '4B')[$0 & 3]"
            return Expression("((global const uchar *)in0)[$0]", python, (index,), UCHAR)
        if kind == "vload" and buffer.type.count == 1:
            count = self.pick([2, 3, 4, 8])
            python = f"{buffer.name}.load_vector(item, $0, {count})"
            return Expression(f"vload{count}($0, {buffer.name})", python, (cast(index, ULONG),), buffer.type * count)
        return element(buffer, index).load()

    def convert(self, value, type):
        """Any value as any type, without undefined conversions."""
        if value.type.count != type.count:
            positions = [self.random.randrange(value.type.count) for _ in range(type.count)]
            value = op.swizzle(value, positions) if value.type.count > 1 else op.vector([value] * type.count)
        if value.type.is_real and not type.is_real:
            value = op.reinterpret(value, (UINT if value.type.bits == 32 else ULONG) * type.count)
        elif type.is_real and not value.type.is_real:
            value = cast(value, self.pick(NARROW) * type.count)
        return cast(value, type)

    def value(self, type, depth=2):
        if depth <= 0:
            found = self._known(
                lambda each: each.value.type == type or (type.is_integer and each.value.type.is_integer)
            )
            if found and self.random.random() < 0.85:
                return cast(found, type)
            edges = [0, 1, -1, 3, 255, 1 << 31, (1 << 31) - 1, self.random.getrandbits(64)]
            return literal(self.random.randint(-40, 40) / 8 if type.is_real else self.pick(edges), type)
        kind = self.plan.choose("value")
        if kind == "load":
            return self.convert(self.load(depth), type)
        if kind == "index":
            return self.convert(self.index(depth), type)
        if kind == "converted":
            other = self.pick(NARROW + WIDE + self.plan.reals + VECTORS * ("vectors" in self.plan.features))
            return self.convert(self.value(other, depth - 1), type)
        if kind == "chosen":
            return cast(
                choice(self.condition(depth - 1), self.value(type, depth - 1), self.value(type, depth - 1)), type
            )
        if type.count > 1 and self.random.random() < 0.5:
            return self._rearranged(type, depth - 1)
        return cast((self._real if type.is_real else self._integer)(kind, type, depth - 1), type)

    def _rearranged(self, type, depth):
        inner, kind = self.value(type, depth), self.random.randrange(5)
        if kind == 0:
            return op.vector([self.value(type.element, min(depth, 1)) for _ in range(type.count)])
        if kind == 1 and type.count != 3 and not type.is_real:
            return op.shuffle(inner, self.value(type.unsigned, depth))
        if kind == 2:
            return op.smaller(inner, *(self.value(type, 0) for _ in range(3)))
        if kind == 3 and type == UCHAR * 4:
            return op.reinterpret(self.value(UINT, depth), type)
        return op.swizzle(inner, [self.random.randrange(type.count) for _ in range(type.count)])

    def _real(self, kind, type, depth):
        left = self.value(type, depth)
        if kind == "builtin":
            return op.absolute(left)
        if kind == "division":
            return binary(left, "*", self.pick([0.5, -0.375, 0.125]))
        return binary(left, self.pick("+-+-*"), self.value(type, depth))

    def _integer(self, kind, type, depth):
        left, right = self.value(type, depth), self.at(self.pick([*Level, Level.ITEM])).value(type, depth)
        if kind == "builtin":
            name = self.pick([name for name in op.INTEGER_BUILTINS if name != "clamp"])
            return op.builtin(name, *[left, right][: 1 + ("$1" in op.INTEGER_BUILTINS[name])])
        if kind == "division" and type.count == 1:
            divisor = self.pick([right, binary(right, "&", 3), binary(self.index(0), "-", self._small())])
            return choice(binary(divisor, "!=", 0), binary(left, self.pick("/%"), divisor), left)
        if kind == "test" and type.count == 1:
            return self.condition(depth)
        operator = self.pick(["+", "+", "-", "*", "^", "&", "|", "<<", ">>"])
        if operator in ("+", "-", "*", "<<"):
            unsigned = UINT if type in NARROW else type.unsigned
            left, right = cast(left, unsigned), cast(right, unsigned)
        return binary(left, operator, right)
