"""What the checker knows of memory between launches: unset bytes, SVM, and its own shadows."""

import os

import pytest
from check_hosts import PRELUDE_LINES, check_script

pytestmark = pytest.mark.cpu_only


def test_unset_bytes_are_followed_through_commands_and_kernels(tmp_path):
    script = """
        program = build('''
            kernel void copy(global int *to, global const int *from) { to[get_global_id(0)] = from[get_global_id(0)]; }
            kernel void test(global int *p) { if (p[get_global_id(0)] == 12345) printf("!"); }''')
        copy, test, data = program.copy, program.test, np.ones(64, np.int32)
        first, second, third = (cl.Buffer(context, flags.READ_WRITE, 256) for _ in range(3))
        cl.enqueue_copy(queue, first, data[:8])
        cl.enqueue_fill_buffer(queue, first, np.int32(1), 32, 32)
        mapped, _ = cl.enqueue_map_buffer(queue, first, cl.map_flags.WRITE, 64, (8,), np.int32)
        mapped[:] = 1
        mapped.base.release(queue)
        cl.enqueue_map_buffer(queue, first, cl.map_flags.READ, 0, (64,), np.int32)[0].base.release(queue)
        box = dict(buffer_origin=(0, 3), host_origin=(0, 0), region=(16, 2), buffer_pitches=(32,))
        cl.enqueue_copy(queue, first, data, **box)
        image = cl.image_from_array(context, np.ones((1, 2, 4), np.float32), 4)
        cl.enqueue_copy(queue, first, image, offset=160, origin=(0, 0), region=(2, 1))
        copy(queue, (16,), None, first.get_sub_region(128, 128), first.get_sub_region(128, 128))
        cl.enqueue_copy(queue, second, data)
        cl.enqueue_copy(queue, second, first, byte_count=240)
        copy(queue, (64,), None, third, second)
        test(queue, (64,), None, third)
        cl.enqueue_copy(queue, third, data)
        test(queue, (64,), None, third).wait()
    """
    set_by_host = 8 + 8 + 8 + 2 * 4 + 8 + 4
    found = [(each["line"], each["count"], each["launches"]) for each in check_script(tmp_path, script).errors]
    assert found == [(3, 64 - set_by_host, 1)]


def test_an_unset_result_is_a_fault_only_where_the_host_reads_it(tmp_path):
    script = """
        out = ints(8)
        build("kernel void k(global int *p) { int x; if (get_global_id(0) < 4) x = 1; p[get_global_id(0)] = x; }").k(
            queue, (8,), None, out)
        cl.enqueue_copy(queue, np.empty(4, np.int32), out)
        cl.enqueue_copy(queue, np.empty(5, np.int32), out)
    """
    (finding,) = check_script(tmp_path, script).errors
    assert (finding["kind"], finding["index"]) == ("uninitialized", 4)
    assert finding["notes"][-1].endswith(f"app.py:{PRELUDE_LINES + 5}")


def test_svm_is_bounded_by_its_allocation(tmp_path):
    script = """
        nodes, values = cl.fsvm_empty(context, 4, np.uint64), cl.fsvm_empty(context, 16, np.int32)
        nodes[:] = values.ctypes.data + 4 * np.arange(4)
        kernel = build('''kernel void k(global int *middle, global int *global *nodes) {
            int i = get_global_id(0), sum = middle[-8] + middle[7] + nodes[i][12];
            sum += middle[8];
            sum += nodes[i][13];
            sum += *(global int *)((global ulong *)nodes)[i] / 4096 + *(global int *)(ulong)(4096 + i * 4);
            nodes[i / 2][5] = sum + i;
        }''', "-cl-std=CL2.0").k
        kernel(queue, (4,), None, cl.SVM(values[8:]), cl.SVM(nodes)).wait()
    """
    found = {(each["line"], each["kind"], each["count"]) for each in check_script(tmp_path, script).errors}
    assert found == {(3, "out-of-bounds", 4), (4, "out-of-bounds", 1), (5, "out-of-bounds", 4), (6, "race", 2)}


def test_stamps_of_earlier_launches_never_race(tmp_path):
    script = """
        kernel = build("kernel void k(global int *p, int n) { p[(get_global_id(0) + n) % 64] += n; }").k
        data, other = ints(64), ints(64)
        for launch in range(520):
            kernel(queue, (64,), None, other if launch % 255 else data, np.int32(launch))
        queue.finish()
    """
    assert check_script(tmp_path, script).findings == []


