"""The order of commands, mappings, and the host's memory while a transfer owns it."""

import pytest
from check_hosts import PRELUDE_LINES, check_script

pytestmark = pytest.mark.cpu_only

SETUP = """\
program = build('''
    kernel void put(global int *p, int step) { p[get_global_id(0) * step] = 1; }
    kernel void get(global const int *p, global int *out) { out[get_global_id(0)] = p[get_global_id(0)]; }
    kernel void count(global int *p) { atomic_inc(p); }
    kernel void apart(global int *restrict to, global const int *from, int at) {
        to[get_global_id(0)] = from[get_global_id(0) + at];
    }''')
put, get, count, apart, one = program.put, program.get, program.count, program.apart, np.int32(1)
other, loose = cl.CommandQueue(context), cl.CommandQueue(context, properties=1)
host, READ, WRITE = np.zeros(64, np.int32), cl.map_flags.READ, cl.map_flags.WRITE
def fill(queue, p, size=64, step=1, **options): return put(queue, (size,), None, p, np.int32(step), **options)
def read(queue, p, size=64, **options): return get(queue, (size,), None, p, ints(64), **options)
def send(queue, to, source, **options): return cl.enqueue_copy(queue, to, source, is_blocking=False, **options)
def mapped(p, flags, size=64): return cl.enqueue_map_buffer(queue, p, flags, 0, (size,), np.int32)[0]
def until(test):
    while not test(): pass
"""
# Each has a new buffer `a`, and stands on a line of its own in a function of its own.
CASES = [
    ("unordered", "fill(queue, a); read(other, a)"),
    ("unordered", "read(queue, a); fill(other, a)"),
    ("unordered", "fill(queue, a); __import__('time').sleep(0.3); cl.enqueue_copy(other, host, a)"),
    ("unordered", "fill(loose, a); fill(loose, a)"),
    ("unordered", "fill(loose, a); cl.enqueue_marker(loose); read(loose, a)"),
    ("unordered", "e = send(queue, a, host); read(other, a)"),
    ("unordered", "count(queue, (64,), None, a); read(other, a)"),
    ("unordered", "fill(queue, a.get_sub_region(128, 128), 1); read(other, a)"),
    ("unordered", "e = fill(queue, a); fill(queue, a); read(other, a, wait_for=[e])"),
    ("unordered", "m = mapped(a, WRITE); m.base.release(queue); read(other, a)"),
    ("unordered", "e = send(queue, host, a); f = send(other, host, ints(64))"),
    ("unordered", "e = send(queue, a, host); host[9] += 1; e.wait()"),
    ("unordered", "e = send(queue, host, a); host[9] = 5; e.wait()"),
    ("unordered", "fill(queue, a); [fill(queue, ints(64)) for _ in range(300)]; read(other, a)"),
    ("", "fill(queue, a); read(queue, a); read(queue, ints(64)); read(other, ints(64))"),
    ("", "read(queue, a); read(other, a); cl.enqueue_copy(loose, host, a)"),
    ("", "read(other, a, wait_for=[fill(queue, a)])"),
    ("", "fill(queue, a); read(other, a, wait_for=[cl.enqueue_marker(queue)])"),
    ("", "fill(queue, a).wait(); read(other, a)"),
    ("", "fill(queue, a); queue.finish(); read(other, a)"),
    ("", "fill(loose, a); loose.finish(); read(other, a)"),
    ("", "fill(queue, a); cl.enqueue_copy(queue, host, ints(64)); read(other, a)"),
    ("", "e = fill(queue, a); until(lambda: e.command_execution_status == 0); read(other, a)"),
    ("", "done = []; fill(queue, a).set_callback(0, done.append); until(lambda: done); read(other, a)"),
    ("", "u = cl.UserEvent(context); read(other, a, wait_for=[u]); fill(queue, a).wait(); u.set_status(0)"),
    ("", "fill(loose, a); cl.enqueue_barrier(loose); read(loose, a)"),
    ("", "fill(loose, a); fill(loose, ints(64)); read(queue, a, wait_for=[cl.enqueue_marker(loose)])"),
    ("", "fill(queue, a, 32); fill(other, a, 32, global_offset=(32,)); fill(loose, ints(64))"),
    ("", "fill(queue, a, 32, 2); cl.enqueue_fill_buffer(other, a, one, 4, 4)"),
    ("", "count(queue, (64,), None, a); count(other, (64,), None, a)"),
    ("", "h = host.copy(); e = send(queue, a, h); fill(queue, a); f = send(queue, h, a); f.wait(); assert h.all()"),
    ("", "h = host + 7; b = ints(64); fill(queue, a); e = send(queue, h, a); f = send(queue, b, h); "
         "cl.enqueue_copy(queue, host, b); assert (host == 1).all()"),
    ("", "u = cl.UserEvent(context); e = send(queue, a, host, wait_for=[u]); host[:] = 4; u.set_status(0); e.wait()"),
    ("", "h = host.copy(); b = cl.Buffer(context, cl.mem_flags.USE_HOST_PTR, hostbuf=h); fill(queue, b); "
         "send(queue, h, b).wait(); assert (h == 1).all()"),
    ("", "fill(queue, a); h = np.zeros((3000, 64), np.int32); e = [send(queue, row, a) for row in h]; "
         "queue.finish(); assert (h == 1).all()"),
    ("mapped", "m = mapped(a, WRITE); fill(queue, a).wait()"),
    ("mapped", "m = mapped(a, WRITE); read(queue, a).wait()"),
    ("mapped", "m = mapped(a, READ); cl.enqueue_copy(queue, a, host)"),
    ("mapped", "m = mapped(a, READ); m[63] = 2; m.base.release(queue)"),
    ("", "m = mapped(a, READ); read(queue, a).wait(); m.base.release(queue); fill(queue, a)"),
    ("", "m = mapped(a, WRITE, 32); m[:] = 1; fill(queue, a, 32, global_offset=(32,)).wait()"),
    ("", "m = mapped(a, WRITE); m[:] = 3; e = send(queue, ints(64), m); f = send(queue, m, ints(64)); queue.finish()"),
    ("restrict", "apart(queue, (1,), None, a, a, np.int32(0))"),
    ("", "apart(queue, (32,), None, a, a, np.int32(32))"),
]  # fmt: skip


