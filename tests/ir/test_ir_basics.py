"""The parser, the printer, types, constants, use lists and dominators, each against LLVM or a plain model."""

import itertools
import math
import random
import textwrap

import llvmlite.binding as llvm
import pytest

from cruller.frontend import bitcode, clang
from cruller.frontend.options import parse_options
from cruller.ir import types
from cruller.ir.builder import Builder
from cruller.ir.constants import integer, real
from cruller.ir.dominators import Dominators
from cruller.ir.ops import Op
from cruller.ir.parser import ModuleSource, parse_module
from cruller.ir.types import DOUBLE, FLOAT, HALF, I1, I8, I32, I64, POINTER, VOID
from cruller.ir.values import IRError, Module
from cruller.ir.verifier import verify_module
from cruller.opt import Loops

EVERY_FORM = r"""
@s = private unnamed_addr addrspace(2) constant [4 x i8] c"\00\22\\\FF", align 1
@t = thread_local(initialexec) global <{ i8, ptr }> <{ i8 -1, ptr getelementptr inbounds (i8, ptr @f, i64 4) }>
@u = weak global [2 x <2 x half>] [<2 x half> splat (half 0xH3C00), <2 x half> <half poison, half 0xH8000>], section "s"
@w = global { x86_fp80, i128, i64 } { x86_fp80 0xK3FFF8000000000000000, i128 -5, i64 ptrtoint (ptr @u to i64) }
@labels = global ptr blockaddress(@f, %7)
declare range(i32 0, 9) i32 @g(ptr byval({ i32 }) captures(none), ...) memory(argmem: write)
define internal fastcc void @f(ptr byval([2 x i64]) align 8 %0, <4 x float> %"a b", target("spirv.Event") %e) align 32 {
  %2 = alloca i16, i32 3, align 2
  %3 = load atomic volatile i32, ptr %0 syncscope("device") acquire, align 4
  %4 = cmpxchg weak ptr %0, i32 %3, i32 0 acq_rel monotonic, align 4
  %5 = extractvalue { i32, i1 } %4, 1
  %6 = atomicrmw fadd ptr %0, float 0x7FF8000000000000 seq_cst, align 4
  fence release
  indirectbr ptr null, [label %7, label %end]
7:
  %v = phi fast <4 x float> [ %"a b", %1 ], [ %mixed, %7 ], [ %mixed, %7 ]
  %minus = fneg nnan <4 x float> %v
  %mixed = shufflevector <4 x float> %minus, <4 x float> undef, <4 x i32> <i32 0, i32 poison, i32 7, i32 1>
  %many = getelementptr nuw [2 x i64], ptr %0, <2 x i64> zeroinitializer, i32 1
  %n = tail call i32 (ptr, ...) @g(ptr byval({ i32 }) %2, double -0.000000e+00) nounwind
  %asm = call i32 asm sideeffect "a\0A;%b", "=r,r"(i32 %n)
  %next = va_arg ptr %0, i64
  %less = icmp samesign ult i32 %asm, 4
  switch i32 %n, label %7 [
    i32 -1, label %7
    i32 2, label %end
  ]
end:
  unreachable
}
"""


def canonical(text):
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        module.verify()
        return str(module)


def test_every_form_is_printed_as_it_was_read():
    before = canonical(EVERY_FORM.replace("%7", "%loop").replace("\n7:", "\nloop:"))
    module = parse_module(before)
    verify_module(module)
    assert canonical(str(module)) == before


def test_the_address_of_a_numbered_block_lasts():
    assert "blockaddress(@f, %label.7)" in canonical(str(parse_module(canonical(EVERY_FORM))))


def test_only_what_is_reached_is_parsed():
    source = ModuleSource("@v = global ptr @b\ndefine void @a() {\n  ret void\n}\ndefine void @b() {\n  what\n}\n")
    assert list(source.module(["a"]).globals) == ["a"]
    assert source.references("v") == {"b"}
    with pytest.raises(IRError, match="line 6: the instruction 'what' is not supported"):
        source.module(["v"])


def test_a_damaged_text_is_read_or_refused():
    generator, text, refusals = random.Random(1), canonical(EVERY_FORM), 0
    for _ in range(400):
        at = generator.randrange(len(text))
        try:
            parse_module(text[:at] + text[at + generator.randrange(1, 12) :])
        except IRError:
            refusals += 1
    assert refusals > 100


