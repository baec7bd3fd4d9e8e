"""The instructions, hints and imports that SYCL's compilers emit, and OpenCL C 2.0's pipes."""

import numpy as np
import pyopencl as cl
import pytest
from harness.spirv import compile_spirv
from spirv_producers import kernel_module

pytestmark = pytest.mark.cpu_only
LANE = np.arange(16)
A = np.uint32([3, 1, 0, 7, 2, 9, 4, 4, 1, 1, 5, 6, 0, 2, 3, 8])
ODD = A % 2 == 1
DECLARATIONS = """%relaxed = OpConstant %uint 0; %quarter = OpConstant %float 0.25
    %binary = OpTypeFunction %uint %uint %uint"""
PREAMBLE = """OpCapability GroupNonUniformVote; OpCapability GroupNonUniformBallot
    OpCapability GroupNonUniformClustered
    OpCapability GroupNonUniformArithmetic; OpCapability GroupUniformArithmeticKHR; OpCapability SubgroupShuffleINTEL
    OpCapability SubgroupBufferBlockIOINTEL; OpCapability AtomicFloat32AddEXT; OpCapability AtomicFloat32MinMaxEXT
    OpCapability MemoryAccessAliasingINTEL; OpCapability FPFastMathModeINTEL; OpExtension "SPV_INTEL_subgroups"
    OpExtension "SPV_KHR_uniform_group_instructions"; OpExtension "SPV_EXT_shader_atomic_float_add"
    OpExtension "SPV_INTEL_memory_access_aliasing"; OpExtension "SPV_INTEL_fp_fast_math_mode\""""
LOADS = "%a = OpLoad %uint %p_at; %low = OpBitwiseAnd %uint %a %c1; %odd = OpIEqual %bool %low %c1"
VOTES = "%votes = OpGroupNonUniformBallot %uint4 %c3 %odd"


def truth(operation):
    return f"%t = {operation}; %r = OpSelect %uint %t %c1 %c0"


def updated(operation):
    return f"""%x = OpConvertUToF %float %a; OpStore %f_at %x; %old = {operation} %float %f_at %c1 %relaxed %quarter
        %new = OpLoad %float %f_at; %sum = OpFAdd %float %old %new; %r = OpBitcast %uint %sum"""


# Each sets %r from the integer %a, in one sub-group of 16.
CASES = {
    f"{VOTES}; %r = OpCompositeExtract %uint %votes 0": 0 * A + (ODD << LANE).sum(),
    f"{VOTES}; %r = OpGroupNonUniformBallotBitCount %uint %c3 ExclusiveScan %votes": ODD.cumsum() - ODD,
    f"{VOTES}; %r = OpGroupNonUniformBallotFindMSB %uint %c3 %votes": 0 * A + LANE[ODD].max(),
    f"{VOTES}; " + truth("OpGroupNonUniformBallotBitExtract %bool %c3 %votes %a"): ODD[A],
    truth("OpGroupNonUniformAny %bool %c3 %odd"): 0 * A + 1,
    truth("OpGroupNonUniformAllEqual %bool %c3 %a"): 0 * A,
    "%r = OpGroupNonUniformBroadcastFirst %uint %c3 %a": 0 * A + A[0],
    "%r = OpGroupNonUniformIAdd %uint %c3 InclusiveScan %a": A.cumsum(),
    "%r = OpGroupNonUniformUMax %uint %c3 ClusteredReduce %a %c4": A.reshape(4, 4).max(1).repeat(4),
    truth("OpGroupNonUniformLogicalXor %bool %c3 InclusiveScan %odd"): ODD.cumsum() % 2,
    "%r = OpGroupBitwiseXorKHR %uint %c2 InclusiveScan %a": np.bitwise_xor.accumulate(A),
    "%n = OpIAdd %uint %low %c1; %r = OpGroupIMulKHR %uint %c3 Reduce %n": 0 * A + 2 ** ODD.sum(),
    truth("OpGroupLogicalAndKHR %bool %c2 InclusiveScan %odd"): LANE < 2,
    "%r = OpSubgroupShuffleINTEL %uint %a %a": A[A],
    "%r = OpSubgroupShuffleXorINTEL %uint %a %c5": A[LANE ^ 5],
    "%r = OpSubgroupShuffleDownINTEL %uint %a %low %c3": [*A[3:], *ODD[:3]],
    "%r = OpSubgroupShuffleUpINTEL %uint %low %a %c3": [*ODD[-3:], *A[:-3]],
    "%r = OpSubgroupBlockReadINTEL %uint %p": A,
    "OpSubgroupBlockWriteINTEL %out %low; %r = OpLoad %uint %out_at": ODD,
    updated("OpAtomicFAddEXT"): np.float32(2 * A + 0.25).view(np.uint32),
    updated("OpAtomicFMinEXT"): np.float32(A + np.minimum(A, 0.25)).view(np.uint32),
}


