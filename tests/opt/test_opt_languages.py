"""C++ and Rust go through our IR and behave as their own compilers make them."""

import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
FEATURES = HERE / "features.cpp"


def output_of(program):
    done = subprocess.run([program], capture_output=True, text=True, timeout=60, check=True)
    assert done.stdout
    return done.stdout, done.stderr


def as_gcc_makes_it(tool, source):
    subprocess.run([tool("c++"), "-std=c++17", "-pthread", source, "-o", "plain"], check=True)
    return output_of("./plain")


def after_opt(shop, *words, libraries=()):
    done = shop.execute(*words, linker="c++", libraries=["-pthread", *libraries])
    assert done.returncode == 0, done.stderr
    return done.stdout, done.stderr


@pytest.mark.parametrize("options", ["-O0 -g", "-O2"])
def test_cpp_survives_text_bitcode_and_passes(shop, tool, options):
    expected = as_gcc_makes_it(tool, FEATURES)
    shop.opt(FEATURES, f"--options={options}", "-o", "first.ll")
    assert all(word in Path("first.ll").read_text() for word in ("invoke", "landingpad", "resume", "personality"))
    shop.opt("first.ll", "-o", "second.bc")
    assert after_opt(shop, "second.bc") == expected
    assert after_opt(shop, "second.bc", "--passes=null-check") == expected


def test_cpp_of_an_older_clang_is_read(shop, tool):
    subprocess.run(
        [tool("clang++-15"), "-std=c++17", "-O1", "-fPIC", "-emit-llvm", "-c", FEATURES, "-o", "old.bc"], check=True
    )
    assert after_opt(shop, "old.bc", "--passes=null-check") == as_gcc_makes_it(tool, FEATURES)


def test_constructors_run_once_and_in_order_from_the_sections_that_all_linkers_know(shop):
    shared = 'extern "C" int puts(const char *); inline int once = puts("once");'
    shop.opt(shop.write("b.cpp", shared), "-o", "b.o")
    source = """
        __attribute__((destructor(200))) void last() { puts("last"); }
        __attribute__((destructor)) void late() { puts("late"); }
        int next = puts("next");
        __attribute__((constructor(200))) void first() { puts("first"); }
        int main() {}
    """
    output, _ = after_opt(shop, shop.write("a.cpp", shared + source), libraries=["b.o"])
    assert output.split() == ["first", "once", "next", "late", "last"]
    assert b".ctors" not in Path("program.o").read_bytes()


def test_null_check_names_a_method(shop):
    source = """
        struct Box { int held; int get() { return held; } };
        int main() { try { throw static_cast<Box *>(nullptr)->get(); } catch (int n) { return n; } }
    """
    assert after_opt(shop, shop.write("a.cpp", source), "--passes=null-check") == ("", "a.cpp:1: null load in 'get'\n")


def test_a_filter_and_blocks_that_are_named_like_clauses_survive(shop):
    text = """
        @table = constant { [5 x ptr] } zeroinitializer
        declare i32 @personality(...)
        define ptr @f() personality ptr @personality {
          %r = invoke ptr @f() to label %catch unwind label %cleanup
        cleanup:
          %e = landingpad { ptr, i32 } cleanup catch ptr null filter [1 x ptr] [ptr @table]
          resume { ptr, i32 } %e
        catch:
          ret ptr getelementptr inbounds inrange(-16, 24) ({ [5 x ptr] }, ptr @table, i32 0, i32 0, i32 2)
        }
    """
    shown = shop.opt(shop.write("a.ll", text))
    assert [line for line in map(str.strip, text.splitlines()) if line not in shown] == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("Builder.before(pad).alloca(I32).move_before(pad)", "only phis may come before a landing pad"),
        ("split_block(pad)", "cannot split a block at its landing pad"),
        ("Builder.after(pad).add(invoke, 1)", "before its definition"),
        ("invoke.set_operand(-3, pad.block)", "only the unwinding of an invoke"),
    ],
)
def test_mistakes_with_exceptions_are_named(shop, change, message):
    shop.write("a.cpp", "int g(); int f() { try { g(); } catch (...) {} return 0; }")
    code = f"""
        from cruller.opt import *
        @module_pass
        def wrong(module):
            invoke, pad = module.instructions(Op.INVOKE, Op.LANDINGPAD)
            {change}
    """
    assert message in shop.refusal("a.cpp", "--load", shop.write("wrong.py", code), "--passes=wrong")


def test_missing_headers_of_cpp_are_explained(shop, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "install g++" in shop.refusal(shop.write("a.cpp", "#include <vector>"))


@pytest.mark.long
@pytest.mark.parametrize("options", ["-O0", "-O2 -g"])
def test_the_cpp_library(shop, tool, options):
    expected = as_gcc_makes_it(tool, HERE / "library.cpp")
    shop.opt(HERE / "library.cpp", f"--options={options}", "-o", "library.bc")
    for passes in ("", "null-check"):
        assert after_opt(shop, "library.bc", f"--passes={passes}") == expected


@pytest.mark.long
@pytest.mark.parametrize(
    ("options", "made"), [(["-g", "--emit=llvm-ir,link"], "ll"), (["-O", "--emit=llvm-bc,link"], "bc")]
)
def test_rust(shop, tool, options, made):
    subprocess.run([tool("rustc"), "--edition=2021", "-Ccodegen-units=1", *options, HERE / "features.rs"], check=True)
    folder = subprocess.check_output([tool("rustc"), "--print=target-libdir"], text=True).strip()
    libraries = [*Path(folder).glob("libstd-*.so"), f"-Wl,-rpath,{folder}"]
    for passes in ("", "null-check"):
        assert after_opt(shop, f"features.{made}", f"--passes={passes}", libraries=libraries) == output_of("./features")


def test_imports_may_come_before_the_files_that_they_name(shop):
    """LLVM aborts where two of them meet in its hash table, which among so many is certain."""
    count = 3000
    entity = "!DIImportedEntity(tag: DW_TAG_imported_module, scope: !0, entity: !0, file: !{}, line: 1)"
    lines = ['!0 = !DINamespace(name: "n", scope: null)']
    lines += [f"!{at} = {entity.format(count + at)}" for at in range(1, count + 1)]
    lines += [f'!{count + at} = !DIFile(filename: "{at}.h", directory: "")' for at in range(1, count + 1)]
    lines += [f"!kept = !{{{', '.join(f'!{at}' for at in range(1, count + 1))}}}"]
    assert shop.opt(shop.write("a.ll", "\n".join(lines))).count("!DIImportedEntity(") == count
    assert f"b.ll:{len(lines) + 1}:" in shop.refusal(shop.write("b.ll", "\n".join([*lines, "nonsense"])))
