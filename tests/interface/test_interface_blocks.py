"""`with cruller.check()`, `profile()` and `apply_passes()` in a process that has already used OpenCL."""

import sys

import pytest

pytestmark = pytest.mark.cpu_only


def test_a_block_checks_old_objects_and_only_its_own_launches(script):
    printed = script("""
        put().wait()
        for _ in range(2):
            with cruller.check() as report:
                put(1)  # the block's end waits for it
            (found,) = report.findings
            assert (found.kind, found.line, found.work_item, found.index) == ("out-of-bounds", 2, (63, 0, 0), 64)
            assert report.errors == [found] and report.launches == 1 and found.host.endswith("app.py:9")
            assert all(hasattr(found, key) for key in report.as_json()["findings"][0])
            put().wait()
        with cruller.check() as clean:
            put()
        assert (clean.findings, clean.launches) == ([], 1) and (read(out) == 7).all()
        assert not any(name.startswith("CRULLER_CHECK") for name in os.environ)
        print(report)
    """)
    assert printed.startswith("<source>:2:33: error: write of 4 bytes outside 'p' [out-of-bounds]\n")
    assert printed.endswith("cruller check: 1 launch checked\ncruller check: 1 error, 0 warnings\n")


def test_what_is_written_between_blocks_counts_as_set(script):
    script("""
        test = cl.Program(context, "kernel void test(global int *p) { if (p[5]) p[0] = 1; }").build().test
        with cruller.check() as first:
            out = cl.Buffer(context, 0, 256)
            test(queue, (1,), None, out)
        put().wait()
        with cruller.check() as second:
            test(queue, (1,), None, out)
        assert [each.kind for each in first.findings] == ["uninitialized"] and second.findings == []
    """)


def test_a_block_ends_with_its_data_delivered_and_does_not_wait_for_a_user_event(script):
    script("""
        put().wait()
        host, gate = np.zeros(64, np.int32), cl.UserEvent(context)
        with cruller.check() as report:
            held = cl.enqueue_copy(queue, host, out, is_blocking=False)
            late = put(wait_for=[gate])
        gate.set_status(0)
        late.wait()
        assert (host == 7).all() and report.findings == []
    """)


def test_a_report_is_ready_after_an_exception_and_not_before_its_end(script):
    script("""
        try:
            with cruller.check("bounds") as report:
                put(1).wait()
                report.findings
        except RuntimeError as error:
            assert "has ended" in str(error) and len(report.findings) == 1
        else:
            assert False
    """)


def test_blocks_nest_and_the_innermost_has_the_findings(script):
    text = """
        with cruller.profile() as profile, cruller.check() as outer:
            with cruller.check() as inner:
                put(1)
            put()
        assert (len(inner.errors), outer.errors, outer.launches, profile.kernels["put"].count) == (1, [], 1, 2)
        put(-1).wait()
        print("ended")
    """
    printed = script(text, "-m", "cruller", "check", "--", sys.executable, status=1)
    assert all(each in printed for each in ("ended\n", "1 launch checked", "1 error, 0 warnings"))


def test_processes_that_start_in_a_block_are_checked(script):
    script("""
        if sys.argv[1:]:
            put(1).wait()
        else:
            with cruller.check() as report:
                subprocess.run([sys.executable, "app.py", "child"], check=True)
            assert len(report.errors) == 1
    """)


def test_a_block_has_no_system_svm_and_says_so(script):
    script("""
        def is_offered(): return bool(queue.device.svm_capabilities & cl.device_svm_capabilities.FINE_GRAIN_SYSTEM)
        with cruller.check() as report:
            assert not is_offered()
            kernel(queue, (64,), None, cl.SVM(host := np.zeros(64, np.int32)), np.int32(0)).wait()
        assert is_offered() and "the checker has no system SVM" in str(report.errors)
    """)


def test_many_blocks_leave_nothing_behind(script):
    script("""
        def held():
            maps = pathlib.Path("/proc/self/maps").read_text().splitlines()
            return sum("/cruller-" in line and "memfd" not in line for line in maps), len(os.listdir("/proc/self/fd"))
        def use(times):
            for _ in range(times):
                with cruller.check(), cruller.profile():
                    event = kernel(queue, (64,), None, ints(64), np.int32(1))
                del event
        use(5)
        before = held()
        use(60)
        assert all(now <= then + 10 for now, then in zip(held(), before)), (held(), before)
    """)


def test_a_profile_has_the_blocks_own_work(script):
    printed = script("""
        import json
        put().wait()
        for launches in (3, 2):
            with cruller.profile() as profile:
                read(out)
                for _ in range(launches):
                    put()
            put().wait()
            timing, events = profile.kernels["put"], json.loads(profile.as_trace())["traceEvents"]
            assert 0 < timing.least <= timing.most <= timing.total < profile.seconds
            assert profile.transfers["read buffer"].bytes == 256
            assert sum(each.get("cat") == "kernel" for each in events) == timing.count == launches
        print(profile)
    """)
    assert printed.startswith("The block ran for ") and "\nKernels: " in printed


def test_passes_are_applied_to_what_a_block_builds(script, tmp_path):
    (tmp_path / "eight.py").write_text("""
from cruller import opt

@opt.function_pass
def eight(function):
    for store in function.instructions(opt.Op.STORE):
        if isinstance(store.operands[0], opt.Integer) and store.operands[0].value == 7:
            store.set_operand(0, opt.constant(opt.I32, 8))
""")
    script("""
        def value():
            cl.Program(context, SOURCE).build().put(queue, (64,), None, out, np.int32(0))
            return read(out)[0]
        plain = cruller.compile(SOURCE, "ir")
        with cruller.apply_passes("eight", load="eight.py"):
            assert value() == 8 and cruller.compile(SOURCE, "ir") != plain
        assert value() == 7
        try:
            with cruller.apply_passes("nine", load=[pathlib.Path("eight.py")]):
                assert False
        except cruller.BuildError as error:
            assert "nine" in str(error)
    """)


def test_a_pass_hands_its_counters_back_to_the_block(script, tmp_path):
    (tmp_path / "stores.py").write_text("""
from cruller import opt

@opt.function_pass
def stores(function):
    for store in function.instructions(opt.Op.STORE):
        if isinstance(store.operands[0], opt.Integer) and store.operands[0].value == 7:
            opt.count(opt.Builder.before(store), "sevens", function.name)

@stores.at_end
def show(results):
    print("<b>", results.counters["sevens"].total())
""")
    script("""
        with cruller.apply_passes("stores", load="stores.py") as results:
            counted = cl.Program(context, SOURCE).build().put
            for _ in range(3):
                counted(queue, (64,), None, out, np.int32(0))
        assert results.counters["sevens"] == {"put": 192} and len(results.launches) == 3
        assert str(results) == "<b> 192" and "&lt;b&gt; 192" in results._repr_html_()
    """)


def test_the_block_works_inside_pytest_with_the_plugin(script):
    text = """
        def test_a_fault_that_is_meant():
            with cruller.check() as report:
                put(1)
            assert report.errors
        def test_one_that_is_not():
            put(1).wait()
    """
    printed = script(text, "-m", "pytest", "--cruller-check", "-p", "no:cacheprovider", status=1)
    assert "FAILED app.py::test_one_that_is_not" in printed and "1 failed, 1 passed" in printed
