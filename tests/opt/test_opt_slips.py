"""Slips that Python accepts. Each does what its author meant, or gets an error that says what to write."""

import sys
from textwrap import dedent, indent

import pytest

from cruller.ir.builder import Builder
from cruller.ir.parser import parse_module
from cruller.ir.values import Instruction, Value
from cruller.opt import module_pass
from cruller.opt.definition import PassError, Step
from cruller.opt.runner import run_steps

MODULE = """
    declare i32 @printf(ptr, ...)
    define i32 @number(ptr %p, i8 %byte, i64 %wide, float %real, <4 x i32> %vector) {
    entry:
      %x = load i32, ptr %p
      %y = add i32 %x, 1
      store i32 %y, ptr %p
      ret i32 %y
    }
    define ptr @pointer() {
      unreachable
    }
    define void @nothing() {
      unreachable
    }
"""
NAMES = """from cruller.opt import *
number, pointer, nothing = module.functions
p, byte, wide, real, vector = number.arguments
x, y, store, end = number.instructions()
build = Builder.before(store)
def ending(function):
    function.entry.terminator.erase()
    return Builder(function.entry)
"""


def after(body):
    """The module's text after a pass with this body."""
    code = compile(NAMES + body, "p.py", "exec")
    mine = module_pass(lambda module: exec(code, {"module": module}))
    return str(run_steps(parse_module(dedent(MODULE)), [Step(mine, {})]))


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("ending(number).ret(0)", "ret i32 0"),
        ("ending(number).ret(-1)", "ret i32 -1"),
        ("ending(pointer).ret(0)", "ret ptr null"),
        ("build.compare('eq', p, 0)", "icmp eq ptr %p, null"),
        ("build.and_(byte, 0xF0)", "and i8 %byte, -16"),
    ],
)
def test_a_number_takes_the_type_that_is_wanted(body, code):
    assert code in after(body)


@pytest.mark.parametrize(
    "body",
    [
        "assert number.instructions(Op.LOAD) and not number.instructions(Op.CALL)",
        "walk = number.instructions(Op.STORE); store.erase(); assert not walk and list(walk) == []",
        "assert not Loops(number)\nwith build.loop(0, x): pass\nassert Loops(number)",
        "assert number and number.entry and store and string(module, 'a') and not x.callee",
        "assert x == x and x != y and x in y.operands and {x: 1}[x] == 1 and x != None",
        "match y:\n case Instruction(Op.LOAD, address=a): 1 / 0\n case Instruction(Op.ADD, [_, Integer(1)]): pass",
        "assert list(number.instructions('load')) == [x]",
    ],
)
def test_what_python_may_ask(body):
    assert "@number" in after(body)


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ("ending(nothing).ret(0)", "'nothing' returns void: write ret()"),
        ("ending(pointer).ret(1)", "write zero(type), or cast() an integer"),
        ("ending(number).ret(0.5)", "write an int"),
        ("if build.is_zero(p): pass", "write `with build.if_then(condition):`"),
        ("if not store.address: pass", "the argument 'p' is a value of the program"),
        ("build.is_zero(x) and build.is_zero(y)", "and_()"),
        ("any([x])", "write `is not None`"),
        ("if y.operands[1]: pass", "test its `.value`"),
        ("if p == 0: pass", "write build.compare('eq', value, 0)"),
        ("if 1 != y.operands[1]: pass", "value.signed == 1"),
        ("with build.if_then(x == y): pass", "not False: Python worked this out as the pass ran"),
        ("skip_if(True, store)", "build a test with compare()"),
        ("build.if_then(build.is_zero(p))", "p.py:9: if_then() builds nothing by itself: write `with`"),
        ("build.loop(0, x)", "p.py:9: loop() builds nothing by itself"),
        ("with build.loop(-1, x): pass", "counts upwards, unsigned"),
        ("build.store(5, p)", "'value' of Builder.store() must be Value, not 5: write constant(type, number)"),
        ("store.set_operand(0, 5)", "write constant(type, number)"),
        ("y.replace_with(0)", "write constant(type, number)"),
        ("build.phi(I32, (0, number.entry))", "write constant(type, number)"),
        ("build.phi(I32, x, number.entry)", "must be tuples (Value, Block)"),
        ("build.load(p, I32)", "write one such as I32"),
        ("build.add(x)", "Builder.add(): missing a required argument: 'right'"),
        ("build.call('printf')", "write module.function(name)"),
        ("build.call(module.function('printf'), 'text')", "write string(module, text)"),
        ("build.call(module.function('printf'), p, real)", "write cast(Op.FPEXT, value, DOUBLE)"),
        ("build.call(module.function('printf'), p, 2**40)", "does not fit in i32"),
        ("build.compare('ult', byte, 256)", "256 does not fit in i8"),
        ("constant(I8, -129)", "-129 does not fit in i8"),
        ("build.mul(real, 1e60)", "does not fit in float"),
        ("constant(POINTER, 0)", "write zero(type)"),
        ("build.binary(Op.SHL, x, 32)", "shifting i32 by 32"),
        ("build.extract(vector, 4)", "has no member 4"),
        ("build.with_member(vector, -1, x)", "has no member -1"),
        ("number.instructions([Op.LOAD, Op.STORE])", "put * before it"),
        ("number.instructions('Store')", "write one such as Op.STORE"),
        ("Builder(store)", "Builder.before(instruction)"),
        ("Dominators(number).dominates(y, x)", "write instruction.block"),
        ("Loops(number).depth(x)", "write instruction.block"),
        ("with build.loop(0, x): pass\nx in next(iter(Loops(number)))", "write instruction.block"),
        ("Loops(module)", "take each of module.functions"),
        ("string(number, 'text')", "write function.module"),
        ("y.address", "has no `address`"),
        ("y.accessed_type", "has no `accessed_type`"),
        ("store.arguments", "has no `arguments`"),
        ("y.incoming", "has no `incoming`"),
        ("y.operands[1].value = 2", "give set_operand() a new constant"),
        ("y.operands[1].replace_uses(x)", "call set_operand() on each"),
        ("y.replace_with(wide)", "cast() or resize() it"),
        ("store.erase(); Builder.before(store)", "was erased"),
        ("report(build, '%s at %d', 5)", "takes 2 values, not 1"),
        ("report(build, 'at {}', x)", "takes 0 values, not 1"),
        ("report(build, '100%')", "write %% for a percent sign"),
        ("report(build, '%n', p)", "'%n' in the format '%n' is no conversion"),
        ("report(build, 'a\\0b')", "would end at its NUL"),
        ("report(build, '%s', 5)", "cannot print 5: write %d"),
        ("report(build, '%s', x)", "cannot print a value of type i32: write %d"),
        ("report(build, '%d', 'text')", "write %s"),
        ("report(build, '%d', 2**31)", "%ld or %lu for more than 32 bits"),
        ("report(build, '%d', 0.5)", "write %g"),
        ("report(build, '%d', wide)", "write %ld"),
        ("report(build, '%x', p)", "write %p"),
        ("report(build, '%d', real)", "write %g"),
        ("report(build, '%f', x)", "write %d"),
        ("report(build, '%Lf', real)", "write %g"),
        ("report(build, '%d', vector)", "extract()"),
        ("report(build, '%v4d', vector)", "C has no '%v4d'"),
        ("report(build, '%d', store)", "a value of type void"),
        ("report(build, '%s', None)", "'values' of report() must be"),
    ],
)
def test_a_slip_is_told_what_to_write(body, advice):
    with pytest.raises(PassError) as failure:
        after(body)
    assert advice in str(failure.value)


