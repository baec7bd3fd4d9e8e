import numpy as np
import pyopencl as cl
import pytest

RANDOM = np.random.default_rng(0)


@pytest.fixture(scope="module")
def program(context, device):
    return cl._cl._Program.create_with_built_in_kernels(context, [device], device.built_in_kernels)


def test_all_are_listed(program, device):
    names = {"copy_rectangle", "matrix_product_float", "transpose_float"}
    assert {kernel.function_name for kernel in program.all_kernels()} == names
    assert {each.name for each in device.built_in_kernels_with_version} == names


@pytest.mark.parametrize(("rows", "inner", "columns", "spare"), [(1, 1, 1, 0), (37, 21, 53, 0), (64, 5, 17, 7)])
def test_matrices(run, program, rows, inner, columns, spare):
    left, right = (np.float32(RANDOM.integers(-9, 9, shape)) for shape in ((rows, inner), (inner, columns)))
    product, turned = np.zeros((rows, columns), np.float32), np.zeros((columns, rows), np.float32)
    size = columns + spare, rows + spare
    run(program, left, right, product, *np.uint32([rows, inner, columns]), size=size, kernel="matrix_product_float")
    run(program, product, turned, *np.uint32([rows, columns]), size=size[::-1], kernel="transpose_float")
    assert np.array_equal(turned, (left @ right).T)


def test_copy_rectangle(run, program):
    source, target = RANDOM.integers(256, size=(4, 9, 70), dtype=np.uint8), np.zeros((3, 6, 50), np.uint8)
    expected = target.copy()
    expected[1:, :5, 2:43] = source[:2, 1:6, 3:44]
    from_where, to_where = np.uint64([73, 70, 630]), np.uint64([302, 50, 300])
    run(program, source, *from_where, target, *to_where, size=(41, 5, 2), kernel="copy_rectangle")
    assert np.array_equal(target, expected)
