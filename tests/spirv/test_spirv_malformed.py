"""Bad modules get a reason and a word offset; no module harms the reader or gets broken IR past it."""

import random
import re
import tracemalloc
from array import array
from pathlib import Path

import llvmlite.binding as llvm
import pytest
from harness.spirv import assemble, compile_spirv
from spirv_producers import kernel_module, kernel_text

from cruller.frontend.errors import InputError
from cruller.frontend.options import Options
from cruller.frontend.spirv import translate
from cruller.frontend.spirv.reader import HANDLERS

EVERYTHING = Path(__file__).with_name("everything.cl").read_text()
SHADER = """
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main"
    %void = OpTypeVoid
    %type = OpTypeFunction %void
    %main = OpFunction %void None %type
    %entry = OpLabel
    OpReturn
    OpFunctionEnd
"""
RARE = {
    "declarations": """%spec = OpSpecConstant %uint 3; %sum = OpSpecConstantOp %uint IAdd %spec %c2
        %pair = OpSpecConstantComposite %uint2 %sum %c1; %turned = OpSpecConstantOp %uint2 VectorShuffle %pair %pair 1 0
        %list = OpTypeArray %uint2 %sum; %both = OpTypeStruct %uint %uint; %none = OpConstantNull %list
        %p_list = OpTypePointer CrossWorkgroup %list; %stored = OpVariable %p_list CrossWorkgroup %none
        %inner = OpSpecConstantOp %p_uint2 AccessChain %stored %c1
        %l_list = OpTypePointer Workgroup %list; %tile = OpVariable %l_list Workgroup %none""",
    "body": """%x = OpLoad %uint %out_at Volatile|Aligned 4; %carry = OpIAddCarry %both %x %sum
        %more = OpCompositeInsert %both %x %carry 1; %same = OpCopyLogical %both %more; %y = OpSMod %uint %x %c3
        %dot = OpSDotAccSat %uint %x %y %c1 PackedVectorFormat4x8Bit; %bits = OpBitFieldInsert %uint %x %dot %c1 %c2
        %moved = OpGroupNonUniformRotateKHR %uint %c3 %bits %c1 %c4; %far = OpPtrDiff %uint %out %out_at
        %v = OpVectorInsertDynamic %uint2 %turned %moved %far; OpStore %inner %v; OpCopyMemory %out %out_at
        %f = OpConvertSToF %float %x; %m = OpFMod %float %f %f
        %n = OpIsNormal %bool %m; %s = OpSelect %both %n %same %more
        %e = OpExtInst %uint %std u_clamp %x %y %c9; OpMemoryBarrier %c2 %c8
        OpCopyMemory %stored %tile; %first = OpGroupNonUniformElect %bool %c3; %z = OpCompositeExtract %ulong %id3 5""",
}


def read(module):
    bitcode = translate(module, Options()).bitcode
    with llvm.create_context() as context, llvm.parse_bitcode(bitcode, context) as parsed:
        parsed.verify()
    return bitcode


def refusal(module):
    """The offset and the reason."""
    with pytest.raises(InputError) as caught:
        read(module)
    offset, reason = re.fullmatch(r"error: SPIR-V word (\d+): (.+)", str(caught.value)).groups()
    return int(offset), reason


def instructions_of(module):
    words, found, at = array("I", module), [], 5
    while at < len(words):
        found.append(words[at : at + (words[at] >> 16)].tolist())
        at += len(found[-1])
    return words[:5].tolist(), found


@pytest.fixture(scope="module")
def modules(producers):
    made = [compile_spirv(EVERYTHING, "-cl-std=CL2.0", *each) for each in (["-O0", "-gline-tables-only"], ["-O1"])]
    return [*made, kernel_module({"out": "p_uint"}, **RARE)]


def test_sound_modules_are_read_in_either_byte_order(modules):
    for module in modules:
        swapped = array("I", module)
        swapped.byteswap()
        assert read(swapped.tobytes()) == read(module)


def test_every_truncation_is_refused_where_it_ends(modules):
    module = modules[1]
    for size in [*range(60), *range(60, len(module), 52), len(module) - 4, len(module) - 1]:
        assert refusal(module[:size])[0] <= size // 4