def random_type(generator, depth=3):
    scalar = generator.choice([I8, types.I16, I32, I64, HALF, FLOAT, DOUBLE, POINTER])
    match generator.randrange(4) if depth else 0:
        case 0:
            return scalar
        case 1:
            return types.vector_type(scalar, generator.choice([2, 3, 4, 8, 16]))
        case 2:
            return types.array_type(random_type(generator, depth - 1), generator.randrange(4))
    fields = [random_type(generator, depth - 1) for _ in range(generator.randrange(4))]
    return types.struct_type(fields, generator.random() < 0.3)


def test_sizes_and_alignments_are_llvms():
    layout, generator = llvm.create_target_data(parse_module(clang.compile_to_text("")).data_layout), random.Random(2)
    for type in (random_type(generator) for _ in range(300)):
        with llvm.parse_assembly(f"@v = external global {type}") as module:
            theirs = module.get_global_variable("v").global_value_type
            assert (type.size, type.alignment) == (layout.get_abi_size(theirs), layout.get_abi_alignment(theirs)), type


@pytest.mark.parametrize(
    ("type", "number", "nearest"),
    [
        (HALF, 0.1, 0.0999755859375),
        (FLOAT, 0.1, 0.10000000149011612),
        (DOUBLE, 0.1, 0.1),
        (FLOAT, 1e39, math.inf),
        (HALF, -1e5, -math.inf),
    ],
)
def test_real_constants_are_the_nearest(type, number, nearest):
    printed = canonical(f"@v = global {type} {real(type, number).text}")
    assert parse_module(printed).variables[0].initializer.value == nearest


def test_folded_constants_wrap():
    build = Builder(Module().define("f", VOID, []).entry)
    for a, b in itertools.product([0, 1, 127, 128, 255, -1], repeat=2):
        results = [method(integer(I8, a), b).value for method in (build.add, build.sub, build.mul, build.xor)]
        assert results == [(a + b) % 256, (a - b) % 256, a * b % 256, (a ^ b) % 256]
    assert build.resize(integer(I8, 200), I32, signed=True).signed == -56


def test_users_follow_each_change():
    function = Module().define("f", I32, [I32, I32])
    build, (a, b) = Builder(function.entry), function.arguments
    square = build.mul(a, a)
    end = build.ret(square)
    square.set_operand(0, b)
    assert (a.used_by, b.used_by) == ([square], [square])
    square.replace_with(b)
    assert (a.used_by, b.used_by) == ([], [end])


def test_a_phi_may_replace_a_value_that_it_uses():
    text = """define i32 @f(i32 %x, i1 %again) {
    entry:
      br label %head
    head:
      %outer = phi i32 [ %x, %entry ], [ %copy, %latch ]
      br label %latch
    latch:
      %copy = phi i32 [ %outer, %head ]
      br i1 %again, label %head, label %exit
    exit:
      ret i32 %copy
    }"""
    module = parse_module(textwrap.dedent("    " + text))
    outer, copy = module.functions[0].instructions(Op.PHI)
    copy.replace_with(outer)
    assert outer.operands[1] is outer
    verify_module(module)


def test_positions_survive_inlining():
    source = b"int __attribute__((always_inline)) get(global int *p) {\n return *p;\n}\n"
    source += b"kernel void k(global int *p) {\n get(p);\n}"
    made = clang.translate(source, parse_options(""), name="a b.cl").bitcode
    load = list(
        parse_module(bitcode._text_after(bitcode._parsed(made), "always_inliner", "sroa"))
        .function("k")
        .instructions(Op.LOAD)
    )[-1]
    place, caller = load.position, load.position.inlined_at
    assert (str(place), place.function, caller.line, caller.function) == ("a b.cl:2:9", "get", 5, "k")


def reached(start, without=None):
    seen, pending = set(), [start]
    while pending:
        if (block := pending.pop()) not in seen and block is not without:
            seen.add(block)
            pending += block.successors
    return seen


@pytest.mark.parametrize("seed", range(40))
def test_dominators_and_loops_follow_their_definitions(seed):
    generator, function = random.Random(seed), Module().define("f", VOID, [I1])
    others = [function.add_block() for _ in range(generator.randrange(1, 12))]
    for block in function.blocks:
        Builder(block).branch_if(function.arguments[0], *generator.choices(others, k=2))
    dominators, live = Dominators(function), reached(function.entry)
    for first, second in itertools.product(live, repeat=2):
        assert dominators.dominates(first, second) == (second not in reached(function.entry, first))
    loops = {loop.header: set(loop.blocks) for loop in Loops(function)}
    for header in live:
        latches = {block for block in header.predecessors if block in live and dominators.dominates(header, block)}
        body = {block for block in live if latches & reached(block, header)} | {header}
        assert loops.get(header) == (body if latches else None)
