"""What clang and llvm-spirv emit, through the driver and the commands."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyopencl as cl
import pytest
from harness.spirv import ProducerError, assemble, compile_spirv
from random_kernels import generate
from spirv_producers import kernel_module, kernel_text
from test_spirv_malformed import SHADER

from cruller import toolchain
from cruller.cli.main import main
from cruller.frontend.prelude import prelude_arguments
from cruller.opencl import features

SCALE = "kernel void scale(global float *p, const int n) {\n    p[get_global_id(0)] *= n;\n}\n"


def from_il(context, module):
    return cl._cl._create_program_with_il(context, module)


def seeds(quick, end):
    return [*range(quick), *(pytest.param(seed, marks=pytest.mark.long) for seed in range(quick, end))]


@pytest.mark.cpu_only
@pytest.mark.parametrize("seed", seeds(6, 150))
def test_a_random_kernel_gives_the_same_bits_as_from_source(seed, workers):
    case, worker = generate(seed).case(), workers[["general", "hot", "quick"][seed % 3]]
    module = compile_spirv(case.source, *case.options.split())
    assert case.mismatch(case.run(worker, module), peer=case.run(worker)) is None


@pytest.mark.cpu_only
@pytest.mark.parametrize("seed", seeds(4, 100))
def test_an_optimised_random_kernel(seed, workers):
    case = generate(seed).case()
    try:
        module = compile_spirv(case.source, "-O2", *case.options.split())
    except ProducerError:
        pytest.skip("llvm-spirv cannot translate all that clang emits at -O2")
    assert case.mismatch(case.run(workers["general"], module)) is None


def with_llvm_back_end(source, level, _version):
    """LLVM's own SPIR-V back end, which our clang has."""
    command = ["clang", "-cc1", "-triple", "spirv64v1.4", "-x", "cl", "-emit-obj", level, *prelude_arguments(200)]
    outcome = toolchain.run([*command, "-o", "-", "-"], source.encode())
    assert outcome.status == 0, outcome.errors
    return outcome.output


@pytest.mark.parametrize("produce", [compile_spirv, with_llvm_back_end])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_structs_barriers_and_variables(run, level, produce):
    source = """
        typedef struct { char tag; float3 scale; } Setting;
        constant int steps[] = {1, 10, 100};
        global int base = 1000;
        kernel void k(global int *p, Setting setting) {
            local int tile[8];
            int i = get_local_id(0), kept[3] = {0};
            tile[i] = p[get_global_id(0)];
            barrier(CLK_LOCAL_MEM_FENCE);
            kept[i % 3] = steps[i % 3];
            p[get_global_id(0)] = tile[7 - i] * setting.scale.z + setting.tag + kept[1] + base;
        }
    """
    setting = np.zeros(32, np.uint8)
    setting[0], setting.view(np.float32)[6] = 5, 3
    result = run(produce(source, level, "-cl-std=CL2.0"), np.arange(16, dtype=np.int32), bytes(setting), local=8)
    assert result.tolist() == [(i ^ 7) * 3 + 1005 + 10 * (i % 8 % 3 == 1) for i in range(16)]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_images(run, level):
    source = """
        constant sampler_t nearest = CLK_FILTER_NEAREST | CLK_ADDRESS_CLAMP_TO_EDGE;
        kernel void k(global uint4 *out, read_only image2d_t from, write_only image2d_t to) {
            int2 at = (int2)(get_global_id(0), 0);
            uint4 texel = read_imageui(from, nearest, at + 1);
            out[at.x] = texel + get_image_width(from) + (get_image_channel_order(from) == CLK_RGBA);
            write_imageui(to, at, texel + 50);
        }
    """
    pixels = np.arange(160, 176, dtype=np.uint8).reshape(1, 4, 4)
    images = [cl.image_from_array(run.context, pixels, 4, mode) for mode in "rw"]
    result = run(compile_spirv(source, level), np.zeros((4, 4), np.uint32), *images)
    assert result.tolist() == (pixels[0, [1, 2, 3, 3]] + 5).tolist()
    cl.enqueue_copy(run.queue, written := np.empty_like(pixels), images[1], origin=(0, 0), region=(4, 1))
    assert written.tolist() == (pixels[:, [1, 2, 3, 3]] + 50).tolist()