def test_shadows_take_memory_only_where_it_is_touched_and_their_lack_is_an_error(tmp_path):
    script = """
        import resource
        def pages(index): return int(open("/proc/self/statm").read().split()[index]) * resource.getpagesize()
        kernel = build("kernel void k(global int *p) { p[get_global_id(0)] = 1; }").k
        kernel(queue, (1 << 16,), None, ints(1 << 16)).wait()
        first, second = (cl.Buffer(context, flags.READ_WRITE, 1 << 30) for _ in range(2))
        before = pages(1)
        kernel(queue, (1 << 20,), None, first).wait()
        print((pages(1) - before) >> 20)
        resource.setrlimit(resource.RLIMIT_AS, (pages(0) + (1 << 28),) * 2)
        try:
            kernel(queue, (64,), None, second).wait()
        except cl.Error:
            print("refused")
    """
    checked = check_script(tmp_path, script)
    megabytes, refused = checked.output.split()
    assert int(megabytes) < 64 and refused == "refused"
    assert (checked.status, checked.kinds) == (1, ["checker-failure"])
    assert "cannot get 1073741824 bytes of shadow memory" in checked.report


def test_threads_find_a_lone_race_between_far_groups_and_invent_none(tmp_path):
    script = """
        kernel = build('''typedef float4 point;
            kernel void k(global point *data, global int *flag, global int *counts, int rogue) {
                int i = get_global_id(0);
                flag[i % 3] = 1;
                atomic_inc(counts + i % 5);
                data[i + 1] += data[0];
                if (i == rogue) data[9] = 2;
            }''').k
        data = ints(4 * 300001)
        for rogue in [-1] * 8 + [299999]:
            kernel(queue, (300000,), None, data, ints(3), ints(5), np.int32(rogue)).wait()
    """
    (finding,) = check_script(tmp_path, script, env=os.environ | {"CRULLER_THREADS": "4"}).findings
    assert ({finding["line"], finding["other"]["line"]}, finding["launches"]) == ({6, 7}, 1)
    assert finding["notes"][-1].startswith("element 9 of a buffer of 300001 float4s")


def test_an_unset_result_keeps_its_store_through_copies_and_sub_buffers(tmp_path):
    script = """
        program = build('''kernel void copied(global int *p) { int x; p[2] = x; }
            kernel void in_part(global int *p) { int x; p[3] = x; }
            kernel void replaced(global int *p) { int x; p[4] = x; }''')
        first, second, third, part = ints(8), ints(8), ints(8), ints(64).get_sub_region(128, 32)
        for kernel, out in (program.copied, first), (program.in_part, part), (program.replaced, third):
            kernel(queue, (1,), None, out)
        cl.enqueue_copy(queue, second, first, byte_count=16, dst_offset=16)
        cl.enqueue_copy(queue, third, cl.Buffer(context, flags.READ_WRITE, 32))
        for each in second, part, third:
            cl.enqueue_copy(queue, np.empty(8, np.int32), each)
    """
    found = [(each["kernel"], each["index"], each["bytes"]) for each in check_script(tmp_path, script).errors]
    assert found == [("copied", 6, 32), ("in_part", 3, 32)]


def test_overlapping_moves_and_unset_comparisons(tmp_path):
    script = """
        program = build('''kernel void move(global int *p, int by) { __builtin_memmove(p + 1 + by, p + 1, 24); }
            kernel void swap(global atomic_int *p) { int old; if (atomic_compare_exchange_strong(p, &old, 1)) p++; }
        ''', "-cl-std=CL2.0")
        move = program.move
        for by in 1, -1:
            data = buffer(numbers := np.arange(8, dtype=np.int32))
            move(queue, (1,), None, data, np.int32(by))
            cl.enqueue_copy(queue, numbers, data)
            print(*numbers, sep="")
        program.swap(queue, (1,), None, ints(1)).wait()
    """
    checked = check_script(tmp_path, script)
    assert (checked.output.split(), checked.kinds) == (["01123456", "12345667"], ["uninitialized"])


def test_svm_is_aligned_by_its_address_and_is_never_the_hosts_own(tmp_path):
    script = """
        kernel = build("kernel void k(global char *p, int at) { *(global int4 *)(p + at) = 1; }").k
        memory = cl.fsvm_empty(context, 64, np.int8)
        for at in 12, 16:
            kernel(queue, (1,), None, cl.SVM(memory[4:]), np.int32(at)).wait()
        print(context.devices[0].svm_capabilities & cl.device_svm_capabilities.FINE_GRAIN_SYSTEM)
    """
    checked = check_script(tmp_path, script)
    assert [(each["kind"], each["offset"], each["count"]) for each in checked.errors] == [("misaligned", 20, 1)]
    assert checked.output == "0\n"
