"""When a kernel gets hot variants, and that none runs where its promise does not hold."""

import os
import re

import pytest

pytestmark = pytest.mark.cpu_only

# `launch(step)` adds `step` to each element, after about a millisecond of other work.
SETUP = """
    import os, time
    kernel = run.build('''kernel void add(global uint *p, uint step, uint rounds) {
        uint x = get_global_id(0);
        for (uint i = 0; i < rounds; i++) x = x * x + 1;
        p[get_global_id(0)] += step + (x == 3);  // no square plus 1 is 3
    }''').all_kernels()[0]
    values = np.zeros(4096, np.uint32)
    buffer, total = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values), 0

    def launch(step, rounds=2000):
        global total
        kernel(queue, values.shape, None, buffer, np.uint32(step), np.uint32(rounds))
        total += step
        cl.enqueue_copy(queue, values, buffer)
        assert (values == total % 2**32).all()

    log = os.memfd_create("log")
    os.dup2(2, 100)
    os.dup2(log, 2)
    sys.stderr = open(100, "w")
    def logged():
        return os.pread(log, 1 << 20, 0).decode()
"""
REPORT = "\n    print(logged())"


@pytest.fixture
def log_of(script, tmp_path):
    """Runs the text after SETUP, and gives what it printed and logged."""

    def run(text, policy=""):
        settings = {"CRULLER_LOG": "1", "CRULLER_SPECIALIZE": policy, "CRULLER_CACHE_DIR": str(tmp_path / "cache")}
        return script(SETUP + text + REPORT, CRULLER_TIER="", **settings).stdout

    return run


def tiers(log, kernel="add"):
    return re.findall(rf"kernel '{kernel}': (quick|general|warm|hot) (?:code|variant) ready", log)


@pytest.fixture
def variants(log_of):
    """Runs the text after SETUP, and gives the mask of fixed arguments of each variant that was loaded."""

    def run(text, policy=""):
        output = log_of(text, policy)
        return [int(mask, 16) for mask in re.findall(r"hot variant ready.* fixed arguments (\w+)", output)]

    return run


def test_a_hot_kernel_gets_a_variant_and_the_next_run_has_it_at_once(variants):
    assert variants("    while 'hot variant' not in logged(): launch(1)\n    launch(1); launch(2)") == [0b110]
    assert variants("    launch(1); assert 'starting the compiler' not in logged()") == [0b110]


def test_a_kernel_goes_through_the_tiers(log_of):
    assert tiers(log_of("    while 'hot variant' not in logged(): launch(1)")) == ["quick", "warm", "hot"]
    assert tiers(log_of("    launch(1)")) == ["hot"]
    assert tiers(log_of("    launch(2, 7)")) == ["warm"]


def test_one_warm_variant_serves_all_sizes_and_integers(log_of):
    log = log_of("""
    step = 0
    while "warm variant" not in logged():
        launch(step := step + 1)
    for size in range(64, 4096, 64):
        kernel(queue, (size,), None, buffer, np.uint32(0), np.uint32(size))
    queue.finish()
    """)
    assert tiers(log).count("warm") == 1


def test_without_hot_variants_quick_code_gives_way_to_the_general_variant(log_of):
    assert tiers(log_of("    while 'general variant' not in logged(): launch(1)", "never")) == ["quick", "general"]
    assert tiers(log_of("    launch(1)", "never")) == ["general"]


def test_a_long_launch_in_quick_code_gets_its_warm_variant(log_of):
    """In quick code it would take minutes."""
    log = log_of("""
    wide = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4 << 20)
    go = np.zeros(1, np.int32)
    slow = run.build('''kernel void slow(global uint *p, global const int *go) {
        uint x = get_global_id(0);
        for (int i = 0; i < 100000 && !*go; i++) x = x * x + 1;
        p[get_global_id(0)] = x;
    }''').all_kernels()[0]
    slow(queue, (1 << 20,), None, wide, cl.SVM(go))  # for all the driver knows its buffers overlap
    while "warm variant" not in logged():
        time.sleep(0.01)
    go[0] = 1
    queue.finish()
    """)
    assert {"quick", "warm"} <= set(tiers(log, "slow"))


@pytest.mark.parametrize("local", [None, (64,)])
@pytest.mark.parametrize("id", ["get_global_id(0)", "get_group_id(0) * get_local_size(0) + get_local_id(0)"])
def test_a_large_launch_starts_in_its_warm_variant(log_of, id, local):
    text = f"""
    source = "kernel void large(global uint *p, int n) {{ for (; n; n /= 2) p[{id}] += n; }}"
    for _ in range(2):
        assert (run(source + " " * spaces, np.zeros(1 << 16, np.uint32), np.int32(4), local={local}) == 7).all()
    """
    # Where the machine holds the process up before the launch, quick code is made ahead. So there are several tries.
    spaces = next(n for n in range(9) if "quick" not in tiers(log_of(f"    spaces = {n}{text}"), "large"))
    later = tiers(log_of(f"    spaces = {spaces}{text}"), "large")
    assert later and "quick" not in later


@pytest.mark.parametrize(("count", "waits"), [("n", True), ("9", False)])
def test_a_few_items_wait_for_optimised_code_if_their_loop_may_be_long(log_of, count, waits):
    log = log_of(f"""
    run("kernel void few(global int *p, int n) {{ for (int i = 0; i < {count}; i++) p[i] += i; }}",
        np.zeros(9, np.int32), np.int32(9), size=1)
    while {waits} and "warm variant" not in logged():
        time.sleep(0.01)
    """)
    assert ("warm" in tiers(log, "few")) == waits