def test_a_dimension_that_is_too_large_or_known_only_at_run_time(run):
    source = """kernel void k(global int *p) {
        int d = get_global_id(0);
        p[d] = get_global_size(d) * 10 + get_local_id(d + 3) + get_num_groups(7) - 1;
    }"""
    assert run(compile_spirv(source), np.zeros(5, np.int32), size=(5, 2)).tolist() == [50, 20, 10, 10, 10]


def test_a_sampler_that_names_no_filter_takes_the_nearest_pixel(run, context):
    source = """kernel void k(global float *out, read_only image2d_t in) {
        const sampler_t s = CLK_ADDRESS_CLAMP_TO_EDGE;
        out[get_global_id(0)] = read_imagef(in, s, (float2)(get_global_id(0) + 0.9f, 0)).x;
    }"""
    format = cl.ImageFormat(cl.channel_order.R, cl.channel_type.FLOAT)
    image = cl.create_image(context, cl.mem_flags.COPY_HOST_PTR, format, (2, 1), hostbuf=np.float32([3, 8]))
    assert run(compile_spirv(source), np.zeros(3, np.float32), image).tolist() == [3, 8, 8]


def test_the_exchanges_of_opencl_1_2_order_memory_as_they_do_from_source(tmp_path, capfd):
    source = "kernel void k(global int *p) { if (!atomic_cmpxchg(p, 0, 1)) { p[1]++; atomic_xchg(p, 0); } }"
    (tmp_path / "k.spv").write_bytes(compile_spirv(source))
    assert main(["compile", str(tmp_path / "k.spv"), "--emit", "ir"]) == 0
    orders = re.findall(r"= (?:cmpxchg|atomicrmw) .*? (monotonic|acq_rel)", capfd.readouterr().out)
    assert orders and set(orders) == {"acq_rel"}


def test_a_required_number_of_sub_groups_is_reported_and_kept(run, device):
    mode = "OpExecutionMode %k SubgroupsPerWorkgroup 2"
    module = kernel_module({"p": "p_uint"}, "OpStore %p_at %c1", preamble="OpCapability SubgroupDispatch", modes=mode)
    (kernel,), info = run.build(module).all_kernels(), cl.kernel_sub_group_info
    assert kernel.get_sub_group_info(device, info.COMPILE_NUM_SUB_GROUPS) == 2
    width = kernel.get_sub_group_info(device, info.MAX_SUB_GROUP_SIZE_FOR_NDRANGE, (256,))
    for local in (None, width + 1, 2 * width):
        assert run(module, np.zeros(4 * width, np.uint32), local=local).tolist() == [1] * 4 * width
    for local in (width, 4 * width):
        with pytest.raises(cl.LogicError, match="INVALID_WORK_GROUP_SIZE"):
            run(module, np.zeros(4 * width, np.uint32), local=local)


def test_printf(run, capfd):
    source = 'kernel void k(global float2 *p) { printf("%s %v2hlg %hhd %zu\\n", "x", *p, (char)-3, sizeof(*p)); }'
    run(compile_spirv(source), np.float32([[1.5, 2]]))
    assert capfd.readouterr().out == "x 1.5,2 -3 8\n"


@pytest.mark.parametrize("spirv_calls", [True, False])
def test_linking_with_source(run, spirv_calls):
    shared = "typedef struct { int a, b[5]; } Big; Big grown(Big value, int by); extern constant int by;\n"
    caller = shared + "kernel void k(global int *p) { Big x = {*p}; *p = grown(x, by).b[4] + x.b[4]; }"
    callee = shared + "constant int by = 5; Big grown(Big value, int by) { value.b[4] = value.a + by; return value; }"
    il, source = (caller, callee) if spirv_calls else (callee, caller)
    units = [from_il(run.context, compile_spirv(il)), cl._cl._Program(run.context, source)]
    for unit in units:
        unit.compile(b"")
    assert run(cl._cl._Program.link(run.context, units, b""), np.int32([2]))[0] == 7


def test_a_kernel_that_is_exported_beside_its_body_as_recent_clang_names_that(run):
    body = "__clang_ocl_kern_imp_k"
    source = f"void {body}(global int *p) {{ *p = 9; }} kernel void k(global int *p) {{ {body}(p); }}"
    assert run(compile_spirv(source), np.zeros(1, np.int32))[0] == 9


def test_a_program_gives_a_binary(run, device):
    program = run.build(compile_spirv(SCALE))
    assert program.get_info(cl.program_info.KERNEL_NAMES) == "scale"
    again = cl._cl._Program(run.context, [device], program.get_info(cl.program_info.BINARIES))
    again._build(b"")
    assert run(again, np.float32([1.5]), np.int32(3))[0] == 4.5


