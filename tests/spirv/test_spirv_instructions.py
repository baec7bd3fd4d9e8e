"""Hand-written modules, for what compilers of OpenCL C never emit."""

import re
from itertools import compress

import numpy as np
import pyopencl as cl
import pytest
from harness.abilities import may_be_flushed
from harness.spirv import assemble
from spirv_producers import kernel_module, kernel_text

from cruller.frontend import bitcode, spirv
from cruller.frontend.options import Options

A = np.uint32([0, 1, 7, 2**31, 2**32 - 1, 2**32 - 7, 0x12345678, 0x80FF017F] * 4)
B = np.uint32([3, 2**32 - 3, 5, 0xFF7F8001]).repeat(8)
X = np.float32([0.5, -0.5, 1.5, 2.5, -7.25, 300.7, -1e10, 1e-40] * 4)
Y = np.float32([2, -2, 0.75, -3]).repeat(8)
SIGNED_A, SIGNED_B = A.view(np.int32).astype(np.int64), B.view(np.int32).astype(np.int64)
WIDE_A, WIDE_B = A.astype(np.uint64), B.astype(np.uint64)
LANE = np.arange(32)
PARAMETERS = {"out": "p_uint", "pa": "p_uint", "pb": "p_uint", "px": "p_float", "py": "p_float"}
LOADS = "%a = OpLoad %uint %pa_at; %b = OpLoad %uint %pb_at; %x = OpLoad %float %px_at; %y = OpLoad %float %py_at"
DECLARATIONS = """%pair = OpTypeStruct %uint %uint; %row = OpTypeArray %uint %c3; %nested = OpTypeStruct %uchar %row
    %nothing = OpConstantNull %nested; %f_uint = OpTypePointer Function %uint; %g_uint = OpTypePointer Generic %uint
    %l_uint = OpTypePointer Workgroup %uint; %relaxed = OpConstant %uint 0"""
PREAMBLE = """OpCapability DotProduct; OpCapability DotProductInput4x8Bit; OpCapability DotProductInput4x8BitPacked
    OpCapability BitInstructions; OpCapability GroupNonUniformShuffle; OpCapability GroupNonUniformShuffleRelative
    OpCapability GroupNonUniformRotateKHR; OpExtension "SPV_KHR_integer_dot_product"
    OpExtension "SPV_KHR_bit_instructions"; OpExtension "SPV_KHR_subgroup_rotate"
    OpCapability ExpectAssumeKHR; OpExtension "SPV_KHR_expect_assume\""""


def dot(left, right):
    return (A.view(left).astype(np.int64) * B.view(right)).reshape(-1, 4).sum(1)


def bits(floats):
    return np.float32(floats).view(np.uint32)


def second(operation):
    return f"%t = {operation} %pair %a %b; %r = OpCompositeExtract %uint %t 1"


def truth(operation):
    return f"%t = {operation}; %r = OpSelect %uint %t %c1 %c0"


def real(operation):
    return f"%t = {operation}; %r = OpBitcast %uint %t"


