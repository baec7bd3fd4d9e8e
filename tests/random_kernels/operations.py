"""Makes expressions and actions: each as OpenCL C spells it, and as the model computes it."""

from dataclasses import dataclass

from random_kernels.datatypes import FLOAT, INT, LONG, UINT, ULONG, Type
from random_kernels.syntax import Action, Control, Expression

_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_SUFFIXES = {INT: "", UINT: "u", LONG: "L", ULONG: "UL"}
# The exact result of each integer builtin, before it wraps to its type.
INTEGER_BUILTINS = {
    "min": "min($0, $1)",
    "max": "max($0, $1)",
    "clamp": "clamp($0, $1, $2)",
    "add_sat": "clamp($0 + $1, {low}, {high})",
    "sub_sat": "clamp($0 - $1, {low}, {high})",
    "hadd": "($0 + $1 >> 1)",
    "mul_hi": "($0 * $1 >> {bits})",
    "rotate": "rotate($0, $1, {bits})",
    "popcount": "($0 % 2**{bits}).bit_count()",
    "clz": "({bits} - ($0 % 2**{bits}).bit_length())",
}


def named(name, type):
    return Expression(name, name, (), type)


def literal(value, type=INT):
    if type.count > 1:
        return vector([literal(value, type.element)] * type.count)
    if type.is_real:
        return Expression(f"({float(value)}{'f' * (type == FLOAT)})", f"({float(value)})", (), type)
    value = type.wrap(value)
    if type in _SUFFIXES and 0 <= value <= type.high:
        c = f"{value}{_SUFFIXES[type]}"
    else:
        c = f"(({type}){value})" if value > -(1 << 63) else "LONG_MIN"
    return Expression(c, f"({value})", (), type)


def _wrapped(python, type):
    mask = (1 << type.bits) - 1
    return f"((({python}) + {-type.low} & {mask}) - {-type.low})" if type.signed else f"(({python}) & {mask})"


def _rounded(python, type):
    return f"round_{type.scalar}({python})"


def _elementwise(c, python, operands, type):
    """`python` is the template for one component."""
    if type.count > 1:
        numbers = range(len(operands))
        each = python.replace("$", "_")
        names, sources = "".join(f"_{n}, " for n in numbers), ", ".join(f"${n}" for n in numbers)
        python = f"tuple([{each} for {names} in zip({sources})])"
    return Expression(c, python, tuple(operands), type)


def cast(value, type):
    """A Python number becomes a literal."""
    if not isinstance(value, Expression):
        return literal(value, type)
    if value.type == type:
        return value
    if type.is_real:
        python = _rounded("float($0)", type)
    elif value.type.is_real:
        python = f"within(int($0), {type.low}, {type.high})"
    else:
        python = "$0" if type.low <= value.type.low and value.type.high <= type.high else _wrapped("$0", type)
    return _elementwise(f"convert_{type}($0)" if type.count > 1 else f"(({type})$0)", python, [value], type)


def _common_type(*values):
    """C's usual arithmetic conversions, under which a Python number takes the other operand's type."""
    types = [value.type for value in values if isinstance(value, Expression)]
    if not types[0].is_integer:
        return types[0]
    return max([INT, *types], key=lambda type: (type.bits, not type.signed))


def binary(left, operator, right):
    type = _common_type(left, right)
    operands, exact = (cast(left, type), cast(right, type)), f"$0 {operator} $1"
    if operator in _COMPARISONS:
        return Expression(f"({exact})", f"(1 if {exact} else 0)", operands, INT)
    if type.is_real:
        python = _rounded(exact, type)
    elif operator in "/%":
        python = f"divide($0, $1, {type.high})[{'/%'.index(operator)}]"
    else:
        python = f"$0 {operator} ($1 & {type.bits - 1})" if operator in ("<<", ">>") else exact
        if operator in ("&", "|", "^", ">>"):
            python = f"({python})"
        elif type.signed:
            python = f"within({python}, {0 if operator == '<<' else type.low}, {type.high})"
        else:
            python = _wrapped(python, type)
    return _elementwise(f"({exact})", python, operands, type)


