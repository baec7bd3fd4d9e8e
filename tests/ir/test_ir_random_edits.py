"""Random edits through the public interface. What our verifier accepts, LLVM's must accept, and walks stay steady."""

import random
from collections import Counter
from contextlib import suppress

import llvmlite.binding as llvm
import pytest

from cruller import opt
from cruller.ir.parser import parse_module
from cruller.ir.types import array_type, struct_type
from cruller.ir.verifier import verify_module
from cruller.opt import DOUBLE, FLOAT, I1, I8, I32, I64, POINTER, VOID, Builder, IRError, Op, vector_type
from cruller.opt.definition import Step
from cruller.opt.runner import run_steps

TEXT = """
@g = global [4 x i32] zeroinitializer
declare float @outside(float, i32)
define i32 @f(ptr %p, i32 %n, <4 x float> %v, { i32, [2 x float] } %s, ptr addrspace(1) %far) {
entry:
  %slot = alloca i64, align 8
  %empty = icmp eq i32 %n, 0
  br i1 %empty, label %done, label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr [4 x i32], ptr @g, i64 0, i32 %i
  %x = load i32, ptr %at, align 4
  switch i32 %x, label %latch [
    i32 1, label %odd
    i32 2, label %latch
  ]
odd:
  %lane = extractelement <4 x float> %v, i32 %i
  %r = call float @outside(float %lane, i32 %x)
  store float %r, ptr %p, align 4
  br label %latch
latch:
  %k = phi i32 [ %x, %loop ], [ %x, %loop ], [ 5, %odd ]
  %next = add nsw i32 %i, %k
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  %result = phi i32 [ 0, %entry ], [ %next, %latch ]
  ret i32 %result
}
define void @h(i64 %wide, double %d) {
entry:
  %narrow = trunc i64 %wide to i32
  store i32 %narrow, ptr @g, align 4
  ret void
}
"""
TYPES = [VOID, I1, I8, I32, I64, FLOAT, DOUBLE, POINTER, opt.pointer_type(1), vector_type(FLOAT, 4), vector_type(I1, 4)]
TYPES += [vector_type(I32, 4), vector_type(I32, 1), vector_type(POINTER, 2), struct_type([I32, array_type(FLOAT, 2)])]
WORDS = ["eq", "ult", "oeq", "uno", "add", "fadd", "xchg", "nsw", "exact", "fast", "volatile", "inbounds", "nneg"]
ORDERS = ["monotonic", "acquire", "release", "seq_cst", "unordered"]