# Each sets %r from the integers %a and %b and the floats %x and %y. After a bar come decorations.
CASES = {
    "%r = OpSMod %uint %a %b": SIGNED_A % SIGNED_B,
    "%r = OpSRem %uint %a %b": np.fmod(SIGNED_A, SIGNED_B),
    "%r = OpSNegate %uint %a": -SIGNED_A,
    "%n = OpUConvert %uchar %c4; %r = OpShiftRightArithmetic %uint %a %n": SIGNED_A >> 4,
    second("OpIAddCarry"): WIDE_A + WIDE_B >> 32,
    second("OpISubBorrow"): A < B,
    second("OpUMulExtended"): WIDE_A * WIDE_B >> 32,
    second("OpSMulExtended"): SIGNED_A * SIGNED_B >> 32,
    "%r = OpBitFieldInsert %uint %a %b %c4 %c8": A & 0xFFFFF00F | B << 4 & 0xFF0,
    "%r = OpBitFieldSExtract %uint %a %c0 %c8": A.astype(np.int8),
    "%r = OpBitFieldUExtract %uint %a %c3 %c5": A >> 3 & 31,
    "%r = OpBitReverse %uint %a": [int(f"{a:032b}"[::-1], 2) for a in A],
    "%w = OpSConvert %ulong %a; %r = OpBitCount %uint %w": [int(a % 2**64).bit_count() for a in SIGNED_A.tolist()],
    "%r = OpSDot %uint %a %b PackedVectorFormat4x8Bit": dot(np.int8, np.int8),
    "%r = OpUDot %uint %a %b PackedVectorFormat4x8Bit": dot(np.uint8, np.uint8),
    "%v = OpBitcast %uchar4 %a; %w = OpBitcast %uchar4 %b; %r = OpSUDot %uint %v %w": dot(np.int8, np.uint8),
    "%r = OpUDotAccSat %uint %a %b %a PackedVectorFormat4x8Bit": np.minimum(dot(np.uint8, np.uint8) + A, 2**32 - 1),
    "%r = OpSDotAccSat %uint %a %b %a PackedVectorFormat4x8Bit": np.maximum(dot(np.int8, np.int8) + SIGNED_A, -(2**31)),
    "%t = OpSatConvertSToU %uchar %a; %r = OpUConvert %uint %t": SIGNED_A.clip(0, 255),
    "%r = OpSatConvertUToS %uint %a": A.clip(0, 2**31 - 1),
    "%t = OpSConvert %ushort %a; %r = OpSConvert %uint %t | %t SaturatedConversion": SIGNED_A.clip(-32768, 32767),
    "%r = OpConvertFToS %uint %x | %r SaturatedConversion; OpDecorate %r FPRoundingMode RTE": np.rint(X).clip(-(2**31)),
    "%r = OpConvertFToU %uint %x | %r SaturatedConversion; OpDecorate %r FPRoundingMode RTP": np.ceil(X).clip(0),
    real("OpConvertUToF %float %a") + " | %t FPRoundingMode RTZ": bits(
        [a >> (cut := max(a.bit_length() - 24, 0)) << cut for a in A.tolist()]
    ),
    real("OpFMod %float %x %y"): bits(np.mod(X, Y)),
    real("OpFRem %float %x %y"): bits(np.fmod(X, Y)),
    "%v = OpCompositeConstruct %float2 %x %y; %w = OpVectorTimesScalar %float2 %v %y; "
    + real("OpCompositeExtract %float %w 0"): bits(X * Y),
    truth("OpIsNormal %bool %x"): abs(X) > 1e-38,
    truth("OpSignBitSet %bool %x"): X < 0,
    truth("OpFUnordLessThan %bool %x %y"): X < Y,
    "%v = OpBitcast %uchar4 %a; %w = OpBitcast %uchar4 %b; %e = OpIEqual %bool4 %v %w; " + truth("OpAny %bool %e"): (
        A.view(np.uint8) == B.view(np.uint8)
    )
    .reshape(-1, 4)
    .any(1),
    "%s = OpCompositeInsert %nested %a %nothing 1 2; %t = OpCopyObject %nested %s; %l = OpCompositeExtract %row %t 1; "
    "%r = OpCompositeExtract %uint %l 2": A,
    "%v = OpCompositeConstruct %uint2 %a %b; %w = OpCompositeConstruct %uint4 %c1 %v %c2; %i = OpUMod %uint %a %c4; "
    "%r = OpVectorExtractDynamic %uint %w %i": np.choose(A % 4, [1, A, B, 2]),
    "%end = OpPtrAccessChain %p_uint %pa_at %c3; %r = OpPtrDiff %uint %end %pa": LANE + 3,
    "%g = OpPtrCastToGeneric %g_uint %pa_at; %p = OpGenericCastToPtrExplicit %p_uint %g CrossWorkgroup; "
    "%r = OpLoad %uint %p": A,
    "%g = OpPtrCastToGeneric %g_uint %pa_at; %p = OpGenericCastToPtrExplicit %l_uint %g Workgroup; "
    "%r = OpConvertPtrToU %uint %p": 0 * A,
    "%g = OpPtrCastToGeneric %g_uint %pa; %r = OpGenericPtrMemSemantics %uint %g": 0 * A + 0x200,
    "OpCopyMemory %out_at %pb_at; %r = OpLoad %uint %out_at": B,
    "%o = OpAtomicSMin %uint %pa_at %c1 %relaxed %b; %r = OpAtomicLoad %uint %pa_at %c1 %relaxed": np.minimum(
        SIGNED_A, SIGNED_B
    ),
    "%o = OpAtomicCompareExchange %uint %pa_at %c1 %relaxed %relaxed %b %c7; %n = OpLoad %uint %pa_at; "
    "%r = OpIAdd %uint %o %n": WIDE_A + np.where(A == 7, B, A),
    "%r = OpGroupIAdd %uint %c2 ExclusiveScan %a": WIDE_A.cumsum() - A,
    "%r = OpGroupSMax %uint %c2 InclusiveScan %a": np.maximum.accumulate(SIGNED_A),
    "%r = OpGroupBroadcast %uint %c2 %a %c6": 0 * A + A[6],
    "%r = OpGroupNonUniformShuffleXor %uint %c3 %a %c5": A[LANE ^ 5],
    "%r = OpGroupNonUniformShuffle %uint %c3 %a %c2": 0 * A + A[2],
    "%r = OpGroupNonUniformRotateKHR %uint %c3 %a %c3": A[(LANE + 3) % 8],
    "%r = OpGroupNonUniformRotateKHR %uint %c3 %a %c1 %c4": A[LANE & ~3 | LANE + 1 & 3],
    "%t = OpINotEqual %bool %b %c0; OpAssumeTrueKHR %t; %r = OpExpectKHR %uint %a %c7": A,
    "%r = OpExtInst %uint %std u_mad_hi %a %b %c9": (WIDE_A * WIDE_B >> 32) + 9,
    "%r = OpExtInst %uint %std s_abs_diff %a %b": abs(SIGNED_A - SIGNED_B),
}


