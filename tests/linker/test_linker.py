"""The linker's libraries under glibc's loader and unwinder, the driver's own loader, and binutils."""

import platform
import re
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from harness.host_programs import ARM64_LIBRARIES, COMPILERS, driver_build

from cruller import toolchain
from cruller.passes import llvm
from cruller.targets.cpu.emit.elf import LinkError, ObjectFile
from cruller.targets.cpu.emit.linker import link
from cruller.targets.cpu.emit.relocations import ARCHITECTURES

pytestmark = pytest.mark.cpu_only
HERE, NATIVE = Path(__file__).parent, platform.machine()
LARGEST_PAGES = {"x86_64": 4096, "aarch64": 65536}
each_architecture = pytest.mark.parametrize("architecture", LARGEST_PAGES)
each_loader = pytest.mark.parametrize("loader", ["dlopen", "packed"])


def generated(text, architecture=NATIVE, level=2):
    generator = llvm.target_machine(f"{architecture}-unknown-linux-gnu", "generic", level=level)
    with llvm.optimized(f'target datalayout = "{generator.target_data}"\n{text}', generator, steps=()) as module:
        return generator.emit_object(module)


def by_clang(text, architecture, *options):
    command = ["clang", "-target", f"{architecture}-linux-gnu", *options, "-c", "-", "-o", "-"]
    outcome = toolchain.run(command, text.encode())
    assert outcome.status == 0, outcome.errors
    return outcome.output


def features(architecture, level):
    second = "@n = internal constant i64 12  define i64 @second_object() { %n = load volatile i64, ptr @n  ret i64 %n }"
    return [generated(text, architecture, level) for text in ((HERE / "features.ll").read_text(), second)]


def rare_relocations(architecture):
    return by_clang((HERE / f"{architecture}.s").read_text(), architecture, "-x", "assembler")


def with_lines(name, architecture):
    text = f'#line 40 "{name}.c"\nint {name}(int *p) {{\n return *p; }}'
    return by_clang(text, architecture, "-x", "c", "-g", "-O1", "-fPIC")


@pytest.fixture
def linked(tmp_path):
    def write(*objects):
        (path := tmp_path / "library.so").write_bytes(link([ObjectFile(each) for each in objects]))
        return path

    return write


@pytest.fixture(scope="module")
def load(tool, tmp_path_factory):
    @cache
    def command(architecture):
        folder, emulator, compiler = tmp_path_factory.mktemp(architecture), [], COMPILERS["plain"]
        if architecture != NATIVE:
            if architecture != "aarch64":
                pytest.skip("x86-64 is not emulated")
            tool(ARM64_LIBRARIES / "lib" / "ld-linux-aarch64.so.1")
            emulator, compiler = [tool("qemu-aarch64"), "-L", ARM64_LIBRARIES], COMPILERS["arm64"]
        options = [*driver_build()["write_headers"](folder / "include"), "-w", "-rdynamic"]
        subprocess.run([*compiler, *options, HERE / "load.c", "-ldl", "-o", folder / "load"], check=True)
        return [*emulator, folder / "load"]

    def numbers(path, loader="dlopen", architecture=NATIVE):
        return [int(line) for line in subprocess.check_output([*command(architecture), loader, path]).split()]

    return numbers


@pytest.fixture
def read(tool):
    """What a tool prints, which may be no warning."""

    def output(name, *arguments):
        done = subprocess.run([tool(name), *arguments], capture_output=True, text=True, check=True)
        assert done.stderr == ""
        return done.stdout

    return output


@each_architecture
@each_loader
@pytest.mark.parametrize("level", [0, 2])
def test_what_llvm_generates_runs(linked, load, architecture, loader, level):
    assert load(linked(*features(architecture, level)), loader, architecture) == list(range(1, 18))


@each_loader
@pytest.mark.parametrize(("architecture", "count"), [("x86_64", 4), ("aarch64", 7)])
def test_rare_relocations(linked, load, architecture, count, loader):
    assert load(linked(rare_relocations(architecture)), loader, architecture) == list(range(1, count + 1))


@each_architecture
def test_these_tests_use_every_relocation(read, tmp_path, architecture):
    objects = [*features(architecture, 2), rare_relocations(architecture), with_lines("f", architecture)]
    for number, data in enumerate(objects):
        (tmp_path / f"{number}.o").write_bytes(data)
    listing = read("readelf", "--wide", "--relocs", *tmp_path.iterdir())
    used = {int(type, 16) for type in re.findall(r"^\w{16} +\w{8}(\w{8}) ", listing, re.MULTILINE)}
    assert used == ARCHITECTURES[ObjectFile(objects[0]).machine].relocations.keys()


