"""Moving, copying and inlining, and the examples that are built on them."""

import re
import subprocess
from pathlib import Path

import pytest
import random_c

from cruller.opt import Loops, Op
from cruller.opt.llvm_text import read_llvm

HERE = Path(__file__).parent
SUM = """
    int sum(int *p, int n, int a, int b, int *scale) {
        int total = 0;
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) total += p[j] * (a * b) + (i ^ 5) + j % (a | 1) + a / b + *scale;
        return total;
    }
"""


@pytest.fixture
def loaded(examples):
    return [f"--load={examples / name}.py" for name in ("hoist_invariants", "unroll_loops")]


def function_after(shop, source, *words):
    return read_llvm(shop.opt(shop.write("a.c", source), *words), "a.ll").functions[-1]


def with_pass(shop, body):
    code = f"from cruller.opt import *\n@module_pass\ndef mine(module):\n    f = module.functions[-1]\n    {body}\n"
    return "--load", shop.write("mine.py", code), "--passes=sroa,mine"


def test_each_example_is_short(examples):
    assert [path.name for path in examples.glob("*.py") if len(path.read_text().splitlines()) >= 80] == []


def test_invariants_leave_as_many_loops_as_they_can(shop, loaded):
    function = function_after(shop, SUM, *loaded, "--passes=mem2reg,hoist-invariants")
    loops = Loops(function)
    depths = {op: [loops.depth(each.block) for each in function.instructions(op)] for op in Op}
    assert (depths[Op.MUL], depths[Op.OR], depths[Op.XOR]) == ([0, 2], [0], [1])
    assert (depths[Op.SDIV], depths[Op.LOAD]) == ([2], [2, 2])  # they could fault where the loop does not run


def test_a_load_leaves_a_rotated_loop_that_writes_nothing(shop, loaded):
    for statement, depth in (("total += *scale", 0), ("p[n] = *scale", 1)):
        source = f"int f(int *p, int *scale, int n, int total) {{ while (n--) {statement}; return total; }}"
        function = function_after(shop, source, *loaded, "--passes=mem2reg,loop-rotate,simplifycfg,hoist-invariants")
        assert [Loops(function).depth(load.block) for load in function.instructions(Op.LOAD)] == [depth]


@pytest.mark.parametrize(("result", "argument", "depth"), [("", "", 0), ("noundef", "", 1), ("", "noundef", 1)])
def test_a_call_that_must_not_see_poison_stays_in_its_loop(shop, loaded, result, argument, depth):
    source = f"""
        define void @f(i32 %x, i1 %done) {{
            br label %head
        head:
            br i1 %done, label %out, label %body
        body:
            %zeros = call {result} i32 @llvm.ctlz.i32(i32 {argument} %x, i1 true)
            br label %head
        out:
            ret void
        }}
    """
    (function,) = read_llvm(shop.opt(shop.write("a.ll", source), *loaded, "--passes=hoist-invariants"), "a").functions
    assert [Loops(function).depth(call.block) for call in function.instructions(Op.CALL)] == [depth]


def test_a_short_loop_is_unrolled_away(shop, loaded):
    source = "void f(int *p) { for (int i = 0; i < 3; i++) p[i] = i; }"
    function = function_after(shop, source, *loaded, "--passes=mem2reg,unroll-loops,sccp,simplifycfg")
    assert len(function.blocks) == 1
    assert [store.operands[0].value for store in function.instructions(Op.STORE)] == [0, 1, 2]


@pytest.mark.parametrize("seed", [1, 2, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(3, 23))])
def test_random_programs_keep_their_behaviour(shop, tool, loaded, seed):
    subprocess.run([tool("cc"), shop.write("a.c", random_c.program(seed)), "-o", "plain"], check=True)
    passes = "mem2reg,hoist-invariants,unroll-loops:factor=3,inline,hoist-invariants,unroll-loops:factor=2"
    done = shop.execute("a.c", f"--options={('-O1 -g', '-O0 -g')[seed % 2]}", *loaded, f"--passes={passes}")
    assert done.stdout == subprocess.check_output(["./plain"], text=True)


@pytest.mark.parametrize("options", ["-O0 -g", "-O2 -g -fno-inline-functions"])
@pytest.mark.parametrize("name", ["features.c", "features.cpp"])
def test_all_of_c_and_exceptions_survive_inlining_and_unrolling(shop, loaded, name, options):
    shop.opt(HERE / name, f"--options={options}", "-o", "a.bc")
    inline_all = (
        "[inline_call(c) for _ in 'ab' for c in module.instructions(Op.CALL, Op.INVOKE) if not why_not_inline(c)]"
    )
    changed = shop.execute(
        "a.bc", *loaded, *with_pass(shop, inline_all), "--passes=unroll-loops,hoist-invariants", linker="c++"
    )
    assert (changed.returncode, changed.stdout) == (0, shop.execute("a.bc", linker="c++").stdout)


def test_an_inlined_call_keeps_its_places_and_gives_its_stack_back(shop):
    source = """
        static int fill(int n) { volatile char *p = __builtin_alloca(n); p[0] = 1; return p[0]; }
        int main(void) { int total = 0; for (int i = 0; i < 1000; i++) total += fill(1 << 20); return total != 1000; }
    """
    main = read_llvm(shop.opt(shop.write("a.c", source), "--passes=sroa,inline"), "a.ll").function("main")
    assert "fill" not in [call.callee_name for call in main.instructions(Op.CALL)]
    (place,) = (store.position for store in main.instructions(Op.STORE))
    assert (place.function, place.line, place.inlined_at.function, place.inlined_at.line) == ("fill", 1, "main", 2)
    assert shop.execute("a.c", "--passes=sroa,inline").returncode == 0