@pytest.mark.parametrize("case", CASES)
def test_an_instruction(run, case):
    body, _, decoration = case.partition(" | ")
    decorations = decoration and f"OpDecorate {decoration}"
    module = kernel_module(PARAMETERS, f"{LOADS}; {body}; OpStore %out_at %r", DECLARATIONS, decorations, PREAMBLE)
    result = run(module, np.zeros(32, np.uint32), A.copy(), B.copy(), X, Y, local=32)
    is_defined = ~may_be_flushed(X)
    assert result[is_defined].tolist() == [int(each) % 2**32 for each in compress(CASES[case], is_defined)]


@pytest.mark.parametrize("version", ["1.0", "1.1", "1.2", "1.3", "1.4", "1.5", "1.6"])
def test_each_version(run, device, version):
    assert f"SPIR-V_{version}" in device.il_version.split()
    module = assemble(kernel_text({"out": "p_ulong"}, "OpStore %out_at %id"), version)
    assert run(module, np.zeros(5, np.uint64)).tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(("packing", "size", "offset"), [("", 8, 4), ("OpDecorate %record CPacked", 5, 1)])
def test_packing(run, packing, size, offset):
    declarations = "%record = OpTypeStruct %uchar %uint; %p_record = OpTypePointer CrossWorkgroup %record"
    body = "%field = OpAccessChain %p_uint %records_at %c1; %value = OpLoad %uint %field; OpStore %out_at %value"
    module = kernel_module({"out": "p_uint", "records": "p_record"}, body, declarations, packing)
    records = np.arange(20 * size, dtype=np.uint8)
    expected = records.reshape(20, size)[:, offset:].copy().view(np.uint32).ravel()
    assert run(module, np.zeros(20, np.uint32), records).tolist() == expected.tolist()


def test_alignment(run):
    body = "%address = OpConvertPtrToU %uint %slot; %low = OpUMod %uint %address %big; OpStore %out_at %low"
    declarations = """%big = OpConstant %uint 128; %l_uchar = OpTypePointer Workgroup %uchar
        %before = OpVariable %l_uchar Workgroup; %slot = OpVariable %l_uchar Workgroup"""
    body += "; OpCopyMemory %before %slot"
    module = kernel_module({"out": "p_uint"}, body, declarations, "OpDecorate %slot Alignment 128")
    assert not run(module, np.ones(8, np.uint32)).any()


def test_the_first_item_on_each_path_is_elected(run_each):
    def elect(name, number):
        return f"""%{name} = OpLabel; %{name}_first = OpGroupNonUniformElect %bool %c3
            %{name}_mark = OpSelect %uint %{name}_first %c{number} %c0; OpStore %p_at %{name}_mark; OpBranch %end"""

    body = "%a = OpLoad %uint %p_at; %large = OpUGreaterThan %bool %a %c1; OpBranchConditional %large %yes %no"
    body += f"; {elect('yes', 7)}; {elect('no', 5)}; %end = OpLabel"
    module = kernel_module({"p": "p_uint"}, body, preamble="OpCapability GroupNonUniform")
    assert run_each(module, np.arange(16, dtype=np.uint32) % 4, local=8).tolist() == [5, 0, 7, 0, 0, 0, 0, 0] * 2