@pytest.mark.parametrize(
    "make", [lambda: b"text", lambda: assemble(SHADER), *(lambda n=n: compile_spirv(SCALE)[:n] for n in (20, -4, -6))]
)
def test_what_is_plainly_no_kernel_is_refused_at_creation(context, make):
    with pytest.raises(cl.Error, match="INVALID_VALUE"):
        from_il(context, make())


def test_a_deeper_fault_has_its_word_offset_in_the_log(run):
    with pytest.raises(cl.Error) as raised:
        run.build(kernel_module({"out": "p_float"}, "OpStore %out_at %c1"))
    assert re.search(r"SPIR-V word \d+: OpStore: an operand has the type i32, not float", raised.value.__notes__[0])


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["compile", "--emit", "ir"], "fmul"),
        (["explain"], "write to 'p': contiguous"),
        (["opt", "--passes", "null-check"], "<stdin>:2: null store in 'scale'"),
    ],
)
def test_the_commands_take_it(tmp_path, capfd, words, expected):
    (path := Path(tmp_path, "scale.spv")).write_bytes(compile_spirv(SCALE, "-g", "-fno-discard-value-names"))
    assert main([*words, str(path)]) == 0
    sys.stdout.flush()
    assert expected in capfd.readouterr().out


def test_built_in_variables_among_the_constants_as_early_translators_wrote_them(run):
    text = kernel_text({"p": "p_ulong"}, "OpStore %p_at %id").replace("Input", "UniformConstant")
    assert run(assemble(text), np.zeros(4, np.uint64)).tolist() == [0, 1, 2, 3]


@pytest.mark.cpu_only
def test_the_checker_names_the_source_line(tmp_path):
    (tmp_path / "scale.spv").write_bytes(
        compile_spirv(SCALE, "-gdwarf-5", "-gembed-source", "-fno-discard-value-names")
    )
    application = """if True:
        import numpy as np, pyopencl as cl
        context = cl.Context(cl.get_platforms()[0].get_devices())
        buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.ones(4, np.float32))
        program = cl.Program(context, open("scale.spv", "rb").read()).build()
        program.scale(cl.CommandQueue(context), (5,), None, buffer, np.int32(2)).wait()
    """
    command = [sys.executable, "-m", "cruller", "check", "--", sys.executable, "-c", application]
    errors = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    assert re.search(r"<stdin>:2:\d+: error: read of 4 bytes outside 'p'", errors), errors


def test_the_checker_knows_the_size_of_a_vector_of_booleans(tmp_path):
    body = """%s = OpVariable %fa Function %z; %a = OpLoad %uint %p_at; %t = OpUGreaterThan %bool %a %c2
        %v = OpCompositeConstruct %bool4 %t %t %t %t; %q = OpAccessChain %fb %s %a; OpStore %q %v
        %q4 = OpAccessChain %fb %s %c4; %w = OpLoad %bool4 %q4; %b = OpCompositeExtract %bool %w 1
        %r = OpSelect %uint %b %c1 %c0; OpStore %p_at %r"""
    declarations = """%A = OpTypeArray %bool4 %c9; %z = OpConstantNull %A
        %fa = OpTypePointer Function %A; %fb = OpTypePointer Function %bool4"""
    (tmp_path / "k.spv").write_bytes(kernel_module({"p": "p_uint"}, body, declarations))
    application = """if True:
        import numpy as np, pyopencl as cl
        queue, values = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices())), np.arange(8, dtype=np.uint32)
        buffer = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
        cl.Program(queue.context, open("k.spv", "rb").read()).build().k(queue, (8,), None, buffer)
        cl.enqueue_copy(queue, values, buffer)
        print(*values)
    """
    command = [sys.executable, "-m", "cruller", "check", "--", sys.executable, "-c", application]
    outcome = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (outcome.returncode, outcome.stdout) == (0, "0 0 0 0 1 0 0 0\n"), outcome.stderr


def test_the_manual_lists_what_the_device_reports():
    page = (Path(__file__).parents[2] / "docs" / "spirv.md").read_text()
    for row, offered in {"Capabilities": features.SPIRV_CAPABILITIES, "Extensions": features.SPIRV_EXTENSIONS}.items():
        assert set(re.findall(r"`(\w+)`", re.search(rf"^\| {row} .*", page, re.MULTILINE)[0])) == set(offered)
