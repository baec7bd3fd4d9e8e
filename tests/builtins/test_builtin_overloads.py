"""Every overload in clang's header of OpenCL C builds, links, and gives IR that LLVM accepts."""

import re
import subprocess
from collections import defaultdict

import llvmlite.binding as llvm
import pytest
from harness.programs import load

import cruller
from cruller.builtins.link import is_builtin, link_builtins
from cruller.builtins.traits import Traits
from cruller.frontend.errors import BuildError
from cruller.opencl import features
from cruller.opencl.abi import DeviceKind

CPU = Traits(has_fma=True, estimate_bits=14)
GPU = Traits(has_fma=True, gpu=True, estimate_bits=22, sub_group_size=32)
DECLARATION = re.compile(r"^\s*([\w ]+?)\s+(\w+)\s*\(([^()]*)\)\s*;", re.MULTILINE)
ATTRIBUTE = re.compile(r"__attribute__\(\(\w+\)\)")
# The header declares these for any device.
NOT_OFFERED = re.compile(r"msaa|intel_sub_group_(avc|media)|amd_|arm_|gradient|lod")
TYPE_WORDS = re.compile(r"(u?(char|short|int|long)|half|float|double|void|\w+_t|atomic_\w+|memory_\w+|cl_mem_\w+)\d*")


def overloads(clang, version, traits):
    """Each function's name, with its result and parameter types."""
    names = features.offered(
        (*features.EXTENSIONS, *features.FEATURES), DeviceKind.CUDA if traits.gpu else DeviceKind.CPU
    )
    offered = ",".join(f"+{name}" for name in names)
    command = [clang, "-cc1", "-triple", "spir64", "-x", "cl", f"-cl-std=CL{version}", f"-cl-ext=-all,{offered}"]
    resources = subprocess.run([clang, "-print-resource-dir"], capture_output=True, text=True, check=True).stdout
    folder = f"{resources.strip()}/include"
    # The header's base would define every extension that SPIR can express.
    base = subprocess.run([*command, "-E", "-dM", f"{folder}/opencl-c-base.h"], capture_output=True, text=True).stdout
    wanted = {*names, "__opencl_c_named_address_space_builtins"}
    unwanted = set(re.findall(r"#define ((?:cl_|__opencl_c_)\w+) 1", base)) - wanted
    source = "".join(
        ['#include "opencl-c-base.h"\n', *(f"#undef {name}\n" for name in unwanted), '#include "opencl-c.h"\n']
    )
    text = subprocess.run([*command, "-I", folder, "-E", "-P"], input=source, capture_output=True, text=True).stdout
    found = defaultdict(list)
    for match in DECLARATION.finditer(re.sub(r"\[\d\]", " private *", ATTRIBUTE.sub(" ", text))):
        result, name, parameters = match.groups()
        if not NOT_OFFERED.search(match[0]) and name != "printf":
            found[name].append((result, [] if parameters.strip() in ("", "void") else parameters.split(",")))
    return found


def caller(index, name, result, parameters):
    types = [
        each if each.strip()[-1] == "*" or TYPE_WORDS.fullmatch(each.split()[-1]) else re.sub(r"\w+\s*$", "", each)
        for each in parameters
    ]
    declared = ", ".join(f"{type} p{at}" for at, type in enumerate(types))
    passed = ", ".join(f"p{at}" for at in range(len(types)))
    return f"{result} call{index}({declared or 'void'}) {{ return {name}({passed}); }}"


def check_links(calls, version, traits):
    source = "\n".join(caller(index, *call) for index, call in enumerate(calls))
    module = load("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n" + source, f"-w -cl-std=CL{version}")[0].module()
    assert [each.name for each in module.declarations if not is_builtin(each.name) and each.name[:5] != "llvm."] == []
    link_builtins(module, traits)
    assert [each.name for each in module.declarations if not each.name.startswith(("llvm.", "cruller."))] == []
    with llvm.create_context() as context, llvm.parse_assembly(str(module), context) as parsed:
        parsed.verify()


@pytest.mark.parametrize("traits", [CPU, GPU], ids=["cpu", "gpu"])
def test_the_first_and_last_overload_of_each_function_is_defined(tool, traits):
    found = overloads(tool("clang-15"), "3.0", traits)
    assert len(found) > 900
    check_links([(name, *each[end]) for name, each in found.items() for end in (0, -1)], "3.0", traits)


@pytest.mark.long
@pytest.mark.parametrize(
    ("version", "traits"), [("1.2", Traits(has_fma=False, relaxed_math=True, wide=True)), ("3.0", CPU), ("3.0", GPU)]
)
def test_every_overload_is_defined(tool, version, traits):
    found = overloads(tool("clang-15"), version, traits)
    calls = [(name, *overload) for name, each in found.items() for overload in each]
    assert len(calls) > 11000
    for start in range(0, len(calls), 2000):
        check_links(calls[start : start + 2000], version, traits)


@pytest.mark.parametrize("declaration", ["int sin(int, int)", "float hadd(float, float)", "int read_imagef(int, int)"])
def test_an_overload_that_a_program_only_declares_is_an_error(declaration):
    name, arguments = re.fullmatch(r"\w+ (\w+)\((.*)\)", declaration).groups()
    call = f"{name}({', '.join(f'({type})1' for type in arguments.split(', '))})"
    module = load(f"__attribute__((overloadable)) {declaration}; kernel void k() {{ {call}; }}", "-w")[0].module()
    with pytest.raises(BuildError, match=f"no builtin '{name}'"):
        link_builtins(module, CPU)


@pytest.mark.long
def test_functions_of_narrower_types_need_no_double(tool):
    """Many of Intel's GPUs have none."""
    plain = re.compile(r"u?(char|short|int|long)|half|float")
    found = overloads(tool("clang-15"), "3.0", GPU)
    calls = [
        (name, result.split()[-1], types)
        for name, each in found.items()
        for result, parameters in each
        if (types := [type.split()[0] for type in parameters if "*" not in type])
        and len(types) == len(parameters)
        and {"half", "float"} & {result.split()[-1], *types}
        and all(map(plain.fullmatch, (result.split()[-1], *types)))
    ]
    assert len(calls) > 500

    def step(name, result, types):
        arguments = ", ".join(f"*(global {type} *)(p + {at})" for at, type in enumerate(types, 1))
        return f"*(global {result} *)p = {name}({arguments}); p += 8;"

    for start in range(0, len(calls), 100):
        steps = (step(*call) for call in calls[start : start + 100])
        source = f"#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nkernel void k(global long *p) {{ {''.join(steps)} }}"
        assert cruller.compile(source, "spirv", options="-w -cl-std=CL3.0", target="vulkan lanes_32")