@each_architecture
def test_segments_and_symbols(linked, read, architecture):
    path = linked(*features(architecture, 2))
    listing = read("readelf", "--wide", "--all", "--lint", "--debug-dump=frames", path)
    rows = re.findall(r"^  (LOAD|GNU_STACK) +\w+ (\w+) \w+ \w+ (\w+) (...) ", listing, re.MULTILINE)
    assert [(kind, flags) for kind, _, _, flags in rows] == [("LOAD", "R E"), ("LOAD", "RW "), ("GNU_STACK", "RW ")]
    page = LARGEST_PAGES[architecture]
    assert -(-int(rows[0][2], 16) // page) < int(rows[1][1], 16) // page, "no page lies between the segments"
    dynamic = [line.split()[-2:] for line in read("readelf", "--wide", "--dyn-syms", path).splitlines()[4:]]
    assert {name for section, name in dynamic if section == "UND"} == {"memcpy", "memmove", "memset"}
    assert {name for section, name in dynamic if section != "UND"} == {
        "cruller_entry",
        "shared_function",
        "shared_variable",
    }
    assert re.search(r"FUNC +LOCAL .* jump_table\n", listing) and re.search(r"FUNC .* second_object\n", listing)


@each_architecture
def test_each_objects_lines_lead_to_its_code(linked, read, architecture):
    path = linked(with_lines("first", architecture), with_lines("second", architecture))
    listing = read("readelf", "--wide", "--lint", "--symbols", "--debug-dump=info,decodedline,frames", path)
    for name in ("first", "second"):
        address = int(re.search(rf"(\w{{16}}) .* FUNC .* {name}\n", listing)[1], 16)
        assert re.search(rf"{name}\.c +41 +{address:#x}\b", listing)
        assert re.search(rf"DW_AT_name .*: {name}\n", listing)
        assert f"pc={address:016x}.." in listing


def test_an_unwinder_passes_through_every_object(linked, load):
    def calling(name, callee):
        return f"define i64 @{name}(ptr %f) uwtable {{ %n = call i64 {callee}(ptr %f)  ret i64 %n }}\n"

    entry = """declare i64 @a(ptr)
        define void @cruller_entry(ptr %numbers, ptr %f) uwtable {
            %near = call i64 %f()  %far = call i64 @a(ptr %f)  %more = sub i64 %far, %near
            store i64 %more, ptr %numbers  ret void }"""
    # The sections put the code in another order than its records.
    chain = calling("a", "@b") + calling("b", "@c").replace("uwtable", 'uwtable section ".text.b"') + calling("c", "%f")
    assert load(linked(generated(entry), generated(chain))) == [3]


@each_architecture
def test_a_huge_table_of_pointers(linked, load, architecture):
    count = 50_000
    rows = ", ".join(f"ptr getelementptr (i8, ptr @bytes, i64 {index})" for index in range(count))
    text = f"""@bytes = internal constant [{count} x i8] c"{"a" * (count - 1)}b"
        @table = internal constant [{count} x ptr] [{rows}]
        define void @cruller_entry(ptr %numbers) {{
            %last = load volatile ptr, ptr getelementptr (ptr, ptr @table, i64 {count - 1})
            %byte = load i8, ptr %last  store i8 %byte, ptr %numbers  ret void }}"""
    assert load(linked(generated(text, architecture)), architecture=architecture) == [ord("b")]


def test_an_alignment_beyond_a_page(linked, read):
    path = linked(generated("@code = constant i8 1, align 262144  @data = global i8 1, align 262144"))
    listing = read("readelf", "--wide", "--segments", "--dyn-syms", path)
    assert [int(address, 16) % 262144 for address in re.findall(r"(\w{16}) .* OBJECT", listing)] == [0, 0]
    segments = re.findall(r"LOAD +(\w+) (\w+) .* 0x40000\n", listing)
    assert [(int(address, 16) - int(offset, 16)) % 262144 for offset, address in segments] == [0, 0]


@pytest.mark.parametrize(
    ("architecture", "text", "message"),
    [
        ("x86_64", "x: .word x", "a relocation of type 12 in .text is not supported"),
        ("aarch64", "x: movz x0, :abs_g0:x", "a relocation of type 263 in .text is not supported"),
        ("x86_64", "x: .quad x", ".text is not position-independent"),
        ("x86_64", ".data; x: .long x", ".data is not position-independent"),
        ("x86_64", '.section .tdata, "awT"; .byte 1', "the section .tdata is not supported"),
        ("x86_64", ".comm x, 8", "'x' is defined outside any section"),
        ("aarch64", "adr x0, x; .bss; .skip 1 << 20; x:", "does not fit a relocation's 21 bits"),
        ("aarch64", "ldr x0, [x0, :lo12:x]; .data; .balign 8; .byte 1; x:", "8 bytes is to the unaligned address"),
    ],
)
def test_what_cannot_be_linked_is_an_error(linked, architecture, text, message):
    with pytest.raises(LinkError, match=re.escape(message)):
        linked(by_clang(text, architecture, "-x", "assembler"))


def test_a_name_has_one_definition(linked):
    with pytest.raises(LinkError, match="'x' is defined twice"):
        linked(*[generated("@x = constant i8 1")] * 2)


def test_a_kernels_names_do_not_hide_the_routines_that_its_code_calls(run_each):
    source = """#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        constant int memset[] = {3, 5}, __truncdfhf2[] = {7, 11};
        int __attribute__((noinline)) __extendhfsf2(int x) { return x + 1; }
        kernel void k(global double *p, int bytes) {
            p[0] = (half)p[2] + memset[(int)p[1]] + __truncdfhf2[(int)p[1]] + __extendhfsf2(bytes);
            __builtin_memset(p + 1, 0, bytes); }"""
    result = run_each(source, np.float64([0, 1, 2.0001]), np.int32(8), size=1)
    assert list(result) == [2 + 5 + 11 + 9, 0, 2.0001]