def test_each_case_gives_its_finding_alone(tmp_path):
    script = SETUP
    for number, (_, case) in enumerate(CASES):
        script += f"def case(a): {case}; [each.finish() for each in (queue, other, loose)]\n"
        script += "try: case(ints(64))\n" + f"finally: print({number})\n"
    # The helpers' calls count as the case's own.
    helpers = "".join(line for line in SETUP.splitlines(True) if line.startswith(("def ", "    while")))
    script = script.replace(helpers, f"exec(compile({helpers!r}, '<helpers>', 'exec'))\n")
    checked = check_script(tmp_path, script)
    assert checked.output.split() == list(map(str, range(len(CASES)))), checked.report
    lines = script.splitlines()
    found = {(each["kind"], lines[int(each["host"].rpartition(":")[2]) - PRELUDE_LINES - 1]) for each in checked.errors}
    expected = {(kind, line) for kind, case in CASES for line in lines if kind and f": {case}; [each" in line}
    assert found == expected, checked.report


def test_a_queue_that_is_made_after_the_launch_is_unordered_with_it(tmp_path):
    script = """
        build("kernel void k(global int *p) { p[5] = 1; }").k(queue, (1,), None, a := ints(64))
        cl.enqueue_copy(cl.CommandQueue(context), np.empty(64, np.int32), a)
        queue.finish()
    """
    (finding,) = check_script(tmp_path, script).errors
    assert (finding["kind"], finding["offset"]) == ("unordered", 20)


def test_threads_may_share_a_queue(tmp_path):
    script = """
        from concurrent.futures import ThreadPoolExecutor
        source, shared = buffer(np.arange(64, dtype=np.int32)), ints(64)
        def wrong_reads(_):
            wrong, host = 0, np.empty(64, np.int32)
            for _ in range(4000):
                cl.enqueue_fill_buffer(queue, shared, np.int32(1), 0, 256)
                held = cl.enqueue_copy(queue, host, source, is_blocking=False)
                queue.finish()
                wrong += host[63] != 63
            return wrong
        print(sum(ThreadPoolExecutor(4).map(wrong_reads, range(4))))
    """
    checked = check_script(tmp_path, script)
    assert (checked.errors, checked.output) == ([], "0\n"), checked.report


def test_a_read_arrives_only_when_the_host_has_waited_for_it(tmp_path):
    script = """
        import time
        a, host = buffer(np.arange(64, dtype=np.float32)), np.arange(64, dtype=np.float32)
        done = cl.enqueue_copy(queue, host, a, is_blocking=False)
        time.sleep(0.2)
        print(np.isnan(host).all())
        done.wait()
        print(host.sum())
    """
    checked = check_script(tmp_path, script)
    assert (checked.output, checked.findings) == ("True\n2016.0\n", [])