def result_of(run, body, **parts):
    parameters, body = {"out": "p_uint", "p": "p_uint", "f": "p_float"}, f"{LOADS}; {body}; OpStore %out_at %r"
    module = kernel_module(parameters, body, DECLARATIONS, preamble=PREAMBLE, **parts)
    return run(module, np.zeros(16, np.uint32), A.copy(), np.zeros(16, np.float32), local=16).tolist()


@pytest.mark.parametrize("case", CASES)
def test_an_instruction(run, case):
    assert result_of(run, case) == [int(each) for each in CASES[case]]


def test_hints_about_aliasing_and_fast_maths_are_taken(run):
    scopes = """%domain = OpAliasDomainDeclINTEL; %scope = OpAliasScopeDeclINTEL %domain
        %scopes = OpAliasScopeListDeclINTEL %scope"""
    body = """%b = OpLoad %uint %p_at Aligned|AliasScopeINTELMask|NoAliasINTELMask 4 %scopes %scopes
        %x = OpConvertUToF %float %b; %y = OpFAdd %float %x %x; %r = OpConvertFToU %uint %y"""
    decorations = f"{scopes}; OpDecorate %y FPFastMathMode AllowContractFastINTEL|AllowReassocINTEL"
    assert result_of(run, body, decorations=decorations) == (2 * A).tolist()


def imported(run, name):
    function = """%imported = OpFunction %uint None %binary; %first = OpFunctionParameter %uint
        %second = OpFunctionParameter %uint; OpFunctionEnd"""
    decoration = f'OpDecorate %imported LinkageAttributes "{name}" Import'
    return result_of(run, "%r = OpFunctionCall %uint %imported %a %c3", decorations=decoration, functions=function)


def test_llvms_intrinsics_may_be_imported(run):
    assert imported(run, "llvm.usub.sat.i32") == (A.clip(3) - 3).tolist()


@pytest.mark.parametrize("name", ["llvm.ctpop.i32", "llvm.x86.bmi.pdep.32"])
def test_an_intrinsic_with_other_types_or_of_one_processor_is_refused(run, name):
    with pytest.raises(cl.Error, match="BUILD_PROGRAM_FAILURE") as raised:
        imported(run, name)
    assert name in raised.value.__notes__[0]


def test_an_error_names_the_capability(run):
    with pytest.raises(cl.Error) as raised:
        run.build(kernel_module({}, "", preamble="OpCapability FunctionPointersINTEL"))
    assert "FunctionPointersINTEL" in raised.value.__notes__[0]


def test_pipes(run, context):
    source = """kernel void put(write_only pipe int p) {
        int id = get_global_id(0);
        reserve_id_t place = work_group_reserve_write_pipe(p, 16);
        write_pipe(p, place, 15 - id, &id);
        work_group_commit_write_pipe(p, place);
    }
    kernel void take(global int *out, read_only pipe int p) {
        for (int i = get_pipe_num_packets(p); i; i--) read_pipe(p, out++);
    }"""
    program = run.build(compile_spirv(source, "-cl-std=CL2.0"))
    pipe = cl.Pipe(context, cl.mem_flags.READ_WRITE, 4, 32, ())
    run(program, pipe, kernel="put", size=16, local=16)
    assert run(program, np.zeros(16, np.int32), pipe, kernel="take", size=1).tolist() == [*range(16)][::-1]
