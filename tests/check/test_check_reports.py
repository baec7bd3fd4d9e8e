"""Findings that take the host's side into account, and how findings are named."""

import subprocess
import sys

import pytest
from check_hosts import PRELUDE, PRELUDE_LINES, check_script

pytestmark = pytest.mark.cpu_only
OVERRUN = "\n// Adds one.\nkernel void k(global int *p) {\n    p[get_global_id(0) + 1] = 1;\n}\n"


def test_an_unset_value_is_traced_through_memory_and_kernels_to_its_variable(tmp_path):
    script = """
        program = build('''
            typedef struct { float a; char b; } Pair;
            kernel void make(global float *t, global Pair *pairs, int n) {
                float fine, never;
                local float staged[4];
                Pair pair;
                if (n) fine = 1;
                if (!n) never = 1;
                staged[get_local_id(0)] = fine + never;
                t[get_global_id(0)] = staged[get_local_id(0)];
                pair.b = 1;
                pairs[get_global_id(0)] = pair;
            }
            kernel void pass(global const float *t, global float *out) { out[get_global_id(0)] = t[0] * 2; }
            kernel void test(global const float *t, global const Pair *pairs, global float *fresh) {
                Pair pair = pairs[0];
                if (t[0] > 2) printf("");
                if (pair.a > 2) printf("");
                if (fresh[1] > 2) printf("");
            }''', "-w")
        t, copy, out, pairs, fresh = (cl.Buffer(context, flags.READ_WRITE, 32) for _ in range(5))
        program.make(queue, (4,), (4,), t, pairs, np.int32(1))
        cl.enqueue_copy(queue, copy, t)
        getattr(program, "pass")(queue, (4,), None, copy, out)
        cl.enqueue_copy(queue, np.empty(4, "f4"), out)
        program.test(queue, (1,), None, t, pairs, fresh).wait()
    """
    never, pair, fresh = check_script(tmp_path, script).findings
    assert (never["line"], never["origin"]["line"], [each["line"] for each in never["also"]]) == (14, 4, [17])
    assert "'never'" in never["notes"][0] and (pair["line"], pair["origin"]["line"]) == (18, 6)
    assert fresh["origin"] is None and "the buffer 'fresh'" in fresh["notes"][0]


def test_a_filter_that_keeps_a_multiple_of_its_range_is_no_warning(tmp_path):
    script = """
        kernel = build('''kernel void k(global float *out, global int *count, int kept) {
            for (int i = get_global_id(0); i < kept; i += get_global_size(0)) out[atomic_inc(count)] = i;
        }''').k
        kernel(queue, (16,), None, out := cl.Buffer(context, flags.WRITE_ONLY, 400), ints(1), np.int32(48))
        cl.enqueue_copy(queue, np.empty(100, "f4"), out)
    """
    checked = check_script(tmp_path, script)
    assert (checked.findings, checked.status) == ([], 0)


def test_a_range_that_is_too_small_is_a_warning(tmp_path):
    script = """
        kernel = build('''kernel void k(global float *out, int step, int every) {
            if (get_global_id(0) % every == 0) out[get_global_id(0) / every * step] = 1;
        }''').k
        def run(size, step=1, every=1, read=100):
            kernel(queue, (size,), None, out := cl.Buffer(context, flags.WRITE_ONLY, 400), *np.int32([step, every]))
            cl.enqueue_copy(queue, np.empty(read, "f4"), out)
        run(100), run(64, read=64), run(50, step=2), run(64, every=16)
        run(64)
    """
    checked = check_script(tmp_path, script)
    (finding,) = checked.findings
    assert (checked.status, finding["kind"], finding["severity"], finding["count"]) == (
        0,
        "uninitialized",
        "warning",
        1,
    )
    assert "only 64 of the 100 elements of 'out'" in finding["message"]


@pytest.mark.parametrize("asks", [False, True])
def test_more_than_gpus_have_is_a_warning_unless_the_program_has_asked(tmp_path, asks):
    script = f"""
        device = context.devices[0]
        {asks} and (device.max_work_group_size, device.local_mem_size, device.max_constant_buffer_size)
        kernel = build("kernel void k(constant int *table, local int *t) {{ t[get_local_id(0)] = table[0]; }}").k
        kernel(queue, (1024,), (1024,), ints(1 << 14), cl.LocalMemory(48 << 10))
        kernel(queue, (1025,), (1025,), ints((1 << 14) + 1), cl.LocalMemory((48 << 10) + 4)).wait()
    """
    checked = check_script(tmp_path, script)
    found = [(each["kind"], each["severity"], each["host"].rpartition(":")[2]) for each in checked.findings]
    assert (checked.status, found) == (0, [("portability", "warning", str(PRELUDE_LINES + 5))] * 3 * (not asks))


def test_an_integer_for_a_float_is_a_warning(tmp_path):
    script = """
        kernel = build("kernel void k(float a, double b) {}").k
        kernel(queue, (1,), None, np.float32(2), np.float64(0))
        kernel(queue, (1,), None, np.int32(2), np.int64(-3)).wait()
    """
    assert [(each["kind"], each["name"]) for each in check_script(tmp_path, script).findings] == [
        ("argument-type", "a"),
        ("argument-type", "b"),
    ]