def test_queued_launches_show_what_changes_before_any_of_them_has_run(variants):
    masks = variants("""
    gate = cl.UserEvent(context)
    cl.enqueue_barrier(queue, wait_for=[gate])
    for step in range(3000):
        kernel(queue, values.shape, None, buffer, np.uint32(step), np.uint32(2000))
    gate.set_status(cl.command_execution_status.COMPLETE)
    while "hot variant" not in logged():
        time.sleep(0.01)
    """)
    assert masks == [0b100]


def test_a_kernel_that_hardly_runs_gets_none(variants):
    # A launch that the system interrupts looks long, so there are several tries.
    assert any(variants(f"    launch({step}, 1)\n    time.sleep(1)") == [] for step in range(4))


def test_none_is_made_where_none_is_wanted(variants):
    assert variants("    for _ in range(300): launch(1)\n    time.sleep(1)", "never") == []


def test_an_argument_that_keeps_changing_is_left_open(variants):
    masks = variants("""
    step = 0
    while "fixed arguments 0x4" not in logged():
        launch(step := step + 1)
    for _ in range(500):
        launch(step := step + 1)
    """)
    assert sorted(masks) in ([0b100], [0b100, 0b110])


def test_variants_are_bounded_and_the_last_serves_the_other_launches(variants):
    assert variants("    for step in range(40): launch(step, 1)", "always") == [0b110] * 16 + [0b100]


def test_a_variant_serves_only_launches_that_keep_its_promise(script):
    text = """
        program = run.build('''kernel void f(global int *out, global const int *in, int n) {
            size_t id = get_global_id(0);
            out[id] = n + get_local_size(0) + 100 * get_global_size(0);
            out[id] += in[id];
        }''')
        for n, size, local, offset, overlaps in 2 * [(1, 64, 8, 0, False), (2, 64, 8, 0, False), (1, 32, 8, 0, False),
                                                     (1, 64, 4, 0, False), (1, 64, 8, 3, False), (1, 64, 8, 0, True)]:
            out, expected = np.zeros(70, np.int32), np.zeros(70, np.int32)
            other = out if overlaps else out.copy()
            run(program, out, other, np.int32(n), size=size, local=local, offset=offset)
            expected[offset : offset + size] = (n + local + 100 * size) * (1 + overlaps)
            assert (out == expected).all()
    """
    assert script(text, CRULLER_SPECIALIZE="always", CRULLER_LOG="1").stderr.count("hot variant ready") == 6


def test_a_long_launch_changes_over_while_it_runs(variants):
    masks = variants("""
    wait = run.build('''kernel void wait(volatile global int *go, global uint *counts, int step) {
        for (int i = 0; i < 1000000 && !*go; i++) {}
        atomic_add(counts + get_local_id(0), step);
    }''').all_kernels()[0]
    go = np.zeros(1, np.int32)
    wait(queue, (1 << 22,), (2,), cl.SVM(go), buffer, np.int32(3))
    while "changes over" not in logged() or "hot variant ready" not in logged():
        time.sleep(0.01)
    go[0] = 1
    cl.enqueue_copy(queue, values, buffer)
    assert values[:3].tolist() == [3 << 21, 3 << 21, 0]
    """)
    assert masks == [0b100]


@pytest.fixture
def one_processor():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    yield
    os.sched_setaffinity(0, allowed)


def test_the_kernel_that_keeps_running_passes_those_that_ran_once(log_of, one_processor):
    log = log_of("""
    import signal
    from harness.compilers import compiler_processes
    source = '''kernel void once{}(global uint *p) {{
        uint x = get_global_id(0);
        for (uint i = 0; i < p[0] + 20000; i++) x = x * x + 1;
        if (x == 3) p[0] = 1;
    }}'''
    others = run.build("".join(map(source.format, range(12)))).all_kernels()
    for each in (*others, kernel):
        each(queue, (1,), None, buffer, *[np.uint32(0)] * (each.num_args - 1)).wait()
    while logged().count("warm variant ready") < 13:
        time.sleep(0.01)
    compilers = compiler_processes(os.environb[b"CRULLER_CACHE_DIR"])
    for pid in compilers:  # so that all orders are in before any is done
        os.kill(pid, signal.SIGSTOP)
    for each in others:
        each(queue, (4096,), None, buffer).wait()
    for _ in range(50):
        launch(1, 20000)
    for pid in compilers:
        os.kill(pid, signal.SIGCONT)
    while "'add': hot variant" not in logged():
        time.sleep(0.01)
    """)
    # One order of each need may have been under way.
    assert "add" in re.findall(r"kernel '(\w+)': hot variant ready", log)[:3]


def test_a_buffer_in_shared_memory_may_be_reached_through_a_stored_pointer(script):
    script(
        """
        shared = cl.fsvm_empty(context, 64, np.uint64)
        whole = cl.Buffer(context, cl.mem_flags.USE_HOST_PTR, hostbuf=shared)
        source = "kernel void k(global ulong *p) { p[1] = 1; *(global ulong *)p[0] = 2; p[2] = p[1]; }"
        for start, buffer in ((0, whole), (16, whole.get_sub_region(128, 128))):
            shared[start] = shared[start + 1 :].ctypes.data
            run.build(source).all_kernels()[0](queue, (1,), None, buffer).wait()
            assert shared[start + 2] == 2
        """,
        CRULLER_SPECIALIZE="always",
    )