def test_foreign_input():
    assert refusal(b"kernel void k() {}")[1].startswith("this is not SPIR-V")
    assert refusal(assemble(SHADER)) == (
        5,
        "OpCapability: this is a shader for a graphics API such as Vulkan, not an OpenCL kernel",
    )
    assert "compile it for spir64" in refusal(compile_spirv("kernel void k() {}", "-target", "spir"))[1]
    assert "PipeStorage" in refusal(kernel_module({}, "", preamble="OpCapability PipeStorage"))[1]
    future = bytearray(kernel_module({}, ""))
    future[4:8] = (0x20000).to_bytes(4, "little")
    assert refusal(bytes(future)) == (1, "version 2.0 is not supported: 1.0 to 1.6 are")


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("%x = OpIAdd %uint %c1 %id", "OpIAdd: an operand has the type i64, not i32"),
        ("%x = OpFAdd %uint %c1 %c1", "OpFAdd: it needs floating-point numbers, not i32"),
        ("%x = OpIAdd %uint %c1 %x", "OpIAdd: %\\d+ is not a value"),
        ("%x = OpLoad %float %out", "OpLoad: its result has the type i32, not float"),
        ("OpStore %c1 %c1", "OpStore: an operand has the type i32, and must be a pointer"),
        ("OpStore %out %c1 Aligned 3", "OpStore: the alignment 3 is not a power of two"),
        ("%v = OpUndef %uint3; %x = OpCompositeExtract %uint %v 3", "OpCompositeExtract: the index 3 is outside"),
        ("%v = OpUndef %p_bool4; %x = OpAccessChain %p_bool %v %c1", "OpAccessChain: a component of a vector of bool"),
        ("%x = OpAccessChain %p_uint %out %c1", "OpAccessChain: it has an index into i32"),
        ("%x = OpExtInst %uint %std sin %c1", "OpExtInst: it needs floating-point numbers"),
        ("%x = OpFunctionCall %void %k", "OpFunctionCall: the function takes 1 arguments"),
        ("OpBranch %c1; %next = OpLabel", "OpBranch: %\\d+ is not a block of this function"),
        ("OpBranch %b; %b = OpLabel; %x = OpPhi %uint %c1 %b", "OpPhi: it needs one value for each block"),
        ("OpReturnValue %c1; %next = OpLabel", "OpReturnValue: an operand has the type i32, not void"),
        ("%t = OpTypeInt 32 1", "OpTypeInt: it may not stand in a function"),
    ],
)
def test_a_fault_is_reported_at_its_instruction(body, reason):
    module = kernel_module({"out": "p_uint"}, body)
    offset, given = refusal(module)
    assert re.match(reason, given)
    assert reason.startswith(f"Op{HANDLERS[array('I', module)[offset] & 0xFFFF].name}:")


@pytest.mark.parametrize(
    ("declarations", "decorations", "reason"),
    [
        ("%x = OpSpecConstantOp %uchar UConvert %c9", "OpDecorate %x SaturatedConversion", "cannot be saturated"),
        ("%l = OpTypePointer Workgroup %uint; %x = OpVariable %l Workgroup %c1", "", "initialiser must be null"),
    ],
)
def test_a_declaration_that_is_not_supported(declarations, decorations, reason):
    assert reason in refusal(kernel_module({}, "", declarations, decorations))[1]


def test_a_huge_parameter_by_value():
    declarations = """%n = OpConstant %uint 2000000000; %huge = OpTypeArray %uint %n; %record = OpTypeStruct %huge
        %own = OpTypePointer Function %record"""
    module = kernel_module({"x": "own"}, "", declarations, "OpDecorate %x FuncParamAttr ByVal")
    assert "smaller than 4 GiB" in refusal(module)[1]


def test_a_value_must_dominate_its_use():
    body = """%odd = OpIEqual %bool %id %id; OpBranchConditional %odd %a %b
        %a = OpLabel; %x = OpLoad %uint %out; OpBranch %b; %b = OpLabel; OpStore %out %x"""
    assert "before its definition" in refusal(kernel_module({"out": "p_uint"}, body))[1]