def test_an_array_from_a_pool_has_its_own_size_and_starts_unset(tmp_path):
    script = """
        import pyopencl.array as arrays, pyopencl.tools as tools
        pool = tools.MemoryPool(tools.ImmediateAllocator(queue))
        program = build('''kernel void last(global int *p, int n) { p[n] = 1; }
            kernel void test(global int *p) { if (p[5]) p[0] = 1; }''')
        last, gate = program.last, cl.UserEvent(context)
        old = arrays.zeros(queue, 1010, "i4", allocator=pool)
        last(queue, (1,), None, old.data, np.int32(1009), wait_for=[gate])
        address = old.data.int_ptr
        del old
        new = arrays.empty(queue, 1001, "i4", allocator=pool)
        assert new.data.int_ptr == address
        last(queue, (1,), None, new.data, np.int32(1001))
        gate.set_status(0)
        program.test(queue, (1,), None, new.data).wait()
    """
    overrun, unset = check_script(tmp_path, script).findings
    assert (overrun["index"], overrun["bytes"], overrun["count"], unset["kind"]) == (1001, 4004, 1, "uninitialized")


def test_a_buffer_from_a_pool_tells_its_own_size_and_shares_its_state_with_its_parts(tmp_path):
    script = """
        import pyopencl.tools as tools
        program = build('''kernel void put(global int *p) { p[get_global_id(0)] = 1; }
            kernel void test(global int *p) { if (p[5]) p[0] = 2; }''')
        put, whole = program.put, tools.MemoryPool(tools.ImmediateAllocator(queue)).allocate(1000)
        put(queue, (64,), None, cl.Buffer.from_int_ptr(whole.int_ptr).get_sub_region(0, 256))
        program.test(queue, (1,), None, whole)
        put(queue, (whole.get_info(cl.mem_info.SIZE) // 4,), None, whole).wait()
    """
    checked = check_script(tmp_path, script)
    assert (checked.findings, checked.status) == ([], 0), checked.report


def test_a_hosts_pointer_must_be_aligned_for_the_kernels_accesses(tmp_path):
    script = """
        kernel, host = build("kernel void k(global float4 *p) { p[0] = 1; }").k, np.zeros(64, "f4")
        start = -host.ctypes.data % 16 // 4
        for skip in (0, 4, 1):
            kernel(queue, (1,), None, cl.Buffer(context, flags.USE_HOST_PTR, hostbuf=host[start + skip :])).wait()
    """
    (finding,) = check_script(tmp_path, script).findings
    assert (finding["kind"], finding["count"]) == ("misaligned", 1) and "CL_MEM_USE_HOST_PTR" in finding["notes"][1]


def test_an_overrun_of_structs_gives_their_size(tmp_path):
    script = """
        build('''typedef struct { float3 pos; float mass; } Particle;
            kernel void k(global Particle *p) { p[get_global_id(0)].mass = 1; }
        ''').k(queue, (10,), None, ints(42)).wait()
    """
    (finding,) = check_script(tmp_path, script).findings
    assert (
        finding["index"] == 5 and "sizeof(Particle) is 32 on the device: 5 fit, and 8 bytes are" in finding["notes"][1]
    )


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_source_is_named_by_its_file_and_old_suppressions_still_match(tmp_path, line_end):
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels/add one.cl").write_text("\ufeff" + OVERRUN, newline=line_end)
    script = """
        source = "#define A\\n#define B\\n" + open("kernels/add one.cl", encoding="utf-8-sig").read()
        build(source).k(queue, (4,), None, ints(4)).wait()
    """
    checked = check_script(tmp_path, script)
    assert checked.report.startswith("kernels/add one.cl:4:29: error: write")
    for file, line in (("<source>", 6), ("*one.cl", 4)):
        (tmp_path / "s.toml").write_text(f'version = 1\n[[suppress]]\nkind = "*"\nfile = "{file}"\nline = {line}')
        assert check_script(tmp_path, script, "--suppressions", "s.toml").findings == []


def test_the_known_faults_of_pyopencls_scan_fail_nothing(tmp_path):
    script = """
        import pyopencl.array as arrays
        print(arrays.cumsum(arrays.to_device(queue, np.ones(300000, "i4"))).get()[-1])
    """
    checked = check_script(tmp_path, script, "--strict", "--checks", "race")
    assert (checked.status, checked.output) == (0, "300000\n")
    assert {each["severity"] for each in checked.findings} == {"note"} and "PyOpenCL's own scan" in checked.report


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("build('kernel void wild(ulong p) { *(global int *)p = 1; }').wild(queue, (1,), None, np.uint64(8)).wait()",
         "SIGSEGV while kernel 'wild' was running"),
        ("build('kernel void k() {}').k(queue, (1,), None).wait(); os.abort()", "SIGABRT after its kernels"),
        ("os.abort()", None),
    ],
)  # fmt: skip
def test_cruller_run_says_which_kernel_a_signal_has_ended(ending, message):
    command = [sys.executable, "-m", "cruller", "run", "--", sys.executable, "-c", PRELUDE + ending]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode < 0
    assert (message in done.stderr and "`cruller check" in done.stderr) if message else not done.stderr