def test_an_inlined_loop_keeps_its_hints(shop):
    source = 'void g(int *p) { _Pragma("unroll 3") while (*p++); } void f(int *p) { g(p); }'
    function = function_after(shop, source, "--passes=sroa,inline")
    (node,) = (each.metadata["llvm.loop"] for each in function.instructions(Op.BR) if each.metadata)
    assert node.elements[0] is node and ["llvm.loop.unroll.count", "i32 3"] in [each.elements for each in node.elements]


def test_a_naked_function_is_not_inlined(shop):
    source = '__attribute__((naked)) void g(void) { __asm__("ret"); } void f(void) { g(); }'
    function = function_after(shop, source, "--passes=inline")
    assert [call.callee_name for call in function.instructions(Op.CALL)] == ["g"]


def test_code_after_an_invoke_goes_on_its_edge(shop):
    shop.write("a.cpp", "int g(); int f() { try { return g(); } catch (...) { return 0; } }")
    body = "invoke = next(module.instructions(Op.INVOKE)); record({}, 'result', invoke)"
    advice = "Builder.at_start(split_edge(invoke.block, invoke.block.successors[0]))"
    assert advice in shop.refusal("a.cpp", *with_pass(shop, body.format("Builder.after(invoke)")))
    shop.opt("a.cpp", *with_pass(shop, body.format(advice)))


def test_a_clone_has_its_flags_and_new_operands(shop):
    body = "x, y = f.arguments; a, r = f.instructions(); r.set_operand(0, clone(Builder.before(r), a, {y: a}))"
    text = shop.opt(shop.write("a.c", "int f(int x, int y) { return x - y; }"), *with_pass(shop, body))
    assert re.search(r"%sub = sub nsw i32 %x, %y.*\n  (\S+) = sub nsw i32 %x, %sub.*\n  ret i32 \1", text)


def test_types_spaces_and_post_dominators_can_be_read(shop):
    source = "kernel void k(local float (*p)[4], int n) { if (n) p[n][1] = 0; }"
    body = (
        "g = next(f.instructions(Op.GEP)); t = g.element_type; after = PostDominators(f); "
        "print(t.element, t.count, g.type.space == LOCAL, after.parent[f.entry] is f.blocks[-1], "
        "after.post_dominates(g.block, f.entry))"
    )
    assert shop.opt(shop.write("a.cl", source), *with_pass(shop, body), "-o", "a.ll") == "float 4 True True False\n"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "f.entry.terminator.move_before(f.blocks[-1].terminator)",
            "cannot move: a phi, a landing pad or a terminator",
        ),
        ("next(f.instructions(Op.MUL)).move_after(f.entry.terminator)", "which ends its block: use move_before()"),
        ("next(f.instructions(Op.MUL)).move_before(f.entry)", "write block.terminator"),
        ("next(f.instructions(Op.XOR)).move_before(f.entry.terminator)", "before its definition"),
        ("clone(Builder.at_start(f.entry), next(f.instructions(Op.PHI)))", "use clone_blocks()"),
        ("clone(Builder.at_start(f.entry), f.entry.terminator, {f.entry: 1})", "write constant(type, number)"),
        ("clone_blocks([])", "one or more blocks"),
        ("clone_blocks(f.instructions())", "one or more blocks"),
        ("f.entry.terminator.element_type", "which is for GEPs and allocas"),
        ("clone_blocks(f.entry)", "must be a list of Block"),
        ("redirect(f.entry, f.blocks[-1], f.blocks[1])", "no edge leads from %entry"),
        ("redirect(f.blocks[2], f.blocks[3], f.blocks[1])", "needs a value for its new edge"),
        ("inline_call(f.entry.terminator)", "it does not call a function by name"),
        ("inline_call(Builder.at_start(f.entry).call(module.declare('g', VOID, [])))", "'g' has no body here"),
        ("Uniformity(f)", "Uniformity is for OpenCL"),
        ("count(Builder.at_start(f.entry), 'n', f.arguments[1])", "can go into a record()"),
        ("count(Builder.at_start(f.entry), 'n', amount=f.arguments[0])", "a counter adds integers"),
        ("record(Builder.at_start(f.entry), 'n', zero(vector_type(I32, 2)))", "extract() or cast() it"),
        ("record(Builder.at_start(f.entry), 'n', f.entry.terminator.position)", "write its `file` and its `line`"),
    ],
)
def test_a_mistake_is_named(shop, body, message):
    assert message in shop.refusal(shop.write("a.c", SUM), *with_pass(shop, body))


def test_a_pass_of_ones_own_hides_the_one_that_ships(shop):
    shop.write("p.py", "from cruller.opt import *\n@module_pass\ndef dce(module): print('mine')")
    assert shop.opt(shop.write("a.c", SUM), "--load=p.py", "--passes=dce", "-o", "a.ll") == "mine\n"


def test_llvms_passes_do_what_their_names_say(shop):
    source = "int f(int x, int y) { int a = x + y, b = x + y; return (a ^ b) + x * 8; }"
    expected = {
        "mem2reg": "add add xor mul add ret",
        "mem2reg,gvn,dce": "mul ret",
        "mem2reg,instcombine,gvn,dce": "shl ret",
    }
    for names, ops in expected.items():
        assert [each.op for each in function_after(shop, source, f"--passes={names}").instructions()] == ops.split()


def test_a_dot_file_needs_no_graphviz(shop, tool, monkeypatch):
    dot = tool("dot")
    monkeypatch.setenv("PATH", "")
    shop.opt(shop.write("a.cpp", "void g(); void f() { try { g(); } catch (...) {} }"), "--cfg", "a.dot")
    assert "unwind</text>" in subprocess.check_output([dot, "-Tsvg", "a.dot"], text=True)
