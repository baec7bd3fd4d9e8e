"""The runner of passes, and the forms that it verifies."""

from dataclasses import dataclass, field

import pytest

from cruller.ir.ops import Op
from cruller.ir.parser import parse_module
from cruller.ir.values import Module
from cruller.kernel.inputs import GlobalId
from cruller.passes.forms import Form
from cruller.passes.runner import BrokenIR, Pass, Runner, as_pass

pytestmark = pytest.mark.cpu_only
EVERY_FORM = ~Form.NONE
DECLARATIONS = """
declare void @missing()
declare void @cruller.barrier(i32)
declare void @cruller.yield(i1)
declare i64 @cruller.global_id(i32)
define void @helper() #0 {
  ret void
}
attributes #0 = { alwaysinline }
"""
IN_EVERY_FORM = "%x = add i32 %i, 1; br label %a; a:; br i1 %c, label %a, label %end; end:"
# Sound IR that is not in a form, and the reason that is given.
OUT_OF_FORM = [
    (Form.LINKED, "call void @missing()", "it calls 'missing', which has no body"),
    (Form.INLINED, "call void @helper()", "it calls 'helper'"),
    (Form.INPUTS, "%x = call i64 @cruller.global_id(i32 0)", "it calls 'cruller.global_id'"),
    (Form.LOOPS, "switch i32 %i, label %end [;i32 0, label %end;]; end:", "is a switch"),
    (Form.LOOPS, "br i1 %c, label %a, label %b; a:; br label %b; b:; br i1 %c, label %a, label %end; end:", "entries"),
    (Form.LOOPS, "br label %a; a:; br i1 %c, label %a, label %b; b:; br i1 %c, label %a, label %end; end:", "latches"),
    (
        Form.LOOPS,
        "br label %a; a:; %x = add i32 %i, 1; br i1 %c, label %a, label %end; end:; %y = add i32 %x, 1",
        "out",
    ),
    (Form.SCALARS, "%x = add <2 x i32> zeroinitializer, zeroinitializer", "is no scalar"),
    (Form.NO_STACK, "%x = alloca i32", "alloca"),
    (Form.REGIONS, "call void @cruller.barrier(i32 1)", "cruller.barrier"),
    (Form.REGIONS, "call void @cruller.yield(i1 true)", "cruller.yield"),
]


def module_of(body):
    lines = "\n".join(line if line.endswith(":") else f"  {line}" for line in map(str.strip, body.split(";")))
    module = parse_module(f"{DECLARATIONS}\ndefine void @f(i32 %i, i1 %c) {{\nentry:\n{lines}\n  ret void\n}}\n")
    for dimension, argument in enumerate(module.function("f").arguments):
        argument.input = GlobalId(dimension)
    return module


@dataclass
class Unit:
    forms: Form = Form.NONE
    module: Module = field(default_factory=lambda: module_of(IN_EVERY_FORM))
    visitors: list = field(default_factory=list)

    @property
    def functions(self):
        return [self.module.function("f")]


def visiting(name, result=None, **properties):
    return Pass(name, lambda unit: unit.visitors.append(name) or result, **properties)


def rewriting(body, **properties):
    return Pass("rewrite", lambda unit: setattr(unit, "module", module_of(body)), **properties)


def test_passes_run_in_order_and_are_timed_and_reported():
    reported, unit = [], Unit()
    runner = Runner(after=lambda name, module: reported.append((name, module, len(unit.visitors))))
    runner.run([visiting("b"), visiting("a", False), visiting("c", True), visiting("b")], unit)
    assert unit.visitors == ["b", "a", "c", "b"]
    assert reported == [(name, unit.module, count) for count, name in enumerate("bacb", 1)]
    assert (list(runner.seconds), runner.changers) == (["b", "a", "c"], {"b", "c"})


def test_a_condition_is_asked_when_its_pass_is_due():
    early = visiting("early", when=lambda unit: unit.visitors, requires=Form.LOOPS, gives=Form.SCALARS)
    Runner().run([early, visiting("first"), visiting("late", when=lambda unit: unit.visitors)], unit := Unit())
    assert (unit.visitors, unit.forms) == (["first", "late"], Form.NONE)


def test_only_an_optional_pass_can_be_skipped():
    passes = [visiting("needed"), visiting("skipped", is_optional=True), visiting("kept", is_optional=True)]
    (runner := Runner(skipped=frozenset({"needed", "skipped"}))).run(passes, unit := Unit())
    assert unit.visitors == list(runner.seconds) == ["needed", "kept"]


def test_a_pass_does_not_run_without_what_it_requires():
    @as_pass(requires=Form.LINKED | Form.LOOPS)
    def needs_two(unit):
        unit.visitors.append("needs two")

    gives = visiting("gives", gives=Form.LOOPS)
    Runner().run([gives, visiting("idle", False, breaks=Form.LOOPS), needs_two], unit := Unit(Form.LINKED))
    assert unit.visitors == ["gives", "idle", "needs two"]
    for before in ([], [gives, visiting("breaks", breaks=Form.LOOPS)]):
        with pytest.raises(AssertionError, match=r"the pass 'needs-two' requires Form\.LOOPS"):
            Runner().run([*before, needs_two], unit := Unit(Form.LINKED))
        assert "needs two" not in unit.visitors


def test_verifying_names_the_pass_that_breaks_the_ir():
    @as_pass()
    def drop_return(unit):
        for end in unit.functions[0].instructions(Op.RET):
            end.erase()

    passes = [visiting("before"), drop_return, visiting("after")]
    with pytest.raises(BrokenIR, match="the pass 'drop-return' broke the IR"):
        Runner(verifies=True).run(passes, unit := Unit())
    assert unit.visitors == ["before"]
    Runner().run(passes, unit := Unit())
    assert unit.visitors == ["before", "after"]


@pytest.mark.parametrize(("form", "body", "reason"), OUT_OF_FORM, ids=[form.name for form, *_ in OUT_OF_FORM])
def test_verifying_catches_a_form_that_is_not_kept_or_not_given(form, body, reason):
    runner, message = Runner(verifies=True), f"(?s)'rewrite' broke the IR.*not in the form {form.name}: .*{reason}"
    runner.run([rewriting(IN_EVERY_FORM), rewriting(body, breaks=form)], unit := Unit(EVERY_FORM))
    assert unit.forms == ~form
    with pytest.raises(BrokenIR, match=message):
        runner.run([rewriting(body)], Unit(EVERY_FORM))
    with pytest.raises(BrokenIR, match=message):
        runner.run([Pass("rewrite", lambda unit: False, gives=form)], unit)


def test_every_form_has_a_case():
    assert {form for form, *_ in OUT_OF_FORM} == set(Form)


def test_verifying_catches_an_argument_that_stands_for_no_input():
    forget = Pass("forget", lambda unit: setattr(unit.functions[0].arguments[0], "input", None))
    with pytest.raises(BrokenIR, match="%i stands for no input"):
        Runner(verifies=True).run([forget], Unit(Form.INPUTS))


def test_verifying_catches_a_pass_that_denies_its_change():
    denying = Pass("deny", lambda unit: rewriting("%x = alloca i32").run(unit) or False)
    with pytest.raises(BrokenIR, match="the pass 'deny' broke the IR"):
        Runner(verifies=True).run([denying], Unit(Form.NO_STACK))
