"""Each mistake that a pass can make is impossible, or gets a message that says what to do."""

import re
from textwrap import indent

import pytest

MODULE = """
    define i32 @first(ptr %p, i1 %c) {
    entry:
      %x = load i32, ptr %p
      br i1 %c, label %then, label %end
    then:
      %y = add i32 %x, 1
      store i32 %y, ptr %p
      br label %end
    end:
      %z = phi i32 [ %x, %entry ], [ %y, %then ]
      ret i32 %z
    }
    define void @second(ptr %q) {
      store i32 1, ptr %q
      ret void
    }
"""
HEAD = """from cruller.opt import *

@module_pass
def mine(module):
    first, second = module.functions
    x, branch, y, store, leave, z, end, other, _ = module.instructions()
"""


def failure(shop, body):
    shop.write("p.py", HEAD + indent(body, "    "))
    return shop.refusal(shop.write("a.ll", MODULE), "--load", "p.py", "--passes", "mine")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("end.erase()", r"'first', at `%z = phi.*block %end has no terminator"),
        ("first.add_block('fail')", r"'first': the empty block %fail has no terminator"),
        ("Builder.before(store).branch(end.block)", r"'first', at `br label %end`: a terminator must be the last"),
        ("Builder(y.block).add(y, 1)", r"'first', at `br label %end`: a terminator must be the last"),
        ("Builder.before(y).mul(y, 3)", r"at `%0 = mul i32 %y, 3`: it uses `%y = add i32 %x, 1` before its definition"),
        ("end.set_operand(0, y)", r"at `ret i32 %y`: it uses `%y = .*` before its definition"),
        ("other.set_operand(0, x)", r"'second', at `store.*a value of another function, @first"),
        ("other.set_operand(1, x.address)", r"'second', at `store.*an argument of another function, @first"),
        (
            "fail = second.add_block()\nBuilder(fail).unreachable()\nbranch.set_operand(1, fail)",
            r"'first', at `br i1.*a block of another function, @second",
        ),
        ("branch.set_operand(2, y.block)", r"at `%z = phi.*one value for each edge.*those come from %then$"),
        ("leave.set_operand(0, x.block)", r"the entry block cannot be the target"),
        ("y.set_operand(1, constant(I64, 1))", r"different types, i32 and i64"),
        ("branch.set_operand(0, x)", r"a condition must be i1, not i32"),
        ("end.set_operand(0, x.address)", r"it returns ptr, but the function's return type is i32"),
        ("Builder.before(y).call(second, x)", r"the arguments \(i32\) do not match the callee's type, void \(ptr\)"),
        ("Builder.before(y).compare('<', x, 1)", r"must be one of eq, ne, slt"),
        ("y.operands[1] = z", r"operand 1 was assigned directly: use set_operand"),
        ("y.operands[1] = 5", r"operand 1 was erased, or is not a value"),
        ("Builder.before(y).intrinsic('fabs', x)", r"(?i)intrinsic has incorrect"),
    ],
)
def test_the_verifier_names_the_pass_the_place_and_the_rule(shop, body, message):
    heading, _, rest = failure(shop, body).partition("\n")
    assert heading == "error: the pass 'mine' broke the IR"
    assert re.search(message, rest), rest


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("store.erase(); store.operands", "this `store` instruction was erased"),
        ("store.erase(); store.erase()", "this `store` instruction was erased"),
        ("store.erase(); store.alignment = 4", "this `store` instruction was erased"),
        ("y.replace_with(x); end.set_operand(0, y)", "this `add` instruction was erased"),
        ("build = Builder.before(store); store.erase(); build.add(x, 1)", "this `store` instruction was erased"),
        ("y.erase()", "still uses: call replace_with() instead"),
        ("split_block(z)", "cannot split a block at a phi"),
        ("skip_if(branch.operands[0], end)", "cannot be skipped"),
        ("Builder.before(y).call(second)", "'second' takes 1 arguments, not 0"),
        ("module.declare('second', I32, [])", "it is already void (ptr)"),
        ("helper(module, 'int f(void) { return g; }', 'f')", "<helper>:1:22: error: use of undeclared identifier 'g'"),
        ("helper(module, 'void f(void) {}', 'g')", "defines no function 'g'"),
        ("1 / 0", "ZeroDivisionError"),
        ("raise SystemExit(3)", "SystemExit: 3"),
    ],
)
def test_an_exception_shows_the_users_line_alone(shop, body, message):
    errors = failure(shop, body)
    assert errors.startswith(f"error: the pass 'mine' failed\n  File \"p.py\", line 7, in mine\n    {body}\n")
    assert message in errors
    assert errors.count("File ") == 1


def test_a_pass_that_would_never_run(shop):
    assert "the pass 'mine' would never run" in failure(shop, "yield x")


def test_a_report_keeps_a_large_integer(shop):
    body = "report(Builder.at_start(f.entry), '%ld %d', 2**40, -5)"
    shop.write("p.py", f"from cruller.opt import *\n@function_pass\ndef say(f): {body}")
    done = shop.execute(shop.write("a.c", "int main() {}"), "--load", "p.py", "--passes", "say")
    assert done.stderr == f"{2**40} -5"


def test_a_pass_that_kills_its_process(shop):
    assert "was ended by signal 9" in failure(shop, "import os; os.kill(os.getpid(), 9)")


def test_a_kernels_parameters_cannot_change(shop):
    shop.write("p.py", "from cruller.opt import *\nmine = function_pass(lambda f: f.add_argument(I32))")
    errors = shop.refusal(shop.write("k.cl", "kernel void k() {}"), "--load", "p.py", "--passes", "<lambda>")
    assert "in 'k': a kernel's parameters must stay" in errors