def test_a_null_local_variable_starts_as_zeros_in_every_group(run_each):
    declarations = """%row = OpTypeArray %uint %c8; %zeros = OpConstantNull %row; %l_row = OpTypePointer Workgroup %row
        %l_uint = OpTypePointer Workgroup %uint; %tile = OpVariable %l_row Workgroup %zeros
        %counter = OpTypeFunction %uint %uint"""
    count = """%count = OpFunction %uint None %counter; %i = OpFunctionParameter %uint; %start = OpLabel
        %slot = OpAccessChain %l_uint %tile %i; %old = OpLoad %uint %slot; %new = OpIAdd %uint %old %i
        OpStore %slot %new; OpReturnValue %new; OpFunctionEnd"""
    body = "%a = OpLoad %uint %p_at; %r = OpFunctionCall %uint %count %a; OpStore %p_at %r"
    module = kernel_module({"p": "p_uint"}, body, declarations, functions=count)
    assert run_each(module, np.arange(256, dtype=np.uint32) % 8, local=8).tolist() == [*range(8)] * 32


@pytest.mark.parametrize(
    "decorations",
    [
        "",
        "OpDecorate %records Volatile",
        "OpMemberDecorate %record 1 Volatile",
        "OpDecorate %group Volatile; %group = OpDecorationGroup; OpGroupMemberDecorate %group %record 1",
    ],
)
def test_volatile_holds_for_the_addresses_that_are_derived(decorations):
    declarations = "%record = OpTypeStruct %uchar %uint; %p_record = OpTypePointer CrossWorkgroup %record"
    body = "%field = OpAccessChain %p_uint %records_at %c1; %value = OpLoad %uint %field; OpStore %out_at %value"
    module = kernel_module({"out": "p_uint", "records": "p_record"}, body, declarations, decorations)
    text = bitcode.plain_text(spirv.translate(module, Options()).bitcode)
    assert ("load volatile" in text, "store volatile" in text) == (bool(decorations), False)


def test_a_required_sub_group_size_is_kept_or_refused(run):
    def module(size, body="%size = OpLoad %uint %largest; OpStore %out_at %size"):
        declarations = "%input = OpTypePointer Input %uint; %largest = OpVariable %input Input"
        mode = f"OpExecutionMode %k SubgroupSize {size}" * bool(size)
        decoration, capability = "OpDecorate %largest BuiltIn SubgroupMaxSize", "OpCapability SubgroupDispatch"
        return kernel_module({"out": "p_uint"}, body, declarations, decoration, capability, mode)

    own = run(module(0), np.zeros(64, np.uint32), local=64)[0]
    assert run(module(own), np.zeros(64, np.uint32), local=64)[0] == own
    assert run(module(2, "OpStore %out_at %c3"), np.zeros(1, np.uint32))[0] == 3
    with pytest.raises(cl.Error) as raised:
        run.build(module(2))
    assert re.search(f"sub-groups of 2 work-items, and this device's have .*{own}", raised.value.__notes__[0])


SPECIALIZED = {
    "parameters": {"out": "p_uint"},
    "body": "%r = OpSelect %uint %flag %square %c1; OpStore %out_at %r",
    "declarations": """%n = OpSpecConstant %uint 3; %flag = OpSpecConstantTrue %bool
        %square = OpSpecConstantOp %uint IMul %n %n""",
    "decorations": "OpDecorate %n SpecId 10; OpDecorate %flag SpecId 11",
}


def test_specialisation_constants_are_never_stale(run):
    module = kernel_module(**SPECIALIZED)
    for values, expected in [
        ({}, 9),
        ({10: np.uint32(5)}, 25),
        ({10: np.uint32(6)}, 36),
        ({11: np.uint8(0)}, 1),
        ({}, 9),
    ]:
        program = cl._cl._create_program_with_il(run.context, module)
        for id, value in values.items():
            program.set_specialization_constant(id, value)
        with run._log_on_error(program):
            program._build(b"")
        assert run(program, np.zeros(1, np.uint32))[0] == expected


@pytest.mark.parametrize(("id", "value", "error"), [(12, np.uint32(1), "INVALID_SPEC_ID"), (10, np.uint8(1), "VALUE")])
def test_a_wrong_specialisation_constant(run, id, value, error):
    program = cl._cl._create_program_with_il(run.context, kernel_module(**SPECIALIZED))
    with pytest.raises(cl.Error, match=error):
        program.set_specialization_constant(id, value)