class Editor:
    """Knows nothing of the rules, but prefers what is near, so that many edits keep them by chance."""

    def __init__(self, module, seed):
        self.module, self.random = module, random.Random(seed)
        self.pick = self.random.choice

    def function(self):
        return self.here.function if self.random.random() < 0.95 else self.pick(self.module.functions)

    def value(self, type=None):
        function = self.function()
        values = [*function.arguments, *function.instructions(), *self.module.globals.values(), *function.blocks[:1]]
        values += [*function.arguments, opt.constant(I32, 1), *map(opt.zero, self.random.sample(TYPES[1:], 3))]
        fitting = [value for value in values if value.type is type]
        return self.pick(fitting if fitting and self.random.random() < 0.9 else values)

    def block(self):
        return self.pick(self.function().blocks)

    def edit(self):
        here = self.here = self.pick(list(self.module.instructions()))
        build = self.pick([Builder.before] * 6 + [Builder.after, lambda each: Builder.at_start(each.block)])(here)
        pick, value, type, word = self.pick, self.value, self.pick(TYPES), self.pick(WORDS)
        first, number, operands = value(), self.random.randrange(-1, 4), here.operands
        at, cases = self.random.randrange(len(operands) or 1), [(1, self.block()), (number, self.block())]

        def within(context):
            with context:
                inner = pick([lambda: build.store(value(), value(POINTER)), lambda: build.ret(value(I32)), build.ret])
                inner()

        edits = [
            lambda: build.binary(pick(list(Op)[:18]), first, value(first.type), *[word] * (number == 0)),
            lambda: build.compare(word, first, value(first.type)),
            lambda: build.select(value(I1), first, value(first.type)),
            lambda: build.cast(pick(list(Op)[22:34]), first, type, *[word] * (number == 0)),
            lambda: build.extract(first, pick([number, value(I32)])),
            lambda: build.with_member(value(type), number, value(type.scalar)),
            lambda: build.shuffle(value(type), value(type), [number * 3, None]),
            lambda: build.alloca(type, number + 1),
            lambda: build.gep(type, value(POINTER), *[pick([number, value(I32)]) for _ in range(number)]),
            lambda: build.load(type, value(POINTER)),
            lambda: build.store(first, value(POINTER)),
            lambda: build.atomic(word, value(POINTER), first, pick(ORDERS)),
            lambda: build.compare_exchange(value(POINTER), first, value(first.type), f"{pick(ORDERS)} {pick(ORDERS)}"),
            lambda: build.call(self.module.function("outside"), value(FLOAT), value(I32)),
            lambda: build.phi(first.type, *[(value(first.type), block) for block in here.block.predecessors]),
            lambda: build.freeze(first),
            lambda: build.branch(self.block()),
            lambda: (Builder(here.block).branch_if(value(I1), self.block(), self.block()), here.erase()),
            lambda: (Builder(here.block).switch(first, here.block, cases), here.erase()),
            lambda: within(build.if_then(value(I1))),
            lambda: within(build.loop(0, value(I32))),
            lambda: opt.split_block(here),
            lambda: opt.report(opt.skip_if(value(I1), here), "%d", first),
            lambda: here.erase(),
            lambda: here.replace_with(value(here.type)),
            lambda: here.set_operand(at, value(operands[at].type)),
            lambda: here.set_operand(at, self.block()),
            lambda: here.add_incoming(value(here.type), self.block()),
            lambda: setattr(here, "flags", (word,)),
        ]  # fmt: skip
        with suppress(IRError, TypeError, IndexError):  # the interface may refuse an edit on the spot
            pick(edits)()


def follow(seed):
    """Edits on from each module that is accepted, and counts the verdicts."""
    text, verdicts = TEXT, Counter()
    for round in range(25):
        module = parse_module(text)
        Editor(module, f"{seed} {round}").edit()
        try:
            verify_module(module)
        except IRError:
            verdicts["refused"] += 1
            continue
        verdicts["changed"] += (changed := str(module)) != text
        try:
            with llvm.create_context() as context, llvm.parse_assembly(changed, context) as parsed:
                parsed.verify()
        except RuntimeError as error:
            pytest.fail(f"seed {seed}, round {round}: {error}\n{changed}")
        text = changed
    return verdicts


@pytest.mark.parametrize("seeds", [range(120), pytest.param(range(120, 4000), marks=pytest.mark.long)])
def test_llvm_accepts_what_we_accept(seeds):
    verdicts = sum(map(follow, seeds), Counter())
    assert min(verdicts["changed"], verdicts["refused"]) > 4 * len(seeds)


WALKS = {
    "module": lambda module: module.instructions(),
    "function": lambda module: module.function("f").instructions(),
    "blocks": lambda module: (each for block in module.function("f").blocks for each in block.instructions()),
}


@pytest.mark.parametrize("walk", WALKS)
def test_a_walk_meets_each_original_once_and_nothing_new(walk):
    @opt.module_pass
    def disturb(module, seed=0):
        generator, function = random.Random(seed), module.function("f")
        expected, met = list(WALKS[walk](module)), []
        for instruction in WALKS[walk](module):
            met.append(instruction)
            victim = generator.choice([each for each in function.instructions() if each.op is not Op.PHI])
            build, choice = Builder.before(victim), generator.randrange(4)
            if choice == 0:
                build.freeze(function.arguments[1])
            elif choice == 1:
                opt.split_block(victim)
            elif choice == 2:
                with build.if_then(build.is_zero(function.arguments[0])):
                    build.store(function.arguments[1], function.arguments[0])
            elif victim.type is not VOID:
                if victim in expected and victim not in met:
                    expected.remove(victim)
                victim.replace_with(opt.zero(victim.type))
        assert met == expected

    for seed in range(30):
        run_steps(parse_module(TEXT), [Step(disturb, {"seed": seed})])