def chain(first, *rest):
    """chain(a, "*", b, "+", c) works from left to right."""
    for operator, operand in zip(rest[::2], rest[1::2], strict=True):
        first = binary(first, operator, operand)
    return first


def logical(left, operator, right):
    python = f"(1 if $0 {'and' if operator == '&&' else 'or'} $1 else 0)"
    return Expression(f"($0 {operator} $1)", python, (left, right), INT)


def negation(condition):
    return Expression("(!$0)", "(0 if $0 else 1)", (condition,), INT)


def choice(condition, yes, no):
    type = _common_type(yes, no)
    return Expression("($0 ? $1 : $2)", "($1 if $0 else $2)", (condition, cast(yes, type), cast(no, type)), type)


def builtin(name, first, *rest):
    type = first.type
    python = INTEGER_BUILTINS[name].format(low=type.low, high=type.high, bits=type.bits)
    operands = [cast(operand, type) for operand in (first, *rest)]
    c = f"{name}({', '.join(f'${n}' for n in range(len(operands)))})"
    return _elementwise(c, _wrapped(python, type), operands, type)


def absolute(value):
    if value.type.is_real:
        return _elementwise("fabs($0)", "abs($0)", [value], value.type)
    return _elementwise("abs($0)", f"within(abs($0), 0, {value.type.high})", [value], value.type.unsigned)


def reinterpret(value, type):
    python = f"reinterpret($0, '{value.type.count}{value.type.code}', '{type.count}{type.code}')"
    return Expression(f"as_{type}($0)", python, (value,), type)


def vector(components):
    type, slots = components[0].type * len(components), ", ".join(f"${n}" for n in range(len(components)))
    return Expression(f"(({type})({slots}))", f"({slots})", tuple(components), type)


def swizzle(value, positions):
    c = "$0.s" + "".join(f"{position:x}" for position in positions)
    return Expression(c, f"itemgetter(*{list(positions)})($0)", (value,), value.type * len(positions))


def shuffle(value, mask):
    return Expression("shuffle($0, $1)", "shuffle($0, $1)", (value, mask), value.type)


def smaller(left, right, yes, no):
    """Of two vectors' components, as a comparison of two others decides."""
    return _elementwise("select($3, $2, $0 < $1)", "($2 if $0 < $1 else $3)", [left, right, yes, no], yes.type)


def query(name, dimension=None, type=ULONG):
    """A work-item function. The dimension is a number or an expression."""
    if dimension is None:
        return Expression(f"get_{name}()", f"item.{name}", (), type)
    if isinstance(dimension, int):
        return Expression(f"get_{name}({dimension})", f"item.{name}[{dimension}]", (), type)
    return Expression(f"get_{name}($0)", f"item.{name}[within($0, 0, 2)]", (dimension,), type)


def opaque(value):
    """The same value, which the shrinker cannot take apart."""
    return Expression(value.text("c"), value.text("python"), (), value.type)


def assign(variable, value):
    return Action(f"{variable.c} = $0", f"{variable.c} = $0", (cast(value, variable.type),))


def update(variable, operator, value):
    return assign(variable, binary(variable, operator, value))


def when(condition, then, otherwise=()):
    return Control("if", (condition,), (tuple(then), tuple(otherwise)))


def loop(start, condition, step, body, kind="for"):
    return [start, Control(kind, (condition,), (tuple(body), (step,)))]


@dataclass(frozen=True)
class Place:
    """An lvalue. In the model, `memory` has it at `address`."""

    type: Type
    c: str
    memory: str
    address: str
    operands: tuple

    def load(self):
        return Expression(self.c, f"{self.memory}.load(item, {self.address})", self.operands, self.type)

    def store(self, value):
        last = f"${len(self.operands)}"
        python = f"{self.memory}.store(item, {self.address}, {last})"
        return Action(f"{self.c} = {last}", python, (*self.operands, cast(value, self.type)))


def element(buffer, index):
    """`buffer` is anything with a name and a type."""
    return Place(buffer.type, f"{buffer.name}[$0]", buffer.name, "$0", (index,))