def doubling(line, first, count=60):
    return ";".join([first, *(line.format(new=n + 1, old=n) for n in range(count))])


BOMBS = {
    "types": ("", doubling("%t{new} = OpTypeStruct %t{old} %t{old}", "%t0 = OpTypeStruct")),
    "constants": (
        "",
        doubling(
            "%t{new} = OpTypeArray %t{old} %c2; %v{new} = OpConstantComposite %t{new} %v{old} %v{old}",
            "%t0 = OpTypeStruct %uint; %v0 = OpConstantComposite %t0 %c1",
            40,
        ),
    ),
    "depth": ("", doubling("%t{new} = OpTypeArray %t{old} %c1", "%t0 = OpTypeStruct %uint", 2000)),
    "expressions": (
        "",
        doubling(
            "%v{new} = OpSpecConstantOp %p_uint PtrAccessChain %v{old} %c1",
            "%v0 = OpVariable %p_uint CrossWorkgroup",
            2000,
        ),
    ),
    "values": (
        "%p = OpBitcast %p_huge %out; %x = OpLoad %huge %p",
        "%n = OpConstant %uint 1000000000; %huge = OpTypeArray %uint %n; %p_huge = OpTypePointer CrossWorkgroup %huge",
    ),
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_small_module_cannot_take_much_memory(name):
    module = kernel_module({"out": "p_uint"}, *BOMBS[name])
    tracemalloc.start()
    try:
        assert re.search("expand|nest", refusal(module)[1])
        assert tracemalloc.get_traced_memory()[1] < 20 << 20
    finally:
        tracemalloc.stop()


def test_a_huge_bound_or_variable_costs_nothing():
    huge = "%n = OpConstant %uint 1000000000; %huge = OpTypeArray %uint %n; %p = OpTypePointer CrossWorkgroup %huge"
    module = bytearray(assemble(kernel_text({}, "", f"{huge}; %v = OpVariable %p CrossWorkgroup")))
    module[12:16] = b"\xff" * 4
    assert len(read(bytes(module))) < 10_000


def mutated(module, rng):
    """Most changes keep the instructions apart, so that they reach beyond the first checks."""
    header, instructions = instructions_of(module)
    for _ in range(rng.choice([1, 1, 1, 2, 5])):
        at = rng.randrange(len(instructions))
        words, other = instructions[at], rng.choice(instructions[max(0, at - 20) : at + 3])
        place = rng.randrange(len(words))
        match rng.randrange(10):
            case 0:
                del instructions[at]
            case 1:
                instructions.insert(rng.randrange(len(instructions)), rng.choice([list(words), instructions.pop(at)]))
            case 2:
                words[0] = rng.choice(list(HANDLERS))
            case 3:
                words[0] = max(0, (words[0] & 0xFFFF) + rng.randint(-6, 6))
            case 4:
                words[1:] = rng.choice([words[1:-1], [*words[1:], other[-1]]])
            case 5:
                words[place] = rng.choice([0, 1, 2, 3, 8, 64, 2**31, 2**32 - 1, words[place] ^ 1 << rng.randrange(32)])
            case 6:
                words[place] = rng.randrange(header[3])
            case _:
                words[place] = other[min(place, len(other) - 1)]
    flat = header + [word for words in instructions for word in (len(words) << 16 | words[0] & 0xFFFF, *words[1:])]
    if rng.random() < 0.03:
        flat[rng.randrange(len(flat))] = rng.getrandbits(32)
    return array("I", flat).tobytes()


@pytest.mark.parametrize("seeds", [range(1200), pytest.param(range(1200, 40_000), marks=pytest.mark.long)])
def test_mutations_are_refused_or_give_valid_ir(modules, seeds):
    accepted = 0
    for seed in seeds:
        module = mutated(modules[seed % len(modules)], random.Random(seed))
        try:
            read(module)
            accepted += 1
        except InputError as error:
            assert int(re.match(r"error: SPIR-V word (\d+): ", str(error))[1]) <= len(module) // 4, seed
    assert 0.03 < accepted / len(seeds) < 0.7