def test_the_compilers_own_classes_are_as_before_after_a_pass():
    members = [dict(vars(each)) for each in (Value, Instruction, Builder)]
    with pytest.raises(PassError):
        after("if x: pass")
    assert [dict(vars(each)) for each in (Value, Instruction, Builder)] == members


REPORT = """
from cruller.opt import *

@function_pass
def say(function):
    for store in function.instructions(Op.STORE):
        build, value = Builder.before(store), store.operands[0]
        byte = build.resize(value, I8)
        report(build, "%ld %lu %d %x %d|", value, value, byte, byte, build.is_zero(value))
        report(build, "%ld %.1f %s %c 100%%|", -5, 2, "%s", 65)
"""
REPORTED = "-2 4294967294 -2 fe 0|-5 2.0 %s A 100%|"


def test_a_report_converts_what_it_can_in_c(shop):
    shop.write("p.py", REPORT + indent('report(build, "%*d", 3, 7)', " " * 8))
    source = shop.write("a.c", "int x; int main(int count, char **words) { x = -2 * count; }")
    assert shop.execute(source, "--load", "p.py", "--passes", "sroa,say").stderr == REPORTED + "  7"


@pytest.mark.cpu_only
def test_a_report_converts_what_it_can_in_a_kernel(shop):
    shop.write("p.py", REPORT + indent('report(build, "%v2hld", constant(vector_type(I32, 2), 7))', " " * 8))
    script = """
        import numpy as np, pyopencl as cl
        queue = cl.CommandQueue(context := cl.create_some_context())
        kernel = cl.Program(context, "kernel void k(global int *p, int x) { *p = x; }").build().k
        kernel(queue, (1,), None, cl.Buffer(context, 0, 4), np.int32(-2)).wait()
    """
    done = shop.cruller("run", "--load", "p.py", "--passes", "say", "--", sys.executable, shop.write("a.py", script))
    assert done.stderr == REPORTED + "7,7"


def test_a_kernels_report_takes_no_width_from_a_value(shop):
    shop.write("p.py", REPORT + indent('report(build, "%*d", 3, 7)', " " * 8))
    source = shop.write("k.cl", "kernel void k(global int *p) { *p = 1; }")
    assert "write the number in the format" in shop.refusal(source, "--load", "p.py", "--passes", "say")
